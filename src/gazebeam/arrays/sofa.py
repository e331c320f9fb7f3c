"""Measured arrays from SOFA files (AES69)."""

import logging
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gazebeam.arrays.array import MIN_MICS, Array, has_side
from gazebeam.arrays.measured import (
    MAX_LEVEL_SAMPLES,
    PLAIN_SHADOW_DB,
    left_advantage_db,
    orientation_doubts,
    require_sound,
    signs_of_mirroring,
    with_sides_swapped,
    without_bulk_delay,
)
from gazebeam.arrays.sofa_geometry import level_directions, receiver_positions_m, text_of
from gazebeam.arrays.sphere import RADIUS_M, SOURCE_DISTANCE_M, mic_directions
from gazebeam.errors import InputError
from gazebeam.files.output import replacing
from gazebeam.lazy import h5py
from gazebeam.types import Integer, Real
from gazebeam.version import __version__

MAX_RECEIVERS, MAX_MEASUREMENTS = 128, 200_000
_OLD_SIGN_API, _OLD_SIGN_UNTIL = "ARI SOFA API for Matlab/Octave", (1, 1, 0)
_MAX_DELAY_S = 0.1
_MIDLINE_M = 0.005
_CANAL_OFFSET_M = 0.01  # below or inside an aid's microphones
_NAMES, _GENERIC = "GazebeamMicrophones", "GazebeamModelled"
_SMALL_VARIABLES = (
    *(f"{whose}{what}" for whose in ("Source", "Listener") for what in ("Position", "View", "Up")),
    "EmitterPosition",
    "ReceiverPosition",
    "Data.Delay",
    "Data.SamplingRate",
)


def read_array(path: str | PathLike[str]) -> Array:
    """The level directions of a SOFA file with impulse responses. Receivers are named from their positions."""
    array, doubts = read_array_file(Path(path))
    for doubt in doubts:
        logging.getLogger("gazebeam").warning(doubt)
    return array


def read_array_file(path: Path) -> tuple[Array, list[str]]:
    """The array, and the doubts about it, which the caller must show."""
    array, doubts = read_sofa(path)
    return array, doubts + orientation_doubts(array)


def read_sofa(path: Path) -> tuple[Array, list[str]]:
    """Without checking which way round it is."""
    if not path.is_file():
        raise InputError(f"There is no array file {path}.")
    try:
        with h5py.File(path, "r") as sofa, np.errstate(all="ignore"):
            return _read(sofa, path)
    except InputError:
        raise
    except (OSError, LookupError, ArithmeticError, AttributeError, RuntimeError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged, or is not a SOFA file with impulse responses (Data.IR). "
            "`gazebeam array import` converts MAT files and folders of WAV files."
        ) from None


def _read(sofa: Any, path: Path) -> tuple[Array, list[str]]:
    stored = sofa["Data.IR"]
    emitter_axis = _emitter_axis(sofa)
    measurements, receivers = stored.shape[:2]
    emitters = stored.shape[emitter_axis] if emitter_axis else 1
    taps = stored.shape[3 if emitter_axis == 2 else 2]
    if not MIN_MICS <= receivers <= MAX_RECEIVERS or measurements * emitters > MAX_MEASUREMENTS:
        limits = (
            f"{MIN_MICS} to {MAX_RECEIVERS} receivers and at most {MAX_MEASUREMENTS:,} measurements of all emitters"
        )
        raise InputError(f"Data.IR in {path} has the shape {stored.shape}, but gazebeam reads {limits}.")
    if any(sofa[name].size > 3 * MAX_MEASUREMENTS * MAX_RECEIVERS for name in _SMALL_VARIABLES if name in sofa):
        raise ValueError
    rows, sounding, azimuth_deg = level_directions(sofa, measurements, emitters, path)
    if len(rows) * receivers * taps > MAX_LEVEL_SAMPLES:
        raise InputError(f"The level responses in {path} exceed {MAX_LEVEL_SAMPLES:,} samples. Shorten them.")
    responses = _stored_responses(stored, emitter_axis, rows, sounding, taps)
    rate = round(float(np.ravel(sofa["Data.SamplingRate"])[0]))
    require_sound(responses, rate, str(path))
    delays = _stored_delays(sofa, (measurements, receivers, emitters))[rows, :, sounding]
    if not np.ptp(delays) <= _MAX_DELAY_S * rate:
        raise InputError(f"Data.Delay in {path} spans more than {_MAX_DELAY_S} s. It must be in samples.")
    responses = without_bulk_delay(_delayed(responses, delays - delays.min()), rate)
    positions = np.broadcast_to(receiver_positions_m(sofa), (receivers, 3))
    names = tuple(text_of(sofa.attrs.get(_NAMES, "")).split(","))
    generic = text_of(sofa.attrs.get(_GENERIC, "")) == "yes"
    if len(set(names)) == receivers and all(map(has_side, names)):
        return Array(names, azimuth_deg, responses, rate, path.name, generic, positions), []
    names = _names(positions, _sides(positions, left_advantage_db(responses, azimuth_deg)))
    return _with_left_ear_first(sofa, Array(names, azimuth_deg, responses, rate, path.name, generic, positions), path)


def _stored_responses(stored: Any, emitter_axis: int, rows: Integer, sounding: Integer, taps: int) -> Real:
    """(rows, receivers, taps) of Data.IR, each for the emitter that is `sounding` in it. Nothing else is read."""
    responses = np.empty((len(rows), stored.shape[1], taps))
    between = (slice(None),) * (emitter_axis - 1)
    for emitter in np.unique(sounding):
        own = np.flatnonzero(sounding == emitter)
        own = own[rows[own].argsort()]  # h5py reads in rising order
        responses[own] = stored[(rows[own], *between, emitter) if emitter_axis else rows[own]]
    return responses


def _stored_delays(sofa: Any, shape: tuple[int, int, int]) -> Real:
    """Data.Delay in samples, as (measurements, receivers, emitters)."""
    receivers = shape[1]
    delays = np.asarray(sofa.get("Data.Delay", np.zeros((1, receivers))), float)
    return np.broadcast_to(delays if delays.ndim == 3 else delays.reshape(-1, receivers, 1), shape)


def _emitter_axis(sofa: Any) -> int:
    """Of Data.IR, or 0 without one. MultiSpeakerBRIR and GeneralFIRE have it before the taps, and SOFA 2 after them."""
    if len(shape := sofa["Data.IR"].shape) == 3:
        return 0
    emitters = len(np.atleast_2d(sofa["EmitterPosition"])) if "EmitterPosition" in sofa else 1
    if (shape[2] == emitters) != (shape[3] == emitters):
        return 2 if shape[2] == emitters else 3
    return 2 if text_of(sofa.attrs.get("DataType", "")) == "FIRE" else 3


def _with_left_ear_first(sofa: Any, array: Array, path: Path) -> tuple[Array, list[str]]:
    """Up to version 1.1.0, SOFA's own software put the first receiver, the left ear, at negative y.

    libmysofa reads its files so. Files that were converted from them carry the same sign without saying why.
    """
    assert array.positions_m is not None
    if array.positions_m[0, 1] >= -_MIDLINE_M or not signs_of_mirroring(array):
        return array, []
    release = tuple(map(int, re.findall(r"\d+", text_of(sofa.attrs.get("APIVersion", "")))[:3]))
    if text_of(sofa.attrs.get("APIName", "")) == _OLD_SIGN_API and (0,) <= release <= _OLD_SIGN_UNTIL:
        return with_sides_swapped(array), []
    if len(array.mics) > 2:
        return array, []
    doubt = (
        f"{path} places its first receiver on the right, but that one hears the left side best. It was read as the "
        "left ear, as is usual: older SOFA software gave the ears' positions the other sign. If it really is the "
        "right ear, the azimuths are mirrored too, and `gazebeam array import` must be given both --positive right "
        "and --swap-sides."
    )
    return with_sides_swapped(array), [doubt]


def _delayed(responses: Real, delays: Real) -> Real:
    """Each response delayed by its own, possibly fractional, number of samples."""
    if not delays.any():
        return responses
    margin = 32  # for the ringing on both sides of a fractional delay
    size = responses.shape[-1] + int(delays.max()) + 2 * margin
    turn = np.exp(-2j * np.pi * np.fft.rfftfreq(size) * (delays[..., None] + margin))
    return np.fft.irfft(np.fft.rfft(responses, size) * turn, size)


def _sides(positions: Real, advantage_db: Real) -> list[str]:
    """Each receiver's side, by its position or, in a file without positions, by the head's shadow."""
    placed = np.sign(positions[:, 1]) * (np.abs(positions[:, 1]) > _MIDLINE_M)
    heard = np.sign(advantage_db) * (np.abs(advantage_db) > PLAIN_SHADOW_DB)
    return [("right", "centre", "left")[int(side) + 1] for side in (placed if placed.any() else heard)]


def _names(positions: Real, sides: Sequence[str]) -> tuple[str, ...]:
    """Front to rear on each side; a third microphone below or inside the others is in the canal."""
    names = {}
    for side in set(sides):
        own = sorted((m for m in range(len(sides)) if sides[m] == side), key=lambda m: -positions[m, 0])
        depth = np.abs(positions[own, 1]) + positions[own, 2]
        if len(own) in (3, 4) and np.diff(np.sort(depth))[0] > _CANAL_OFFSET_M:
            names[own.pop(int(depth.argmin()))] = f"{side}-canal"
        between = ["middle"] if len(own) == 3 else [str(number) for number in range(2, len(own))]
        names |= {m: f"{side}-{place}" for m, place in zip(own, ["front", *between, "rear"], strict=False)}
    return tuple(names[m] for m in range(len(sides)))


def write_sofa(path: Path, array: Array) -> None:
    """As GeneralFIR 1.0. Positions that are not known are those of the built-in head."""
    import h5netcdf

    directions, mics, taps = array.responses.shape
    positions_m = RADIUS_M * mic_directions(array.mics) if array.positions_m is None else array.positions_m
    sources = np.column_stack([array.azimuth_deg % 360, np.zeros(directions), np.full(directions, SOURCE_DISTANCE_M)])
    cartesian, now = {"Type": "cartesian", "Units": "metre"}, f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    variables: dict[str, tuple[str, Any, dict[str, str]]] = {
        "ListenerPosition": ("IC", np.zeros((1, 3)), cartesian),
        "ReceiverPosition": ("RCI", positions_m[..., None], cartesian),
        "SourcePosition": ("MC", sources, {"Type": "spherical", "Units": "degree, degree, metre"}),
        "EmitterPosition": ("ECI", np.zeros((1, 3, 1)), cartesian),
        "Data.IR": ("MRN", array.responses, {}),
        "Data.SamplingRate": ("I", [array.rate], {"Units": "hertz"}),
        "Data.Delay": ("IR", np.zeros((1, mics)), {}),
    }
    about = {
        "Conventions": "SOFA",
        "Version": "2.1",
        "SOFAConventions": "GeneralFIR",
        "SOFAConventionsVersion": "1.0",
        "APIName": "gazebeam",
        "APIVersion": __version__,
        "AuthorContact": "",
        "Comment": "The level directions only. The source distance is nominal.",
        "DataType": "FIR",
        "License": "That of the data which it was made from",
        "Organization": "",
        "RoomType": "free field",
        "DateCreated": now,
        "DateModified": now,
        "Title": array.name,
        _NAMES: ",".join(array.mics),
        _GENERIC: "yes" if array.generic else "no",
    }
    with replacing(path) as draft, h5netcdf.File(draft, "w") as sofa:
        sofa.attrs.update({key: np.bytes_(text.encode()) for key, text in about.items()})
        sofa.dimensions = {"I": 1, "C": 3, "E": 1, "M": directions, "R": mics, "N": taps}
        for name, (dimensions, values, attributes) in variables.items():
            variable = sofa.create_variable(name, tuple(dimensions), data=np.asarray(values, float))
            variable.attrs.update({key: np.bytes_(text) for key, text in attributes.items()})

"""Measured arrays from SOFA files (AES69)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gazebeam.arrays.array import MIN_MICS, Array
from gazebeam.arrays.measured import (
    MAX_LEVEL_SAMPLES,
    PLAIN_SHADOW_DB,
    checked,
    left_advantage_db,
    require_sound,
    without_bulk_delay,
)
from gazebeam.arrays.sphere import RADIUS_M, SOURCE_DISTANCE_M, mic_directions
from gazebeam.dsp.angles import unit_vectors, wrap_deg
from gazebeam.errors import InputError
from gazebeam.files.output import replacing
from gazebeam.types import Integer, Real

MAX_RECEIVERS, MAX_MEASUREMENTS = 128, 200_000
_LEVEL_WITHIN_DEG = 10.0
_RING_WIDTH_DEG = 1.0
_MAX_DELAY_S = 0.1
_MIDLINE_M = 0.005
_CANAL_OFFSET_M = 0.01  # below or inside an aid's microphones
_NAMES, _GENERIC = "GazebeamMicrophones", "GazebeamModelled"
_SMALL_VARIABLES = (
    "SourcePosition",
    "ListenerPosition",
    "ListenerView",
    "ReceiverPosition",
    "Data.Delay",
    "Data.SamplingRate",
)


def read_array(path: str | PathLike[str]) -> Array:
    """The level directions of a SOFA file with impulse responses. Receivers are named from their positions."""
    return checked(read_sofa(Path(path)), f"gazebeam array import {path} --positive right -o corrected.sofa")


def read_sofa(path: Path) -> Array:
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


def _read(sofa: Any, path: Path) -> Array:
    measurements, receivers, taps, *emitters = sofa["Data.IR"].shape
    if not MIN_MICS <= receivers <= MAX_RECEIVERS or measurements > MAX_MEASUREMENTS or emitters not in ([], [1]):
        limits = f"{MIN_MICS} to {MAX_RECEIVERS} receivers, one emitter and at most {MAX_MEASUREMENTS:,} measurements"
        raise InputError(f"Data.IR in {path} has the shape {sofa['Data.IR'].shape}, but gazebeam reads {limits}.")
    if any(sofa[name].size > 3 * MAX_MEASUREMENTS * MAX_RECEIVERS for name in _SMALL_VARIABLES if name in sofa):
        raise ValueError
    rows, azimuth_deg = _level_directions(sofa, measurements, path)
    if len(rows) * receivers * taps > MAX_LEVEL_SAMPLES:
        raise InputError(f"The level responses in {path} exceed {MAX_LEVEL_SAMPLES:,} samples. Shorten them.")
    responses = sofa["Data.IR"][np.sort(rows)][rows.argsort().argsort()]  # h5py reads in rising order
    responses = responses.reshape(len(rows), receivers, taps).astype(float)
    rate = round(float(np.ravel(sofa["Data.SamplingRate"])[0]))
    require_sound(responses, rate, str(path))
    delays = np.asarray(sofa.get("Data.Delay", np.zeros((1, receivers))), float).reshape(-1, receivers)
    delays = np.broadcast_to(delays, (measurements, receivers))[rows]
    if not np.ptp(delays) <= _MAX_DELAY_S * rate:
        raise InputError(f"Data.Delay in {path} spans more than {_MAX_DELAY_S} s. It must be in samples.")
    responses = without_bulk_delay(_delayed(responses, delays - delays.min()), rate)
    positions = np.broadcast_to(_cartesian(sofa["ReceiverPosition"]), (receivers, 3))
    names = tuple(_text(sofa.attrs.get(_NAMES, "")).split(","))
    if len(set(names)) != receivers or not all(name.startswith(("left-", "right-", "centre-")) for name in names):
        names = _names(positions, _sides(positions, left_advantage_db(responses, azimuth_deg)))
    return Array(
        names, azimuth_deg, responses, rate, path.name, _text(sofa.attrs.get(_GENERIC, "")) == "yes", positions
    )


def _text(attribute: Any) -> str:
    return attribute.decode(errors="replace") if isinstance(attribute, bytes) else str(attribute)


def _cartesian(variable: Any) -> Real:
    """A position variable as (rows, 3) in metres."""
    values = np.asarray(variable, float)
    values = np.atleast_2d(values[..., 0] if values.ndim == 3 else values)
    if "spherical" not in str(variable.attrs.get("Type", "")).lower():
        return values
    return np.where(values[:, 2:] > 0, values[:, 2:], 1) * unit_vectors(values[:, 0], values[:, 1])


def _level_directions(sofa: Any, measurements: int, path: Path) -> tuple[Integer, Real]:
    """The rows of the ring nearest to level, one an azimuth (the farthest source), and their azimuths, ascending."""
    source = _cartesian(sofa["SourcePosition"])
    if "ListenerPosition" in sofa:
        source = source - _cartesian(sofa["ListenerPosition"])
    x, y, z = np.broadcast_to(source, (measurements, 3)).T
    view = _cartesian(sofa["ListenerView"]) if "ListenerView" in sofa else np.array([[1.0, 0, 0]])
    azimuth_deg = wrap_deg(np.round(np.degrees(np.arctan2(y, x) - np.arctan2(view[:, 1], view[:, 0])), 3))
    elevation_deg = np.degrees(np.arctan2(z, np.hypot(x, y)))
    ring_deg = elevation_deg[np.abs(elevation_deg).argmin()]
    level = np.flatnonzero(np.abs(elevation_deg - ring_deg) <= _RING_WIDTH_DEG)
    if not np.isfinite(azimuth_deg).all():
        raise ValueError
    level = level[np.argsort(-np.hypot(x, y)[level], kind="stable")]
    azimuths, first = np.unique(azimuth_deg[level], return_index=True)
    if abs(ring_deg) > _LEVEL_WITHIN_DEG or len(azimuths) < 2:
        raise InputError(f"{path} needs two or more directions within {_LEVEL_WITHIN_DEG:g}° of level.")
    return level[first], azimuths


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
        "APIVersion": version("gazebeam"),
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

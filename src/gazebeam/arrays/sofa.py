"""Measured arrays from SOFA files (AES69)."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gazebeam.arrays.array import MAX_MICS, MIN_MICS, Array
from gazebeam.dsp.angles import unit_vectors, wrap_deg
from gazebeam.errors import InputError
from gazebeam.types import Integer, Real

MAX_LEVEL_SAMPLES = 2**26  # 360 directions of 16 microphones at 11,000 taps
_LEVEL_WITHIN_DEG = 10.0
_RING_WIDTH_DEG = 1.0
_ONSET_SHARE = 0.1  # of a response's peak
_BEFORE_ONSET_S = 0.001
_MAX_DELAY_S = 0.1
_MIDLINE_M = 0.005
_CANAL_OFFSET_M = 0.01  # below or inside an aid's microphones
_PLAIN_SHADOW_DB = 3.0


def read_array(path: str | PathLike[str]) -> Array:
    """The level directions of a SOFA file with impulse responses. Receivers are named from their positions."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no array file {path}.")
    try:
        with h5py.File(path, "r") as sofa:
            return _read(sofa, path)
    except InputError:
        raise
    except (OSError, KeyError, IndexError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, or is not a SOFA file with impulse responses (Data.IR).") from None


def _read(sofa: Any, path: Path) -> Array:
    measurements, receivers, taps = sofa["Data.IR"].shape
    if not MIN_MICS <= receivers <= MAX_MICS:
        raise InputError(f"{path} has {receivers} receivers, but an array needs {MIN_MICS} to {MAX_MICS}.")
    rows, azimuth_deg = _level_directions(sofa, measurements, path)
    if len(rows) * receivers * taps > MAX_LEVEL_SAMPLES:
        raise InputError(f"The level responses in {path} exceed {MAX_LEVEL_SAMPLES:,} samples. Shorten them.")
    responses = sofa["Data.IR"][np.sort(rows)][rows.argsort().argsort()].astype(float)  # h5py reads in rising order
    rate = round(float(np.ravel(sofa["Data.SamplingRate"])[0]))
    if rate < 8000 or not np.isfinite(responses).all() or not responses.any(axis=-1).all():
        raise InputError(f"{path} has empty or non-finite responses, or a rate under 8 kHz. Export it again.")
    delays = np.broadcast_to(sofa.get("Data.Delay", 0.0), (measurements, receivers))[rows]
    if not np.ptp(delays) <= _MAX_DELAY_S * rate:
        raise InputError(f"Data.Delay in {path} spans more than {_MAX_DELAY_S} s. It must be in samples.")
    responses = _without_bulk_delay(_delayed(responses, delays - delays.min()), rate)
    positions = np.broadcast_to(_cartesian(sofa["ReceiverPosition"]), (receivers, 3))
    sides = _sides(positions, _left_advantage_db(responses, azimuth_deg), path)
    return Array(_names(positions, sides), azimuth_deg, responses, rate, path.name)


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


def _without_bulk_delay(responses: Real, rate: int) -> Real:
    magnitude = np.abs(responses)
    onset = (magnitude >= _ONSET_SHARE * magnitude.max(axis=(1, 2), keepdims=True)).any(axis=(0, 1)).argmax()
    return responses[..., max(0, int(onset) - round(_BEFORE_ONSET_S * rate)) :]


def _left_advantage_db(responses: Real, azimuth_deg: Real) -> Real:
    """How much louder each microphone is for sources on the left than on the right."""
    level_db = 10 * np.log10((responses**2).sum(axis=-1))
    lateral = np.sin(np.radians(azimuth_deg))
    lateral -= lateral.mean()
    slope: Real = lateral @ level_db / max(lateral @ lateral, 1e-9)
    return 2 * slope


def _sides(positions: Real, left_advantage_db: Real, path: Path) -> list[str]:
    """Each receiver's side, by its position or, in a file without positions, by the head's shadow."""
    placed = np.sign(positions[:, 1]) * (np.abs(positions[:, 1]) > _MIDLINE_M)
    heard = np.sign(left_advantage_db) * (np.abs(left_advantage_db) > _PLAIN_SHADOW_DB)
    if placed.any() and (heard == -placed)[placed != 0].all():
        raise InputError(
            f"{path} is mirrored: its receivers are louder for sources on the other side of the head. "
            "Negate the azimuths in SourcePosition (positive is left), or swap the receivers."
        )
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

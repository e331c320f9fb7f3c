"""What a Python caller passes, turned into input that the engine can trust. These checks cannot be turned off."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import split_names
from gazebeam.dsp.peaks import all_within
from gazebeam.errors import InputError
from gazebeam.files.audio import require_finite
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real

_SINGLE = np.dtype(np.float32)
_PLAUSIBLE = 16.0  # 24 dB over full scale: up to here, a stray sample does no more harm than a click
_LARGEST = 2.0**32  # no scale in use goes beyond this, and its square is still far from overflowing
_SIXTEEN_BITS = 2.0**15
_STANDING_OUT = 100.0  # times the samples around it
_MOST_STRAYS = 64  # in a block
_LEAST_AROUND = 7  # samples, to show that a block is on the usual scale
_SILENCE = 1e-5  # out of which a sound on any scale may leap


def checked_audio(audio: Any, rate: int, name: str = "The audio", start: int = 0) -> Real:
    """Contiguous float32 (samples, channels), without a sample that would spoil what follows it.

    Integers are scaled to a full scale of 1, as soundfile does. `start` is the first sample's place in its stream.
    """
    if type(audio) is not np.ndarray or audio.dtype != _SINGLE or not audio.flags.c_contiguous:
        audio = _floats(audio, name)
    if audio.ndim != 2:
        raise InputError(f"{name} must be (samples, channels), but is {audio.shape}.")
    if not all_within(audio, _PLAUSIBLE):
        require_finite(audio, rate, name, start)
        _refuse_strays(audio, rate, name, start)
    checked: Real = audio
    return checked


def _floats(audio: Any, name: str) -> Real:
    if isinstance(audio, str | PathLike):
        raise InputError(f"{name} must be an array of samples, not a path. Read the file with soundfile.read.")
    try:
        samples = np.asarray(audio)
    except ValueError:  # rows of unequal length, such as soundfile.read's pair of samples and rate
        raise InputError(f"{name} must be one array of (samples, channels).") from None
    kind, bits = samples.dtype.kind, 8 * samples.dtype.itemsize
    if kind in "iu" and bits <= 32:
        full_scale = 2 ** (bits - 1)
        silence = full_scale if kind == "u" else 0
        return np.ascontiguousarray((samples.astype(float) - silence) / full_scale, np.float32)
    if kind != "f" and (kind not in "iu" or samples.any()):
        raise InputError(
            f"{name} has samples of the type {samples.dtype}, whose full scale is unknown. "
            "Give floats with a full scale of 1, or 16-bit or 32-bit integers."
        )
    with np.errstate(over="ignore"):  # what overflows becomes infinite, and is refused as such
        return np.ascontiguousarray(samples, np.float32)


def _refuse_strays(audio: Real, rate: int, name: str, start: int) -> None:
    """Floats may be in pascals or in a converter's steps, so a large sample is judged by those around it."""
    magnitudes = np.abs(audio)
    sample, channel = divmod(int(magnitudes.argmax()), audio.shape[1])
    peak = magnitudes[sample, channel]
    large = magnitudes > peak / _STANDING_OUT
    if large[0, channel] or large[-1, channel]:  # perhaps a sound that begins or ends beside this block
        rest = np.delete(magnitudes, sample, axis=0)
        amid_sound = len(rest) >= _LEAST_AROUND and _SILENCE < rest.max() < min(1, peak / _STANDING_OUT)
        stray = amid_sound or (peak > _SIXTEEN_BITS and np.count_nonzero(large) == 1)
    else:
        stray = np.count_nonzero(large[:, channel]) <= min(len(audio) // 4, _MOST_STRAYS)
    if stray or peak > _LARGEST:
        raise InputError(
            f"{name} has an absurd sample, {audio[sample, channel]:.3g}, at {(start + sample) / rate:.3f} s in channel "
            f"{channel + 1}. Full scale is 1. Repair or cut that part, or scale the audio."
        )


def checked_gaze(gaze: object) -> Gaze | None:
    if gaze is None or isinstance(gaze, Gaze):
        return gaze
    if isinstance(gaze, str | PathLike):
        raise InputError(f"gaze= takes a Gaze, not a path. Give gazebeam.read_gaze({str(gaze)!r}).")
    if isinstance(gaze, int | float | np.number):
        raise InputError(f"gaze= takes a Gaze, not a number. For a fixed look, give gazebeam.Gaze([0], [{gaze:g}]).")
    raise InputError(f"gaze= takes a Gaze, not {type(gaze).__name__}. Give gazebeam.Gaze(time_s, azimuth_deg).")


def checked_array(array: object) -> Array | None:
    if array is None or isinstance(array, Array):
        return array
    if isinstance(array, str | PathLike):
        raise InputError(f"array= takes an Array, not a path. Give gazebeam.read_array({str(array)!r}).")
    raise InputError(
        f"array= takes an Array, not {type(array).__name__}. Give gazebeam.read_array(path), or "
        "gazebeam.built_in_array(mics) for the built-in head."
    )


def checked_mics(mics: Any) -> list[str] | None:
    if mics is None:
        return None
    if not isinstance(mics, Iterable):
        raise InputError(f'mics= takes the name of each channel, as in mics="left-front,left-rear", not {mics!r}.')
    return split_names(mics if isinstance(mics, str) else list(mics))

"""Which microphone each channel of a recording is."""

from collections.abc import Sequence
from dataclasses import replace

from gazebeam.arrays.array import DEFAULT_MICS, MIC_NAMES, Array, check_mics
from gazebeam.arrays.sphere import built_in_array
from gazebeam.errors import InputError

SKIP = "skip"


def split_names(mics: str | Sequence[str]) -> list[str]:
    names = (str(mic).strip().lower() for mic in (mics.split(",") if isinstance(mics, str) else mics))
    return [SKIP if name == "-" else name for name in names]


def without_skipped(mics: str | Sequence[str] | None, channels: int) -> tuple[list[str] | None, list[int]]:
    """The names of the channels that are used, and which those are."""
    if mics is None:
        return None, list(range(channels))
    if len(names := split_names(mics)) != channels:
        raise InputError(
            f"The audio has {channels} channel(s), but --mics names {len(names)}. Name each, or write {SKIP}."
        )
    return [name for name in names if name != SKIP], [channel for channel, name in enumerate(names) if name != SKIP]


def match_array(array: Array | None, mics: str | Sequence[str] | None, channels: int | None = None) -> Array:
    """The array whose microphones are the audio's channels, in order. Without an array, it is the built-in head.

    Named microphones are picked from the array, and so are receivers numbered from 1. Names
    that it lacks rename all its receivers in order.
    """
    names = None if mics is None else split_names(mics)
    if names is None:
        if array is not None and channels in (None, len(array.mics)):
            check_mics(array.mics, array.mics, array.name)
            return array
        if channels not in (None, len(DEFAULT_MICS)) or (array is not None and set(DEFAULT_MICS) - set(array.mics)):
            raise InputError(_unnamed_channels(array, channels))
        names = list(DEFAULT_MICS)
    if channels not in (None, len(names)):
        raise InputError(f"The audio has {channels} channel(s), but {len(names)} microphones are named.")
    if array is None:
        return built_in_array(names)
    if all(name.isdecimal() and 1 <= int(name) <= len(array.mics) for name in names):
        return array.select([array.mics[int(name) - 1] for name in names])
    if len(names) == len(array.mics) and set(names) - set(array.mics):
        check_mics(names, MIC_NAMES, "gazebeam")
        return replace(array, mics=tuple(names))
    return array.select(names)


def _unnamed_channels(array: Array | None, channels: int | None) -> str:
    if channels == 1:
        return "The audio has 1 channel, but gazebeam needs a channel for each of two or more microphones."
    if array is None:
        return (
            f"The audio has {channels} channels, and only 4 have a default order. "
            f"Name them with --mics (from {', '.join(MIC_NAMES)}), or give --array."
        )
    return (
        f"The audio has {channels} channels, but {array.name} has {len(array.mics)} microphones "
        f"({', '.join(array.mics)}). Name each channel's microphone with --mics."
    )

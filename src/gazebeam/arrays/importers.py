"""Measured responses in other forms than SOFA."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, MIC_NAMES, Array, check_mics, has_side
from gazebeam.arrays.matching import match_array, without_skipped
from gazebeam.arrays.measured import (
    MAX_LEVEL_SAMPLES,
    orientation_doubts,
    require_sound,
    with_sides_swapped,
    without_bulk_delay,
)
from gazebeam.arrays.sofa import read_sofa
from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader, read_audio
from gazebeam.files.packed import require_file, start_of
from gazebeam.parallel import isolated
from gazebeam.types import Real

_OLHEAD_PLACES = {"BTE_fr": "front", "BTE_mid": "middle", "BTE_rear": "rear", "ED": "canal"}
_MAT_VARIABLES = ("M_data", "M_directions", "srate", "s_locname")
_MAX_MAT_BYTES = 2**24
# A hyphen after a letter or a digit only joins the parts of a name, unless it follows a word for the azimuth.
_NUMBER = r"(?:(?<![a-zA-Z\d])[-+]|(?<=az)[-+]|(?<=azi)[-+]|(?<=azimuth)[-+])?\d+(?:\.\d+)?"


def import_array(
    sources: Sequence[Path], positive: str | None, mics: str | None, *, swap_sides: bool = False, ahead_deg: float = 0.0
) -> Array:
    """From OlHeaD's MAT files, a folder of WAV files, or a SOFA file.

    `positive` is the side to which the source's azimuths count, and `ahead_deg` is the one that the head faced.
    """
    first = sources[0]
    doubts: list[str] = []
    if first.is_file() and start_of(first).startswith(b"MATLAB"):
        array = match_array(_olhead(sources), mics)
        positive = positive or "right"
    elif len(sources) > 1:
        raise InputError("Only MAT files are imported several at a time. For WAV files, name their folder.")
    elif first.is_dir():
        if positive is None:
            raise InputError(f"Say to which side the azimuths in {first} count: --positive left or --positive right.")
        array = _folder(first, mics)
    else:
        array, doubts = read_sofa(first)
        array = match_array(array, mics)
    array = with_sides_swapped(array) if swap_sides else array
    azimuth_deg = wrap_deg((array.azimuth_deg - ahead_deg) * (-1 if positive == "right" else 1))
    azimuth_deg, order = np.unique(azimuth_deg, return_index=True)
    array = replace(array, azimuth_deg=azimuth_deg, responses=without_bulk_delay(array.responses[order], array.rate))
    for doubt in ([] if swap_sides else doubts) + orientation_doubts(array, positive or "left", ahead_deg):
        logging.getLogger("gazebeam").warning(doubt)
    return array


def _olhead(files: Sequence[Path]) -> Array:
    """Each file has one place on both ears. Their azimuths are positive to the right."""
    from scipy.io import loadmat

    found: dict[str, Real] = {}
    grids = set()
    for file in files:
        require_file(file, _MAX_MAT_BYTES)
        try:
            mat = isolated(partial(loadmat, variable_names=_MAT_VARIABLES, squeeze_me=True), file)
            (azimuth_deg, elevation_deg), rate = mat["M_directions"].astype(float), int(mat["srate"])
            left, right = mat["M_data"].astype(float)[:, elevation_deg == 0].transpose(2, 1, 0)
            label = str(mat.get("s_locname", file.stem.rpartition("-")[2]))
        except Exception:  # scipy raises whatever its parsing runs into, or crashes
            raise InputError(f"{file} is damaged, or lacks OlHeaD's M_data, M_directions and srate.") from None
        require_sound(np.array([left, right]), rate, str(file))
        place = _OLHEAD_PLACES.get(label, "canal")
        if f"left-{place}" in found:
            raise InputError(f"{file} is a second {place} microphone. Give one file for each place.")
        found |= {f"left-{place}": left, f"right-{place}": right}
        grids.add((rate, left.shape, tuple(azimuth_deg[elevation_deg == 0])))
    if len(grids) > 1 or len(left) < 2 or not np.isfinite(azimuth_deg).all():
        raise InputError("These MAT files differ in their rates or directions, or have no level ones. Use one set.")
    names = tuple(sorted(found, key=lambda name: (name.endswith("canal"), MIC_NAMES.index(name))))
    responses = np.stack([found[name] for name in names], axis=1)
    return Array(names, azimuth_deg[elevation_deg == 0], responses, rate, files[0].name)


def _folder(folder: Path, mics: str | None) -> Array:
    """A file for each direction, with a channel for each microphone."""
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in (".wav", ".flac"))
    if len(files) < 2:
        raise InputError(f"{folder} needs a WAV file for each of two or more directions.")
    azimuth_deg = _azimuths(files)
    readers = [AudioReader(file) for file in files]
    rate, channels = readers[0].rate, readers[0].channels
    taps = max(reader.samples for reader in readers)
    if odd := [reader.path for reader in readers if (reader.rate, reader.channels) != (rate, channels)]:
        raise InputError(f"{odd[0]} differs from {files[0]} in its rate or channels. Keep one set in the folder.")
    if len(files) * channels * taps > MAX_LEVEL_SAMPLES:
        raise InputError(f"The responses in {folder} exceed {MAX_LEVEL_SAMPLES:,} samples. Shorten them.")
    names, kept = without_skipped(mics, channels)
    if names is None and channels != len(DEFAULT_MICS):
        raise InputError(f"The files in {folder} have {channels} channel(s). Name each one's microphone with --mics.")
    names = names or list(DEFAULT_MICS)
    check_mics(names, [*filter(has_side, names), *MIC_NAMES], "gazebeam")
    sounds = (read_audio(file)[0][:, kept] for file in files)
    responses = np.array([np.pad(sound, ((0, taps - len(sound)), (0, 0))).T for sound in sounds], float)
    require_sound(responses, rate, str(folder))
    return Array(tuple(names), azimuth_deg, responses, rate, folder.name)


def _azimuths(files: Sequence[Path]) -> Real:
    """The one number that differs between the files' names."""
    numbers = [[float(number) for number in re.findall(_NUMBER, file.stem.lower())] for file in files]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    if len({len(own) for own in numbers}) > 1 or len(varying) != 1 or np.abs(varying).max() > 360:
        raise InputError(
            f"The names in {files[0].parent} must differ in one number, the azimuth in degrees, as az_-30.wav and "
            "az_45.wav do. Keep one elevation and distance in the folder."
        )
    by_azimuth = defaultdict(list)
    for file, azimuth_deg in zip(files, varying[0], strict=True):
        by_azimuth[azimuth_deg].append(file.name)
    for names in by_azimuth.values():
        if len(names) > 1:
            raise InputError(f"{names[0]} and {names[1]} have the same azimuth. Write minus signs as in az_-30.wav.")
    return np.array(varying[0])

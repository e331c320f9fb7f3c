"""Folders of speech, and other sound files."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import soxr
from scipy import fft

from gazebeam.dsp.activity import active_power
from gazebeam.dsp.filterbank import size_for
from gazebeam.errors import InputError
from gazebeam.files.audio import read_audio
from gazebeam.types import Real

BUILT_IN = Path(__file__).parent / "voices"
_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph", ".w64", ".caf", ".au"}
_LONGEST_S = 60  # of each talker
_LONGEST_RECORDING_S = 600
_CACHED_FILES = 2048  # training draws on the same voices and noises thousands of times
_RUMBLE_HZ = (40, 80)
_FEW = 12  # a smaller cast is filled up with the same voices, faster and slower
_SPEEDS = (1.0, 0.88, 1.12, 0.94, 1.06)


@dataclass(frozen=True)
class Voice:
    files: tuple[Path, ...]
    speed: float = 1.0

    def samples(self, rate: int) -> Real:
        """Mono, without rumble, at an active power of 1."""
        return _load(self, rate, tuple(file.stat().st_mtime_ns for file in self.files))


@dataclass(frozen=True)
class Speech:
    voices: tuple[Voice, ...]

    @classmethod
    def find(cls, *folders: Path | None) -> Self:
        """In each folder, each subfolder with audio is a talker, and so is each file that lies in the folder itself."""
        talkers = defaultdict(list)
        for folder in dict.fromkeys(folder or BUILT_IN for folder in folders or [None]):
            files = audio_files(folder)
            single_folder = len({file.parent for file in files}) == 1
            for file in files:
                talkers[file if single_folder or file.parent == folder else file.parent].append(file)
        return cls(tuple(Voice(tuple(own)) for own in talkers.values()))

    def cast(self, rng: np.random.Generator) -> list[Voice]:
        """The voices in a random order."""
        voices = [self.voices[index] for index in rng.permutation(len(self.voices))]
        if len(voices) >= _FEW:
            return voices
        return [Voice(voice.files, voice.speed * speed) for speed in _SPEEDS for voice in voices]


def audio_files(folder: Path) -> list[Path]:
    found = (f for f in folder.rglob("[!.]*") if f.suffix.lower() in _SUFFIXES and f.is_file())
    files = sorted(found, key=lambda file: file.parts)  # Windows orders paths otherwise, and would cast other voices
    if not files:
        raise InputError(f"{folder} is not a folder with audio files (WAV, FLAC, Ogg).")
    return files


def speech_name(folder: Path | None) -> str:
    """For a record of what was used."""
    return "/".join(folder.absolute().parts[-2:]) if folder else "the built-in synthetic voices"


@lru_cache(maxsize=_CACHED_FILES)
def _load(voice: Voice, rate: int, _versions: tuple[int, ...]) -> Real:
    parts: list[Real] = []
    for file in voice.files:
        audio, file_rate = read_audio(file, _LONGEST_S)
        parts.append(soxr.resample(audio[:, 0], file_rate * voice.speed, rate))
        if sum(map(len, parts)) >= _LONGEST_S * rate:
            break
    speech = np.concatenate(parts)[: _LONGEST_S * rate]
    size = size_for(len(speech) + rate // 4)
    gain = np.interp(np.fft.rfftfreq(size, 1 / rate), _RUMBLE_HZ, [0, 1])
    speech = fft.irfft(fft.rfft(speech, size) * gain.astype(np.float32))[: len(speech)]
    if (power := active_power(speech, rate)) < 1e-14:
        raise InputError(f"{voice.files[0]} is silent. Remove it from the speech folder.")
    return np.asarray(speech / np.sqrt(power), np.float32)


def recorded(file: Path, rate: int) -> Real:
    """(samples, channels) at a scene's rate."""
    return _resampled(file, rate, file.stat().st_mtime_ns)


@lru_cache(maxsize=_CACHED_FILES)
def _resampled(file: Path, rate: int, _version: int) -> Real:
    audio, file_rate = read_audio(file, _LONGEST_RECORDING_S)
    if not audio[:, 0].any():
        raise InputError(f"{file} is silent. Give a file with sound in its first channel.")
    resampled: Real = audio if file_rate == rate else soxr.resample(audio, file_rate, rate)
    return resampled


def add_excerpt(out: Real, signal: Real, start: int) -> None:
    """Add `signal` to all of `out`, from sample `start` on and round again as often as needed."""
    done, start = 0, start % len(signal)
    while done < len(out):
        part = signal[start : start + len(out) - done]
        out[done : done + len(part)] += part
        done, start = done + len(part), 0

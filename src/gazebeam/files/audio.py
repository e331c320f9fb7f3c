"""Audio files, read and written in blocks."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from gazebeam.errors import InputError
from gazebeam.files.output import replacing
from gazebeam.types import Real

BLOCK_SAMPLES = 65_536
_WAV_LIMIT_BYTES = 2**32 - 2**16
# Recorders that write to a pipe cannot know the size, and declare about 2 or 4 GiB instead.
_UNKNOWN_SIZES = (range(2**31 - 2**13, 2**31 + 2**13), range(2**32 - 2**13, 2**32))
# libsndfile opens a file that was cut short as if it were whole, and says so only in its log.
_SIZE_MISMATCH = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_OGG_CUT = "Last page lacks an end-of-stream bit"


class AudioReader:
    """An open audio file that is known to be whole and finite."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"There is no audio file {path}.")
        try:
            self._file = soundfile.SoundFile(path)
        except (soundfile.LibsndfileError, TypeError):  # TypeError: a headerless .raw file
            raise InputError(f"{path} is not audio that can be read, or is damaged. Use WAV or FLAC.") from None
        self.path = path
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.samples: int = self._file.frames
        if _cut_short(self._file.extra_info):
            raise self._truncated()
        if not self.samples:
            raise InputError(f"{path} holds no samples. If the recorder was interrupted, repair the file's header.")

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[Real]:
        """The samples as float32 (samples, channels), once."""
        with self._file:
            for start in range(0, self.samples, size):
                wanted = min(size, self.samples - start)
                try:
                    block = self._file.read(wanted, dtype="float32", always_2d=True)
                except soundfile.LibsndfileError:
                    raise self._truncated() from None
                if len(block) < wanted:
                    raise self._truncated()
                require_finite(block, self.rate, str(self.path), start)
                yield block

    def _truncated(self) -> InputError:
        return InputError(f"{self.path} is truncated or damaged: it ends before its stated length. Copy it again.")


def _cut_short(log: str) -> bool:
    sizes = [(int(stated), int(found)) for stated, found in _SIZE_MISMATCH.findall(log)]
    short = (stated > found + 1 and not any(stated in span for span in _UNKNOWN_SIZES) for stated, found in sizes)
    return _OGG_CUT in log or any(short)


def require_finite(audio: Real, rate: int, name: str, start: int = 0) -> None:
    """Stop at the first NaN or infinity of (samples, channels) audio that begins at sample `start`."""
    if np.count_nonzero(np.isfinite(audio)) < audio.size:  # on small blocks, twice as fast as all()
        sample, channel = np.argwhere(~np.isfinite(audio))[0]
        raise InputError(
            f"{name} has a NaN or infinite sample at {(start + sample) / rate:.3f} s in channel {channel + 1}. "
            "Repair or cut that part."
        )


def read_audio(path: Path, longest_s: float | None = None) -> tuple[Real, int]:
    """A file, or its start, as float32 (samples, channels), and its rate."""
    reader = AudioReader(path)
    samples = reader.samples if longest_s is None else round(longest_s * reader.rate)
    return np.concatenate(list(islice(reader.blocks(), -(-samples // BLOCK_SAMPLES))))[:samples], reader.rate


@contextmanager
def audio_writer(path: Path, rate: int, channels: int, samples: int) -> Iterator[Callable[[Real], None]]:
    """Yield a function that appends a block. Samples are 32-bit floats where the format has them, else 24-bit."""
    kind = {"AIF": "AIFF"}.get(suffix := path.suffix[1:].upper(), suffix)
    subtype = next((name for name in ("FLOAT", "PCM_24") if _supports(kind, name)), None)
    if subtype is None:
        raise InputError(f"Cannot write lossless audio to {path}. End its name in .wav or .flac.")
    if kind == "WAV" and samples * channels * 4 > _WAV_LIMIT_BYTES:
        kind = "RF64"

    def write(block: Real) -> None:
        if subtype != "FLOAT" and (peak := np.abs(block).max(initial=0)) > 1:
            raise InputError(
                f"The output reaches {20 * np.log10(peak):+.1f} dBFS and would clip in {kind}. "
                "Write a .wav file, which holds any level."
            )
        file.write(block)

    with replacing(path) as draft:
        try:
            with soundfile.SoundFile(draft, "w", rate, channels, subtype, format=kind) as file:
                yield write
        except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was complete
            raise InputError(f"Could not write {path}. Check that its disk has room.") from None


def _supports(kind: str, subtype: str) -> bool:
    return kind != "RAW" and bool(soundfile.check_format(kind, subtype))


def write_audio(path: Path, audio: Real, rate: int) -> None:
    with audio_writer(path, rate, audio.shape[1], len(audio)) as write:
        write(audio)

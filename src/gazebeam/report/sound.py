"""Short sounds for pages."""

import io

import numpy as np
import soundfile
import soxr

from gazebeam.errors import InputError
from gazebeam.types import Real

_RATE = 32_000
_PEAK = 0.7


def encode_example(audio: Real, rate: int, peak: float) -> bytes:
    """(samples, ears) audio as MP3. Examples with the same `peak` keep their relative levels."""
    sound = soxr.resample(np.asarray(audio, np.float32), rate, _RATE)
    if not np.isfinite(sound).all():
        raise InputError("The output has NaN or infinite samples.")
    gain = min(_PEAK / (peak or 1), 0.99 / (float(np.abs(sound).max(initial=0)) or 1))
    with io.BytesIO() as buffer:
        soundfile.write(buffer, gain * sound, _RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.75)
        return buffer.getvalue()

"""Wind on the microphones."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from gazebeam.dsp.filterbank import size_for
from gazebeam.types import Real

_GUST_S = 1.0  # the wind's speed takes a new value about this often
_FLUTTER_S = 0.06  # and each microphone's own eddies this often
_FLUTTER_DB = 3.0
_LOW_CUT_HZ = 40.0  # of a hearing aid's microphone


def wind_at_each(samples: int, rate: int, rng: np.random.Generator, gust_db: float, corner_hz: float) -> Iterator[Real]:
    """One microphone's wind after another, each of unit power. They share the gusts, but not the turbulence.

    The spectrum falls by 12 dB an octave above the corner. `gust_db` is the deviation of the gusts' level.
    """
    size = size_for(samples)
    hz = np.arange(size // 2 + 1, dtype=np.float32) * (rate / size)
    spectrum = hz / np.sqrt(hz**2 + _LOW_CUT_HZ**2) / (1 + (hz / corner_hz) ** 2)
    gusts = _swell(samples, round(_GUST_S * rate), gust_db, rng)
    while True:
        white = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
        sound = fft.irfft(white * spectrum, norm="ortho")[:samples]
        sound *= gusts * _swell(samples, round(_FLUTTER_S * rate), _FLUTTER_DB, rng)
        yield sound / sound.std()


def _swell(samples: int, step: int, deviation_db: float, rng: np.random.Generator) -> Real:
    """A gain that moves smoothly to a new random level in each step."""
    levels_db = rng.normal(0, deviation_db, samples // step + 3).astype(np.float32)
    eased = np.sin(np.pi / 2 * np.arange(step, dtype=np.float32) / step) ** 2
    level_db = (levels_db[:-1, None] + np.diff(levels_db)[:, None] * eased).ravel()[rng.integers(step) :][:samples]
    return np.asarray(np.exp(level_db * np.float32(np.log(10) / 20)))

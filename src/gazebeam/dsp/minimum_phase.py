"""The filter with the least delay among all that have a given gain."""

import numpy as np

from gazebeam.types import Complex, Real


def minimum_phase(gain_db: Real) -> Complex:
    """The transfer function for gains on a real FFT's bins, along the last axis. The cepstrum is made causal."""
    bins = gain_db.shape[-1]
    cepstrum = np.fft.irfft(gain_db * np.log(10) / 20)
    cepstrum[..., 1 : bins - 1] *= 2
    cepstrum[..., bins:] = 0
    return np.asarray(np.exp(np.fft.rfft(cepstrum)))

"""Scores of one ear: clean and processed are (samples,), aligned."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gazebeam.dsp.activity import active, frame_energies
from gazebeam.dsp.filterbank import size_for
from gazebeam.errors import InputError
from gazebeam.types import Real

_SEGMENT_S = 0.01
_BEST_DB = 100.0  # what a perfect copy scores, in place of infinity
# ANSI S3.5-1997, Table 3: importance of the one-third-octave bands from 160 Hz to 8 kHz.
BAND_CENTRES_HZ = 1000 * 10 ** (np.arange(-8, 10) / 10)
BAND_IMPORTANCE = (
    np.array([83, 95, 150, 289, 440, 578, 653, 711, 818, 844, 882, 898, 868, 844, 771, 527, 364, 185]) / 10_000
)


@contextmanager
def seeded() -> Iterator[None]:
    """Makes libraries that draw from NumPy's global generator repeatable, and leaves that generator as it was."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def estoi(clean: Real, processed: Real, rate: int) -> float:
    """Extended short-time objective intelligibility (Jensen and Taal 2016)."""
    from pystoi import stoi  # loads scipy.signal, which takes most of a second

    with seeded(), warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")  # pystoi would return 1e-5
        try:
            return float(stoi(clean, processed, rate, extended=True))
        except RuntimeWarning:
            raise InputError("The clean audio has too little speech to score. ESTOI needs 0.4 s of it.") from None


def segsnr_db(clean: Real, processed: Real, rate: int) -> float:
    """The mean SNR of the 10 ms frames in which the clean speech is active, unclamped (thesis (5.14))."""
    size = round(_SEGMENT_S * rate)
    speech, error = frame_energies(clean, size), frame_energies(processed - clean, size)
    return float(_ratio_db(speech[active(speech)], error[active(speech)]).mean())


def si_sdr_db(clean: Real, processed: Real, rate: int) -> float:
    """Scale-invariant signal-to-distortion ratio (Le Roux et al. 2019)."""
    wanted = clean * (clean @ processed / (clean @ clean))
    return float(_ratio_db(wanted @ wanted, (processed - wanted) @ (processed - wanted)))


def siw_snr_db(clean: Real, processed: Real, rate: int) -> float:
    """Intelligibility-weighted SNR (Greenberg et al. 1993). All that differs from the clean speech is noise."""
    size = size_for(len(clean))
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / rate), np.outer(BAND_CENTRES_HZ, 10 ** np.array([-0.05, 0.05])))
    spectra = np.fft.rfft([clean, processed - clean], size)
    speech, noise = np.transpose([(np.abs(spectra[:, low:high]) ** 2).sum(axis=1) for low, high in edges])
    return float(BAND_IMPORTANCE @ _ratio_db(speech, noise))


def _ratio_db(signal: Real, noise: Real) -> Real:
    least = 10 ** (-_BEST_DB / 10) * (signal + noise) + np.finfo(float).tiny
    ratio_db: Real = 10 * np.log10(np.maximum(signal, least) / np.maximum(noise, least))
    return ratio_db

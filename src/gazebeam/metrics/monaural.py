"""Signal-to-noise ratios of one ear."""

import numpy as np

from gazebeam.dsp.activity import active, frame_energies
from gazebeam.dsp.filterbank import size_for
from gazebeam.metrics.pair import Pair
from gazebeam.types import Real

_SEGMENT_S = 0.01
_BEST_DB = 100.0  # what a perfect copy scores, in place of infinity
# ANSI S3.5-1997, Table 3: importance of the one-third-octave bands from 160 Hz to 8 kHz.
_BAND_CENTRES_HZ = 1000 * 10 ** (np.arange(-8, 10) / 10)
_BAND_EDGES_HZ = np.outer(_BAND_CENTRES_HZ, 10 ** np.array([-0.05, 0.05]))
BAND_IMPORTANCE = (
    np.array([83, 95, 150, 289, 440, 578, 653, 711, 818, 844, 882, 898, 868, 844, 771, 527, 364, 185]) / 10_000
)


def segsnr_db(pair: Pair) -> float:
    """The mean SNR of the 10 ms frames in which the clean speech is active, unclamped (thesis (5.14))."""
    size = round(_SEGMENT_S * pair.rate)
    energies = [
        [frame_energies(clean, size), frame_energies(processed - clean, size)]
        for clean, processed in pair.pieces(multiple_of=size)
    ]
    speech, error = np.concatenate(energies, axis=1)
    return float(ratio_db(speech[active(speech)], error[active(speech)]).mean())


def si_sdr_db(pair: Pair) -> float:
    """Scale-invariant signal-to-distortion ratio (Le Roux et al. 2019)."""
    (clean, cross), (_, processed) = np.sum([piece @ piece.T for piece in pair.pieces()], axis=0)
    wanted = cross**2 / clean  # the energy of the processed audio's projection on the clean
    return float(ratio_db(wanted, processed - wanted))


def siw_snr_db(pair: Pair) -> float:
    """Intelligibility-weighted SNR (Greenberg et al. 1993). All that differs from the clean speech is noise.

    At a rate below 16 kHz, the bands that the audio cannot hold are left out of the mean.
    """
    energies = [_band_energies(np.array([clean, processed - clean]), pair.rate) for clean, processed in pair.pieces()]
    speech, noise = np.sum(energies, axis=0)
    held = _BAND_EDGES_HZ[:, 0] < pair.rate / 2
    return float(np.average(ratio_db(speech, noise), weights=BAND_IMPORTANCE * held))


def _band_energies(signals: Real, rate: int) -> Real:
    """From (signals, samples) to (signals, bands)."""
    size = size_for(signals.shape[1])
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / rate), _BAND_EDGES_HZ)
    power = np.abs(np.fft.rfft(signals, size, norm="ortho")) ** 2
    return np.transpose([power[:, low:high].sum(axis=1) for low, high in edges])


def ratio_db(signal: Real, noise: Real) -> Real:
    """Of two energies, within ±100 dB."""
    least = 10 ** (-_BEST_DB / 10) * (signal + noise) + np.finfo(float).tiny
    return np.asarray(10 * np.log10(np.maximum(signal, least) / np.maximum(noise, least)))

"""NAL-RP (Byrne and Dillon 1986; Byrne, Parkinson and Newall 1991), from an audiogram to a filter."""

import numpy as np

from gazebeam.dsp.jit import kernel
from gazebeam.dsp.minimum_phase import minimum_phase
from gazebeam.hearing.audiogram import Audiogram
from gazebeam.types import Real

FREQUENCIES_HZ = np.array([250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000.0])
_SHAPE_DB = np.array([-17, -8, -3, 1, 1, -1, -2, -2, -2])
_MIDDLE_HZ = np.array([500, 1000, 2000])
_SEVERE_DB = 180  # of the three middle frequencies' losses together, above which the gain rises faster
# By the loss at 2 kHz in dB HL. A profound loss there moves gain from the high frequencies to the low ones.
_PROFOUND_CORRECTION_DB = {
    90: (0, 0, 0, 0, 0, 0, 0, 0, 0),
    95: (4, 3, 1, 0, -1, -2, -2, -2, -2),
    100: (6, 4, 2, 0, -2, -3, -3, -3, -3),
    105: (8, 5, 2, 0, -3, -5, -5, -5, -5),
    110: (11, 7, 3, 0, -3, -6, -6, -6, -6),
    115: (13, 8, 4, 0, -4, -8, -8, -8, -8),
    120: (15, 9, 4, 0, -5, -9, -9, -9, -9),
}
_FILTER_S = 0.012


def nal_rp_db(audiogram: Audiogram) -> Real:
    """The insertion gain at FREQUENCIES_HZ. It is never negative, and an ear without loss gets none."""
    loss_db = audiogram.at(FREQUENCIES_HZ)
    if loss_db.max() <= 0:
        return np.zeros(len(FREQUENCIES_HZ))
    middle_db = audiogram.at(_MIDDLE_HZ)
    overall_db = 0.05 * min(middle_db.sum(), _SEVERE_DB) + 0.116 * max(middle_db.sum() - _SEVERE_DB, 0)
    by_frequency = np.transpose(list(_PROFOUND_CORRECTION_DB.values()))
    profound_db = [np.interp(middle_db[-1], list(_PROFOUND_CORRECTION_DB), column) for column in by_frequency]
    return np.asarray(np.maximum(overall_db + 0.31 * loss_db + _SHAPE_DB + profound_db, 0))


def gain_filter(gain_db: Real, rate: int) -> Real:
    """Minimum-phase taps, which delay the sound by a fraction of a millisecond."""
    taps = round(_FILTER_S * rate)
    frequencies_hz = np.fft.rfftfreq(16 * taps, 1 / rate)  # so fine that the response does not wrap round
    return np.fft.irfft(minimum_phase(np.interp(frequencies_hz, FREQUENCIES_HZ, gain_db)))[:taps]


class Amplifier:
    """Gives each ear its gain, which is (ears, FREQUENCIES_HZ) in dB."""

    def __init__(self, gains_db: Real, rate: int) -> None:
        self._reversed_taps = np.array([gain_filter(gain_db, rate)[::-1] for gain_db in gains_db], np.float32)
        self.reset()

    def reset(self) -> None:
        self._history = np.zeros_like(self._reversed_taps)

    def process(self, block: Real) -> Real:
        return _convolve(block, self._reversed_taps, self._history)


@kernel
def _convolve(block: Real, reversed_taps: Real, history: Real) -> Real:
    """Filter (samples, ears). `history` is (ears, taps) of the samples before the block, and is brought up to date."""
    out = np.empty_like(block)
    samples, ears = block.shape
    taps = history.shape[1]
    signal = np.empty(taps + samples, np.float32)
    for ear in range(ears):
        for n in range(len(signal)):
            signal[n] = history[ear, n] if n < taps else block[n - taps, ear]
        for n in range(samples):
            recent = signal[n + 1 :]
            total = np.float32(0)
            for tap in range(taps):
                total += reversed_taps[ear, tap] * recent[tap]
            out[n, ear] = total
        for n in range(taps):
            history[ear, n] = signal[samples + n]
    return out

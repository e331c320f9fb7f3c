"""Whether talkers stay where they are, and whether the beam finds them."""

import numpy as np

from gazebeam.dsp.activity import active, voice_states
from gazebeam.dsp.angles import wrap_deg
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.errors import InputError
from gazebeam.methods.base import Truth
from gazebeam.types import Complex, Real

_FRAME_S = 0.032
_SPEECH_RANGE_DB = 20  # in each bin, below its peak: where the talker is plain enough to be localised
_TIME_BAND_HZ = (200, 1500)
_LEVEL_BAND_HZ = (1500, 8000)


def ild_error_db(clean: Real, processed: Real, rate: int) -> float:
    """The mean absolute change of the interaural level difference above 1.5 kHz. Audio is (samples, 2)."""
    change, _ = _interaural_change(clean, processed, rate, _LEVEL_BAND_HZ)
    return float(np.abs(20 * np.log10(np.abs(change))).mean())


def itd_error_us(clean: Real, processed: Real, rate: int) -> float:
    """The mean absolute change of the interaural phase delay below 1.5 kHz."""
    change, frequency_hz = _interaural_change(clean, processed, rate, _TIME_BAND_HZ)
    return float(1e6 * (np.abs(np.angle(change)) / (2 * np.pi * frequency_hz)).mean())


def _interaural_change(clean: Real, processed: Real, rate: int, band_hz: tuple[int, int]) -> tuple[Complex, Real]:
    """The processed ratio of left to right over the clean one, and the frequency, at each tile with speech."""
    bank = Filterbank.root_hann(rate, _FRAME_S)
    band = slice(*np.searchsorted(bank.frequencies_hz, band_hz))
    before, after = (bank.spectra(audio)[..., band].astype(complex).swapaxes(0, 1) for audio in (clean, processed))
    speech = active(np.abs(before[0] * before[1]), _SPEECH_RANGE_DB) & after.all(axis=0)
    if not speech.any():
        raise InputError("The processed audio is silent wherever both ears have speech, so it has no interaural cues.")
    change = (after[0] * before[1])[speech] / (after[1] * before[0])[speech]
    return change, np.broadcast_to(bank.frequencies_hz[band], speech.shape)[speech]


def direction_error_deg(time_s: Real, azimuth_deg: Real, truth: Truth, rate: int) -> float:
    """The mean absolute angle between the beam and the talker, over the steps in which one talker is active."""
    bank = Filterbank.root_hann(rate, 0.016)
    states = voice_states(truth.talkers, bank)
    talker = states[np.clip(np.rint(time_s / bank.hop_s).astype(int), 0, len(states) - 1)]
    scored = (talker >= 0) & np.isfinite(azimuth_deg)
    if not scored.any():
        raise InputError("There is no beam while a single talker is active, so there is no direction to score.")
    sample = np.clip(np.rint(time_s[scored] * rate).astype(int), 0, len(truth.talkers) - 1)
    return float(np.abs(wrap_deg(azimuth_deg[scored] - truth.azimuth_deg[sample, talker[scored]])).mean())

"""By how much a processed signal trails the clean one, and whether the two hold the same speech."""

from typing import NamedTuple

import numpy as np

from gazebeam.checks.doubts import Doubt
from gazebeam.checks.likeness import delay_doubts, likeness_doubts
from gazebeam.dsp.filterbank import size_for
from gazebeam.files.audio import BLOCK_SAMPLES
from gazebeam.metrics.pair import Pair, Signal
from gazebeam.types import Complex, Real

_SEARCHED_S = 60  # around the start of the speech
_GLANCED_S = 6  # enough to confirm that signals are in step, in a fraction of the time that a metric takes
_ONSET_SHARE = 0.1  # of the peak, above which the speech has started
_WHITENING = 0.5  # sharpens the peak, so that a pitch period does not win, without lifting empty bands
_SURROUNDINGS_S = 0.25  # to either side of the correlation's peak
# A peak's clarity is its height over the RMS of its surroundings.
_CHANCE_CLARITY = 6.0  # signals that share an envelope but no waveform, as after a vocoder, stay below this
_PLAIN_CLARITY = 12.0  # and a wall's reflection below this
_CHANCE_WITHIN_S = 0.03  # of the true delay, where a shared envelope puts such a chance peak


class _Peak(NamedTuple):
    delay: int  # in samples
    clarity: float


def find_delay(clean: Real, processed: Real, rate: int) -> int:
    """By how many samples `processed` trails `clean`. Both are (samples, channels)."""
    return pair_delay(Pair(Signal.of(clean), Signal.of(processed), rate))


def pair_delay(pair: Pair) -> int:
    peak = _correlation_peak(*_first_speech(pair, _SEARCHED_S), pair.rate)
    by_chance = peak.clarity < _CHANCE_CLARITY and abs(peak.delay) < _CHANCE_WITHIN_S * pair.rate
    return 0 if by_chance else peak.delay


def without_delay(pair: Pair, delay: int) -> Pair:
    return Pair(pair.clean.after(max(0, -delay)), pair.processed.after(max(0, delay)), pair.rate)


def pair_doubts(pair: Pair) -> list[Doubt]:
    """Whether signals that have been lined up hold the same speech."""
    return likeness_doubts(*_first_speech(pair, _SEARCHED_S), pair.rate)


def alignment_doubts(pair: Pair) -> list[Doubt]:
    """Whether signals that the user says are lined up are so, and hold the same speech."""
    clean, processed = _first_speech(pair, _GLANCED_S)
    peak = _correlation_peak(clean[:, :1], processed[:, :1], pair.rate)
    return delay_doubts(peak.delay, pair.rate) if peak.clarity >= _PLAIN_CLARITY else pair_doubts(pair)


def _first_speech(pair: Pair, duration_s: int) -> tuple[Real, Real]:
    """So many seconds of each signal around the start of the clean speech, as (samples, channels)."""
    peaks = np.array([np.abs(piece[:, 0]).max() for piece in pair.clean.pieces(BLOCK_SAMPLES)])
    threshold = _ONSET_SHARE * peaks.max()
    block = int(np.argmax(peaks > threshold)) * BLOCK_SAMPLES
    onset = block + int(np.argmax(np.abs(pair.clean.read(block, BLOCK_SAMPLES)[:, 0]) > threshold))
    samples = duration_s * pair.rate
    start = max(0, onset - samples // 2)
    return pair.clean.read(start, samples), pair.processed.read(start, samples)


def _correlation_peak(clean: Real, processed: Real, rate: int) -> _Peak:
    """Of the partly whitened cross-correlation, whose magnitude is summed over the channels."""
    size = size_for(len(clean) + len(processed))
    correlation = np.zeros(size, np.float32)
    for ours, theirs in zip(clean.T, processed.T, strict=True):
        cross = _spectrum(theirs, size) * _spectrum(ours, size).conj()
        cross /= np.maximum(np.abs(cross), 1e-30) ** _WHITENING
        correlation += np.abs(np.fft.irfft(cross, size, norm="ortho"))
    peak = int(correlation.argmax())
    reach = round(_SURROUNDINGS_S * rate)
    surroundings = correlation.take(np.arange(peak - reach, peak + reach), mode="wrap")
    clarity = correlation[peak] / (np.sqrt(np.mean(surroundings**2)) or 1)
    return _Peak(peak if peak < len(processed) else peak - size, float(clarity))


def _spectrum(signal: Real, size: int) -> Complex:
    """At a peak of 1, so that single precision serves for samples of any size."""
    levelled = signal / (np.abs(signal).max(initial=0) or 1)
    return np.fft.rfft(levelled.astype(np.float32), size, norm="ortho")

"""Whether two signals that are to be compared hold the same speech, at the same time."""

import numpy as np

from gazebeam.checks.doubts import Doubt
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.types import Real

_FRAME_S = 0.032
_BAND_EDGES_HZ = np.geomspace(200, 4000, 13)
_LONGEST_S = 60.0
_LEAST_FRAMES = 60
_LEAST_OVERLAP = 0.8
_HARMLESS_DELAY_S = 0.001  # a beam may take a talker from the other ear, which hears them up to this much later
_STANDARD_ERRORS = 4.0
_ERRORS_PER_ROOT_FRAME = 0.25  # less is asked of under 4 s, in which even the same speech in noise stands out less


def likeness_doubts(clean: Real, processed: Real, rate: int) -> list[Doubt]:
    """For (samples, channels) signals that are already aligned. Only their first minute is looked at."""
    samples = min(len(clean), len(processed), round(_LONGEST_S * rate))
    ours, theirs = (_level_changes(audio[:samples], rate) for audio in (clean, processed))
    if len(ours) < _LEAST_FRAMES:
        return []
    by_lag = np.fft.irfft((np.fft.rfft(ours, axis=0) * np.fft.rfft(theirs, axis=0).conj()).sum(axis=1), len(ours))
    chance = by_lag[3:-2].std()
    if by_lag[0] >= min(_STANDARD_ERRORS, _ERRORS_PER_ROOT_FRAME * np.sqrt(len(ours))) * chance:
        return []
    message = (
        "The two signals seem unrelated: the processed one does not rise and fall with the clean speech, so the "
        "scores mean little. Check that both are of the same recording."
    )
    return [Doubt("unrelated", message)]


def delay_doubts(delay: int, rate: int) -> list[Doubt]:
    """For signals that should be aligned, of which the processed one trails by so many samples."""
    if abs(delay) <= _HARMLESS_DELAY_S * rate:
        return []
    late, early = ("processed", "clean") if delay > 0 else ("clean", "processed")
    message = (
        f"The {late} audio trails the {early} by {abs(delay):,} samples ({1e3 * abs(delay) / rate:.1f} ms), so the "
        f"score is too low. Drop that many from the start of the {late} audio, and from the end of the {early}."
    )
    return [Doubt("delay", message)]


def overlap_doubts(scored_s: float, clean_s: float) -> list[Doubt]:
    """For the span that two aligned files share."""
    if scored_s >= _LEAST_OVERLAP * clean_s:
        return []
    message = (
        f"Once they are lined up, the two files share only {scored_s:.1f} s of the clean one's {clean_s:.1f} s, and "
        "only that is scored. Check that both are whole, and of the same recording."
    )
    return [Doubt("overlap", message)]


def _level_changes(audio: Real, rate: int) -> Real:
    """(frames, bands), which even a vocoder keeps."""
    bank = Filterbank.root_hann(rate, _FRAME_S)
    power = (np.abs(bank.spectra(audio)) ** 2).sum(axis=1)
    edges = np.unique(np.searchsorted(bank.frequencies_hz[:-1], _BAND_EDGES_HZ))
    bands = np.add.reduceat(power, edges, axis=1)[:, :-1]
    floor = 0.1 * bands.sum(axis=0) / max(len(bands), 1) + 1e-30  # so that pauses do not count
    return np.asarray(np.diff(np.log(bands + floor), axis=0))

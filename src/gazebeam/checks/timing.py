"""Whether all channels share one clock. Between two recorders, sound seems to take longer than a head is wide."""

from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import side_of
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.polarity import agreement
from gazebeam.checks.survey import FRAME_S, Survey
from gazebeam.types import Mask, Real

_BAND_HZ = (120.0, 2500.0)  # above this, the head's shadow lets a wall's echo outweigh the direct sound
_SHADOW_FROM_HZ = 700.0
_NO_SHADOW_BELOW_HZ = 400.0
_LAGS = 2048  # across a frame, so 31 µs apart
_HEAD_S = 0.00075  # the delay across a usual head
_LARGE_HEAD = 1.15  # times that, or times the array's own longest delay
_CLEAR = 0.1  # a correlation of phases that independent noises do not reach in an excerpt
_STRONG = 0.3
_LEAD = 1.5  # of a peak over the best one that a head can give: an echo's or a pitch period's is no higher than that
_NEAR = 2.5  # times the longest delay: under 2 ms, which is too short for either
_NEAR_LEAD = 1.1
_IN_PHASE = 0.4  # of long waves, whose agreement shows that a late peak is an echo
_SIDEWAYS = 0.85  # of the longest delay: sound this late comes from the side, and is shadowed
_SAME_PHASE = 0.5  # radians
_SHADOW_DB = 0.5  # even a sphere's shadow is several times deeper
_LEAST_EXCERPTS = 3
# The shares of the clear excerpts that make a doubt. Talkers on one side can hide an offset of 1 ms in many.
_IMPOSSIBLE = 0.3
_WRONG = 0.7
_CERTAIN = 0.9
_DRIFT_S = 0.001  # over the recording
_ONE_AID = 0.7  # the agreement of long waves at microphones that plainly hear the same sound
_UNRELATED = 0.2
_REMEDY = "Record all microphones with one clock, or shift and resample one recorder's file to match the other."


class _Peaks(NamedTuple):
    """Of two microphones' correlation in each excerpt."""

    lag_s: Real  # positive where the second is late
    clear: Mask
    impossible: Mask  # no head gives so long a delay
    unshadowed: Mask  # a head gives this delay only for sound from the side, which this is not


def timing_doubts(survey: Survey) -> list[Doubt]:
    """Each microphone is compared with its side's reference, and the two references with each other."""
    array = survey.array
    references = dict(zip(array.ears, array.references, strict=True))
    across = [(array.references[0], array.references[1])] if len(references) == 2 else []
    partners = [(references.get(side_of(name), array.references[0]), mic) for mic, name in enumerate(array.mics)]
    for first, second in across + [pair for pair in partners if pair[0] != pair[1]]:
        if doubt := _judge(survey, first, second):
            return [doubt]
    return _unrelated_aids(survey, across[0], partners) if across else []


def _judge(survey: Survey, first: int, second: int) -> Doubt | None:
    peaks = _find_peaks(survey, first, second)
    wrong = peaks.impossible | peaks.unshadowed
    # Clocks that drift start in step, so the later part is also judged alone.
    later = np.cumsum(peaks.clear) > np.count_nonzero(peaks.clear) // 2
    beyond = any(_mostly(peaks.impossible & part, peaks.clear & part, _IMPOSSIBLE) for part in (peaks.clear, later))
    if not beyond and not _mostly(wrong, peaks.clear, _WRONG):
        return None
    late, early = (second, first) if np.median(peaks.lag_s[wrong]) > 0 else (first, second)
    message = (
        f"The channels seem to come from two recorders: {survey.describe([late])} trails {survey.describe([early])} "
        f"{_amount(survey.start_s, peaks, wrong)}, which no direction of sound explains. {_REMEDY}"
    )
    return Doubt("two recorders", message, certain=_mostly(peaks.impossible & later, peaks.clear & later, _CERTAIN))


def _amount(start_s: Real, peaks: _Peaks, wrong: Mask) -> str:
    time_s = start_s[peaks.clear]
    lag_s = peaks.lag_s[peaks.clear]
    drift, _ = np.polyfit(time_s, lag_s, 1)
    if abs(drift) * np.ptp(time_s) < _DRIFT_S or abs(np.corrcoef(time_s, lag_s)[0, 1]) < 0.9:
        return f"by about {1e3 * abs(np.median(peaks.lag_s[wrong])):.1f} ms"
    return f"by {1e3 * abs(lag_s[-1]):.1f} ms at {time_s[-1]:.0f} s, and drifts by about {1e6 * abs(drift):.0f} ppm"


def _mostly(found: Mask, among: Mask, share: float) -> bool:
    return bool(np.count_nonzero(found) >= max(_LEAST_EXCERPTS, share * np.count_nonzero(among)))


def _find_peaks(survey: Survey, first: int, second: int) -> _Peaks:
    bins = survey.bins(_BAND_HZ)
    cross = np.zeros((len(survey.start_s), bins.stop), np.complex64)
    cross[:, bins] = survey.phase_differences(first, second, bins).mean(axis=1)
    # Its magnitude, so that an inverted microphone does not move the peak.
    correlation = np.abs(np.fft.irfft(cross.conj(), _LAGS)) * (_LAGS / 2 / (bins.stop - bins.start))
    lags_s = np.fft.fftfreq(_LAGS, survey.frequencies_hz[1])
    lag_s = lags_s[correlation.argmax(axis=1)]
    height = correlation.max(axis=1)

    delays_s = _expected_delays_s(survey, first, second)
    longest_s = max(np.abs(delays_s).max(), _HEAD_S)
    best_possible = correlation[:, np.abs(lags_s) <= longest_s].max(axis=1)
    elsewhere = np.where(np.abs(lags_s - lag_s[:, None]) > _NEAR * longest_s, correlation, 0).max(axis=1)
    clear = (height > _CLEAR) & (height > _LEAD * elsewhere)  # a held note has a peak in each of its periods
    near = np.abs(lag_s) < _NEAR * longest_s
    impossible = clear & (np.abs(lag_s) > _LARGE_HEAD * longest_s)
    impossible &= height > np.where(near, _NEAR_LEAD, _LEAD) * best_possible
    if impossible.any():
        impossible &= near | (height > _STRONG) | (agreement(survey, first, second) < _IN_PHASE)
    unshadowed = clear & near & (height > _STRONG) & (np.abs(lag_s) > _SIDEWAYS * longest_s)
    if np.count_nonzero(unshadowed) and _head_between(survey, first, second, delays_s):
        unshadowed &= _shadow_db(survey, first, second, lag_s) < _SHADOW_DB
        return _Peaks(lag_s, clear, impossible, unshadowed)
    return _Peaks(lag_s, clear, impossible, np.zeros_like(clear))


def _expected_delays_s(survey: Survey, first: int, second: int) -> Real:
    """By how much `second` trails `first`, for each direction."""
    bands = survey.bands((0.0, _BAND_HZ[1] / 2))
    phase = np.unwrap(np.angle(survey.expected_cross(first, second)[:, bands] ** 2)) / 2  # whatever their polarity
    return np.asarray(phase[:, -1] / (2 * np.pi * survey.band_hz[bands][-1]))


def _head_between(survey: Survey, first: int, second: int, delays_s: Real) -> bool:
    """Whether the array itself shadows the later microphone. One that is not worn on a head does not."""
    power = (np.abs(survey.transfer[..., survey.bands((_SHADOW_FROM_HZ, _BAND_HZ[1]))]) ** 2).sum(axis=-1)
    earlier, later = power[delays_s.argmax(), [first, second]]
    return bool(delays_s.max() > _HEAD_S / 2 and earlier > 1.5 * later)


def _shadow_db(survey: Survey, first: int, second: int, lag_s: Real) -> Real:
    """For each excerpt, how much weaker the sound with that lag is at the later microphone.

    The difference at low frequencies, where a head casts no shadow, is taken for one of the microphones' gains.
    """
    bins = survey.bins(_BAND_HZ)
    hz = survey.frequencies_hz[bins]
    turn = np.exp(-2j * np.pi * hz * lag_s[:, None, None]).astype(np.complex64)
    fitting = (survey.phase_differences(first, second, bins) * turn).real > np.cos(_SAME_PHASE)
    levels_db = 20 * np.log10(survey.magnitudes[:, :, [first, second], bins] + 1e-30)
    difference_db = levels_db[:, :, 0] - levels_db[:, :, 1]
    high_db, low_db = (
        (difference_db * cells).sum(axis=(1, 2)) / np.maximum(cells.sum(axis=(1, 2)), 1)
        for cells in (fitting & (hz > _SHADOW_FROM_HZ), fitting & (hz < _NO_SHADOW_BELOW_HZ))
    )
    return np.asarray(np.maximum(np.sign(lag_s) * (high_db - low_db), np.sign(lag_s) * high_db / 3))


def _unrelated_aids(survey: Survey, across: tuple[int, int], partners: list[tuple[int, int]]) -> list[Doubt]:
    """Recorders that are further apart than a frame share nothing, while each aid's own microphones agree."""
    shared = np.abs(agreement(survey, *across))
    if np.count_nonzero(shared > _IN_PHASE) > len(shared) // 4:
        return []
    within = [agreement(survey, first, second) for first, second in partners if first != second]
    if len(within) < 2:
        return []
    heard = np.abs(within).min(axis=0) > _ONE_AID
    apart = heard & (shared < _UNRELATED) & ~_find_peaks(survey, *across).clear
    if not _mostly(apart, heard, 0.6):
        return []
    quarter_frame_ms = 1e3 * FRAME_S / 4
    message = (
        "The two aids do not hear the same sound at the same time. They seem to come from two recorders that are "
        f"over {quarter_frame_ms:.0f} ms apart, or from different recordings. {_REMEDY}"
    )
    return [Doubt("two recorders", message)]

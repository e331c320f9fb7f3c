"""The head's yaw: from a gyroscope, at the gaze's times, and with its sign checked against the eyes."""

from collections import deque

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.gaze.clocks import Series
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real

_LONGEST_STEP_S = 0.5  # yaw is neither integrated nor interpolated further than this from a sample
_STILL_WINDOW_S, _STILL_SHARE = 0.5, 0.3
_MOST_GYRO_BIAS = 5.0  # °/s
_REMEMBERED_WINDOWS = 120  # live, the bias comes from the last minute

_TURN_WINDOW_S = 0.06  # most windows this short hold no saccade
_TURNING_DEG_S = 4.0
_GAIN_WITHIN = 0.3  # of 1, for the eyes to count as turning as far as the head
_LEAST_TURNING_S = 1.0
# In three trackers' recordings, the eyes turned against the head in 20 to 28 % of its turning, which was 5 to 7 times
# as often as with it. Unrelated gaze and yaw gave 10 % each way.
_PLAIN_SHARE, _PLAIN_RATIO = 0.15, 3.0


def integrated(rate: Series) -> Series:
    """The integral of a yaw rate in °/s, less the sensor's bias."""
    time_s, turning = rate.take(np.isfinite(rate.values))
    if len(time_s) < 2:
        return Series(time_s, np.full(len(time_s), np.nan))
    window = np.unique((time_s - time_s[0]) // _STILL_WINDOW_S, return_inverse=True)[1]
    count = np.bincount(window)
    mean = np.bincount(window, turning) / count
    variance = np.where(count >= count.max() / 2, np.bincount(window, (turning - mean[window]) ** 2) / count, 1e30)
    steps_s = np.diff(time_s)
    turns_deg = ((turning[1:] + turning[:-1]) / 2 - _bias(mean, variance)) * steps_s
    return Series(time_s, np.cumsum(np.append(0, turns_deg * (steps_s <= _LONGEST_STEP_S))))


def _bias(mean: Real, variance: Real) -> float:
    """What a gyroscope reads while the head is stillest, given its mean and variance in each window."""
    bias = float(np.median(mean[variance <= np.quantile(variance, _STILL_SHARE)]))
    return bias if abs(bias) <= _MOST_GYRO_BIAS else 0.0


class RunningYaw:
    """The same integral while the samples arrive, with the bias of the windows so far."""

    def __init__(self) -> None:
        self._yaw_deg = 0.0
        self._latest_s = -np.inf
        self._bias = 0.0
        self._window: list[float] = []
        self._window_s = 0.0
        self._windows: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_WINDOWS)

    def advance(self, time_s: Real, rate: Real) -> float:
        """The yaw after these samples, or NaN if the last of them is lost."""
        known = np.isfinite(rate) & np.isfinite(time_s)
        for now_s, turning in zip(time_s[known].tolist(), rate[known].tolist(), strict=True):
            if 0 < (step_s := now_s - self._latest_s) <= _LONGEST_STEP_S:
                self._yaw_deg += (turning - self._bias) * step_s
                self._learn_bias(turning, step_s)
            self._latest_s = now_s
        return float(wrap_deg(self._yaw_deg)) if known[-1] else np.nan

    def _learn_bias(self, turning: float, step_s: float) -> None:
        self._window.append(turning)
        self._window_s += step_s
        if self._window_s >= _STILL_WINDOW_S:
            self._windows.append((float(np.mean(self._window)), float(np.var(self._window))))
            self._bias = _bias(*np.transpose(self._windows))
            self._window = []
            self._window_s = 0.0


def yaw_at(time_s: Real, yaw: Series) -> Real:
    """Interpolated, and NaN where no sample is near."""
    yaw_s, yaw_deg = yaw.take(np.isfinite(yaw.values))
    if not len(yaw_s):
        return np.full(len(time_s), np.nan)
    after = np.minimum(np.searchsorted(yaw_s, time_s), len(yaw_s) - 1)
    near = np.minimum(np.abs(yaw_s[after] - time_s), np.abs(yaw_s[after - 1] - time_s)) <= _LONGEST_STEP_S
    return np.where(near, wrap_deg(np.interp(time_s, yaw_s, np.unwrap(yaw_deg, period=360))), np.nan)


def turns_with_the_eyes(gaze: Gaze) -> bool:
    """Whether yaw and gaze plainly have opposite conventions of sign.

    Between saccades the eyes rest on something, so they turn against the head and just as far.
    """
    if gaze.head_yaw_deg is None or not np.isfinite(gaze.period_s):
        return False
    lag = max(1, round(_TURN_WINDOW_S / gaze.period_s))
    window_s = gaze.time_s[lag:] - gaze.time_s[:-lag]
    head_deg = gaze.head_yaw_deg[lag:] - gaze.head_yaw_deg[:-lag]
    turning = np.flatnonzero((np.abs(head_deg) > _TURNING_DEG_S * window_s) & (window_s < _LONGEST_STEP_S))
    gain = (gaze.azimuth_deg[turning + lag] - gaze.azimuth_deg[turning]) / head_deg[turning]
    gain = gain[np.isfinite(gain)]
    along = np.count_nonzero(np.abs(gain - 1) < _GAIN_WITHIN)
    against = np.count_nonzero(np.abs(gain + 1) < _GAIN_WITHIN)
    return bool(along > max(_LEAST_TURNING_S / gaze.period_s, _PLAIN_RATIO * against, _PLAIN_SHARE * len(gain)))

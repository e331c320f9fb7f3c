"""What the readers share."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real

_JITTER_S = 1.0  # samples this much out of order are simply sorted
_RESTART_SAMPLES = 20
_IMU_GAP_S = 0.5
_STILL_WINDOW_S, _STILL_SHARE = 0.5, 0.3
_MOST_GYRO_BIAS = 5.0  # °/s


class GazeFile(NamedTuple):
    format: str
    gaze: Gaze
    files: tuple[Path, ...]  # all that were read
    video_start_s: float | None = None  # when the scene video starts, on the gaze's clock
    in_step: bool = False  # its time 0 is the audio's first sample


class Series(NamedTuple):
    time_s: Real
    values: Real


def make_gaze(path: Path, gaze: Series, yaw: Series | None = None) -> Gaze:
    """In order of time, with one sample a time, and with the head's yaw at those times."""
    time_s, azimuth_deg = tidied(path, gaze)
    if yaw is None or np.isfinite(yaw.values).sum() < 1:
        return Gaze(time_s, azimuth_deg)
    yaw_s, yaw_deg = tidied(path, yaw)
    if np.array_equal(yaw_s, time_s):
        return Gaze(time_s, azimuth_deg, yaw_deg)
    yaw_s, yaw_deg = yaw_s[np.isfinite(yaw_deg)], yaw_deg[np.isfinite(yaw_deg)]
    after = np.minimum(np.searchsorted(yaw_s, time_s), len(yaw_s) - 1)
    near = np.minimum(np.abs(yaw_s[after] - time_s), np.abs(yaw_s[after - 1] - time_s)) <= _IMU_GAP_S
    if not near.any():
        raise InputError(f"The head's motion beside {path} is from another time than the gaze. Move that file away.")
    between_deg = wrap_deg(np.interp(time_s, yaw_s, np.unwrap(yaw_deg, period=360)))
    return Gaze(time_s, azimuth_deg, np.where(near, between_deg, np.nan))


def tidied(path: Path, series: Series) -> Series:
    """Sorted. Of samples with the same time, the last valid one stays."""
    time_s, values = series
    if not len(time_s) or not (np.abs(time_s) < 1e15).all():
        raise InputError(f"{path} has no samples, or damaged times. Export it again.")
    if (np.diff(time_s) > 0).all():
        return series
    order = np.lexsort((np.isfinite(values), time_s))
    new = np.diff(time_s[order]) > 0
    differing = np.append(True, new | (np.abs(np.diff(values[order])) > 0))  # a row that is there twice is harmless
    clashes = np.count_nonzero(np.diff((time_s < np.maximum.accumulate(time_s) - _JITTER_S)[order][differing]))
    steps_back = np.flatnonzero(np.diff(time_s) < -_JITTER_S)
    if clashes > _RESTART_SAMPLES * max(len(steps_back), 1):
        before_s, after_s = time_s[steps_back[0] :][:2] if len(steps_back) else (time_s.max(), time_s[-1])
        raise InputError(
            f"The clock in {path} jumps back from {before_s:g} to {after_s:g} s, so two stretches claim the same "
            "times. Split the file there."
        )
    if np.count_nonzero(new) < len(time_s) // 10 - 1:
        raise InputError(f"Most times in {path} are equal. A spreadsheet may have rounded them: use the original file.")
    kept = order[np.append(new, True)]
    return Series(time_s[kept], values[kept])


def yaw_from_gyroscope(path: Path, rate: Series) -> Series | None:
    """The integral of a yaw rate in °/s, less the sensor's bias, which is what it reads while the head is stillest."""
    known = np.isfinite(rate.values)
    if known.sum() < 2:
        return None
    time_s, turning = tidied(path, Series(rate.time_s[known], rate.values[known]))
    window = np.unique((time_s - time_s[0]) // _STILL_WINDOW_S, return_inverse=True)[1]
    count = np.bincount(window)
    mean = np.bincount(window, turning) / count
    spread = np.where(count >= count.max() / 2, np.bincount(window, (turning - mean[window]) ** 2) / count, 1e30)
    bias = np.median(mean[spread <= np.quantile(spread, _STILL_SHARE)])
    steps_s = np.diff(time_s)
    turns_deg = ((turning[1:] + turning[:-1]) / 2 - bias * (abs(bias) <= _MOST_GYRO_BIAS)) * steps_s
    return Series(time_s, np.cumsum(np.append(0, turns_deg * (steps_s <= _IMU_GAP_S))))


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files that lies in the same folder."""
    return next((file for name in names if (file := path.with_name(name)).is_file()), None)

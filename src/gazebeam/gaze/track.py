"""Gaze over time, and how it lines up with audio."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.types import Real

# An angle for times that a track does not cover. Unlike a lost sample (NaN), it does not keep the last one.
ABSENT = np.inf
HOLD_S = 1.0  # several times the longest blink, and about one dwell on a talker


def longest_step_s(period_s: float) -> float:
    """The longest time between two samples over which the first one is held."""
    return max(HOLD_S, 2 * period_s)


def seconds(time_s: float) -> str:
    """A time to the millisecond, however large it is."""
    return f"{round(time_s, 3) + 0.0:.3f}".rstrip("0").rstrip(".")


@dataclass(frozen=True, eq=False)
class Gaze:
    """Gaze relative to the head and head yaw relative to the room: degrees, positive to the left, NaN where lost."""

    time_s: Real
    azimuth_deg: Real
    head_yaw_deg: Real | None = None

    def __post_init__(self) -> None:
        time_s = np.asarray(self.time_s, float)
        if time_s.ndim != 1 or not len(time_s) or not np.isfinite(time_s).all():
            raise InputError("Gaze needs a one-dimensional, non-empty array of finite times.")
        order = np.argsort(time_s, kind="stable") if (time_s[1:] < time_s[:-1]).any() else slice(None)
        for name in ("time_s", "azimuth_deg", "head_yaw_deg"):
            if (values := getattr(self, name)) is not None:
                if np.shape(values) != time_s.shape:
                    raise InputError(f"Gaze has {len(time_s)} times, but {name} has the shape {np.shape(values)}.")
                object.__setattr__(self, name, np.array(values, float)[order])

    @cached_property
    def period_s(self) -> float:
        """The usual time between samples. A single sample stands for ever."""
        steps = np.diff(self.time_s)
        steps = steps[steps > 0]
        return float(np.median(steps, overwrite_input=True)) if len(steps) else np.inf

    def corrected(
        self,
        *,
        offset_s: float = 0.0,
        drift: float = 0.0,
        bias_deg: float = 0.0,
        fixation_s: tuple[float, float] | None = None,
    ) -> Self:
        """With the times as offset_s + (1 + drift)·time, and a bias subtracted from the gaze angles.

        The bias is `bias_deg`, or the mean gaze while the wearer looked straight ahead (thesis §7.3) during
        `fixation_s`, a span of the corrected times.
        """
        if not np.isfinite([offset_s, drift, bias_deg]).all():
            raise InputError("The gaze offset and bias must be finite numbers.")
        if fixation_s and bias_deg:
            raise InputError("A fixation period measures the gaze bias, so the bias cannot be given too. Give one.")
        shifted = replace(self, time_s=self.time_s * (1 + drift) + offset_s)
        bias_deg = shifted._mean_deg(*fixation_s) if fixation_s else bias_deg
        return replace(shifted, azimuth_deg=self.azimuth_deg - bias_deg)

    def _mean_deg(self, start_s: float, end_s: float) -> float:
        seen = self.azimuth_deg[(self.time_s >= start_s) & (self.time_s <= end_s) & np.isfinite(self.azimuth_deg)]
        if not len(seen):
            raise InputError(
                f"No valid gaze lies in the fixation period, {seconds(start_s)} to {seconds(end_s)} s. "
                f"The gaze spans {seconds(self.time_s[0])} to {seconds(self.time_s[-1])} s."
            )
        return float(wrap_deg(seen).mean())

    def require_overlap(self, duration_s: float) -> None:
        """Stop unless some valid gaze falls within audio of this duration."""
        valid_s = self.time_s[np.isfinite(self.azimuth_deg)]
        if not len(valid_s):
            raise InputError("Every gaze sample is lost. Check the azimuth column, or use a method without gaze.")
        if not ((valid_s <= duration_s) & (valid_s + self.period_s > 0)).any():
            raise InputError(
                f"The gaze ({seconds(valid_s[0])} to {seconds(valid_s[-1])} s) does not overlap the audio "
                f"(0 to {seconds(duration_s)} s). Give its times in seconds, and shift them with --gaze-offset."
            )

    def at(self, time_s: Real) -> tuple[Real, Real | None]:
        """The latest gaze and head yaw at each time: ABSENT outside the track, and in a long gap of it."""
        index = np.searchsorted(self.time_s, time_s, side="right") - 1
        stale = time_s - self.time_s[index] > longest_step_s(self.period_s)
        outside = (index < 0) | (time_s > self.time_s[-1] + self.period_s)

        def sample(values: Real) -> Real:
            return np.where(outside | stale, ABSENT, values[index])

        return sample(self.azimuth_deg), None if self.head_yaw_deg is None else sample(self.head_yaw_deg)

"""Whether an array has responses from where they are needed."""

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.checks.doubts import Doubt
from gazebeam.dsp.angles import wrap_deg
from gazebeam.types import Real

_WIDE_GAP_DEG = 20.0
_MUCH_OF_THE_TIME = 0.2


def array_doubts(array: Array, gaze_deg: Real | None = None) -> list[Doubt]:
    """About an array alone, or only as far as these looks into its gaps matter."""
    azimuth_deg = np.sort(array.azimuth_deg)
    gaps_deg = array.gaps_deg
    if gaps_deg.max() <= _WIDE_GAP_DEG:
        return []
    finding = f"The widest gap between directions is {gaps_deg.max():g}°, from {azimuth_deg[gaps_deg.argmax()]:g}°"
    if gaze_deg is not None:
        looks_deg = gaze_deg[np.isfinite(gaze_deg)]
        unmeasured = np.abs(wrap_deg(looks_deg[:, None] - azimuth_deg)).min(axis=1) > _WIDE_GAP_DEG
        if unmeasured.sum() <= _MUCH_OF_THE_TIME * len(looks_deg):
            return []
        finding = f"For {unmeasured.mean():.0%} of the time, the gaze is where {array.name} has no measured direction"
    message = f"{finding}. Beams there use the nearest one. Measure more directions, or use the built-in head."
    return [Doubt("sparse array", message)]

"""The memory that the audio process and the first process share. Each value has one writer, and nobody waits."""

import ctypes
import time
from multiprocessing.sharedctypes import RawArray
from typing import Any

import numpy as np

from gazebeam.types import Real

STALE_S = 0.25  # an angle this old counts as lost
RING_S = 10.0

# Values, each of which is written in one instruction. An angle is followed by the time at which it came.
GAZE, YAW, CONDITION, BLOCKS, REAL_TIME = 0, 2, 4, 5, 6
# What is noted of each block.
NOTES = ("gaze_deg", "yaw_deg", "condition", "beam_deg", "busy_s", "dropout", "silenced", "faults")


class Exchange:
    def __init__(self, blocks: int, block: int, channels: int, ears: int) -> None:
        self._shapes = (7,), (blocks, len(NOTES)), (blocks, block, channels), (blocks, block, ears)
        kinds = ctypes.c_double, ctypes.c_double, ctypes.c_float, ctypes.c_float
        self._memory = [RawArray(kind, int(np.prod(shape))) for kind, shape in zip(kinds, self._shapes, strict=True)]
        self._attach()
        self.values[[GAZE, YAW]], self.values[CONDITION] = np.nan, 1

    def _attach(self) -> None:
        views: list[Real] = [
            np.ctypeslib.as_array(one).reshape(shape) for one, shape in zip(self._memory, self._shapes, strict=True)
        ]
        self.values, self.notes, self.inputs, self.outputs = views

    def __getstate__(self) -> Any:
        return self._shapes, self._memory

    def __setstate__(self, state: Any) -> None:
        self._shapes, self._memory = state
        self._attach()

    def put(self, which: int, angle_deg: float) -> None:
        self.values[which], self.values[which + 1] = round(float(angle_deg), 3), time.monotonic()

    def fresh(self, which: int) -> float:
        return float(self.values[which]) if time.monotonic() - self.values[which + 1] < STALE_S else np.nan

    @property
    def blocks(self) -> int:
        """How many are in the ring, or have been."""
        return int(self.values[BLOCKS])

"""Reading a stream of angles once a frame, through blinks."""

import numpy as np

from gazebeam.dsp.jit import lean_kernel
from gazebeam.errors import InputError
from gazebeam.gaze.track import HOLD_S
from gazebeam.types import Real


class AngleStream:
    """A lost angle (NaN) keeps the last one for HOLD_S, and is unknown after that."""

    def __init__(self, name: str, hop_s: float) -> None:
        self._name = name
        self._limit = round(HOLD_S / hop_s)
        self._given: Real | None = None  # the last block's angles, if it had one a sample
        self._latest = np.nan
        self._state = np.array([np.nan, 0.0])  # the angle held, and for how many frames

    def take(self, angle_deg: float | Real | None, samples: int) -> None:
        """A block's angles: one for the block, one a sample, or None for no news."""
        self._given = None
        if isinstance(angle_deg, float):  # the usual case, which is kept quick
            self._latest = angle_deg
        elif angle_deg is not None:
            angles = np.asarray(angle_deg, float)
            if angles.size != 1:
                if angles.shape != (samples,):
                    raise InputError(f"{self._name} must be one value or one a sample ({samples}), not {angles.shape}.")
                self._given = angles
            if angles.size:
                self._latest = angles.item(-1)

    def at(self, samples: range) -> Real:
        """`hold` of the angles at some samples of that block."""
        if self._given is not None:
            return self.hold(self._given[samples.start : samples.stop : samples.step])
        held = np.empty(len(samples))
        held.fill(self._latest)
        _hold(held, self._state, self._limit)
        return held

    def hold(self, angles_deg: Real) -> Real:
        """One angle a frame, with short losses bridged and NaN where it is unknown."""
        held = np.array(angles_deg, float)
        _hold(held, self._state, self._limit)
        return held


@lean_kernel
def _hold(angles_deg: Real, state: Real, limit: int) -> None:
    """In place."""
    for frame in range(len(angles_deg)):
        if np.isfinite(angles_deg[frame]):
            state[0], state[1] = angles_deg[frame], 0
        elif np.isinf(angles_deg[frame]) or state[1] >= limit:
            state[0] = np.nan
        else:
            state[1] += 1
        angles_deg[frame] = state[0]

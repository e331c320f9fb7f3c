"""Reading a stream of angles once a frame, through blinks."""

import numpy as np

from gazebeam.dsp.jit import kernel
from gazebeam.errors import InputError
from gazebeam.gaze.track import HOLD_S
from gazebeam.types import Integer, Real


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
        if angle_deg is None:
            return
        angles = np.asarray(angle_deg, float)
        if angles.size != 1:
            if angles.shape != (samples,):
                raise InputError(f"{self._name} must be one value or one a sample ({samples}), not {angles.shape}.")
            self._given = angles
        if angles.size:
            self._latest = angles.item(-1)

    def at(self, places: Integer) -> Real:
        """The angles at some samples of that block."""
        return np.array([self._latest] * len(places)) if self._given is None else self._given[places]

    def hold(self, angles_deg: Real) -> Real:
        """One angle a frame, with short losses bridged and NaN where it is unknown."""
        return _hold(angles_deg, self._state, self._limit)


@kernel
def _hold(angles_deg: Real, state: Real, limit: int) -> Real:
    held = np.empty(len(angles_deg))
    for frame in range(len(held)):
        if np.isfinite(angles_deg[frame]):
            state[0], state[1] = angles_deg[frame], 0
        elif np.isinf(angles_deg[frame]) or state[1] >= limit:
            state[0] = np.nan
        else:
            state[1] += 1
        held[frame] = state[0]
    return held

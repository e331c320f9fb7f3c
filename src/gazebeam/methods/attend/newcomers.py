"""Letting in a voice that the wearer turns to.

While the last talker goes on, the tracker takes a first look at someone else for a glance, and needs seconds to change
its mind. So a look that rests on a voice, where the wearer has hardly looked before, claims a share of the posterior
for as long as that voice goes on.
"""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.types import Real

_RESTING_CELLS = 1.2  # how far the eyes may wander in one look
_REACH_CELLS = 1.1  # from the look to the voice
_GLANCE_S = 0.4  # shorter looks claim nothing
_FAMILIAR_ABOVE, _ACTIVE_ABOVE = 0.02, 0.15
_SHARE = 0.85  # enough for the mixer to believe it, while the last talker keeps the second beam
_PAUSE_S = 0.2  # after a pause this long the claim falls, and is gone after twice that
_PLACE, _AGE_S, _FAMILIAR, _PRESENCE = range(4)


def start_look() -> Real:
    return np.zeros(4)


@subkernel
def admit(look: Real, place: float, looked: Real, activity: Real, recent: Real, posterior: Real, step_s: float) -> None:
    """`place` is the gaze in cells of the ring, or NaN. `looked` and `activity` are each cell's long-term shares.

    `recent` is 1 or more where a cell has fitted the sound about best in the last moments.
    """
    if not np.isfinite(place):
        return
    ring = len(posterior) - 1
    if _distance(place, look[_PLACE], ring) > _RESTING_CELLS:
        look[_PLACE], look[_AGE_S], look[_PRESENCE] = place, 0, 2
        look[_FAMILIAR] = looked[int(np.rint(place)) % ring]
    look[_AGE_S] += step_s
    if look[_FAMILIAR] > _FAMILIAR_ABOVE or look[_AGE_S] < _GLANCE_S:
        return
    voice, most, held = -1, _ACTIVE_ABOVE, 0.0
    for cell in range(ring):
        held += posterior[cell] * (_distance(place, cell, ring) < 2)
        peak = activity[cell] >= max(activity[(cell + 1) % ring], activity[(cell - 1) % ring])
        if peak and activity[cell] > most and _distance(place, cell, ring) < _REACH_CELLS:
            voice, most = cell, activity[cell]
    if voice < 0:
        return
    look[_PRESENCE] = max(look[_PRESENCE] - step_s / _PAUSE_S, 2 * min(recent[voice], 1))
    share = _SHARE * min(look[_PRESENCE], 1)
    if held < share:
        for cell in range(ring + 1):
            posterior[cell] += (share - held) / (1 - held) * ((cell == voice) - posterior[cell])


@subkernel
def _distance(a: float, b: float, ring: int) -> float:
    return float(abs(a - b - ring * np.rint((a - b) / ring)))

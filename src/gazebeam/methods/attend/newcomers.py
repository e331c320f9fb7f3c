"""Letting in a voice that the wearer turns to.

While the last talker goes on, the tracker takes a first look at someone else for a glance, and needs seconds to change
its mind. So a look that rests on a voice, where the wearer has hardly looked before, claims a share of the posterior.
"""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.types import Real

_RESTING_CELLS = 1.2  # how far the eyes may wander in one look
_REACH_CELLS = 1.1  # from the look to the voice
_FROM_S, _UNTIL_S = 0.45, 3.0  # of a look. Shorter ones are glances, and the tracker follows longer ones itself
_FAMILIAR_ABOVE, _ACTIVE_ABOVE = 0.02, 0.15
_SHARE, _CONVINCED = 0.55, 0.9  # the first is just enough for the first beam
_PLACE, _AGE_S, _FAMILIAR = range(3)


def start_look() -> Real:
    return np.zeros(3)


@subkernel
def admit(look: Real, place: float, looked: Real, activity: Real, posterior: Real, step_s: float) -> None:
    """`place` is the gaze in cells of the ring, or NaN. `looked` and `activity` are each cell's long-term shares."""
    if not np.isfinite(place):
        return
    ring = len(posterior) - 1
    if _distance(place, look[_PLACE], ring) > _RESTING_CELLS:
        look[_PLACE], look[_AGE_S], look[_FAMILIAR] = place, 0, looked[int(np.rint(place)) % ring]
    look[_AGE_S] += step_s
    if look[_FAMILIAR] > _FAMILIAR_ABOVE or not _FROM_S < look[_AGE_S] < _UNTIL_S:
        return
    voice, most, held = -1, _ACTIVE_ABOVE, 0.0
    for cell in range(ring):
        held += posterior[cell] * (_distance(place, cell, ring) < 2)
        peak = activity[cell] >= max(activity[(cell + 1) % ring], activity[(cell - 1) % ring])
        if peak and activity[cell] > most and _distance(place, cell, ring) < _REACH_CELLS:
            voice, most = cell, activity[cell]
    if held > _CONVINCED:  # the tracker knows this voice now, and must be free to leave it when it stops
        look[_FAMILIAR] = 1
    elif voice >= 0 and held < _SHARE:
        for cell in range(ring + 1):
            posterior[cell] += (_SHARE - held) / (1 - held) * ((cell == voice) - posterior[cell])


@subkernel
def _distance(a: float, b: float, ring: int) -> float:
    return float(abs(a - b - ring * np.rint((a - b) / ring)))

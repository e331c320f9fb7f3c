"""Who is speaking, of the talkers that count.

The cells are 48 directions that stay fixed in the room, and the wearer's own mouth. Each cell's features say how well
the sound fits that direction, now and of late, and how much the wearer has looked there.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.cell_network import CellNetwork, Shape, step_network
from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.lanes import LANES, load, padded, root, store, zeros
from gazebeam.dsp.nonlinear import soft_log
from gazebeam.methods.attend.fit import BANDS, CELLS, EDGES, RING, STEP_DEG, WEARER, Fit
from gazebeam.methods.attend.newcomers import admit, start_look
from gazebeam.types import Integer, Real

DIRECTIONS_DEG = -180 + STEP_DEG * np.arange(RING)
_GAZE_S = (0.016, 0.3, 2.0, 12.0)
_GAZE_WIDTH_DEG, _GAZE_REACH_DEG = 5.0, 10.0
_RECENT_S, _ACTIVE_S, _MET_S, _SETTLED_S, _LEVEL_S = 0.1, 3.0, 12.0, 0.4, 2.0
# A prior for cells by how much the wearer has looked there. The network alone gives loud strangers too much credit.
_PRIOR_POWER, _PRIOR_FLOOR = 0.35, 0.02
_APART = 2  # cells to each side that belong to one talker

# Rows of the network's features.
_FIT, _MEMORY, _GAZE, _PLACE = 0, 2 * BANDS, 2 * BANDS + 5, 2 * BANDS + 5 + len(_GAZE_S)
SHAPE = Shape(
    CELLS,
    _PLACE + 3,
    3 * BANDS + 6,
    embedding=24,
    summarised=16,
    summary=32,
    memory=32,
    context=8,
    cell_memory=16,
    outputs=1,
    ring=RING,
)


class Tracker(NamedTuple):
    net: CellNetwork
    memory: Real  # (5, cells): recent fit and activity by both whitenings, and activity where the wearer looked
    gaze: Real  # (time constants, cells)
    scalars: Real
    look: Real  # the present one, as `newcomers` keeps it
    posterior: Real  # (CELLS,)
    settled: Real  # the same over the last moments
    aims: Integer  # the two likeliest talkers, as directions of the dictionary
    chances: Real


_YAW, _LEVEL, _GAZE_KNOWN, _AZIMUTH = range(4)


def start_tracker(net: CellNetwork, mics: int, generic: bool) -> Tracker:
    width = padded(CELLS)
    net.summary[:2] = 2 / mics, generic
    net.features[_PLACE + 2, WEARER] = 1
    return Tracker(
        net,
        memory=zeros(5, width),
        gaze=zeros(len(_GAZE_S), width),
        scalars=np.zeros(4),
        look=start_look(),
        posterior=np.full(CELLS, 1 / CELLS, np.float32),
        settled=zeros(CELLS),
        aims=np.array([RING // 2, WEARER]),
        chances=zeros(2),
    )


@stage
def track(tracker: Tracker, fit: Fit, mic_levels: Real, gaze_deg: float, yaw_deg: float, step_s: float) -> None:
    """Find the posterior anew."""
    if np.isfinite(yaw_deg):
        tracker.scalars[_YAW] = yaw_deg
    _describe_sound(tracker, fit.by_cell, fit.salience, mic_levels, step_s)
    _describe_gaze(tracker, gaze_deg, step_s)
    step_network(tracker.net)
    _decide(tracker, gaze_deg, step_s)


@stage
def _describe_sound(tracker: Tracker, fit: Real, salience: Real, mic_levels: Real, step_s: float) -> None:
    """Each cell's fit over the mean of all, turned from the head's directions into the room's."""
    features, shared, memory, scalars = tracker.net.features, tracker.net.summary, tracker.memory, tracker.scalars
    turn = (scalars[_YAW] / STEP_DEG) % RING
    whole, part = int(turn), np.float32(turn - int(turn))
    for kind in range(2):
        for band in range(BANDS):
            own, row = fit[kind, band], features[_FIT + kind * BANDS + band]
            mean = np.float32(0)
            for cell in range(RING):
                mean += own[cell] / RING
            for cell in range(RING):
                near, far = cell - whole, cell - whole - 1
                near, far = near + RING * (near < 0), far + RING * (far < 0)
                row[cell] = (own[near] + part * (own[far] - own[near])) / mean
            row[WEARER] = own[WEARER] / mean
            shared[2 + kind * BANDS + band] = 0.5 * np.log(4 * mean + 0.01)
            for k in range(0, len(row), LANES):
                store(row, (k,), 6 * soft_log(max(load(row, (k,)), 0.05)))
        _remember(features, memory, kind, step_s)
    for band in range(BANDS):
        total = np.float32(0)
        for k in range(EDGES[band], EDGES[band + 1]):
            total += salience[0, k] + salience[1, k]
        shared[2 + 2 * BANDS + band] = 2 * total / (EDGES[band + 1] - EDGES[band]) - 1.5
    level = np.log(mic_levels[0] + mic_levels[len(mic_levels) // 2])
    scalars[_LEVEL] = level if scalars[_LEVEL] == 0 else scalars[_LEVEL] + step_s / _LEVEL_S * (level - scalars[_LEVEL])
    shared[2 + 3 * BANDS] = min(max(level - scalars[_LEVEL], -3), 3)


@subkernel
def _remember(features: Real, memory: Real, kind: int, step_s: float) -> None:
    """The recent fit against the best cell's, and how often the cell has been about the best."""
    first, best = _FIT + kind * BANDS, np.float32(-10)
    for cell in range(CELLS):
        now = (features[first + 1, cell] + features[first + 2, cell] + features[first + 3, cell]) / 3
        memory[kind, cell] += step_s / _RECENT_S * (now - memory[kind, cell])
        best = max(best, memory[kind, cell])
    for k in range(0, memory.shape[1], LANES):
        behind = 8 * (best - load(memory, (kind, k)))
        leading = 1 / (1 + behind * behind)
        active = load(memory, (2 + kind, k))
        active += step_s / _ACTIVE_S * (leading * min(best, 2) - active)
        store(memory, (2 + kind, k), active)
        store(features, (_MEMORY + kind, k), 2 * leading)
        store(features, (_MEMORY + 2 + kind, k), 2 * root(max(active, 0)))


@subkernel
def _describe_gaze(tracker: Tracker, gaze_deg: float, step_s: float) -> None:
    """Densities of gaze over several spans. The long ones stand still while gaze is unknown."""
    features, shared = tracker.net.features, tracker.net.summary
    gaze, met, scalars = tracker.gaze, tracker.memory[4], tracker.scalars
    known = np.isfinite(gaze_deg)
    scalars[_GAZE_KNOWN] += known * step_s
    for cell in range(RING):
        ahead_deg = -180 + STEP_DEG * cell - scalars[_YAW]
        ahead_deg -= 360 * np.rint(ahead_deg / 360)
        features[_PLACE, cell], features[_PLACE + 1, cell] = 1 - abs(ahead_deg) / 90, max(0, 2 - abs(ahead_deg) / 30)
        off_deg = (ahead_deg - gaze_deg + 180) % 360 - 180 if known else 180.0
        near, around = (
            max(0, 1 - (off_deg / (2.5 * _GAZE_WIDTH_DEG)) ** 2) ** 3,
            max(0, 1 - (off_deg / (2.5 * _GAZE_REACH_DEG)) ** 2) ** 3,
        )
        for span in range(len(_GAZE_S)):
            if known or span < 2:
                rate = step_s / max(step_s, min(_GAZE_S[span], scalars[_GAZE_KNOWN]))
                gaze[span, cell] += rate * ((near if span else around) + 1e-9 - gaze[span, cell])
        if known:
            rate = step_s / min(_MET_S, scalars[_GAZE_KNOWN])
            met[cell] += rate * (around * features[_MEMORY, cell] + 1e-9 - met[cell])
    for k in range(0, gaze.shape[1], LANES):
        for span in range(len(_GAZE_S)):
            density = root(load(gaze, (span, k)))
            store(features, (_GAZE + span, k), 2 * (root(density) if span > 1 else density))
        store(features, (_MEMORY + 4, k), 2 * root(load(met, (k,))))
    at = 3 + 3 * BANDS
    shared[at], shared[at + 1] = known, min(scalars[_GAZE_KNOWN], 6) / 3
    shared[at + 2] = np.sqrt(min(scalars[_GAZE_KNOWN], 1))


@subkernel
def _decide(tracker: Tracker, gaze_deg: float, step_s: float) -> None:
    """The posterior, and its two highest peaks. Where a peak lies exactly is judged over the last moments."""
    posterior, settled, logits = tracker.posterior, tracker.settled, tracker.net.outputs[0]
    _add_prior(logits, tracker.gaze[-1])
    largest, total = np.float32(-np.inf), np.float32(0)
    for cell in range(CELLS):
        largest = max(largest, logits[cell])
    for cell in range(CELLS):
        posterior[cell] = np.exp(max(logits[cell] - largest, np.float32(-25)))
        total += posterior[cell]
    for cell in range(CELLS):
        posterior[cell] /= total
    looked_at = (gaze_deg + tracker.scalars[_YAW] + 180) / STEP_DEG
    recent = tracker.net.features[_MEMORY + 1]
    admit(tracker.look, looked_at, tracker.gaze[-1], tracker.memory[3], recent, posterior, step_s)
    for cell in range(CELLS):
        settled[cell] += step_s / _SETTLED_S * (posterior[cell] - settled[cell])
    taken = -1
    for rank in range(2):
        peak, chance = WEARER, posterior[WEARER] if taken != WEARER else np.float32(-1)
        for cell in range(RING):
            if 0 <= taken < RING and abs((cell - taken + RING // 2) % RING - RING // 2) <= _APART:
                continue
            nearby = posterior[(cell + RING - 1) % RING] + 1.001 * posterior[cell] + posterior[(cell + 1) % RING]
            if nearby > chance:
                peak, chance = cell, nearby
        taken, tracker.chances[rank], tracker.aims[rank] = peak, min(chance, 1), peak
        azimuth_deg = 0.0
        if peak != WEARER:
            below, above = settled[(peak + RING - 1) % RING], settled[(peak + 1) % RING]
            place = peak + (above - below) / (below + settled[peak] + above) - tracker.scalars[_YAW] / STEP_DEG
            tracker.aims[rank] = int(np.rint(place) % RING)
            azimuth_deg = -180 + STEP_DEG * tracker.aims[rank]
        if rank == 0:
            tracker.scalars[_AZIMUTH] = azimuth_deg


@subkernel
def _add_prior(logits: Real, looked: Real) -> None:
    """It is flat round each look, so that a tracker's offset does not pull the beam."""
    most = 0.0
    for cell in range(RING):
        most = max(most, looked[cell])
    for cell in range(RING):
        near = 0.0
        for off in range(-_APART, _APART + 1):
            near = max(near, looked[(cell + off + RING) % RING])
        logits[cell] += _PRIOR_POWER * np.log(np.float32((near + _PRIOR_FLOOR) / (most + _PRIOR_FLOOR)))


@subkernel
def report(tracker: Tracker, posterior: Real) -> float:
    """Write the posterior over directions relative to the head, and return the first beam's azimuth."""
    whole = int(np.rint(tracker.scalars[_YAW] / STEP_DEG) % RING)
    for cell in range(RING):
        posterior[cell] = tracker.posterior[(cell + whole) % RING]
    return float(tracker.scalars[_AZIMUTH])

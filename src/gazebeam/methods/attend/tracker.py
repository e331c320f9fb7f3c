"""Who is speaking, of the talkers that count: a posterior over the cells, and its two highest peaks."""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.cell_network import CellNetwork
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.nonlinear import logistic
from gazebeam.dsp.state import Fields
from gazebeam.methods.attend.cell_features import CellInputs, CellMeans, Past
from gazebeam.methods.attend.features import CellFeatures, TrackerFeatures, TrackerOutputs
from gazebeam.methods.attend.grid import CELLS, RING, STEP_DEG, WEARER, beside, cells_apart, nearest_cell
from gazebeam.methods.attend.parameters import Parameters, rate
from gazebeam.types import Real

NOBODY = -1
_NO_DENORMALS = 1e-9
_LEAST_LOGIT = -25.0  # below the largest, so that no probability is a denormal number


class Aim(Fields):
    cell: int  # relative to the head, or WEARER
    probability: float  # that this is the wanted talker who speaks, or spoke last
    wanted: float  # these three are `Belief`'s at this place
    rival: float
    in_noise: float
    looked_at: float  # from 0 to 1
    across: float  # the share of the seconds before the last in which it talked across another voice
    main_rival: int  # the two cells elsewhere in which rivals have sounded most, relative to the head
    other_rival: int
    rivalry: float  # how much they have sounded in the first of those


class Belief(Fields):
    """For each cell, in the room."""

    posterior: Real
    settled: Real  # its mean over the last moments
    wanted: Real  # the probability that a wanted voice sounds here now
    rival: Real  # and that an unwanted one does
    interest: Real  # in aiming the second beam here
    in_noise: Real  # the mean of that over about as long as the noise matrices remember


class Tracker(NamedTuple):
    net: CellNetwork
    inputs: CellInputs
    outputs: TrackerOutputs
    belief: Belief
    first: Aim
    second: Aim


def start_tracker(net: CellNetwork, modelled: bool) -> Tracker:
    inputs = CellInputs(
        CellFeatures.over(net.features), TrackerFeatures.over(net.summary), CellMeans.rows(CELLS), Past.numbers()
    )
    inputs.cells.is_wearer[WEARER] = 1
    inputs.whole.modelled = modelled
    outputs = TrackerOutputs.over(net.outputs)
    tracker = Tracker(net, inputs, outputs, Belief.rows(CELLS), Aim.numbers(), Aim.numbers())
    tracker.belief.posterior[:] = 1 / CELLS
    tracker.first.cell = RING // 2
    tracker.second.cell = WEARER
    return tracker


@subkernel
def believe(outputs: TrackerOutputs, parameters: Parameters, step_s: float, belief: Belief) -> None:
    """From the network's logits to probabilities, and their running means."""
    largest = -np.inf
    for cell in range(CELLS):
        largest = max(largest, outputs.speaking[cell])
    total = 0.0
    for cell in range(CELLS):
        belief.posterior[cell] = np.exp(np.float32(max(outputs.speaking[cell] - largest, _LEAST_LOGIT)))
        total += belief.posterior[cell]
    settling = rate(step_s, parameters.settling_s)
    remembering = rate(step_s, parameters.rival_memory_s)
    for cell in range(CELLS):
        belief.posterior[cell] /= total
        belief.wanted[cell] = logistic(outputs.wanted[cell])
        belief.rival[cell] = logistic(outputs.rival[cell])
        belief.settled[cell] += settling * (belief.posterior[cell] - belief.settled[cell])
        belief.in_noise[cell] += remembering * (belief.rival[cell] + _NO_DENORMALS - belief.in_noise[cell])
        belief.interest[cell] = belief.posterior[cell] + parameters.rival_interest * belief.in_noise[cell]


@subkernel
def choose_talkers(
    belief: Belief, means: CellMeans, yaw_deg: float, parameters: Parameters, first: Aim, second: Aim
) -> None:
    """The likeliest talker, the next, and the rivals."""
    width = parameters.talker_width_deg / STEP_DEG
    turn = yaw_deg / STEP_DEG
    first_peak = _highest_peak(belief.posterior, NOBODY, NOBODY, width)
    second_peak = _highest_peak(belief.interest, first_peak, NOBODY, width)
    for aim, peak, weights in ((first, first_peak, belief.settled), (second, second_peak, belief.interest)):
        aim.cell = WEARER if peak == WEARER else nearest_cell(_centre(weights, peak) - turn)
        aim.probability = _around(belief.posterior, peak)
        aim.wanted = _around(belief.wanted, peak)
        aim.rival = _around(belief.rival, peak)
        aim.in_noise = _around(belief.in_noise, peak)
        aim.looked_at = _around(means.gaze_glance, peak)
        aim.across = means.together_before[peak]
    main_rival = _highest_peak(belief.in_noise, first_peak, WEARER, width)
    other_rival = _highest_peak(belief.in_noise, first_peak, main_rival, width)
    first.main_rival = WEARER if main_rival == WEARER else nearest_cell(main_rival - turn)
    first.other_rival = WEARER if other_rival == WEARER else nearest_cell(other_rival - turn)
    first.rivalry = _around(belief.in_noise, main_rival)


@subkernel
def _around(values: Real, cell: int) -> float:
    """A cell's value together with its neighbours', up to 1."""
    neighbours = 0.0 if cell == WEARER else values[beside(cell, -1)] + values[beside(cell, 1)]
    return float(min(values[cell] + neighbours, 1))


@subkernel
def _highest_peak(values: Real, taken: int, also_taken: int, width: float) -> int:
    """Away from the cells that are taken, and counting each cell together with its neighbours."""
    peak = WEARER
    highest = -1.0 if taken == WEARER or also_taken == WEARER else values[WEARER]
    for cell in range(RING):
        nearby = values[beside(cell, -1)] + 1.001 * values[cell] + values[beside(cell, 1)]  # ties go inwards
        if nearby > highest and not _is_near(cell, taken, width) and not _is_near(cell, also_taken, width):
            peak = cell
            highest = nearby
    return peak


@subkernel
def _is_near(cell: int, other: int, width: float) -> bool:
    return 0 <= other < RING and cells_apart(cell, other) <= width


@subkernel
def _centre(settled: Real, peak: int) -> float:
    below, above = settled[beside(peak, -1)], settled[beside(peak, 1)]
    return float(peak + (above - below) / (below + settled[peak] + above))


@subkernel
def turn_to_head(posterior: Real, yaw_deg: float, out: Real) -> None:
    turn = nearest_cell(yaw_deg / STEP_DEG)
    for cell in range(RING):
        out[cell] = posterior[beside(cell, turn)]

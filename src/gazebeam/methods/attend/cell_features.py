"""The tracker's inputs. Its cells stay fixed in the room, so what is heard and seen is turned by the head's yaw."""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.nonlinear import soft_log
from gazebeam.dsp.state import Fields
from gazebeam.methods.attend.features import CellFeatures, TrackerFeatures
from gazebeam.methods.attend.fit import Fits
from gazebeam.methods.attend.grid import CELLS, FIT_EDGES, RING, STEP_DEG, WEARER, beside
from gazebeam.methods.attend.parameters import Parameters, rate
from gazebeam.types import Real

_FLANK = 3  # cells from a peak to where it is taken to have ended
_NO_DENORMALS = 1e-9  # means that decay towards this stay out of the slow denormal numbers


class CellMeans(Fields):
    """Running means, for each cell."""

    noise_fit: Real
    diffuse_fit: Real
    noise_activity: Real
    diffuse_activity: Real
    lasting_peak: Real
    against_look: Real
    together_lately: Real
    together_before: Real
    waiting_lately: Real
    waiting_before: Real
    met: Real
    gaze_glance: Real
    gaze_turn: Real
    gaze_acquaintance: Real


class Past(Fields):
    log_level: float
    gaze_known_s: float
    talk_s: float  # for how long anyone has sounded


class CellInputs(NamedTuple):
    cells: CellFeatures
    whole: TrackerFeatures
    means: CellMeans
    past: Past


@subkernel
def describe_sound(
    inputs: CellInputs, fits: Fits, level: float, yaw_deg: float, parameters: Parameters, step_s: float
) -> None:
    """`level` is the microphones' power."""
    cells, whole, means, past = inputs
    by_noise, by_diffuse = fits.noise.by_cell, fits.diffuse.by_cell
    whole.mean_noise_fit_bass = _turn_to_room(by_noise[0], yaw_deg, cells.noise_fit_bass)
    whole.mean_noise_fit_low = _turn_to_room(by_noise[1], yaw_deg, cells.noise_fit_low)
    whole.mean_noise_fit_middle = _turn_to_room(by_noise[2], yaw_deg, cells.noise_fit_middle)
    whole.mean_noise_fit_high = _turn_to_room(by_noise[3], yaw_deg, cells.noise_fit_high)
    whole.mean_diffuse_fit_bass = _turn_to_room(by_diffuse[0], yaw_deg, cells.diffuse_fit_bass)
    whole.mean_diffuse_fit_low = _turn_to_room(by_diffuse[1], yaw_deg, cells.diffuse_fit_low)
    whole.mean_diffuse_fit_middle = _turn_to_room(by_diffuse[2], yaw_deg, cells.diffuse_fit_middle)
    whole.mean_diffuse_fit_high = _turn_to_room(by_diffuse[3], yaw_deg, cells.diffuse_fit_high)
    whole.salience_bass = _salience(fits.salience, 0)
    whole.salience_low = _salience(fits.salience, 1)
    whole.salience_middle = _salience(fits.salience, 2)
    whole.salience_high = _salience(fits.salience, 3)

    recent = rate(step_s, parameters.recent_fit_s)
    for cell in range(CELLS):  # the bass tells little of direction
        noise_fit = (cells.noise_fit_low[cell] + cells.noise_fit_middle[cell] + cells.noise_fit_high[cell]) / 3
        diffuse_fit = (cells.diffuse_fit_low[cell] + cells.diffuse_fit_middle[cell] + cells.diffuse_fit_high[cell]) / 3
        means.noise_fit[cell] += recent * (noise_fit - means.noise_fit[cell])
        means.diffuse_fit[cell] += recent * (diffuse_fit - means.diffuse_fit[cell])
    share = rate(step_s, parameters.activity_s)
    _find_leaders(means.noise_fit, share, means.noise_activity, cells.noise_lead, cells.noise_activity)
    _find_leaders(means.diffuse_fit, share, means.diffuse_activity, cells.diffuse_lead, cells.diffuse_activity)
    lasting = rate(step_s, parameters.lasting_peak_s)
    for cell in range(RING):
        cells.noise_peak[cell] = _peak(means.noise_fit, cell)
        cells.diffuse_peak[cell] = _peak(means.diffuse_fit, cell)
        means.lasting_peak[cell] += lasting * (cells.diffuse_peak[cell] - means.lasting_peak[cell])
        cells.lasting_peak[cell] = 1.5 * means.lasting_peak[cell]

    log_level = np.log(level)
    past.log_level += (rate(step_s, parameters.loudness_s) if past.log_level else 1) * (log_level - past.log_level)
    whole.loudness = min(max(log_level - past.log_level, -3), 3)


@subkernel
def _turn_to_room(fit: Real, yaw_deg: float, out: Real) -> float:
    """Each cell's fit over the mean of all. Returns the feature for that mean."""
    turn = (yaw_deg / STEP_DEG) % RING
    whole = int(turn)
    mean = 0.0
    for cell in range(RING):
        mean += fit[cell] / RING
    for cell in range(RING):
        near, far = fit[beside(cell, -whole)], fit[beside(cell, -whole - 1)]
        out[cell] = near + (turn - whole) * (far - near)
    out[WEARER] = fit[WEARER]
    for cell in range(CELLS):
        out[cell] = 6 * soft_log(max(out[cell] / mean, 0.05))
    return float(0.5 * np.log(4 * mean + 0.01))


@subkernel
def _peak(fit: Real, cell: int) -> float:
    return float(3 * fit[cell] - 1.5 * (fit[beside(cell, -_FLANK)] + fit[beside(cell, _FLANK)]))


@subkernel
def _salience(salience: Real, band: int) -> float:
    total = 0.0
    for k in range(FIT_EDGES[band], FIT_EDGES[band + 1]):
        total += salience[0, k] + salience[1, k]
    return float(2 * total / (FIT_EDGES[band + 1] - FIT_EDGES[band]) - 1.5)


@subkernel
def _find_leaders(fit: Real, share: float, activity: Real, lead_feature: Real, activity_feature: Real) -> None:
    """Which cells fit about as well as the best, and the running mean of that."""
    best = -10.0
    for cell in range(CELLS):
        best = max(best, fit[cell])
    for cell in range(CELLS):
        leading = 1 / (1 + (8 * (best - fit[cell])) ** 2)
        activity[cell] += share * (leading * min(best, 2) - activity[cell])
        lead_feature[cell] = 2 * leading
        activity_feature[cell] = 2 * np.sqrt(max(activity[cell], 0))


@subkernel
def describe_gaze(inputs: CellInputs, gaze_deg: float, yaw_deg: float, parameters: Parameters, step_s: float) -> None:
    """Densities of gaze over several spans. The long ones stand still while gaze is unknown."""
    cells, whole, means, past = inputs
    known = np.isfinite(gaze_deg)
    past.gaze_known_s += known * step_s
    whole.gaze_known = known
    whole.gaze_known_long = min(past.gaze_known_s, 6) / 3
    whole.gaze_known_short = np.sqrt(min(past.gaze_known_s, 1))
    glance = rate(step_s, min(parameters.glance_s, past.gaze_known_s))  # each starts as a plain mean
    turn = known * rate(step_s, min(parameters.turn_s, past.gaze_known_s))
    acquaintance = known * rate(step_s, min(parameters.acquaintance_s, past.gaze_known_s))
    for cell in range(RING):
        from_head_deg = _wrapped(-180 + STEP_DEG * cell - yaw_deg)
        cells.frontal[cell] = 1 - abs(from_head_deg) / 90
        cells.ahead[cell] = max(0, 2 - abs(from_head_deg) / 30)
        from_gaze_deg = _wrapped(from_head_deg - gaze_deg) if known else 180.0
        near = _bump(from_gaze_deg / parameters.gaze_width_deg) + _NO_DENORMALS
        around = _bump(from_gaze_deg / parameters.gaze_reach_deg) + _NO_DENORMALS
        means.gaze_glance[cell] += glance * (near - means.gaze_glance[cell])
        means.gaze_turn[cell] += turn * (near - means.gaze_turn[cell])
        means.gaze_acquaintance[cell] += acquaintance * (near - means.gaze_acquaintance[cell])
        means.met[cell] += acquaintance * (around * cells.noise_lead[cell] + _NO_DENORMALS - means.met[cell])
        cells.gaze_now[cell] = 2 * np.sqrt(around)
        cells.gaze_exact[cell] = 2 * near
        cells.gaze_glance[cell] = 2 * np.sqrt(means.gaze_glance[cell])
        cells.gaze_turn[cell] = 2 * np.sqrt(np.sqrt(means.gaze_turn[cell]))
        cells.gaze_acquaintance[cell] = 2 * np.sqrt(np.sqrt(means.gaze_acquaintance[cell]))
        cells.met[cell] = 2 * np.sqrt(means.met[cell])


@subkernel
def describe_rivalry(inputs: CellInputs, parameters: Parameters, step_s: float) -> None:
    """Who sounds at the same time as the person looked at, and so is in another conversation."""
    cells, whole, means, _ = inputs
    look_sounds = 0.0
    for cell in range(RING):
        look_sounds = max(look_sounds, cells.gaze_now[cell] / 2 * cells.diffuse_peak[cell])
    whole.look_sounds = look_sounds
    share = rate(step_s, parameters.against_look_s)
    for cell in range(RING):
        against = look_sounds * max(cells.diffuse_peak[cell], 0) * (1 - cells.gaze_now[cell] / 2)
        means.against_look[cell] += share * (against + _NO_DENORMALS - means.against_look[cell])
        cells.against_look[cell] = 2 * np.sqrt(means.against_look[cell])


@subkernel
def describe_turns(inputs: CellInputs, wanted: Real, rival: Real, parameters: Parameters, step_s: float) -> None:
    """Who takes turns and who talks across others, from the last step's probabilities that a voice sounds in each cell.

    The means stand still while nobody sounds, and start as plain means.
    """
    cells, _, means, past = inputs
    voices = 0.0
    for cell in range(RING):
        voices += wanted[cell] + rival[cell]
    talk_s = min(voices, 1.0) * step_s
    past.talk_s += talk_s
    lately = rate(talk_s, min(parameters.together_s, past.talk_s) + _NO_DENORMALS)
    before = rate(talk_s, min(parameters.activity_s, past.talk_s) + _NO_DENORMALS)
    for cell in range(RING):
        here = 0.0
        for near in (beside(cell, -1), cell, beside(cell, 1)):
            here += wanted[near] + rival[near]
        here = min(here, 1.0)
        elsewhere = min(max(voices - here, 0.0), 1.0)
        means.together_lately[cell] += lately * (here * elsewhere + _NO_DENORMALS - means.together_lately[cell])
        means.waiting_lately[cell] += lately * ((1 - here) * elsewhere + _NO_DENORMALS - means.waiting_lately[cell])
        means.together_before[cell] += before * (means.together_lately[cell] - means.together_before[cell])
        means.waiting_before[cell] += before * (means.waiting_lately[cell] - means.waiting_before[cell])
        cells.together_lately[cell] = 3 * means.together_lately[cell]
        cells.together_before[cell] = 4 * means.together_before[cell]
        cells.waiting_before[cell] = 3 * means.waiting_before[cell] - 2


@subkernel
def _wrapped(angle_deg: float) -> float:
    return float(angle_deg - 360 * np.rint(angle_deg / 360))


@subkernel
def _bump(distance: float) -> float:
    """From 1 at no distance to 0 at a distance of 1."""
    return max(0.0, 1 - distance**2) ** 3

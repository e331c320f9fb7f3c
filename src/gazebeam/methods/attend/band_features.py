"""The mixer's inputs: powers in each bin, summed over bands, and then scaled."""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.simd.nonlinear import soft_log
from gazebeam.dsp.simd.vectors import copy, difference_power, inner_power, prediction_error, signal_power
from gazebeam.dsp.state import Fields
from gazebeam.methods.attend.beams import Beam, Beams
from gazebeam.methods.attend.features import BandFeatures, MixerFeatures
from gazebeam.methods.attend.fit import Fit
from gazebeam.methods.attend.grid import BANDS, BINS, FIT_BINS, PERIODS_S, RING, STEP_DEG, WEARER
from gazebeam.methods.attend.noise import NoiseBins
from gazebeam.methods.attend.parameters import Parameters
from gazebeam.methods.attend.pitch import Pitch
from gazebeam.methods.attend.tracker import Aim
from gazebeam.types import Integer, Real

LARGEST_FEATURE = 6.0  # beyond this, the network has seen too few examples
_USUAL_PERIOD_S = 0.00625  # 160 Hz
_CLOSEST_FIT = 1e-3  # no array is known more exactly
_TINY = 1e-24


class Measures(Fields):
    """In each bin, or summed over each band. `BandFeatures` says what they mean."""

    careful_snr: Real
    fast_snr: Real
    second_snr: Real
    rest_snr: Real
    disagreement: Real
    beam_power: Real  # at the ears
    bare_power: Real
    talkers_alike: Real
    bin_fit: Real
    unlearned: Real
    misfit: Real
    careful_power: Real
    fixed_power: Real
    fixed_fit: Real  # the part of the frame's power, whitened by the diffuse field, that fits the first talker
    diffuse_power: Real  # and all of it
    gain_over_diffuse: Real
    unsteady_power: Real  # of the bare microphones
    off_first: Real  # the part of diffuse_power that does not fit the array's transfer function for the first talker
    off_flanks: Real  # likewise for the better of the directions to each side
    off_rivals: Real  # and for the better of the two main rivals'
    periodic: Real  # these two are from `measure_periodicity`
    paired: Real
    bins: Real  # 1 in each bin, and so a band's width


class LongLevel(Fields):
    amplitude: float
    frames: float  # over which it is the mean


class BandInputs(NamedTuple):
    bands: BandFeatures
    whole: MixerFeatures
    level: LongLevel
    past: Real  # the last two frames of one bare microphone, the older first


@subkernel
def measure_beams(beams: Beams, noise: NoiseBins, out: Measures) -> None:
    careful, fast, second, fixed = beams.careful.bins, beams.fast.bins, beams.second.bins, beams.fixed.bins
    difference_power(beams.careful.output, beams.fast.output, out.disagreement)
    inner_power(beams.careful.weights, beams.second.steering, out.talkers_alike)
    for k in range(BINS):
        to_snr = careful.array_gain[k] / noise.level[k]
        snr = careful.power[k] * to_snr
        total_snr = noise.heard[k] / noise.level[k]
        out.careful_snr[k] = snr
        out.fast_snr[k] = fast.power[k] * to_snr
        out.second_snr[k] = second.power[k] * second.array_gain[k] / noise.level[k]
        out.rest_snr[k] = max(total_snr - snr, np.float32(0))
        out.disagreement[k] *= to_snr
        out.talkers_alike[k] = min(out.talkers_alike[k] * careful.array_gain[k] / second.array_gain[k], np.float32(1))
        out.bin_fit[k] = (snr / (total_snr + np.float32(_TINY))) ** 2
    for k in range(BINS):
        out.unlearned[k] = careful.unlearned[k]
        out.misfit[k] = careful.misfit[k]
        out.careful_power[k] = careful.power[k]
        out.fixed_power[k] = fixed.power[k]
        out.fixed_fit[k] = fixed.power[k] * fixed.array_gain[k]
        out.diffuse_power[k] = noise.heard_diffuse[k]
        out.gain_over_diffuse[k] = careful.array_gain[k] / fixed.array_gain[k]
        out.bins[k] = 1


@subkernel
def measure_ears(
    careful: Beam, x: Real, ears: Integer, bare: Integer, past: Real, scratch: Real, out: Measures
) -> None:
    """`ears` are the microphones that the output is referred to, and `bare` are they or their stand-ins."""
    out.beam_power[:] = 0
    out.bare_power[:] = 0
    for ear in range(len(ears)):
        signal_power(careful.steering[ears[ear]], scratch)
        for k in range(BINS):
            out.beam_power[k] += careful.bins.power[k] * scratch[k]
        signal_power(x[bare[ear]], scratch)
        for k in range(BINS):
            out.bare_power[k] += scratch[k]
    prediction_error(x[bare[0]], past[1], past[0], out.unsteady_power)
    for k in range(BINS):
        out.unsteady_power[k] *= out.bare_power[k]
    copy(past[1:], past[:1])
    copy(x[bare[0] :], past[1:])


@stage
def measure_fit(fit: Fit, slot: int, noise: NoiseBins, first: Aim, parameters: Parameters, out: Measures) -> None:
    """With the frame and the cells as the diffuse field whitens them. Above FIT_BINS, these measures stay at zero."""
    frame = fit.frames[slot]
    ahead = RING // 2 if first.cell == WEARER else first.cell
    flank = int(parameters.flank_deg / STEP_DEG + 0.5)
    _off_both(fit, (ahead - flank) % RING, (ahead + flank) % RING, frame, noise.heard_diffuse, out.off_flanks)
    _off_both(fit, first.main_rival, first.other_rival, frame, noise.heard_diffuse, out.off_rivals)
    _off_both(fit, first.cell, first.cell, frame, noise.heard_diffuse, out.off_first)


@subkernel
def _off_both(fit: Fit, cell: int, other: int, frame: Real, power: Real, out: Real) -> None:
    """power·(1 − s), for whichever of two cells has the larger share s."""
    shares = fit.shares
    inner_power(fit.cells[cell], frame, shares[0])
    inner_power(fit.cells[other], frame, shares[1])
    for k in range(FIT_BINS):
        out[k] = power[k] * max(np.float32(1) - max(shares[0, k], shares[1, k]), np.float32(_CLOSEST_FIT))


@subkernel
def describe_bands(inputs: BandInputs, sums: Measures, mics: int, parameters: Parameters, hop_s: float) -> None:
    features, level = inputs.bands, inputs.level
    bare_power = 0.0
    for band in range(BANDS):
        bare_power += sums.bare_power[band]
    level.frames = min(level.frames + 1, max(parameters.long_level_s / hop_s, 1))
    level.amplitude += (np.sqrt(bare_power) - level.amplitude) / level.frames
    other_mics = max(mics - 1, 1)
    to_relative = 100 / level.amplitude**2
    for band in range(BANDS):
        per_bin = 1 / sums.bins[band]
        talker = sums.careful_snr[band]
        rest = sums.rest_snr[band]
        features.careful_snr[band] = _log(2, talker * per_bin, 0.01)
        features.fast_snr[band] = _log(2, sums.fast_snr[band] * per_bin, 0.01)
        features.second_snr[band] = _log(2, sums.second_snr[band] * per_bin, 0.01)
        features.rest_snr[band] = _log(2, rest * per_bin / other_mics, 0.01)
        features.disagreement[band] = _log(2, sums.disagreement[band] * per_bin, 0.01)
        features.beam_level[band] = _log(1, sums.beam_power[band] * to_relative, 1e-4)
        features.beam_over_bare[band] = _log(3, sums.beam_power[band] / sums.bare_power[band], 0.001)
        features.talkers_alike[band] = 2 * sums.talkers_alike[band] * per_bin - 1
        features.bin_fit[band] = 4 * sums.bin_fit[band] * per_bin - 1
        features.talker_share[band] = 4 * talker / (talker + rest) - 2
        features.fast_over_careful[band] = _log(6, sums.fast_snr[band] / talker, 0.01)
        features.learned[band] = 1 - 2 * sums.unlearned[band] * per_bin
        features.misfit[band] = _log(2, sums.misfit[band] * per_bin / other_mics, 0.01)
        features.fixed_share[band] = 4 * sums.fixed_fit[band] / sums.diffuse_power[band] - 2
        features.fixed_over_careful[band] = _log(4, sums.fixed_power[band] / sums.careful_power[band], 0.01)
        features.gain_over_diffuse[band] = _log(4, sums.gain_over_diffuse[band] * per_bin, 0.01)
        features.array_fit[band] = 2 - 4 * sums.off_first[band] / sums.diffuse_power[band]
        features.over_flanks[band] = _log(8, sums.off_flanks[band] / sums.off_first[band], 0.01)
        features.over_rivals[band] = _log(8, sums.off_rivals[band] / sums.off_first[band], 0.01)
        features.bare_level[band] = _log(1, sums.bare_power[band] * to_relative, 1e-4)
        features.unsteadiness[band] = _log(2, 3 * sums.unsteady_power[band] / sums.bare_power[band], 0.003)
        features.periodicity[band] = 2 * sums.periodic[band] / sums.paired[band]


@subkernel
def _log(scale: float, ratio: float, floor: float) -> float:
    return float(min(scale * soft_log(ratio + floor), LARGEST_FEATURE))


@subkernel
def describe_talkers(first: Aim, second: Aim, out: MixerFeatures) -> None:
    out.first_probability = 2 * first.probability - 1
    out.second_probability = 3 * np.sqrt(second.probability)
    out.first_is_wearer = first.cell == WEARER
    out.second_is_wearer = second.cell == WEARER
    out.first_wanted = 2 * first.wanted
    out.second_wanted = 2 * second.wanted
    out.second_rival = 2 * second.rival
    out.rivalry = 2 * first.rivalry
    out.first_looked_at = 2 * first.looked_at


@subkernel
def describe_pitch(pitch: Pitch, out: MixerFeatures) -> None:
    out.voicing = pitch.support[pitch.found.period] / 6
    out.period = 2 * np.log(PERIODS_S[pitch.found.period] / _USUAL_PERIOD_S)

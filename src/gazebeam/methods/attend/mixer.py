"""The learned post-filter: how much of each beam, and of the bare front microphones, to pass in each band."""

from typing import NamedTuple

from gazebeam.dsp.cell_network import CellNetwork
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.bands import Bands, make_bands
from gazebeam.dsp.simd.nonlinear import logistic
from gazebeam.dsp.simd.planes import zeros
from gazebeam.methods.attend.band_features import BandInputs, LongLevel, Measures
from gazebeam.methods.attend.features import BandFeatures, MixerFeatures, MixerOutputs
from gazebeam.methods.attend.grid import BANDS, BINS, band_weights
from gazebeam.methods.attend.parameters import Parameters, power_ratio
from gazebeam.methods.attend.pitch import Pitch, start_pitch
from gazebeam.methods.attend.tracker import Aim
from gazebeam.types import Real

GAIN_REACH = 1.1  # so that a gain of 1 needs no infinite logit


class Mixer(NamedTuple):
    net: CellNetwork
    bands: Bands
    inputs: BandInputs
    pitch: Pitch
    by_bin: Measures
    by_band: Measures
    band_gains: MixerOutputs  # the network's outputs
    gains: MixerOutputs  # the same in each bin
    by_bin_rows: Real  # the arrays that those are views of
    by_band_rows: Real
    gain_rows: Real
    scratch: Real


def start_mixer(net: CellNetwork, hz: Real, hop_s: float, modelled: bool) -> Mixer:
    inputs = BandInputs(
        BandFeatures.over(net.features), MixerFeatures.over(net.summary), LongLevel.numbers(), zeros(2, 2, BINS)
    )
    inputs.whole.modelled = modelled
    by_bin = zeros(len(Measures.names()), BINS)
    by_band = zeros(len(Measures.names()), BANDS)
    gains = zeros(len(MixerOutputs.names()), BINS)
    return Mixer(
        net,
        make_bands(band_weights(hz), BINS),
        inputs,
        start_pitch(hz, hop_s),
        by_bin=Measures.over(by_bin),
        by_band=Measures.over(by_band),
        band_gains=MixerOutputs.over(net.outputs),
        gains=MixerOutputs.over(gains),
        by_bin_rows=by_bin,
        by_band_rows=by_band,
        gain_rows=gains,
        scratch=zeros(BINS),
    )


@subkernel
def logits_to_gains(outputs: MixerOutputs) -> None:
    """In place. The beams fade out as the bare microphones fade in."""
    for band in range(BANDS):
        bare = min(GAIN_REACH * logistic(outputs.bare[band]), 1)
        outputs.bare[band] = bare
        outputs.careful[band] = (1 - bare) * GAIN_REACH * logistic(outputs.careful[band])
        outputs.fast[band] = (1 - bare) * GAIN_REACH * logistic(outputs.fast[band])
        outputs.second[band] = (1 - bare) * GAIN_REACH * logistic(outputs.second[band])
        outputs.speech[band] = logistic(outputs.speech[band])
        outputs.alarm[band] = logistic(outputs.alarm[band])
        outputs.exact[band] = logistic(outputs.exact[band])


@subkernel
def pass_partner(gains: MixerOutputs, sums: Measures, second: Aim, parameters: Parameters) -> None:
    """The beam to a second wanted voice, which has kept to its turns until now, gets at least a Wiener gain.

    By itself, the network keeps only one of two voices unless it is nearly sure of both.
    """
    fade = _ramp(second.wanted, parameters.partner_from, parameters.partner_to)
    fade *= 1 - _ramp(second.across, parameters.across_from, parameters.across_to)
    half_snr = power_ratio(parameters.partner_snr_db)
    for band in range(BANDS):
        leak = sums.talkers_alike[band] / sums.bins[band] * sums.careful_snr[band]  # of the first talker
        own = max(sums.second_snr[band] - leak, 0)
        wiener = own / (own + leak + half_snr * sums.bins[band])
        gains.second[band] = max(gains.second[band], fade * wiener * (1 - gains.bare[band]))


@subkernel
def pass_alarms(gains: MixerOutputs, parameters: Parameters) -> None:
    """Fade to the bare microphones in the bands that hold an alarm, so that it is heard from where it is."""
    for band in range(BANDS):
        fade = _ramp(gains.alarm[band], parameters.alarm_from, parameters.alarm_to)
        gains.bare[band] += fade * (1 - gains.bare[band])
        gains.careful[band] *= 1 - fade
        gains.fast[band] *= 1 - fade
        gains.second[band] *= 1 - fade


@subkernel
def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / max(end - start, 1e-6), 0.0), 1.0)


@subkernel
def distrust_in(gains: MixerOutputs) -> float:
    """What this frame says of the array, from 0 for an exact one to 1."""
    exact = 0.0
    for band in range(BANDS):
        exact += gains.exact[band] / BANDS
    return min(max(1 - exact, 0.0), 1.0)

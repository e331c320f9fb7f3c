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
from gazebeam.methods.attend.parameters import Parameters
from gazebeam.methods.attend.pitch import Pitch, start_pitch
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
def pass_alarms(gains: MixerOutputs, parameters: Parameters) -> None:
    """Fade to the bare microphones in the bands that hold an alarm, so that it is heard from where it is."""
    span = max(parameters.alarm_to - parameters.alarm_from, 1e-6)
    for band in range(BANDS):
        fade = min(max((gains.alarm[band] - parameters.alarm_from) / span, 0), 1)
        gains.bare[band] += fade * (1 - gains.bare[band])
        gains.careful[band] *= 1 - fade
        gains.fast[band] *= 1 - fade
        gains.second[band] *= 1 - fade


@subkernel
def distrust_in(gains: MixerOutputs) -> float:
    """What this frame says of the array, from 0 for an exact one to 1."""
    exact = 0.0
    for band in range(BANDS):
        exact += gains.exact[band] / BANDS
    return min(max(1 - exact, 0.0), 1.0)

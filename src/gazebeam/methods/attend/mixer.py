"""The learned post-filter: how much of each beam, and of the bare front microphones, to pass in each band."""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.adaptive import inner
from gazebeam.dsp.cell_network import CellNetwork, Shape, step_network
from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.lanes import LANES, across, aligned, load, padded, power, splat, store, zeros
from gazebeam.dsp.nonlinear import logistic, soft_log
from gazebeam.methods.attend.spatial import BEAMS, FIRST, NIMBLE, SECOND, Beams, Noise
from gazebeam.types import Integer, Real

BAND_CENTRES_HZ = 62.5 * np.array([
    0, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29,
    32, 36, 40, 44, 49, 54, 60, 66, 73, 80, 88, 96, 104, 112, 120, 128
])  # fmt: skip
BANDS = len(BAND_CENTRES_HZ)
BARE, SPEECH = BEAMS, BEAMS + 1  # after the beams' gains: that of the microphones, and the share of wanted speech
GAIN_REACH = 1.1  # so that a gain of 1 needs no infinite logit
_LEVEL_S = 3.0
_LARGEST_FEATURE = 6.0
_TINY = 1e-24

_MEASURES = 11
SHAPE = Shape(
    BANDS, _MEASURES + 1, 6, embedding=24, summarised=8, summary=64, memory=128, context=8, cell_memory=24, outputs=5
)


class Mixer(NamedTuple):
    net: CellNetwork
    bands: Real  # (BANDS, bins): triangles that add up to 1 in each bin
    spans: Integer  # (BANDS, 2): the lanes that each touches
    by_bin: Real  # (measures, bins)
    by_band: Real
    level: Real  # the microphones' long-term level, and how many frames it has seen
    gains: Real  # (outputs, bins)


def band_weights(frequencies_hz: Real) -> Real:
    return np.array([np.interp(frequencies_hz, BAND_CENTRES_HZ, one) for one in np.eye(BANDS)], np.float32)


def start_mixer(net: CellNetwork, frequencies_hz: Real, mics: int, generic: bool) -> Mixer:
    width = padded(len(frequencies_hz))
    bands = aligned(np.pad(band_weights(frequencies_hz), ((0, 0), (0, width - len(frequencies_hz)))))
    spans = np.array([(touched[0] // LANES * LANES, touched[-1] + 1) for touched in map(np.flatnonzero, bands)])
    net.summary[:2] = 2 / mics, generic
    sizes = (_MEASURES, width), (_MEASURES, BANDS), (2,), (SHAPE.outputs, width)
    return Mixer(net, bands, spans, *(zeros(*size) for size in sizes))


@stage
def mix(
    mixer: Mixer, noise: Noise, beams: Beams, x: Real, references: Integer, chances: Real, wearer: int, hop_s: float
) -> None:
    """Fill `mixer.gains` for this frame."""
    _measure(mixer.by_bin, noise, beams, x, references)
    bands, spans, by_bin, by_band, net = mixer.bands, mixer.spans, mixer.by_bin, mixer.by_band, mixer.net
    for band in range(BANDS):
        for row in range(_MEASURES):
            total = splat(_TINY)
            for k in range(spans[band, 0], spans[band, 1], LANES):
                total += load(bands, (band, k)) * load(by_bin, (row, k))
            by_band[row, band] = across(total)
    _describe(net.features, by_band, mixer.level, len(x), hop_s)
    shared, aims = net.summary, beams.aims
    shared[2], shared[3] = 2 * chances[0] - 1, 3 * np.sqrt(chances[1])
    shared[4], shared[5] = aims[0] == wearer, aims[1] == wearer
    step_network(net)

    gains, outputs = mixer.gains, net.outputs
    for k in range(0, BANDS, LANES):
        bare = min(GAIN_REACH * logistic(load(outputs, (BARE, k))), 1)
        store(outputs, (BARE, k), bare)
        store(outputs, (SPEECH, k), logistic(load(outputs, (SPEECH, k))))
        for beam in range(BEAMS):  # the beams fade out as the bare microphones fade in
            store(outputs, (beam, k), (1 - bare) * GAIN_REACH * logistic(load(outputs, (beam, k))))
    for row in range(len(gains)):
        for k in range(0, gains.shape[1], LANES):
            store(gains, (row, k), splat(0))
        for band in range(BANDS):
            for k in range(spans[band, 0], spans[band, 1], LANES):
                store(gains, (row, k), load(gains, (row, k)) + outputs[row, band] * load(bands, (band, k)))


@subkernel
def _measure(out: Real, noise: Noise, beams: Beams, x: Real, references: Integer) -> None:
    """Powers in each bin. The first five are over the noise's, the next two are as the ears would get them."""
    outputs, array_gain, steering = beams.outputs, beams.array_gain, beams.steering
    powers, level = noise.powers, noise.level
    first_weights, second_steering = beams.weights[FIRST], steering[1]
    for k in range(0, out.shape[1], LANES):
        over_noise, y = 1 / load(level, (k,)), load(outputs, (FIRST, k))
        to_snr = load(array_gain, (FIRST, k)) * over_noise
        snr = power(y) * to_snr
        store(out, (0, k), snr)
        store(out, (1, k), power(load(outputs, (NIMBLE, k))) * to_snr)
        store(out, (2, k), power(load(outputs, (SECOND, k))) * load(array_gain, (SECOND, k)) * over_noise)
        total = load(powers, (0, k)) * over_noise
        store(out, (3, k), max(total - snr, 0))
        store(out, (4, k), power(y - load(outputs, (NIMBLE, k))) * to_snr)
        to_ears = bare = splat(0)
        for m in references:
            to_ears += power(load(steering, (0, m, k)))
            bare += power(load(x, (m, k)))
        store(out, (5, k), power(y) * to_ears)
        store(out, (6, k), bare)
        # How alike the two talkers' transfer functions are, and the share of this bin that fits the first.
        leak = power(inner(first_weights, second_steering, k))
        store(out, (7, k), min(leak * load(array_gain, (FIRST, k)) / load(array_gain, (SECOND, k)), 1))
        share = snr / (total + _TINY)
        store(out, (8, k), share * share)
        store(out, (9, k), splat(1))
        store(out, (10, k), load(beams.unlearned, (0, k)))


@subkernel
def _describe(features: Real, by_band: Real, level: Real, mics: int, hop_s: float) -> None:
    heard = np.float32(0)
    for band in range(BANDS):
        heard += by_band[6, band]
    level[1] = min(level[1] + 1, _LEVEL_S / hop_s)
    level[0] += (np.sqrt(heard) - level[0]) / level[1]
    to_relative = 100 / level[0] ** 2
    for k in range(0, BANDS, LANES):
        per_bin, snr = 1 / load(by_band, (9, k)), load(by_band, (0, k))
        for row in range(5):
            scale = per_bin * (1 / (mics - 1) if row == 3 else 1)
            store(features, (row, k), 2 * soft_log(load(by_band, (row, k)) * scale + 0.01))
        store(features, (5, k), soft_log(load(by_band, (5, k)) * to_relative + 1e-4))
        store(features, (6, k), 3 * soft_log(load(by_band, (5, k)) / load(by_band, (6, k)) + 0.001))
        store(features, (7, k), 2 * load(by_band, (7, k)) * per_bin - 1)
        store(features, (8, k), 4 * load(by_band, (8, k)) * per_bin - 1)
        store(features, (9, k), 4 * snr / (snr + load(by_band, (3, k))) - 2)
        store(features, (10, k), 6 * soft_log(load(by_band, (1, k)) / snr + 0.01))
        store(features, (11, k), 1 - 2 * load(by_band, (10, k)) * per_bin)
        for row in range(len(by_band) + 1):
            store(features, (row, k), min(load(features, (row, k)), _LARGEST_FEATURE))

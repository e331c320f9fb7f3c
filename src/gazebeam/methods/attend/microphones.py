"""Watching the microphones: which are dead or copies, and how far their gains are off.

Below 500 Hz, sound is equally loud at the microphones of one aid, wherever it comes from. A lasting difference there
is therefore an error of gain, and 2 dB of it would undo a beam.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.lanes import LANES, across, conjugate, load, power, splat, store
from gazebeam.types import Complex, Integer, Real

_LEVEL_S, _GAIN_S = 0.25, 4.0
_DEAD_BELOW = 1e-3  # of the strongest microphone's power
_COPY_BELOW = 1e-10  # the difference's share of the power
_LOW_BINS = slice(2, LANES)
_PRIOR_FRAMES = 3.0  # for which the gains are taken to be right
_MEASURED_TOLERANCE = 0.025  # nepers, 0.2 dB
_TINY = 1e-20


class Microphones(NamedTuple):
    levels: Real
    alive: Real  # 1 or 0
    corrections: Real  # factors for the signals
    partners: Integer  # the reference on each microphone's side
    expected: Real  # the mean of its log level over the partner's, and how far off is no error: (2, mics)
    seen: Real  # the weighted sum of its errors, and of their weights: (2, mics)
    low: Real  # 1 in the bins that count


def start_microphones(array: Array, ring: Complex) -> Microphones:
    mics, sides = len(array.mics), [mic.split("-")[0] for mic in array.mics]
    partners = np.array(
        [dict(zip(array.ears, array.references, strict=True)).get(side, m) for m, side in enumerate(sides)]
    )
    levels = np.log(np.linalg.norm(ring[..., _LOW_BINS], axis=-1) + _TINY)
    differences = levels - levels[:, partners]
    tolerance = differences.std(axis=0) + 1e-3 if array.generic else 1.5 * differences.std(axis=0) + _MEASURED_TOLERANCE
    low = np.zeros(LANES, np.float32)
    low[_LOW_BINS] = 1
    expected = np.array([differences.mean(axis=0), tolerance])
    return Microphones(np.zeros(mics), np.ones(mics), np.ones(mics), partners, expected, np.zeros((2, mics)), low)


@subkernel
def check(mics: Microphones, x: Real, hop_s: float) -> bool:
    """Returns whether a microphone has died or come back."""
    levels, alive, loudest, changed = mics.levels, mics.alive, 0.0, False
    for m in range(len(x)):
        total = splat(_TINY)
        for k in range(0, x.shape[-1], LANES):
            total += power(load(x, (m, k)))
        levels[m] += hop_s / _LEVEL_S * (across(total) - levels[m])
        loudest = max(loudest, levels[m])
    for m in range(len(x)):
        own = load(x, (m, LANES))
        now = levels[m] >= _DEAD_BELOW * loudest
        for earlier in range(m):
            now = now and across(power(own - load(x, (earlier, LANES)))) >= _COPY_BELOW * across(power(own))
        changed, alive[m] = changed or now != alive[m], now
    return changed


@subkernel
def calibrate(mics: Microphones, x: Real, learn: bool, hop_s: float) -> None:
    """Correct a frame in place. Only frames in which a pair hears the same sound, and not its own noise, teach."""
    seen, low = mics.seen, load(mics.low, (0,))
    for m in range(len(x) * learn):
        own, partner = load(x, (m, 0)) * low, load(x, (mics.partners[m], 0)) * low
        cross, powers = own * conjugate(partner), (across(power(own)) + _TINY, across(power(partner)) + _TINY)
        coherence = (across(cross.real) ** 2.0 + across(cross.imag) ** 2.0) / (powers[0] * powers[1])
        weight = coherence**16 * mics.alive[m]
        keep = 1 - weight * hop_s / _GAIN_S
        seen[0, m] = keep * seen[0, m] + weight * (0.5 * np.log(powers[0] / powers[1]) - mics.expected[0, m])
        seen[1, m] = keep * seen[1, m] + weight
        error = seen[0, m] / (seen[1, m] + _PRIOR_FRAMES)
        mics.corrections[m] = np.exp(-error * min(max(abs(error) / mics.expected[1, m] - 1, 0), 1))
    scale(mics.corrections, x)


@subkernel
def scale(factors: Real, vector: Real) -> None:
    for m in range(len(vector)):
        for k in range(0, vector.shape[-1], LANES):
            store(vector, (m, k), factors[m] * load(vector, (m, k)))

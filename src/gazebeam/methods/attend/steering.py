"""The talkers' transfer functions: the array's own, corrected by what has been heard.

With y a beam's output, the microphones hear x = d·y + noise. The array's d₀ is taken to be off by an error with
covariance Σ. From ρ = Σₜ (x − d₀·y)·y* and c = Σₜ |y|², both over the noise's level, the most probable d is

    d = d₀ + Σ·(c·Σ + Γ)⁻¹·ρ.

So an error is corrected first where the noise is weakest, which is also where it would make a beam cancel the talker.
"""

from typing import Any, NamedTuple

import numpy as np

from gazebeam.dsp.adaptive import factorise, mvdr
from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.lanes import LANES, conjugate, load, pair, power, root, splat, store, to_planes, zeros
from gazebeam.types import Complex, Integer, Real

_MEMORY_S = 6.0
# The variance of a transfer function's relative error at 0 Hz, its growth up to 4 kHz with the square of frequency,
# and its most. The microphones of one aid share most of their error.
_OF_AID, _OF_MIC = (0.003, 0.1, 0.1), (0.008, 0.08, 0.08)
_MEASURED_SHARE = 0.003  # of those variances
# On the wrong head a talker lies between two directions, so the transfer function that is learned for one counts
# this much for its neighbours. In quiet, a beam to a neighbour that knew nothing of it would cancel the talker.
_BESIDE = 0.3
_ANYWHERE = 0.1  # and its error counts for all directions, because unequal microphones are unequal from every side
_HALF_LEARNED = {True: 6.0, False: 150.0}  # c, for a generic and for a measured array
_LOADING = 1e-5
_TINY = 1e-20


class Steering(NamedTuple):
    dictionary: Real  # d₀: (directions, mics, bins), with a mean power of 1 over the microphones; the last is the mouth
    errors: Real  # ρ with the phase of d₀ taken out, for each direction and, last, for all together
    certainty: Real  # c, likewise: (directions + 1, bins)
    variances: Real  # Σ for a d₀ of ones: (mics, mics, bins)
    matrix: Real
    vectors: Real  # scratch: (2, mics, bins)
    length: Real
    forgetting: float  # a share of a step
    half_learned: float
    beside: float


def start_steering(dictionary: Complex, hz: Real, aids: Integer, hop_s: float, generic: bool) -> Steering:
    """`aids` is the same number for the microphones of one aid."""
    planes = to_planes(dictionary)
    directions, mics, _, width = planes.shape
    of_aid, of_mic = (np.minimum(least + growth * (hz / 4000) ** 2, most) for least, growth, most in (_OF_AID, _OF_MIC))
    variances = zeros(mics, mics, width)
    variances[..., : len(hz)] = (aids[:, None] == aids)[..., None] * of_aid + np.eye(mics)[..., None] * of_mic
    variances *= 1 if generic else _MEASURED_SHARE
    sums = zeros(directions + 1, mics, 2, width), zeros(directions + 1, width)
    scratch = zeros(mics, mics, 2, width), zeros(2, mics, 2, width), zeros(width)
    return Steering(planes, *sums, variances, *scratch, hop_s / _MEMORY_S, _HALF_LEARNED[generic], _BESIDE * generic)


@subkernel
def teach(steering: Steering, aim: int, sure: float, weight: Real, x: Real, y: Real, alive: Real) -> None:
    """Add a frame, with a weight for each bin, to a direction that the talker has with probability `sure`."""
    dictionary, errors, certainty = steering.dictionary, steering.errors, steering.certainty
    keep, mouth = 1 - sure * steering.forgetting, len(dictionary) - 1
    for k in range(0, len(weight), LANES):
        heard = load(y, (k,))
        taught = sure * load(weight, (k,)) * conjugate(heard)
        for row in (aim, mouth + 1):
            store(certainty, (row, k), keep * load(certainty, (row, k)) + (taught * heard).real + _TINY)
            for m in range(len(x)):
                given = load(dictionary, (aim, m, k))
                error = alive[m] * taught * (load(x, (m, k)) - given * heard) * conjugate(_phase(given))
                store(
                    errors, (row, m, k), keep * load(errors, (row, m, k)) + error + pair(_TINY, _TINY)
                )  # no denormals
            if aim == mouth:
                break


@stage
def steer(steering: Steering, aim: int, noise: Real, out: Real, unlearned: Real) -> None:
    """A direction's most probable d, given the noise's Γ; and for each bin, about how much of it is still d₀."""
    dictionary, errors, certainty, variances, matrix, vectors, length, _, half_learned, beside = steering
    given, pooled, solved, ring, mics = dictionary[aim], vectors[0], vectors[1], len(dictionary) - 1, len(out)
    anywhere, beside = (_ANYWHERE, beside) if aim < ring else (0.0, 0.0)
    for k in range(0, len(length), LANES):
        sure = anywhere * load(certainty, (ring + 1, k))
        for m in range(mics):
            store(pooled, (m, k), anywhere * load(errors, (ring + 1, m, k)) * _phase(load(given, (m, k))))
        for cell, share in (((aim + ring - 1) % ring, beside), (aim, 1.0), ((aim + 1) % ring, beside)):
            known = load(certainty, (cell, k))
            sure += share * known
            for m in range(mics):
                theirs = load(dictionary, (cell, m, k))
                residual = load(errors, (cell, m, k)) * _phase(theirs) + known * (theirs - load(given, (m, k)))
                store(pooled, (m, k), load(pooled, (m, k)) + share * residual)
        store(unlearned, (k,), half_learned / (half_learned + sure))
        for m in range(mics):
            own = load(given, (m, k))
            for n in range(m + 1):
                prior = load(variances, (m, n, k)) * own * conjugate(load(given, (n, k)))
                store(matrix, (m, n, k), sure * prior + load(noise, (m, n, k)))
    factorise(matrix, _LOADING, matrix)
    mvdr(matrix, pooled, solved, length)  # the solution over `length`
    for k in range(0, len(length), LANES):
        for m in range(mics):
            relative = pair(0, 0)
            for n in range(mics):
                relative += load(variances, (m, n, k)) * conjugate(load(given, (n, k))) * load(solved, (n, k))
            store(out, (m, k), load(given, (m, k)) * (splat(1) + relative * load(length, (k,))))


@subkernel
def _phase(value: Any) -> Any:
    return value * (1 / root(power(value) + _TINY))

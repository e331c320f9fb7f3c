"""The noise field and the talkers' transfer functions, learned as the audio goes, and the beams that follow.

Complex arrays are planes (see `dsp.lanes`). Γ holds only the noise's shape in space, with a mean diagonal of 1.
Its level is tracked apart and much faster, so that a loud past does not outweigh a quiet present.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.adaptive import add_outer, factorise, inner, mvdr, total_power, whiten
from gazebeam.dsp.covariance import loaded, scatter
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.lanes import LANES, aligned, conjugate, load, pair, power, splat, store, to_planes, zeros
from gazebeam.types import Complex, Integer, Real

FIRST, NIMBLE, SECOND = range(3)  # the beams: to the likeliest talker, the same against the latest noise, to the next
BEAMS = 3
_DIFFUSE_LOADING = 3e-3
_START_FRAMES = 8.0  # what the diffuse field is worth at the start
_SHUT_OUT = 1e3  # noise that a dead microphone is given, so that beams avoid it
_FAST_S, _LEVEL_S, _STEERING_S = 0.13, 0.2, 6.0
# The slow matrix is a sum over blocks of frames, 2 s in all. An exponential memory would keep spending the beams'
# few nulls on a source that stopped long ago.
_BLOCKS, _BLOCK_FRAMES = 5, 50
_LEAST_FRAMES = 0.02  # of the diffuse field, which always stay
_FAST_SHARE = 0.7  # of the nimble beam's matrix; the rest is the slow one
_MOST_SNR = 50.0  # a frame teaches no more of a transfer function than at this SNR
_DEEPEST = 1e-5  # the noise is never taken to lie further below a frame than this
_CREEP = 0.01  # of the usual rate, at which the level rises even under what seems to be speech
_TINY = 1e-20


class Tuning(NamedTuple):
    """Chosen on synthetic heads. Rates are shares of a step."""

    fast: float  # forgetting of the nimble beam's noise matrix
    level: float  # following of the noise's level
    steering: float  # forgetting of a talker's transfer function
    trust: float  # what the array's own transfer functions are worth, in frames at 0 dB SNR
    slow_shrinkage: float  # towards the diffuse field. The mixer chooses between a careful beam and a sharp one
    fast_shrinkage: float
    loading: float


def tuning_for(hop_s: float, generic: bool) -> Tuning:
    rates = [hop_s / time_s for time_s in (_FAST_S, _LEVEL_S, _STEERING_S)]
    return Tuning._make(rates + ([25.0, 0.12, 0.02, 5e-5] if generic else [600.0, 2e-3, 4e-4, 5e-6]))


class Noise(NamedTuple):
    diffuse: Real  # (mics, mics, bins)
    sums: Real  # slow and fast, (2, mics, mics, bins)
    blocks: Real  # (_BLOCKS, mics, mics, bins), of which the slow one is the sum
    learned: Integer  # how many frames they have taken in
    matrix: Real
    factors: Real  # of Γ: slow, fast, and of the diffuse field
    level: Real  # (bins,)
    alive: Real  # 1 or 0 for each microphone, as `microphones` keeps it
    whitened: Real  # this frame, by the slow factor and by the diffuse one: (2, mics, bins)
    powers: Real  # and its squared lengths
    weight: Real


class Beams(NamedTuple):
    dictionary: Real  # (directions, mics, bins), with a mean power of 1 over the microphones
    evidence: Real  # Σ x·y* for each direction
    certainty: Real  # Σ |y|², (directions, bins)
    steering: Real  # (BEAMS, mics, bins)
    weights: Real
    array_gain: Real  # (BEAMS, bins)
    unlearned: Real  # (BEAMS, bins): the share of the steering that is still the array's own
    outputs: Real  # (BEAMS, bins)


def start_spatial(dictionary: Complex, level_directions: int, alive: Real) -> tuple[Noise, Beams]:
    planes = to_planes(dictionary)
    directions, mics, _, width = planes.shape
    diffuse = to_planes(loaded(scatter(dictionary[:level_directions]), _DIFFUSE_LOADING).transpose(1, 2, 0))
    blocks = zeros(_BLOCKS, *diffuse.shape)
    blocks[0] = diffuse * _START_FRAMES
    noise = Noise(
        diffuse,
        sums=aligned(blocks[[0, 0]]),
        blocks=blocks,
        learned=np.zeros(1, np.int64),
        matrix=zeros(*diffuse.shape),
        factors=zeros(3, *diffuse.shape),
        level=zeros(width),
        alive=alive,
        whitened=zeros(2, mics, 2, width),
        powers=zeros(2, width),
        weight=zeros(2, width),
    )
    vectors = zeros(BEAMS, mics, 2, width), zeros(BEAMS, mics, 2, width)
    return noise, Beams(
        planes,
        zeros(*planes.shape),
        zeros(directions, width),
        *vectors,
        zeros(BEAMS, width),
        zeros(BEAMS, width),
        zeros(BEAMS, 2, width),
    )


@subkernel
def hear(noise: Noise, x: Real, tuning: Tuning, step: int, changed: bool) -> None:
    """Bring the factors up to date and whiten the frame. `changed`: a microphone has died or come back."""
    if changed or step == 0:
        _factorise(noise, 0.0, 0.0, 1.0, tuning.loading, noise.factors[2])
    if changed or step % 4 == 0:
        _factorise(noise, 1.0, 0.0, tuning.slow_shrinkage, tuning.loading, noise.factors[0])
    _factorise(noise, 1 - _FAST_SHARE, _FAST_SHARE, tuning.fast_shrinkage, tuning.loading, noise.factors[1])
    for kind in range(2):
        whiten(noise.factors[2 * kind], x, noise.whitened[kind])
        total_power(noise.whitened[kind], noise.powers[kind])
    level, powers = noise.level, noise.powers
    start = 1 / (step + 1) if step < _START_FRAMES else 0.0  # the level starts as a plain mean
    for k in range(0, len(level), LANES):
        floor, heard = load(level, (k,)), load(powers, (0, k)) * (1 / len(x))
        store(level, (k,), max(floor + start * (heard - floor), heard * _DEEPEST + _TINY))


@subkernel
def _factorise(noise: Noise, slow: float, fast: float, diffuse: float, loading: float, factor: Real) -> None:
    """Of a blend of the three matrices, each scaled to a mean diagonal of 1."""
    sums, matrix, prior, alive = noise.sums, noise.matrix, noise.diffuse, noise.alive
    mics = len(alive)
    for k in range(0, matrix.shape[-1], LANES):
        slow_trace = fast_trace = splat(_TINY)
        for m in range(mics):
            slow_trace += load(sums, (0, m, m, k)).real
            fast_trace += load(sums, (1, m, m, k)).real
        a, b = slow * mics / slow_trace, fast * mics / fast_trace
        for m in range(mics):
            for n in range(m + 1):
                blend = a * load(sums, (0, m, n, k)) + b * load(sums, (1, m, n, k)) + diffuse * load(prior, (m, n, k))
                store(matrix, (m, n, k), blend + _SHUT_OUT * (m == n and not alive[m]))
    factorise(matrix, loading, factor)


@subkernel
def form_beams(beams: Beams, factors: Real, x: Real, aims: Integer, trust: float) -> None:
    """Aim at two directions, with what is known of their transfer functions."""
    dictionary, evidence, certainty, steering = beams.dictionary, beams.evidence, beams.certainty, beams.steering
    for beam in range(BEAMS):
        aim = aims[1 if beam == SECOND else 0]
        for k in range(0, x.shape[-1], LANES):
            scale = 1 / (trust + load(certainty, (aim, k)))
            store(beams.unlearned, (beam, k), trust * scale)
            for m in range(len(x)):
                store(
                    steering,
                    (beam, m, k),
                    scale * (trust * load(dictionary, (aim, m, k)) + load(evidence, (aim, m, k))),
                )
        weights = beams.weights[beam]
        mvdr(factors[1 if beam == NIMBLE else 0], steering[beam], weights, beams.array_gain[beam])
        for k in range(0, x.shape[-1], LANES):
            store(beams.outputs, (beam, k), inner(weights, x, k))


@subkernel
def learn(noise: Noise, beams: Beams, x: Real, speech: Real, aim: int, sure: float, tuning: Tuning) -> None:
    """From one frame, given each bin's share of wanted speech and the probability that it comes from `aim`.

    The transfer function is the regression of the microphones on the beam's output y. Noise adds nothing to it but
    the transfer function that the beam already has, so this is a power iteration towards the talker's.
    """
    level, weight, alive, outputs, array_gain = noise.level, noise.weight, noise.alive, beams.outputs, beams.array_gain
    evidence, certainty, steering, mics = beams.evidence, beams.certainty, beams.steering, len(x)
    keep = 1 - sure * tuning.steering
    for k in range(0, len(level), LANES):
        share, floor, heard = load(speech, (k,)), load(level, (k,)), load(noise.powers, (0, k)) * (1 / mics)
        y, to_snr = load(outputs, (FIRST, k)), load(array_gain, (FIRST, k)) / floor
        snr = power(y) * to_snr
        other = power(load(outputs, (SECOND, k))) * load(array_gain, (SECOND, k)) / floor
        quiet = (1 - share) * (1 - share)
        store(weight, (0, k), quiet / (floor + heard))
        rate = tuning.level * max(quiet + _CREEP, min(max(2 - 2 * heard / floor, 0), 1) * 0.25)
        store(level, (k,), floor + rate * (min(heard, 30 * floor) - floor))

        mine = share * snr / (snr + other * 0.5 + _TINY)
        teaching = sure * mine * mine * to_snr / (1 + snr * (1 / _MOST_SNR))
        store(certainty, (aim, k), keep * load(certainty, (aim, k)) + teaching * power(y) + _TINY)
        for m in range(mics):
            seen = load(x, (m, k)) if alive[m] else load(steering, (FIRST, m, k)) * y
            taught = keep * load(evidence, (aim, m, k)) + teaching * conjugate(y) * seen
            store(evidence, (aim, m, k), taught + pair(_TINY, _TINY))  # denormals are slow
    if aim != len(evidence) - 1:  # the wearer's voice hides the noise, so its matrices stand still
        _learn_noise(noise, x, weight[0], tuning.fast)


@subkernel
def _learn_noise(noise: Noise, x: Real, weight: Real, fast: float) -> None:
    block = noise.learned[0] // _BLOCK_FRAMES % _BLOCKS
    add_outer(noise.blocks[block], 1.0, x, weight)
    add_outer(noise.sums[0], 1.0, x, weight)
    add_outer(noise.sums[1], 1 - fast, x, weight)
    noise.learned[0] += 1
    if noise.learned[0] % _BLOCK_FRAMES == 0:
        blocks, slow, diffuse = noise.blocks.reshape(_BLOCKS, -1), noise.sums[0].reshape(-1), noise.diffuse.reshape(-1)
        for n in range(0, len(slow), LANES):
            store(blocks, ((block + 1) % _BLOCKS, n), _LEAST_FRAMES / _BLOCKS * load(diffuse, (n,)))
            total = splat(0)
            for one in range(_BLOCKS):
                total += load(blocks, (one, n))
            store(slow, (n,), total)

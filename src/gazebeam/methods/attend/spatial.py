"""The noise field, learned as the audio goes, and the beams against it.

Complex arrays are planes (see `dsp.lanes`). Γ holds only the noise's shape in space, with a mean diagonal of 1.
Its level is tracked apart and much faster, so that a loud past does not outweigh a quiet present.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.adaptive import add_outer, factorise, inner, mvdr, total_power, whiten
from gazebeam.dsp.covariance import loaded, scatter
from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.lanes import LANES, aligned, load, power, splat, store, to_planes, zeros
from gazebeam.methods.attend.steering import Steering, steer, teach
from gazebeam.types import Complex, Integer, Real

FIRST, NIMBLE, SECOND = range(3)  # the beams: to the likeliest talker, the same against the latest noise, to the next
BEAMS, TALKER_OF = 3, (0, 0, 1)
_DIFFUSE_LOADING = 3e-3
_START_FRAMES = 8.0  # what the diffuse field is worth at the start
_SHUT_OUT = 1e3  # noise that a dead microphone is given, so that beams avoid it
_FAST_S, _LEVEL_S = 0.13, 0.2
_SLOW_EVERY, _STEER_EVERY = 4, 16  # frames
_STEER_AT = (2, 10)  # frames in which no other occasional work falls
# The slow matrix is a sum over blocks of frames, 2 s in all. An exponential memory would keep spending the beams'
# few nulls on a source that stopped long ago.
_BLOCKS, _BLOCK_FRAMES = 5, 50
_LEAST_FRAMES = 0.02  # of the diffuse field, which always stay
_FAST_SHARE = 0.7  # of the nimble beam's matrix; the rest is the slow one
_MOST_SNR = 12.0  # a frame teaches no more of a transfer function than at this SNR
_DEEPEST = 1e-5  # the noise is never taken to lie further below a frame than this
_CREEP = 0.01  # of the usual rate, at which the level rises even under what seems to be speech
_TINY = 1e-20


class Tuning(NamedTuple):
    """Chosen on synthetic heads. Rates are shares of a step."""

    fast: float  # forgetting of the nimble beam's noise matrix
    level: float  # following of the noise's level
    slow_shrinkage: float  # towards the diffuse field. The mixer chooses between a careful beam and a sharp one
    fast_shrinkage: float
    loading: float


def tuning_for(hop_s: float, generic: bool) -> Tuning:
    return Tuning(hop_s / _FAST_S, hop_s / _LEVEL_S, *((0.04, 0.005, 5e-5) if generic else (2e-3, 4e-4, 5e-6)))


class Noise(NamedTuple):
    diffuse: Real  # (mics, mics, bins)
    sums: Real  # slow and fast, (2, mics, mics, bins)
    blocks: Real  # (_BLOCKS, mics, mics, bins), of which the slow one is the sum
    learned: Integer  # how many frames they have taken in
    matrices: Real  # Γ: slow, fast, and of the diffuse field
    factors: Real
    level: Real  # (bins,)
    alive: Real  # 1 or 0 for each microphone, as `microphones` keeps it
    whitened: Real  # this frame, by the slow factor and by the diffuse one: (2, mics, bins)
    powers: Real  # and its squared lengths
    weights: Real  # of this frame, as noise and as the talker: (2, bins)


class Beams(NamedTuple):
    aims: Integer  # the directions for which the steering was found
    steering: Real  # to the two talkers: (2, mics, bins)
    unlearned: Real  # (2, bins): about how much of it is still the array's own
    weights: Real  # (BEAMS, mics, bins)
    array_gain: Real  # (BEAMS, bins)
    outputs: Real  # (BEAMS, bins)


def start_spatial(ring: Complex, alive: Real) -> tuple[Noise, Beams]:
    """`ring` is the transfer functions of all level directions."""
    diffuse = to_planes(loaded(scatter(ring), _DIFFUSE_LOADING).transpose(1, 2, 0))
    mics, _, _, width = diffuse.shape
    blocks = zeros(_BLOCKS, *diffuse.shape)
    blocks[0] = diffuse * _START_FRAMES
    noise = Noise(
        diffuse,
        sums=aligned(blocks[[0, 0]]),
        blocks=blocks,
        learned=np.zeros(1, np.int64),
        matrices=zeros(3, *diffuse.shape),
        factors=zeros(3, *diffuse.shape),
        level=zeros(width),
        alive=alive,
        whitened=zeros(2, mics, 2, width),
        powers=zeros(2, width),
        weights=zeros(2, width),
    )
    sizes = (2, mics, 2, width), (2, width), (BEAMS, mics, 2, width), (BEAMS, width), (BEAMS, 2, width)
    return noise, Beams(np.full(2, -1), *(zeros(*size) for size in sizes))


@stage
def hear(noise: Noise, x: Real, tuning: Tuning, step: int, changed: bool) -> None:
    """Bring the factors up to date and whiten the frame. `changed`: a microphone has died or come back."""
    blends = (1.0, 0.0, tuning.slow_shrinkage), (1 - _FAST_SHARE, _FAST_SHARE, tuning.fast_shrinkage), (0.0, 0.0, 1.0)
    for kind, due in enumerate((step % _SLOW_EVERY == 0, True, step == 0)):
        if due or changed:
            _blend(noise, *blends[kind], noise.matrices[kind])
            factorise(noise.matrices[kind], tuning.loading, noise.factors[kind])
    for kind in range(2):
        whiten(noise.factors[2 * kind], x, noise.whitened[kind])
        total_power(noise.whitened[kind], noise.powers[kind])
    level, powers = noise.level, noise.powers
    start = 1 / (step + 1) if step < _START_FRAMES else 0.0  # the level starts as a plain mean
    for k in range(0, len(level), LANES):
        floor, heard = load(level, (k,)), load(powers, (0, k)) * (1 / len(x))
        store(level, (k,), max(floor + start * (heard - floor), heard * _DEEPEST + _TINY))


@subkernel
def _blend(noise: Noise, slow: float, fast: float, diffuse: float, matrix: Real) -> None:
    """Of the three matrices, each scaled to a mean diagonal of 1."""
    sums, prior, alive = noise.sums, noise.diffuse, noise.alive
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


@stage
def form_beams(beams: Beams, steering: Steering, noise: Noise, x: Real, aims: Integer, step: int) -> None:
    """Aim at two directions, with what is known of their transfer functions."""
    for talker in range(2):
        if aims[talker] != beams.aims[talker] or step % _STEER_EVERY == _STEER_AT[talker]:
            beams.aims[talker] = aims[talker]
            steer(steering, aims[talker], noise.matrices[0], beams.steering[talker], beams.unlearned[talker])
    for beam in range(BEAMS):
        weights = beams.weights[beam]
        mvdr(noise.factors[int(beam == NIMBLE)], beams.steering[TALKER_OF[beam]], weights, beams.array_gain[beam])
        for k in range(0, x.shape[-1], LANES):
            store(beams.outputs, (beam, k), inner(weights, x, k))


@stage
def learn(noise: Noise, steering: Steering, beams: Beams, x: Real, speech: Real, sure: float, tuning: Tuning) -> None:
    """From one frame, given each bin's share of wanted speech and the probability that the first beam is on it."""
    level, weights, outputs, array_gain, mics = noise.level, noise.weights, beams.outputs, beams.array_gain, len(x)
    for k in range(0, len(level), LANES):
        share, floor, heard = load(speech, (k,)), load(level, (k,)), load(noise.powers, (0, k)) * (1 / mics)
        y, to_snr = load(outputs, (FIRST, k)), load(array_gain, (FIRST, k)) / floor
        snr = power(y) * to_snr
        other = power(load(outputs, (SECOND, k))) * load(array_gain, (SECOND, k)) / floor
        quiet = (1 - share) * (1 - share)
        store(weights, (0, k), quiet / (floor + heard))
        rate = tuning.level * max(quiet + _CREEP, min(max(2 - 2 * heard / floor, 0), 1) * 0.25)
        store(level, (k,), floor + rate * (min(heard, 30 * floor) - floor))
        mine = share * snr / (snr + other * 0.5 + _TINY)
        store(weights, (1, k), mine * mine / (floor * (1 + snr * (1 / _MOST_SNR))))
    teach(steering, beams.aims[0], sure, weights[1], x, outputs[FIRST], noise.alive)
    if beams.aims[0] != len(steering.dictionary) - 1:  # the wearer's voice hides the noise, so its matrices stand still
        _learn_noise(noise, x, weights[0], tuning.fast)


@stage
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

"""How well the sound fits each of the tracker's cells, once whitened by the noise and once by the diffuse field."""

from typing import Any, NamedTuple

import numpy as np

from gazebeam.dsp.adaptive import add_inner, total_power, whiten
from gazebeam.dsp.jit import stage, subkernel
from gazebeam.dsp.lanes import LANES, across, load, pair, power, root, splat, store, zeros
from gazebeam.methods.attend.spatial import Noise
from gazebeam.types import Real

RING, STEP_DEG = 48, 7.5
WEARER = RING
CELLS = RING + 1
EVERY = 2  # frames
EDGES = (0, 8, 24, 48, 96)  # bins of the four bands of evidence, up to 6 kHz
BANDS = len(EDGES) - 1
_REFRESH_EVERY = 16  # frames between whitenings of the whole dictionary
_STRIDE = 2 * EDGES[-1]  # of a microphone, in the whitened vectors
_SHARPNESS = 1.15  # a bin's evidence is s/(this − s), where s is the share of its energy that fits the direction


class Fit(NamedTuple):
    factor: Real  # the noise's, as it was when the steering was whitened
    steering: Real  # unit vectors, whitened by the noise and by the diffuse field: (2, CELLS, mics, bins)
    frames: Real  # the frames since the last step, likewise whitened, at unit length: (2, EVERY, mics, bins)
    salience: Real  # (EVERY, bins): how far each bin stands out from the noise
    by_cell: Real  # (2, bands, CELLS), relative to the head
    scratch: Real


def start_fit(mics: int) -> Fit:
    bins = EDGES[-1]
    vectors = zeros(mics, mics, 2, bins), zeros(2, CELLS, mics, 2, bins), zeros(2, EVERY, mics, 2, bins)
    return Fit(*vectors, zeros(EVERY, bins), zeros(2, BANDS, CELLS), zeros(bins))


@stage
def measure(fit: Fit, noise: Noise, dictionary: Real, x: Real, step: int, renew: bool) -> bool:
    """Take in a frame. Returns whether `by_cell` is new, as it is every EVERY frames."""
    if renew or step % _REFRESH_EVERY == 0:
        _refresh(fit, noise.factors, dictionary, renew or step == 0)
    slot, salience, level, powers = step % EVERY, fit.salience, noise.level, noise.powers
    _unit_whitened(fit.factor, x, fit.frames[0, slot], fit.scratch)
    _unit_whitened_from(noise.whitened[1], powers[1], fit.frames[1, slot])
    for k in range(0, salience.shape[1], LANES):
        heard = load(powers, (0, k))
        store(salience, (slot, k), heard / (heard + 2 * len(x) * load(level, (k,))))
    if slot == EVERY - 1:
        _measure_fit(fit.steering, fit.frames, salience, fit.by_cell)
    return slot == EVERY - 1


@stage
def _refresh(fit: Fit, factors: Real, dictionary: Real, diffuse_too: bool) -> None:
    factor = fit.factor
    for kind in range(int(diffuse_too), -1, -1):  # ends with the noise's factor in place
        for m in range(len(factor)):
            for n in range(m + 1):
                for k in range(0, factor.shape[-1], LANES):
                    store(factor, (m, n, k), load(factors, (2 * kind, m, n, k)))
        for cell in range(CELLS):
            _unit_whitened(factor, dictionary[cell], fit.steering[kind, cell], fit.scratch)


@subkernel
def _unit_whitened(factor: Real, vector: Real, out: Real, scratch: Real) -> None:
    whiten(factor, vector, out)
    total_power(out, scratch)
    _unit_whitened_from(out, scratch, out)


@subkernel
def _unit_whitened_from(whitened: Real, powers: Real, out: Real) -> None:
    for k in range(0, out.shape[-1], LANES):
        scale = 1 / root(load(powers, (k,)))
        for m in range(len(out)):
            store(out, (m, k), scale * load(whitened, (m, k)))


@subkernel
def _measure_fit(steering: Real, frames: Real, salience: Real, fit: Real) -> None:
    """The hottest loop of all. Two cells and both frames share each pass, and the strides are constants."""
    units, heard, mics = steering.reshape(-1), frames.reshape(-1), steering.shape[2]
    vector = mics * _STRIDE
    for kind in range(2):
        for cell in range(0, CELLS, 2):
            other = min(cell + 1, CELLS - 1)
            first, second = (kind * CELLS + cell) * vector, (kind * CELLS + other) * vector
            for band in range(BANDS):
                own = others = splat(1e-6)
                for k in range(EDGES[band], EDGES[band + 1], LANES):
                    a = b = c = d = pair(0, 0)
                    for m in range(mics):
                        at = m * _STRIDE + k
                        x, y = _flat(heard, 2 * kind * vector + at), _flat(heard, (2 * kind + 1) * vector + at)
                        u, v = _flat(units, first + at), _flat(units, second + at)
                        a, b, c, d = add_inner(a, u, x), add_inner(b, u, y), add_inner(c, v, x), add_inner(d, v, y)
                    earlier, later = load(salience, (0, k)), load(salience, (1, k))
                    own += _evidence(power(a), earlier, power(b), later)
                    others += _evidence(power(c), earlier, power(d), later)
                per_bin = np.float32(1 / (EVERY * (EDGES[band + 1] - EDGES[band])))
                fit[kind, band, cell], fit[kind, band, other] = across(own) * per_bin, across(others) * per_bin


@subkernel
def _flat(planes: Real, at: int) -> Any:
    return pair(load(planes, (at,)), load(planes, (at + _STRIDE // 2,)))


@subkernel
def _evidence(a: Any, weight_a: Any, b: Any, weight_b: Any) -> Any:
    """The weighted sum of s/(_SHARPNESS − s) for two shares, with one division."""
    over_a, over_b = _SHARPNESS - a, _SHARPNESS - b
    return (weight_a * a * over_b + weight_b * b * over_a) / (over_a * over_b)

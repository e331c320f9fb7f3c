"""How well two frames line up with each of many unit vectors."""

from typing import Any

from gazebeam.dsp.jit import inlined, subkernel
from gazebeam.dsp.simd.lanes import LANES, across, load, pair, power, splat, store
from gazebeam.dsp.simd.vectors import add_inner
from gazebeam.types import Real


@subkernel
def alignment(units: Real, frames: Real, weights: Real, bands: Real, pole: float, evidence: Real, out: Real) -> None:
    """The mean over both frames and each band's bins of weight·s/(pole − s), where s = |uᴴx|².

    u is (vectors, mics, bins) and x is (2, mics, bins), both as planes and of unit length. The weights are (2, bins).
    `bands` is (bands, bins), each bin's share of each mean. `evidence` is scratch of (vectors, bins), and `out` is
    (bands, vectors).
    """
    mics, _, bins = frames.shape[1:]
    for first in range(0, len(units), 2):  # two vectors and both frames share each pass
        second = min(first + 1, len(units) - 1)
        for k in range(0, bins, LANES):
            if mics == 4:  # the usual number, for which the loop can be unrolled
                ux, uy, vx, vy = _inner_products(units, first, second, frames, 4, k)
            else:
                ux, uy, vx, vy = _inner_products(units, first, second, frames, mics, k)
            for_x, for_y = load(weights, (0, k)), load(weights, (1, k))
            store(evidence, (first, k), _sharpened(power(ux), for_x, power(uy), for_y, pole))
            store(evidence, (second, k), _sharpened(power(vx), for_x, power(vy), for_y, pole))
    for band in range(len(bands)):
        for vector in range(len(units)):
            total = splat(0)
            for k in range(0, bins, LANES):
                total += load(bands, (band, k)) * load(evidence, (vector, k))
            out[band, vector] = 0.5 * across(total) + 1e-7


@inlined
def _inner_products(units: Real, first: int, second: int, frames: Real, mics: int, k: int) -> tuple[Any, ...]:
    ux = uy = vx = vy = pair(0, 0)
    for m in range(mics):
        x, y = load(frames, (0, m, k)), load(frames, (1, m, k))
        u, v = load(units, (first, m, k)), load(units, (second, m, k))
        ux, uy = add_inner(ux, u, x), add_inner(uy, u, y)
        vx, vy = add_inner(vx, v, x), add_inner(vy, v, y)
    return ux, uy, vx, vy


@subkernel
def _sharpened(a: Any, weight_a: Any, b: Any, weight_b: Any, pole: float) -> Any:
    """The weighted sum of s/(pole − s) for two values, with one division."""
    under_a, under_b = pole - a, pole - b
    return (weight_a * a * under_b + weight_b * b * under_a) / (under_a * under_b)

"""How well two frames line up with each of many unit vectors."""

from typing import Any

from gazebeam.dsp.jit import inlined, subkernel
from gazebeam.dsp.simd.lanes import LANES, WIDE, across, load, load_wide, pair, power, splat, splat_wide, store
from gazebeam.dsp.simd.vectors import add_inner
from gazebeam.types import Integer, Real


@subkernel
def alignment(units: Real, frames: Real, weights: Real, edges: Integer, pole: float, evidence: Real, out: Real) -> None:
    """The mean over both frames and each band's bins of weight·s/(pole − s), where s = |uᴴx|².

    u is (vectors, mics, bins) and x is (2, mics, bins), both as planes and of unit length. The weights are (2, bins),
    and `out` is (bands, vectors). The edges of the bands are whole numbers of lanes, and the bins a multiple of 16.
    `evidence` is scratch of (vectors, bins).
    """
    mics, _, bins = frames.shape[1:]
    for first in range(0, len(units), 2):  # two vectors and both frames share each pass
        second = min(first + 1, len(units) - 1)
        for k in range(0, bins, WIDE):
            if mics == 4:  # the usual number, for which the loop can be unrolled
                ux, uy, vx, vy = _inner_products(units, first, second, frames, 4, k)
            else:
                ux, uy, vx, vy = _inner_products(units, first, second, frames, mics, k)
            for_x, for_y = load_wide(weights, (0, k)), load_wide(weights, (1, k))
            store(evidence, (first, k), _sharpened(power(ux), for_x, power(uy), for_y, pole))
            store(evidence, (second, k), _sharpened(power(vx), for_x, power(vy), for_y, pole))
    for band in range(len(edges) - 1):
        per_term = 0.5 / (edges[band + 1] - edges[band])
        for vector in range(len(units)):
            total = splat(1e-6)
            for k in range(edges[band], edges[band + 1], LANES):
                total += load(evidence, (vector, k))
            out[band, vector] = across(total) * per_term


@inlined
def _inner_products(units: Real, first: int, second: int, frames: Real, mics: int, k: int) -> tuple[Any, ...]:
    ux = uy = vx = vy = pair(splat_wide(0), 0)
    for m in range(mics):
        x, y = load_wide(frames, (0, m, k)), load_wide(frames, (1, m, k))
        u, v = load_wide(units, (first, m, k)), load_wide(units, (second, m, k))
        ux, uy = add_inner(ux, u, x), add_inner(uy, u, y)
        vx, vy = add_inner(vx, v, x), add_inner(vy, v, y)
    return ux, uy, vx, vy


@subkernel
def _sharpened(a: Any, weight_a: Any, b: Any, weight_b: Any, pole: float) -> Any:
    """The weighted sum of s/(pole − s) for two values, with one division."""
    under_a, under_b = pole - a, pole - b
    return (weight_a * a * under_b + weight_b * b * under_a) / (under_a * under_b)

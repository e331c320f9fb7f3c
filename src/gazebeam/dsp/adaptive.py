"""Covariance matrices that change every frame. All arrays are planes (see `lanes`).

A matrix is (mics, mics, bins), of which the lower triangle is used; a vector is (mics, bins).
"""

from typing import Any

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.lanes import LANES, conjugate, load, pair, power, root, splat, store
from gazebeam.types import Real


@subkernel
def add_outer(covariance: Real, keep: float, vector: Real, weight: Real) -> None:
    """Γ ← keep·Γ + weight·x·xᴴ, with a real weight for each bin."""
    for m in range(len(vector)):
        for n in range(m + 1):
            for k in range(0, covariance.shape[-1], LANES):
                outer = load(vector, (m, k)) * conjugate(load(vector, (n, k)))
                store(covariance, (m, n, k), keep * load(covariance, (m, n, k)) + load(weight, (k,)) * outer)


@subkernel
def factorise(covariance: Real, loading: float, factor: Real) -> None:
    """The Cholesky factor L of Γ + loading·I, with the reciprocals of its diagonal in place of the diagonal."""
    for n in range(len(covariance)):
        for k in range(0, factor.shape[-1], LANES):
            rest = load(covariance, (n, n, k)).real + loading
            for j in range(n):
                rest -= power(load(factor, (n, j, k)))
            store(factor, (n, n, k), pair(1 / root(max(rest, loading)), 0))
        for m in range(n + 1, len(covariance)):
            for k in range(0, factor.shape[-1], LANES):
                below = load(covariance, (m, n, k))
                for j in range(n):
                    below -= load(factor, (m, j, k)) * conjugate(load(factor, (n, j, k)))
                store(factor, (m, n, k), below * load(factor, (n, n, k)).real)


@subkernel
def whiten(factor: Real, vector: Real, out: Real) -> None:
    """L⁻¹x."""
    for m in range(len(factor)):
        for k in range(0, factor.shape[-1], LANES):
            rest = load(vector, (m, k))
            for j in range(m):
                rest -= load(factor, (m, j, k)) * load(out, (j, k))
            store(out, (m, k), rest * load(factor, (m, m, k)).real)


@subkernel
def mvdr(factor: Real, steering: Real, weights: Real, array_gain: Real) -> None:
    """w = Γ⁻¹d/q and q = dᴴΓ⁻¹d."""
    whiten(factor, steering, weights)
    total_power(weights, array_gain)
    for m in range(len(factor) - 1, -1, -1):
        for k in range(0, factor.shape[-1], LANES):
            rest = load(weights, (m, k)) * (1 / load(array_gain, (k,)))
            for j in range(m + 1, len(factor)):
                rest -= conjugate(load(factor, (j, m, k))) * load(weights, (j, k))
            store(weights, (m, k), rest * load(factor, (m, m, k)).real)


@subkernel
def total_power(vector: Real, out: Real) -> None:
    """‖x‖², kept above zero."""
    for k in range(0, len(out), LANES):
        total = splat(1e-24)
        for m in range(len(vector)):
            total += power(load(vector, (m, k)))
        store(out, (k,), total)


@subkernel
def inner(a: Real, b: Real, k: int) -> Any:
    """aᴴb for the lanes from bin k."""
    total = pair(0, 0)
    for m in range(len(a)):
        total = add_inner(total, load(a, (m, k)), load(b, (m, k)))
    return total


@subkernel
def add_inner(total: Any, a: Any, b: Any) -> Any:
    """total + a*·b, in the order that makes four fused multiply-adds."""
    return pair(total.real + a.real * b.real + a.imag * b.imag, total.imag + a.real * b.imag - a.imag * b.real)

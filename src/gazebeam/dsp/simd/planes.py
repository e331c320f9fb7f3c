"""The layout of arrays for lanes: float32, with the last axis padded, and complex values split into two planes.

Complex (..., bins) becomes real (..., 2, padded bins). Docstrings give a shape as that of the complex array.
"""

import math
from typing import Any

import numpy as np

from gazebeam.dsp.jit import lean_kernel
from gazebeam.dsp.simd.lanes import LANES
from gazebeam.types import Complex, Real

_LINE = 64  # bytes in a cache line


def padded(count: int) -> int:
    """The next whole number of lanes."""
    return -(-count // LANES) * LANES


def zeros(*size: int, dtype: Any = np.float32) -> Real:
    """An array that starts on a cache line. In numpy's own arrays, every other load of lanes may straddle two."""
    count = math.prod(size)
    spare = np.zeros(count + _LINE, dtype)
    return spare[-spare.ctypes.data % _LINE // spare.itemsize :][:count].reshape(size)


def aligned(values: Real, dtype: Any = np.float32) -> Real:
    copy = zeros(*values.shape, dtype=dtype)
    copy[...] = values
    return copy


def to_planes(values: Complex, width: int | None = None, bins: int | None = None) -> Real:
    """(..., bins) as (..., 2, width), padded with zeros. If `bins` is given, only so many are taken."""
    rows = np.ascontiguousarray(values, np.complex64).reshape(-1, values.shape[-1])
    bins = bins or rows.shape[1]
    width = width or padded(bins)
    planes = np.empty((*values.shape[:-1], 2, width), np.float32)
    _split(rows, bins, planes.reshape(-1, 2, width))
    return planes


def from_planes(planes: Real, bins: int) -> Complex:
    values = np.empty((*planes.shape[:-2], bins), np.complex64)
    join(planes.reshape(-1, *planes.shape[-2:]), 1.0, bins, values.reshape(-1, bins))
    return values


def to_triangle(matrices: Complex, width: int | None = None) -> Real:
    """Hermitian (bins, mics, mics) as the planes of their lower triangles, row after row: (terms, bins)."""
    rows, columns = np.tril_indices(matrices.shape[-1])
    return to_planes(matrices[:, rows, columns].T, width)


def from_triangle(planes: Real, bins: int) -> Complex:
    mics = math.isqrt(2 * len(planes))
    rows, columns = np.tril_indices(mics)
    matrices = np.zeros((bins, mics, mics), np.complex64)
    matrices[:, columns, rows] = from_planes(planes, bins).T.conj()
    matrices[:, rows, columns] = from_planes(planes, bins).T
    return matrices


@lean_kernel
def _split(values: Complex, bins: int, planes: Real) -> None:
    """The first bins of complex (rows, bins) into planes, whose other bins become zero."""
    for row in range(len(values)):
        for k in range(bins):
            planes[row, 0, k] = values[row, k].real
            planes[row, 1, k] = values[row, k].imag
        for k in range(bins, planes.shape[-1]):
            planes[row, 0, k] = planes[row, 1, k] = 0


@lean_kernel
def join(planes: Real, factor: float, bins: int, out: Complex) -> None:
    """The first bins of (rows, bins) planes, times a factor, into the first bins of a complex array."""
    scale = np.float32(factor)
    for row in range(len(planes)):
        for k in range(bins):
            out[row, k] = complex(scale * planes[row, 0, k], scale * planes[row, 1, k])

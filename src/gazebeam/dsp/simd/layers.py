"""The layers of a small network, for one step at a time."""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.lanes import LANES, load, maximum, splat, store
from gazebeam.dsp.simd.nonlinear import logistic, tanh
from gazebeam.dsp.simd.planes import aligned
from gazebeam.types import Real

AT_ONCE = 4 * LANES  # outputs of a matrix-vector product that are summed at once
TALL = 6  # likewise of a product over cells


def row_width(cells: int) -> int:
    """To which the rows of a product over cells are padded."""
    return -(-cells // (2 * LANES)) * 2 * LANES


def pack_over_cells(weight: Real, bias: Real, cells: int) -> tuple[Real, Real]:
    """(outputs, inputs) and (outputs, cells or 1), in the order of reading and padded to a multiple of TALL outputs."""
    bias = np.pad(bias, ((0, -len(bias) % TALL), (0, row_width(cells) - bias.shape[1])), "edge")
    return _in_blocks(weight, TALL, np.float32), aligned(bias)


def pack_dense(weight: Real, bias: Real) -> tuple[Real, float]:
    """Each of these weights is used once a step, so reading them is the cost. In 16 bits they fit the cache."""
    matrix = np.hstack([bias, weight])
    scale = float(np.abs(matrix).max()) / np.iinfo(np.int16).max or 1.0
    return _in_blocks(np.rint(matrix / scale), AT_ONCE, np.int16), scale


def _in_blocks(matrix: Real, size: int, dtype: type) -> Real:
    whole = np.pad(matrix, ((0, -len(matrix) % size), (0, 0)))
    return aligned(whole.reshape(-1, size, matrix.shape[1]).transpose(0, 2, 1), dtype)


@subkernel
def dense_over_cells(weights: Real, bias: Real, inputs: Real, out: Real, least: float) -> None:
    """max(W·x + b, least) for each column of (inputs, cells), with W and b from `pack_over_cells`."""
    for block in range(len(weights)):
        row = block * TALL
        for left in range(0, inputs.shape[1], 2 * LANES):  # twelve sums keep the processor's multipliers busy
            right = left + LANES
            a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
            for n in range(len(inputs)):
                x, y = load(inputs, (n, left)), load(inputs, (n, right))
                a0, b0 = a0 + weights[block, n, 0] * x, b0 + weights[block, n, 0] * y
                a1, b1 = a1 + weights[block, n, 1] * x, b1 + weights[block, n, 1] * y
                a2, b2 = a2 + weights[block, n, 2] * x, b2 + weights[block, n, 2] * y
                a3, b3 = a3 + weights[block, n, 3] * x, b3 + weights[block, n, 3] * y
                a4, b4 = a4 + weights[block, n, 4] * x, b4 + weights[block, n, 4] * y
                a5, b5 = a5 + weights[block, n, 5] * x, b5 + weights[block, n, 5] * y
            for k, sums in ((left, (a0, a1, a2, a3, a4, a5)), (right, (b0, b1, b2, b3, b4, b5))):
                for offset in range(TALL):
                    place = (row + offset, k)
                    store(out, place, maximum(sums[offset] + load(bias, place), least))


@subkernel
def dense(weights: Real, scale: float, vector: Real, out: Real) -> None:
    """W·x + b, with the weights and their scale from `pack_dense`. `out` is padded to a multiple of AT_ONCE."""
    for block in range(len(weights)):
        a0, a1 = load(weights, (block, 0, 0)), load(weights, (block, 0, LANES))
        a2, a3 = load(weights, (block, 0, 2 * LANES)), load(weights, (block, 0, 3 * LANES))
        for n in range(len(vector)):
            a0 += vector[n] * load(weights, (block, n + 1, 0))
            a1 += vector[n] * load(weights, (block, n + 1, LANES))
            a2 += vector[n] * load(weights, (block, n + 1, 2 * LANES))
            a3 += vector[n] * load(weights, (block, n + 1, 3 * LANES))
        sums = (a0, a1, a2, a3)
        for part in range(len(sums)):
            store(out, (block * AT_ONCE + part * LANES,), scale * sums[part])


@subkernel
def lstm(gates: Real, cell: Real, out: Real) -> None:
    """One step, from the gates' inputs. The gates are in torch's order: input, forget, candidate, output."""
    size = len(cell)
    for n in range(0, size, LANES):
        kept = logistic(load(gates, (size + n,))) * load(cell, (n,))
        value = kept + logistic(load(gates, (n,))) * tanh(load(gates, (2 * size + n,)))
        store(cell, (n,), value)
        store(out, (n,), logistic(load(gates, (3 * size + n,))) * tanh(value))

"""A recurrent network over a row of cells, which are frequency bands or directions.

    each cell with its two neighbours → embedding ─────────────────────────┬→ an LSTM for each cell → outputs
                                           └→ summary → one LSTM → context ┘

All cells share their weights, so the network learns from little data and its cell layers stay in the cache.
`training.network` is the same network in torch.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.lanes import LANES, aligned, load, padded, splat, store, zeros
from gazebeam.dsp.nonlinear import logistic, tanh
from gazebeam.types import Integer, Real

_WIDE = 8 * LANES  # outputs of a matrix-vector product that are summed at once
_TALL = 4  # likewise of a product over cells


class Shape(NamedTuple):
    cells: int
    features: int  # of each cell
    shared: int  # features of the whole
    embedding: int
    summarised: int  # how many of the embedding's channels go into the summary
    summary: int
    memory: int  # of the one LSTM; a multiple of 16
    context: int
    cell_memory: int
    outputs: int
    ring: int = 0  # if set, so many cells lie on a ring, and the summary and context are the same for all cells

    def neighbours(self) -> Integer:
        """(2, cells). A cell that lacks a neighbour stands in for it."""
        cell = np.arange(self.cells)
        if self.ring:
            return np.where(cell < self.ring, [(cell - 1) % self.ring, (cell + 1) % self.ring], cell)
        return np.clip([cell - 1, cell + 1], 0, self.cells - 1)

    def layers(self) -> dict[str, tuple[int, int]]:
        """The outputs and inputs of each matrix. An LSTM's takes its input and then its state."""
        places, both = 1 if self.ring else self.cells, self.embedding + self.context
        return {
            "embed": (self.embedding, 3 * self.features),
            "summarise": (self.summary, self.summarised * places + self.shared),
            "remember": (4 * self.memory, self.summary + self.memory),
            "inform": (self.context * places, self.memory),
            "recur": (4 * self.cell_memory, both + self.cell_memory),
            "decide": (self.outputs, both + self.cell_memory),
        }

    def biases(self) -> dict[str, tuple[int, int]]:
        """The outputs and cells of each bias. Bands differ from each other, but directions on a ring do not."""
        own = {"embed", "decide"} if not self.ring else set()
        return {name: (outputs, self.cells if name in own else 1) for name, (outputs, _) in self.layers().items()}


class CellNetwork(NamedTuple):
    """Weights in the order of reading, and the state."""

    cell_weights: tuple[Real, Real, Real]  # embed, recur and decide: (blocks, inputs, _TALL)
    cell_biases: tuple[Real, Real, Real]  # (outputs, cells)
    wide_weights: tuple[Real, Real, Real]  # summarise, remember and inform, in int16: (blocks, bias and inputs, _WIDE)
    wide_scales: tuple[float, float, float]
    neighbours: Integer
    features: Real  # (3·features, cells), of which the caller fills the first third
    summary: Real  # the input of summarise, of which the caller fills the start with the shared features
    whole: Real  # the summary, then the one LSTM's output
    whole_cell: Real
    stack: Real  # (embedding, context and the LSTMs' output, cells)
    stack_cell: Real
    scratch: Real
    outputs: Real  # (outputs, cells)
    shape: Shape


def build_network(shape: Shape, weights: Mapping[str, Real]) -> CellNetwork:
    """From "NAME.weight" and "NAME.bias" for each of `shape.layers()`."""
    width = padded(shape.cells)

    def blocks(matrix: Real, size: int, dtype: type = np.float32) -> Real:
        whole = np.pad(matrix, ((0, -len(matrix) % size), (0, 0)))
        return aligned(whole.reshape(-1, size, matrix.shape[1]).transpose(0, 2, 1), dtype)

    def cell_bias(name: str) -> Real:
        bias = weights[f"{name}.bias"]
        return aligned(np.pad(bias, ((0, -len(bias) % _TALL), (0, width - bias.shape[1])), "edge"))

    def wide(name: str) -> tuple[Real, float]:
        """Each of these weights is used once a step, so reading them is the cost. In 16 bits they fit the cache."""
        matrix = np.hstack([weights[f"{name}.bias"], weights[f"{name}.weight"]])
        scale = float(np.abs(matrix).max()) / np.iinfo(np.int16).max or 1.0
        return blocks(np.rint(matrix / scale), _WIDE, np.int16), scale

    embed, recur, decide = (blocks(weights[f"{name}.weight"], _TALL) for name in ("embed", "recur", "decide"))
    summarise, remember, inform = map(wide, ("summarise", "remember", "inform"))
    layers = shape.layers()
    return CellNetwork(
        (embed, recur, decide),
        (cell_bias("embed"), cell_bias("recur"), cell_bias("decide")),
        (summarise[0], remember[0], inform[0]),
        (summarise[1], remember[1], inform[1]),
        shape.neighbours().astype(np.uint32),
        features=zeros(3 * shape.features, width),
        summary=zeros(layers["summarise"][1]),
        whole=zeros(layers["remember"][1]),
        whole_cell=zeros(shape.memory),
        stack=zeros(layers["recur"][1], width),
        stack_cell=zeros(shape.cell_memory * width),
        scratch=zeros(max(4 * shape.cell_memory * width, *(outputs + _WIDE for outputs, _ in layers.values()))),
        outputs=zeros(len(decide) * _TALL, width),
        shape=shape,
    )


@subkernel
def step_network(net: CellNetwork) -> None:
    shape, features, stack = net.shape, net.features, net.stack
    scratch, summary, whole = net.scratch, net.summary, net.whole
    cells, width, neighbours = shape.cells, stack.shape[1], net.neighbours
    for side in range(2):
        for row in range(shape.features):
            for cell in range(cells):
                features[(side + 1) * shape.features + row, cell] = features[row, neighbours[side, cell]]
    _over_cells(net.cell_weights[0], net.cell_biases[0], features, stack, 0.0)

    for row in range(shape.summarised):
        if shape.ring:
            largest = np.float32(0)
            for cell in range(cells):
                largest = max(largest, stack[row, cell])
            summary[shape.shared + row] = largest
        else:
            for cell in range(cells):
                summary[shape.shared + row * cells + cell] = stack[row, cell]
    _times_vector(net.wide_weights[0], net.wide_scales[0], summary, scratch)
    for n in range(shape.summary):
        whole[n] = max(scratch[n], 0)
    _times_vector(net.wide_weights[1], net.wide_scales[1], whole, scratch)
    _lstm(scratch, net.whole_cell, whole[shape.summary :])
    _times_vector(net.wide_weights[2], net.wide_scales[2], whole[shape.summary :], scratch)
    for row in range(shape.context):
        for cell in range(cells):
            stack[shape.embedding + row, cell] = scratch[row if shape.ring else row * cells + cell]

    gates = scratch[: 4 * shape.cell_memory * width].reshape(4 * shape.cell_memory, width)
    _over_cells(net.cell_weights[1], net.cell_biases[1], stack, gates, -np.inf)
    _lstm(scratch, net.stack_cell, stack.reshape(-1)[(shape.embedding + shape.context) * width :])
    _over_cells(net.cell_weights[2], net.cell_biases[2], stack, net.outputs, -np.inf)


@subkernel
def _over_cells(weights: Real, bias: Real, inputs: Real, out: Real, least: float) -> None:
    """max(W·x + b, least) for each cell."""
    width = inputs.shape[1]
    for block in range(len(weights)):
        row = block * _TALL
        for k in range(0, width, 2 * LANES):
            other = min(k + LANES, width - LANES)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            for n in range(len(inputs)):
                x, y = load(inputs, (n, k)), load(inputs, (n, other))
                w0, w1, w2, w3 = weights[block, n, 0], weights[block, n, 1], weights[block, n, 2], weights[block, n, 3]
                a0, a1, a2, a3 = a0 + w0 * x, a1 + w1 * x, a2 + w2 * x, a3 + w3 * x
                b0, b1, b2, b3 = b0 + w0 * y, b1 + w1 * y, b2 + w2 * y, b3 + w3 * y
            for place, sums in ((k, (a0, a1, a2, a3)), (other, (b0, b1, b2, b3))):
                for offset in range(_TALL):
                    store(out, (row + offset, place), max(sums[offset] + load(bias, (row + offset, place)), least))


@subkernel
def _times_vector(weights: Real, scale: float, vector: Real, out: Real) -> None:
    for block in range(len(weights)):
        a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = splat(0)
        for n in range(len(vector) + 1):
            x = vector[n - 1] if n else np.float32(1)
            a0, a1 = a0 + x * load(weights, (block, n, 0)), a1 + x * load(weights, (block, n, LANES))
            a2, a3 = a2 + x * load(weights, (block, n, 2 * LANES)), a3 + x * load(weights, (block, n, 3 * LANES))
            a4, a5 = a4 + x * load(weights, (block, n, 4 * LANES)), a5 + x * load(weights, (block, n, 5 * LANES))
            a6, a7 = a6 + x * load(weights, (block, n, 6 * LANES)), a7 + x * load(weights, (block, n, 7 * LANES))
        for part, total in enumerate((a0, a1, a2, a3, a4, a5, a6, a7)):
            store(out, (block * _WIDE + part * LANES,), scale * total)


@subkernel
def _lstm(gates: Real, cell: Real, out: Real) -> None:
    """The gates are in torch's order: input, forget, candidate, output."""
    size = len(cell)
    for n in range(0, size, LANES):
        kept = logistic(load(gates, (size + n,))) * load(cell, (n,))
        value = kept + logistic(load(gates, (n,))) * tanh(load(gates, (2 * size + n,)))
        store(cell, (n,), value)
        store(out, (n,), logistic(load(gates, (3 * size + n,))) * tanh(value))

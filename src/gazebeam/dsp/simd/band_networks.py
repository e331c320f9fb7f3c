"""One small network for each frequency band, all run side by side."""

import numpy as np

from gazebeam.dsp.jit import kernel, subkernel
from gazebeam.dsp.simd.lanes import LANES, load, maximum, minimum, splat, store
from gazebeam.dsp.simd.nonlinear import tanh
from gazebeam.dsp.simd.planes import zeros
from gazebeam.types import Real


class BandNetworks:
    """`hidden` is (bands, features + 1, nodes) and `output` (bands, nodes + 1), each with its bias last."""

    def __init__(self, hidden: Real, output: Real) -> None:
        self._hidden = _side_by_side(hidden.transpose(2, 1, 0))
        self._output = _side_by_side(output.T)

    def logits(self, features: Real, largest: float = np.inf) -> Real:
        """(frames, features, bands) to the input of each band's logistic output, (frames, bands), within ±largest."""
        logits = np.empty((len(features), features.shape[-1]), np.float32)
        _logits(np.ascontiguousarray(features, np.float32), self._hidden, self._output, largest, logits)
        return logits


def _side_by_side(values: Real) -> Real:
    """(..., bands) as (groups, ..., LANES), so that the weights of a group of bands lie together."""
    bands = values.shape[-1]
    groups = zeros(-(-bands // LANES), *values.shape[:-1], LANES)
    for group, start in zip(groups, range(0, bands, LANES), strict=True):
        group[..., : bands - start] = values[..., start : start + LANES]
    return groups


@kernel
def _logits(features: Real, hidden: Real, output: Real, largest: float, logits: Real) -> None:
    frames, count, bands = features.shape
    rows = np.zeros((count + 2, LANES), np.float32)  # a group's features, a 1 for the bias, and its result
    for k in range(LANES):
        rows[count, k] = 1
    for group in range(len(hidden)):
        start = group * LANES
        width = min(LANES, bands - start)
        for frame in range(frames):
            for feature in range(count):
                for k in range(width):
                    rows[feature, k] = features[frame, feature, np.uint64(start + k)]
            _run_group(hidden[group], output[group], largest, rows)
            for k in range(width):
                logits[frame, np.uint64(start + k)] = rows[count + 1, k]


@subkernel
def _run_group(hidden: Real, output: Real, largest: float, rows: Real) -> None:
    nodes, inputs, _ = hidden.shape
    total = load(output, (nodes, 0))
    for node in range(0, nodes, 4):  # there are four nodes a feature
        a = b = c = d = splat(0)
        for row in range(inputs):
            x = load(rows, (row, 0))
            a += x * load(hidden, (node, row, 0))
            b += x * load(hidden, (node + 1, row, 0))
            c += x * load(hidden, (node + 2, row, 0))
            d += x * load(hidden, (node + 3, row, 0))
        total += tanh(a) * load(output, (node, 0)) + tanh(b) * load(output, (node + 1, 0))
        total += tanh(c) * load(output, (node + 2, 0)) + tanh(d) * load(output, (node + 3, 0))
    store(rows, (inputs, 0), maximum(minimum(total, largest), -largest))

"""Fitting a network with one tanh layer in each frequency band. They are small enough for NumPy."""

import numpy as np

from gazebeam.methods.estimators import NODES_A_FEATURE
from gazebeam.types import Real

_BATCH = 128
_LEARNING_RATE = 0.02
_MOMENTUM = 0.9  # Adam's usual β₁
_SCALE_MEMORY = 0.999  # and β₂


def fit_networks(features: Real, wanted: Real, steps: int) -> tuple[Real, Real]:
    """Least squares by backpropagation with Adam, for all bands at once. Returns weights for `BandNetworks`.

    `features` is (frames, features, bands), and `wanted` is (frames, bands), from 0 to 1.
    """
    rng = np.random.default_rng(0)
    frames, count, bands = features.shape
    mean = features.mean(axis=0, dtype=float).T
    scale = np.maximum(features.std(axis=0, dtype=float).T, 1e-3)
    inputs = np.ones((frames, bands, count + 1), np.float32)
    inputs[..., :-1] = (features.transpose(0, 2, 1) - mean.astype(np.float32)) / scale.astype(np.float32)
    nodes = NODES_A_FEATURE * count
    hidden = rng.normal(0, 1 / np.sqrt(count), (bands, count + 1, nodes)).astype(np.float32)
    output = rng.normal(0, 0.3 / np.sqrt(nodes), (bands, nodes + 1)).astype(np.float32)
    moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in (hidden, output)]
    for step in range(1, steps + 1):
        batch = rng.integers(frames, size=_BATCH)
        gradients = _gradients(inputs[batch].transpose(1, 0, 2), wanted[batch].T, hidden, output)
        rate = _LEARNING_RATE * np.cos(np.pi / 2 * step / steps) ** 2
        rate = float(rate * np.sqrt(1 - _SCALE_MEMORY**step) / (1 - _MOMENTUM**step))  # Adam's correction of bias
        for weights, gradient, (first, second) in zip((hidden, output), gradients, moments, strict=True):
            first += (1 - _MOMENTUM) * (gradient - first)
            second += (1 - _SCALE_MEMORY) * (gradient**2 - second)
            weights -= rate * first / (np.sqrt(second) + 1e-8)
    hidden[:, :-1] /= scale[..., None]  # so that the networks take the features as they are
    hidden[:, -1] -= np.einsum("bf,bfn->bn", mean, hidden[:, :-1])
    return hidden, output


def forward(inputs: Real, hidden: Real, output: Real) -> tuple[Real, Real]:
    """The hidden nodes and the logits, for (bands, batch, features + 1) inputs that end in 1."""
    nodes = np.tanh(inputs @ hidden)
    return nodes, (nodes @ output[:, :-1, None])[..., 0] + output[:, -1:]


def _gradients(inputs: Real, wanted: Real, hidden: Real, output: Real) -> tuple[Real, Real]:
    """Of the squared error, for the hidden and the output weights."""
    nodes, logits = forward(inputs, hidden, output)
    estimate = 0.5 + 0.5 * np.tanh(logits / 2)  # the logistic function, without overflow
    error = (estimate - wanted) * estimate * (1 - estimate)
    of_output = np.column_stack([(error[:, None] @ nodes)[:, 0], error.sum(axis=1)])
    of_hidden = (inputs * error[..., None]).transpose(0, 2, 1) @ (1 - nodes**2) * output[:, None, :-1]
    return of_hidden, of_output

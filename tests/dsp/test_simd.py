"""Each operation on lanes against NumPy, both compiled and as the Python that it is."""

import numba
import numpy as np
import pytest
from scipy.special import expit

from gazebeam.dsp.simd import alignment, bands, layers, matrices, nonlinear, vectors
from gazebeam.dsp.simd.planes import from_planes, from_triangle, to_planes, to_triangle, zeros

MICS, BINS = 3, 16
rng = np.random.default_rng(0)


def gaussian(*shape):
    return rng.normal(size=(*shape, 2)).view(complex)[..., 0]


X, D, START = gaussian(3, MICS, BINS)
S, T, U = gaussian(3, BINS)
W = rng.uniform(0.5, 2, BINS).astype(np.float32)
ROWS = np.array([2.0, 0.0, -1.0])
ROOT = gaussian(BINS, MICS, MICS)
MATRIX = ROOT @ ROOT.conj().swapaxes(1, 2) + 0.1 * np.eye(MICS)


def is_complex(value):
    return isinstance(value, np.ndarray) and np.iscomplexobj(value)


@pytest.fixture(params=["compiled", "python"])
def run(request):
    """Calls an operation. Complex arguments become planes, and the last argument comes back."""

    def call(operation, *arguments):
        given = [to_planes(one) if is_complex(one) else one for one in arguments]
        (numba.njit(operation) if request.param == "compiled" else operation)(*given)
        return from_planes(given[-1], BINS) if is_complex(arguments[-1]) else given[-1]

    return call


def squared(values):
    return np.abs(values) ** 2


def close(found, expected, tolerance=2e-5):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("clear", (START,), 0 * X),
        ("copy", (X, START), X),
        ("accumulate", (0.5, -2.0, X, START), 0.5 * START - 2 * X),
        ("add_weighted", (W, X, START), START + W * X),
        ("weigh", (W, X, START), W * X),
        ("scale_rows", (ROWS, X), ROWS[:, None] * X),
        ("multiply", (X, D, START), X * D),
        ("multiply_conjugate", (X, D, START), X * D.conj()),
        ("add_conjugate_times", (W, S, X, START), START + W * S * X.conj()),
        ("residual_correlation", (W, X, D, S, START), W * (X - D * S) * S.conj()),
        ("normalise", (X, START), X / np.linalg.norm(X, axis=0)),
        ("inner", (D, X, S), (D.conj() * X).sum(axis=0)),
        ("inner_power", (D, X, zeros(BINS)), squared((D.conj() * X).sum(axis=0))),
        ("signal_power", (S, zeros(BINS)), squared(S)),
        ("difference_power", (S, T, zeros(BINS)), squared(S - T)),
        ("total_power", (X, zeros(BINS)), squared(X).sum(axis=0)),
        ("prediction_error", (S, T, U, zeros(BINS)), squared(S * U - T * T) / (squared(S * U) + squared(T * T))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vectors(run, name, arguments, expected):
    close(run(getattr(vectors, name), *arguments), expected)


@pytest.mark.parametrize("compile_", [numba.njit, lambda operation: operation])
def test_correlation(compile_):
    assert compile_(vectors.correlation)(to_planes(S), to_planes(T), W) == pytest.approx(W @ (S * T.conj()), rel=1e-5)


def test_building_matrices(run):
    matrix = to_triangle(MATRIX)
    close(from_triangle(run(matrices.outer, X, W, 0 * matrix), BINS), np.einsum("k,mk,nk->kmn", W, X, X.conj()))
    close(run(matrices.trace, matrix, MICS, zeros(BINS)), np.einsum("kmm->k", MATRIX).real)
    close(run(matrices.add_product, matrix, X, START), START + np.einsum("kmn,nk->mk", MATRIX, X))
    close(from_triangle(run(matrices.add_diagonal, ROWS, matrix), BINS), MATRIX + np.diag(ROWS))


def test_solving_with_matrices(run):
    loaded = MATRIX + 0.01 * np.eye(MICS)
    factor = run(matrices.factorise, to_triangle(MATRIX), MICS, 0.01, to_triangle(0 * MATRIX))
    solved = np.einsum("kmn,nk->mk", np.linalg.inv(loaded), D)
    gain = (D.conj() * solved).sum(axis=0).real
    close(
        run(matrices.whiten, factor, X, START),
        np.einsum("kmn,nk->mk", np.linalg.inv(np.linalg.cholesky(loaded)), X),
        2e-4,
    )
    close(run(matrices.solve, factor, D, START), solved, 2e-4)
    close(run(matrices.mvdr, factor, D, weights := zeros(MICS, 2, BINS), zeros(BINS)), gain, 2e-4)
    close(from_planes(weights, BINS), solved / gain, 2e-4)


@pytest.mark.parametrize("mics", [3, 4])
def test_alignment(run, mics):
    units, frames = (
        one / np.linalg.norm(one, axis=1, keepdims=True) for one in (gaussian(5, mics, 32), gaussian(2, mics, 32))
    )
    weights = rng.random((2, 32), np.float32)
    share = squared(np.einsum("vmk,tmk->vtk", units.conj(), frames))
    evidence = weights * share / (1.15 - share)
    shares = np.repeat(np.diag([1 / 8, 1 / 24]), [8, 24], axis=1).astype(np.float32)
    found = run(alignment.alignment, units, frames, weights, shares, 1.15, zeros(5, 32), zeros(2, 5))
    close(found, [evidence[..., :8].mean(axis=(1, 2)), evidence[..., 8:].mean(axis=(1, 2))])


def test_bands(run):
    weights = np.array([np.interp(range(21), np.geomspace(1, 21, 16) - 1, one) for one in np.eye(16)])
    made, by_bin, by_band = bands.make_bands(weights, 32), rng.random((5, 32), "f"), rng.random((2, 16), "f")
    close(run(bands.regroup, made.to_bands, by_bin, zeros(5, 16)), by_bin[:, :21] @ weights.T)
    close(run(bands.regroup, made.to_bins, by_band, zeros(2, 32))[:, :21], by_band @ weights)


def test_layers(run):
    weight, bias, inputs = rng.normal(size=(7, 5)), rng.normal(size=(7, 20)), rng.normal(size=(5, 32)).astype("f")
    run(layers.dense_over_cells, *layers.pack_over_cells(weight, bias, 20), inputs, out := zeros(12, 32), 0.0)
    close(out[:7, :20], np.maximum(weight @ inputs[:, :20] + bias, 0))
    found = run(layers.dense, *layers.pack_dense(weight, bias[:, :1]), inputs[:, 0].copy(), zeros(layers.AT_ONCE))
    close(found[:7], weight @ inputs[:, 0] + bias[:, 0], 1e-3)

    gates, cell = 3 * rng.normal(size=(4, 16)).astype("f"), rng.normal(size=16).astype("f")
    expected = expit(gates[3]) * np.tanh(expit(gates[1]) * cell + expit(gates[0]) * np.tanh(gates[2]))
    close(run(layers.lstm, gates.ravel(), cell, zeros(16)), expected, 3e-4)


@pytest.mark.parametrize("compile_", [numba.njit, lambda operation: operation])
def test_nonlinear_functions_of_plain_numbers(compile_):
    values = np.linspace(-12, 12, 49)
    close(list(map(compile_(nonlinear.tanh), values)), np.tanh(values), 1e-4)
    close(list(map(compile_(nonlinear.logistic), values)), expit(values), 1e-4)
    close(list(map(compile_(nonlinear.soft_log), np.exp(values))), 2 * np.sinh(values / 8))

"""Functions of lanes that the processor has no instruction for."""

from typing import Any

from gazebeam.dsp.jit import kernel


@kernel
def tanh(x: Any) -> Any:
    """Lambert's continued fraction to the seventh order, which is within 1e-4 everywhere."""
    x = max(min(x, 4.97), -4.97)
    square = x * x
    return (
        x
        * (135135 + square * (17325 + square * (378 + square)))
        / (135135 + square * (62370 + square * (3150 + square * 28)))
    )

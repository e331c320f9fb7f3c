"""Muon (Jordan et al. 2024) in float32. torch's own works in bfloat16, which most processors only emulate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.92
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_LIKE_ADAM = 0.2  # the size of a step's elements, so that one learning rate serves both


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's step made nearly orthogonal."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                step = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM)) * (_LIKE_ADAM * max(matrix.shape) ** 0.5)
                matrix.data.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step, alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix

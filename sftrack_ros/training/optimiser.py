"""Muon for the compact model, which learns far more per sample with it than with AdamW alone."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.AdamW):
    """AdamW, except that the steps of groups marked `orthogonal` are orthogonalised momentum (Jordan et al., 2024).

    Torch's own Muon takes no convolution kernels, and no other parameters beside its matrices.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in group["params"] if group.get("orthogonal") else ():
                    if weight.grad is not None:
                        self._step_matrix(weight, weight.grad, group["lr"], group["weight_decay"])
                        weight.grad = None  # so that AdamW passes it over
        super().step()
        return loss

    def _step_matrix(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:
            state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
        matrix = gradient.lerp(state["momentum"].lerp_(gradient, 0.05), 0.95).flatten(1)
        step = _orthogonalised(matrix) if len(matrix) <= matrix.shape[1] else _orthogonalised(matrix.T).T
        weight.mul_(1 - rate * decay).sub_(step.reshape(weight.shape), alpha=0.2 * rate * max(matrix.shape) ** 0.5)


def _orthogonalised(wide: Tensor) -> Tensor:
    wide = wide / (wide.norm() + 1e-7)
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide

"""The projected gradient ascent that co-teaching and generation share."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from botorch_ict.utils.adam import Adam, cosine

Objective = Callable[[Tensor], Tensor]


def value_and_gradient(objective: Objective, X: Tensor) -> tuple[Tensor, Tensor]:
    """The `n` values of a row-wise objective at `n x d` points, and its finite gradients."""
    with torch.enable_grad():
        X = X.detach().requires_grad_()
        values = objective(X)
        if not values.requires_grad:
            return values, torch.zeros_like(X)
        (gradient,) = torch.autograd.grad(values.sum(), X, materialize_grads=True)
    return values.detach(), gradient.nan_to_num(0.0, 0.0, 0.0)


def ascend(
    objective: Objective,
    start: Tensor,
    *,
    steps: int,
    rate: Tensor | float,
    project: Callable[[Tensor], Tensor] | None = None,
    anneal: bool = False,
) -> Iterator[Tensor]:
    """Climb from all starts together with Adam, and yield the `n x d` points after each step.

    Args:
        objective: Maps `n x d` points to `n` values, row by row. It may change between steps.
        start: `n x d` points.
        steps: How many steps to take.
        rate: The size of a step, which broadcasts to `n x d`. Zero holds an entry still.
        project: Maps points into the feasible set.
        anneal: Let the rate fall to zero along a cosine, so that the walks settle.
    """
    X = start.detach()
    move = X.new_zeros(X.shape)
    tiny = torch.finfo(X.dtype).tiny
    adam = Adam([move], eps=math.sqrt(tiny))  # Any larger, and the objective's units would matter.
    for step in range(steps):
        size = rate * cosine(step / steps) if anneal else rate
        slope = value_and_gradient(objective, X)[1] * rate
        if project is not None:
            # Adam rescales each column. Fed the part of a gradient that points out of the set,
            # it would stall short of the optimum, so it gets only the part that can be followed.
            length = 100 * slope.abs().amax(-1, keepdim=True).clamp_min(tiny)
            probe = project(X + rate * slope / length) - X
            slope = (probe / rate).nan_to_num(0.0, 0.0, 0.0) * length
        adam.step([-slope.contiguous()], 1.0)
        X = X + size * move
        move.zero_()
        if project is not None:
            X = project(X)
        yield X

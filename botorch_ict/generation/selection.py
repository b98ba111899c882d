"""Choose a batch from a pool: distinct, varied, and within a budget."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from botorch_ict.generation.problem import Pool, Problem
from botorch_ict.space.domain import Domain

SEPARATION = 0.01


class Batch:
    """A batch that grows greedily. Any two designs differ in a discrete input or by 1% of a range.

    Args:
        domain: The space.
        cost: Maps `k x d` designs to `k` costs, if there is a budget.
        budget: The most that the batch may cost.
        pending: `p x d` designs to keep as far from as those of the batch.
        listed: The designs are the user's own, so any difference makes them distinct.

    Attributes:
        X: The designs so far.
        left: What remains of the budget.
        cheapest: The least that one of the designs costs.
    """

    def __init__(
        self,
        domain: Domain,
        cost: Callable[[Tensor], Tensor] | None,
        budget: float | None,
        pending: Tensor | None,
        *,
        listed: bool,
    ) -> None:
        self.X, self.left = domain.bounds[:0], math.inf if budget is None else budget
        self._domain, self._cost, self.cheapest = domain, cost, math.inf
        self._pending = self.X if pending is None else pending.to(self.X)
        # The margin keeps designs apart once they are rounded to float32.
        rounding = 2 * torch.finfo(torch.float32).eps * domain.bounds.abs().amax(0) / domain.scale
        apart = SEPARATION + rounding.clamp_max(SEPARATION)
        self._gap = domain.scale * apart.where(domain.continuous & (not listed), 1e-9)

    def extend(self, problem: Problem, pool: Pool, count: int, diversity: float) -> Tensor:
        """Add up to `count` designs, at most one from each walk while that is possible.

        Each pick maximizes its value less `diversity` times its likeness to the designs picked so
        far, in units of the objective's deviation over the data. Likeness is the mean of a wide
        kernel, which spreads the batch over regions, plus the greatest of a narrow one, which
        keeps out near-copies.

        Returns:
            The values of the designs added.
        """
        X, values = pool.X, pool.values
        if not len(X):
            return values
        costs = torch.zeros_like(values) if self._cost is None else self._cost(X)
        typical = problem.measured.typical / self._domain.scale
        width = 0.6 * float(typical.var(0, correction=0).sum()) + 1e-12
        weight = diversity * _deviation(problem) if diversity else 0.0
        is_open, likeness = torch.ones_like(values, dtype=torch.bool), torch.zeros_like(values)
        unused, nearest = is_open.clone(), likeness.clone()
        scaled = (X - X[0]) / self._domain.scale
        norms, close = scaled.square().sum(-1), (self._gap / self._domain.scale).square().sum()

        def account_for(design: Tensor) -> None:
            point = (design - X[0]) / self._domain.scale
            distance = (norms + point @ point - 2 * (scaled @ point)).clamp_min(0)
            near = (distance <= close + 1e-6).nonzero().flatten()  # Only these can be copies.
            is_open[near] &= ((X[near] - design).abs() >= self._gap).any(-1)
            if weight:
                likeness.add_((-distance / width).exp())
                torch.maximum(nearest, (-3 * (distance / width).sqrt()).exp(), out=nearest)

        earlier = torch.cat([self._pending, self.X])
        for design in earlier:
            account_for(design)
        picks: list[int] = []
        while len(picks) < count and (possible := is_open & (costs <= self.left)).any():
            preferred = possible & unused
            merit = values - weight * (likeness / max(1, len(earlier) + len(picks)) + nearest)
            pick = int(merit.where(preferred if preferred.any() else possible, -math.inf).argmax())
            picks.append(pick)
            self.left -= float(costs[pick])
            self.cheapest = min(self.cheapest, float(costs[pick]))
            unused &= (pool.walks != pool.walks[pick]) | (pool.walks < 0)
            account_for(X[pick])
        self.X = torch.cat([self.X, X[picks]])
        return values[picks]


def _deviation(problem: Problem) -> float:
    """A robust standard deviation of the objective over the data."""
    values = problem.score(problem.measured.typical[:512])
    low, high = values.quantile(values.new_tensor([0.02, 0.98]))
    return float((high - low).nan_to_num(0.0, 0.0, 0.0)) / 4

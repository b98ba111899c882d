"""Projection onto a box cut by linear constraints, for many points at once."""

import torch
from torch import Tensor

from botorch_ict.space.box import sides

_NEWTON_STEPS = 40
_SLACK_WEIGHT = 1e3
_TOLERANCE = 1e-11


class Polytope:
    """The points x with `least <= weights @ x <= most` inside a box.

    Args:
        weights: `c x d`, float64.
        least: `c` lower limits, which may be minus infinity.
        most: `c` upper limits, which may be infinity.
        bounds: The finite `2 x d` box. Distances are measured in units of its sides.
    """

    def __init__(self, weights: Tensor, least: Tensor, most: Tensor, bounds: Tensor) -> None:
        self.weights, self.least, self.most, self.bounds = weights, least, most, bounds
        self._side = sides(bounds)
        self._reach = (weights.abs() @ bounds.abs().amax(0)).clamp_min(1e-300)

    def excess(self, totals: Tensor) -> Tensor:
        """How far `... x c` weighted sums lie above (positive) or below their limits."""
        return totals - totals.clamp(self.least, self.most)

    def violation(self, totals: Tensor) -> Tensor:
        """The summed relative violation of `... x c` weighted sums; zero within round-off."""
        return (self.excess(totals).abs() / self._reach - _TOLERANCE).clamp_min(0).sum(-1)

    def contains(self, X: Tensor) -> Tensor:
        """Which of `n x d` points of the box meet the constraints."""
        return self.violation(X @ self.weights.T) == 0

    def project(self, X: Tensor, frozen: Tensor | None = None) -> Tensor:
        """Move `n x d` points to the nearest feasible ones, or near them if there are none.

        A cheap slack variable turns each constraint into an equality A z = 0. The nearest point
        is then z(λ) = clip(z − Aᵀλ), and λ is found by Newton's method with exact line searches.

        Args:
            X: The points.
            frozen: A mask of the entries, or of the `d` columns, that must not move.
        """
        if not len(self.weights):
            return X.clamp(*self.bounds)
        lower, upper = (bound.expand_as(X) for bound in self.bounds)
        if frozen is not None:
            lower, upper = X.where(frozen, lower), X.where(frozen, upper)
        norm = (self.weights * self._side).norm(dim=-1)
        unit = torch.cat([self._side, norm * _SLACK_WEIGHT])
        A = torch.cat([self.weights, -torch.eye(len(norm), device=X.device)], 1)
        A = A * unit / norm[:, None]
        totals = (X @ self.weights.T).clamp(self.least, self.most)
        z = torch.cat([X, totals], 1) / unit
        low = torch.cat([lower, self.least.clamp_min(-self._reach).expand_as(totals)], 1) / unit
        high = torch.cat([upper, self.most.clamp_max(self._reach).expand_as(totals)], 1) / unit
        ridge = 1e-8 * torch.eye(len(norm), dtype=X.dtype, device=X.device)
        for _ in range(_NEWTON_STEPS):
            residual = z.clamp(low, high) @ A.T
            if (residual.abs() * norm <= 0.01 * _TOLERANCE * self._reach).all():
                break
            free = (z >= low) & (z <= high) & (low < high)
            step = torch.linalg.solve((A * free[:, None]) @ A.T + ridge, residual)
            direction = step @ A
            z = z - _step_length(z, direction, (step * residual).sum(-1), low, high) * direction
        return (z * unit)[:, : X.shape[1]].clamp(lower, upper)


def _step_length(z: Tensor, a: Tensor, gap: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """The `n x 1` values of t at which a · clip(z − t a), piecewise linear, has fallen by `gap`."""
    ends = torch.stack([z - low, z - high]) / a.where(a != 0, torch.inf)
    times, order = torch.cat([ends.amin(0), ends.amax(0)], -1).clamp_min(0).sort(-1)
    moving = a.square() * (low < high)
    slopes = torch.cat([moving, -moving], -1).gather(-1, order).cumsum(-1)[:, :-1].clamp_min(0)
    spans = times.diff(dim=-1)
    falls = slopes * spans
    left = gap[:, None] - torch.nn.functional.pad(falls.cumsum(-1)[:, :-1], (1, 0))
    taken = (left / slopes).minimum(spans).where(left > 0, 0.0)
    return times[:, :1] + taken.sum(-1, keepdim=True)

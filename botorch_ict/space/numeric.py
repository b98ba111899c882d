"""The numeric columns of a space: bounds, grids, rounding and linear constraints."""

import math

import torch
from torch import Tensor

from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.polytope import Polytope
from botorch_ict.space.variables import Continuous, Integer, Levels, Numeric
from botorch_ict.utils.rows import map_rows


class NumericColumns:
    """The geometry of a space's `k` numeric variables. Methods take and give `n x k` float64.

    Attributes:
        columns: Their `k` places in an encoded design.
        sizes: How many values each can take; infinity for a continuous one.
        continuous: A mask of those with infinitely many.
    """

    def __init__(self, space: DesignSpace, device: torch.device) -> None:
        variables = [v for v in space.variables if isinstance(v, Numeric)]

        def tensor(values: object, dtype: torch.dtype = torch.float64) -> Tensor:
            return torch.tensor(values, dtype=dtype, device=device)

        self.columns = tensor([space.columns[v.name].start for v in variables], torch.long)
        self.sizes = [_size(v) for v in variables]
        self.continuous = tensor([size == math.inf for size in self.sizes], torch.bool)
        self._log = tensor([v.log for v in variables], torch.bool)
        self._any_log = any(v.log for v in variables)
        self._integer = tensor([isinstance(v, Integer) for v in variables], torch.bool)
        self._digits = tensor([getattr(v, "digits", None) or math.nan for v in variables])
        self._levels = {
            j: tensor(v.values) for j, v in enumerate(variables) if isinstance(v, Levels)
        }
        self._any_grid = bool(self._levels or (self._integer | self._digits.isfinite()).any())
        self._bounds = tensor([[v.low for v in variables], [v.high for v in variables]])
        weights = tensor([[c.weights.get(v.name, 0) for v in variables] for c in space.constraints])
        least, most = tensor([c.limits for c in space.constraints]).reshape(-1, 2).T
        weights = weights.reshape(len(space.constraints), len(variables))
        self._polytope = Polytope(weights, least, most, self._bounds)

    def at(self, codes: Tensor) -> Tensor:
        """Give each variable its value numbered in `codes`, counting from the lowest."""
        values = self._bounds[0] + codes
        for j, levels in self._levels.items():
            values[:, j] = levels[codes[:, j]]
        return self._encoded(values)

    def project(self, X: Tensor, held: Tensor | None = None) -> Tensor:
        """Move all but the entries `held` into the bounds and constraints, ignoring grids."""
        return self._encoded(self._polytope.project(self._natural(X), held))

    def snap(self, X: Tensor) -> Tensor:
        """Move into the bounds and onto the grids, and meet the constraints where possible."""
        values = self._round(self._polytope.project(self._natural(X)))
        if len(self._polytope.weights) and not (met := self._polytope.contains(values)).all():
            width = 8 * self._polytope.weights.numel() * len(self._polytope.weights)
            repaired = map_rows(self._repair, values[~met], width)
            exact = self._polytope.project(repaired, frozen=~self.continuous)
            values[~met] = repaired.where(self._polytope.contains(repaired)[:, None], exact)
        return self._encoded(values)

    def shift(self, X: Tensor, up: Tensor) -> Tensor:
        """Move each discrete variable to its next value: higher where `up`, else lower."""
        return self._encoded(self._next(self._round(self._natural(X)), up))

    def contains(self, X: Tensor) -> Tensor:
        """Which rows meet the linear constraints."""
        return self._polytope.contains(self._natural(X))

    def within_bounds(self, X: Tensor) -> Tensor:
        """Which rows lie within the bounds and, for discrete variables, on the grids."""
        values = self._natural(X)
        nearest = values.clamp(*self._bounds).where(self.continuous, self._round(values))
        return torch.isclose(values, nearest, rtol=1e-12, atol=0).all(-1)

    def _natural(self, X: Tensor) -> Tensor:
        return (10**X).where(self._log, X) if self._any_log else X

    def _encoded(self, values: Tensor) -> Tensor:
        return values.log10().where(self._log, values) if self._any_log else values

    def _decimals(self, values: Tensor) -> Tensor:
        """The decimal place that each value is rounded to, or NaN for none."""
        size = values.where(self._log, self._bounds[1] - self._bounds[0])
        return (self._digits - size.log10().ceil()).where(~self._integer, 0.0)

    def _round(self, values: Tensor) -> Tensor:
        values = values.clamp(*self._bounds)
        if not self._any_grid:
            return values + 0.0
        decimals = self._decimals(values)
        # Dividing or multiplying by a whole power of ten gives the float that prints shortest.
        up, down = 10 ** decimals.clamp_min(0), 10 ** (-decimals).clamp_min(0)
        rounded = ((values * up / down).round() * down / up).where(decimals.isfinite(), values)
        for j, levels in self._levels.items():
            midpoints = (levels[1:] + levels[:-1]) / 2
            rounded[..., j] = levels[torch.bucketize(values[..., j].contiguous(), midpoints)]
        return rounded.clamp(*self._bounds) + 0.0

    def _next(self, values: Tensor, up: Tensor) -> Tensor:
        sign = 2 * up.long() - 1
        moved = values + sign * (10 ** -self._decimals(values)).nan_to_num(0.0)
        for j, levels in self._levels.items():
            place = torch.bucketize(values[:, j].contiguous(), levels) + sign[:, j]
            moved[:, j] = levels[place.clamp(0, len(levels) - 1)]
        return self._round(moved)

    def _repair(self, values: Tensor) -> Tensor:
        """Undo the violations that rounding caused, by the best single move on the grid in turn."""
        polytope, weights = self._polytope, self._polytope.weights
        rows = torch.arange(len(values), device=values.device)
        up = torch.ones_like(values, dtype=torch.bool)
        values = values.clone()
        for _ in range(2 * values.shape[1]):
            totals = values @ weights.T
            jumps = (polytope.excess(totals)[..., None] / weights).where(weights != 0, 0.0)
            steps = torch.stack([self._next(values, up), self._next(values, ~up)], 1)
            moves = torch.cat([self._round(values[:, None] - jumps), steps], 1)
            change = (moves - values[:, None])[..., None] * weights.T
            after = polytope.violation(totals[:, None, None] + change)
            # Among equal moves, leave a variable on its bound: an absent ingredient stays absent.
            on_bound = (values[:, None] == self._bounds).any(1, keepdim=True).double()
            best = (after * (1 + 1e-6 * on_bound) + 1e-300 * on_bound).flatten(1).argmin(1)
            helps = after.flatten(1)[rows, best] < polytope.violation(totals)
            if not helps.any():
                break
            values[helps, best[helps] % values.shape[1]] = moves.flatten(1)[helps, best[helps]]
        return values


def _size(variable: Numeric) -> float:
    if isinstance(variable, Levels):
        return len(variable.values)
    if isinstance(variable, Continuous) and variable.low < variable.high:
        return math.inf
    return int(variable.high - variable.low) + 1

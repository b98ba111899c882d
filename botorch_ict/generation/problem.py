"""What every search is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

from botorch_ict.generation.recipes import Recipes
from botorch_ict.space.ascent import Objective
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import is_first, map_rows, row_keys

_TYPICAL_ROWS = 2048


class Pool(NamedTuple):
    """Designs to choose a batch from.

    Attributes:
        X: `k x d` designs.
        values: Their `k` values of the objective.
        walks: `k` labels. Designs with the same one are alternative ends of one walk.
    """

    X: Tensor
    values: Tensor
    walks: Tensor

    def only(self, rows: Tensor) -> Self:
        """The designs picked by a mask or by indices."""
        return type(self)(*(field[rows] for field in self))

    def best(self, count: int) -> Self:
        """The best `count` different designs, in order."""
        ordered = self.only(self.values.argsort(descending=True, stable=True))
        return ordered.only(is_first(row_keys(ordered.X)).nonzero().flatten()[:count])

    def join(self, other: Self) -> Self:
        """The designs of both pools."""
        return type(self)(*(torch.cat(fields) for fields in zip(self, other, strict=True)))


class Measured:
    """The designs that must not be proposed again, and where a search can start.

    Args:
        X: `n x d` measured designs, in the model's precision.
        Y: Their `n x m` outcomes, if known, which shorten the list of starts in a large table.
        pending: `p x d` more designs to leave out.
        domain: The space.
        random: Picks the samples of a large table.

    Attributes:
        typical: A random sample of the designs, in float64.
        promising: Those worth scoring as starts, in the model's precision.
    """

    def __init__(
        self, X: Tensor, Y: Tensor | None, pending: Tensor | None, domain: Domain, random: Random
    ) -> None:
        self.dtype, self.count, self._domain = X.dtype, len(X), domain
        seen = [X] if pending is None else [X, pending.to(X)]
        keys = [map_rows(self._keys, rows, 8 * X.shape[1]) for rows in seen]
        self._seen = torch.cat(keys).sort().values
        sample = random.permutation(len(X))[: 4 * _TYPICAL_ROWS]
        self.typical = X[sample[:_TYPICAL_ROWS]].double()
        if Y is not None and len(sample) < len(X):
            extremes = torch.cat([Y, -Y], 1).topk(_TYPICAL_ROWS, dim=0).indices
            sample = torch.cat([sample[:_TYPICAL_ROWS], extremes.flatten()]).unique()
        self.promising = X[sample]

    def includes(self, X: Tensor) -> Tensor:
        """Which of `k x d` designs are measured or pending."""
        keys = self._keys(X.to(self.dtype))
        return self._seen[torch.bucketize(keys, self._seen).clamp_max(len(self._seen) - 1)] == keys

    def _keys(self, X: Tensor) -> Tensor:
        # Equal to a billionth of each range is equal, whatever round-off a design went through.
        return row_keys(((X - self._domain.bounds[0]) * (1e9 / self._domain.scale)).round())


@dataclass(frozen=True)
class Problem:
    """A function to maximize over the unseen designs of a space.

    Attributes:
        objective: Maps `k x d` designs, in the model's precision, to `k` values.
        domain: The space.
        measured: The data.
        random: The source of all randomness.
        reach: How far a search may go from its starts, in typical distances within the data.
        affordable: Says which of `k x d` designs can be paid for, if there is a budget.
    """

    objective: Objective
    domain: Domain
    measured: Measured
    random: Random
    reach: float
    affordable: Callable[[Tensor], Tensor] | None = None

    @cached_property
    def recipes(self) -> Recipes:
        """What the data says of ingredients."""
        return Recipes(self.measured.typical, self.domain, self.reach)

    def value(self, X: Tensor) -> Tensor:
        """The objective at float64 points, differentiably."""
        return self.objective(X.to(self.measured.dtype)).double()

    @torch.no_grad()
    def score(self, X: Tensor) -> Tensor:
        """The objective at any number of points, with NaN as the worst value."""
        if not len(X):
            return X.new_empty(0, dtype=torch.float64)
        worst = torch.finfo(torch.float64).min
        return map_rows(self.value, X, max(1024, X.shape[1])).nan_to_num(worst)

    def is_new(self, X: Tensor) -> Tensor:
        """Which of `k x d` designs may be proposed, given that they are in the space."""
        new = ~self.measured.includes(X)
        return new if self.affordable is None or not len(X) else new & self.affordable(X)

    def pool(self, X: Tensor, walks: Tensor | None = None) -> Pool:
        """Score those of `k x d` designs that may be proposed."""
        rows = self.is_new(X).nonzero().flatten()
        rows = rows[self.domain.contains(X[rows])]
        labels = torch.full_like(rows, -1) if walks is None else walks[rows]
        return Pool(X[rows], self.score(X[rows]), labels)

    def starts(self, count: int) -> Tensor:
        """`count` designs: the best measured ones, moved into the space, then neighbours."""
        domain, rows = self.domain, self.measured.promising
        best = rows[self.score(rows).argsort(descending=True, stable=True)[: 8 * count]]
        X = domain.snap(best.double())
        X = X[is_first(row_keys(X))]
        inside = domain.contains(X)
        if inside.sum() < min(count, len(X)):
            others = domain.sample(max(count, 1024), self.random)
            others = others[domain.contains(others)]
            others = others[self.score(others).argsort(descending=True)]
            X = torch.cat([X[inside], others]) if inside.any() or len(others) else X
        else:
            X = X[inside]
        again = torch.arange(max(count - len(X), 0), device=X.device) % len(X)
        return torch.cat([X[:count], domain.jitter(X[again], 0.05, self.random)])

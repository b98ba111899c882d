"""Designs that choose a few of many ingredients."""

import math

import torch
from torch import Tensor

from botorch_ict.space.domain import Domain
from botorch_ict.space.ingredients import is_ingredient, usual_amounts
from botorch_ict.utils.random import Random


class Recipes:
    """Treats the choice of ingredients as discrete, and only their amounts as continuous.

    A model sees a small gain in a pinch of each ingredient, so plain ascent would propose mixtures
    of dozens. Here a design has no more than 95% of the rows do, and gets new ones from other rows.

    Args:
        rows: `n x d` typical designs.
        domain: The space.

    Attributes:
        optional: A mask of the ingredients. It is empty if a design may have them all.
        spread: The `d` units of a walk: deviations in the data or, for an ingredient, an eighth of
            its usual amount. Larger changes of amount come from other rows.
    """

    def __init__(self, rows: Tensor, domain: Domain) -> None:
        self.optional = is_ingredient(rows) & domain.continuous & (domain.bounds[0] == 0)
        counts = rows[:, self.optional].count_nonzero(1).double()
        self._most = max(2, math.ceil(counts.quantile(0.95)))
        if self._most >= self.optional.sum():
            self.optional = torch.zeros_like(self.optional)
        self.spread = rows.std(0, correction=0).maximum(0.01 * domain.scale)
        self._usual = usual_amounts(rows).nan_to_num(math.inf)
        self.spread = (self._usual.minimum(domain.scale) / 8).where(self.optional, self.spread)
        self._domain = domain

    def absent(self, X: Tensor) -> Tensor:
        """A mask of the ingredients that `n x d` designs leave out."""
        return self.optional & (X == 0)

    def thin(self, X: Tensor) -> Tensor:
        """Keep only the main ingredients of `n x d` designs, where the constraints allow that."""
        if not self.optional.any():
            return X
        main = (X * self.optional / self._usual).topk(self._most).indices
        thin = self._domain.snap(
            self._fit(X * (~self.optional).expand_as(X).scatter(1, main, True))
        )
        return thin.where(self._domain.contains(thin)[:, None], X)

    def swap(self, X: Tensor, donors: Tensor, random: Random) -> Tensor:
        """Give each of `n x d` designs one ingredient of its donor, take one away, or do both."""
        present = self.optional & (X != 0)
        full = present.sum(1, keepdim=True) >= self._most
        kind = random.uniform(len(X), 1)
        gained = _pick(self.optional & (donors != 0), random) & (kind > 0.15)
        lost = _pick(present, random) & ((kind < 0.4) | (full & (gained & ~present).any(1, True)))
        return self._fit(donors.where(gained, X.where(~lost, 0.0)))

    def _fit(self, X: Tensor) -> Tensor:
        """Meet the constraints without adding ingredients."""
        return self._domain.project(X, held=self.absent(X) | ~self._domain.continuous)


def _pick(mask: Tensor, random: Random) -> Tensor:
    """Keep one true entry of each row, at random."""
    chosen = (random.uniform(*mask.shape) * mask).argmax(1, keepdim=True)
    return torch.zeros_like(mask).scatter_(1, chosen, True) & mask

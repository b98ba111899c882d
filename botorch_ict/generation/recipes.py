"""Designs that choose a few of many ingredients."""

import math

import torch
from torch import Tensor

from botorch_ict.space.domain import Domain
from botorch_ict.space.ingredients import is_ingredient, usual_amounts
from botorch_ict.utils.random import Random


class Recipes:
    """Treats the choice of ingredients apart from their amounts.

    A model sees a small gain in a pinch of each ingredient, so a plain search would propose
    mixtures of dozens. Here a design has no more than 95% of the rows do, and gets new ones from
    other rows. A column of two values is a switch, not an amount, and any number may be on. Rows
    that vary one factor at a time are no recipes either: they are meant to be combined.

    Args:
        rows: `n x d` typical designs.
        domain: The space.
        reach: Above two, the limit grows in proportion.

    Attributes:
        optional: A mask of the ingredients. It is all false if a design may have every one.
        spread: The `d` units of a walk: deviations in the data or, for an ingredient, an eighth of
            its usual amount. Larger changes of amount come from other rows.
    """

    def __init__(self, rows: Tensor, domain: Domain, reach: float) -> None:
        self._domain, self._graded = domain, torch.zeros_like(domain.continuous)
        graded = [size > 2 for size in domain.numeric.sizes]
        self._graded[domain.numeric.columns] = self._graded.new_tensor(graded)
        self.optional = is_ingredient(rows) & self._graded & (domain.bounds[0] == 0)
        common = math.ceil(self._count(rows).double().quantile(0.95))
        self._most = math.ceil(common * max(1, reach / 2))
        self.optional &= common > 1 and self._most < int(self.optional.sum())
        self._usual = torch.full_like(domain.scale, math.inf)
        self._usual[self.optional] = usual_amounts(rows[:, self.optional]).nan_to_num(math.inf)
        deviation = rows.std(0, correction=0).maximum(0.01 * domain.scale)
        self.spread = (self._usual.minimum(domain.scale) / 8).where(self.optional, deviation)

    def absent(self, X: Tensor) -> Tensor:
        """A mask of the ingredients that `n x d` designs leave out."""
        return self.optional & (X == 0)

    def allows(self, X: Tensor, parents: Tensor) -> Tensor:
        """Which of `n x d` designs are within the limit, or no further over than their parents."""
        return self._count(X) <= self._count(parents).clamp_min(self._most)

    def thin(self, X: Tensor) -> Tensor:
        """Keep only the main ingredients of `n x d` designs, as far as the constraints allow."""
        if not self.optional.any():
            return X
        main = (X / self._usual).topk(self._most).indices
        thin = self._fit(X * (~self.optional).expand_as(X).scatter(1, main, True))
        failed = (self._count(thin) > self._most) | ~self._domain.contains(thin)
        if failed.any():
            thin[failed] = self._drop_in_turn(X[failed])
        return thin

    def swap(self, X: Tensor, donors: Tensor, random: Random) -> Tensor:
        """Give each of `n x d` designs one ingredient of its donor, take one away, or do both."""
        present, kind = self.optional & (X != 0), random.uniform(len(X), 1)
        gained = _pick(self.optional & (donors != 0), random) & (kind > 0.15)
        crowded = (present | gained).sum(1, keepdim=True) > self._most
        lost = _pick(present, random) & ((kind < 0.4) | crowded)
        return self._fit(donors.where(gained, X.where(~lost, 0.0)))

    def _drop_in_turn(self, X: Tensor) -> Tensor:
        """Drop ingredients, the slightest first, wherever a design stays in the space."""
        order = (X / self._usual).where(self.optional & (X != 0), math.inf).argsort(1)
        for column in order[:, : int(self._count(X).max())].T:
            fewer = self._fit(X.scatter(1, column[:, None], 0.0))
            better = ~self.allows(X, fewer) & self._domain.contains(fewer)
            X = fewer.where(better[:, None], X)
        return X

    def _count(self, X: Tensor) -> Tensor:
        return (self.optional & (X != 0)).sum(1)

    def _fit(self, X: Tensor) -> Tensor:
        """Move designs into the space, if possible without adding ingredients."""
        return self._domain.snap(self._domain.project(X, held=self.absent(X) | ~self._graded))


def _pick(mask: Tensor, random: Random) -> Tensor:
    """Keep one true entry of each row, at random."""
    chosen = (random.uniform(*mask.shape) * mask).argmax(1, keepdim=True)
    return torch.zeros_like(mask).scatter_(1, chosen, True) & mask

"""The designs that one step of a budgeted run can choose from, and the choice among them."""

import math
import warnings
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import torch
from botorch.acquisition import AcquisitionFunction
from botorch.generation.gen import gen_candidates_scipy
from torch import Tensor

from botorch_ict.models.cost import CostLike, log_cost_moments
from botorch_ict.space.box import sides
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import map_rows, nearest_distance

_REPEAT = 1e-3
_SAMPLES = 512
_RESTARTS = 6


def sample_box(bounds: Tensor, centres: Tensor, random: Random) -> Tensor:
    """Points all over a box, and others near `k x d` centres and on its faces."""
    d, side = bounds.shape[1], bounds[1] - bounds[0]
    X = bounds[0] + side * random.uniform(_SAMPLES, d)
    if len(centres):
        spread = 0.5 * 0.05 ** random.uniform(_SAMPLES // 2, 1)
        near = centres[random.integers(len(centres), _SAMPLES // 2)]
        X = torch.cat([X, near + side * spread * random.normal(_SAMPLES // 2, d)])
    return X.clamp(*bounds)


@dataclass(frozen=True)
class Options:
    """The designs that the budget is likely to cover.

    Attributes:
        X: `k x d` designs: what is left of a pool, or a sample of a box.
        bounds: The `2 x d` box.
        is_pool: Whether these are the only designs there are.
        cost_model: Predicts costs, once there is anything to predict them from.
        available: The budget that is neither spent nor set aside for pending designs.
        taken: The designs that are measured or pending.
        confidence: How likely the budget must be to cover a design's cost.
        binds: Whether that ruled any design out.
    """

    X: Tensor
    bounds: Tensor
    is_pool: bool
    cost_model: CostLike | None
    available: float
    taken: Tensor
    confidence: float = 0.9
    binds: bool = False

    @torch.no_grad()
    def narrowed(self) -> Self:
        """Only the designs that are new and likely to be covered."""
        if self.available <= 0:
            return replace(self, X=self.X[:0])
        covered = map_rows(self.overrun, self.X, 1024) <= 0
        return replace(self, X=self.X[covered & self._is_new(self.X)], binds=not covered.all())

    def _is_new(self, X: Tensor) -> Tensor:
        if self.is_pool or not len(self.taken):
            return torch.ones_like(X[:, 0], dtype=torch.bool)
        return nearest_distance(X, self.taken, sides(self.bounds)) > _REPEAT

    def overrun(self, X: Tensor) -> Tensor:
        """For `k x d` designs, the log of a cautious cost over the budget; at most 0 if covered."""
        if self.cost_model is None:
            return torch.zeros_like(X[:, 0])
        mean, variance = log_cost_moments(self.cost_model, X[:, None])
        cautious = mean + NormalDist().inv_cdf(self.confidence) * (variance + 1e-300).sqrt()
        return cautious[:, 0] - math.log(self.available) - 1e-12

    def cheap_and_far(self, random: Random) -> Tensor:
        """The next initial design: the centre first, then a cheap one far from the others.

        It is the one left if the dearest and the nearest are struck out in turn (Lee et al., 2020).
        """
        side, taken = sides(self.bounds), self.taken
        if not len(taken):
            centre = self.bounds.mean(0, keepdim=True)
            if not self.is_pool and self.overrun(centre) <= 0:
                return centre
            return self.X[nearest_distance(self.X, centre, side).argmin(), None]
        X = self.X[random.permutation(len(self.X))[:_SAMPLES]]
        merit = nearest_distance(X, taken, side).argsort().argsort()
        if self.cost_model is not None:
            cost = log_cost_moments(self.cost_model, X[:, None])[0][:, 0].round(decimals=6)
            merit = merit.minimum(len(X) - torch.bucketize(cost, cost.sort().values))
        return X[merit.argmax(), None]

    def maximize(self, acqf: AcquisitionFunction) -> tuple[Tensor, float]:
        """The `1 x d` affordable design with the highest acquisition value, and that value."""
        with torch.no_grad():
            X, values = self.X, map_rows(lambda rows: acqf(rows[:, None]), self.X, 1024)
        if not self.is_pool:
            scale = float(values.topk(min(len(X), 32)).values.std().nan_to_num(1.0))

            def penalized(points: Tensor) -> Tensor:
                excess = (self.overrun(points[:, 0]) + 0.02).clamp_min(0) if self.binds else 0.0
                return acqf(points) - 1e4 * scale * excess**2

            low, side = self.bounds[0], self.bounds[1] - self.bounds[0]
            starts = X[values.topk(min(len(X), _RESTARTS)).indices, None]
            # Neither an early end of a line search matters, nor that only BoTorch's batched
            # L-BFGS-B knows `factr`. BoTorch overrides filters, so its warnings are recorded.
            with warnings.catch_warnings(record=True, action="ignore"), torch.enable_grad():
                ends, _ = gen_candidates_scipy(
                    ((starts - low) / side).nan_to_num(0.0),
                    lambda unit: penalized(low + side * unit),
                    0.0,
                    1.0,
                    options={"maxiter": 30, "factr": 1e11},
                )
            with torch.no_grad():
                ends = (low + side * ends[:, 0]).clamp(*self.bounds)
                allowed = (self.overrun(ends) <= 0) & self._is_new(ends)
                reached = acqf(ends[:, None]).where(allowed, -torch.inf)
            X, values = torch.cat([X, ends]), torch.cat([values, reached])
        best = values.nan_to_num(-torch.inf).argmax()
        return X[best, None], float(values[best])

"""Cost-aware acquisition functions of a batch, by Monte Carlo."""

import math
from typing import Any

from botorch.acquisition.logei import (
    LogImprovementMCAcquisitionFunction,
    qLogExpectedImprovement,
    qLogNoisyExpectedImprovement,
)
from botorch.models.model import Model
from botorch.utils.safe_math import log1mexp, logplusexp
from botorch.utils.transforms import concatenate_pending_points, t_batch_mode_transform
from torch import Tensor

from botorch_ict.acquisition.weighting import CostWeighted, exact
from botorch_ict.models.cost import CostLike


class _PerCost(CostWeighted, LogImprovementMCAcquisitionFunction):
    """The log of a batch's improvement over its total cost to the power α.

    The cost of pending points P is sunk, and their improvement is not to the credit of X. So the
    value is log(EI(P) / c̄(P)^α + [EI(X ∪ P) − EI(P)] / c(X)^α), with c̄ the mean cost. The first
    term does not depend on X, and makes α = 0 give BoTorch's value.
    """

    @concatenate_pending_points
    @t_batch_mode_transform()
    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x q x d` designs to `batch` values."""
        terms = self._non_reduced_forward(X)
        total = self._sample_reduction(self._q_reduction(terms))
        p = 0 if self.X_pending is None else self.X_pending.shape[-2]
        if not p:
            return total + self._log_weight(X)
        pending = self._sample_reduction(self._q_reduction(terms[..., -p:]))
        share = (pending - total).clamp_max(-1e-9)
        sunk = self._log_weight(X[..., -p:, :]) + self.alpha * math.log(p)
        return total + logplusexp(share + sunk, log1mexp(share) + self._log_weight(X[..., :-p, :]))


class qLogExpectedImprovementWithCost(_PerCost, qLogExpectedImprovement):
    """log qEI(X) − α log Σ c(x): the improvement of a batch, per unit of its total cost.

    Args:
        model: Any fitted BoTorch model.
        best_f: The best value of the objective so far.
        cost_model: A `CostModel`, a BoTorch model, or any map from `batch x q x d` to costs.
        alpha: How much cost matters; zero gives `qLogExpectedImprovement`.
        uncertain_cost: Average 1 / c^α over a learned cost's uncertainty.
        **kwargs: Those of `qLogExpectedImprovement`, such as `X_pending` and `constraints`.
    """

    def __init__(
        self,
        model: Model,
        best_f: float | Tensor,
        cost_model: CostLike,
        alpha: float = 1.0,
        *,
        uncertain_cost: bool = False,
        **kwargs: Any,
    ) -> None:
        qLogExpectedImprovement.__init__(self, model, exact(best_f), **kwargs)
        self._set_cost(cost_model, alpha, uncertain_cost)


class qLogNoisyExpectedImprovementWithCost(_PerCost, qLogNoisyExpectedImprovement):
    """The form of `qLogExpectedImprovementWithCost` for noisy outcomes.

    Args:
        model: Any fitted BoTorch model.
        X_baseline: `r x d` measured designs, among which the best is uncertain.
        cost_model: A `CostModel`, a BoTorch model, or any map from `batch x q x d` to costs.
        alpha: How much cost matters; zero gives `qLogNoisyExpectedImprovement`.
        uncertain_cost: Average 1 / c^α over a learned cost's uncertainty.
        **kwargs: Those of `qLogNoisyExpectedImprovement`.
    """

    def __init__(
        self,
        model: Model,
        X_baseline: Tensor,
        cost_model: CostLike,
        alpha: float = 1.0,
        *,
        uncertain_cost: bool = False,
        **kwargs: Any,
    ) -> None:
        qLogNoisyExpectedImprovement.__init__(self, model, X_baseline, **kwargs)
        self._set_cost(cost_model, alpha, uncertain_cost)

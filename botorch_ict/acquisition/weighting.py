"""The cost weighting that all cost-aware acquisition functions share."""

import torch
from torch import Tensor

from botorch_ict.models.cost import CostLike, log_cost_moments
from botorch_ict.utils.checks import check_finite, check_number


class CostWeighted:
    """Gives an acquisition function a cost model and the weight 1 / c^α."""

    def _set_cost(self, cost_model: CostLike, alpha: float, uncertain_cost: bool) -> None:
        if not (callable(cost_model) or hasattr(cost_model, "posterior")):
            raise TypeError(f"cost_model must be callable or a model, got {type(cost_model)}.")
        check_number("alpha", float(alpha))
        self.cost_model, self.alpha, self.uncertain_cost = cost_model, float(alpha), uncertain_cost

    def _log_weight(self, X: Tensor) -> Tensor:
        """The `batch` values of log(1 / c^α), c being the total cost of `batch x q x d` designs.

        With `uncertain_cost` it is log E[1 / c^α], which for log c ~ N(m, v) is −αm + α²v / 2. The
        log costs of a batch are taken to rise and fall together.
        """
        mean, variance = log_cost_moments(self.cost_model, X)
        weight = -self.alpha * mean.logsumexp(-1)
        if self.uncertain_cost:
            weight = weight + self.alpha**2 * (mean.softmax(-1) * variance).sum(-1) / 2
        return weight


def exact(best_f: float | Tensor) -> Tensor:
    """`best_f` as a tensor. BoTorch would round a Python float to float32."""
    if not isinstance(best_f, Tensor):
        best_f = torch.tensor(best_f, dtype=torch.float64, device="cpu")
    check_finite("best_f", best_f)
    return best_f

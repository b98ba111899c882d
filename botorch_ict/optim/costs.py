"""The cost model of a budgeted run, given or learned."""

import torch
from torch import Tensor

from botorch_ict.models.cost import (
    CostLike,
    CostModelGP,
    LogLinearCostModel,
    LogNormalCostModel,
    evaluate_cost,
)
from botorch_ict.optim.history import History

_ROWS_FOR_GP = 8


def learned(data: History, bounds: Tensor) -> LogNormalCostModel | None:
    """A model of the known costs, from successes if there are any: a failure may end early."""
    known = ~data.cost[:, 0].isnan()
    rows = known & data.succeeded if (known & data.succeeded).any() else known
    kind = CostModelGP if rows.sum() >= _ROWS_FOR_GP else LogLinearCostModel
    return kind(data.X[rows], data.cost[rows], bounds=bounds) if rows.any() else None


def adapted(cost_model: CostLike, probe: Tensor) -> CostLike:
    """A user's cost model for float64 designs, and without gradients if it cannot take them."""
    try:
        with torch.enable_grad():
            evaluate_cost(cost_model, probe.clone().requires_grad_())
    except RuntimeError:  # It calls NumPy, say.
        return lambda X: evaluate_cost(cost_model, X.detach().to(probe)).to(X)
    if isinstance(cost_model, LogNormalCostModel):
        return cost_model
    return lambda X: evaluate_cost(cost_model, X.to(probe)).to(X)

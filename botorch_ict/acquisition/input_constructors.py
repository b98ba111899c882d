"""Register how BoTorch and Ax build the cost-aware acquisition functions from data."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from botorch.acquisition import input_constructors as botorch_constructors
from botorch.acquisition.input_constructors import acqf_input_constructor
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import Model
from torch import Tensor

from botorch_ict.acquisition.analytic import (
    ExpectedImprovementWithCost,
    GittinsIndex,
    LogExpectedImprovementWithCost,
)
from botorch_ict.acquisition.monte_carlo import (
    qLogExpectedImprovementWithCost,
    qLogNoisyExpectedImprovementWithCost,
)
from botorch_ict.models.cost import CostLike

__all__ = [
    "ExpectedImprovementWithCost",
    "GittinsIndex",
    "LogExpectedImprovementWithCost",
    "qLogExpectedImprovementWithCost",
    "qLogNoisyExpectedImprovementWithCost",
]

Constructor = Callable[..., dict[str, Any]]


@acqf_input_constructor(GittinsIndex)
def construct_inputs_gittins(
    model: Model,
    cost_model: CostLike,
    lmbda: float = 1e-4,
    posterior_transform: PosteriorTransform | None = None,
    maximize: bool = True,
    X_pending: Tensor | None = None,
) -> dict[str, Any]:
    """The arguments of `GittinsIndex`."""
    return dict(locals())


def _construct_inputs_analytic(
    model: Model,
    training_data: Any,
    posterior_transform: PosteriorTransform | None = None,
    best_f: float | Tensor | None = None,
    maximize: bool = True,
    X_pending: Tensor | None = None,
) -> dict[str, Any]:
    if best_f is None and not maximize:  # BoTorch would take the largest value all the same.
        datasets = training_data.values() if isinstance(training_data, dict) else [training_data]
        Y = torch.cat([dataset.Y for dataset in datasets], -1)
        best_f = (Y if posterior_transform is None else posterior_transform.evaluate(Y)).min()
    inputs = botorch_constructors.construct_inputs_best_f(
        model, training_data, posterior_transform, best_f, maximize
    )
    return {**inputs, "X_pending": X_pending}


def _with_cost(base: Constructor) -> Constructor:
    """Extend a constructor, and its signature, which BoTorch reads, by the cost arguments."""

    def construct(
        *args: Any,
        cost_model: CostLike,
        alpha: float = 1.0,
        uncertain_cost: bool = False,
        **kw: Any,
    ) -> dict[str, Any]:
        cost = {"cost_model": cost_model, "alpha": alpha, "uncertain_cost": uncertain_cost}
        return {**base(*args, **kw), **cost}

    own = inspect.signature(construct).parameters.values()
    added = [parameter for parameter in own if parameter.kind == parameter.KEYWORD_ONLY]
    signature = inspect.Signature([*inspect.signature(base).parameters.values(), *added])
    construct.__signature__ = signature  # type: ignore[attr-defined]
    return construct


acqf_input_constructor(ExpectedImprovementWithCost, LogExpectedImprovementWithCost)(
    _with_cost(_construct_inputs_analytic)
)
acqf_input_constructor(qLogExpectedImprovementWithCost)(
    _with_cost(botorch_constructors.construct_inputs_qLogEI)
)
acqf_input_constructor(qLogNoisyExpectedImprovementWithCost)(
    _with_cost(botorch_constructors.construct_inputs_qLogNEI)
)

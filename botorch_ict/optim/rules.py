"""The model and the acquisition function behind each step of a budgeted run."""

import math

import torch
from botorch.acquisition import AcquisitionFunction
from botorch.models.model import Model
from torch import Tensor

from botorch_ict.acquisition.analytic import GittinsIndex, LogExpectedImprovementWithCost
from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.gp import fit_gp
from botorch_ict.models.ict import MIN_ROWS, ICTModel
from botorch_ict.optim.options import Options
from botorch_ict.utils.random import Random

RULES = ("cooled", "gittins", "eipu", "ei")
MODELS = ("auto", "gp", "ict")
_MOST_GP_ROWS = 300
_FIRST_ALPHA = 0.8


def fit_surrogate(
    X: Tensor, Y: Tensor, bounds: Tensor, kind: str, random: Random, *, warp: bool
) -> tuple[Model, Tensor]:
    """Fit a model to `n x d` designs and `n x 1` values, and return it with the best value.

    A failure, NaN, counts as the worst value seen, so that the search moves away from it. With
    `warp` a GP sees the log of the gap to the best value, in which a few very bad results do not
    drown the differences among good ones.
    """
    known = Y[~Y.isnan()]
    Y = Y.nan_to_num(float(known.min()))
    if len(X) >= MIN_ROWS and (kind == "ict" or (kind == "auto" and len(X) > _MOST_GP_ROWS)):
        return fit_ict_model(ICTModel(X, Y), bounds, random.seed()), Y.max()
    gaps = known.max() - known
    if warp and (gaps > 0).any():
        Y = -torch.log1p((Y.max() - Y) / (0.5 * gaps[gaps > 0].median()))
    with torch.random.fork_rng([X.device] if X.is_cuda else []):  # A retried fit draws at random.
        torch.default_generator.manual_seed(random.seed())
        return fit_gp(X, Y, bounds), Y.max()


def acquisition(
    rule: str, model: Model, best: Tensor, options: Options, left: float, pending: Tensor
) -> AcquisitionFunction:
    """The acquisition function of a rule.

    Args:
        rule: One of `RULES`.
        model: The surrogate.
        best: The best value so far, in its units.
        options: Gives the cost model and the designs.
        left: The share that is left of the budget after the initial design.
        pending: `p x d` designs being evaluated.
    """
    cost_model = options.cost_model or (lambda X: torch.ones_like(X[..., 0]))
    waiting = pending if len(pending) else None
    alpha = {"cooled": _FIRST_ALPHA * left, "ei": 0.0}.get(rule, 1.0)
    per_cost = LogExpectedImprovementWithCost(model, best, cost_model, alpha, X_pending=waiting)
    if rule != "gittins":
        return per_cost
    # Xie et al. halve λ whenever no index exceeds the best value. That happens when λ passes the
    # highest EI per cost, so half of that follows their rule without depending on units.
    price = math.exp(max(options.maximize(per_cost)[1], -600)) / 2
    return GittinsIndex(model, cost_model, price, X_pending=waiting)

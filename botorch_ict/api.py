"""The public names that need no pandas."""

import botorch_ict.acquisition.input_constructors  # noqa: F401 (it registers them)
from botorch_ict.acquisition.analytic import (
    ExpectedImprovementWithCost,
    GittinsIndex,
    LogExpectedImprovementWithCost,
)
from botorch_ict.acquisition.monte_carlo import (
    qLogExpectedImprovementWithCost,
    qLogNoisyExpectedImprovementWithCost,
)
from botorch_ict.generation.candidates import generate_candidates
from botorch_ict.generation.gen_candidates import gen_candidates_ict
from botorch_ict.models.cost import CostModel, CostModelGP, LogLinearCostModel
from botorch_ict.models.cross_validation import cross_validate
from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.ict import ICTModel
from botorch_ict.optim.budgeted import BudgetedOptimizer
from botorch_ict.optim.plots import plot_costs, plot_progress
from botorch_ict.optim.run import optimize_with_budget
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.space.design_space import DesignSpace, LinearConstraint
from botorch_ict.space.variables import Categorical, Continuous, Integer, Levels, Sequence

__all__ = [
    "BudgetedOptimizer",
    "Categorical",
    "Continuous",
    "CostModel",
    "CostModelGP",
    "DesignSpace",
    "ExpectedImprovementWithCost",
    "GittinsIndex",
    "ICTConfig",
    "ICTModel",
    "Integer",
    "Levels",
    "LinearConstraint",
    "LogExpectedImprovementWithCost",
    "LogLinearCostModel",
    "Sequence",
    "cross_validate",
    "fit_ict_model",
    "gen_candidates_ict",
    "generate_candidates",
    "optimize_with_budget",
    "plot_costs",
    "plot_progress",
    "qLogExpectedImprovementWithCost",
    "qLogNoisyExpectedImprovementWithCost",
]

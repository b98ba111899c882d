"""The public names that are quick to import. `__init__.py` adds the others."""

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
    "ICTConfig",
    "ICTModel",
    "Integer",
    "Levels",
    "LinearConstraint",
    "LogLinearCostModel",
    "Sequence",
    "cross_validate",
    "fit_ict_model",
    "gen_candidates_ict",
    "generate_candidates",
    "optimize_with_budget",
    "plot_costs",
    "plot_progress",
]

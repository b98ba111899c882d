"""Plots of budgeted runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from botorch_ict.optim.budgeted import BudgetedOptimizer
from botorch_ict.utils.optional import require

Runs = BudgetedOptimizer | Mapping[str, BudgetedOptimizer]


def plot_progress(runs: Runs, axes: Any = None) -> Any:
    """Draw the best value against cumulative cost, for one run or several by name."""
    axes = axes or require("matplotlib.pyplot", "plot").subplots()[1]
    for name, run in _named(runs).items():
        cost, best = run.history.best_so_far()
        axes.step(cost.cpu(), best.cpu(), ".-", where="post", label=name)
    return _labelled(axes, runs, "cumulative cost", "best value")


def plot_costs(runs: Runs, axes: Any = None) -> Any:
    """Draw a histogram of the costs paid, for one run or several by name."""
    axes = axes or require("matplotlib.pyplot", "plot").subplots()[1]
    costs = {name: run.history.cost.flatten().cpu().numpy() for name, run in _named(runs).items()}
    edges = np.exp(np.histogram_bin_edges(np.log(np.concatenate(list(costs.values()))), 12))
    axes.hist(list(costs.values()), edges * np.r_[0.999, np.ones(11), 1.001], label=list(costs))
    axes.set_xscale("log")
    return _labelled(axes, runs, "cost", "evaluations")


def _named(runs: Runs) -> Mapping[str, BudgetedOptimizer]:
    return runs if isinstance(runs, Mapping) else {"": runs}


def _labelled(axes: Any, runs: Runs, x: str, y: str) -> Any:
    axes.set(xlabel=x, ylabel=y)
    if isinstance(runs, Mapping):
        axes.legend()
    return axes

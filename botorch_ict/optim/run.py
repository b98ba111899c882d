"""Spend a budget on a Python function in one call."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from botorch_ict.optim.budgeted import BudgetedOptimizer
from botorch_ict.utils.files import PathLike
from botorch_ict.utils.progress import progress_bar

_MOST_FAILURES = 20


def optimize_with_budget(
    objective: Callable[[Tensor], Any],
    bounds: Tensor,
    budget: float,
    *,
    catch: tuple[type[Exception], ...] = (),
    checkpoint: PathLike | None = None,
    **options: Any,
) -> BudgetedOptimizer:
    """Maximize `objective` until the budget is spent, and return the finished optimizer.

    Args:
        objective: Takes one design of `d` numbers. It returns a value and a cost, or just a value:
            then the cost is a given `cost_model`'s, or else its wall time in seconds. A value of
            NaN or `None` is a failure. Twenty in a row end the run, and raise if none succeeded.
        bounds: The `2 x d` box.
        budget: The total cost to spend.
        catch: Exceptions that count as failures and do not end the run.
        checkpoint: A file that is saved after each evaluation, and resumed from if it exists,
            with this call's budget and options.
        **options: Those of `BudgetedOptimizer`.
    """
    optimizer = BudgetedOptimizer(bounds, budget, **options)
    if checkpoint is not None and Path(checkpoint).exists():
        given, device = optimizer.cost_model, bounds.device
        optimizer.continue_from(BudgetedOptimizer.load(checkpoint, cost_model=given, device=device))
    elif checkpoint is not None:
        optimizer.save(checkpoint)  # A path that cannot be written fails before anything is paid.
    timed, cause, unpriced = False, None, []
    with progress_bar("Budget", total=budget) as bar:
        while not optimizer.done:
            X = optimizer.ask()
            start = _clock()
            try:
                result = objective(X[0].clone())
            except catch as error:
                result, cause = None, error
            seconds = max(_clock() - start, 1e-9)
            value, cost = result if isinstance(result, tuple) else (result, None)
            timed |= result is not None and cost is None
            if cost is None and optimizer.cost_model is None:
                # Where the objective reports costs, a failure without one gets the median.
                paid = optimizer.history.cost[optimizer.history.succeeded]
                cost = seconds if timed or not len(paid) else paid.median()
                unpriced += [len(optimizer.history.X)] * (not timed and not len(paid))
            elif cost is not None and unpriced:
                # Failures before the first report get that, since seconds may be another unit.
                optimizer.history.cost[unpriced], unpriced = float(cost), []
            optimizer.tell(X, math.nan if value is None else value, cost)
            if checkpoint is not None:
                optimizer.save(checkpoint)
            recent = optimizer.history.succeeded[-_MOST_FAILURES:]
            if len(recent) == _MOST_FAILURES and not recent.any():
                if optimizer.history.succeeded.any():
                    break
                raise RuntimeError(f"The first {_MOST_FAILURES} evaluations all failed.") from cause
            bar.update(min(optimizer.spent, budget) - bar.n)
    return optimizer


def _clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()  # Queued kernels are part of the cost.
    return time.perf_counter()

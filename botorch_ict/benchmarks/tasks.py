"""Offline design tasks: a table to learn from, a space, and an oracle."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import Tensor

from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.space.domain import Space
from botorch_ict.tables.cells import looks_numeric
from botorch_ict.tables.experiments import read_experiments
from botorch_ict.tables.reading import Reader
from botorch_ict.utils.files import PathLike
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import row_keys

Oracle = Callable[[Tensor], Tensor]
SUBSAMPLE = 5000


@dataclass(frozen=True)
class Task:
    """A problem in offline design.

    Attributes:
        space: Where designs may lie.
        X: The `n x d` training designs.
        Y: Their `n x 1` outcomes.
        oracle: Maps `k x d` designs to `k` true outcomes, NaN where unknown. Methods never see it.
        low: The outcome that scores 0.
        high: The outcome that scores 1.
    """

    space: Space
    X: Tensor
    Y: Tensor
    oracle: Oracle
    low: float
    high: float

    def score(self, X: Tensor) -> Tensor:
        """The `k` normalized scores of `k x d` designs."""
        return (self.oracle(X.cpu().double()).flatten().double() - self.low) / (
            self.high - self.low
        )

    def subsample(self, rows: int, seed: int) -> "Task":
        """The same task with at most `rows` random training rows."""
        chosen = Random(seed, "cpu", stream=8).permutation(len(self.X))[:rows]
        return replace(self, X=self.X[chosen], Y=self.Y[chosen])


def look_up(X: Tensor, y: Tensor) -> Oracle:
    """An oracle that finds designs in a table, and gives the last outcome of a repeated one."""
    keys, order = row_keys(X).sort(stable=True)

    def oracle(designs: Tensor) -> Tensor:
        wanted = row_keys(designs)
        place = (torch.bucketize(wanted, keys, right=True) - 1).clamp_min(0)
        return y[order[place]].where(keys[place] == wanted, torch.nan)

    return oracle


def function_task(name: str, seed: int) -> Task:
    """A test function, learned from the worse 60% of 10,000 points. The best of those scores 0."""
    function = MovedFunction(name, seed)
    X = Random(seed, "cpu", stream=9).uniform(10_000, function.dim)
    Y = function(X)
    worse = Y[:, 0] <= Y.quantile(0.6)
    return Task(function.bounds, X[worse], Y[worse], function, float(Y[worse].max()), function.best)


@lru_cache(2)
def whole_table(path: PathLike) -> Task:
    """An exhaustive table, all of it as training rows. The target is its last column of numbers."""
    table = Reader(wanted=()).read(path)
    numeric = [name for name in table.frame if looks_numeric(table.frame[name], table.decimal)]
    data = read_experiments(table, numeric[-1:])
    y = data.Y[:, 0]
    return Task(data.space, data.X, data.Y, look_up(data.X, y), float(y.min()), float(y.max()))


def below(task: Task, percentile: float) -> Task:
    """The same task with only the training rows at or below a percentile of the outcomes."""
    worse = task.Y[:, 0] <= task.Y.quantile(percentile / 100)
    return replace(task, X=task.X[worse], Y=task.Y[worse])

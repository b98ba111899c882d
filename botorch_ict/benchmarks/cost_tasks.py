"""Problems in which evaluations have different costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.utils.adam import Adam
from botorch_ict.utils.files import PathLike
from botorch_ict.utils.random import Random

TABLES = {"lda": "perplexity", "svm": "error", "logreg": "valid_error"}


@dataclass(frozen=True)
class CostTask:
    """A function to maximize on the unit cube, or on a pool of points in it.

    Attributes:
        evaluate: Maps `q x d` designs to `q x 1` values and `q x 1` costs.
        dim: The number of inputs.
        best: The highest possible value.
        mean_cost: The mean cost of a random design.
        choices: The `k x d` pool, if there is one.
    """

    evaluate: Callable[[Tensor], tuple[Tensor, Tensor]]
    dim: int
    best: float
    mean_cost: float
    choices: Tensor | None = None

    @property
    def bounds(self) -> Tensor:
        """The `2 x d` unit cube."""
        return torch.tensor([[0.0], [1.0]], dtype=torch.float64).repeat(1, self.dim)


def load_cost_task(name: str, seed: int, folder: PathLike | None = None) -> CostTask:
    """Make a task.

    Args:
        name: `lda`, `svm` or `logreg`; `least-squares`; or a test function and where its optimum
            lies, as in `hartmann3-cheap` or `ackley4-expensive`.
        seed: Places a test function's optimum.
        folder: Holds HPOlib's `<name>_on_grid.csv` tables.
    """
    if name in TABLES:
        return _table(Path(folder or "", f"{name}_on_grid.csv"), TABLES[name])
    if name == "least-squares":
        return least_squares()
    function, _, place = name.rpartition("-")
    return _synthetic(MovedFunction(function, seed), {"cheap": -1, "expensive": 1}[place])


@cache
def _table(path: Path, score: str) -> CostTask:
    """Each input's levels are spaced evenly, as most of the grids are logarithmic."""
    frame = pd.read_csv(path)
    inputs = list(frame.columns[: frame.columns.get_loc(score)])
    frame = frame.drop_duplicates(inputs)
    ranks = frame[inputs].rank(method="dense") - 1
    choices = torch.tensor((ranks / ranks.max()).to_numpy())
    Y, cost = -torch.tensor(frame[[score]].to_numpy()), torch.tensor(frame[["time"]].to_numpy())

    def evaluate(X: Tensor) -> tuple[Tensor, Tensor]:
        rows = torch.cdist(X, choices).argmin(1)
        return Y[rows], cost[rows]

    return CostTask(evaluate, len(inputs), float(Y.max()), float(cost.mean()), choices)


def _synthetic(function: MovedFunction, sign: int) -> CostTask:
    """The log cost, with a deviation of one, rises or falls towards the optimum's corner."""
    slope = math.sqrt(12 / function.dim)
    direction = sign * slope * (function.optimum - 0.5).sign()

    def evaluate(X: Tensor) -> tuple[Tensor, Tensor]:
        return function(X), ((X - 0.5) @ direction).exp()[:, None]

    mean_cost = (math.sinh(slope / 2) / (slope / 2)) ** function.dim
    return CostTask(evaluate, function.dim, function.best, mean_cost)


@cache
def least_squares(rows: int = 3000, columns: int = 300) -> CostTask:
    """Tune Adam on a least-squares problem, as in BoTorch's cost-aware tutorial.

    The inputs are the rate (0.05 to 1), the batch size (40 to 1,000) and the iterations (10 to
    400). Each iteration draws a new batch from all rows. The value is minus the log of the mean
    squared error on all rows, and the cost is batch size × iterations.
    """
    random = Random(0, "cpu")
    A = random.normal(rows, columns).float()
    b = A @ random.normal(columns).float() + random.normal(rows).float()

    def value(weights: Tensor) -> float:
        return -math.log(float((A @ weights - b).square().mean()))

    def run(x: list[float]) -> tuple[float, float]:
        rate, size, iterations = 0.05 + 0.95 * x[0], round(40 + 960 * x[1]), round(10 + 390 * x[2])
        weights = torch.zeros(columns)
        adam = Adam([weights])
        for batch in Random(1, "cpu").integers(rows, iterations, size):
            part = A.index_select(0, batch)
            adam.step([(part @ weights - b[batch]) @ part * (2 / size)], rate)
        return value(weights), size * iterations

    def evaluate(X: Tensor) -> tuple[Tensor, Tensor]:
        results = X.new_tensor([run(x) for x in X.tolist()])
        return results[:, :1], results[:, 1:]

    return CostTask(evaluate, 3, value(torch.linalg.lstsq(A, b).solution), 520 * 205)

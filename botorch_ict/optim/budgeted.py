"""`BudgetedOptimizer`: an ask/tell loop that spends a budget."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import torch
from botorch.models.model import Model
from torch import Tensor

from botorch_ict.models.cost import CostLike, evaluate_cost
from botorch_ict.optim.costs import adapted, learned
from botorch_ict.optim.history import History, checked_history
from botorch_ict.optim.options import Options, sample_box
from botorch_ict.optim.rules import MODELS, RULES, acquisition, fit_surrogate
from botorch_ict.space.box import sides
from botorch_ict.utils.checks import (
    check_bounds,
    check_choice,
    check_count,
    check_matrix,
    check_number,
)
from botorch_ict.utils.files import PathLike, read_archive, write_archive
from botorch_ict.utils.random import Random, resolve_seed
from botorch_ict.utils.rows import is_first, row_keys

FORMAT_VERSION = 1
_INITIAL_SHARE = 1 / 16
_LEAST_VALUES = 2
_ROWS_FOR_CAUTION = 4


class BudgetedOptimizer:
    """Maximizes a function whose evaluations have different costs, within a total cost.

    It spends about a sixteenth of the budget on cheap, spread-out designs, and the rest by a
    cost-aware acquisition function. It proposes only what the budget is 90% likely to cover.

    Args:
        bounds: The `2 x d` box. Proposals have its dtype and device.
        budget: The total cost to spend.
        choices: A `k x d` pool to choose from, each design at most once.
        seed: The same seed and results give the same proposals.
        cost_model: The costs, if known. By default they are learned.
        offline: Earlier `(X, Y)` or `(X, Y, cost)`, which are not charged to the budget.
        rule: "cooled" is log EI − α log c, with α falling from 0.8 to 0 as the budget is spent.
            "eipu" keeps α at 1, "ei" at 0, and "gittins" uses the Gittins index.
        model: "gp", "ict", or "auto" for a GP up to 300 rows and an `ICTModel` beyond.
        price: What a unit of cost is worth, in units of the outcome. If given, the run stops once
            no design's expected improvement exceeds its cost at that price.
        max_evaluations: Stop after this many, whatever is left.

    Attributes:
        history: The evaluations charged to the budget.
        pending: The `p x d` designs asked for and not yet told. Their cost is set aside.

    Example:
        >>> optimizer = BudgetedOptimizer(torch.tensor([[0.0], [1.0]]), budget=12, seed=0)
        >>> while not optimizer.done:
        ...     X = optimizer.ask()
        ...     optimizer.tell(X, -((X - 0.3) ** 2), cost=1 + X)
        >>> round(optimizer.best[0].item(), 1)
        0.3
    """

    def __init__(
        self,
        bounds: Tensor,
        budget: float,
        choices: Tensor | None = None,
        seed: int | None = None,
        *,
        cost_model: CostLike | None = None,
        offline: tuple[Tensor, ...] | None = None,
        rule: Literal["cooled", "gittins", "eipu", "ei"] = "cooled",
        model: Literal["auto", "gp", "ict"] = "auto",
        price: float | None = None,
        max_evaluations: int | None = None,
    ) -> None:
        check_bounds("bounds", bounds)
        budget = budget.item() if isinstance(budget, Tensor) else budget
        check_number("budget", budget, positive=True)
        check_choice("rule", rule, RULES)
        check_choice("model", model, MODELS)
        if price is not None:
            check_number("price", price, positive=True)
        if max_evaluations is not None:
            check_count("max_evaluations", max_evaluations)
        self.bounds, self.budget, self.seed = (
            bounds.detach().clone(),
            float(budget),
            resolve_seed(seed),
        )
        self.cost_model, self.rule, self.model = cost_model, rule, model
        self.price = None if price is None else float(price)
        self.max_evaluations = None if max_evaluations is None else int(max_evaluations)
        self._box = self.bounds.double()
        self.choices = None
        if choices is not None:
            check_matrix("choices", choices, columns=bounds.shape[1])
            choices = choices.detach().to(bounds.device)
            if not len(choices):
                raise ValueError("choices is empty.")
            self.choices = choices[is_first(_keys(choices))]
        self.pending = self._box[:0]
        self.history = History(self.pending, self.pending[:, :1], self.pending[:, :1])
        self.offline = (
            self.history if offline is None else checked_history(self._box, *offline, free=True)
        )
        self._asked, self._initial_cost = 0, math.nan

    @property
    def spent(self) -> float:
        """The cost of all evaluations told."""
        return float(self.history.cost.sum())

    @property
    def best(self) -> tuple[Tensor, float]:
        """The best design measured, offline ones included, and its value."""
        data = self._data
        if not data.succeeded.any():
            raise RuntimeError("No evaluation has succeeded yet.")
        row = data.Y[:, 0].where(data.succeeded, -math.inf).argmax()
        return data.X[row].to(self.bounds), float(data.Y[row])

    @property
    def done(self) -> bool:
        """Whether nothing more can be asked for; see `stop_reason`."""
        return self.stop_reason is not None

    @property
    def stop_reason(self) -> str | None:
        """Why nothing more can be asked for, if so. Telling pending results can change that."""
        if len(self.history.X) + len(self.pending) >= (self.max_evaluations or math.inf):
            return "max_evaluations is reached"
        if self._unused is not None and not len(self._unused):
            return "every choice has been tried"
        if not len(self._options.X):
            waiting = f", beside {len(self.pending)} pending" * bool(len(self.pending))
            return f"the remaining budget is unlikely to cover any new design{waiting}"
        if (
            self.price is not None
            and self._cost_model is not None
            and not self._is_initial
            and self._best_rate <= math.log(self.price)
        ):
            return "no design's expected improvement is worth its cost"
        return None

    def ask(self, q: int = 1) -> Tensor:
        """Propose `q x d` designs, or fewer if the budget or the pool runs out first."""
        check_count("q", q)
        if self.done:
            raise RuntimeError(f"The optimizer is done: {self.stop_reason}.")
        first = len(self.pending)
        while len(self.pending) < first + q and not self.done:
            X = self._propose().to(self._dtype).double()
            self.pending, self._asked = torch.cat([self.pending, X]), self._asked + 1
            self._forget()
        return self.pending[first:].to(self._dtype, copy=True)

    def tell(self, X: Tensor, Y: Tensor | float, cost: Tensor | float | None = None) -> None:
        """Record evaluations, whether asked for or not. Nothing is recorded if any is invalid.

        Args:
            X: `q x d` designs. They may be rounded: each settles the nearest pending design,
                if that is within a quarter of every range (in a pool, a thousandth).
            Y: `q x 1` values; NaN for an evaluation that failed.
            cost: `q x 1` positive costs. By default they are the given cost model's.
        """
        if cost is None:
            if self.cost_model is None:
                raise ValueError("cost is needed, since the optimizer was given no cost_model.")
            check_matrix("X", X, columns=self.bounds.shape[1])
            cost = self._costs(X.to(self._box))
        told = checked_history(self._box, X, Y, cost)
        self.history = self.history.join(told._replace(X=self._settle(told.X)))
        self._forget("_data", "_cost_model", "_surrogate")

    def cancel(self, X: Tensor) -> None:
        """Give up `q x d` pending designs at no cost."""
        check_matrix("X", X, columns=self.bounds.shape[1])
        self._settle(X.to(self._box, copy=True))
        self._forget()

    def continue_from(self, other: Self) -> None:
        """Take over another optimizer's progress, and keep this one's budget and options."""
        if other.bounds.tolist() != self.bounds.tolist():
            raise ValueError("The run to continue from has other bounds.")
        self.history, self.pending, self.seed = other.history, other.pending, other.seed
        self._asked, self._initial_cost = other._asked, other._initial_cost
        self._forget("_data", "_cost_model", "_surrogate")

    def save(self, path: PathLike) -> None:
        """Write the whole state to one file, atomically. A given cost model is not saved."""
        names = ("bounds", "budget", "choices", "seed", "rule", "model", "price", "max_evaluations")
        content = {
            "arguments": {name: getattr(self, name) for name in names},
            "given_cost": self.cost_model is not None,
            "state": [
                list(self.offline),
                list(self.history),
                self.pending,
                self._asked,
                self._initial_cost,
            ],
        }
        write_archive(path, "BudgetedOptimizer", FORMAT_VERSION, content)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        cost_model: CostLike | None = None,
        device: torch.device | str = "cpu",
    ) -> Self:
        """Resume a saved run, with its cost model again if it was given one."""
        content = read_archive(path, "BudgetedOptimizer", FORMAT_VERSION, device)
        if content["given_cost"] and cost_model is None:
            raise ValueError(f"{path} was saved with a given cost_model; pass that to load.")
        self = cls(**content["arguments"], cost_model=cost_model)
        offline, history, self.pending, self._asked, self._initial_cost = content["state"]
        self.offline, self.history = History(*offline), History(*history)
        return self

    def _propose(self) -> Tensor:
        options = self._options
        if self._is_initial:
            return options.cheap_and_far(self._random(1))
        if math.isnan(self._initial_cost):
            self._initial_cost = self.budget - options.available
        left = min(1.0, options.available / (self.budget - self._initial_cost))
        return options.maximize(
            acquisition(self.rule, *self._surrogate, options, left, self.pending)
        )[0]

    def _settle(self, X: Tensor) -> Tensor:
        """End the pending designs that `X` stands for. In a pool, undo any rounding in `X`."""
        side = sides(self._box)
        for x in X:
            gaps = ((self.pending - x) / side).abs().amax(1)
            if len(gaps) and gaps.min() <= (0.25 if self.choices is None else 1e-3):
                others = torch.arange(len(gaps), device=x.device) != gaps.argmin()
                if self.choices is not None and not torch.isin(_keys(x[None]), _keys(self.choices)):
                    x.copy_(self.pending[~others][0])
                self.pending = self.pending[others]
        return X

    def _forget(self, *more: str) -> None:
        """Drop what was derived from a state that has changed."""
        for name in ("_unused", "_options", "_best_rate", *more):
            self.__dict__.pop(name, None)

    def _random(self, purpose: int) -> Random:
        """Randomness that depends on the state alone, so that a resumed run repeats it."""
        return Random(self.seed, self.bounds.device, stream=2 * self._asked + purpose + 1)

    def _costs(self, X: Tensor) -> Tensor:
        with torch.no_grad():
            return evaluate_cost(self._cost_model, X[:, None])

    @property
    def _dtype(self) -> torch.dtype:
        return (self.bounds if self.choices is None else self.choices).dtype

    @cached_property
    def _data(self) -> History:
        return self.offline.join(self.history)

    @property
    def _is_initial(self) -> bool:
        values, count = int(self._data.succeeded.sum()), len(self._data.X) + len(self.pending)
        committed = 1 - self._options.available / self.budget
        more_spread = committed < _INITIAL_SHARE and count < 2 * self.bounds.shape[1] + 2
        return values < _LEAST_VALUES or (math.isnan(self._initial_cost) and more_spread)

    @cached_property
    def _cost_model(self) -> Any:
        return learned(self._data, self._box) if self.cost_model is None else self._given_costs

    @cached_property
    def _given_costs(self) -> CostLike:
        probe = self._box.mean(0) if self.choices is None else self.choices[0]
        return adapted(self.cost_model, probe.to(self._dtype).reshape(1, 1, -1))

    @cached_property
    def _surrogate(self) -> tuple[Model, Tensor]:
        data, random = self._data, Random(self.seed + len(self.history.X), self.bounds.device)
        return fit_surrogate(data.X, data.Y, self._box, self.model, random, warp=self.price is None)

    @cached_property
    def _unused(self) -> Tensor | None:
        if self.choices is None:
            return None
        used = _keys(torch.cat([self._data.X, self.pending]))
        return self.choices[~torch.isin(_keys(self.choices), used)].double()

    @cached_property
    def _options(self) -> Options:
        data, available = self._data, self.budget - self.spent
        if len(self.pending) and self._cost_model is not None:
            available -= float(self._costs(self.pending).sum())
        X = self._unused
        if X is None:
            count = min(3, len(data.X))
            best = data.Y[:, 0].where(data.succeeded, -math.inf).topk(count).indices
            cheapest = (-data.cost[:, 0]).nan_to_num(-math.inf).topk(min(1, count)).indices
            X = sample_box(self._box, data.X[torch.cat([best, cheapest])], self._random(0))
        taken = torch.cat([data.X, self.pending])
        options = Options(
            X, self._box, self.choices is not None, self._cost_model, available, taken
        )
        narrowed = options.narrowed()
        if not len(narrowed.X) and len(data.X) < _ROWS_FOR_CAUTION:
            # So few costs leave a doubt that is mostly the prior's, and no reason to stop.
            return replace(options, confidence=0.7).narrowed()
        return narrowed

    @cached_property
    def _best_rate(self) -> float:
        """The log of the highest expected improvement per cost."""
        per_cost = acquisition("eipu", *self._surrogate, self._options, 1.0, self.pending)
        return self._options.maximize(per_cost)[1]


def _keys(X: Tensor) -> Tensor:
    """Hashes of designs that survive a trip through float32."""
    return row_keys(X.float())

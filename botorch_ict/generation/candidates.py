"""`generate_candidates`: from a model and a space to the next batch."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import torch
from botorch.models.model import Model
from torch import Tensor

from botorch_ict.generation.continuous import walk_uphill
from botorch_ict.generation.discrete import beam_search, best_of, can_enumerate, enumerate_space
from botorch_ict.generation.objectives import default_objectives
from botorch_ict.generation.paper import paper_ascent
from botorch_ict.generation.problem import Measured, Pool, Problem
from botorch_ict.generation.selection import Batch
from botorch_ict.models.cost import CostLike, evaluate_cost
from botorch_ict.models.ict import ICTModel
from botorch_ict.space.ascent import Objective
from botorch_ict.space.domain import Domain, Space
from botorch_ict.utils.checks import check_choice, check_count, check_matrix, check_number
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import chunk_rows

_FILL_RADII = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, *[math.inf] * 8)


def generate_candidates(
    model: Model,
    space: Space,
    n: int,
    seed: int | None = None,
    *,
    acq_function: Callable[[Tensor], Tensor] | None = None,
    measured: Tensor | None = None,
    pending: Tensor | None = None,
    choices: Tensor | Callable[[], Iterable[Tensor]] | None = None,
    diversity: float = 0.0,
    reach: float = 2.0,
    cost_model: CostLike | None = None,
    budget: float | None = None,
    search: Literal["auto", "paper"] | None = None,
    allow_fewer: bool = False,
) -> Tensor:
    """Propose `n` distinct designs that are in the space and not in the data, best first.

    Any two differ in a discrete input, or by 1% of a continuous input's range. Small finite spaces
    are enumerated, large ones searched by mutation, and continuous ones by bounded ascent.

    Args:
        model: A fitted `ICTModel`, or any BoTorch model if `acq_function` and `measured` are given.
        space: `2 x d` bounds or a `DesignSpace`.
        n: The size of the batch.
        seed: The same seed gives the same batch. By default one is drawn from torch's generator.
        acq_function: Maps `k x 1 x d` designs to `k` values. The default is the posterior mean;
            with several outputs, the batch is spread along its Pareto front.
        measured: The designs to start from and leave out; the model's `train_X` by default.
        pending: `p x d` designs in progress, which the batch keeps apart from.
        choices: Choose among these `k x d` designs only. For a list too long for memory, pass a
            function that returns an iterable of chunks.
        diversity: How much value to give up for a more varied batch, in deviations of the
            acquisition function over the data.
        reach: How far a search may go from the best rows, in units of the data's own spread.
        cost_model: Predicts the costs that `budget` limits.
        budget: The most that the batch may cost, which can make it smaller than `n`.
        search: "paper" for the ICT paper's ascent on the proxies' mean. The default is the
            model's `config.search`.
        allow_fewer: If there are not `n` such designs, return those there are and do not raise.

    Returns:
        `n x d` designs, in the dtype and on the device of the measured ones.
    """
    check_count("n", n)
    check_number("diversity", diversity)
    check_number("reach", reach, positive=True)
    check_choice("search", search, (None, "auto", "paper"))
    if (budget is None) != (cost_model is None):
        raise ValueError("Give both cost_model and budget, or neither.")
    if budget is not None:
        check_number("budget", budget, positive=True)
    ict = model if isinstance(model, ICTModel) else None
    if ict is not None:
        ict.check_fitted()
        search = search or ict.config.search
    elif acq_function is None or measured is None or search == "paper":
        raise TypeError(
            "Unless model is an ICTModel, give acq_function and measured, and no search."
        )
    X = model.train_X if measured is None else measured
    for name, rows in (("measured", measured), ("pending", pending), ("choices", choices)):
        if rows is not None and not callable(rows):
            check_matrix(name, rows, columns=(X if ict is None else ict.train_X).shape[-1])
    if not len(X):
        raise ValueError("measured is empty, but a search needs at least one row to start from.")
    domain, random = Domain(space, X), Random(seed, X.device, stream=3)
    data = Measured(X, model.train_Y if measured is None else None, pending, domain, random)
    objectives: list[Objective]
    if acq_function is None:
        objectives = default_objectives(model, n, random, paper=search == "paper")
    else:
        objectives = [lambda points: acq_function(points[:, None]).reshape(len(points))]

    @torch.no_grad()
    def cost(points: Tensor) -> Tensor:
        return evaluate_cost(cost_model, points.to(X)[:, None])[:, 0].double()

    batch = Batch(
        domain, None if budget is None else cost, budget, pending, listed=choices is not None
    )
    affordable = None if budget is None else lambda points: cost(points) <= batch.left
    ranks: list[Tensor] = []
    for i, objective in enumerate(objectives):
        problem = Problem(objective, domain, data, random, reach, affordable)
        share = (n - len(batch.X)) // (len(objectives) - i)
        spare = 20 if diversity or budget or domain.size == math.inf else 1
        pool, complete = _search(
            problem, model, search, choices, share, spare * share + len(batch.X)
        )
        values = batch.extend(problem, pool, share, diversity)
        if not complete:
            values = _fill(problem, batch, values, share, diversity)
        ranks.append(values.argsort(descending=True, stable=True).argsort())
    if budget is not None and not len(batch.X):
        raise ValueError(
            f"No unseen design was found that is predicted to fit a budget of {budget}."
        )
    if budget is None and not allow_fewer and len(batch.X) < n:
        limited = domain.space.constraints or domain.space.feasible
        raise ValueError(
            f"n is {n}, but only {len(batch.X)} distinct, unseen designs "
            f"{'exist' if complete else 'were found'} in the space"
            f"{' and its constraints' if limited else ''}. "
            f"{'Ask for fewer, or widen' if len(batch.X) else 'Widen'} it."
        )
    return _cast_inside(batch.X[torch.cat(ranks).argsort(stable=True)], domain, X.dtype)


def _search(
    problem: Problem,
    model: Model,
    search: str | None,
    choices: Tensor | Callable[[], Iterable[Tensor]] | None,
    n: int,
    pool_size: int,
) -> tuple[Pool, bool]:
    """A pool for a batch of `n`, and whether it is the best of all that may be proposed."""
    if choices is not None:
        chunks = choices() if callable(choices) else choices.split(chunk_rows(choices.shape[1]))
        device = problem.domain.bounds.device
        pool_size = max(pool_size, chunk_rows(64 * len(problem.domain.scale)))
        return best_of(
            problem, (_exact(chunk.to(device), problem.domain) for chunk in chunks), pool_size
        ), True
    if search == "paper":
        return problem.pool(paper_ascent(model, problem.objective, problem.domain, n)), False
    if can_enumerate(problem):
        return enumerate_space(problem, pool_size), True
    if problem.domain.size < math.inf and not problem.recipes.optional.any():
        return beam_search(problem, pool_size), False
    return walk_uphill(problem, n), False


def _fill(problem: Problem, batch: Batch, values: Tensor, n: int, diversity: float) -> Tensor:
    """Bring the `values` just added up to `n`, with designs ever further from the batch."""
    domain, random = problem.domain, problem.random
    for radius in _FILL_RADII:
        # What is left of a budget is not worth spending on whatever happens to be cheap enough.
        if len(values) >= n or (len(batch.X) and batch.left < batch.cheapest):
            break
        count = max(256, 8 * (n - len(values)))
        if radius == math.inf or not len(batch.X):
            X = domain.sample(count, random)
            if batch.left < math.inf:  # Small amounts tend to be the cheap ones.
                X = domain.snap(X.lerp(domain.bounds[0], random.uniform(count, 1) ** 2))
        else:
            X = domain.jitter(batch.X[random.integers(len(batch.X), count)], radius, random)
        X = problem.recipes.thin(X)
        added = batch.extend(problem, problem.pool(X), n - len(values), diversity)
        values = torch.cat([values, added])
    return values


def _exact(X: Tensor, domain: Domain) -> Tensor:
    """Designs in float64, moved back into the space if only round-off put them outside."""
    if X.dtype == torch.float64:
        return X
    X, snapped = X.double(), domain.snap(X.double())
    near = ((snapped - X).abs() <= 1e-6 * domain.bounds.abs().amax(0)).all(-1, keepdim=True)
    return snapped.where(near, X)


def _cast_inside(X: Tensor, domain: Domain, dtype: torch.dtype) -> Tensor:
    """Cast designs, rounding inwards where the nearest number is outside a continuous range."""
    cast = X.to(dtype)
    outside = ((cast < domain.bounds[0]) | (cast > domain.bounds[1])) & domain.continuous
    return cast.nextafter(domain.bounds.mean(0).to(dtype)).where(outside, cast)

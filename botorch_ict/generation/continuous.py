"""Search among amounts and ingredients: bounded walks uphill from the best rows."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from botorch_ict.generation.mutation import changes, most_changes, mutate
from botorch_ict.generation.problem import Pool, Problem
from botorch_ict.space.ascent import ascend, value_and_gradient
from botorch_ict.utils.progress import progress_bar

_LEAST_WALKS = 32
_STEPS = 64
_STOPS = 16
_RATE = 0.2
_SHORTEST = 0.4
_MIXED_ROUNDS = 4
_MUTANTS = 16
_SWAPS = 3


def walk_uphill(problem: Problem, count: int) -> Pool:
    """Walk from `count` starts together, and return each walk's stops.

    A model knows nothing far from its data, so each walk stays in a ball about its start. The
    radii, in units of the data's own spread, vary up to `problem.reach`: a batch hedges between
    short walks, which are safe, and long ones, which gain most if the model is right. Discrete
    variables and the choice of ingredients, if any, are changed between rounds of ascent.
    """
    domain, recipes = problem.domain, problem.recipes
    X = origins = starts = recipes.thin(problem.starts(max(count, _LEAST_WALKS)))
    # The golden ratio spreads the radii evenly over any number of the best starts.
    walks = torch.arange(len(X), device=X.device)
    length = 1 - (1 - _SHORTEST) * (walks[:, None] * 0.618034 % 1)

    def project(points: Tensor, origins: Tensor, free: Tensor) -> Tensor:
        radius = problem.reach * length * free.sum(-1, keepdim=True).clamp_min(1).sqrt()
        offset = (points.clamp(*domain.bounds) - origins) * free
        shrink = (radius / (offset / recipes.spread).norm(dim=-1, keepdim=True)).clamp_max(1)
        return domain.project((origins + shrink * offset).where(free, points), held=~free)

    rounds = _MIXED_ROUNDS if domain.has_discrete or recipes.optional.any() else 1
    steps = _STEPS if rounds == 1 else _STEPS // 2
    every = rounds * steps // _STOPS
    swaps, stops = min(_SWAPS * problem.reach, int(recipes.optional.sum())), []
    for turn in progress_bar("Searching", range(rounds)):
        if domain.has_discrete:
            X = _mutate_best(problem, X, starts)
        for swap in range(turn, math.ceil(swaps), rounds):
            swapped = _swap_best(problem, X, starts).where(swap < swaps * length.square(), X)
            X, origins = swapped, swapped.where(swapped != X, origins)
        free = domain.continuous & ~recipes.absent(X)
        inside = partial(project, origins=origins, free=free)
        rate = _RATE * recipes.spread * free * length
        path = ascend(problem.value, X, steps=steps, rate=rate, project=inside, anneal=True)
        stops += [domain.snap(points) for points in islice(path, every - 1, None, every)]
        X = stops[-1]
    return problem.pool(torch.cat(stops), walks.repeat(len(stops)))


def _mutate_best(problem: Problem, X: Tensor, starts: Tensor) -> Tensor:
    """Make the best of some changes to each design's discrete variables."""
    domain = problem.domain
    limit = most_changes(problem.measured.typical, domain, problem.reach)
    gradient = value_and_gradient(problem.value, X)[1]

    def mutants() -> Tensor:
        changed = mutate(X, gradient, domain, limit, problem.random)
        return changed.where(changes(changed, starts, domain)[:, None] <= limit, X)

    return _best(problem, X, mutants)


def _swap_best(problem: Problem, X: Tensor, starts: Tensor) -> Tensor:
    """Make the best of some changes to each design's ingredients."""
    random = problem.random
    donors = torch.cat([starts, problem.measured.typical[: len(starts)]])

    def mutants() -> Tensor:
        return problem.recipes.swap(X, donors[random.integers(len(donors), len(X))], random)

    return _best(problem, X, mutants)


def _best(problem: Problem, X: Tensor, mutants: Callable[[], Tensor]) -> Tensor:
    """Replace each design by the best of its mutants in the space, if that is better."""
    parents, values = X, problem.score(X)
    for _ in range(_MUTANTS):
        scores = problem.score(changed := mutants())
        better = (scores > values) & problem.domain.contains(changed)
        better &= problem.recipes.allows(changed, parents)
        X, values = changed.where(better[:, None], X), scores.where(better, values)
    return X

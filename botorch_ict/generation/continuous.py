"""Search of spaces with continuous variables: bounded walks uphill from the best rows."""

import math
from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor

from botorch_ict.generation.mutation import changes, most_changes, mutate
from botorch_ict.generation.problem import Pool, Problem
from botorch_ict.space.ascent import ascend, value_and_gradient
from botorch_ict.space.domain import Domain
from botorch_ict.utils.progress import progress_bar

_LEAST_WALKS = 32
_STEPS = 64
_STOPS = 16
_RATE = 0.2
_SHORTEST = 0.4
_MIXED_ROUNDS = 4
_MUTANTS = 16


def walk_uphill(problem: Problem, count: int) -> Pool:
    """Walk from `count` starts together, and return each walk's stops.

    A model knows nothing far from its data, so each walk stays in a ball about its start. The
    radii, in units of the data's own spread, vary up to `problem.reach`: a batch hedges between
    short walks, which are safe, and long ones, which gain most if the model is right. Discrete
    variables, if any, are mutated between rounds of ascent.
    """
    domain = problem.domain
    X = origins = problem.starts(max(count, _LEAST_WALKS))
    free = domain.continuous
    unit = problem.measured.typical.std(0, correction=0).maximum(0.01 * domain.scale)
    # The golden ratio spreads the radii evenly over any number of the best starts.
    walks = torch.arange(len(X), device=X.device)
    spread = 1 - (1 - _SHORTEST) * (walks[:, None] * 0.618034 % 1)
    radius = problem.reach * spread * math.sqrt(int(free.sum()))

    thin = _sparsity(problem.measured.typical, domain)

    def project(points: Tensor) -> Tensor:
        offset = (thin(points.clamp(*domain.bounds)) - origins) * free
        shrink = (radius / (offset / unit).norm(dim=-1, keepdim=True)).clamp_max(1)
        points = thin((origins + shrink * offset).where(free, points))
        return domain.project(points, hold_discrete=True)

    rounds = _MIXED_ROUNDS if domain.has_discrete else 1
    steps = _STEPS if rounds == 1 else _STEPS // 2
    every = rounds * steps // _STOPS
    stops = []
    for _ in progress_bar("Searching", range(rounds)):
        if domain.has_discrete:
            X = _best_mutants(problem, X, origins)
        rate = _RATE * unit * free * spread
        path = ascend(problem.value, X, steps=steps, rate=rate, project=project, anneal=True)
        stops += [domain.snap(points) for points in islice(path, every - 1, None, every)]
        X = stops[-1]
    return problem.pool(torch.cat(stops), walks.repeat(len(stops)))


def _sparsity(rows: Tensor, domain: Domain) -> Callable[[Tensor], Tensor]:
    """A map that keeps points as sparse as the data.

    Where most rows leave out most ingredients, a model sees a small gain in a pinch of each, and
    would propose mixtures of dozens. Only as many are kept as 95% of the rows stay within.
    """
    present = rows != 0
    optional = domain.continuous & (present.double().mean(0) < 0.5) & (domain.bounds[0] == 0)
    most = max(1, math.ceil(present[:, optional].sum(1).double().quantile(0.95)))
    if most >= optional.sum():
        return lambda X: X
    usual = (rows.abs().sum(0) / present.sum(0)).nan_to_num(math.inf)

    def thin(X: Tensor) -> Tensor:
        kept = (X * optional / usual).topk(most).indices
        return X * (~optional).expand_as(X).scatter(1, kept, True)

    return thin


def _best_mutants(problem: Problem, X: Tensor, origins: Tensor) -> Tensor:
    """Replace each design by the best of some mutants of it, if that is better."""
    domain = problem.domain
    limit = most_changes(problem.measured.typical, domain, problem.reach)
    values, gradient = value_and_gradient(problem.value, X)
    parents = X
    for _ in range(_MUTANTS):
        mutants = mutate(parents, gradient, domain, limit, problem.random)
        scores = problem.score(mutants)
        better = (scores > values) & (changes(mutants, origins, domain) <= limit)
        better &= domain.contains(mutants)
        X, values = mutants.where(better[:, None], X), scores.where(better, values)
    return X

"""Search of finite spaces: all of a small one, and a beam through a large one."""

from collections.abc import Iterable

import torch
from torch import Tensor

from botorch_ict.generation.mutation import changes, most_changes, mutate
from botorch_ict.generation.problem import Pool, Problem
from botorch_ict.space.ascent import value_and_gradient
from botorch_ict.utils.progress import progress_bar
from botorch_ict.utils.rows import chunk_rows, row_keys

_ENUMERATED_DESIGNS = 300_000
_ENUMERATED_ENTRIES = 10**8
_PARENTS = 128
_GENERATIONS = 40
_PATIENCE = 3


def can_enumerate(problem: Problem) -> bool:
    """Whether scoring every design is cheap, or at least no dearer than reading the data."""
    limit = min(_ENUMERATED_DESIGNS, _ENUMERATED_ENTRIES // len(problem.domain.scale))
    return problem.domain.size <= max(limit, 4 * problem.measured.count)


def enumerate_space(problem: Problem, count: int) -> Pool:
    """The best `count` unseen designs of the whole space."""
    domain = problem.domain
    size, step = int(domain.size), chunk_rows(2 * len(domain.scale))
    starts = progress_bar("Scoring", range(0, size, step))
    return best_of(problem, (domain.designs(i, min(i + step, size)) for i in starts), count)


def best_of(problem: Problem, chunks: Iterable[Tensor], count: int) -> Pool:
    """The best `count` unseen designs of the space among chunks of designs."""
    pool = problem.pool(problem.domain.bounds[:0])
    for chunk in chunks:
        pool = pool.join(problem.pool(chunk)).best(count)
    return pool


def beam_search(problem: Problem, count: int) -> Pool:
    """Mutate the best designs found so far, until the best `count` unseen ones stop improving.

    Each design remembers the start that it descends from, and may not stray too far from it.
    """
    domain, random = problem.domain, problem.random
    origins = problem.starts(_PARENTS)
    limit = most_changes(problem.measured.typical, domain, problem.reach)
    beam = Pool(origins, problem.score(origins), torch.arange(_PARENTS, device=origins.device))
    found, tried = problem.pool(origins).best(count), row_keys(origins)
    brood = min(max(2048, count), max(512, chunk_rows(origins.shape[1])))
    stalled, record = 0, -torch.inf
    for _ in progress_bar("Searching", range(_GENERATIONS)):
        parents = (random.uniform(brood).square() * len(beam.X)).long()
        gradient = value_and_gradient(problem.value, beam.X)[1]
        X = mutate(beam.X[parents], gradient[parents], domain, limit, random)
        lineage, keys = beam.walks[parents], row_keys(X)
        keep = ~torch.isin(keys, tried) & (changes(X, origins[lineage], domain) <= limit)
        keep[keep.clone()] = domain.contains(X[keep])
        tried = torch.cat([tried, keys[keep]])
        children = Pool(X[keep], problem.score(X[keep]), lineage[keep])
        beam = beam.join(children).best(_PARENTS)
        found = found.join(children.only(problem.is_new(children.X))).best(count)
        progress = float(found.values[: max(_PARENTS, count // 8)].sum())
        stalled, record = (stalled + 1 if progress == record else 0), progress
        if stalled >= _PATIENCE:
            break
    return found._replace(walks=torch.full_like(found.walks, -1))

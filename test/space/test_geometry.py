import itertools

import numpy as np
import pytest
import torch
from problems import close, cube, uniform
from scipy.optimize import LinearConstraint as ScipyConstraint
from scipy.optimize import minimize

from botorch_ict import (
    Categorical,
    Continuous,
    DesignSpace,
    Integer,
    Levels,
    LinearConstraint,
    Sequence,
)
from botorch_ict.space.ascent import ascend
from botorch_ict.space.domain import Domain
from botorch_ict.space.polytope import Polytope
from botorch_ict.utils.random import Random


@pytest.mark.parametrize("seed", range(12))
def test_projection_matches_a_general_solver(seed):
    rng, d, c = np.random.default_rng(seed), 3 + seed % 5, 1 + seed % 3
    A = rng.normal(size=(c, d)) * (rng.random((c, d)) < 0.8) + np.eye(c, d)
    least = A @ rng.random(d)
    most = np.where(rng.random(c) < 0.5, least, np.inf)
    polytope = Polytope(*map(torch.tensor, (A, least, most)), cube(d))
    X = 3 * uniform(6, d, seed) - 1
    projected = polytope.project(X)
    assert polytope.contains(projected).all()
    rows = [ScipyConstraint(*row) for row in zip(A, least, most, strict=True)]
    for x, ours in zip(X.numpy(), projected, strict=True):
        solved = minimize(
            lambda z, x=x: ((z - x) ** 2).sum(),
            x.clip(0, 1),
            bounds=[(0, 1)] * d,
            constraints=rows,
            tol=1e-12,
        )
        close(ours, solved.x, 1e-3)


def test_free_ascent_is_adam(device):
    start = uniform(4, device=device)
    X = start.clone().requires_grad_()
    adam = torch.optim.Adam([X], 0.1, eps=1e-30)
    for points in ascend(lambda x: x.sin().prod(-1), start, steps=10, rate=0.1):
        adam.zero_grad()
        (-X.sin().prod(-1).sum()).backward()
        adam.step()
        close(points, X.detach(), 1e-6)


def test_ascent_reaches_the_optimum_on_a_simplex_when_every_slope_is_positive():
    one = torch.ones(1, dtype=torch.float64)
    simplex = Polytope(one.expand(1, 3), one, one, cube())
    weights = one.new_tensor([1.0, 2.0, 5.0])
    start = simplex.project(uniform(5) + 0.5)
    *_, end = ascend(
        lambda X: (X + 1e-3).log() @ weights,
        start,
        steps=150,
        rate=0.05,
        project=simplex.project,
        anneal=True,
    )
    close(end, weights / 8, 5e-3)


MIXED = DesignSpace(
    [
        Continuous("rate", 1e-4, 0.3, log=True),
        Integer("layers", -2, 3),
        Levels("volts", [1.5, 3, 12]),
        Categorical("metal", ["Cu", None, 7]),
        Sequence("dna", 3, "ACGT"),
    ]
)


def test_decoding_undoes_encoding():
    designs = {
        "rate": [0.3, 0.002],
        "layers": [-2, 9],
        "volts": [12, 1.5],
        "metal": [None, 7],
        "dna": ["GAT", "CCA"],
    }
    assert {k: list(v) for k, v in MIXED.decode(MIXED.encode(designs)).items()} == designs


def test_enumeration_lists_every_allowed_design_once(device):
    variables = [
        Integer("i", 2, 4),
        Categorical("c", "abc", allowed="ac"),
        Sequence("s", 2, "XYZ", allowed=["XZ", "Y"]),
    ]
    space = DesignSpace(variables)
    domain = Domain(space, space.bounds.to(device))
    designs = zip(*space.decode(domain.designs(0, domain.size)).values(), strict=True)
    assert sorted(designs) == list(itertools.product([2, 3, 4], "ac", ["XY", "ZY"]))


@pytest.mark.parametrize("kind", [Integer, lambda *a: Continuous(*a, digits=3)])
def test_rounded_mixtures_still_sum_to_their_total(kind, device):
    total = LinearConstraint(dict.fromkeys("abcde", 1), equals=100)
    space = DesignSpace([kind(name, 0, 60) for name in "abcde"], constraints=[total])
    X = Domain(space, space.bounds.to(device)).sample(300, Random(0, device))
    close(X.sum(1), 100, 1e-12)
    close(X, X.round(decimals=1), 1e-13)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Continuous("x", 2, 1), "reversed"),
        (lambda: Continuous("x", 0, 1, log=True), "above zero"),
        (lambda: Integer("x", 0.5, 3), "whole"),
        (lambda: Categorical("x", "aa"), "twice"),
        (
            lambda: Sequence("x", 2, "AC", parent="AG", max_mutations=1),
            "'G' is not in the alphabet",
        ),
        (lambda: DesignSpace([Levels("x", [1])] * 2), "2 entries named 'x'"),
        (
            lambda: DesignSpace(
                MIXED.variables, constraints=[LinearConstraint({"dna": 1}, equals=1)]
            ),
            "'dna'",
        ),
        (lambda: LinearConstraint({"x": 1}), "equals"),
        (lambda: MIXED.encode({"rate": [1]}), "layers"),
    ],
)
def test_a_bad_space_is_explained(make, message):
    with pytest.raises(ValueError, match=message):
        make()

import itertools

import pytest
import torch
from botorch.acquisition import PosteriorMean, UpperConfidenceBound
from problems import PEAK, bowl, close, cube, fitted, two_bowls, uniform

from botorch_ict import (
    Categorical,
    Continuous,
    DesignSpace,
    ICTConfig,
    ICTModel,
    Integer,
    LinearConstraint,
    Sequence,
    fit_ict_model,
    generate_candidates,
)
from botorch_ict.generation.paper import paper_ascent
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def sample(space, n, device="cpu"):
    return Domain(space, space.bounds.to(device)).sample(n, Random(0, device))


def search(function, space, measured, n, **options):
    """The search alone, on a known function."""
    return generate_candidates(
        None, space, n, 0, acq_function=lambda X: function(X[:, 0]), measured=measured, **options
    )


def test_a_continuous_batch_is_distinct_inside_ordered_and_good(like):
    model, bounds = fitted(600, **like), cube(device=like["device"]) * 0.6 + 0.05
    X = generate_candidates(model, bounds, 64, seed=0)
    assert (X.shape, X.dtype, X.device) == ((64, 3), like["dtype"], like["device"])
    assert ((bounds[0] <= X) & (bounds[1] >= X)).all()
    assert torch.pdist(X.double(), torch.inf).min() >= 0.01 * 0.6
    assert (model.posterior_mean(X)[:, 0].diff() <= 1e-6).all()
    assert bowl(X).median() > -0.01


def test_it_takes_any_acquisition_function():
    model = fitted()
    lowest = generate_candidates(
        model, cube(), 4, 0, acq_function=PosteriorMean(model, maximize=False)
    )
    close(lowest[0], (0, 1, 0), 0.02)
    acqf = UpperConfidenceBound(model, 4.0)
    X = generate_candidates(model, cube(), 4, 0, acq_function=acqf)
    assert acqf(X[:1]) >= acqf(uniform(500, seed=3)[:, None]).max()


def test_walks_stay_near_data_that_fills_little_of_the_box():
    X = 0.45 + 0.1 * uniform(200, 5)
    batch = search(lambda x: x.sum(-1), cube(5), X, 16)
    assert batch.sum(1).median() > X.sum(1).max()
    assert (batch - 0.5).abs().max() < 0.2


def test_designs_stay_as_sparse_as_the_data():
    X = uniform(300, 30)
    X = X * (X.argsort(1).argsort(1) >= 27)
    batch = search(lambda x: x.sum(-1), cube(30), X, 16)
    assert (batch != 0).sum(1).max() == 3


def recipes(n):
    X = (0.2 + uniform(n, 20)) * (uniform(n, 20, seed=1).argsort(1) < 3)
    return X / X.sum(1, keepdim=True)


@pytest.mark.parametrize(("rows", "kind"), [(10, Continuous), (300, Continuous), (300, Integer)])
def test_mixtures_with_a_fixed_sum_stay_sparse(rows, kind, device):
    names = [f"x{j}" for j in range(20)]
    total = LinearConstraint(dict.fromkeys(names, 1), equals=100)
    space = DesignSpace([kind(name, 0, 100) for name in names], constraints=[total])
    X = (100 * recipes(rows).cumsum(1)).round().diff(prepend=torch.zeros(rows, 1))
    batch = search(lambda x: -x.square().sum(-1), space, X.to(device), 40)
    close(batch.sum(1), 100.0, 1e-9)
    assert batch[0].max() <= 36  # The optimum is three equal parts.
    assert (batch != 0).sum(1).max() == 3


def amounts(count, **options):
    return DesignSpace([Integer(f"x{j}", 0, 100) for j in range(count)], **options)


def test_the_limit_on_ingredients_gives_way_only_as_far_as_it_must():
    X, total = (100 * recipes(200)).round(), dict.fromkeys(amounts(20).columns, 1)
    for options, reach, most in [
        ({"feasible": lambda design: design["x0"] > 90 and design["x1"] > 0}, 2, 3),
        ({"constraints": [LinearConstraint(total, at_least=450)]}, 2, 5),
        ({}, 4, 6),
    ]:
        batch = search(lambda x: (x + 1).log().sum(-1), amounts(20, **options), X, 8, reach=reach)
        assert (batch != 0).sum(1).max() == most


def test_factors_tried_one_at_a_time_are_combined():
    X = torch.cat([level * torch.eye(10, dtype=torch.float64) for level in (25, 50, 100)])
    assert (search(lambda x: x.sum(-1), amounts(10), X, 4) != 0).sum(1).min() >= 4


def test_a_budget_below_every_recipes_cost_still_buys_one():
    X, options = (100 * recipes(200)).round(), {"cost_model": lambda X: 1 + X.sum(-1), "budget": 70}
    assert 0 < search(lambda x: x.sum(-1), amounts(20), X, 4, **options).sum() < 70


def test_ingredients_that_never_met_are_combined():
    X = recipes(400)
    X = X[(X[:, :3] != 0).sum(1) <= 1]
    batch = search(lambda x: (20 * x[..., :3]).tanh().sum(-1), cube(20), X, 16)
    assert (batch[0] != 0).nonzero().flatten().tolist() == [0, 1, 2]


def test_diversity_spreads_a_batch():
    tight, wide = (generate_candidates(fitted(600), cube(), 16, 0, diversity=d) for d in (0, 1))
    assert torch.pdist(wide).min() > 3 * torch.pdist(tight).min()
    assert bowl(wide).median() > -0.05


def test_several_outputs_give_a_batch_along_the_pareto_front():
    Y = two_bowls(generate_candidates(fitted(60, two_bowls), cube(), 8, 0))
    distances = (-Y[:, 0]).sqrt(), (2 - Y[:, 1] / 5).sqrt()
    close(sum(distances), 0.743, 0.03)  # The front is the segment between the two peaks.
    assert distances[0].max() - distances[0].min() > 0.4


def test_a_small_space_gives_exactly_the_best_unseen_designs(like):
    space = DesignSpace([Sequence("s", 4, "ACGT")])
    everything = space.encode({"s": ["".join(p) for p in itertools.product("ACGT", repeat=4)]}).to(
        **like
    )
    X, unseen = everything[::3], everything[torch.arange(256) % 3 > 0]
    model = fit_ict_model(ICTModel(X, X @ uniform(16, 1, **like)), space, 0)
    expected = unseen[model.posterior(unseen).mean[:, 0].topk(20).indices]
    assert torch.equal(generate_candidates(model, space, 20, 0), expected)
    with pytest.raises(ValueError, match="n is 171, but only 170 distinct, unseen designs exist"):
        generate_candidates(model, space, 171, 0)


@pytest.mark.parametrize("smooth", [True, False])
def test_beam_search_finds_the_optimum_of_a_large_space(smooth, device):
    space = DesignSpace([Sequence("s", 14, "ACGT"), Integer("k", 0, 1000)])
    weights = uniform(56, 1, device=device)[:, 0]

    def function(X):
        value = X[:, :56] @ weights - ((X[:, 56] - 613) / 100) ** 2
        return value if smooth else value.detach()

    batch = search(function, space, sample(space, 200, device), 32)
    close(function(batch[:1]), weights.view(14, 4).amax(1).sum(), 1e-9)
    assert len(batch.unique(dim=0)) == 32


def test_a_protein_of_237_residues_improves_and_stays_near_its_library(device):
    parent = (PROTEIN * 12)[:237]
    library = DesignSpace([Sequence("s", 237, PROTEIN, parent=parent, max_mutations=3)])
    space = DesignSpace([Sequence("s", 237, PROTEIN)])
    X, weights = sample(library, 300, device).float(), uniform(4740, 1, device=device).float()
    batch = search(lambda x: (x @ weights)[:, 0], space, X, 16)
    assert (batch @ weights).min() > (X @ weights).max() + 3
    mutations = [sum(map(str.__ne__, s, parent)) for s in space.decode(batch)["s"]]
    assert max(mutations) <= 15


def test_a_mixed_space_with_a_feasibility_rule(device):
    variables = [Continuous("x", 0, 1), Integer("k", 0, 20), Categorical("c", "abc")]
    space = DesignSpace(variables, feasible=lambda design: design["c"] != "c")

    def function(X):
        return -((X[:, 0] - 0.3) ** 2) - ((X[:, 1] - 13) / 20) ** 2 + X[:, 3] + 2 * X[:, 4]

    batch = space.decode(search(function, space, sample(space, 30, device), 8))
    assert set(batch["c"]) == {"b"}
    assert (round(batch["x"][0], 1), batch["k"][0]) == (0.3, 13)


def test_the_papers_search_is_adam_on_standardized_inputs_from_the_top_rows():
    X = uniform(60)
    config = ICTConfig.paper(width=16, epochs=5, steps=6, ascent_rate=0.02, learning_rate=0.01)
    model = fit_ict_model(ICTModel(X, bowl(X), config), seed=0)

    def mean(points):
        return model.member_predictions(points).mean(0)[:, 0]

    centre, scale = X.mean(0), X.std(0, correction=0)
    U = ((X[bowl(X)[:, 0].topk(5).indices] - centre) / scale).requires_grad_()
    adam = torch.optim.Adam([U], 0.02, eps=1e-30)
    for _ in range(6):
        adam.zero_grad()
        (-mean(U * scale + centre).sum()).backward()
        adam.step()
    ends = (U * scale + centre).detach()
    close(paper_ascent(model, mean, Domain(cube(), X), 5), ends)
    close(generate_candidates(model, cube(), 5, 0), ends[mean(ends).argsort(descending=True)])


def test_the_papers_search_on_logits_gives_a_whole_valid_batch(device):
    space = DesignSpace([Sequence("s", 6, "ACGT")])
    X, weights = sample(space, 300, device), uniform(24, 1, device=device)
    config = ICTConfig.paper(True, width=32, epochs=10, steps=20, learning_rate=0.01)
    batch = generate_candidates(
        fit_ict_model(ICTModel(X, X @ weights, config), space, 0), space, 32, 0
    )
    assert len(torch.cat([batch, X]).unique(dim=0)) == len(X.unique(dim=0)) + 32
    assert (batch @ weights).max() > (X @ weights).max()


def test_choices_pending_and_budget():
    model, choices = fitted(600), torch.cat([uniform(50, seed=3), torch.tensor([PEAK]).double()])
    assert torch.equal(generate_candidates(model, cube(), 1, choices=choices), choices[-1:])
    rest = generate_candidates(model, cube(), 50, choices=choices, pending=choices[-1:])
    assert torch.equal(rest.unique(dim=0), choices[:-1].unique(dim=0))
    X = generate_candidates(model, cube(), 20, 0, cost_model=lambda x: 1 + x[..., 0], budget=6)
    assert 4.3 < (1 + X[:, 0]).sum() <= 6
    assert bowl(X).min() > -0.1


@pytest.mark.parametrize(
    ("space", "n", "message"),
    [
        (cube(), 0, "n must be"),
        (cube().flip(0), 1, "reversed"),
        (cube() * 0, 2, "only 1 distinct"),
        (DesignSpace([Integer("k", 0, 5)]), 1, "1 columns"),
    ],
)
def test_bad_requests_are_explained(space, n, message):
    with pytest.raises(ValueError, match=message):
        generate_candidates(fitted(), space, n)

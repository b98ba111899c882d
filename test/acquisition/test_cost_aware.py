from functools import cache

import pytest
import torch
from botorch import acquisition as acq
from botorch.acquisition.input_constructors import get_acqf_input_constructor
from botorch.acquisition.objective import GenericMCObjective, ScalarizedPosteriorTransform
from botorch.models.cost import AffineFidelityCostModel
from botorch.models.deterministic import GenericDeterministicModel
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from botorch.utils.datasets import SupervisedDataset
from problems import bowl, close, cube, fitted, two_bowls, uniform

from botorch_ict import (
    CostModel,
    CostModelGP,
    ExpectedImprovementWithCost,
    GittinsIndex,
    LogExpectedImprovementWithCost,
    qLogExpectedImprovementWithCost,
    qLogNoisyExpectedImprovementWithCost,
)
from botorch_ict.models.gp import fit_gp

BEST = -0.3
KINDS = {
    ExpectedImprovementWithCost: lambda model: {"best_f": BEST},
    LogExpectedImprovementWithCost: lambda model: {"best_f": BEST},
    GittinsIndex: lambda model: {"lmbda": 0.01},
    qLogExpectedImprovementWithCost: lambda model: {"best_f": BEST, "sampler": sampler()},
    qLogNoisyExpectedImprovementWithCost: lambda model: {
        "X_baseline": uniform(4).to(next(model.buffers()).device),
        "sampler": sampler(),
        "prune_baseline": False,
    },
}


def sampler():
    return SobolQMCNormalSampler(torch.Size([512]), seed=0)


def cost(X):
    return 0.5 + 4 * X[..., 2]


class TutorialCost(CostModel):
    def forward(self, X):
        return 0.5 + 4 * X[:, :, 2]


@cache
def gp(dtype, device):
    X = uniform(8, device=device)
    return fit_gp(X, bowl(X), cube(device=device)).to(dtype)


@pytest.fixture(params=["ict", "gp"])
def model(request, like):
    return fitted(8, **like) if request.param == "ict" else gp(**like)


def improvement(mean, sigma, best):
    u = (mean - best) / sigma
    return sigma * ((-u * u / 2).exp() / 2.5066282746 + u * torch.special.ndtr(u))


def moments(model, X):
    posterior = model.posterior(X)
    return posterior.mean[..., 0, 0].double(), posterior.variance[..., 0, 0].double().sqrt()


@pytest.mark.parametrize("alpha", [0.0, 0.4, 1.0])
@pytest.mark.parametrize("maximize", [True, False])
def test_eipu_follows_its_formula_for_any_batch_shape(model, like, alpha, maximize):
    X, sign = uniform(6, seed=2, **like).view(2, 3, 1, 3), 1 if maximize else -1
    mean, sigma = moments(model, X)
    expected = improvement(sign * mean, sigma, sign * BEST) / cost(X)[..., 0] ** alpha
    plain = ExpectedImprovementWithCost(model, BEST, TutorialCost(), alpha, maximize=maximize)
    log = LogExpectedImprovementWithCost(model, BEST, cost, alpha, maximize=maximize)
    close(plain(X), expected)
    close(log(X).exp(), expected)
    close(plain(X[1, 2]), expected[1, 2])


def test_zero_alpha_gives_expected_improvement(model, like):
    X, pending = uniform(8, seed=2, **like).view(4, 2, 3), uniform(2, seed=3, **like)
    best = X.new_tensor(BEST)
    close(
        LogExpectedImprovementWithCost(model, best, cost, 0)(X[:, :1]),
        acq.LogExpectedImprovement(model, best)(X[:, :1]),
        1e-3,
    )
    for ours, theirs, second in [
        (qLogExpectedImprovementWithCost, acq.qLogExpectedImprovement, best),
        (qLogNoisyExpectedImprovementWithCost, acq.qLogNoisyExpectedImprovement, X[:, 0] / 2),
    ]:
        for waiting in (None, pending):
            options = {"X_pending": waiting} | ({"prune_baseline": False} if second.ndim else {})
            reference = theirs(model, second, sampler=sampler(), **options)(X)
            close(ours(model, second, cost, 0, sampler=sampler(), **options)(X), reference, 1e-4)
            if waiting is None:
                weighted = ours(model, second, cost, 0.5, sampler=sampler(), **options)(X)
                close(weighted, reference - 0.5 * cost(X).sum(1).log(), 1e-4)


def test_a_cheap_useless_point_gets_no_credit_for_a_pending_one():
    pending = torch.tensor([[0.7, 0.25, 0.6]]).double()
    acqf = qLogExpectedImprovementWithCost(
        fitted(40), BEST, cost, sampler=sampler(), X_pending=pending
    )
    useless = torch.tensor([[[0.0, 1.0, 0.0]], [[0.0, 1.0, 1.0]]]).double()
    close(acqf(useless).exp(), 0.3 / cost(pending), 3e-3)


@pytest.mark.parametrize("lmbda", [1e-12, 1e-4, 0.05, 100.0])
def test_the_gittins_index_solves_its_equation(model, like, lmbda):
    X = uniform(6, seed=2, **like)[:, None]
    mean, sigma = moments(model, X)
    for sign in (1, -1):
        index = GittinsIndex(model, cost, lmbda, maximize=sign > 0)(X).double()
        close(improvement(sign * mean, sigma, index) / (lmbda * cost(X)[:, 0]), 1, 2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_match_finite_differences(kind):
    X = uniform(10)
    model = fitted(8)
    acqf = kind(model, cost_model=CostModelGP(X, cost(X)), **KINDS[kind](model))
    assert torch.autograd.gradcheck(acqf, uniform(2, seed=2)[:, None].requires_grad_(), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_sequential_batches_are_distinct(kind, device):
    model = fitted(8, device=device)
    acqf = kind(model, cost_model=cost, **KINDS[kind](model))
    X, _ = optimize_acqf(acqf, cube(device=device), 3, 3, 32, sequential=True)
    assert torch.pdist(X).min() > 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_input_constructors_are_registered(kind):
    model = fitted(8)
    data = SupervisedDataset(
        model.train_X, model.train_Y, feature_names=list("abc"), outcome_names=["y"]
    )
    construct = get_acqf_input_constructor(kind)
    inputs = construct(model=model, training_data=data, cost_model=cost, bounds=[(0, 1)] * 3)
    assert kind(**inputs).cost_model is cost
    assert inputs.get("best_f", model.train_Y.max()) == model.train_Y.max()
    if "maximize" in inputs and "best_f" in inputs:
        lowest = construct(model=model, training_data=data, cost_model=cost, maximize=False)
        assert lowest["best_f"] == model.train_Y.min()


def test_botorch_cost_models_work(like):
    X, model = uniform(4, seed=2, **like)[:, None], fitted(8, **like)
    expected = LogExpectedImprovementWithCost(model, BEST, cost)(X)
    affine = AffineFidelityCostModel({2: 4.0}, fixed_cost=0.5).to(**like)
    for cost_model in (affine, GenericDeterministicModel(lambda x: cost(x)[..., None])):
        close(LogExpectedImprovementWithCost(model, BEST, cost_model)(X), expected)


def test_an_uncertain_cost_is_averaged_over():
    X, model = uniform(5), fitted(8)
    learned, query = CostModelGP(X, cost(X)), uniform(1, seed=2)
    mean, variance = learned.log_moments(query)
    weight = (-0.7 * (mean + variance.sqrt() * torch.randn(400_000))).exp().mean()
    acqf = ExpectedImprovementWithCost(model, BEST, learned, 0.7, uncertain_cost=True)
    close(acqf(query) / ExpectedImprovementWithCost(model, BEST, cost, 0)(query), weight, 1e-3)


def test_transforms_objectives_and_constraints():
    pair, X = fitted(60, two_bowls), uniform(40, seed=2)[:, None]
    first = ScalarizedPosteriorTransform(X.new_tensor([1.0, 0.0]))
    expected = ExpectedImprovementWithCost(pair.subset_output([0]), BEST, cost)(X)
    close(ExpectedImprovementWithCost(pair, BEST, cost, posterior_transform=first)(X), expected)
    objective = GenericMCObjective(lambda Y, X=None: Y[..., 0])
    limited = qLogExpectedImprovementWithCost(
        pair,
        BEST,
        cost,
        objective=objective,
        constraints=[lambda Y: 8 - Y[..., 1]],
        sampler=sampler(),
    )
    second = pair.posterior_mean(X[:, 0])[:, 1]
    clear = (second - 8).abs() > 0.2
    close(limited(X).exp()[clear], (expected * (second > 8))[clear], 1e-3)


def test_precision_is_not_lost():
    model = gp(torch.float64, torch.device("cpu"))
    acqf = LogExpectedImprovementWithCost(model, 0.1, cost)
    assert acqf(uniform(1).float()).dtype == torch.float32
    assert acqf.best_f.item() == 0.1
    assert next(model.parameters()).dtype == torch.float64


@pytest.mark.parametrize(
    ("cost_model", "message"),
    [
        (lambda X: 0 * X[..., 0], "zero"),
        (lambda X: -X[..., 0], "negative"),
        (lambda X: X[..., 0] * torch.nan, "NaN"),
        (lambda X: X, "must map"),
    ],
)
def test_a_bad_cost_model_is_named(cost_model, message):
    with pytest.raises(ValueError, match=f"cost_model.*{message}"):
        LogExpectedImprovementWithCost(fitted(8), BEST, cost_model)(uniform(2)[:, None])

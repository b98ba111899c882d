import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from botorch.acquisition import PosteriorMean
from botorch.models.transforms import Log, Normalize, Standardize
from botorch.utils.datasets import SupervisedDataset
from problems import bowl, close, cube, fitted, two_bowls, uniform

from botorch_ict import (
    DesignSpace,
    ICTConfig,
    ICTModel,
    Sequence,
    cross_validate,
    fit_ict_model,
    generate_candidates,
)
from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.utils.rows import row_keys

TINY_PAPER = ICTConfig.paper(width=32, epochs=30, steps=3, learning_rate=0.01)
QUERY = uniform(200, seed=5)


def fit(X, Y, *args, seed=0, **options):
    return fit_ict_model(ICTModel(X, Y, *args, **options), seed=seed)


@pytest.mark.parametrize(
    ("name", "n"), [("hartmann6", 200), ("levy20", 300), ("rosenbrock4", 1500)]
)
def test_ict_does_no_harm_and_intervals_cover_fresh_rows(name, n):
    function = MovedFunction(name, 0)
    X = uniform(n + 2000, function.dim)
    Y = function(X)
    plain = fit(X[:n], Y[:n], ICTConfig(coteach=False, reweight=False))
    taught = fit(X[:n], Y[:n])
    before, after = (
        (m.member_predictions(X[n:]).mean(0) - Y[n:]).square().mean() for m in (plain, taught)
    )
    assert before != after < 1.1 * before
    assert taught.summary.ict_steps_kept >= taught.summary.ict_steps / 2
    assert taught.summary.error_before == plain.summary.error_before
    posterior = taught.posterior(X[n:], observation_noise=True)
    covered = (posterior.mean - Y[n:]).abs() < 1.645 * posterior.variance.sqrt()
    assert 0.82 < covered.double().mean() < 0.97


@pytest.mark.parametrize(
    "config",
    [
        ICTConfig(coteach=False),
        ICTConfig(reweight=False),
        ICTConfig(sample_around="data", members=3),
        ICTConfig(safeguards=False),
        TINY_PAPER,
        replace(TINY_PAPER, sample_around="data", members=4),
    ],
)
def test_every_variant_learns_and_can_share_its_proxies(config, device):
    X, query = uniform(80, device=device), QUERY.to(device)
    model = fit(X, bowl(X), config)
    predictions = model.member_predictions(query)
    assert predictions.shape == (config.members, 200, 1)
    assert (predictions.mean(0) - bowl(query)).std() < 0.5 * bowl(query).std()
    proxies = fit(X, bowl(X), config.without_ict())
    shared = fit_ict_model(ICTModel(X, bowl(X), config), seed=0, proxies=proxies)
    close(shared.member_predictions(query), predictions, 1e-6)


def test_a_seed_fixes_the_result_and_leaves_global_state_alone(capsys):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    X, before = uniform(30), states()
    first, again, other = (fit(X, bowl(X), seed=seed) for seed in (1, 1, 2))
    batches = [generate_candidates(m, cube(), 4, seed=0) for m in (first, again)]
    assert states() == before
    assert torch.equal(*batches)
    assert not torch.equal(first.member_predictions(X), other.member_predictions(X))
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("n", [25, 600])
def test_rescaling_changes_only_the_units(n):
    model, scale = fitted(n), QUERY.new_tensor([1e-6, 1.0, 1e5])
    other = fit(model.train_X * scale + 3 * scale, 1e7 * model.train_Y - 5e7)
    ours, theirs = model.posterior(QUERY), other.posterior(QUERY * scale + 3 * scale)
    close(theirs.mean / 1e7 + 5, ours.mean, 1e-4)
    close(theirs.variance / 1e14 / ours.variance, 1, 1e-2)


@pytest.mark.parametrize("n", [25, 600])
def test_posterior_gradients_match_finite_differences(n):
    def moments(X):
        posterior = fitted(n).posterior(X)
        return posterior.mean, 100 * posterior.distribution.covariance_matrix

    assert torch.autograd.gradcheck(moments, QUERY[:2].clone().requires_grad_())


@pytest.mark.parametrize("function", [bowl, two_bowls])
def test_a_huge_query_gives_the_same_marginals_and_joint(function):
    model, X = fitted(60, function), uniform(2100, seed=3)
    joint, single = model.posterior(X), model.posterior(X[:, None])
    close(joint.mean, single.mean[:, 0], 1e-9)
    close(joint.variance, single.variance[:, 0], 1e-9)
    close(model.posterior_mean(X), joint.mean, 1e-9)
    few = model.posterior(X[:3]).distribution.covariance_matrix
    close(joint.distribution.covariance_matrix[:3, :3], few[:3, :3], 1e-9)
    assert ((joint.rsample()[0] - joint.mean).abs() < 6 * joint.variance.sqrt()).all()


@pytest.mark.parametrize("n", [4, 30, 250])
@pytest.mark.parametrize(
    "case", ["constant column", "constant target", "repeats", "one design", "outside"]
)
def test_ordinary_oddities_work(case, n):
    X = uniform(n)
    X = {
        "repeats": X[:2].repeat(n // 2, 1),
        "one design": X[:1].repeat(n, 1),
        "outside": 3 * X - 1,
    }.get(case, X)
    if case == "constant column":
        X[:, 1] = 0.1
    Y = torch.full_like(X[:, :1], 0.3) if case == "constant target" else bowl(X)
    model = fit_ict_model(ICTModel(X, Y), cube(), 0)
    close(model.posterior(X).mean, Y, 0.1)
    batch = generate_candidates(model, cube(), 8, 0)
    assert ((batch >= 0) & (batch <= 1)).all()
    assert torch.pdist(batch, torch.inf).min() >= 0.01


def test_known_noise_discounts_bad_rows(like):
    X = uniform(60, **like)
    Y, Yvar = bowl(X), torch.full((60, 1), 1e-4, **like)
    Y[:10], Yvar[:10] = Y[:10] + 3, 9.0
    dataset = SupervisedDataset(X, Y, feature_names=list("abc"), outcome_names=["y"], Yvar=Yvar)
    model = fit_ict_model(ICTModel(**ICTModel.construct_inputs(dataset)), seed=0)
    close(model.posterior(X).mean, bowl(X), 0.12)
    noise = model.posterior(X, observation_noise=True).variance - model.posterior(X).variance
    close(noise, Yvar.mean(), 1e-3)


def test_transforms_are_applied_and_undone(like):
    X, query = 50 * uniform(40, **like), 50 * QUERY.to(**like)
    Y = bowl(X / 50)
    plain = fit(X, Y).posterior(query)
    linear = fit(X, Y, outcome_transform=Standardize(1), input_transform=Normalize(3)).eval()
    close(linear.posterior(query).mean, plain.mean, 2e-3)
    close(linear.train().posterior(query[:3]).mean, plain.mean[:3], 2e-3)
    logged = fit(X, Y.exp(), outcome_transform=Log())
    close(logged.posterior(query).mean, (plain.mean + plain.variance / 2).exp(), 2e-3)
    close(logged.member_predictions(X).mean(0), Y.exp(), 0.15)
    told = logged.condition_on_observations(
        query[:1], query.new_tensor([[2.0]]), query.new_zeros(1, 1)
    )
    close(told.posterior(query[:1]).mean, 2.0, 1e-2)


def test_a_float32_query_does_not_round_a_float64_model():
    model = fit(uniform(20), bowl(uniform(20)), outcome_transform=Standardize(1))
    before = model.posterior(QUERY).mean
    assert PosteriorMean(model)(QUERY[:, None].float()).dtype == torch.float32
    assert torch.equal(model.posterior(QUERY).mean, before)
    assert model.train_X.dtype == torch.float64
    assert model.float().train_X.dtype == torch.float32


def test_a_warm_start_is_short_accurate_and_keeps_rows_held_out():
    old, X = fitted(600), torch.cat([QUERY[:5], fitted(600).train_X])
    Y = torch.cat([bowl(QUERY[:5]), old.train_Y])
    warm = fit_ict_model(ICTModel(X, Y), seed=0, warm_start=old)
    assert warm.summary.training_steps < old.summary.training_steps / 3
    assert torch.equal(warm.folds[5:], old.folds)
    close(warm.posterior_mean(QUERY), bowl(QUERY), 0.04)


def test_cross_validation_does_not_leak_through_weights_or_repeats():
    X, Y = uniform(30).repeat(2, 1), torch.randn(30, 1, dtype=torch.float64).repeat(2, 1)
    noise = cross_validate(fit(X, Y), 3, seed=0)
    assert torch.equal(noise.observed, Y)
    assert (noise.mean - Y).std() > 0.8 * Y.std()
    signal = cross_validate(ICTModel(uniform(60), bowl(uniform(60))), 3, seed=0)
    close(signal.mean, signal.observed, 0.05)


def test_fit_and_search_make_no_tensor_on_the_default_device():
    X, bounds = uniform(210), cube()
    Y, keys = two_bowls(X), row_keys(X)
    with torch.device("meta"):
        batch = generate_candidates(fit(X, Y), bounds, 2, 0)
    assert not torch.isin(row_keys(batch), keys).any()


def poisoned(tensor, value):
    tensor = tensor.clone()
    tensor[2, 0] = value
    return tensor


X, Y = uniform(10), bowl(uniform(10))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: ICTModel(poisoned(X, torch.nan), Y),
            ValueError,
            r"train_X contains NaN at index \[2, 0",
        ),
        (lambda: ICTModel(X, poisoned(Y, torch.inf)), ValueError, "train_Y contains infinity"),
        (lambda: ICTModel(X, Y[:, 0]), ValueError, "train_Y must have shape 10 x"),
        (lambda: ICTModel(X, Y[:9]), ValueError, "train_Y must have shape 10 x"),
        (lambda: ICTModel(X[:1], Y[:1]), ValueError, "train_X has too few rows"),
        (lambda: ICTModel(X.numpy(), Y), TypeError, "train_X must be a torch.Tensor"),
        (lambda: ICTModel(X, Y, train_Yvar=Y), ValueError, "train_Yvar contains a negative"),
        (lambda: ICTModel(X, Y, outcome_transform=Log()), ValueError, "after outcome_transform"),
        (lambda: ICTModel(X, Y).posterior(X), RuntimeError, "not fitted"),
        (lambda: fit_ict_model(ICTModel(X, Y), cube().flip(0)), ValueError, "space has reversed"),
        (lambda: fit_ict_model(ICTModel(X, Y), cube(2)), ValueError, "space must have shape 2 x 3"),
        (lambda: fitted().posterior(X[:, :2]), ValueError, r"X must have shape \.\.\. x q x 3"),
        (lambda: fitted().posterior(poisoned(X, torch.nan)), ValueError, "X contains NaN"),
    ],
)
def test_bad_input_names_the_argument_and_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_proxies_that_saw_other_features_are_refused():
    space = DesignSpace([Sequence("dna", 6, "ACGT")])
    X = space.encode({"dna": ["ACGTAC", "TTGACA", "GGCATC", "CATGTT", "AAGCGG"]})
    proxies = fit_ict_model(ICTModel(X, X[:, :1], ICTConfig().without_ict()))
    with pytest.raises(ValueError, match="the same space"):
        fit_ict_model(ICTModel(X, X[:, :1]), space, proxies=proxies)

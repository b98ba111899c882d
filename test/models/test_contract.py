"""What BoTorch expects of a model, by value, in each dtype and on each device."""

import pytest
import torch
from botorch import acquisition as acq
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.parego import qLogNParEGO
from botorch.acquisition.objective import GenericMCObjective, ScalarizedPosteriorTransform
from botorch.generation import MaxPosteriorSampling
from botorch.models import ModelList
from botorch.optim import optimize_acqf, optimize_acqf_discrete, optimize_acqf_mixed
from botorch.sampling import SobolQMCNormalSampler
from problems import PEAK, bowl, close, cube, fitted, two_bowls, uniform

from botorch_ict.models.gp import fit_gp

SEARCH = {"num_restarts": 3, "raw_samples": 64}


@pytest.fixture(params=[15, 600])
def model(request, like):
    return fitted(request.param, **like)


@pytest.fixture
def pair(like):
    return fitted(60, two_bowls, **like)


def sampler(count=2048):
    return SobolQMCNormalSampler(torch.Size([count]), seed=0)


def moments(model, X, **options):
    posterior = model.posterior(X, **options)
    return posterior.mean.squeeze(), posterior.variance.sqrt().squeeze()


def test_analytic_functions_follow_their_formulas(model, like):
    X = uniform(6, seed=2, **like)[:, None]
    mean, sigma = moments(model, X)
    best = mean - sigma * torch.linspace(-1, 1, 6, **like)
    u = (mean - best) / sigma
    cdf, pdf = torch.special.ndtr(u), (-u * u / 2).exp() / 2.5066283
    assert mean.dtype == like["dtype"]
    close(acq.PosteriorMean(model)(X), mean)
    close(acq.UpperConfidenceBound(model, 4.0)(X), mean + 2 * sigma)
    close(acq.ProbabilityOfImprovement(model, best[:, None])(X), cdf, 1e-3)
    close(
        acq.LogExpectedImprovement(model, best[:, None])(X), (sigma * (pdf + u * cdf)).log(), 1e-3
    )


def test_monte_carlo_functions_agree_with_analytic_ones(model, like):
    X = uniform(1, seed=2, **like)[:, None]
    mean, sigma = moments(model, X)
    log_ei = acq.LogExpectedImprovement(model, mean)(X)
    close(acq.qLogExpectedImprovement(model, mean, sampler())(X), log_ei, 0.01)
    close((acq.qUpperConfidenceBound(model, 4.0, sampler())(X) - mean) / sigma, 2, 0.02)


def test_noisy_improvement_matches_direct_sampling(model, like):
    baseline, x = model.train_X[:5], torch.tensor([PEAK], **like)
    samples = model.posterior(torch.cat([baseline, x])).rsample(torch.Size([40_000]))[..., 0]
    direct = (samples[:, -1] - samples[:, :-1].amax(1)).clamp_min(0).mean()
    close(acq.qLogNoisyExpectedImprovement(model, baseline, sampler())(x).exp() / direct, 1, 0.03)


def test_value_does_not_depend_on_place_in_the_batch(model, like):
    X = uniform(40, seed=2, **like).view(20, 2, 3)
    acqf = acq.qLogExpectedImprovement(model, model.train_Y.min(), sampler(64))
    close(acqf(X.flip(0)).flip(0), acqf(X), 1e-4)
    close(acqf(X[7]), acqf(X)[7], 1e-4)


def test_a_repeated_or_pending_point_adds_nothing(model, like):
    x = uniform(1, seed=2, **like)
    best = moments(model, x)[0]
    once = acq.qLogExpectedImprovement(model, best, sampler())(x)
    close(acq.qLogExpectedImprovement(model, best, sampler())(x.repeat(2, 1)) - once, 0, 0.03)
    close(acq.qLogExpectedImprovement(model, best, sampler(), X_pending=x)(x) - once, 0, 0.03)


def test_thompson_sampling_picks_near_the_peak(model, like):
    picks = MaxPosteriorSampling(model, replacement=False)(uniform(300, seed=2, **like), 5)
    assert bowl(picks).mean() > -0.12  # Random points average -0.36.


def test_knowledge_gradient_is_at_least_the_best_mean_and_has_a_gradient(like):
    model, bounds = fitted(15, **like), cube(**like)
    _, best = optimize_acqf(acq.PosteriorMean(model), bounds, 1, **SEARCH)
    acqf = acq.qKnowledgeGradient(model, num_fantasies=8)
    x, value = optimize_acqf(acqf, bounds, 1, num_restarts=2, raw_samples=16)
    assert x.shape == (1, 3)
    assert best - 0.01 < value < best + 0.2
    X = uniform(9, seed=3, **like).requires_grad_()
    assert torch.autograd.grad(acqf(X[None]), X)[0][0].abs().sum() > 0


def test_joint_optimization_finds_the_peak(like):
    model = fitted(600, **like)
    acqf = acq.qUpperConfidenceBound(model, 0.1, sampler(32))
    X, _ = optimize_acqf(acqf, cube(**like), 2, **SEARCH)
    assert bowl(X).max() > -0.01


def test_a_sequential_batch_is_spread_out(model, like):
    acqf = acq.qLogExpectedImprovement(
        model, model.posterior_mean(model.train_X).max(), sampler(128)
    )
    X, _ = optimize_acqf(acqf, cube(**like), 3, sequential=True, **SEARCH)
    assert torch.pdist(X).min() > 0.01


def test_constraints_and_fixed_features_give_the_constrained_peak(like):
    acqf, bounds = acq.PosteriorMean(fitted(600, **like)), cube(**like)
    columns, ones = torch.tensor([0, 1], device=like["device"]), torch.ones(2, **like)
    start = torch.tensor([[[0.2, 0.3, 0.5]]], **like)
    for options, expected in [
        ({"inequality_constraints": [(columns, ones, 1.35)]}, (0.9, 0.45, 0.6)),
        ({"fixed_features": {2: 0.1}}, (0.7, 0.25, 0.1)),
        (
            {
                "nonlinear_inequality_constraints": [(lambda x: 0.16 - x[0] ** 2, True)],
                "batch_initial_conditions": start,
                "num_restarts": 1,
                "raw_samples": None,
                "options": {"batch_limit": 1},
            },
            (0.4, 0.25, 0.6),
        ),
    ]:
        close(optimize_acqf(acqf, bounds, 1, **SEARCH | options)[0], expected, 0.06)


def test_mixed_and_discrete_optimization(like):
    acqf = acq.PosteriorMean(fitted(600, **like))
    levels = [{0: 0.0}, {0: 0.75}]
    X, _ = optimize_acqf_mixed(acqf, cube(**like), 1, fixed_features_list=levels, **SEARCH)
    close(X, (0.75, 0.25, 0.6), 0.06)
    choices = torch.cat([uniform(5, seed=2, **like), torch.tensor([PEAK], **like)])
    close(optimize_acqf_discrete(acqf, 1, choices)[0], PEAK)


def test_outputs_can_be_selected_and_scalarized(pair, like):
    X = uniform(8, seed=2, **like).view(2, 4, 3)
    mean, sigma = moments(pair, X)
    close(mean, two_bowls(X), 0.1)
    for second in (pair.posterior(X, output_indices=[1]), pair.subset_output([1]).posterior(X)):
        close(second.mean[..., 0], mean[..., 1])
        close(second.variance[..., 0].sqrt(), sigma[..., 1], 1e-4)
    weights = torch.tensor([2.0, -1.0], **like)
    summed = moments(pair, X, posterior_transform=ScalarizedPosteriorTransform(weights))
    close(summed[0], mean @ weights)
    close(summed[1], (sigma * weights).norm(dim=-1), 1e-4)


def test_pareto_functions_prefer_a_point_on_the_front(pair, like):
    X = torch.tensor([[[0.45, 0.525, 0.6]], [[0.95, 0.95, 0.05]]], **like)
    baseline = pair.train_X[:10]
    for acqf in (
        qLogNoisyExpectedHypervolumeImprovement(
            pair, [-1.0, 5.0], baseline, sampler(32), prune_baseline=True
        ),
        qLogNParEGO(pair, baseline, torch.tensor([0.5, 0.5], **like), sampler(32)),
    ):
        on_front, dominated = acqf(X)
        assert on_front > dominated + 5


def test_an_outcome_constraint_moves_the_optimum(pair, like):
    first = GenericMCObjective(lambda Y, X=None: Y[..., 0])
    acqf = acq.qLogExpectedImprovement(
        pair, -1.0, sampler(64), first, constraints=[lambda Y: 9.5 - Y[..., 1]]
    )
    first_value, second_value = two_bowls(optimize_acqf(acqf, cube(**like), 1, **SEARCH)[0])[0]
    assert second_value > 9.4
    assert first_value > -0.3  # The constrained optimum is -0.18.


def test_it_stands_in_a_model_list_beside_a_gp(device):
    model = fitted(15, device=device)
    gp = fit_gp(model.train_X, -model.train_Y, cube(device=device))
    X = uniform(4, seed=2, device=device)
    samples = ModelList(model, gp).posterior(X).rsample(torch.Size([4000]))
    close(samples.mean(0), torch.cat([model.posterior(X).mean, gp.posterior(X).mean], 1), 0.02)


def test_conditioning_follows_bayes_rule(model, like):
    X = uniform(5, seed=2, **like)
    Y, noise = bowl(X[:2]) + 0.1, torch.full((2, 1), 1e-3, **like)
    prior = model.posterior(X.double())
    mean, K = prior.mean, prior.distribution.covariance_matrix
    gain = K[:, :2] @ torch.linalg.inv(K[:2, :2] + 1e-3 * torch.eye(2).to(K))
    at_once = model.condition_on_observations(X[:2], Y, noise=noise)
    in_turn = model
    for i in (slice(0, 1), slice(1, 2)):
        in_turn = in_turn.condition_on_observations(X[i], Y[i], noise=noise[i])
    for updated in (at_once, in_turn):
        posterior = updated.posterior(X)
        close(posterior.mean, mean + gain @ (Y - mean[:2]), 1e-4)
        close(posterior.distribution.covariance_matrix * 1e3, (K - gain @ K[:2]) * 1e3, 1e-3)
        assert (posterior.variance[:2] < prior.variance[:2]).all()
        assert len(updated.train_X) == len(model.train_X) + 2
    close(model.posterior(X.double()).mean, mean, 1e-12)


def test_fantasies_obey_the_law_of_total_variance(pair, like):
    X = uniform(6, seed=2, **like).view(3, 2, 3)
    fantasy = pair.fantasize(X, sampler(512))
    assert fantasy.batch_shape == (512, 3)
    before, after = pair.posterior(X), fantasy.posterior(X)
    close((after.mean.mean(0) - before.mean) / before.variance.sqrt(), 0, 0.02)
    close((after.mean.var(0) + after.variance.mean(0)) / before.variance, 1, 0.04)


def test_observation_noise_adds_to_the_variance(model, like):
    X = uniform(4, seed=2, **like)
    latent = model.posterior(X).variance
    assert (model.posterior(X, observation_noise=True).variance > latent).all()
    close(model.posterior(X, observation_noise=torch.full_like(latent, 0.5)).variance, latent + 0.5)


def test_variance_grows_away_from_the_data(model, like):
    inside = model.posterior(uniform(50, seed=2, **like)[:, None]).variance.mean()
    assert model.posterior(uniform(50, seed=2, **like)[:, None] + 2).variance.mean() > 4 * inside

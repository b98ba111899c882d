import pytest
import torch
from problems import close, uniform

from botorch_ict import ICTModel, fit_ict_model
from botorch_ict.models.calibration import untested


@pytest.mark.parametrize(("error", "slope"), [(0.0, 0.0), (0.15, 0.125), (2.0, 0.5)])
def test_scarce_predictions_are_doubted_as_far_as_the_model_errs(error, slope):
    predictions = torch.linspace(0, 1, 101, dtype=torch.float64)
    errors = error * (-1) ** torch.arange(101).double()
    close(untested(predictions + errors, errors), [0.04, 0.96, slope])


def test_a_rare_high_prediction_of_a_poor_model_gets_half_its_excess_as_noise(device):
    X = uniform(4400, 4, device=device)
    scatter = 2 * uniform(4400, 1, seed=1, device=device)
    Y = scatter * (-25 * (X[:, :3] - 0.6).square().sum(1, keepdim=True)).exp()
    model = fit_ict_model(ICTModel(X[:400], Y[:400]), seed=0)
    means = model.posterior_mean(X[400:])[:, 0]
    points = X[400 + means.argsort()[[2000, -1]]]
    latent, noisy = (model.posterior(points, observation_noise=n).variance for n in (False, True))
    model.predictor.process.doubt.zero_()
    assert torch.equal(model.posterior(points).variance, latent)
    added = (noisy - model.posterior(points, observation_noise=True).variance)[:, 0].sqrt()
    assert added[0] == 0
    close(added[1] / (means.max() - means.quantile(0.96)), 0.5, 0.05)

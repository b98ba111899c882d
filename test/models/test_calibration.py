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


def test_rare_large_outcomes_of_a_mostly_zero_table_surprise_less_for_the_doubt(device):
    X = uniform(4400, 4, device=device)
    scatter = 2 * uniform(4400, 1, seed=1, device=device)
    Y = scatter * (-25 * (X[:, :3] - 0.6).square().sum(1, keepdim=True)).exp()
    model = fit_ict_model(ICTModel(X[:400], Y[:400]), seed=0)
    top = 400 + model.posterior_mean(X[400:])[:, 0].topk(40).indices

    def surprise():
        posterior = model.posterior(X[top], observation_noise=True)
        return ((Y[top] - posterior.mean).square() / posterior.variance).mean().sqrt()

    doubting = surprise()
    model.predictor.process.doubt.zero_()
    assert doubting < 0.85 * surprise()

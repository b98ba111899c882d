import pytest
import torch
from botorch.acquisition import PosteriorMean, qLogExpectedImprovement
from botorch.exceptions import UnsupportedError
from botorch.exceptions.errors import CandidateGenerationError
from botorch.models.deterministic import GenericDeterministicModel
from botorch.optim import optimize_acqf
from problems import PEAK, bowl, close, cube, fitted, uniform

from botorch_ict import gen_candidates_ict

SEARCH = {"num_restarts": 4, "raw_samples": 32, "gen_candidates": gen_candidates_ict}


def linear(indices, coefficients, limit, like):
    return [
        (torch.tensor(indices, device=like["device"]), torch.tensor(coefficients, **like), limit)
    ]


def test_it_finds_constrained_optima_and_returns_their_values(like):
    acqf = PosteriorMean(GenericDeterministicModel(bowl))
    for options, expected in [
        ({"options": {"batch_limit": 3, "maxiter": 120, "seed": 0}}, PEAK),
        ({"fixed_features": {1: 0.9}}, (0.7, 0.9, 0.6)),
        ({"inequality_constraints": linear([0, 1], [1.0, 1.0], 1.35, like)}, (0.9, 0.45, 0.6)),
        ({"equality_constraints": linear([0, 1, 2], [1.0] * 3, 0.5, like)}, (0.3, 0.0, 0.2)),
        (
            {
                "equality_constraints": linear([0, 2], [1.0, 1.0], 1.0, like),
                "fixed_features": {0: 0.1},
            },
            (0.1, 0.25, 0.9),
        ),
    ]:
        X, value = optimize_acqf(acqf, cube(**like), 1, **SEARCH, **options)
        close(X, expected, 5e-3)
        close(value, acqf(X)[0])


def test_constraints_between_points(like):
    apart = linear([[0, 0], [1, 0]], [1.0, -1.0], 0.4, like)
    start = uniform(6, **like).view(3, 2, 3)
    X, _ = gen_candidates_ict(start, lambda x: bowl(x).sum((1, 2)), 0.0, 1.0, apart)
    close(X[..., 0], (0.9, 0.5), 5e-3)


def test_it_matches_the_default_optimizer_on_a_batch(like):
    model = fitted(15, **like)
    acqf = qLogExpectedImprovement(model, model.train_Y.max())
    _, ours = optimize_acqf(acqf, cube(**like), 2, **SEARCH)
    _, theirs = optimize_acqf(acqf, cube(**like), 2, num_restarts=4, raw_samples=32)
    assert ours > theirs - 0.05


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"nonlinear_inequality_constraints": [(torch.sum, True)]}, UnsupportedError),
        ({"options": {"method": "SLSQP"}}, UnsupportedError),
        ({"fixed_features": {0: 2.0}}, ValueError),
        (
            {"equality_constraints": linear([0], [1.0], 5.0, {"device": "cpu"})},
            CandidateGenerationError,
        ),
    ],
)
def test_it_refuses_what_it_cannot_honour(options, error):
    with pytest.raises(error):
        gen_candidates_ict(uniform(2)[:, None], lambda x: bowl(x)[:, 0, 0], 0.0, 1.0, **options)

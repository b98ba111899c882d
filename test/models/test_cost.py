import pytest
import torch
from problems import close, uniform

from botorch_ict import CostModelGP, LogLinearCostModel


def curved(X):
    return 200 * (1.1 - X[..., :1]) ** 2 * X[..., 1:2].exp()


@pytest.mark.parametrize("n", [60, 5000])
def test_the_gp_learns_a_cost_in_any_units(n, like):
    X, query = uniform(n, **like), 0.1 + 0.7 * uniform(24, seed=1, **like).view(2, 3, 4, 3)
    units = X.new_tensor([1e4, 1e-3, 1.0])
    predicted = CostModelGP(X * units, curved(X))(query * units)
    assert predicted.dtype == like["dtype"]
    close(predicted / curved(query)[..., 0], 1, 0.03)


def test_the_log_linear_model_needs_few_rows(like):
    X, query, slopes = (
        uniform(12, **like),
        uniform(5, seed=1, **like),
        torch.tensor([2, -1, 0], **like),
    )
    close(LogLinearCostModel(X, (X @ slopes).exp())(query).log(), query @ slopes, 0.08)
    close(CostModelGP(X[:1], X.new_tensor([7.0]))(query), 7, 1e-3)


@pytest.mark.parametrize("kind", [CostModelGP, LogLinearCostModel])
def test_the_variance_is_that_of_the_noise(kind):
    X = uniform(400)
    model = kind(X, (X[:, 0] + 0.3 * torch.randn(400)).exp())
    close(model.log_moments(X[:20])[1].sqrt(), 0.3, 0.04)


@pytest.mark.parametrize("kind", [CostModelGP, LogLinearCostModel])
@pytest.mark.parametrize(("cost", "word"), [(0, "zero"), (-2, "negative"), (torch.nan, "NaN")])
def test_a_bad_cost_is_named(kind, cost, word):
    with pytest.raises(ValueError, match=f"Y_cost is {word}"):
        kind(uniform(3), torch.tensor([1.0, cost, 2.0]))

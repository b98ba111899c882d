"""Small problems with known answers, shared by the tests."""

from functools import cache

import torch

from botorch_ict import ICTModel, fit_ict_model

DEVICES = ["cpu", *["cuda:0"] * torch.cuda.is_available()]
PEAK = (0.7, 0.25, 0.6)


def bowl(X, peak=PEAK):
    return -(X - X.new_tensor(peak)).square().sum(-1, keepdim=True)


def two_bowls(X):
    return torch.cat([bowl(X), 10 + 5 * bowl(X, (0.2, 0.8, 0.6))], -1)


def uniform(n, d=3, seed=0, dtype=torch.float64, device="cpu"):
    generator = torch.Generator().manual_seed(seed)
    return torch.rand(n, d, generator=generator, dtype=torch.float64).to(device, dtype)


def cube(d=3, dtype=torch.float64, device="cpu"):
    return torch.tensor([[0.0] * d, [1.0] * d], dtype=dtype, device=device)


@cache
def fitted(n=40, function=bowl, dtype=torch.float64, device="cpu"):
    """A shared model: do not change it. Below 512 rows it is mostly a GP; above, the proxies."""
    X = uniform(n, dtype=dtype, device=device)
    Y = function(X)
    noise = 0.03 * (uniform(n, Y.shape[1], 1, dtype, device) - 0.5)
    return fit_ict_model(ICTModel(X, Y + noise), seed=0)


def close(actual, expected, tolerance=1e-5):
    expected = torch.as_tensor(expected, dtype=actual.dtype, device=actual.device)
    torch.testing.assert_close(actual, expected.expand_as(actual), rtol=tolerance, atol=tolerance)

"""BoTorch's exact Gaussian process, fitted the standard way."""

import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor

from botorch_ict.space.box import sides


@torch.enable_grad()
def fit_gp(X: Tensor, Y: Tensor, bounds: Tensor, *, seconds: float | None = None) -> SingleTaskGP:
    """Fit a `SingleTaskGP` on inputs normalized to `2 x d` bounds, for at most `seconds`."""
    box = torch.stack([bounds[0], bounds[0] + sides(bounds)]).to(X)
    model = SingleTaskGP(X, Y, input_transform=Normalize(X.shape[1], bounds=box))
    mll = ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll(mll, optimizer_kwargs={"timeout_sec": seconds})
    return model

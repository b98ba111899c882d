"""Models of what an evaluation costs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import torch
from botorch.models.model import Model
from torch import Tensor, nn

from botorch_ict.models.kernel import correlation, input_map
from botorch_ict.models.likelihood import Anchors, fit_kernel
from botorch_ict.utils.checks import check_matrix, check_positive
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import map_rows
from botorch_ict.utils.state import FittedState

CostLike: TypeAlias = Callable[[Tensor], Tensor] | Model

_KERNEL_ROWS = 256
_GP_ROWS = 1024


class CostModel(nn.Module, ABC):
    """Predicts the cost of evaluating designs. Subclass it and write `forward`."""

    @abstractmethod
    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x q x d` designs to positive costs, `batch x q` or `batch x q x 1`."""


class LogNormalCostModel(FittedState, CostModel):
    """A cost model with a Gaussian belief about the log cost. Calling it gives the median."""

    @abstractmethod
    def log_moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """The `batch x q` mean and variance of the log of a measured cost."""

    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x q x d` designs to `batch x q` costs."""
        return self.log_moments(X)[0].exp()

    def expected(self, X: Tensor) -> Tensor:
        """The `batch x q` mean costs, which are what a total is made of."""
        mean, variance = self.log_moments(X)
        return (mean + variance / 2).exp()


class LogLinearCostModel(LogNormalCostModel):
    """Bayesian linear regression of log cost on the inputs, for when there are few rows.

    Args:
        X: `n x d` designs; one is enough.
        Y_cost: Their `n x 1` or `n` positive costs.
        bounds: `2 x d` bounds to scale the inputs by; the data's range by default.
    """

    centre: Tensor
    mixing: Tensor
    weights: Tensor
    root: Tensor
    noise: Tensor

    def __init__(self, X: Tensor, Y_cost: Tensor, *, bounds: Tensor | None = None) -> None:
        super().__init__("centre", "mixing", "weights", "root", "noise")
        y = _log_costs(X, Y_cost)
        self.centre, self.mixing = _unit_cube(X, bounds)
        design = self._design(X.detach())
        # A slope's prior deviation is six times the noise's, and the intercept's is wide. The
        # noise variance has the prior of two rows with a deviation of 0.25.
        prior = torch.full_like(design[0], 1 / 36)
        prior[0] = 1e-8
        root = torch.linalg.cholesky(design.T @ design + prior.diag())
        self.weights = torch.cholesky_solve(design.T @ y[:, None], root)[:, 0]
        misfit = (y - design @ self.weights).square().sum() + prior @ self.weights.square()
        self.noise = (misfit + 2 * 0.25**2) / (len(y) + 1)
        self.root = torch.linalg.inv(root).T

    def log_moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """The `batch x q` mean and variance of the log of a measured cost."""
        design = self._design(X)
        variance = self.noise * (1 + (design @ self.root).square().sum(-1))
        return (design @ self.weights).to(X), variance.to(X)

    def _design(self, X: Tensor) -> Tensor:
        return nn.functional.pad((X.double() - self.centre) @ self.mixing, (1, 0), value=1.0)


class CostModelGP(LogNormalCostModel):
    """A Gaussian process on log cost about a linear trend, fitted when it is made.

    The trend uses all rows. The process takes its hyper-parameters from at most 256 and is
    conditioned on at most 1,024, so thousands of rows cost little.

    Args:
        X: `n x d` designs, in any units.
        Y_cost: Their `n x 1` or `n` positive costs.
        bounds: `2 x d` bounds to scale the inputs by; the data's range by default.
    """

    anchors: Tensor
    lengthscale: Tensor
    scalars: Tensor
    whitener: Tensor
    coefficients: Tensor

    def __init__(self, X: Tensor, Y_cost: Tensor, *, bounds: Tensor | None = None) -> None:
        super().__init__("anchors", "lengthscale", "scalars", "whitener", "coefficients")
        self.trend = LogLinearCostModel(X, Y_cost, bounds=bounds)
        rows = Random(0, X.device).permutation(len(X))[:_GP_ROWS]
        y, X = _log_costs(X, Y_cost)[rows], X.detach()[rows].double()
        residual = y - self.trend.log_moments(X)[0]
        everyone = torch.ones(1, len(y), dtype=torch.bool, device=X.device)
        anchors = Anchors(self._scaled(X), residual, 0 * y[None], everyone, None)
        few = torch.arange(len(y), device=X.device) < _KERNEL_ROWS
        kernel, offset = fit_kernel(anchors.only(few), trust=0.0, freedom=1.0)
        amplitude = kernel.amplitude_at(0 * y[:1])
        root = anchors.factorize(kernel, amplitude)
        self.lengthscale, self.anchors = kernel.lengthscale, anchors.inputs / kernel.lengthscale
        self.whitener = torch.linalg.inv(root).T
        self.coefficients = torch.cholesky_solve((residual - offset)[:, None], root)[:, 0]
        self.scalars = torch.cat([y.new_tensor([offset]), amplitude.square(), kernel.noise])

    def log_moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """The `batch x q` mean and variance of the log of a measured cost."""
        offset, variance, noise = self.scalars

        def moments(rows: Tensor) -> Tensor:
            similarity = correlation(self._scaled(rows) / self.lengthscale, self.anchors)
            unknown = (1 - (similarity @ self.whitener).square().sum(-1)).clamp_min(0)
            trend, doubt = self.trend.log_moments(rows)
            # Away from the data, the trend's own uncertainty adds to the process's.
            spread = variance * (unknown + noise) + unknown * (doubt - self.trend.noise)
            return torch.stack([trend + offset + similarity @ self.coefficients, spread], -1)

        both = map_rows(moments, X.reshape(-1, X.shape[-1]).double(), len(self.anchors)).to(X)
        return both[:, 0].view(X.shape[:-1]), both[:, 1].view(X.shape[:-1])

    def _scaled(self, X: Tensor) -> Tensor:
        return (X - self.trend.centre) @ self.trend.mixing


def log_cost_moments(cost_model: CostLike, X: Tensor) -> tuple[Tensor, Tensor]:
    """The `batch x q` mean and variance of log cost; the variance is zero for a known cost."""
    if isinstance(cost_model, LogNormalCostModel):
        return cost_model.log_moments(X)
    mean = evaluate_cost(cost_model, X).log()
    return mean, torch.zeros_like(mean)


def evaluate_cost(cost_model: CostLike, X: Tensor) -> Tensor:
    """The checked `batch x q` costs of `batch x q x d` designs, from any kind of cost model.

    A callable always sees exactly one batch dimension. A BoTorch model gives its posterior mean.
    """
    flat = X.reshape(-1, *X.shape[-2:])
    if isinstance(cost_model, nn.Module):
        flat = flat.to(next(cost_model.parameters(), X).dtype)
    cost = cost_model.posterior(flat).mean if isinstance(cost_model, Model) else cost_model(flat)
    if not isinstance(cost, Tensor) or cost.shape not in (flat.shape[:2], (*flat.shape[:2], 1)):
        found = tuple(cost.shape) if isinstance(cost, Tensor) else type(cost).__name__
        raise ValueError(
            f"cost_model must map batch x q x d to batch x q or batch x q x 1, but it mapped "
            f"{tuple(flat.shape)} to {found}."
        )
    check_positive("A cost from cost_model", cost)
    return cost.reshape(X.shape[:-1]).to(X)


def _log_costs(X: Tensor, Y_cost: Tensor) -> Tensor:
    check_matrix("X", X)
    if not isinstance(Y_cost, Tensor) or Y_cost.shape not in ((len(X),), (len(X), 1)) or not len(X):
        raise ValueError(f"Y_cost must be a tensor of one cost for each of X's {len(X)} rows.")
    check_positive("A cost in Y_cost", Y_cost)
    return Y_cost.detach().flatten().double().log()


def _unit_cube(X: Tensor, bounds: Tensor | None) -> tuple[Tensor, Tensor]:
    if bounds is not None:
        check_matrix("bounds", bounds, rows=2, columns=X.shape[1])
    size = X[0].detach().abs().double()
    fallback = size.where(size > 0, 1.0)
    return input_map(X.detach() if bounds is None else bounds.to(X), fallback, Random(0, X.device))

"""Cost-aware acquisition functions of one point, in closed form."""

import torch
from botorch.acquisition import AcquisitionFunction
from botorch.acquisition.analytic import AnalyticAcquisitionFunction, _log_ei_helper
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import Model
from botorch.utils.transforms import (
    average_over_ensemble_models,
    match_batch_shape,
    t_batch_mode_transform,
)
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from botorch_ict.acquisition.weighting import CostWeighted, exact
from botorch_ict.models.cost import CostLike
from botorch_ict.utils.checks import check_number

_NEWTON_STEPS = 8


class _Believer(CostWeighted, AnalyticAcquisitionFunction):
    """Takes pending points as observed at their predicted values, so sequential batches work."""

    set_X_pending = AcquisitionFunction.set_X_pending

    def __init__(
        self,
        model: Model,
        posterior_transform: PosteriorTransform | None,
        maximize: bool,
        X_pending: Tensor | None,
    ) -> None:
        super().__init__(model=model, posterior_transform=posterior_transform)
        self.maximize = maximize
        self.set_X_pending(X_pending)

    def _belief(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """The means at `batch x 1 x d` designs and then the pending ones, and the deviations.

        Means are negated when minimizing.
        """
        if self.X_pending is not None:
            X = torch.cat([X, match_batch_shape(self.X_pending.to(X), X)], -2)
        # BoTorch casts the model to the query instead, which rounds a float64 model for good.
        points = X.to(next(self.model.parameters(), X).dtype)
        posterior = self.model.posterior(points, posterior_transform=self.posterior_transform)
        variance = posterior.variance[..., 0, 0]
        if X.shape[-2] > 1:
            variance = variance * _unexplained_share(posterior)
        mean = posterior.mean[..., 0] * (1 if self.maximize else -1)
        floor = torch.finfo(X.dtype).tiny ** 0.5
        return mean.to(X), variance.to(X).clamp_min(floor).sqrt()


def _unexplained_share(posterior: object) -> Tensor:
    """The share of the first point's variance that is left once the others are known."""
    while not hasattr(posterior, "distribution") and hasattr(posterior, "_posterior"):
        posterior = posterior._posterior  # Under an outcome transform, use the Gaussian beneath.
    covariance = posterior.distribution.covariance_matrix.double()  # type: ignore[attr-defined]
    deviation = covariance.diagonal(dim1=-2, dim2=-1).clamp_min(1e-300).sqrt()
    correlation = covariance / deviation[..., None] / deviation[..., None, :]
    jitter = 1e-6 * torch.eye(deviation.shape[-1], dtype=torch.float64, device=deviation.device)
    return psd_safe_cholesky(correlation.flip(-1, -2) + jitter)[..., -1, -1].square()


class _Improvement(_Believer):
    best_f: Tensor

    def __init__(
        self,
        model: Model,
        best_f: float | Tensor,
        cost_model: CostLike,
        alpha: float = 1.0,
        *,
        posterior_transform: PosteriorTransform | None = None,
        maximize: bool = True,
        X_pending: Tensor | None = None,
        uncertain_cost: bool = False,
    ) -> None:
        super().__init__(model, posterior_transform, maximize, X_pending)
        self._set_cost(cost_model, alpha, uncertain_cost)
        self.register_buffer("best_f", exact(best_f))

    @average_over_ensemble_models
    def _improvement(self, X: Tensor) -> Tensor:
        """EI, or its logarithm in a log-space subclass."""
        means, sigma = self._belief(X)
        best = self.best_f.to(X) * (1 if self.maximize else -1)
        if best.ndim > 1:
            best = best.squeeze(-1)
        if means.shape[-1] > 1:
            best = means[..., 1:].amax(-1).maximum(best)
        log_ei = _log_ei_helper((means[..., 0] - best) / sigma) + sigma.log()
        return log_ei if self._log else log_ei.exp()


class LogExpectedImprovementWithCost(_Improvement):
    """log EI(x) − α log c(x). It keeps a gradient where EI underflows, so prefer it to EIpu.

    Args:
        model: Any fitted BoTorch model with one output, or with a `posterior_transform`.
        best_f: The best value so far.
        cost_model: A `CostModel`, a BoTorch model, or any map from `batch x q x d` to costs.
        alpha: How much cost matters: zero gives plain EI, and one gives EI per unit cost.
        posterior_transform: Reduces several outputs to one.
        maximize: Whether to maximize.
        X_pending: `p x d` designs being evaluated, taken as observed at their predicted values.
        uncertain_cost: Average 1 / c^α over a learned cost's uncertainty.
    """

    _log = True

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x 1 x d` designs to `batch` values."""
        return self._improvement(X) + self._log_weight(X)


class ExpectedImprovementWithCost(_Improvement):
    """EIpu, EI(x) / c(x)^α. It takes the arguments of `LogExpectedImprovementWithCost`."""

    @t_batch_mode_transform(expected_q=1)
    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x 1 x d` designs to `batch` values."""
        return self._improvement(X) * self._log_weight(X).exp()


class GittinsIndex(_Believer):
    """The Pandora's box Gittins index (Xie et al., 2024): the g with EI(x; best_f = g) = λ c(x).

    A design is worth evaluating exactly when its index exceeds the best value so far. When
    minimizing, the index is that of the negated outcome.

    Args:
        model: Any fitted BoTorch model with one output, or with a `posterior_transform`.
        cost_model: As for `LogExpectedImprovementWithCost`.
        lmbda: λ, the price of a unit of cost in units of the outcome. Smaller explores more.
        posterior_transform: Reduces several outputs to one.
        maximize: Whether to maximize.
        X_pending: `p x d` designs being evaluated, taken as observed at their predicted values.
    """

    def __init__(
        self,
        model: Model,
        cost_model: CostLike,
        lmbda: float = 1e-4,
        *,
        posterior_transform: PosteriorTransform | None = None,
        maximize: bool = True,
        X_pending: Tensor | None = None,
    ) -> None:
        super().__init__(model, posterior_transform, maximize, X_pending)
        check_number("lmbda", float(lmbda), positive=True)
        self._set_cost(cost_model, alpha=1.0, uncertain_cost=False)
        self.lmbda = float(lmbda)

    @t_batch_mode_transform(expected_q=1)
    @average_over_ensemble_models
    def forward(self, X: Tensor) -> Tensor:
        """Map `batch x 1 x d` designs to `batch` indices."""
        means, sigma = self._belief(X)
        log_price = X.new_tensor(self.lmbda).log() - self._log_weight(X)
        log_price = log_price.reshape(*log_price.shape, *[1] * (sigma.ndim - log_price.ndim))
        return means[..., 0] - sigma * _inverse_log_h((log_price - sigma.log()).double()).to(X)


def _inverse_log_h(target: Tensor) -> Tensor:
    """Solve log h(u) = target, where EI = σ h(u) and h(u) = φ(u) + u Φ(u).

    log h is concave, so Newton's method converges. Only its last step sees the target's gradient,
    and from the root that step's derivative is the exact one, h / Φ.
    """
    fixed = target.detach()
    u = fixed.exp().where(fixed > 0, -(-2 * fixed).clamp_min(0).sqrt())
    for goal in [fixed] * _NEWTON_STEPS + [target]:
        log_h = _log_ei_helper(u)
        u = u + (goal - log_h) * (log_h - torch.special.log_ndtr(u)).exp()
    return u

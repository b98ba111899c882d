"""Present a predictor's moments as a `GPyTorchPosterior`."""

from collections.abc import Callable
from typing import Self

import torch
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator.operators import BlockDiagLinearOperator, DenseLinearOperator, LinearOperator
from torch import Tensor

from botorch_ict.models.predictor import Predictor

_DENSE_POINTS = 2048


class DeferredCovariance(LinearOperator):
    """A covariance matrix that is only formed if more than its `... x q` diagonal is needed."""

    def __init__(self, variance: Tensor, build: Callable[[], Tensor]) -> None:
        super().__init__(variance, build=build)
        self._variance, self._build = variance, build

    def _size(self) -> torch.Size:
        return self._variance.shape + self._variance.shape[-1:]

    def _transpose_nonbatch(self) -> Self:
        return self

    def _diagonal(self) -> Tensor:
        return self._variance

    def _matmul(self, rhs: Tensor) -> Tensor:
        return self.to_dense() @ rhs

    def _getitem(self, row_index: slice, col_index: slice, *batch: slice) -> LinearOperator:
        return DenseLinearOperator(self.to_dense())._getitem(row_index, col_index, *batch)

    def _mul_constant(self, other: Tensor) -> LinearOperator:
        factor = other[..., None]
        return DeferredCovariance(
            self._variance * factor, lambda: self.to_dense() * factor[..., None]
        )

    def to_dense(self) -> Tensor:
        """Form the matrix."""
        return self._build()


def gaussian_posterior(
    predictor: Predictor, X: Tensor, noise: bool | Tensor, dtype: torch.dtype
) -> GPyTorchPosterior:
    """The joint posterior at `... x q x d` designs, with independent outputs.

    Args:
        predictor: The fit.
        X: The designs, after any input transform.
        noise: Whether to add the model's noise, or `... x q x m` variances to add.
        dtype: The precision of the result.
    """
    single = len(predictor.scale) == 1

    def finish(covariance: Tensor, extra: Tensor | float) -> Tensor:
        # A few units in the last place keep the matrix positive definite when it is rounded.
        margin = 32 * torch.finfo(dtype).eps * covariance.diagonal(dim1=-2, dim2=-1)
        return (covariance + (margin + extra).diag_embed()).to(dtype)

    def joint() -> tuple[Tensor, Tensor]:
        mean, covariance = predictor.moments(X, noisy=noise is True)
        covariance = finish(covariance, given)
        return mean, covariance[..., 0, :, :] if single else covariance

    given = torch.atleast_2d(noise).mT if isinstance(noise, Tensor) else 0.0
    operator: LinearOperator
    if X.shape[-2] <= _DENSE_POINTS or predictor.batch_shape:
        mean, covariance = joint()
        operator = DenseLinearOperator(covariance)
    else:
        means, variances = predictor.moments(X[..., None, :], noisy=noise is True)
        mean, variance = means[..., 0].mT, (variances[..., 0, 0].mT + given).to(dtype)
        operator = DeferredCovariance(
            variance[..., 0, :] if single else variance, lambda: joint()[1]
        )
    mean = mean.to(dtype).contiguous()
    if single:
        return GPyTorchPosterior(MultivariateNormal(mean[..., 0, :], operator))
    blocks = BlockDiagLinearOperator(operator)
    return GPyTorchPosterior(MultitaskMultivariateNormal(mean.mT, blocks, interleaved=False))

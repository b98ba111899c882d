"""The Gaussian predictions of a fitted model, between its input and outcome transforms."""

from typing import Self

import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from botorch_ict.models.residual import ResidualProcess
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.ensemble import Ensemble
from botorch_ict.utils.rows import map_rows
from botorch_ict.utils.state import FittedState

_OBSERVED = ("observed", "surprise", "observed_noise", "observed_root")
_JITTER = 1e-10


class Predictor(FittedState):
    """The proxies and their residual process, conditioned exactly on any later observations.

    Results are float64, in the outcomes' units, with outputs before points: `... x m x q`.

    Attributes:
        centre: The `m x 1` means of the training outcomes.
        scale: Their `m x 1` deviations.
        known_noise: `m x 1` mean standardized noise variances if they were given, else empty.
    """

    centre: Tensor
    scale: Tensor
    known_noise: Tensor
    observed: Tensor
    surprise: Tensor
    observed_noise: Tensor
    observed_root: Tensor

    def __init__(self, config: ICTConfig) -> None:
        super().__init__("centre", "scale", "known_noise", *_OBSERVED)
        self.ensemble = Ensemble(config)
        self.process = ResidualProcess()

    @property
    def batch_shape(self) -> torch.Size:
        """The batch shape of the observations."""
        return self.surprise.shape[:-3]

    def standardize(self, Y: Tensor, Yvar: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Take units from `n x m` outcomes, and return them and their variances in those units."""
        Y = Y.double()
        varies = Y.amax(0) > Y.amin(0)
        centre, scale = Y.mean(0).where(varies, Y[0]), Y.std(0).where(varies, 1.0)
        self.centre, self.scale = centre[:, None], scale[:, None]
        if Yvar is None:
            return (Y - centre) / scale, None
        noise = Yvar / scale.square()
        self.known_noise = noise.mean(0)[:, None]
        return (Y - centre) / scale, noise

    def members(self, X: Tensor) -> Tensor:
        """The proxies' `E x n x m` predictions at `n x d` designs."""
        return self.centre.T + self.scale.T * self.ensemble(X)

    def mean(self, X: Tensor) -> Tensor:
        """The `n x m` means at `n x d` designs, which cost less than variances."""
        if self.observed.numel():
            return self.moments(X[:, None], noisy=False)[0][..., 0]

        def means(chunk: Tensor) -> Tensor:
            return (self.centre + self.scale * self.process.mean(chunk, self.ensemble(chunk))).T

        return map_rows(means, X, self._row_width(X))

    def moments(self, X: Tensor, *, noisy: bool) -> tuple[Tensor, Tensor]:
        """The `... x m x q` means and `... x m x q x q` covariances at `... x q x d` designs."""

        def stacked(chunk: Tensor) -> Tensor:
            mean, covariance = self._moments(chunk, noisy)
            return torch.cat([mean[..., None], covariance.expand(*mean.shape, -1)], -1)

        if self.batch_shape or X.ndim == 2:
            both = stacked(X)
        else:
            both = map_rows(stacked, X.flatten(0, -3), X.shape[-2] * self._row_width(X))
            both = both.unflatten(0, X.shape[:-2])
        return both[..., 0], both[..., 1:]

    def condition(self, X: Tensor, Y: Tensor, noise: Tensor | None) -> Self:
        """Observe `... x k x m` outcomes, with noise variances, at `... x k x d` designs."""
        mean, embedding = self._embed(X)
        surprise = ((Y.mT - self.centre) / self.scale - mean)[..., None]
        variance = self._noise(mean, embedding) if noise is None else noise.mT / self.scale.square()
        variance = (variance + 100 * _JITTER * self.process.prior_variance(embedding))[..., None]
        if self.observed.numel():
            embedding = _join(self.observed, embedding)
            surprise, variance = (
                _join(self.surprise, surprise),
                _join(self.observed_noise, variance),
            )
        covariance = self.process.covariance(embedding, embedding) + variance[..., 0].diag_embed()
        other = self.shallow_copy()
        other.observed, other.surprise, other.observed_noise = embedding, surprise, variance
        other.observed_root = psd_safe_cholesky(covariance)
        return other

    def subset(self, outputs: list[int]) -> Self:
        """The same predictor with only the given outputs."""
        other = self.shallow_copy()
        other.ensemble, other.process = self.ensemble.subset(outputs), self.process.subset(outputs)
        other.centre, other.scale = self.centre[outputs], self.scale[outputs]
        if self.known_noise.numel():
            other.known_noise = self.known_noise[outputs]
        for name in _OBSERVED if self.observed.numel() else ():
            setattr(other, name, getattr(self, name)[..., outputs, :, :])
        return other

    def _row_width(self, X: Tensor) -> int:
        return len(self.scale) * (len(self.process.anchors) + self.surprise.numel()) + X.shape[-1]

    def _embed(self, X: Tensor) -> tuple[Tensor, Tensor]:
        rows = X.flatten(0, -2)
        mean, embedding = self.process.embed(rows, self.ensemble(rows))
        return (
            mean.unflatten(1, X.shape[:-1]).movedim(0, -2),
            embedding.unflatten(1, X.shape[:-1]).movedim(0, -3),
        )

    def _noise(self, mean: Tensor, embedding: Tensor) -> Tensor:
        if self.known_noise.numel():
            return self.known_noise.expand(embedding.shape[:-1])
        return self.process.noise_variance(mean, embedding)

    def _moments(self, X: Tensor, noisy: bool) -> tuple[Tensor, Tensor]:
        mean, embedding = self._embed(X)
        covariance = self.process.covariance(embedding, embedding)
        diagonal = _JITTER * self.process.prior_variance(embedding)
        if noisy:
            diagonal = diagonal + self._noise(mean, embedding)
        if self.observed.numel():
            cross = self.process.covariance(self.observed, embedding)
            gain, news = (
                torch.linalg.solve_triangular(self.observed_root, right, upper=False)
                for right in (cross, self.surprise)
            )
            mean, covariance = mean + (gain * news).sum(-2), covariance - gain.mT @ gain
        covariance = covariance + diagonal.diag_embed()
        return self.centre + self.scale * mean, self.scale.square()[..., None] * covariance


def _join(old: Tensor, new: Tensor) -> Tensor:
    """Concatenate `... x a x f` and `... x b x f`, broadcasting the batches."""
    batch = torch.broadcast_shapes(old.shape[:-2], new.shape[:-2])
    return torch.cat([old.expand(*batch, -1, -1), new.expand(*batch, -1, -1)], -2)

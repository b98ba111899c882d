"""A small Gaussian process on the residuals of the proxies."""

from typing import Self

import torch
from torch import Tensor

from botorch_ict.models.calibration import SPREAD_WEIGHT, calibrate
from botorch_ict.models.kernel import Kernel, correlation
from botorch_ict.models.likelihood import Anchors
from botorch_ict.utils.state import FittedState

_EXTRAPOLATION_DOUBT = 0.5
_CALIBRATION = (*Kernel._fields, "offset", "trust", "factor", "doubt")
_PER_OUTPUT = (*_CALIBRATION, "extent", "whitener", "coefficients")


class ResidualProcess(FittedState):
    """For each output, `E` Gaussian processes with one kernel and a proxy each as prior mean.

    All are conditioned on the same `A` anchor rows. Together they make one Gaussian: its mean is
    the mean of their means, and its covariance is theirs plus half that between their means.
    Proxies agree even where they all extrapolate, so a prediction beyond the anchors' outcomes is
    also uncertain by half its excess.

    All work is in float64 and standardized outcomes. GPyTorch's exact GP would factorize again for
    each proxy, and costs several times as much per call at this size.

    Attributes:
        trust: `m x 1` weights, from 0 to 1, of the proxies in the prior mean.
    """

    centre: Tensor
    mixing: Tensor
    anchors: Tensor
    offset: Tensor
    trust: Tensor
    factor: Tensor
    doubt: Tensor
    extent: Tensor
    whitener: Tensor
    coefficients: Tensor

    def __init__(self) -> None:
        super().__init__("centre", "mixing", "anchors", *_PER_OUTPUT)

    @property
    def kernel(self) -> Kernel:
        """The kernels of all outputs."""
        return Kernel(*(getattr(self, name) for name in Kernel._fields))

    def scaled(self, X: Tensor) -> Tensor:
        """Map `n x d` designs to the kernel's unit cube."""
        return (X - self.centre) @ self.mixing

    def fit(self, outputs: list[Anchors], final: Tensor, *, complete: bool) -> None:
        """Calibrate each output, then condition on the anchors.

        Args:
            outputs: The anchors with each output's values.
            final: `E x A x m` predictions of the proxies as they will be used.
            complete: See `calibrate`.
        """
        fits = []
        for anchors, predictions in zip(outputs, final.unbind(-1), strict=True):
            kernel, offset, trust, factor, doubt = calibrate(anchors, complete=complete)
            amplitude = kernel.amplitude_at(predictions.mean(0))
            root = anchors.factorize(kernel, amplitude)
            identity = torch.eye(len(root), dtype=root.dtype, device=root.device)
            whitener = torch.linalg.solve_triangular(root, identity, upper=False).T
            residuals = (anchors.targets - offset - trust * predictions) / amplitude
            scalars = root.new_tensor([[offset], [trust], [factor]])
            extent = torch.stack(anchors.targets.aminmax())
            coefficients = torch.cholesky_solve(residuals.T, root)
            fits.append([*kernel, *scalars, doubt, extent, whitener, coefficients])
        self.anchors = outputs[0].inputs
        for name, values in zip(_PER_OUTPUT, zip(*fits, strict=True), strict=True):
            setattr(self, name, torch.stack(values))

    def mean(self, X: Tensor, predictions: Tensor) -> Tensor:
        """The `m x n` means at `n x d` designs, given the proxies' `E x n x m` predictions."""
        return self._member_means(X, predictions)[0].mean(-1)

    def embed(self, X: Tensor, predictions: Tensor) -> tuple[Tensor, Tensor]:
        """The `m x n` means, and the `m x n x f` embeddings that `covariance` takes."""
        means, Z, amplitude, similarity = self._member_means(X, predictions)
        mean, root = means.mean(-1, keepdim=True), self.factor.sqrt()[..., None]
        spread = (means - mean) * (root * (SPREAD_WEIGHT / (len(predictions) - 1)) ** 0.5)
        beyond = mean - mean.clamp(self.extent[:, :1, None], self.extent[:, 1:, None])
        doubt = _EXTRAPOLATION_DOUBT * self.trust[..., None] * beyond
        parts = [amplitude * root, Z, spread, doubt, similarity @ self.whitener]
        return mean[..., 0], torch.cat(parts, -1)

    def covariance(self, left: Tensor, right: Tensor) -> Tensor:
        """The `... x a x b` covariance between `... x a x f` and `... x b x f` embeddings."""
        _, anchors, members = self.coefficients.shape
        sizes = [1, self.anchors.shape[1], members + 1, anchors]
        (a1, Z1, spread1, known1), (a2, Z2, spread2, known2) = (
            side.split(sizes, -1) for side in (left, right)
        )
        # Each block is measured from its first point, so that far from the data, where z is
        # large, round-off cannot lift a correlation above one.
        origin = Z1[..., :1, :]
        unexplained = correlation(Z1 - origin, Z2 - origin) - known1 @ known2.mT
        return a1 * a2.mT * unexplained + spread1 @ spread2.mT

    def prior_variance(self, embedding: Tensor) -> Tensor:
        """The `... x m x q` variances before conditioning on the anchors."""
        return embedding[..., 0].square()

    def noise_variance(self, mean: Tensor, embedding: Tensor) -> Tensor:
        """The `... x m x q` noise variances, which grow where the means were never tested."""
        low, high, slope = self.doubt[..., None].unbind(1)
        untested = slope * (mean - mean.clamp(low, high))
        return self.prior_variance(embedding) * self.kernel.noise + untested.square()

    def subset(self, outputs: list[int]) -> Self:
        """The same process with only the given outputs."""
        other = self.shallow_copy()
        for name in _PER_OUTPUT:
            setattr(other, name, getattr(self, name)[outputs])
        return other

    def _member_means(self, X: Tensor, predictions: Tensor) -> tuple[Tensor, ...]:
        kernel, proxies = self.kernel, predictions.double().permute(2, 1, 0)
        Z = self.scaled(X) / kernel.lengthscale
        amplitude = kernel.amplitude_at(proxies.mean(-1))[..., None]
        similarity = correlation(Z, self.anchors / kernel.lengthscale)
        prior = self.offset[..., None] + self.trust[..., None] * proxies
        return prior + amplitude * (similarity @ self.coefficients), Z, amplitude, similarity

"""The hyper-parameters of one output's residual process, by maximum a posteriori."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from botorch.optim.utils.timeout import minimize_with_timeout
from torch import Tensor

from botorch_ict.models.kernel import Kernel, correlation

ROWS_FOR_SHAPE = 100
_STAIR_QUANTILES = (0.03, 0.25, 0.6, 0.85, 0.96, 1.0)
_MOST_RISE = 3.5
_SLAB_ROWS = 256


@dataclass(frozen=True)
class Anchors:
    """The `A` rows that the process is conditioned on, those without held-out proxies first.

    Attributes:
        inputs: `A x k`, in a unit cube.
        targets: `A` standardized outcomes.
        predictions: `E x A`, from before co-teaching, which passes rows between proxies.
        unseen: `E x A`, true where a proxy did not train on a row.
        noise: `A` known noise variances, if any.
    """

    inputs: Tensor
    targets: Tensor
    predictions: Tensor
    unseen: Tensor
    noise: Tensor | None

    @property
    def held(self) -> Tensor:
        """A mask of the rows that some proxy held out."""
        return self.unseen.any(0)

    def honest(self, values: Tensor) -> Tensor:
        """Average `E x A` values over the proxies that did not see each row, or else over all."""
        counted = self.unseen | ~self.held
        return (values * counted).sum(0) / counted.sum(0)

    def only(self, rows: Tensor) -> Self:
        """The anchors in a mask."""
        noise = None if self.noise is None else self.noise[rows]
        by_proxy = self.predictions[:, rows], self.unseen[:, rows]
        return type(self)(self.inputs[rows], self.targets[rows], *by_proxy, noise)

    def factorize(self, kernel: Kernel, amplitude: Tensor) -> Tensor:
        """The Cholesky factor of their covariance, with the amplitudes divided out."""
        Z = self.inputs / kernel.lengthscale
        noise = kernel.noise.expand(len(Z))
        if self.noise is not None:
            noise = self.noise / amplitude.square() + 1e-6
        return torch.linalg.cholesky(correlation(Z, Z) + torch.diag(noise))


def fit_kernel(anchors: Anchors, trust: float, freedom: float) -> tuple[Kernel, float]:
    """Maximize Σᵢ log p(yᵢ | earlier rows), each term using the proxies that did not see row i.

    With zero trust that is a GP's marginal likelihood. The priors follow `SingleTaskGP`'s, except
    that the lengthscales are pooled, which overfits less when there are many. Over 256 rows are
    cut into slabs that count as independent: two take a quarter of the work.

    Args:
        anchors: The rows.
        trust: The proxies' weight in the prior mean.
        freedom: The prior deviation of the log lengthscales about their common value. With zero
            there is one lengthscale.

    Returns:
        The kernel, and the constant in the prior mean.
    """
    k, held = anchors.inputs.shape[1], anchors.held
    prediction = anchors.honest(anchors.predictions)
    unit = (anchors.targets - trust * prediction)[held].square().mean().sqrt().clamp_min(1e-6)
    knots = prediction[held].quantile(prediction.new_tensor(_STAIR_QUANTILES))
    centres, widths = knots[1:-1], ((knots[2:] - knots[:-2]) / 8).clamp_min(1e-3)
    stairs = 0.5 if held.sum() >= ROWS_FOR_SHAPE else 0.0
    # Each row has a parameter's prior mean and deviation, its start, and its bounds.
    common = math.sqrt(2) + math.log(k) / 2 - 3
    table = np.array(
        [
            (common, math.sqrt(3), common + 0.7, math.log(0.025), 6.0),  # log lengthscale
            (0.0, 0.5 + trust / 2, -trust / 2, -4.0, 3.0),  # log amplitude
            (-5.0 + 4 * trust, 1.5 + trust / 2, -2.5 + 3 * trust, math.log(1e-5), 6.0),  # log noise
            (0.0, 2.0, 0.0, -9.0, 9.0),  # offset
            *[(0.0, freedom, 0.0, -3.0, 4.0)] * k,
            *[(0.0, stairs, 0.0, -9.0, 9.0)] * len(centres),
        ]
    )
    mean, deviation = unit.new_tensor(table[:, :2]).T
    # The optimizer works in prior deviations, which conditions it and pins what has none.
    scaled = (table[:, 2:] - table[:, :1]) / np.maximum(table[:, 1:2], 1e-9)

    def unpack(z: Tensor) -> tuple[Kernel, Tensor]:
        raw = (mean + deviation * z).split([1, 1, 1, 1, k, len(centres)])
        lengthscale, amplitude, noise, offset, apart, rises = raw
        # Too quiet a step would make one outlier there all but impossible.
        rises = rises / (1 + (rises.abs().sum() / _MOST_RISE) ** 4) ** 0.25
        scales = (lengthscale + apart).exp()[None], unit * amplitude.exp(), noise.exp()
        return Kernel(*scales, rises[None], centres[None], widths[None]), unit * offset

    regions = math.ceil(len(held) / _SLAB_ROWS)
    region = anchors.inputs[:, 0].argsort(stable=True).argsort() * regions // len(held)
    parts = [anchors.only(region == i) for i in range(regions)]

    def surprise(part: Anchors, kernel: Kernel, offset: Tensor) -> Tensor:
        amplitude = kernel.amplitude_at(part.honest(part.predictions))
        root = part.factorize(kernel, amplitude)
        errors = ((part.targets - trust * part.predictions - offset) / amplitude).T
        white = part.honest(torch.linalg.solve_triangular(root, errors, upper=False).T)
        return (white.square() / 2 + (root.diagonal() * amplitude / unit).log())[part.held].sum()

    @torch.enable_grad()
    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        z = unit.new_tensor(values).requires_grad_()
        kernel, offset = unpack(z)
        total = z.square().sum() / 2 + sum(surprise(part, kernel, offset) for part in parts)
        return float(total.detach()), torch.autograd.grad(total, z)[0].cpu().numpy()

    options = {"maxiter": 40 if regions == 1 else 20, "ftol": 1e-4}
    result = minimize_with_timeout(
        loss, scaled[:, 0], jac=True, method="L-BFGS-B", bounds=scaled[:, 1:], options=options
    )
    kernel, offset = unpack(unit.new_tensor(result.x))
    return kernel, float(offset)

"""A transform of the outcomes that keeps a few extreme rows from dominating the training."""

from typing import Self

import torch
from torch import Tensor

from botorch_ict.utils.rows import spaced_rows
from botorch_ict.utils.state import FittedState


class Warp(FittedState):
    """z = asinh((y − median) / s), standardized, with s twice the interquartile range.

    That is nearly linear for normal outcomes, and logarithmic in heavy tails. Unfitted, it is the
    identity.

    Attributes:
        constants: `6 x m`: the median, s, z's mean and deviation, and its least and greatest
            value before standardizing.
    """

    constants: Tensor

    def __init__(self) -> None:
        super().__init__("constants")

    def fit(self, Y: Tensor) -> Self:
        """Adapt to `n x m` standardized outcomes."""
        sample = spaced_rows(Y, 1_000_000)
        low, median, high = sample.quantile(Y.new_tensor([0.25, 0.5, 0.75]), dim=0)
        scale = (2 * (high - low)).clamp_min(0.05)
        Z = torch.asinh((Y - median) / scale)
        deviation = Z.std(0).where(Z.std(0) > 0, 1.0)
        self.constants = torch.stack([median, scale, Z.mean(0), deviation, Z.amin(0), Z.amax(0)])
        return self

    def forward(self, Y: Tensor) -> Tensor:
        """Map `... x m` standardized outcomes to what the proxies learn."""
        if not self.constants.numel():
            return Y
        median, scale, mean, deviation, _, _ = self.constants.to(Y)
        return (torch.asinh((Y - median) / scale) - mean) / deviation

    def inverse(self, Z: Tensor) -> Tensor:
        """Undo `forward`. Beyond the data it goes on in a straight line, not exponentially."""
        if not self.constants.numel():
            return Z
        median, scale, mean, deviation, least, most = self.constants.to(Z)
        Z = Z * deviation + mean
        inside = Z.clamp(least, most)
        return median + scale * (inside.sinh() + inside.cosh() * (Z - inside))

    def subset(self, outputs: list[int]) -> Self:
        """The same transform for only the given outputs."""
        other = self.shallow_copy()
        if self.constants.numel():
            other.constants = self.constants[:, outputs]
        return other

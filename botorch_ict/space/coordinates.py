"""Standardized coordinates, in which the paper's walks take place."""

from typing import Self

import torch
from torch import Tensor

from botorch_ict.space.one_hot import OneHotColumns
from botorch_ict.utils.rows import chunk_rows
from botorch_ict.utils.state import FittedState


class Coordinates(FittedState):
    """An affine map from `d` encoded columns to the `k` coordinates that vary in the data.

    Attributes:
        kept: The `k` columns that vary.
        graded: Those of the `k` coordinates that have more than two values.
    """

    centre: Tensor
    scale: Tensor
    kept: Tensor
    base: Tensor
    graded: Tensor

    def __init__(self) -> None:
        super().__init__("centre", "scale", "kept", "base", "graded")

    def fit(self, X: Tensor, *, plain: bool, logits: OneHotColumns | None = None) -> Self:
        """Standardize the columns of `n x d` rows, without a copy of them.

        Args:
            X: The rows.
            plain: Standardize all columns, as the paper does. Otherwise the two-valued ones are
                scaled by their range, since standardizing magnifies rare letters.
            logits: Sites to encode as the paper does: log(0.6 × one-hot + 0.4 / C), less the
                first letter's. That is a multiple of the one-hot value less the first letter's,
                and the multiple cancels on standardizing.
        """
        self.base = X.new_empty(0, dtype=torch.long)
        if logits is not None and logits.sizes:
            first = logits.slots[:, :1].expand_as(logits.slots)
            self.base = self.base.new_full((X.shape[1],), -1)
            self.base[logits.slots[logits.real]] = first[logits.real]
        low, high = X.amin(0), X.amax(0)
        origin = self._relative(X[0])
        total, squares = torch.zeros_like(origin), torch.zeros_like(origin)
        graded = torch.zeros_like(origin, dtype=torch.bool)
        for chunk in X.split(chunk_rows(X.shape[1])):
            shifted = self._relative(chunk) - origin
            total, squares = total + shifted.sum(0), squares + shifted.square().sum(0)
            graded |= ((chunk > low) & (chunk < high)).any(0)
        deviation = (squares / len(X) - (total / len(X)).square()).clamp_min(0).sqrt()
        self.centre = origin + total / len(X)
        self.kept = (deviation > 0).nonzero().flatten()
        self.scale = deviation.where(graded | plain, (high - low) / 2).where(deviation > 0, 1.0)
        self.graded = graded[self.kept].nonzero().flatten()
        return self

    def forward(self, X: Tensor) -> Tensor:
        """Map `... x d` designs to `... x k` float64 coordinates."""
        U = (self._relative(X) - self.centre) / self.scale
        return U if len(self.kept) == U.shape[-1] else U[..., self.kept]

    def inverse(self, U: Tensor) -> Tensor:
        """Map `n x k` coordinates to `n x d` points. With logits, their argmax is the design."""
        full = self.centre.new_zeros(len(U), len(self.centre)).index_copy(1, self.kept, U.double())
        return full * self.scale + self.centre

    def _relative(self, X: Tensor) -> Tensor:
        X = X.double()
        return X - X[..., self.base] * (self.base >= 0) if len(self.base) else X

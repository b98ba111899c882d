"""Ingredients: inputs that are amounts of something which most rows leave out."""

import torch
from torch import Tensor


def is_ingredient(rows: Tensor) -> Tensor:
    """Which columns of `n x d` rows are never negative, and zero more often than not."""
    return (rows.amin(0) == 0) & (2 * rows.count_nonzero(0) < len(rows))


def usual_amounts(rows: Tensor) -> Tensor:
    """The median of the positive entries in each column of `n x d` rows; NaN if it has none."""
    return rows.where(rows > 0, torch.nan).nanmedian(0).values

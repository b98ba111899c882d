"""Operations on the rows of large matrices, in bounded memory."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

CHUNK_ENTRIES = 2**21


def chunk_rows(width: int) -> int:
    """How many rows to handle at once when each needs `width` numbers of working memory."""
    return max(1, CHUNK_ENTRIES // max(width, 1))


def map_rows(function: Callable[[Tensor], Tensor], X: Tensor, width: int) -> Tensor:
    """Apply a row-wise `function` to chunks of `X`; each row needs `width` working numbers."""
    size = chunk_rows(width)
    first = function(X[:size])
    if len(X) <= size:
        return first
    # One block for the result: small kept pieces between large freed ones fragment the heap.
    result = first.new_empty(len(X), *first.shape[1:])
    result[:size] = first
    for start in range(size, len(X), size):
        result[start : start + size] = function(X[start : start + size])
    return result


def spaced_rows(X: Tensor, most: int) -> Tensor:
    """A view of at most `most` evenly spaced rows of `X`."""
    return X[:: len(X) // most + 1]


def row_keys(X: Tensor) -> Tensor:
    """Hash each row of `n x d` floats to one int64, which equal rows share."""
    salts = np.random.default_rng(0).integers(2**62, size=X.shape[1]) * 2 + 1
    odd = torch.from_numpy(salts).to(X.device)

    def keys(rows: Tensor) -> Tensor:
        bits = (rows.detach().double() + 0.0).view(torch.int64)  # Adding zero turns -0.0 into 0.0.
        bits = (bits ^ (bits >> 32)) * odd
        return ((bits ^ (bits >> 29)) * odd).sum(-1)

    return map_rows(keys, X, 4 * X.shape[1])


def first_occurrence(keys: Tensor) -> Tensor:
    """For each of `n` keys, the index of the first key that equals it."""
    unique, group = keys.unique(return_inverse=True)
    position = torch.arange(len(keys), device=keys.device)
    return torch.full_like(unique, len(keys)).scatter_reduce(0, group, position, "amin")[group]


def is_first(keys: Tensor) -> Tensor:
    """Mark the keys that no earlier key equals."""
    return first_occurrence(keys) == torch.arange(len(keys), device=keys.device)


def nearest_distance(X: Tensor, rows: Tensor, scale: Tensor) -> Tensor:
    """The distance from each of `k x d` points to the nearest of `rows`, in units of `scale`."""
    origin = X[:1].double()
    points = (X - origin) / scale

    def nearest(chunk: Tensor) -> Tensor:
        return torch.cdist(points, (chunk - origin) / scale).amin(1)

    size = chunk_rows(max(len(X), X.shape[1]))
    return torch.stack([nearest(chunk) for chunk in rows.split(size)]).amin(0)

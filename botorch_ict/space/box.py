"""The sides of a box."""

from torch import Tensor


def sides(bounds: Tensor, fallback: Tensor | float = 1.0) -> Tensor:
    """The `d` ranges of `2 x d` bounds, to divide by: a fixed column gets `fallback`."""
    return (bounds[1] - bounds[0]).where(bounds[1] > bounds[0], fallback)

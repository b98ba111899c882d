"""What a budgeted run has evaluated, and what it is waiting for."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from botorch_ict.utils.checks import check_matrix, check_positive


class History(NamedTuple):
    """Evaluations in the order told.

    Attributes:
        X: `n x d` designs.
        Y: `n x 1` values; NaN for a failure.
        cost: `n x 1` costs; NaN where an offline table has none.
    """

    X: Tensor
    Y: Tensor
    cost: Tensor

    @property
    def succeeded(self) -> Tensor:
        """A mask of the evaluations that gave a value."""
        return ~self.Y[:, 0].isnan()

    def join(self, other: Self) -> Self:
        """These evaluations, and then the others."""
        return type(self)(*(torch.cat(fields) for fields in zip(self, other, strict=True)))

    def best_so_far(self) -> tuple[Tensor, Tensor]:
        """The `n` cumulative costs, and the best value at each; NaN before the first success."""
        best = self.Y[:, 0].where(self.succeeded, -torch.inf)
        best = best.cummax(0).values
        return self.cost[:, 0].cumsum(0), best.where(best.isfinite(), torch.nan)


def checked_history(
    like: Tensor,
    X: Tensor,
    Y: Tensor | float,
    cost: Tensor | float | None = None,
    *,
    free: bool = False,
) -> History:
    """Check a user's evaluations, and copy them to the dtype and device of the `... x d` `like`.

    Evaluations that are `free`, as offline ones are, may have NaN for an unknown cost.
    """
    check_matrix("X", X, columns=like.shape[-1])

    def column(name: str, values: Tensor | float) -> Tensor:
        values = torch.as_tensor(values, dtype=like.dtype, device=like.device).detach()
        if values.numel() != len(X) or values.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} must have shape {len(X)} x 1, got {tuple(values.shape)}.")
        return values.reshape(-1, 1).clone()

    Y = column("Y", Y)
    if Y.isinf().any():
        raise ValueError("Y contains infinity; report a failed evaluation as NaN.")
    costs = torch.full_like(Y, torch.nan)
    if cost is not None:
        costs = column("cost", cost)
        check_positive("cost", costs[~costs.isnan()] if free else costs)
    return History(X.detach().to(like, copy=True), Y, costs)

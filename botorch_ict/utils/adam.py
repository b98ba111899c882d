"""Fused Adam on plain tensors."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw


def cosine(done: float) -> float:
    """The factor on a rate that falls from one to zero, when a share of the steps is done."""
    return (1 + math.cos(math.pi * done)) / 2


class Adam:
    """Adam on a list of tensors, any subset of which can step.

    `torch.optim.Adam` wants `.grad` attributes, and its first use imports the compiler, which
    takes as long as a whole small fit. This holds the state for the same fused kernel.

    Args:
        tensors: Contiguous tensors, updated in place.
        eps: Added to the denominator.
        decay: Weight decay, decoupled as in AdamW.
    """

    def __init__(self, tensors: Sequence[Tensor], *, eps: float = 1e-8, decay: float = 0.0) -> None:
        self._eps, self._decay = eps, decay
        self._state = [
            (t, torch.zeros_like(t), torch.zeros_like(t), t.new_zeros((), dtype=torch.float32))
            for t in tensors
        ]

    def restart_unless(self, keep: Tensor) -> None:
        """Forget the past steps, unless the Boolean `keep` is true."""
        for _, *moments in self._state:
            for moment in moments:
                moment.masked_fill_(~keep, 0.0)

    def step(
        self, gradients: Sequence[Tensor], rate: Tensor | float, which: Sequence[int] | None = None
    ) -> None:
        """Descend one step, for the tensors numbered in `which` or for all."""
        state = self._state if which is None else [self._state[i] for i in which]
        tensors, means, squares, counts = map(list, zip(*state, strict=True))
        adamw(
            tensors,
            list(gradients),
            means,
            squares,
            [],
            counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._decay,
            eps=self._eps,
            maximize=False,
        )

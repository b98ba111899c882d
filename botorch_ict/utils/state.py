"""A module for what a fit learns."""

import copy
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn


class FittedState(nn.Module):
    """A module whose buffers get their shapes from a fit, and keep their precision.

    It loads a state dict of any shapes, so an unfitted instance can take a fitted one's state. It
    follows moves between devices but ignores casts: BoTorch's analytic acquisition functions cast
    their model to the dtype of each query, and one float32 query would round the fit for good.

    Args:
        names: The buffers, which start empty.
    """

    def __init__(self, *names: str) -> None:
        super().__init__()
        for name in names:
            self.register_buffer(name, torch.empty(0, device="cpu"))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(fn(tensor.new_empty(0)).device)

        return super()._apply(move, recurse)

    def shallow_copy(self) -> Self:
        """A copy that shares tensors and children with this one until they are replaced."""
        other = copy.copy(self)
        other._buffers, other._modules = self._buffers.copy(), self._modules.copy()
        return other

    def _load_from_state_dict(self, *args: Any) -> None:
        state, prefix = args[:2]
        for name, buffer in list(self.named_buffers(recurse=False, remove_duplicate=False)):
            if prefix + name in state:
                setattr(self, name, torch.empty_like(state[prefix + name], device=buffer.device))
        super()._load_from_state_dict(*args)

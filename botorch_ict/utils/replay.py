"""Run a repeated step as a CUDA graph. Small networks are bound by kernel launches on a GPU."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

_EAGER_CALLS = 3


class Replay:
    """Calls a step as it is on the CPU. On CUDA it records the fourth call, and replays that.

    Args:
        step: Works in place, never waits for the device, and takes tensors of fixed shapes and
            floats. On CUDA the floats reach it as tensors.
        device: Where it works.
    """

    def __init__(self, step: Callable[..., None], device: torch.device) -> None:
        self._step, self._device, self._calls = step, device, 0
        self._inputs: list[Tensor] = []
        self._graph: Any = None

    def __call__(self, *arguments: Tensor | float) -> None:
        """Take the step."""
        if self._device.type != "cuda":
            return self._step(*arguments)
        if not self._inputs:
            self._inputs = [
                a.clone()
                if isinstance(a, Tensor)
                else torch.zeros((), dtype=torch.float32, device=self._device)
                for a in arguments
            ]
        for slot, value in zip(self._inputs, arguments, strict=True):
            slot.copy_(value) if isinstance(value, Tensor) else slot.fill_(value)
        self._calls += 1
        if self._calls <= _EAGER_CALLS:
            return self._step(*self._inputs)
        with torch.cuda.device(self._device):
            if self._graph is None:
                self._record()
            return self._graph.replay()

    def _record(self) -> None:
        # `torch.cuda.graph` would also collect garbage and empty the cache, which takes long.
        self._graph, stream = torch.cuda.CUDAGraph(), _side_stream(self._device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._step(*self._inputs)
            finally:
                self._graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)


@cache
def _side_stream(device: torch.device) -> "torch.cuda.Stream":
    """One stream for all recordings, since cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device)

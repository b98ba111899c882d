"""Seeded random numbers that leave the global state alone and are the same on every device."""

import numpy as np
import torch
from torch import Tensor

from botorch_ict.utils.checks import check_count


def resolve_seed(seed: int | None) -> int:
    """Check a seed. `None` draws one from torch's generator, so `torch.manual_seed` works."""
    if seed is None:
        return int(torch.randint(2**31, (), device="cpu"))
    check_count("seed", seed, least=0)
    return int(seed)


class Random:
    """A private stream of random tensors on one device.

    Args:
        seed: See `resolve_seed`.
        device: Where the tensors are put.
        stream: Streams of one seed with different numbers are independent.
    """

    def __init__(self, seed: int | None, device: torch.device | str, stream: int = 0) -> None:
        self.device = device
        self._generator = np.random.default_rng([resolve_seed(seed), stream])

    def uniform(self, *shape: int) -> Tensor:
        """Draw float64 numbers from [0, 1)."""
        return self._tensor(self._generator.random(shape))

    def normal(self, *shape: int) -> Tensor:
        """Draw standard normal float64 numbers."""
        return self._tensor(self._generator.standard_normal(shape))

    def gumbel(self, *shape: int) -> Tensor:
        """Draw Gumbel noise: the argmax of logits plus this is a draw from their softmax."""
        return -(-self.uniform(*shape).log()).log()

    def integers(self, high: int, *shape: int) -> Tensor:
        """Draw integers from 0 to `high - 1`."""
        return self._tensor(self._generator.integers(high, size=shape))

    def permutation(self, n: int) -> Tensor:
        """Draw an order of 0 to `n - 1`."""
        return self._tensor(self._generator.permutation(n))

    def seed(self) -> int:
        """Draw a seed for another consumer."""
        return int(self._generator.integers(2**31))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device, non_blocking=True)

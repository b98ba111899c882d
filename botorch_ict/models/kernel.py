"""The kernel of the residual process."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from botorch_ict.space.box import sides
from botorch_ict.utils.random import Random

_MAX_DIMENSIONS = 128


class Kernel(NamedTuple):
    """k(x, x′) = a(x) a(x′) exp(−|z − z′|² / 2), with z = x / ℓ and noise variance a(x)² σ².

    The amplitude a is a smooth staircase in the proxies' prediction p, because errors usually
    grow or shrink with the outcome: log a = log `amplitude` + Σⱼ `rises`ⱼ sigmoid((p − cⱼ) / wⱼ).
    Every field may have leading dimensions, one for each output.

    Attributes:
        lengthscale: `1 x k`.
        amplitude: `1`.
        noise: `1`, σ².
        rises: `1 x J`.
        centres: `1 x J`, the cⱼ.
        widths: `1 x J`, the wⱼ.
    """

    lengthscale: Tensor
    amplitude: Tensor
    noise: Tensor
    rises: Tensor
    centres: Tensor
    widths: Tensor

    def amplitude_at(self, prediction: Tensor) -> Tensor:
        """Map `... x n` predictions to amplitudes."""
        stairs = torch.sigmoid((prediction[..., None] - self.centres) / self.widths) - 0.5
        return self.amplitude * (stairs * self.rises).sum(-1).exp()


def correlation(Z1: Tensor, Z2: Tensor) -> Tensor:
    """exp(−|z − z′|² / 2) between `... x a x k` and `... x b x k` points, as `... x a x b`."""
    # Two extra columns fold the squared norms into the one matrix product.
    half1, half2 = (-0.5 * Z.square().sum(-1, keepdim=True) for Z in (Z1, Z2))
    left = torch.cat([Z1, half1, torch.ones_like(half1)], -1)
    right = torch.cat([Z2, torch.ones_like(half2), half2], -1)
    return (left @ right.mT).clamp_min(-60).exp()  # The floor avoids slow denormal numbers.


def input_map(X: Tensor, fallback: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """The centre and the `d x k` matrix that scale `n x d` rows to a unit cube.

    Beyond 128 columns the matrix also projects at random, which roughly keeps distances and
    bounds the cost. A constant column is scaled by its entry in `fallback`.
    """
    box = torch.stack(X.aminmax(dim=0)).double()
    side = sides(box, fallback)
    if len(side) <= _MAX_DIMENSIONS:
        return box.mean(0), torch.diag(1 / side)
    mixing = random.normal(len(side), _MAX_DIMENSIONS) / math.sqrt(len(side))
    return box.mean(0), mixing / side[:, None]

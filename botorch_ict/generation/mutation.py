"""Random changes to the discrete variables of designs, guided by a gradient."""

import math

import torch
from torch import Tensor

from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random

_GREED = 2.0


def mutate(X: Tensor, gradient: Tensor, domain: Domain, most: int, random: Random) -> Tensor:
    """Change 1 to `most` discrete variables of each design, preferring changes that look good.

    The gradient estimates the gain of every single change at once. Changes are drawn without
    replacement from a softmax of those gains, so without a gradient they are uniform.

    Args:
        X: `n x d` designs.
        gradient: The objective's `n x d` gradients.
        domain: The space.
        most: The most changes to one design; their number is log-uniform.
        random: The source of the draws.
    """
    sites, numeric, n = domain.one_hot, domain.numeric, len(X)
    numbers, side = X[:, numeric.columns], domain.scale[numeric.columns]
    current = sites.scores(X).argmax(-1, keepdim=True)
    slopes = gradient[:, sites.slots]
    letter_gains = (slopes - slopes.gather(-1, current)) * sites.allowed
    steppable = X.new_tensor([1 < size < math.inf for size in numeric.sizes]) > 0
    step_gains = gradient[:, numeric.columns] * side * steppable / 4
    power = letter_gains.square().sum((1, 2)) + step_gains.square().sum(1)
    unit = (power / (sites.allowed.sum() + steppable.sum())).sqrt().clamp_min(1e-300) / _GREED

    letters = letter_gains / unit[:, None, None] + random.gumbel(*slopes.shape)
    letters = letters.where(sites.allowed, -math.inf).scatter(-1, current, -math.inf)
    letter_appeal, letter = letters.max(-1, keepdim=True)
    steps = torch.stack([-step_gains, step_gains], -1) / unit[:, None, None]
    step_appeal, up = (steps / 2 + random.gumbel(*steps.shape)).max(-1)
    appeal = torch.cat([letter_appeal[..., 0], step_appeal.where(steppable, -math.inf)], 1)
    count = (min(most, appeal.shape[1]) + 1) ** random.uniform(n, 1).square()
    chosen = (appeal.argsort(descending=True).argsort() + 1 <= count) & appeal.isfinite()
    new_letter, new_number = chosen.split([len(sites.sizes), len(numeric.sizes)], 1)

    # A new letter outranks the old ones, so under a cap it is an old mutation that is undone.
    priority = 1 + random.uniform(*letter.shape) + new_letter[..., None]
    scores = torch.zeros_like(slopes).scatter(
        -1, letter.where(new_letter[..., None], current), priority
    )
    X = sites.write(X, sites.choose(scores.where(sites.allowed, -math.inf)))
    jump = (2 * up - 1) * side * 0.5 * 1e-3 ** random.uniform(*up.shape)
    moved = numeric.shift(numbers + jump, up.bool()).where(new_number, numbers)
    return X.index_copy(1, numeric.columns, numeric.snap(moved))


def changes(X: Tensor, origin: Tensor, domain: Domain) -> Tensor:
    """In how many discrete variables each of `n x d` designs differs from its origin."""
    weights = torch.full_like(domain.scale, 0.5)
    weights[domain.numeric.columns] = (~domain.numeric.continuous).double()
    return ((X - origin).abs() > 1e-9 * domain.scale).double() @ weights


def most_changes(rows: Tensor, domain: Domain, reach: float) -> int:
    """`reach` times the changes between two typical rows, and at least two."""
    return max(2, math.ceil(reach * float(changes(rows, rows.roll(1, 0), domain).mean())))

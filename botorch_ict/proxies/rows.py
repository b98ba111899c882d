"""The training rows, and which proxy may learn from which."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from botorch_ict.proxies.network import Network
from botorch_ict.proxies.warp import Warp
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import first_occurrence, is_first

# A row's fold is the number of the one proxy that holds it out, or one of these.
SEEN_BY_ALL = -1
SEEN_BY_NONE = -2

CALIBRATION_ROWS = 416
_GUARD_FROM_ROWS = 200


def assign_folds(keys: Tensor, members: int, random: Random, *, tenth: bool) -> Tensor:
    """Choose the held-out rows. Repeats of a design stay together, or they would leak.

    From 200 rows up, a twentieth (20 to 2,048) is seen by no proxy. Where that is too few to
    calibrate on, more rows are held out by one proxy each, which costs the ensemble little.

    Args:
        keys: `n` hashes of the designs.
        members: The number of proxies.
        random: The source of the split.
        tenth: Instead hide a tenth from all proxies, as the paper's code does.

    Returns:
        `n` folds.
    """
    if is_first(keys).sum() < 4:  # Too few designs to hold any out whole.
        keys = torch.arange(len(keys), device=keys.device)
    leaders = is_first(keys).nonzero().flatten()
    order = leaders[random.permutation(len(leaders))]
    guard = min(max(20, len(order) // 20), 2048, len(order) // 4)
    if tenth:
        guard = max(2, len(order) // 10)
    elif len(keys) < _GUARD_FROM_ROWS:
        guard = 0
    folds = torch.full_like(keys, SEEN_BY_ALL)
    folds[order[:guard]] = SEEN_BY_NONE
    if not tenth:
        single = order[guard:CALIBRATION_ROWS]
        folds[single] = torch.arange(len(single), device=keys.device) % members
    return folds[first_occurrence(keys)]


def extend_folds(keys: Tensor, old_keys: Tensor, old_folds: Tensor, members: int) -> Tensor:
    """Folds for a warm start: known designs keep theirs, since the proxies remember them."""
    in_turn = torch.arange(len(keys), device=keys.device) % members
    fresh = in_turn if len(keys) <= CALIBRATION_ROWS else torch.full_like(keys, SEEN_BY_ALL)
    source = first_occurrence(torch.cat([old_keys, keys]))[len(old_keys) :]
    return torch.cat([old_folds, fresh])[source]


def unseen_mask(folds: Tensor, members: int) -> Tensor:
    """`E x n`: true where a proxy does not train on a row."""
    return (folds == torch.arange(members, device=folds.device)[:, None]) | (folds == SEEN_BY_NONE)


@dataclass(frozen=True)
class Rows:
    """The offline data D as the proxies see it.

    Attributes:
        inputs: `n x k` features.
        targets: `n x m` outcomes, standardized and warped.
        weights: `n` weights in the loss, which average one.
        folds: `n` folds.
        members: The number of proxies, E.
        warp: What made the targets.
    """

    inputs: Tensor
    targets: Tensor
    weights: Tensor
    folds: Tensor
    members: int
    warp: Warp

    def batches(self, size: int, random: Random) -> Iterator[Tensor]:
        """Yield `E x size` row numbers for ever: each proxy's own rows, epoch after epoch.

        All batches have one size, at most the rows there are; an epoch's remainder is dropped.
        """
        unseen = unseen_mask(self.folds, self.members)
        length = int((~unseen).sum(1).min())
        size, epochs = min(size, length), max(1, 4096 // length)
        while True:
            order = (random.uniform(epochs, *unseen.shape) + unseen).argsort(-1)
            for epoch in order[..., : length // size * size]:
                yield from epoch.split(size, 1)

    def held_out(self, network: Network, theta: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`E x h x m` predictions on the held-out rows, their targets, and `unseen_mask`."""
        inputs, targets, unseen = self._held_out
        return network.predict(theta, inputs), targets, unseen

    def errors(self, network: Network, theta: Tensor) -> Tensor:
        """`2 x m` mean squared errors of the mean of the proxies that have not seen a row.

        The first is in the proxies' own units, over all held-out rows. The second is in
        standardized outcomes, over the rows that no proxy has seen if there are any.
        """
        predictions, targets, unseen = self.held_out(network, theta)
        share, guard = (unseen / unseen.sum(0))[..., None], unseen.all(0)
        own = (predictions * share).sum(0) - targets
        real = (self.warp.inverse(predictions) * share).sum(0) - self.warp.inverse(targets)
        counted = (guard | ~guard.any()).to(real)
        return torch.stack([own.square().mean(0), counted @ real.square() / counted.sum()])

    @cached_property
    def _held_out(self) -> tuple[Tensor, Tensor, Tensor]:
        held = self.folds != SEEN_BY_ALL
        return self.inputs[held], self.targets[held], unseen_mask(self.folds[held], self.members)

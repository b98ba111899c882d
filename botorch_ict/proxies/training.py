"""Step 1 of ICT: train the proxies on the offline data by mean squared error."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import embedding

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.network import Network, Pass
from botorch_ict.proxies.precision import fast_products
from botorch_ict.proxies.rows import SEEN_BY_NONE, Rows
from botorch_ict.utils.adam import Adam, cosine
from botorch_ict.utils.progress import progress_bar
from botorch_ict.utils.random import Random
from botorch_ict.utils.replay import Replay

_CHECKS = 25
_PATIENCE = 5
_PROGRESS = 0.005
_WEIGHT_DECAY = 0.05
_WARM_UP_STEPS = 20
_AVERAGED_STEPS = 50
_WARM_START_SHARE = 0.2


def size_network(config: ICTConfig, rows: Rows, *, additive: bool) -> Network:
    """The shape of a proxy.

    A deep proxy learns that outcomes level off at the table's best, and then sees no gain in
    combining good parts. So its later layers only add to the first, and where designs are made of
    parts (`additive`), there is only one.
    """
    n, k = rows.inputs.shape
    depth = config.depth or (1 if additive else 2)
    width = config.width or (32 if n < 200 else 64) * (2 if depth == 1 else 1)
    return Network(
        (k, *[width] * depth, rows.targets.shape[1]), config.activation, skip=not config.plain
    )


def loss_gradient(
    network: Network, theta: Tensor, rows: Rows, batch: Tensor, out: Tensor | None = None
) -> Tensor:
    """The `E x P` gradient of the mean squared error on the `E x b` rows in `batch`."""
    with fast_products(network, theta.device):
        forward = Pass(network, theta, embedding(batch, rows.inputs))
        errors = forward.errors(embedding(batch, rows.targets))
        return forward.gradient(errors, rows.weights[batch] / batch.shape[-1], out)


def train(
    network: Network, theta: Tensor, rows: Rows, config: ICTConfig, random: Random, *, warm: bool
) -> tuple[Tensor, int]:
    """Train from `E x P` parameters, and return the best found and the number of steps taken.

    With `warm`, the parameters are nearly right already, and training is shorter and gentler.
    """
    n, k = rows.inputs.shape
    share = _WARM_START_SHARE if warm else 1.0
    size = config.batch_size or (128 if n < 100_000 else 256)
    rate = share * (config.learning_rate or 2e-2 * min(1.0, math.sqrt(128 / max(k, 1))))
    batches = rows.batches(size, random)
    if config.epochs is None:
        steps = math.ceil(share * min(max(20 * math.sqrt(n), 100), 6000))
        return _train_for_budget(network, theta.clone(), rows, batches, rate, steps)
    epoch = max(1, int((rows.folds != SEEN_BY_NONE).sum()) // size)
    epochs = math.ceil(share * config.epochs)
    return _train_for_epochs(network, theta.clone(), rows, batches, rate, epochs, epoch)


def _train_for_budget(
    network: Network, theta: Tensor, rows: Rows, batches: Iterator[Tensor], rate: float, steps: int
) -> tuple[Tensor, int]:
    """Our recipe: keep the running average of the weights that has the least held-out error.

    When that error stops falling, the schedule is cut short: the rate winds down within a quarter
    of the steps taken so far.
    """
    adam = Adam([theta], decay=_WEIGHT_DECAY)
    average, best, gradient = theta.clone(), theta.clone(), torch.empty_like(theta)

    def descend(batch: Tensor, rate: float, newest: float) -> None:
        adam.step([loss_gradient(network, theta, rows, batch, gradient)], rate)
        average.lerp_(theta, newest)

    take_step = Replay(descend, theta.device)
    least, stalled, last = float(rows.errors(network, theta)[0].mean()), 0, steps
    # Checks are denser early on, where noisy data has its best fit.
    checks = {math.ceil(steps * (check / _CHECKS) ** 1.5) for check in range(1, _CHECKS + 1)}
    for step in progress_bar("Training", range(1, steps + 1)):
        schedule = min(1.0, step / _WARM_UP_STEPS, 5 * (last - step + 1) / last)
        schedule *= cosine((step - 1) / steps)
        take_step(next(batches), rate * schedule, max(1 / _AVERAGED_STEPS, 4 / (step + 3)))
        if step in checks or step == last:
            error = float(rows.errors(network, average)[0].mean())
            stalled = stalled + 1 if error > (1 - _PROGRESS) * least else 0
            if error <= (1 + _PROGRESS) * least:  # Of equals, the later is the more settled.
                least, best = min(least, error), average.clone()
            if stalled >= _PATIENCE and step > steps / 4:
                last = min(last, math.ceil(1.25 * step))
        if step == last:
            break
    return best, step


def _train_for_epochs(
    network: Network,
    theta: Tensor,
    rows: Rows,
    batches: Iterator[Tensor],
    rate: float,
    epochs: int,
    steps_per_epoch: int,
) -> tuple[Tensor, int]:
    """The paper's recipe: keep each proxy's epoch with the best held-out Pearson correlation."""
    adam, gradient = Adam([theta]), torch.empty_like(theta)

    def descend(batch: Tensor, rate: float) -> None:
        adam.step([loss_gradient(network, theta, rows, batch, gradient)], rate)

    take_step = Replay(descend, theta.device)
    best, highest = theta.clone(), theta.new_full((len(theta),), -math.inf)
    for epoch in progress_bar("Training", range(epochs)):
        for _ in range(steps_per_epoch):
            take_step(next(batches), rate * cosine(epoch / epochs))
        predictions, targets, _ = rows.held_out(network, theta)
        centred = predictions - predictions.mean(1, keepdim=True), targets - targets.mean(0)
        correlation = torch.cosine_similarity(*centred, dim=-2).mean(-1)
        better = correlation > highest
        best, highest = theta.where(better[:, None], best), correlation.where(better, highest)
    return best, epochs * steps_per_epoch

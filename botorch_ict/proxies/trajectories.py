"""Where co-teaching happens: points around trajectories that climb the proxies' mean."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.ensemble import Ensemble
from botorch_ict.space.ascent import ascend
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random


def choose_starts(targets: Tensor, count: int, random: Random) -> tuple[Tensor, Tensor]:
    """Give each trajectory a direction in outcome space, and one of the best rows in it.

    With several outputs, the first trajectories climb one output each, and the rest climb random
    convex mixtures of the standardized outputs, so that they spread along the Pareto front.

    Returns:
        `S` row numbers and `S x m` weights on the outputs.
    """
    count, m = min(count, len(targets)), targets.shape[1]
    weights = -random.uniform(count, m).log().to(targets)
    if count >= m:
        weights[:m] = torch.eye(m, device=targets.device)
    weights /= weights.sum(1, keepdim=True)
    starts = targets.new_empty(0, dtype=torch.long)
    for direction in weights:
        best = (targets @ direction).index_fill(0, starts, -math.inf).argmax()
        starts = torch.cat([starts, best[None]])
    return starts, weights


def point_sets(
    ensemble: Ensemble,
    X: Tensor,
    targets: Tensor,
    transform: Callable[[Tensor], Tensor],
    domain: Domain,
    config: ICTConfig,
    random: Random,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each step's `M x d` points and `M x k` proxy inputs, following the changing ensemble.

    With safeguards the trajectories move in the space and the points are valid designs. Without,
    both are free in the standardized coordinates, as in the paper.

    Args:
        ensemble: The proxies.
        X: `n x d` measured designs.
        targets: Their `n x m` standardized outcomes.
        transform: The model's input transform.
        domain: The space.
        config: The settings.
        random: The source of the noise.
    """
    starts, weights = choose_starts(targets, config.trajectories, random)
    guarded, coordinates = config.safeguards, ensemble.features.coordinates

    def position(designs: Tensor) -> Tensor:
        return domain.project(designs.double()) if guarded else coordinates(transform(designs))

    def inputs(points: Tensor) -> Tensor:
        designs = transform(points.to(X)) if guarded else coordinates.inverse(points)
        return ensemble.features(designs, torch.float32)

    def objective(points: Tensor) -> Tensor:
        predictions = ensemble.network.predict(ensemble.theta, inputs(points))
        return (predictions.mean(0) * weights).sum(-1)

    walk = ascend(
        objective,
        position(X[starts]),
        steps=config.finetune_steps(len(X)),
        rate=config.ascent_rate * (domain.scale / math.sqrt(12) if guarded else 1.0),
        project=domain.project if guarded else None,
    )
    in_turn = torch.arange(config.samples, device=X.device) % len(starts)
    for points in walk:
        centres = points[in_turn]
        if config.sample_around == "data":
            centres = position(X[random.integers(len(X), config.samples)])
        if guarded:
            designs = domain.jitter(centres, config.noise, random)
            yield designs, inputs(designs)
        else:
            U = centres + config.noise * random.normal(*centres.shape)
            yield coordinates.inverse(U), inputs(U)

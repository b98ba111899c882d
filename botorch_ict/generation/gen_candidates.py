"""The batched ascent as a `gen_candidates` for BoTorch's `optimize_acqf`."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from botorch.exceptions import UnsupportedError
from botorch.exceptions.errors import CandidateGenerationError
from torch import Tensor

from botorch_ict.space.ascent import ascend
from botorch_ict.space.polytope import Polytope
from botorch_ict.utils.checks import check_bounds, check_count, check_number

Linear = tuple[Tensor, Tensor, float]


def gen_candidates_ict(
    initial_conditions: Tensor,
    acquisition_function: Callable[[Tensor], Tensor],
    lower_bounds: Tensor | float | None = None,
    upper_bounds: Tensor | float | None = None,
    inequality_constraints: Sequence[Linear] | None = None,
    equality_constraints: Sequence[Linear] | None = None,
    nonlinear_inequality_constraints: Sequence[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    fixed_features: Mapping[int, Tensor | float] | None = None,
    timeout_sec: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Climb an acquisition function from all restarts at once, by projected Adam.

    The arguments are those of BoTorch's `gen_candidates_scipy`. Bounds must be finite. Linear
    constraints may be within or between points; nonlinear ones are refused. `options` may set
    `maxiter` (100) and `lr` (0.05, as a share of each range).

    Returns:
        The `b x q x d` candidates and their `b` acquisition values.
    """
    if nonlinear_inequality_constraints:
        raise UnsupportedError(
            "gen_candidates_ict cannot honour nonlinear_inequality_constraints; "
            "use BoTorch's default gen_candidates for them."
        )
    settings = {"maxiter": 100, "lr": 0.05, **(options or {})}
    if unknown := sorted(set(settings) - {"maxiter", "lr"}):
        raise UnsupportedError(
            f"gen_candidates_ict takes the options maxiter and lr, not {unknown}."
        )
    check_count("options['maxiter']", settings["maxiter"])
    check_number("options['lr']", settings["lr"], positive=True)
    if lower_bounds is None or upper_bounds is None:
        raise UnsupportedError("gen_candidates_ict needs finite lower_bounds and upper_bounds.")
    q, d = initial_conditions.shape[-2:]
    X = initial_conditions.detach().double().reshape(-1, q, d).clone()
    sides = (
        torch.as_tensor(b, dtype=X.dtype, device=X.device) for b in (lower_bounds, upper_bounds)
    )
    bounds = torch.stack([side.expand(q, d).flatten() for side in sides])
    check_bounds("bounds", bounds)
    frozen = torch.zeros(q, d, dtype=torch.bool, device=X.device)
    for column, fixed in (fixed_features or {}).items():
        X[..., column] = torch.as_tensor(fixed, dtype=X.dtype, device=X.device).reshape(-1, 1)
        frozen[:, column] = True
    X, frozen = X.flatten(1), frozen.flatten()
    rounded, box = X.to(initial_conditions), bounds.to(initial_conditions)
    if (((rounded < box[0]) | (rounded > box[1])) & frozen).any():
        raise ValueError("fixed_features has a value outside the bounds.")
    polytope = _polytope(inequality_constraints or (), equality_constraints or (), bounds, q)

    def value(points: Tensor) -> Tensor:
        return acquisition_function(points.reshape(-1, q, d).to(initial_conditions))

    def project(points: Tensor) -> Tensor:
        return polytope.project(points, frozen)

    start = end = project(X)
    deadline = time.monotonic() + (math.inf if timeout_sec is None else timeout_sec)
    rate = settings["lr"] * (bounds[1] - bounds[0]) * ~frozen
    steps = int(settings["maxiter"])
    for points in ascend(value, start, steps=steps, rate=rate, project=project, anneal=True):
        end = points
        if time.monotonic() > deadline:
            break
    with torch.no_grad():
        before, after = value(start), value(end)
    better = (after >= before) & polytope.contains(end)
    best = end.where(better[:, None], start)
    if not polytope.contains(best).all():
        raise CandidateGenerationError(
            "No point meets the bounds, the fixed features and the linear constraints together."
        )
    candidates = best.reshape(initial_conditions.shape).to(initial_conditions)
    return candidates, after.where(better, before).reshape(initial_conditions.shape[:-2])


def _polytope(
    inequalities: Sequence[Linear], equalities: Sequence[Linear], bounds: Tensor, q: int
) -> Polytope:
    """BoTorch's constraints as rows over the `q * d` numbers of a candidate."""
    rows, limits = [bounds[:0]], []
    for i, (indices, coefficients, least) in enumerate([*inequalities, *equalities]):
        indices = indices.to(bounds.device).long()
        weights = bounds.new_zeros(q, bounds.shape[1] // q)
        if indices.ndim == 1:  # It holds for each of the q points.
            weights[0].index_put_((indices,), coefficients.to(bounds), accumulate=True)
            block = torch.block_diag(*[weights[:1]] * q)
        else:
            weights.index_put_(tuple(indices.T), coefficients.to(bounds), accumulate=True)
            block = weights.reshape(1, -1)
        rows.append(block)
        limits += [(float(least), math.inf if i < len(inequalities) else float(least))] * len(block)
    lower, upper = bounds.new_tensor(limits).reshape(-1, 2).T
    return Polytope(torch.cat(rows), lower, upper, bounds)

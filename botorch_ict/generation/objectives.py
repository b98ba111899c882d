"""What `generate_candidates` maximizes when it is given no acquisition function."""

from functools import partial

import torch
from botorch.utils.sampling import sample_simplex
from torch import Tensor

from botorch_ict.models.ict import ICTModel
from botorch_ict.space.ascent import Objective
from botorch_ict.utils.random import Random


def default_objectives(model: ICTModel, n: int, random: Random, *, paper: bool) -> list[Objective]:
    """The predicted outcome or, for several outputs, directions that span the Pareto front.

    Each direction is an augmented Chebyshev scalarization along a ray from the worst measured
    outcomes, which unlike a weighted sum also reaches concave parts of the front.

    Args:
        model: The fitted model.
        n: The size of the batch, which the objectives will share.
        random: Picks the directions.
        paper: Predict with the proxies' plain mean, not the posterior's.
    """

    def predict(X: Tensor) -> Tensor:
        if paper:
            return model.member_predictions(X, check=False).mean(0)
        return model.posterior_mean(X, check=False)

    m, Y = model.num_outputs, model.train_Y
    if m == 1:
        return [lambda X: predict(X)[:, 0]]
    worst, span = Y.amin(0), Y.amax(0) - Y.amin(0)
    varies = span > 0

    def along(ray: Tensor, X: Tensor) -> Tensor:
        gains = (predict(X) - worst) / span.where(varies, 1.0)
        least = (gains / ray).where(varies | ~varies.any(), torch.inf).amin(-1)
        return least + 0.05 * gains.sum(-1)

    count = min(n, 4 * m)
    if m == 2:
        share = (torch.arange(count, dtype=Y.dtype, device=Y.device) + 0.5) / count
        rays = torch.stack([share, 1 - share], 1)
    else:
        rays = sample_simplex(m, count, True, random.seed(), Y.device, Y.dtype).clamp_min(0.02)
    return [partial(along, ray) for ray in rays]

"""The search of the ICT paper."""

from collections import deque

import torch
from torch import Tensor

from botorch_ict.models.ict import ICTModel
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.space.ascent import Objective, ascend
from botorch_ict.space.coordinates import Coordinates
from botorch_ict.space.domain import Domain


def paper_ascent(model: ICTModel, objective: Objective, domain: Domain, n: int) -> Tensor:
    """Take T steps of Adam from each of the top `n` rows, in standardized inputs or logits.

    The walks are free, as in the paper, and only their ends are moved into the space. They may
    coincide, or be rows of the data.

    Args:
        model: Gives the rows. T and the rate are its config's if that asks for this search, and
            otherwise the paper's.
        objective: Maps `n x d` points to `n` values.
        domain: The space.
        n: The number of walks, if there are that many rows.
    """
    config, X = model.config, model.train_X
    if config.search != "paper":
        config = ICTConfig.paper(discrete=bool(domain.one_hot.sizes))
    coordinates = Coordinates().fit(X, plain=True, logits=domain.one_hot)

    def points(U: Tensor) -> Tensor:
        return domain.one_hot.recentre(coordinates.inverse(U))

    with torch.no_grad():
        ranking = model.train_Y[:, 0] if model.num_outputs == 1 else objective(X)
    path = ascend(
        lambda U: objective(points(U).to(X)),
        coordinates(X[ranking.topk(min(n, len(X))).indices]),
        steps=config.finetune_steps(len(X)),
        rate=config.ascent_rate,
    )
    return domain.snap(points(deque(path, maxlen=1)[0]))

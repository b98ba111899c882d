"""Choose the rows that the residual process is conditioned on, and fit it to them."""

import torch
from torch import Tensor

from botorch_ict.models.kernel import input_map
from botorch_ict.models.likelihood import Anchors
from botorch_ict.models.predictor import Predictor
from botorch_ict.proxies.ensemble import Ensemble
from botorch_ict.proxies.rows import SEEN_BY_ALL, Rows, unseen_mask
from botorch_ict.utils.random import Random

ANCHORS = 512
_BEST_ANCHORS = 96


def fit_residuals(
    predictor: Predictor,
    X: Tensor,
    targets: Tensor,
    noise: Tensor | None,
    rows: Rows,
    trained: Tensor,
    fallback: Tensor,
    random: Random,
) -> Tensor:
    """Fit the predictor's residual process, and return the numbers of its anchor rows.

    Args:
        predictor: Holds the final proxies.
        X: `n x d` designs.
        targets: Their `n x m` standardized outcomes.
        noise: Their known standardized noise variances, if any.
        rows: The same data as the proxies saw it.
        trained: The proxies' parameters before fine-tuning, when their held-out rows were unseen.
        fallback: The `d` scales of any constant columns.
        random: Picks the anchors.
    """
    process, ensemble = predictor.process, predictor.ensemble
    chosen = _choose(ensemble, rows, random)
    process.centre, process.mixing = input_map(X, fallback, random)
    inputs, unseen = process.scaled(X[chosen]), unseen_mask(rows.folds[chosen], rows.members)
    before = ensemble.warp.inverse(ensemble.network.predict(trained, rows.inputs[chosen]).double())
    outputs = [
        Anchors(inputs, y, before[..., j], unseen, None if noise is None else noise[chosen, j])
        for j, y in enumerate(targets[chosen].T)
    ]
    process.fit(outputs, ensemble(X[chosen].double()), complete=len(X) <= ANCHORS)
    return chosen


def _choose(ensemble: Ensemble, rows: Rows, random: Random) -> Tensor:
    """The most promising rows, where a search will look, and as many held-out rows as fit.

    Promise is judged by prediction: choosing by outcome would pick rows with lucky noise.
    """
    held = rows.folds != SEEN_BY_ALL
    priority = random.uniform(len(held)) + held
    if len(held) > ANCHORS:
        good = rows.targets.topk(min(len(held), 20_000), dim=0).indices.unique()
        promise = ensemble.network.predict(ensemble.theta, rows.inputs[good]).mean(0)
        priority[good[promise.topk(max(1, _BEST_ANCHORS // promise.shape[1]), dim=0).indices]] = 2
    chosen = priority.topk(min(ANCHORS, len(held))).indices.sort().values
    chosen = chosen[random.permutation(len(chosen))]
    return chosen[held[chosen].to(torch.int8).argsort(stable=True)]

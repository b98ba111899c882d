"""Whether a model deserves trust, judged on rows that it did not learn from."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from botorch_ict.models.calibration import Z90
from botorch_ict.models.cross_validation import (
    CrossValidation,
    cross_validate,
    predict_rows,
    refit_on,
)
from botorch_ict.models.ict import MIN_ROWS, ICTModel
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import is_first, row_keys

_ENOUGH_ROWS = 120
_LEAST_DESIGNS = 8


def held_out_predictions(model: ICTModel, space: DesignSpace, seed: int) -> CrossValidation | None:
    """Predict at least 120 rows without having learned from them, or all of a smaller table.

    A large table has that many that neither the proxies nor the calibration saw. A smaller one is
    cross-validated, and one of under eight designs cannot be judged.
    """
    if len(model.untouched_rows) >= _ENOUGH_ROWS:
        return predict_rows(model, model, model.untouched_rows)
    designs = int(is_first(row_keys(model.train_X)).sum())
    if designs < _LEAST_DESIGNS:
        return None
    folds = min(max(5, designs // (2 * _ENOUGH_ROWS)), 10)
    return cross_validate(model, folds, space=space, seed=seed, enough=_ENOUGH_ROWS)


def rank_correlation(a: Tensor, b: Tensor) -> float:
    """Spearman's correlation of two vectors, with ties averaged; zero if either is constant."""

    def ranks(values: Tensor) -> Tensor:
        ordered, values = values.sort().values, values.contiguous()
        rank = torch.bucketize(values, ordered) + torch.bucketize(values, ordered, right=True)
        return rank - rank.double().mean()

    return float(torch.cosine_similarity(ranks(a), ranks(b), dim=0))


def coverage(test: CrossValidation, z: float = Z90) -> Tensor:
    """For each output, the share of outcomes within `z` predicted deviations of the mean."""
    return ((test.observed - test.mean).abs() <= z * test.variance.sqrt()).double().mean(0)


def scores(test: CrossValidation | None, targets: list[Any]) -> dict[Any, dict[str, Any]]:
    """For each target: the rows tested, rank correlation, coverage, and if it beats chance."""
    if test is None:
        return {}
    result = {}
    for j, target in enumerate(targets):
        correlation = rank_correlation(test.mean[:, j], test.observed[:, j])
        result[target] = {
            "rows": len(test.rows),
            "rank_correlation": correlation,
            "coverage": float(coverage(test)[j]),
            "beats_chance": correlation > 2.1 / math.sqrt(len(test.rows) - 1),
        }
    return result


def verdict(by_target: dict[Any, dict[str, Any]]) -> str:
    """The scores in words."""
    if not by_target:
        return "There are too few designs to test the model: it may be no better than chance."
    lines = []
    for target, score in by_target.items():
        lines.append(
            f"On {score['rows']:,} held-out rows, {target!r} has rank correlation "
            f"{score['rank_correlation']:.2f}, and 90% interval coverage {score['coverage']:.0%}."
        )
        if not score["beats_chance"]:
            lines.append(
                f"The model predicts {target!r} no better than chance. "
                "Treat the batch as exploration, not as advice."
            )
    return "\n".join(lines)


class BackTest(NamedTuple):
    """How a model fitted without the best rows ranks them among other hidden rows.

    Attributes:
        predicted: `h` predictions for the hidden rows.
        is_best: Which of them are the best rows.
        found: The share of the best rows among as many top predictions.
        covered: The share of the best rows inside their 90% intervals.
    """

    predicted: Tensor
    is_best: Tensor
    found: float
    covered: float


def back_test(model: ICTModel, output: int, space: DesignSpace, seed: int) -> BackTest | None:
    """Hide the best twentieth of the designs and a fifth of the others, refit, and rank them."""
    keys, y = row_keys(model.train_X), model.train_Y[:, output]
    order = y.argsort(descending=True, stable=True)
    designs = order[is_first(keys[order])]
    count = min(max(2, len(designs) // 20), 500)
    if len(designs) < 5 * count + MIN_ROWS:
        return None
    others = designs[count:][Random(seed, y.device).permutation(len(designs) - count)[: 4 * count]]
    hidden = torch.cat([others, designs[:count]])  # Ties go against the best rows.
    fitted = refit_on(model, ~torch.isin(keys, keys[hidden]), space, seed)
    test = predict_rows(fitted, model, hidden)
    is_best = torch.arange(len(hidden), device=y.device) >= len(others)
    top = test.mean[:, output].argsort(descending=True, stable=True)[:count]
    covered = coverage(CrossValidation(*(field[is_best] for field in test)))[output]
    return BackTest(
        test.mean[:, output], is_best, float(is_best[top].double().mean()), float(covered)
    )

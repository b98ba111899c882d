"""K-fold cross-validation that refits from scratch."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor

from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.ict import ICTModel
from botorch_ict.space.domain import Space
from botorch_ict.utils.checks import check_count
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import row_keys


class CrossValidation(NamedTuple):
    """Predictions for rows that were left out of the fit.

    Attributes:
        rows: The `t` tested rows' numbers, in order.
        observed: Their `t x m` outcomes.
        mean: `t x m` predicted means.
        variance: `t x m` predicted variances, noise included.
    """

    rows: Tensor
    observed: Tensor
    mean: Tensor
    variance: Tensor


def predict_rows(fitted: ICTModel, data: ICTModel, rows: Tensor) -> CrossValidation:
    """Let `fitted` predict the given training rows of `data`."""
    with torch.no_grad():
        posterior = fitted.posterior(data.train_X[rows, None], observation_noise=True)
    return CrossValidation(rows, data.train_Y[rows], posterior.mean[:, 0], posterior.variance[:, 0])


def refit_on(model: ICTModel, rows: Tensor, space: Space | None, seed: int) -> ICTModel:
    """Fit a new model like `model`, transforms included, to some of its rows."""
    fresh = ICTModel(
        model.train_X[rows],
        model.train_Y[rows],
        model.config,
        None if model.train_Yvar is None else model.train_Yvar[rows],
        copy.deepcopy(getattr(model, "outcome_transform", None)),
        copy.deepcopy(getattr(model, "input_transform", None)),
    )
    return fit_ict_model(fresh, space, seed)


def cross_validate(
    model: ICTModel,
    folds: int = 5,
    *,
    space: Space | None = None,
    seed: int | None = None,
    enough: int | None = None,
) -> CrossValidation:
    """Predict each fold of the model's data with a model fitted to the other folds.

    Nothing of `model`'s own fit is used, and repeats of a design share a fold.

    Args:
        model: Gives the data, the settings and the transforms. It need not be fitted.
        folds: The number of folds.
        space: As in `fit_ict_model`.
        seed: Fixes the split and the fits.
        enough: Stop after the fold that brings the tested rows to this number.
    """
    check_count("folds", folds, least=2)
    random = Random(seed, model.train_X.device)
    designs, design = row_keys(model.train_X).unique(return_inverse=True)
    if folds > len(designs):
        raise ValueError(f"folds is {folds}, but there are only {len(designs)} distinct designs.")
    fold = (random.permutation(len(designs)) % folds)[design]
    parts: list[CrossValidation] = []
    for k in range(folds):
        fitted = refit_on(model, fold != k, space, random.seed())
        parts.append(predict_rows(fitted, model, (fold == k).nonzero().flatten()))
        if enough is not None and sum(len(part.rows) for part in parts) >= enough:
            break
    joined = [torch.cat(field) for field in zip(*parts, strict=True)]
    return CrossValidation(*(field[joined[0].argsort()] for field in joined))

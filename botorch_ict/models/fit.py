"""Fit an `ICTModel`: proxies, co-teaching, calibration."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import astuple

import torch
from torch import Tensor

from botorch_ict.models.anchors import fit_residuals
from botorch_ict.models.ict import ICTModel
from botorch_ict.models.predictor import Predictor
from botorch_ict.models.summary import FitSummary
from botorch_ict.proxies.finetuning import CoTeaching, Lesson
from botorch_ict.proxies.rows import SEEN_BY_NONE, Rows, assign_folds, extend_folds
from botorch_ict.proxies.training import size_network, train
from botorch_ict.proxies.trajectories import point_sets
from botorch_ict.space.domain import Domain, Space
from botorch_ict.utils.random import Random, resolve_seed
from botorch_ict.utils.rows import row_keys

Observer = Callable[[Tensor, Tensor, Lesson], None]


@torch.no_grad()
def fit_ict_model(
    model: ICTModel,
    space: Space | None = None,
    seed: int | None = None,
    *,
    warm_start: ICTModel | None = None,
    proxies: ICTModel | None = None,
    observer: Observer | None = None,
) -> ICTModel:
    """Train the proxies, fine-tune them by ICT, and calibrate the posterior.

    Args:
        model: The model, which is fitted in place. If the fit fails, it keeps its previous one.
        space: `2 x d` bounds or a `DesignSpace`, where fine-tuning explores. By default it is the
            range of the data.
        seed: The same seed gives the same fit. By default one is drawn from torch's generator.
        warm_start: A fitted model whose proxies to continue from, for a table that has gained a
            few rows. It may be `model` itself. They are trained afresh if rows were removed, a
            column changes its kind (a constant one varies, say), or the table has grown by half
            since they last were.
        proxies: A model fitted to the same data with `config.without_ict()`. Its proxies are
            fine-tuned, so that variants of ICT can share one training.
        observer: Called after each round of co-teaching with its `M x d` points, their `M x m`
            pseudo-labels (after any outcome transform) and the students' `Lesson`.

    Returns:
        `model`.
    """
    if not isinstance(model, ICTModel):
        raise TypeError(f"model must be an ICTModel, got {type(model).__name__}.")
    if space is None:
        space = torch.stack([model.train_X.amin(0), model.train_X.amax(0)])
    domain, config, seed = Domain(space, model.train_X), model.config, resolve_seed(seed)
    # Separate streams keep the proxies the same whatever the ICT switches.
    training, teaching, calibration = (Random(seed, model.train_X.device, i) for i in range(3))

    work = _unfitted_copy(model)
    X, Y, Yvar = work.transformed_data()
    targets, noise = work.predictor.standardize(Y, Yvar)
    ensemble, transformed = work.predictor.ensemble, hasattr(work, "input_transform")
    ensemble.features.fit(X, None if transformed else domain)
    if not config.plain:
        ensemble.warp.fit(targets)
    keys = row_keys(model.train_X)
    previous = _predecessor(work, keys, warm_start, proxies)
    if previous is None:
        work.folds = assign_folds(keys, config.members, training, tenth=config.epochs is not None)
        work.cold_rows = keys.new_tensor(len(X))
    else:
        work.folds = extend_folds(
            keys, _trained_keys(previous, model.train_X), previous.folds, config.members
        )
        work.cold_rows = previous.cold_rows
    inputs, warped = ensemble.features(X, torch.float32), ensemble.warp(targets).float()
    weights = _loss_weights(targets, noise)
    rows = Rows(inputs, warped, weights, work.folds, config.members, ensemble.warp)

    if previous is None:
        network = size_network(config, rows, additive=ensemble.features.of_parts)
        theta = network.initialize(config.members, training)
    else:
        network, theta = previous.predictor.ensemble.network, previous.predictor.ensemble.theta
    if proxies is None:
        theta, trained = train(network, theta, rows, config, training, warm=previous is not None)
    else:
        trained = proxies.summary.training_steps
    ensemble.set_weights(network, theta.clone())
    steps = config.finetune_steps(len(X)) if config.coteach or config.reweight else 0
    kept = _fine_tune(work, rows, domain, steps, teaching, observer)

    fallback = torch.ones_like(X[0], dtype=torch.float64) if transformed else domain.scale
    anchors = fit_residuals(work.predictor, X, targets, noise, rows, theta, fallback, calibration)
    guard = work.folds == SEEN_BY_NONE
    work.untouched_rows = (guard & ~torch.isin(keys, keys[anchors])).nonzero().flatten()
    before, after = (
        float(rows.errors(network, t)[1].mean().sqrt()) for t in (theta, ensemble.theta)
    )
    trust = float(work.predictor.process.trust.mean())
    summary = FitSummary(len(X), trained, steps, kept, before, after, trust)
    work.fit_record = targets.new_tensor(astuple(summary))
    model.__dict__.update(work.__dict__)
    return model


def _unfitted_copy(model: ICTModel) -> ICTModel:
    """A copy to fit, so that models which share state with this one are left as they are."""
    work = model.shallow_copy()
    work.predictor = Predictor(model.config).to(model.train_X.device)
    for name in ("input_transform", "outcome_transform"):
        if hasattr(model, name):
            setattr(work, name, copy.deepcopy(getattr(model, name)))
    return work


def _loss_weights(targets: Tensor, noise: Tensor | None) -> Tensor:
    """Inverse variances, with a floor for the proxies' own error so that no row takes over."""
    if noise is None:
        return torch.ones_like(targets[:, 0], dtype=torch.float32)
    precision = 1 / (noise.mean(1) + 0.05)
    return (precision / precision.mean()).float()


def _trained_keys(model: ICTModel, like: Tensor) -> Tensor:
    return row_keys(model.train_X[: len(model.folds)].to(like))


def _same_features(model: ICTModel, other: ICTModel) -> bool:
    return model.predictor.ensemble.features.matches(other.predictor.ensemble.features)


def _predecessor(
    model: ICTModel, keys: Tensor, warm_start: ICTModel | None, proxies: ICTModel | None
) -> ICTModel | None:
    """The model whose proxies to start from, if any."""
    X = model.train_X
    if proxies is not None:
        proxies.check_fitted()
        same_data = torch.equal(proxies.train_X, X) and torch.equal(proxies.train_Y, model.train_Y)
        if warm_start is not None or not same_data or proxies.config != model.config.without_ict():
            raise ValueError(
                "proxies must be fitted to the same data with config.without_ict(), and cannot be "
                "combined with warm_start."
            )
        if not _same_features(model, proxies):
            raise ValueError("proxies must be fitted with the same space, and by this release.")
        return proxies
    if warm_start is None:
        return None
    if not isinstance(warm_start, ICTModel):
        raise TypeError(f"warm_start must be an ICTModel, got {type(warm_start).__name__}.")
    warm_start.check_fitted()
    pair = model, warm_start
    if len({(m.config, m.train_X.shape[1], m.num_outputs, m.train_X.device) for m in pair}) > 1:
        raise ValueError("warm_start must have the model's config, inputs, outputs and device.")
    usable = (
        len(X) <= 1.5 * int(warm_start.cold_rows)
        and torch.isin(_trained_keys(warm_start, X), keys).all()
        and _same_features(model, warm_start)
    )
    return warm_start if usable else None


def _fine_tune(
    model: ICTModel,
    rows: Rows,
    domain: Domain,
    steps: int,
    random: Random,
    observer: Observer | None,
) -> int:
    """Run ICT on the model's proxies, and return the number of steps kept."""
    predictor, config = model.predictor, model.config
    ensemble, transform = predictor.ensemble, getattr(model, "input_transform", None)
    preprocess = (lambda X: X) if transform is None else transform.preprocess_transform
    designs: list[Tensor] = []

    def inputs() -> Iterator[Tensor]:
        for points, features in point_sets(
            ensemble, model.train_X, rows.targets, preprocess, domain, config, random
        ):
            designs[:] = [points]
            yield features

    def watch(lesson: Lesson) -> None:
        if observer is not None:
            labels = predictor.centre.T + predictor.scale.T * ensemble.warp.inverse(lesson.labels)
            observer(designs[0], labels, lesson)

    kept = CoTeaching(ensemble.network, ensemble.theta, rows, config, random).run(
        inputs(), steps, watch
    )
    if not ensemble.theta.isfinite().all():
        raise RuntimeError("The proxies diverged: lower config.finetune_rate, or use safeguards.")
    return kept

"""Fit an `ICTModel`: proxies, co-teaching, calibration."""

import copy
from dataclasses import astuple

import torch
from torch import Tensor

from botorch_ict.models.likelihood import Anchors
from botorch_ict.models.ict import ICTModel
from botorch_ict.models.kernel import input_map
from botorch_ict.models.predictor import Predictor
from botorch_ict.models.summary import FitSummary
from botorch_ict.proxies.finetuning import CoTeaching
from botorch_ict.proxies.rows import (
    SEEN_BY_ALL,
    SEEN_BY_NONE,
    Rows,
    assign_folds,
    extend_folds,
    unseen_mask,
)
from botorch_ict.proxies.training import size_network, train
from botorch_ict.proxies.trajectories import point_sets
from botorch_ict.space.domain import Domain, Space
from botorch_ict.utils.random import Random, resolve_seed
from botorch_ict.utils.rows import row_keys

ANCHORS = 512
_BEST_ANCHORS = 96


@torch.no_grad()
def fit_ict_model(
    model: ICTModel,
    space: Space | None = None,
    seed: int | None = None,
    *,
    warm_start: ICTModel | None = None,
) -> ICTModel:
    """Train the proxies, fine-tune them by ICT, and calibrate the posterior.

    Args:
        model: The model, which is fitted in place. If the fit fails, it keeps its previous one.
        space: `2 x d` bounds or a `DesignSpace`, where fine-tuning explores. By default it is the
            range of the data.
        seed: The same seed gives the same fit. By default one is drawn from torch's generator.
        warm_start: A fitted model whose proxies to continue from, for a table that has gained a
            few rows. It may be `model` itself. Once the table has grown by half since the proxies
            were first trained, or a constant column varies, they are trained afresh.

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
    work = model.shallow_copy()
    for name in ("input_transform", "outcome_transform"):
        if hasattr(model, name):
            setattr(work, name, copy.deepcopy(getattr(model, name)))
    X, Y, Yvar = work.transformed_data()
    predictor = work.predictor = Predictor(config.activation).to(X.device)
    targets, noise = _standardize(predictor, Y, Yvar)
    ensemble, transform = predictor.ensemble, getattr(work, "input_transform", None)
    logits = domain.one_hot if config.plain_inputs and transform is None else None
    ensemble.coordinates.fit(X, plain=config.plain_inputs, logits=logits)

    keys = row_keys(model.train_X)
    previous = warm_start if warm_start is not None and _can_continue(work, warm_start) else None
    if previous is None:
        work.folds = assign_folds(keys, config.members, training, tenth=config.epochs is not None)
        work.cold_rows = keys.new_tensor(len(X))
    else:
        old_keys = row_keys(previous.train_X[: len(previous.folds)].to(model.train_X))
        work.folds = extend_folds(keys, old_keys, previous.folds, config.members)
        work.cold_rows = previous.cold_rows
    inputs = ensemble.inputs(X, torch.float32)
    rows = Rows(inputs, targets.float(), _loss_weights(targets, noise), work.folds, config.members)
    if previous is None:
        network = size_network(config, rows)
        theta = network.initialize(config.members, training)
    else:
        network, theta = previous.predictor.ensemble.network, previous.predictor.ensemble.theta
    theta, training_steps = train(network, theta, rows, config, training, warm=previous is not None)
    ensemble.set_weights(network, theta.clone())

    steps = config.finetune_steps(len(X)) if config.coteach or config.reweight else 0
    preprocess = (lambda X: X) if transform is None else transform.preprocess_transform
    points = point_sets(ensemble, model.train_X, rows.targets, preprocess, domain, config, teaching)
    kept = CoTeaching(network, ensemble.theta, rows, config, teaching).run(points, steps)
    if not ensemble.theta.isfinite().all():
        raise RuntimeError("The proxies diverged: lower config.finetune_rate, or use safeguards.")

    process, chosen = predictor.process, _choose_anchors(predictor, rows, calibration)
    fallback = domain.scale if transform is None else X.new_ones(X.shape[1], dtype=torch.float64)
    process.centre, process.mixing = input_map(X, fallback, calibration)
    before = network.predict(theta, inputs[chosen]).double()
    unseen = unseen_mask(work.folds[chosen], config.members)
    outputs = [
        Anchors(
            process.scaled(X[chosen]),
            targets[chosen, j],
            before[..., j],
            unseen,
            None if noise is None else noise[chosen, j],
        )
        for j in range(Y.shape[1])
    ]
    process.fit(outputs, ensemble(X[chosen].double()), complete=len(X) <= ANCHORS)

    untouched = (work.folds == SEEN_BY_NONE) & ~torch.isin(keys, keys[chosen])
    work.untouched_rows = untouched.nonzero().flatten()
    group = int((work.folds == SEEN_BY_NONE).any())
    errors = [float(rows.errors(network, t)[group].mean().sqrt()) for t in (theta, ensemble.theta)]
    trust = float(process.trust.mean())
    summary = FitSummary(len(X), training_steps, steps, kept, errors[0], errors[1], trust)
    work.fit_record = targets.new_tensor(astuple(summary))
    model.__dict__.update(work.__dict__)
    return model


def _standardize(
    predictor: Predictor, Y: Tensor, Yvar: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """Set the predictor's units, and return the float64 outcomes and variances in them."""
    Y = Y.double()
    varies = Y.amax(0) > Y.amin(0)
    centre, scale = Y.mean(0).where(varies, Y[0]), Y.std(0).where(varies, 1.0)
    predictor.centre, predictor.scale = centre[:, None], scale[:, None]
    if Yvar is None:
        return (Y - centre) / scale, None
    noise = Yvar / scale.square()
    predictor.known_noise = noise.mean(0)[:, None]
    return (Y - centre) / scale, noise


def _loss_weights(targets: Tensor, noise: Tensor | None) -> Tensor:
    """Inverse variances, with a floor for the proxies' own error so that no row takes over."""
    if noise is None:
        return torch.ones_like(targets[:, 0], dtype=torch.float32)
    precision = 1 / (noise.mean(1) + 0.05)
    return (precision / precision.mean()).float()


def _can_continue(model: ICTModel, previous: ICTModel) -> bool:
    if not isinstance(previous, ICTModel):
        raise TypeError(f"warm_start must be an ICTModel, got {type(previous).__name__}.")
    previous.check_fitted()
    new, old = (
        (m.config, m.train_X.shape[1], m.num_outputs, m.train_X.device) for m in (model, previous)
    )
    if new != old:
        raise ValueError("warm_start must have the model's config, inputs, outputs and device.")
    now, then = (m.predictor.ensemble.coordinates for m in (model, previous))
    known = row_keys(previous.train_X[: len(previous.folds)].to(model.train_X))
    return (
        len(model.train_X) <= 1.5 * int(previous.cold_rows)
        and bool(torch.isin(known, row_keys(model.train_X)).all())
        and torch.equal(now.kept, then.kept)
        and torch.equal(now.curved, then.curved)
    )


def _choose_anchors(predictor: Predictor, rows: Rows, random: Random) -> Tensor:
    """The most promising rows, where a search will look, and as many held-out rows as fit.

    Promise is judged by prediction: choosing by outcome would pick rows with lucky noise.
    """
    priority = random.uniform(len(rows.folds)) + (rows.folds != SEEN_BY_ALL)
    if len(priority) > ANCHORS:
        targets, ensemble = rows.targets, predictor.ensemble
        good = targets.topk(min(len(targets), 20_000), dim=0).indices.unique()
        promise = ensemble.network.predict(ensemble.theta, rows.inputs[good]).mean(0)
        priority[good[promise.topk(max(1, _BEST_ANCHORS // targets.shape[1]), dim=0).indices]] = 2
    chosen = priority.topk(min(ANCHORS, len(priority))).indices
    chosen = chosen[random.permutation(len(chosen))]
    return chosen[(rows.folds[chosen] != SEEN_BY_ALL).long().argsort(stable=True)]

"""One self-contained HTML page about a batch and the model behind it."""

import warnings
from importlib.resources import files
from typing import Any

import pandas as pd
from torch import Tensor

from botorch_ict.models.cross_validation import CrossValidation
from botorch_ict.models.ict import ICTModel
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.variables import Sequence
from botorch_ict.tables import assessment, plots
from botorch_ict.tables.experiments import Experiments
from botorch_ict.utils.files import PathLike, atomic_path
from botorch_ict.utils.optional import require
from botorch_ict.utils.random import Random

_SHOWN_ROWS = 200


def check_report_tools() -> None:
    """Fail now, not after the fit, if a report cannot be made."""
    require("jinja2", "tables")
    require("matplotlib", "tables")


def write_report(
    path: PathLike,
    experiments: Experiments,
    model: ICTModel,
    test: CrossValidation | None,
    batch: pd.DataFrame,
    X: Tensor,
    seed: int,
) -> None:
    """Write the page for a batch, whose `n x d` designs are `X`. The back-test refits the model."""
    space = experiments.space
    sample = model.train_X[Random(seed, X.device).permutation(len(model.train_X))[:1000]]
    effects = _shuffle_effects(model, space, sample[:256])
    scale = experiments.distance_scale.to(X.device)
    sections = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The plots' font lacks some scripts.
        for j, sign in enumerate(experiments.signs.tolist()):
            section: dict[str, Any] = {"target": experiments.targets[j]}
            section["importance"] = plots.render(
                plots.importance, {k: v[j] for k, v in effects.items()}
            )
            if test is not None:
                values = sign * test.observed[:, j], sign * test.mean[:, j]
                section["accuracy"] = plots.render(plots.predicted_against_measured, *values)
                section["calibration"] = plots.render(plots.calibration, test, j)
            if (result := assessment.back_test(model, j, space, seed)) is not None:
                section["back_test"] = result
                section["ranking"] = plots.render(plots.back_test, result, sign)
            sections.append(section)
        where = plots.render(plots.batch_map, sample / scale, X / scale)
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    page = require("jinja2", "tables").Environment(autoescape=True).from_string(template)
    text = page.render(
        verdict=assessment.verdict(batch.attrs["held_out"]).splitlines(),
        space=experiments.describe(),
        summary=model.summary,
        sections=sections,
        where=where,
        size=len(batch),
        columns=list(batch.columns),
        rows=list(batch.head(_SHOWN_ROWS).itertuples(index=False, name=None)),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(text, "utf-8")


def _shuffle_effects(model: ICTModel, space: DesignSpace, X: Tensor) -> dict[str, list[float]]:
    """For each input, or sequence position, the root mean square change in each prediction."""
    parts: dict[str, slice] = {}
    for v in space.variables:
        columns = space.columns[v.name]
        if isinstance(v, Sequence):
            starts = range(columns.start, columns.stop, len(v.alphabet))
            parts |= {
                f"{v.name} {i + 1}": slice(s, s + len(v.alphabet)) for i, s in enumerate(starts)
            }
        else:
            parts[str(v.name)] = columns
    base, effects = model.posterior_mean(X), {}
    for name, columns in parts.items():
        shuffled = X.clone()
        shuffled[:, columns] = X[:, columns].roll(1, 0)
        effects[name] = (model.posterior_mean(shuffled) - base).square().mean(0).sqrt().tolist()
    return effects

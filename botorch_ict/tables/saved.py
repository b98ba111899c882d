"""Save the model of a table, and reuse it."""

from typing import Any

import torch

from botorch_ict.models.cross_validation import CrossValidation
from botorch_ict.models.ict import ICTModel
from botorch_ict.space.variables import Categorical, Numeric
from botorch_ict.tables.experiments import Experiments
from botorch_ict.utils.files import PathLike, read_archive, write_archive
from botorch_ict.utils.rows import row_keys

FORMAT_VERSION = 2
_KIND = "table model"
_MOST_NEW_ROWS = 1000


def save_model(
    path: PathLike, model: ICTModel, test: CrossValidation | None, experiments: Experiments
) -> None:
    """Write the model, its held-out predictions, and what its columns mean."""
    content = {
        "model": model.describe(),
        "test": test and list(test),
        "columns": _meaning(experiments),
    }
    write_archive(path, _KIND, FORMAT_VERSION, content)


def load_model(
    path: PathLike, experiments: Experiments, device: torch.device
) -> tuple[ICTModel, CrossValidation | None]:
    """Read a saved model, and condition it on the rows that the table has gained since."""
    content = read_archive(path, _KIND, FORMAT_VERSION, device)
    then, now = content["columns"], _meaning(experiments)
    if then != now:
        changed = [text for text in then if text not in now] or [t for t in now if t not in then]
        raise ValueError(
            f"{path} was fitted to other columns than this table's; they differ in "
            f"{changed[0] if changed else 'their order'}. Fit a new model."
        )
    model = ICTModel.rebuild(content["model"])
    X, Y = experiments.X.to(device), experiments.Y.to(device)
    old = row_keys(model.train_X) + 3 * row_keys(model.train_Y)
    rows = row_keys(X) + 3 * row_keys(Y)
    new = ~torch.isin(rows, old)
    if not torch.isin(old, rows).all() or new.sum() > _MOST_NEW_ROWS:
        raise ValueError(
            f"Since {path} was fitted, rows were changed or removed, or over {_MOST_NEW_ROWS:,} "
            "were added. Fit a new model."
        )
    test = content["test"] and CrossValidation(*content["test"])
    return model.condition_on_observations(X[new], Y[new]), test


def _meaning(experiments: Experiments) -> list[str]:
    """What each encoded column and each output stands for. Bounds and constraints may change."""

    def encoding(v: Any) -> str:
        if isinstance(v, Numeric):
            return "log scale" if v.log else "number"
        return (
            str([str(c) for c in v.categories])
            if isinstance(v, Categorical)
            else f"{v.length} of {v.alphabet}"
        )

    aims = zip(experiments.targets, experiments.signs.tolist(), strict=True)
    targets = [f"the target {t!r} ({'max' if sign > 0 else 'min'}imized)" for t, sign in aims]
    return targets + [f"the input {v.name!r} ({encoding(v)})" for v in experiments.space.variables]

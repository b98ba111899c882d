"""A table of experiments as a space and tensors."""

import math
import reprlib
from collections.abc import Sequence as SequenceOf
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from botorch_ict.models.ict import MIN_ROWS
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.variables import Categorical, Integer, Levels, Numeric, Sequence, Variable
from botorch_ict.tables.cells import find_column, reject, require_numbers
from botorch_ict.tables.columns import infer_variable, read_values, why_not_an_input
from botorch_ict.tables.limits import check_size
from botorch_ict.tables.mixtures import find_mixtures
from botorch_ict.tables.overrides import Overrides
from botorch_ict.tables.reading import Table
from botorch_ict.tables.stray_rows import reject_stray_rows
from botorch_ict.tables.workbook import UNSAVED

DISTANCE = "distance_to_data"
CANDIDATE_ROW = "candidate_row"


def prediction_names(column: Any) -> tuple[str, str]:
    """The names of the columns with a target's predicted mean and deviation."""
    return f"{column}_mean", f"{column}_std"


@dataclass(frozen=True)
class Experiments:
    """What a table holds.

    Attributes:
        space: Its inputs.
        declared: The user's settings for the inputs that have any.
        given_constraints: How many of the space's constraints, the first, are the user's.
        ignored: For each column that was left out, why.
        targets: The names of the `m` targets.
        signs: `m` values: 1 to maximize and -1 to minimize.
        X: The `n x d` measured designs.
        Y: Their `n x m` outcomes times the signs, so that more is better.
        cost: The name of the cost column, if any.
        costs: Their `n` costs, NaN where unknown, if there is such a column.
        pending: The `p x d` designs with an empty target.
    """

    space: DesignSpace
    declared: dict[Any, dict[str, Any]]
    given_constraints: int
    ignored: dict[Any, str]
    targets: list[Any]
    signs: Tensor
    X: Tensor
    Y: Tensor
    cost: Any
    costs: Tensor | None
    pending: Tensor

    @property
    def distance_scale(self) -> Tensor:
        """`d` units in which a column's measured range, or a change of category, is one."""
        scale = torch.full_like(self.X[0], math.sqrt(2))
        for v in self.space.variables:
            if isinstance(v, Numeric):
                values = self.X[:, self.space.columns[v.name]]
                scale[self.space.columns[v.name]] = float(values.max() - values.min()) or 1.0
        return scale

    def describe(self) -> str:
        """The space in words, so that a wrong guess is seen."""
        aims = zip(self.targets, self.signs.tolist(), strict=True)
        lines = [
            f"{len(self.X):,} measured rows and {len(self.pending):,} pending (empty target). "
            + ", ".join(f"{'Maximizing' if sign > 0 else 'Minimizing'} {t!r}" for t, sign in aims)
            + " over:"
        ]
        lines += [f"  {v.name!r}: {describe_variable(v)}" for v in self.space.variables]
        for v in self.space.variables:
            if isinstance(v, Categorical):
                seen = self.X[:, self.space.columns[v.name]].any(0).tolist()
                if new := [c for c, known in zip(v.categories, seen, strict=True) if not known]:
                    lines.append(f"  No measured row has {v.name!r} among {new}.")
        for constraint in self.space.constraints:
            total = " + ".join(f"{w:g} × {name!r}" for name, w in constraint.weights.items())
            limits = {
                "=": constraint.equals,
                "at least": constraint.at_least,
                "at most": constraint.at_most,
            }
            said = [f"{sign} {limit:g}" for sign, limit in limits.items() if limit is not None]
            lines.append(f"  {total} {' and '.join(said)}")
        lines += [f"Not an input: {name!r}, as {why}." for name, why in self.ignored.items()]
        return "\n".join(lines)


def describe_variable(v: Variable) -> str:
    """A variable's kind and values in a few words."""
    if isinstance(v, Sequence):
        cap = "" if v.parent is None else f", at most {v.max_mutations} mutations from the parent"
        free = int((v.mask.sum(1) > 1).sum())
        return f"sequence of {v.length} letters from {v.alphabet}, {free} of them free{cap}"
    if isinstance(v, Categorical | Levels):
        values = v.values if isinstance(v, Levels) else v.allowed or v.categories
        listed = ", ".join([*map(reprlib.repr, values[:6]), *["..."] * (len(values) > 6)])
        kind = "levels" if isinstance(v, Levels) else "categorical"
        kind = "boolean" if all(isinstance(value, bool) for value in values) else kind
        text = f"fixed at {listed}" if len(values) == 1 else f"{kind} ({len(values)}): {listed}"
    else:
        text = f"{'integer' if isinstance(v, Integer) else 'continuous'}, {v.low:g} to {v.high:g}"
    return text + ", log scale" * (isinstance(v, Numeric) and v.log)


def encode_table(table: Table, space: DesignSpace) -> Tensor:
    """The `n x d` designs of a table's rows."""
    frame = table.frame
    columns = {v: frame[find_column(v, frame.columns, "input")] for v in space.columns}
    return space.encode(
        {v.name: read_values(columns[v.name], table.decimal, v) for v in space.variables}
    )


def read_experiments(
    table: Table,
    targets: SequenceOf[Any],
    *,
    minimize: bool | SequenceOf[Any] = False,
    sequences: SequenceOf[Any] = (),
    ignore: SequenceOf[Any] = (),
    cost: Any = None,
    overrides: Overrides | None = None,
) -> Experiments:
    """Infer a table's space, apply the user's overrides, and encode its rows."""
    frame, overrides = table.frame, overrides or Overrides()

    def find(names: SequenceOf[Any], role: str) -> list[Any]:
        return list(dict.fromkeys(find_column(name, frame.columns, role) for name in names))

    targets = find(targets, "target")
    if not targets:
        raise ValueError("target must name at least one column.")
    lower = (
        targets * minimize if isinstance(minimize, bool) else find(minimize, "target to minimize")
    )
    if others := [name for name in lower if name not in targets]:
        raise ValueError(f"{others[0]!r} is to be minimized, but is not a target.")
    cost = None if cost is None else find([cost], "cost")[0]
    if cost in targets:
        raise ValueError(f"{cost!r} cannot be both a target and the cost.")
    reject_stray_rows(frame, table.decimal)
    settings = {find([name], "space")[0]: entry for name, entry in overrides.columns.items()}
    for name in find(sequences, "sequence"):
        settings[name] = {**settings.get(name, {}), "type": "sequence"}
    unwanted = find([*ignore, *overrides.ignore], "column to ignore")
    if clash := [name for name in settings if name in [*targets, cost, *unwanted]]:
        raise ValueError(f"{clash[0]!r} cannot be an input and also a target, the cost or ignored.")
    for name in frame.columns[frame.dtypes == "object"].difference(unwanted, sort=False):
        advice = "save the file from a spreadsheet program, or ignore the column."
        reject(frame[name], frame[name] == UNSAVED, advice)

    ours = {DISTANCE, CANDIDATE_ROW, *(n for c in [*targets, cost] for n in prediction_names(c))}
    ignored = dict.fromkeys(unwanted, "asked")
    inputs = [name for name in frame if name not in [*targets, cost, *unwanted]]
    for name in inputs:
        why = (
            None
            if name in settings
            else why_not_an_input(frame[name], table.decimal, alone=len(inputs) == 1)
        )
        if name in ours:
            why = "it describes an outcome, and has the name of a column that we write"
        if why is not None:
            ignored[name] = why
    variables = [
        infer_variable(frame[name], table.decimal, settings.get(name, {}))
        for name in inputs
        if name not in ignored
    ]
    if not variables:
        reasons = "".join(f" {name!r} is left out, as {why}." for name, why in ignored.items())
        raise ValueError(
            f"The table has no inputs.{reasons} Use --sequence or a space file to name one."
        )
    check_size(len(frame), sum(v.width for v in variables))
    constraints = [
        replace(c, weights={find([name], "constraint")[0]: w for name, w in c.weights.items()})
        for c in overrides.constraints
    ]
    space = DesignSpace(variables)
    X = encode_table(table, space)
    constraints += find_mixtures(space, X, constraints)
    space = DesignSpace(variables, constraints=constraints, feasible=overrides.feasible)

    advice = "Leave the cell empty if there is no result yet."
    Y = np.stack([require_numbers(frame[name], table.decimal, advice) for name in targets], 1)
    done = torch.from_numpy(~np.isnan(Y).any(1))
    if done.sum() < MIN_ROWS:
        raise ValueError(
            f"Too few rows have a result: {int(done.sum())}, and {MIN_ROWS} are needed."
        )
    signs = torch.tensor([-1.0 if name in lower else 1.0 for name in targets], dtype=torch.float64)
    return Experiments(
        space,
        settings,
        len(overrides.constraints),
        {
            n: why
            for n, why in ignored.items()
            if not str(n).startswith("Unnamed: ") or frame[n].notna().any()
        },
        targets,
        signs,
        X if done.all() else X[done],
        torch.from_numpy(Y)[done] * signs,
        cost,
        None if cost is None else _costs(frame[cost], table.decimal, done),
        X[~done],
    )


def _costs(column: pd.Series, decimal: str, done: Tensor) -> Tensor:
    numbers = require_numbers(column, decimal, "Leave the cell empty if the cost is unknown.")
    reject(column, numbers <= 0, "a cost must be above zero.")
    costs = torch.tensor(numbers.to_numpy())[done]
    if costs.isnan().all():
        raise ValueError(f"The cost column {column.name!r} is empty in every measured row.")
    return costs

"""Rows at the foot of a table that are no experiments."""

import re

import pandas as pd

from botorch_ict.tables.cells import parse_numbers, reject

PASTED = (
    "If that row is from a pasted batch, keep only its input columns: its predictions would pass "
    "for results."
)


def reject_stray_rows(frame: pd.DataFrame, decimal: str) -> None:
    """Refuse a row of totals, and a batch pasted with its predictions under the results."""
    _reject_totals(frame)
    # A batch ends with a deviation and a distance, which then stand under no header.
    last = frame.iloc[:, -2:]
    if last.shape[1] == 2 and all(str(name).startswith("Unnamed: ") for name in last):
        filled = pd.concat([parse_numbers(last[name], decimal) >= 0 for name in last], axis=1)
        pasted = filled.all(axis=1)
        if pasted.is_monotonic_increasing and pasted.iloc[-1] and not pasted.iloc[0]:
            raise ValueError(
                f"From row {pasted.idxmax()} on, numbers stand under no header. {PASTED}"
            )


def _reject_totals(frame: pd.DataFrame) -> None:
    for name, cell in frame.iloc[-1].items():
        is_label = isinstance(cell, str) and re.fullmatch(r"(?i)(total|sum|mean|average)s?:?", cell)
        if is_label and (frame[name] == cell).sum() == 1:
            reject(frame[name], frame[name] == cell, "that row is no experiment. Remove it.")

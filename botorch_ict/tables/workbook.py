"""Find the table in an xlsx workbook."""

import warnings
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from botorch_ict.tables.layout import HEAD_ROWS, column_names, find_header
from botorch_ict.utils.optional import require

UNSAVED = "a formula with no saved result"


def read_sheet(path: Path, wanted: Collection[str]) -> pd.DataFrame:
    """The cells of the sheet that has a `wanted` column, indexed by their row numbers."""
    require("openpyxl", "tables")
    with warnings.catch_warnings(action="ignore"):  # openpyxl remarks on styles.
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
        heads = {
            name: [[str(cell).strip() for cell in row] for row in sheet.head(HEAD_ROWS).to_numpy()]
            for name, sheet in sheets.items()
        }
        names = {name.casefold() for name in wanted}
        holding = [
            n for n, rows in heads.items() if names & {c.casefold() for r in rows for c in r}
        ]
        if len(holding) > 1:
            raise ValueError(f"{path} has the table's columns in sheets {holding}; keep only one.")
        name = (holding or list(sheets))[0]
        header = find_header(heads[name], wanted)
        frame = sheets[name].iloc[header + 1 :]
        frame = frame.mask(_unsaved(path, name, header + 2, frame.eq("").to_numpy()), UNSAVED)
    frame = frame.where(frame.notna(), "#ERROR")  # Blanks are text here; errors are NaN.
    frame = frame.set_axis(column_names(heads[name][header], frame.shape[1]), axis=1)
    return frame.set_axis(frame.index + 1)


def _unsaved(path: Path, sheet: str, first_row: int, blank: np.ndarray) -> np.ndarray:
    """Which of the cells that seem `blank` are formulas that were saved without their results."""

    def kinds(data_only: bool) -> np.ndarray:
        load = require("openpyxl", "tables").load_workbook
        with closing(load(path, read_only=True, data_only=data_only)) as book:
            rows = book[sheet].iter_rows(first_row, first_row + len(blank) - 1, 1, blank.shape[1])
            pairs = zip(rows, blank, strict=False)
            return np.array([row[j].data_type for row, empty in pairs for j in empty.nonzero()[0]])

    unsaved = np.zeros_like(blank)
    if blank.any() and (formulas := kinds(data_only=False) == "f").any():
        unsaved[blank] = formulas & (kinds(data_only=True) == "n")  # An empty result is text.
    return unsaved

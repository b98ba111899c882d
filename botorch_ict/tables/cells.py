"""Column names and cell values as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

# What a spreadsheet would take for a formula, behind any apostrophes already protecting it.
_FORMULA = r"'*[=+\-@\t\r]"
_DECORATED_NUMBER = "[<>≤≥~(]?=? ?[-+]?[$€£¥]? ?[-+]?[0-9][0-9.,'’ \u00a0\u202f]*[%$€£¥]?[)-]?"


def protect(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(_FORMULA, value) else value


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if re.match(f"'{_FORMULA}", text) else text


def find_column(name: Any, columns: Iterable[Any], role: str) -> Any:
    """The column called `name`, or else the only one that differs in letter case or spacing."""
    columns = list(columns)
    if name in columns:
        return name

    def folded(text: Any) -> str:
        return " ".join(str(text).casefold().split())

    alike = [column for column in columns if folded(column) == folded(name)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise ValueError(f"The {role} {name!r} could be any of {alike}; give its exact name.")
    by_name = {folded(column): column for column in columns}
    near = [by_name[match] for match in difflib.get_close_matches(folded(name), by_name, 5, 0.5)]
    hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else f"It has {columns[:30]}."
    raise ValueError(f"The table has no column {name!r} for the {role}. {hint}")


def tidy(column: pd.Series) -> pd.Series:
    """Strip text of spaces, compose its accents, and turn blank cells into missing ones."""
    if types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return column
    if types.infer_dtype(column) == "mixed":  # It may hold lists.
        column = column.map(lambda cell: cell if types.is_scalar(cell) else str(cell))
    return map_text(column, lambda text: unicodedata.normalize("NFC", text.strip()) or None)


def map_text(column: pd.Series, function: Any) -> pd.Series:
    """Apply a function to the text cells of a column, once for each different text."""
    codes, values = pd.factorize(column.astype(object))
    mapped = np.full(len(values) + 1, None, dtype=object)
    mapped[:-1] = [function(value) if isinstance(value, str) else value for value in values]
    return pd.Series(mapped[codes], column.index, object, column.name)


def parse_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """The cells as floats, with NaN for those that are no numbers."""
    if types.is_numeric_dtype(column):
        return column.astype("float64")

    def number(text: str) -> float:
        if "_" in text or (decimal == "," and "." in text):
            return np.nan
        try:
            return float(text.replace("−", "-").replace(decimal, "."))
        except ValueError:
            return np.nan

    return pd.to_numeric(map_text(column, number), errors="coerce").astype("float64")


def looks_numeric(column: pd.Series, decimal: str) -> bool:
    """Whether most cells are numbers, even as `<5` or `5%`, or all that are not `n.d.` are."""
    filled = column.dropna()
    if types.infer_dtype(filled) == "boolean":
        return False
    numbers = parse_numbers(filled, decimal).notna()
    decorated = filled[~numbers].astype(str).str.fullmatch(_DECORATED_NUMBER)
    few_words = (
        filled[~numbers].nunique() <= 2 and filled[:5000][numbers[:5000].to_numpy()].nunique() >= 5
    )
    return bool(numbers.sum() + decorated.sum() >= len(filled) / 2 or few_words)


def reject(column: pd.Series, bad: pd.Series | np.ndarray, problem: str) -> None:
    """Raise for the first bad cell, if any, naming its column and row."""
    rows = np.flatnonzero(bad)
    if len(rows):
        value = column.iloc[rows[:1]].tolist()[0]
        found = "is empty" if pd.isna(value) else f"holds {value!r:.80}"
        more = f" {len(rows) - 1:,} more rows have the same fault." if len(rows) > 1 else ""
        raise ValueError(
            f"Column {column.name!r}, row {column.index[rows[0]]}, {found}: {problem}{more}"
        )


def require_numbers(column: pd.Series, decimal: str, advice: str) -> pd.Series:
    """The cells as finite floats, with NaN for empty ones. Anything else is an error."""
    numbers = parse_numbers(column, decimal)
    bad = column.notna() & ~np.isfinite(numbers)
    reject(
        column, bad, f"that is not a plain number with {decimal!r} as its decimal mark. {advice}"
    )
    return numbers

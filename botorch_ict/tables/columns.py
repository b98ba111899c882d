"""Infer what kind of variable one column is, and read its values as that kind."""

import re
import unicodedata
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from botorch_ict.space.variables import (
    Categorical,
    Continuous,
    Integer,
    Levels,
    Numeric,
    Sequence,
    Variable,
)
from botorch_ict.tables.cells import looks_numeric, map_text, reject, require_numbers
from botorch_ict.tables.overrides import check_settings

_MOST_LEVELS = 16
_DIGITS = 4
_ID_REPEATS = 4  # A `ligand_id` whose values repeat more than this names a real input.
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|index|idx|no|nr|#|barcode|date)|unnamed: \d+|__index_level_\d+__"
    r"|(run|row|sample|exp|experiment|entry|trial)([\W_]?(number|name))?)\.?"
    r"|.*[a-z]I[Dd]"
)
_NOTE_NAME = re.compile(r"(?i)(notes?|comments?|remarks?|description)")
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?"
_AS_CATEGORIES = 'If the column holds categories, give it type = "categorical" in a space file.'


def why_not_an_input(column: pd.Series, decimal: str, *, alone: bool) -> str | None:
    """Why a column is unfit to learn from, if it is. `alone` says that it is the only one."""
    filled, name = column.dropna(), str(column.name)
    if filled.empty:
        return "it is empty"
    if types.infer_dtype(filled).startswith(("date", "time")):
        return "it holds dates or times"
    if not types.is_numeric_dtype(filled) and filled[:200].astype(str).str.fullmatch(_DATE).all():
        return "it holds dates"
    if _looks_like_sequence(filled):
        return None
    is_numeric, is_id = looks_numeric(column, decimal), _ID_NAME.fullmatch(name)
    if is_id and not is_numeric and filled.nunique() > len(filled) / _ID_REPEATS:
        return "it looks like an ID"
    if is_numeric:
        numbers = pd.to_numeric(filled, errors="coerce")
        if alone or (numbers % 1 != 0).any():
            return None
        distinct, span = numbers.nunique(), numbers.max() - numbers.min() + 1
        counts_up = numbers.is_monotonic_increasing and span < 2 * len(numbers)
        if is_id and distinct > len(numbers) / _ID_REPEATS:
            return "it looks like an ID"
        if distinct == len(numbers) >= 8 and (counts_up or (span == distinct >= 20)):
            return "it looks like a row number"
        return None
    distinct = filled.nunique()
    if _NOTE_NAME.fullmatch(name) or len(filled) < len(column) / 2:
        return "it looks like free text"
    if distinct > max(20, len(filled) / 2) or distinct == len(filled) >= 6:
        return "most of its values occur once, as in an ID or free text"
    return None


def infer_variable(column: pd.Series, decimal: str, settings: dict[str, Any]) -> Variable:
    """The variable for a column, given the user's settings for it."""
    name, kind = column.name, settings.get("type")
    if kind is None:
        if settings.keys() & {"alphabet", "allowed", "parent", "max_mutations"}:
            kind = "sequence"
        elif not settings.keys() & {"bounds", "log"} and not looks_numeric(column, decimal):
            kind = "sequence" if _looks_like_sequence(column.dropna()) else "categorical"
        elif not settings and re.fullmatch(r"(?i).*[\W_]id", str(name)):
            kind = "categorical"
    if kind == "sequence":
        check_settings(name, kind, settings)
        return _sequence(column, settings)
    if kind == "categorical":
        check_settings(name, kind, settings)
        if "type" not in settings:
            _reject_misspellings(column)
        return _categorical(column, settings)
    return _numeric(name, _numbers(column, decimal).to_numpy(), kind, settings)


def read_values(column: pd.Series, decimal: str, variable: Variable) -> Any:
    """The column's values as the variable encodes them. A cell that cannot be is an error."""
    if isinstance(variable, Numeric):
        numbers = _numbers(column, decimal)
        if variable.log:
            reject(column, numbers <= 0, "on a log scale every value must be above zero.")
        return numbers.to_numpy()
    unknown = "the model knows nothing of that. Allow it in a space file to rank it anyway."
    if isinstance(variable, Sequence):
        strings = _strings(column, variable.length)
        reject(
            column, strings.str.strip(variable.alphabet) != "", f"it has a new letter; {unknown}"
        )
        return strings.tolist()
    known = {_key(category): category for category in variable.categories}
    codes, values = pd.factorize(_filled(column))
    keys = [_key(value) for value in values]
    reject(column, np.array([key not in known for key in keys], dtype=bool)[codes], unknown)
    return np.array([known[key] for key in keys], dtype=object)[codes]


def _filled(column: pd.Series) -> pd.Series:
    reject(column, column.isna(), "an input needs a value. Fill it in, or ignore the column.")
    return column


def _numbers(column: pd.Series, decimal: str) -> pd.Series:
    return require_numbers(_filled(column), decimal, _AS_CATEGORIES)


def _numeric(name: Any, values: np.ndarray, kind: str | None, settings: dict[str, Any]) -> Numeric:
    levels, counts = np.unique(values, return_counts=True)
    low, high = settings.get("bounds", (levels[0].item(), levels[-1].item()))
    whole = not (levels % 1).any() and low % 1 == high % 1 == 0 and np.abs(levels).max() < 2**53
    if kind is None:
        # A column that is nearly always one value is an occasional amount, not a dial.
        dial = len(levels) <= min(_MOST_LEVELS, len(values) / 3) and counts.max() <= 0.9 * len(
            values
        )
        if settings.keys() & {"bounds", "digits"}:
            kind = (
                "integer" if whole and "digits" not in settings and high - low > 1 else "continuous"
            )
        elif "levels" in settings or dial or len(levels) == 1:
            kind = "levels"
        else:
            kind = "integer" if whole else "continuous"
    check_settings(name, kind, settings)
    spans_decades = min(low, levels[0]) > 0 and levels[-1] >= 1000 * levels[0]
    log = settings.get("log", bool(spans_decades and np.median(levels) < 0.05 * levels[-1]))
    if "fixed" in settings or kind == "levels":
        given = [settings["fixed"]] if "fixed" in settings else settings.get("levels")
        if any(isinstance(level, bool) or not isinstance(level, Real) for level in given or ()):
            raise ValueError(f"Column {name!r} holds numbers, so it cannot be set to {given}.")
        seen = (levels.astype(np.int64) if whole else levels).tolist()
        return Levels(name, seen if given is None else given, log=log)
    if kind == "integer":
        return Integer(name, low, high, log=log)
    return Continuous(name, low, high, log=log, digits=settings.get("digits", _DIGITS))


def _key(value: Any) -> str:
    """One spelling for a category, whether a file gave it as text, a number or a boolean."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text.capitalize() if text.lower() in ("true", "false") else text


def _categorical(column: pd.Series, settings: dict[str, Any]) -> Categorical:
    given = [settings["fixed"]] if "fixed" in settings else settings.get("levels")
    categories: dict[str, Hashable] = {}
    seen = _filled(column).unique().tolist()
    for value in [*seen, *(given or [])]:
        categories.setdefault(_key(value), value)
    spellings = {key.casefold(): key for key in map(_key, seen)}
    for key in set(map(_key, given or [])) - set(map(_key, seen)):
        if key.casefold() in spellings:
            other = spellings[key.casefold()]
            raise ValueError(f"The level {key!r} of {column.name!r} is {other!r} in the table.")
    if categories.keys() <= {"True", "False"}:
        categories = {key: key == "True" for key in categories}
    allowed = None if given is None else [categories[_key(value)] for value in given]
    return Categorical(
        column.name, [categories[key] for key in sorted(categories)], allowed=allowed
    )


def _reject_misspellings(column: pd.Series) -> None:
    """Refuse a rare `Water.` beside a common `water`. It may be a slip, or differ as CO from Co."""
    usual: dict[str, tuple[str, int]] = {}
    for value, count in column.value_counts().items():
        text = _key(value)
        folded = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
        other, most = usual.setdefault(folded, (text, count))
        if other != text and 3 * count <= most:
            advice = 'If both are meant, give the column type = "categorical" in a space file.'
            reject(column, column == value, f"elsewhere that is spelled {other!r}. {advice}")


def _looks_like_sequence(filled: pd.Series) -> bool:
    if types.is_numeric_dtype(filled):
        return False
    sample = filled[:2000].astype(str)
    lengths = sample.str.len()
    return bool(
        sample.nunique() > min(20, len(sample) / 2)
        and (sample.str.fullmatch("[ACDEFGHIKLMNPQRSTUVWY]{4,}", case=False)).mean() >= 0.9
        and (lengths == lengths.mode()[0]).mean() >= 0.8
    )


def _strings(column: pd.Series, length: int | None = None) -> pd.Series:
    strings = map_text(_filled(column).astype(str), str.upper)
    lengths = strings.str.len()
    length = length or int(lengths.mode()[0])
    reject(column, lengths != length, f"sequences must have equal length, here {length} letters.")
    return strings


def _sequence(column: pd.Series, settings: dict[str, Any]) -> Sequence:
    """By default a position may take the letters seen there: the model knows no others."""
    strings = _strings(column)
    letters = np.array(strings.tolist()).view("U1").reshape(len(strings), -1)
    seen = ["".join(np.unique(position)) for position in letters.T]
    parent = settings["parent"].upper() if "parent" in settings else None
    allowed = str(settings["fixed"]) if "fixed" in settings else settings.get("allowed")
    if allowed is None and "alphabet" in settings:
        allowed = [settings["alphabet"]] * len(seen)
    if allowed is None:
        allowed = [here + (parent or "")[i : i + 1] for i, here in enumerate(seen)]
    allowed = [
        "".join(sorted(set("".join(map(str, here if isinstance(here, list) else [here])).upper())))
        for here in allowed
    ]
    alphabet = "".join(sorted(set("".join([*seen, *allowed, parent or ""]))))
    cap = settings.get("max_mutations")
    return Sequence(
        column.name, len(seen), alphabet, allowed=allowed, parent=parent, max_mutations=cap
    )

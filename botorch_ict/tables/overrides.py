"""What the user says about a table's space, from a TOML file or a `DesignSpace`."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, Self

from botorch_ict.space.design_space import DesignSpace, LinearConstraint
from botorch_ict.space.variables import Categorical, Integer, Levels, Sequence, Variable
from botorch_ict.utils.checks import check_choice
from botorch_ict.utils.files import PathLike

_OPTIONS = {
    "continuous": {"bounds", "log", "digits", "fixed"},
    "integer": {"bounds", "log", "fixed"},
    "levels": {"levels", "log", "fixed"},
    "categorical": {"levels", "fixed"},
    "sequence": {"alphabet", "allowed", "parent", "max_mutations", "fixed"},
}
_TYPES: dict[str, Any] = {
    "type": str,
    "bounds": list,
    "log": bool,
    "digits": int,
    "levels": list,
    "fixed": str | Real,
    "alphabet": str,
    "allowed": list,
    "parent": str,
    "max_mutations": int,
}


@dataclass(frozen=True)
class Overrides:
    """Settings that replace what would be inferred.

    Attributes:
        columns: For each named column, the keys of its `[columns.NAME]` table.
        ignore: Columns that are no inputs.
        constraints: Linear constraints.
        feasible: A test of whole designs.
    """

    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    constraints: tuple[LinearConstraint, ...] = ()
    feasible: Callable[[dict[str, Any]], bool] | None = None

    @classmethod
    def of(cls, space: DesignSpace | PathLike | None) -> Self:
        """Take them from a `DesignSpace`, which may cover only some columns, or a TOML file."""
        if space is None:
            return cls()
        if isinstance(space, DesignSpace):
            columns = {v.name: _settings(v) for v in space.variables}
            return cls(columns, (), space.constraints, space.feasible)
        try:
            return cls._parse(tomllib.loads(Path(space).read_text("utf-8-sig")))
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"In the space file {space}: {error}") from error

    @classmethod
    def _parse(cls, document: dict[str, Any]) -> Self:
        for key in document:
            check_choice("a top-level key", key, ("columns", "ignore", "constraints"))
        for name, settings in document.get("columns", {}).items():
            for key, value in settings.items():
                check_choice(f"a key of column {name!r}", key, tuple(_TYPES))
                if not isinstance(value, _TYPES[key]):
                    raise ValueError(f"{key} of column {name!r} cannot be {value!r}.")
            check_choice(f"type of {name!r}", settings.get("type", "levels"), tuple(_OPTIONS))
            if not all(isinstance(level, str | Real) for level in settings.get("levels", [])):
                raise ValueError(f"levels of column {name!r} must be a flat list of values.")
            bounds = settings.get("bounds", [0, 0])
            if len(bounds) != 2 or not all(isinstance(bound, Real) for bound in bounds):
                raise ValueError(f"bounds of column {name!r} must be two numbers, not {bounds}.")
        if not isinstance(document.get("constraints", []), list):
            raise ValueError("each constraint starts with [[constraints]], in double brackets.")
        ignore = document.get("ignore", [])
        constraints = [LinearConstraint(**entry) for entry in document.get("constraints", [])]
        names = (ignore,) if isinstance(ignore, str) else tuple(ignore)
        return cls(document.get("columns", {}), names, tuple(constraints))


def check_settings(name: str, kind: str, settings: dict[str, Any]) -> None:
    """Refuse settings that mean nothing for this kind of column."""
    if extra := sorted(set(settings) - _OPTIONS[kind] - {"type"}):
        raise ValueError(f"Column {name!r} is {kind}, so it takes no {' or '.join(extra)}.")


def _settings(v: Variable) -> dict[str, Any]:
    settings: dict[str, Any]
    if isinstance(v, Sequence):
        settings = {"type": "sequence", "alphabet": v.alphabet, "allowed": v.allowed}
        settings |= {"parent": v.parent, "max_mutations": v.max_mutations}
    elif isinstance(v, Categorical):
        settings = {"type": "categorical", "levels": list(v.allowed or v.categories)}
    elif isinstance(v, Levels):
        settings = {"type": "levels", "levels": list(v.values), "log": v.log}
    else:
        kind = "integer" if isinstance(v, Integer) else "continuous"
        settings = {"type": kind, "bounds": [v.low, v.high], "log": v.log}
        settings["digits"] = getattr(v, "digits", None)
    return {key: value for key, value in settings.items() if value is not None}

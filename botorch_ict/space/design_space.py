"""A named description of the designs that may be proposed."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from botorch_ict.space.variables import Numeric, Variable
from botorch_ict.utils.checks import check_matrix


@dataclass(frozen=True)
class LinearConstraint:
    """A bound on a weighted sum of numeric variables, in their own units.

    Give `equals`, or one or both of `at_least` and `at_most`.

    Example:
        >>> mixture = LinearConstraint({"water": 1, "ethanol": 1}, equals=1)
    """

    weights: Mapping[str, float]
    _: KW_ONLY
    equals: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.at_least, self.at_most) if limit is not None]
        if (self.equals is None) != bool(limits):
            raise ValueError("A constraint needs either equals, or at_least and/or at_most.")
        if not all(map(math.isfinite, [*self.weights.values(), *limits, self.equals or 0])):
            raise ValueError("A constraint's weights and limits must be finite.")
        if not any(self.weights.values()):
            raise ValueError("A constraint needs at least one weight that is not zero.")
        if limits != sorted(limits):
            raise ValueError(f"A constraint's limits are reversed: {limits[0]} > {limits[1]}.")

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value of the sum."""
        if self.equals is not None:
            return self.equals, self.equals
        return (
            -math.inf if self.at_least is None else self.at_least,
            math.inf if self.at_most is None else self.at_most,
        )


class DesignSpace:
    """Variables and constraints, and the encoding of designs as a model's inputs.

    Args:
        variables: `Continuous`, `Integer`, `Levels`, `Categorical` and `Sequence` variables.
        constraints: Linear constraints on the numeric ones.
        feasible: Takes one design, as a dict from name to value, and says if it may be proposed.

    Example:
        >>> from botorch_ict import Continuous, Sequence
        >>> space = DesignSpace([Sequence("dna", 2, "ACGT"), Continuous("dose", 0, 5)])
        >>> space.encode({"dna": ["AT"], "dose": [1.5]}).tolist()
        [[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.5]]
    """

    def __init__(
        self,
        variables: Iterable[Variable],
        *,
        constraints: Iterable[LinearConstraint] = (),
        feasible: Callable[[dict[str, Any]], bool] | None = None,
    ) -> None:
        self.variables = tuple(variables)
        self.constraints = tuple(constraints)
        self.feasible = feasible
        if not self.variables or not all(isinstance(v, Variable) for v in self.variables):
            raise ValueError("variables must be one or more variables, such as Continuous.")
        name, count = Counter(v.name for v in self.variables).most_common(1)[0]
        if count > 1:
            raise ValueError(f"variables has {count} entries named {name!r}.")
        numeric = {v.name for v in self.variables if isinstance(v, Numeric)}
        if unknown := [n for c in self.constraints for n in c.weights if n not in numeric]:
            raise ValueError(f"A constraint names {unknown[0]!r}, which is no numeric variable.")
        self.columns: dict[str, slice] = {}
        self.width = 0
        for variable in self.variables:
            self.columns[variable.name] = slice(self.width, self.width + variable.width)
            self.width += variable.width

    def __repr__(self) -> str:
        return f"DesignSpace({list(self.variables)}, constraints={list(self.constraints)})"

    @property
    def bounds(self) -> Tensor:
        """The `2 x d` float64 bounds of the encoded columns."""
        blocks = [
            v.encode([v.low, v.high]) if isinstance(v, Numeric) else np.outer([0.0, 1.0], v.mask)
            for v in self.variables
        ]
        return torch.from_numpy(np.hstack(blocks))

    def encode(self, designs: Mapping[str, Any]) -> Tensor:
        """Turn a DataFrame, or a dict from name to `n` values, into `n x d` float64 inputs."""
        if missing := [name for name in self.columns if name not in designs]:
            raise ValueError(f"designs has no values for {missing}.")
        lengths = {name: len(designs[name]) for name in self.columns}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"designs must have as many values for each name, got {lengths}.")
        X = np.empty((max(lengths.values()), self.width))
        for variable in self.variables:
            X[:, self.columns[variable.name]] = variable.encode(designs[variable.name])
        return torch.from_numpy(X)

    def decode(self, X: Tensor) -> dict[str, Any]:
        """Turn `n x d` inputs into a dict from name to `n` values."""
        check_matrix("X", X, columns=self.width)
        array = X.detach().cpu().double().numpy()
        return {v.name: v.decode(array[:, self.columns[v.name]]) for v in self.variables}

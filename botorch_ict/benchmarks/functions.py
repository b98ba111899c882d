"""Standard test functions on the unit cube, with the optimum moved away from the centre."""

import re
from collections.abc import Callable
from typing import Any

import torch
from botorch import test_functions
from torch import Tensor

from botorch_ict.utils.checks import check_choice
from botorch_ict.utils.random import Random

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ackley": test_functions.Ackley,
    "branin": lambda dim: test_functions.Branin(),
    "griewank": test_functions.Griewank,
    "hartmann": test_functions.Hartmann,
    "levy": test_functions.Levy,
    "rastrigin": test_functions.Rastrigin,
    "rosenbrock": test_functions.Rosenbrock,
    "styblinski": test_functions.StyblinskiTang,
}
NAME = re.compile(rf"({'|'.join(FUNCTIONS)})(\d+)(?:-(off|face|corner))?")


class MovedFunction:
    """A test function to maximize on the unit cube, with its optimum moved to a seeded place.

    Most test functions peak near the centre of their box, which flatters any pull inwards.

    Args:
        name: The function, its dimension and the place, as in `levy60-corner`. At `off`, the
            default, each coordinate is 0.15 to 0.35 from the centre. `face` also puts a third of
            them on a bound, and `corner` all.
        seed: Picks the place.

    Attributes:
        optimum: The `d` coordinates of the optimum.
        best: The value there.
    """

    def __init__(self, name: str, seed: int) -> None:
        if (match := NAME.fullmatch(name)) is None:
            raise ValueError(f"{name!r} is not a test function such as levy10 or ackley8-corner.")
        kind, self.dim, place = match[1], int(match[2]), match[3] or "off"
        self._function = FUNCTIONS[kind](dim=self.dim)
        check_choice(f"The dimension of {kind}", self.dim, (self._function.dim,))
        random = Random(seed, "cpu", stream=7)
        distance = 0.15 + 0.2 * random.uniform(self.dim)
        on_bound = {"off": 0, "face": -(-self.dim // 3), "corner": self.dim}[place]
        distance[random.permutation(self.dim)[:on_bound]] = 0.5
        self.optimum = 0.5 + distance * (2 * random.integers(2, self.dim) - 1)
        self.bounds = torch.tensor([[0.0], [1.0]], dtype=torch.float64).repeat(1, self.dim)
        self.best = float(self(self.optimum[None]))

    def __call__(self, X: Tensor) -> Tensor:
        """Map `n x d` points to `n x 1` values."""
        low, high = self._function.bounds
        moved = self._function.optimizers[0] + (X.cpu() - self.optimum) * (high - low)
        # The public method refuses points outside the function's usual box.
        return -self._function._evaluate_true(moved)[:, None].to(X)

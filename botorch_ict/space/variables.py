"""The kinds of input that a design can have, and how each becomes columns of a tensor."""

import math
from collections.abc import Hashable, Iterable
from collections.abc import Sequence as SequenceOf
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from botorch_ict.utils.checks import check_count


@dataclass(frozen=True)
class Numeric:
    """A number: one column, which holds the value or, on a log scale, its base-10 logarithm."""

    name: str
    low: float
    high: float
    _: KW_ONLY
    log: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            raise ValueError(f"The bounds of {self.name!r} must be finite.")
        if self.low > self.high:
            raise ValueError(f"The bounds of {self.name!r} are reversed: {self.low} > {self.high}.")
        if self.log and self.low <= 0:
            raise ValueError(f"{self.name!r} is on a log scale, so it must be above zero.")

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return 1

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Turn `n` values, which may lie outside the bounds, into `n x 1`."""
        numbers = np.asarray(values, dtype=np.float64).reshape(-1, 1)
        bad = ~np.isfinite(numbers) | (self.log & (numbers <= 0))
        if bad.any():
            wanted = "positive, as it is on a log scale" if self.log else "finite"
            raise ValueError(f"{self.name!r} holds {numbers[bad][0]}, but must be {wanted}.")
        return np.log10(numbers) if self.log else numbers

    def decode(self, columns: np.ndarray) -> np.ndarray:
        """Turn `n x 1` into `n` values."""
        if not self.log:
            return columns[:, 0]
        # The logarithm's round trip disturbs the last digits, which could cross a bound.
        values = np.array([float(f"{value:.13g}") for value in 10 ** columns[:, 0]])
        for bound in (self.low, self.high):
            values[np.isclose(values, bound, rtol=1e-12, atol=0)] = bound
        return values


@dataclass(frozen=True)
class Continuous(Numeric):
    """Any number from `low` to `high`. Equal bounds fix it.

    Attributes:
        log: Model and search it on a log scale.
        digits: Round designs to this many significant digits of the range (on a log scale, of
            the value). A design stays unrounded where a linear constraint allows nothing else.
    """

    digits: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.digits is not None:
            check_count(f"digits of {self.name!r}", self.digits)


@dataclass(frozen=True)
class Integer(Numeric):
    """A whole number from `low` to `high`, both included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise ValueError(f"The bounds of the integer {self.name!r} must be whole numbers.")

    def decode(self, columns: np.ndarray) -> np.ndarray:
        """Turn `n x 1` into `n` integers."""
        return super().decode(columns).round().astype(np.int64)


@dataclass(frozen=True, init=False)
class Levels(Numeric):
    """One of a few numbers, such as the settings of a dial."""

    values: tuple[float, ...]

    def __init__(self, name: str, values: Iterable[float], *, log: bool = False) -> None:
        levels = tuple(sorted(set(values)))
        if not levels or not all(math.isfinite(level) for level in levels):
            raise ValueError(f"{name!r} needs at least one level, and all must be finite.")
        object.__setattr__(self, "values", levels)
        super().__init__(name, levels[0], levels[-1], log=log)

    def decode(self, columns: np.ndarray) -> np.ndarray:
        """Turn `n x 1` into the `n` nearest levels."""
        return np.array(self.values)[np.abs(columns - self.encode(self.values).T).argmin(1)]


@dataclass(frozen=True)
class Categorical:
    """One of several unordered values, as one column each. `(False, True)` makes a boolean.

    Attributes:
        categories: Every value that occurs, in the data or in designs.
        allowed: The ones that designs may use; all by default.
    """

    name: str
    categories: SequenceOf[Hashable]
    _: KW_ONLY
    allowed: SequenceOf[Hashable] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        _check_symbols(self.name, self.categories, self.allowed)

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return len(self.categories)

    @property
    def mask(self) -> np.ndarray:
        """`1 x categories`: which are allowed."""
        return np.array([[self.allowed is None or c in self.allowed for c in self.categories]])

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Turn `n` values into `n x categories` indicators."""
        index = {category: i for i, category in enumerate(self.categories)}
        try:
            codes = np.array([index[value] for value in values], dtype=np.int64)
        except KeyError as error:
            raise ValueError(f"{error.args[0]!r} is not a category of {self.name!r}.") from None
        return codes[:, None] == np.arange(self.width)

    def decode(self, columns: np.ndarray) -> list[Any]:
        """Turn `n x categories` into `n` values."""
        return [self.categories[code] for code in columns.argmax(1)]


@dataclass(frozen=True)
class Sequence:
    """A string of fixed length, as one column for each position and letter.

    Attributes:
        alphabet: Every letter that occurs, in the data or in designs.
        allowed: For each position, the letters that designs may use; all by default.
        parent: The sequence that `max_mutations` counts from.
        max_mutations: In how many positions a design may differ from `parent`.
    """

    name: str
    length: int
    alphabet: str
    _: KW_ONLY
    allowed: SequenceOf[str] | None = None
    parent: str | None = None
    max_mutations: int | None = None

    def __post_init__(self) -> None:
        check_count(f"length of {self.name!r}", self.length)
        if self.allowed is not None and len(self.allowed) != self.length:
            raise ValueError(f"{self.name!r} needs allowed letters for {self.length} positions.")
        for letters in self.allowed or [self.alphabet]:
            _check_symbols(self.name, tuple(self.alphabet), tuple(letters))
        if (self.parent is None) != (self.max_mutations is None):
            raise ValueError(f"{self.name!r} needs both parent and max_mutations, or neither.")
        if self.parent is not None and self.max_mutations is not None:
            check_count(f"max_mutations of {self.name!r}", self.max_mutations, least=0)
            self.encode([self.parent])

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return self.length * len(self.alphabet)

    @property
    def mask(self) -> np.ndarray:
        """`length x letters`: which are allowed."""
        allowed = self.allowed or [self.alphabet] * self.length
        return np.array([[letter in letters for letter in self.alphabet] for letters in allowed])

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Turn `n` strings into `n x (length * letters)` indicators."""
        strings = np.array(list(values), dtype=np.str_)
        if (wrong := np.char.str_len(strings) != self.length).any():
            found = str(strings[wrong][0])
            raise ValueError(f"{self.name!r} must have {self.length} letters, unlike {found!r}.")
        letters = strings.view("U1").reshape(len(strings), self.length, 1)
        hot = letters.view(np.uint32) == np.array([ord(letter) for letter in self.alphabet])
        if (unknown := ~hot.any(-1)).any():
            found = str(letters[unknown][0, 0])
            raise ValueError(f"{found!r} is not in the alphabet of {self.name!r}, {self.alphabet}.")
        return hot.reshape(len(strings), self.width)

    def decode(self, columns: np.ndarray) -> list[str]:
        """Turn `n x (length * letters)` into `n` strings."""
        codes = columns.reshape(len(columns), self.length, len(self.alphabet)).argmax(-1)
        return np.array(list(self.alphabet))[codes].view(f"U{self.length}").ravel().tolist()


Variable = Numeric | Categorical | Sequence


def _check_symbols(
    name: str, symbols: SequenceOf[Hashable], allowed: SequenceOf[Hashable] | None
) -> None:
    if not symbols or len(set(symbols)) != len(symbols):
        raise ValueError(f"{name!r} needs at least one value, and none twice; got {symbols}.")
    if allowed is not None and not (allowed and set(allowed) <= set(symbols)):
        raise ValueError(f"The allowed values of {name!r} must be some of {symbols}: {allowed}.")

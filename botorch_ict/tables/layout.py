"""Find a table's delimiter, header and decimal mark from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence

from botorch_ict.tables.cells import unprotect

Rows = Sequence[Sequence[str]]


def split_lines(lines: Sequence[str], wanted: Collection[str]) -> tuple[str, list[list[str]]]:
    """Choose the delimiter, and split the lines by it.

    The best one reveals a `wanted` column name, and next gives the most rows of one width.
    """

    def merit(delimiter: str) -> tuple[bool, float]:
        rows = [row for row in split[delimiter] if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        named = any(len(row) > 1 and _names_any(row, wanted) for row in rows)
        return named, max(widths.values(), default=0) / max(len(rows), 1)

    split = {
        delimiter: [
            [cell.strip() for cell in row]
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ]
        for delimiter in "\t;,|"
    }
    best = max(split, key=merit)
    return best, split[best]


def find_header(rows: Rows, wanted: Collection[str]) -> int:
    """The number of the header row: the first that is about as full as the rows of data."""
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise ValueError("The table is empty.")
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[::-1])[0]
    named = [i for i, row in enumerate(rows) if _names_any(row, wanted)]
    # A header may lack one name, that of an index column.
    full = [i for i in named if filled[i] >= max(usual - 1, min(usual, 2))]
    return (full or [i for i, count in enumerate(filled) if count >= usual])[0]


def column_names(header: Sequence[str], width: int) -> list[str]:
    """The header's names, with `Unnamed: k` where it has none."""
    names = [unprotect(name) for name in header] + [""] * (width - len(header))
    return [name or f"Unnamed: {i}" for i, name in enumerate(names)]


def decimal_mark(rows: Rows, delimiter: str) -> str:
    """A comma if most fractions have one. `1,234` shows that only where semicolons delimit."""
    cells = [cell for row in rows for cell in row]

    def count(pattern: str) -> int:
        return sum(re.fullmatch(pattern, cell) is not None for cell in cells)

    commas, points = (count(rf"[-+−]?\d*[{mark}]\d+([eE][-+]?\d+)?") for mark in ",.")
    ambiguous = 0 if delimiter == ";" else count(r"[-+−]?[1-9]\d{0,2},\d{3}")
    return "," if commas > ambiguous and commas > points else "."


def _names_any(row: Sequence[str], wanted: Collection[str]) -> bool:
    return not {unprotect(cell).casefold() for cell in row}.isdisjoint(map(str.casefold, wanted))

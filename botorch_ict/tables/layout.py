"""Find a table's delimiter, header and decimal mark from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from botorch_ict.tables.cells import unprotect

Rows = Sequence[Sequence[str]]
HEAD_ROWS = 500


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
    for least, among in ((usual, named), (max(usual - 1, 2), named), (usual, range(len(rows)))):
        if full := [i for i in among if filled[i] >= least]:
            break
    return full[0]


def with_row_names(header: Sequence[str], rows: Rows) -> Sequence[str]:
    """The header, moved right by one if each row starts with a name that it omits, as in R."""
    rows = [row for row in rows if any(row)]
    one_more = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return ["", *header] if one_more and len({row[0] for row in rows}) == len(rows) else header


def column_names(header: Sequence[str], width: int) -> list[str]:
    """The header's names, with `Unnamed: k` where it has none."""
    names = [unprotect(name) for name in header] + [""] * (width - len(header))
    return [name or f"Unnamed: {i}" for i, name in enumerate(names)]


def decimal_mark(rows: Rows, delimiter: str) -> str:
    """A comma if most fractions have one. `1,234` shows that only where semicolons delimit."""

    def count(pattern: str, cells: Iterable[str]) -> int:
        return sum(re.fullmatch(pattern, cell) is not None for cell in cells)

    cells = [cell for row in rows for cell in row]
    commas, points = (count(rf"[-+−]?\d*[{mark}]\d+([eE][-+]?\d+)?", cells) for mark in ",.")
    grouped = r"[-+−]?[1-9]\d{0,2}[%s]\d{3}"
    if delimiter != ";":
        return "," if commas > max(count(grouped % ",", cells), points) else "."
    # Beside semicolons, 1.200 in a column with 950 is likely twelve hundred. It gets refused.
    columns = [c for c in zip_longest(*rows, fillvalue="") if count(r"\d{3}", c)]
    thousands = sum(count(grouped % ".", column) for column in columns)
    return "," if commas > points or points == thousands > 0 else "."


def _names_any(row: Sequence[str], wanted: Collection[str]) -> bool:
    return not {unprotect(cell).casefold() for cell in row}.isdisjoint(map(str.casefold, wanted))

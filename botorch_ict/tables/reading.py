"""Read CSV, TSV, gzip, Parquet and xlsx files into tidy frames, whole or in chunks."""

import csv
import gzip
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from botorch_ict.tables.cells import map_text, tidy, unprotect
from botorch_ict.tables.layout import (
    HEAD_ROWS,
    column_names,
    decimal_mark,
    find_header,
    split_lines,
    with_row_names,
)
from botorch_ict.tables.limits import check_size
from botorch_ict.tables.stray_rows import PASTED
from botorch_ict.tables.workbook import read_sheet
from botorch_ict.utils.files import PathLike
from botorch_ict.utils.optional import require

Source: TypeAlias = pd.DataFrame | PathLike

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Table:
    """Tidy cells, indexed by the row numbers that the user sees, and their decimal mark."""

    frame: pd.DataFrame
    decimal: str = "."


@dataclass(frozen=True)
class Reader:
    """Reads tables.

    Attributes:
        wanted: Names that the header is expected to have, which help to find it.
        text: Columns to keep as text even if they look like numbers.
        encoding: That of text files.
    """

    wanted: Collection[str]
    text: Collection[str] = ()
    encoding: str = "utf-8"

    def read(self, source: Source) -> Table:
        """The whole table. One past the limits is refused as soon as that shows."""
        chunks, rows = [], 0
        for chunk in self.chunks(source):
            rows += len(chunk.frame)
            check_size(rows, chunk.frame.shape[1])
            chunks.append(chunk)
        if not rows:
            raise ValueError("The table has no rows of data.")
        return Table(pd.concat([chunk.frame for chunk in chunks]), chunks[0].decimal)

    def chunks(self, source: Source) -> Iterator[Table]:
        """The table in pieces, without its empty rows."""
        if isinstance(source, pd.DataFrame):
            step = _CHUNK_CELLS // max(source.shape[1], 1) + 1
            pieces = (Table(source.iloc[i : i + step]) for i in range(0, len(source), step))
            yield from map(_tidied, pieces)
            return
        path = Path(source)
        read = {".parquet": self._parquet, ".xlsx": self._xlsx}.get(path.suffix.lower(), self._text)
        try:
            yield from map(_tidied, read(path))
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not {self.encoding} text. Name its encoding with --encoding, such as "
                "cp1252 or utf-16, or save it as CSV UTF-8, xlsx or Parquet."
            ) from error
        except (
            csv.Error,
            pd.errors.ParserError,
            EOFError,
            LookupError,
            zlib.error,
            gzip.BadGzipFile,
            zipfile.BadZipFile,
        ) as error:
            raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error

    def _text(self, path: Path) -> Iterator[Table]:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        with opener(path, "rt", encoding=encoding) as file:
            delimiter, rows = split_lines(list(islice(file, HEAD_ROWS)), self.wanted)
            if any("\0" in cell for row in rows[:5] for cell in row):
                raise UnicodeError
            header = find_header(rows, self.wanted)
            named = with_row_names(rows[header], rows[header + 1 :])
            names = column_names(named, max(map(len, rows[header:])))
            decimal = decimal_mark(rows[header + 1 :], delimiter)
            text = {name.casefold() for name in self.text}
            file.seek(0)
            for chunk in pd.read_csv(
                file,
                sep=delimiter,
                decimal=decimal,
                skiprows=header + 1,
                names=range(len(names)),
                dtype={i: object for i, name in enumerate(names) if name.casefold() in text},
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                chunksize=_CHUNK_CELLS // len(names) + 1,
            ):
                if not isinstance(chunk.index, pd.RangeIndex):
                    raise csv.Error("its rows differ in length; is a quote left open?")
                chunk.index += header + 2
                if len(long := chunk.index[chunk.iloc[:, len(named) :].notna().any(axis=1)]):
                    raise csv.Error(
                        f"row {long[0]} has more cells than the header has names. {PASTED}"
                    )
                for i in chunk.select_dtypes(exclude=["number", "bool"]):
                    chunk[i] = map_text(chunk[i], unprotect)
                yield Table(chunk.set_axis(names, axis=1), decimal)

    def _xlsx(self, path: Path) -> Iterator[Table]:
        yield Table(read_sheet(path, self.wanted))

    def _parquet(self, path: Path) -> Iterator[Table]:
        file, done = require("pyarrow.parquet", "tables").ParquetFile(path), 1
        for batch in file.iter_batches(_CHUNK_CELLS // max(len(file.schema), 1) + 1):
            yield Table(
                batch.to_pandas(ignore_metadata=True).set_axis(range(done, done + len(batch)))
            )
            done += len(batch)


def _tidied(table: Table) -> Table:
    frame = table.frame
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise ValueError(f"The table has more than one column named {repeated[0]!r}.")
    frame = pd.DataFrame({name: tidy(frame[name]).array for name in frame}, frame.index, copy=False)
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        frame[name] = frame[name].astype(object)
    filled = frame.notna().any(axis=1)
    return Table(frame if filled.all() else frame[filled.to_numpy()], table.decimal)

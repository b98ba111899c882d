"""The user's own list of designs, streamed from a file."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.domain import Domain
from botorch_ict.space.variables import Continuous, Integer, Levels, Numeric, Sequence
from botorch_ict.tables.cells import find_column
from botorch_ict.tables.columns import read_values
from botorch_ict.tables.experiments import Experiments, encode_table
from botorch_ict.tables.reading import Reader, Source, Table
from botorch_ict.utils.rows import chunk_rows, row_keys

_LIMITS = {"bounds", "levels", "fixed", "alphabet", "allowed"}


class CandidateList:
    """Designs to rank, read in chunks.

    Attributes:
        space: The experiments' space, widened to the list wherever it was only inferred. What the
            user declared still excludes candidates.
        excluded: How many it did exclude, once the chunks have been read.
    """

    def __init__(self, source: Source, reader: Reader, experiments: Experiments) -> None:
        self._source, self._reader = source, reader
        self._keys: list[Tensor] = []
        self._rows: list[np.ndarray] = []
        self.excluded, space = 0, experiments.space
        variables = {v.name: v for v in space.variables}

        def limited(name: str) -> bool:
            return bool(experiments.declared.get(name, {}).keys() & _LIMITS)

        inferred = [name for name in variables if not limited(name)]
        for table in reader.chunks(source):
            for name in inferred:
                if isinstance(v := variables[name], Numeric) and len(table.frame):
                    column = table.frame[find_column(name, table.frame.columns, "input")]
                    variables[name] = _widened(v, read_values(column, table.decimal, v))
        for name, v in variables.items():
            if isinstance(v, Sequence) and not limited(name):
                variables[name] = replace(v, allowed=None)
        given = space.constraints[: experiments.given_constraints]
        self.space = DesignSpace(variables.values(), constraints=given, feasible=space.feasible)

    def chunks(self) -> Iterator[Tensor]:
        """The encoded designs."""
        self._keys, self._rows, self.excluded = [], [], 0
        step, domain = chunk_rows(self.space.width), Domain(self.space, self.space.bounds)
        for table in self._reader.chunks(self._source):
            for start in range(0, len(table.frame), step):
                piece = table.frame.iloc[start : start + step]
                X = encode_table(Table(piece, table.decimal), self.space)
                self._keys.append(row_keys(X))
                self._rows.append(piece.index.to_numpy())
                inside = domain.contains(X)
                self.excluded += int((~inside).sum())
                yield X[inside]

    def rows_of(self, X: Tensor) -> np.ndarray:
        """The row of the list that each of `n x d` designs first stands in."""
        keys, order = torch.cat(self._keys).sort(stable=True)
        return np.concatenate(self._rows)[order[torch.bucketize(row_keys(X.cpu()), keys)].numpy()]


def _widened(v: Numeric, values: np.ndarray) -> Numeric:
    whole = isinstance(v, Integer) or (isinstance(v, Levels) and isinstance(v.low, int))
    kind = Integer if whole and not (values % 1).any() else Continuous
    return kind(v.name, min(v.low, values.min()), max(v.high, values.max()), log=v.log)

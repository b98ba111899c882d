"""Write a batch, and keep outputs from destroying inputs."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from botorch_ict.tables.cells import protect
from botorch_ict.utils.files import PathLike, check_writable


def to_csv(frame: pd.DataFrame) -> bytes:
    """The frame as comma-separated UTF-8, in which text stays text for a spreadsheet."""
    safe = frame.rename(columns=protect)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(protect)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace a file in use."""
    taken = [Path(path) for path in inputs if isinstance(path, str | os.PathLike)]
    for output in (Path(path) for path in outputs if path is not None):
        check_writable(output)
        for other in taken:
            both = output.exists() and other.exists()
            if output.samefile(other) if both else output.resolve() == other.resolve():
                raise ValueError(f"Refusing to overwrite {other}, which this run reads or writes.")
        taken.append(output)

"""Tasks by name."""

import re
from functools import lru_cache
from pathlib import Path

from botorch_ict.benchmarks import functions
from botorch_ict.benchmarks.design_bench import SPECS, load_design_bench
from botorch_ict.benchmarks.tasks import SUBSAMPLE, Task, below, function_task, whole_table
from botorch_ict.utils.files import PathLike

_NAME = re.compile(r"(?P<base>.+?)(?::p(?P<percentile>\d+(?:\.\d+)?))?(?::(?P<rows>\d+))?")
_SPECS = SPECS | {spec.id: spec for spec in SPECS.values()}


def load_task(
    name: str, seed: int = 0, *, data_dir: PathLike | None = None, python: str | None = None
) -> Task:
    """Make a task.

    Args:
        name: A Design-Bench task, such as `tfbind8` or `TFBind8-Exact-v0`; a test function, such
            as `levy60-corner`; or the path of an exhaustive table. Append `:pP` to keep only the
            training rows up to that percentile, and `:N` to keep N at random. A table's defaults
            are `:p50:5000`.
        seed: Picks the rows, or a test function's points and optimum.
        data_dir: Design-Bench's data folder. By default it is `$DESIGN_BENCH_DATA`, or else the
            files are downloaded.
        python: An interpreter with the `design-bench` package, which then scores the designs.
    """
    match = _NAME.fullmatch(name)
    base, percentile, rows = match.groups() if match else ("", None, None)
    if functions.NAME.fullmatch(base):
        task = function_task(base, seed)
    elif base in _SPECS or Path(base).is_file():
        task = _read(base, None if data_dir is None else Path(data_dir), python)
        if base not in _SPECS:
            percentile, rows = percentile or 50, rows or SUBSAMPLE
    else:
        raise ValueError(
            f"Unknown task {name!r}. Give one of {', '.join(SPECS)}; a test function such as "
            f"levy60-corner ({', '.join(functions.FUNCTIONS)}); or the path of a table."
        )
    if percentile is not None:
        task = below(task, float(percentile))
    return task if rows is None else task.subsample(int(rows), seed)


@lru_cache(2)
def _read(base: str, data_dir: Path | None, python: str | None) -> Task:
    if base in _SPECS:
        return load_design_bench(_SPECS[base], data_dir, python)
    return whole_table(Path(base))

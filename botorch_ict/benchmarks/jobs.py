"""Run independent jobs in parallel, keeping each result as soon as it exists."""

import json
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import joblib

from botorch_ict.utils.files import PathLike, atomic_path
from botorch_ict.utils.progress import progress_bar


def run_jobs(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    *,
    workers: int | None = None,
    resume: PathLike | None = None,
) -> list[Any]:
    """Call `function(*job)` for each job, on joblib's active backend.

    Args:
        function: Returns something that JSON can hold.
        jobs: Argument tuples, whose `repr` identifies the job.
        workers: joblib's `n_jobs`; by default one process, or all of a Dask cluster.
        resume: A folder for finished results. Jobs found there are not run again. Only the calling
            process writes to it, so workers need no shared disk.
    """
    results: dict[int, Any] = {}
    paths = [
        Path(resume or "", f"{joblib.hash(repr((function.__name__, job)))}.json") for job in jobs
    ]
    if resume is not None:
        Path(resume).mkdir(parents=True, exist_ok=True)
        results = {
            i: json.loads(p.read_bytes())["result"] for i, p in enumerate(paths) if p.exists()
        }
    todo = [i for i in range(len(jobs)) if i not in results]
    backend, configured = joblib.parallel.get_active_backend()
    workers = workers or (backend.default_n_jobs if configured in (None, 1) else configured)
    parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    finished = parallel(joblib.delayed(_numbered)(i, function, jobs[i]) for i in todo)
    for i, result in progress_bar("Running", finished, len(todo)):
        results[i] = result
        if resume is not None:
            with atomic_path(paths[i]) as scratch:
                scratch.write_text(json.dumps({"job": repr(jobs[i]), "result": result}))
    return [results[i] for i in range(len(jobs))]


def _numbered(i: int, function: Callable[..., Any], job: tuple[Any, ...]) -> tuple[int, Any]:
    return i, function(*job)


def mean_and_error(values: Iterable[float]) -> tuple[float, float]:
    """The mean and its standard error, which is NaN for one value. NaN values are left out."""
    known = [value for value in values if not math.isnan(value)]
    error = statistics.stdev(known) / math.sqrt(len(known)) if len(known) > 1 else math.nan
    return (statistics.fmean(known) if known else math.nan), error


def format_mean(values: Iterable[float], digits: int = 3) -> str:
    """The mean, and its standard error if there is one."""
    mean, error = mean_and_error(values)
    return f"{mean:.{digits}f}" + ("" if math.isnan(error) else f" ± {error:.{digits}f}")


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Rows as an aligned Markdown table, the first being the header."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)

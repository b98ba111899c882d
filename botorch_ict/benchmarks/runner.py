"""Run methods on tasks, over seeds."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from botorch_ict.benchmarks.catalog import load_task
from botorch_ict.benchmarks.jobs import run_jobs
from botorch_ict.benchmarks.methods import METHODS, TRIVIAL, Ensembled, Method, Offline
from botorch_ict.benchmarks.results import Results
from botorch_ict.benchmarks.tasks import Task
from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.ict import ICTModel
from botorch_ict.utils.checks import check_choice, check_count, check_device
from botorch_ict.utils.files import PathLike
from botorch_ict.utils.rows import is_first, row_keys


def run_benchmark(
    tasks: Iterable[str] | Mapping[str, Task],
    methods: Iterable[str] | Mapping[str, Method] = ("default",),
    *,
    seeds: int = 8,
    n: int = 128,
    paper_changes: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
    python: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    resume: PathLike | None = None,
) -> Results:
    """Let each method propose `n` designs for each task, and score them with its oracle.

    The trivial baselines are always included.

    Args:
        tasks: Names for `load_task`, or a dict of your own tasks.
        methods: Names from `METHODS`, or a dict of your own: functions of the `Offline` data, `n`
            and a seed, which return `n x d` designs.
        seeds: The number of seeds, counted from zero.
        n: The size of a batch.
        paper_changes: Fields of `ICTConfig` to set in the paper's methods, to scale them down.
        data_dir: See `load_task`.
        python: See `load_task`.
        device: Where the methods compute.
        workers: joblib's `n_jobs`. Inside `joblib.parallel_config("dask")` runs go to the cluster.
        resume: A folder that keeps finished runs, so that a stopped benchmark can continue. Your
            own tasks and methods are known there by name: empty it when you change them.
    """
    check_count("seeds", seeds)
    check_count("n", n)
    check_device(device)
    if not isinstance(methods, Mapping):
        methods = list(methods)
        for name in methods:
            check_choice("method", name, tuple(METHODS))
        methods = {name: METHODS[name] for name in methods}
    groups: dict[object, dict[str, Method]] = {}
    for name, method in {**methods, **TRIVIAL}.items():
        if isinstance(method, Ensembled) and method.paper:
            method = method.with_changes(**paper_changes or {})
        shared = method.settings(False).without_ict() if isinstance(method, Ensembled) else name
        groups.setdefault(shared, {})[name] = method
    given = tasks if isinstance(tasks, Mapping) else dict.fromkeys(tasks)
    load = partial(load_task, data_dir=data_dir, python=python)
    jobs = [
        (_Job(name, seed, n, _labels(group), device, python, group, task, load),)
        for name, task in given.items()
        for seed in range(seeds)
        for group in groups.values()
    ]
    finished = run_jobs(_run, jobs, workers=workers, resume=resume)
    return Results([run for runs in finished for run in runs])


@dataclass(frozen=True)
class _Job:
    """Methods with the same proxies, on one task and seed. Its `repr` identifies it."""

    name: str
    seed: int
    n: int
    labels: tuple[str, ...]
    device: str
    python: str | None
    methods: dict[str, Method] = field(repr=False)
    task: Task | None = field(repr=False)
    load: Any = field(repr=False)


def _labels(methods: dict[str, Method]) -> tuple[str, ...]:
    return tuple(f"{k}: {v}" if isinstance(v, Ensembled) else k for k, v in methods.items())


def _run(job: _Job) -> list[dict[str, Any]]:
    task = job.task or job.load(job.name, job.seed)
    data = Offline(task.space, task.X.to(job.device), task.Y.to(job.device))
    proxies, shared_seconds, runs = None, 0.0, []
    for name, method in job.methods.items():
        if isinstance(method, Ensembled) and len(job.methods) > 1 and proxies is None:
            start = time.perf_counter()
            plain = ICTModel(data.X, data.Y, method.config(data).without_ict())
            proxies = fit_ict_model(plain, data.space, job.seed)
            shared_seconds = time.perf_counter() - start
        start, kept = time.perf_counter(), math.nan
        if isinstance(method, Ensembled):
            model = method.fit(data, job.seed, proxies)
            X = method.search(model, data, job.n, job.seed)
            if model.summary.ict_steps:
                kept = model.summary.ict_steps_kept / model.summary.ict_steps
        else:
            X = method(data, job.n, job.seed)
        X = X.detach().cpu()
        seconds = time.perf_counter() - start + shared_seconds
        if len(X):
            run = {"task": job.name, "method": name, "seed": job.seed, "seconds": seconds}
            runs.append({**run, **_measure(task, X), "ict_kept": kept})
    return runs


def _measure(task: Task, X: Tensor) -> dict[str, float]:
    scores, keys = task.score(X), row_keys(X.to(task.X))
    known, distinct = scores[~scores.isnan()], is_first(keys)
    return {
        "best": float(known.max()) if len(known) else math.nan,
        "median": float(known.quantile(0.5)) if len(known) else math.nan,
        "distinct": int(distinct.sum()),
        "novel": int((distinct & ~torch.isin(keys, row_keys(task.X))).sum()),
        "unscored": len(scores) - len(known),
        "nonzero": float((X != 0).sum(1).double().mean()),
    }

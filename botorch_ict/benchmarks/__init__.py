"""Tasks, oracles, baselines and the runner."""

from botorch_ict.benchmarks.catalog import load_task
from botorch_ict.benchmarks.design_bench import from_design_bench
from botorch_ict.benchmarks.methods import METHODS, Ensembled, Offline
from botorch_ict.benchmarks.results import Results
from botorch_ict.benchmarks.runner import run_benchmark
from botorch_ict.benchmarks.tasks import Task

__all__ = [
    "METHODS",
    "Ensembled",
    "Offline",
    "Results",
    "Task",
    "from_design_bench",
    "load_task",
    "run_benchmark",
]

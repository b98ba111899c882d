"""Score designs with the `design-bench` package, which needs an interpreter of its own."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]

_SCRIPT = """
import sys, numpy, design_bench
name, designs, scores = sys.argv[1:]
numpy.random.seed(0)  # Learned oracles take their scaling from a new random sample at each load.
numpy.save(scores, design_bench.make(name).predict(numpy.load(designs)))
"""


def external_predict(python: str, task_id: str) -> Predict:
    """A function that runs `design_bench.make(task_id).predict` in the interpreter `python`."""

    def predict(designs: np.ndarray) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "designs.npy"), Path(folder, "scores.npy")
            np.save(paths[0], designs)
            command = [python, "-c", _SCRIPT, task_id, *map(str, paths)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise OSError(f"{python} could not score {task_id}:\n{done.stderr[-1500:]}")
            return np.load(paths[1], allow_pickle=False)

    return predict

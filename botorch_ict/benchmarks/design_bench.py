"""The Design-Bench tasks of the ICT paper, from its own files."""

import os
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from botorch_ict.benchmarks.bridge import Predict, external_predict
from botorch_ict.benchmarks.tasks import Task
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.domain import Space
from botorch_ict.space.variables import Sequence
from botorch_ict.utils.optional import require

DATA_VARIABLE = "DESIGN_BENCH_DATA"
HUB_REPOSITORY = "beckhamc/design_bench_data"
HUB_REVISION = "79006c5105c6d0da75b2d9b599f31a5e74136778"
_FORESTS = 5


@dataclass(frozen=True)
class Spec:
    """Where a task's data is, and how Design-Bench cuts it.

    Attributes:
        id: Its name in Design-Bench.
        stem: The start of its files' paths.
        shards: The number of file pairs.
        percentile: The training rows are those up to this percentile of the outcomes.
        letters: The choices at each position, or zero for a continuous task.
        oracle: "table", "forest", or "package" for one that only `design-bench` has.
        most_rows: The ICT paper thins the training rows to this many, evenly by score.
    """

    id: str
    stem: str
    shards: int
    percentile: int
    letters: int
    oracle: str
    most_rows: int | None = None

    def files(self, kind: str) -> list[str]:
        """The paths of the "x" or "y" shards, in the order that decides TF Bind 10's oracle."""
        return [f"{self.stem}-{kind}-{shard}.npy" for shard in range(self.shards)]


SPECS = {
    "tfbind8": Spec("TFBind8-Exact-v0", "tf_bind_8-SIX6_REF_R1/tf_bind_8", 1, 50, 4, "table"),
    "tfbind10": Spec("TFBind10-Exact-v0", "tf_bind_10-pho4/tf_bind_10", 84, 50, 4, "table", 50_000),
    "superconductor": Spec(
        "Superconductor-RandomForest-v0", "superconductor/superconductor", 5, 80, 0, "forest"
    ),
    "ant": Spec("AntMorphology-Exact-v0", "ant_morphology/ant_morphology", 1, 40, 0, "package"),
    "dkitty": Spec(
        "DKittyMorphology-Exact-v0", "dkitty_morphology/dkitty_morphology", 1, 40, 0, "package"
    ),
    "hopper": Spec(
        "HopperController-Exact-v0", "hopper_controller/hopper_controller", 1, 100, 0, "package"
    ),
    "nas": Spec("CIFARNAS-Exact-v0", "cifar_nas/cifar_nas", 1, 50, 5, "package"),
}


def load_design_bench(spec: Spec, data_dir: Path | None, python: str | None) -> Task:
    """Read a task. With `python`, an interpreter that has `design-bench`, that scores designs."""
    if spec.oracle == "package" and python is None:
        raise ValueError(
            f"Only the design-bench package can score {spec.id}. Name an interpreter that has it "
            "with --python; docs/benchmarks.md says how to make one."
        )
    x, y = (
        np.concatenate(
            [np.load(_locate(spec, f, data_dir), allow_pickle=False) for f in spec.files(k)]
        )
        for k in "xy"
    )
    y = y.reshape(-1).astype(np.float64)
    rows = np.flatnonzero(y <= np.percentile(y, spec.percentile))
    if spec.most_rows is not None:
        step = len(rows) // spec.most_rows
        rows = rows[np.argsort(y[rows], kind="stable")][::-step][: spec.most_rows]
    if python is not None:
        predict = external_predict(python, spec.id)
    else:
        predict = _table(x, y, spec.letters) if spec.oracle == "table" else _forests(x, y)
    return _task(x[rows], y[rows], spec.letters, predict, y.min(), y.max())


def from_design_bench(task: Any, low: float | None = None, high: float | None = None) -> Task:
    """Wrap a task object of the `design-bench` package.

    Args:
        task: What `design_bench.make` returned, with raw `x` and `y`.
        low: The outcome that scores 0; by default the least in the task's whole data set.
        high: The outcome that scores 1; by default the greatest.
    """
    if low is None or high is None:
        whole = np.concatenate(
            [task.dataset.get_shard_y(i) for i in range(task.dataset.num_shards)]
        )
        low, high = (whole.min() if low is None else low), (whole.max() if high is None else high)
    letters = task.num_classes if task.is_discrete else 0
    return _task(task.x, task.y, letters, task.predict, low, high)


def _task(
    x: np.ndarray, y: np.ndarray, letters: int, predict: Predict, low: float, high: float
) -> Task:
    X = torch.tensor(x).flatten(1)
    space: Space
    if letters:
        alphabet = "ACGT" if letters == 4 else string.ascii_uppercase[:letters]
        space = DesignSpace([Sequence("x", X.shape[1], alphabet)])
        X = torch.nn.functional.one_hot(X.long(), letters).flatten(1).float()
    else:
        space = torch.stack([X.amin(0), X.amax(0)])

    def oracle(designs: Tensor) -> Tensor:
        raw = designs.unflatten(1, (-1, letters)).argmax(-1) if letters else designs
        return torch.tensor(predict(raw.numpy().astype(x.dtype).reshape(-1, *x.shape[1:])))

    return Task(space, X, torch.tensor(y).reshape(-1, 1).to(X), oracle, float(low), float(high))


def _table(x: np.ndarray, y: np.ndarray, letters: int) -> Predict:
    """Look sequences up. Design-Bench keeps the last of a sequence's rows."""
    places = letters ** np.arange(x.shape[1], dtype=np.int32)
    last = np.full(letters ** x.shape[1], -1)
    np.maximum.at(last, x @ places, np.arange(len(x)))
    scores = np.where(last >= 0, y[last], np.nan)
    return lambda designs: scores[designs @ places]


def _forests(x: np.ndarray, y: np.ndarray) -> Predict:
    """Design-Bench fits a forest to 1,000 unseeded rows. This averages several seeded ones."""
    forest = require("sklearn.ensemble", "bench").RandomForestRegressor
    fitted = []
    for seed in range(_FORESTS):
        rows = np.random.default_rng(seed).choice(len(x), 1000, replace=False)
        fitted.append(forest(100, max_depth=100, random_state=seed).fit(x[rows], y[rows]))
    return lambda designs: np.mean([model.predict(designs) for model in fitted], axis=0)


def _locate(spec: Spec, file: str, data_dir: Path | None) -> Path:
    advice = (
        f"Put {spec.stem}-x-K.npy and {spec.stem}-y-K.npy, for K from 0 to {spec.shards - 1}, from "
        f"huggingface.co/datasets/{HUB_REPOSITORY} under a folder, and name that folder with "
        f"--data-dir or ${DATA_VARIABLE}."
    )
    if folder := data_dir or os.environ.get(DATA_VARIABLE):
        if not (path := Path(folder, file)).is_file():
            raise FileNotFoundError(f"{path} is missing. {advice}")
        return path
    download = require("huggingface_hub", "bench").hf_hub_download
    try:
        return Path(download(HUB_REPOSITORY, file, repo_type="dataset", revision=HUB_REVISION))
    except Exception as error:  # The client's errors vary with its release and its HTTP library.
        raise OSError(f"Could not download {file} ({type(error).__name__}). {advice}") from error

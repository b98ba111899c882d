"""The results of a benchmark, as a table, JSON and a plot."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from botorch_ict.benchmarks.jobs import format_mean, format_table
from botorch_ict.utils.files import PathLike, atomic_path
from botorch_ict.utils.optional import require

_SCORES = ("best", "median")
_COUNTS = ("distinct", "novel", "unscored")


@dataclass(frozen=True)
class Results:
    """One dict for each task, method and seed.

    Besides those three, a run has its batch's `best` and `median` normalized score; how many
    designs were `distinct`, `novel` (distinct and not in the data) and `unscored` (unknown to the
    oracle); their mean number of `nonzero` columns; the share of ICT steps kept, `ict_kept`; and
    `seconds`, which includes any shared training in full.
    """

    runs: list[dict[str, Any]]

    def frame(self) -> pd.DataFrame:
        """The runs."""
        return pd.DataFrame(self.runs)

    def summary(self) -> pd.DataFrame:
        """For each task and method: means over seeds, standard errors, and ranks in the task."""
        groups = self.frame().drop(columns="seed").groupby(["task", "method"], sort=False)
        summary = groups.mean()
        for score in _SCORES:
            summary[f"{score}_error"] = groups[score].sem()
            summary[f"{score}_rank"] = summary[score].groupby("task").rank(ascending=False)
        return summary.reset_index()

    def __str__(self) -> str:
        runs, summary = self.frame().groupby(["task", "method"]), self.summary()
        rows = [["Task", "Method", *map(str.title, _SCORES + _COUNTS), "Seconds", "Ranks"]]
        for row in summary.itertuples():
            scores = [format_mean(runs.get_group((row.task, row.method))[s]) for s in _SCORES]
            counts = [f"{getattr(row, count):.0f}" for count in _COUNTS]
            ranks = f"{row.best_rank:g} / {row.median_rank:g}"
            rows.append(
                [Path(row.task).name, row.method, *scores, *counts, f"{row.seconds:.1f}", ranks]
            )
        if summary["task"].nunique() == 1:
            return format_table(rows)
        ranks = summary.groupby("method", sort=False)[["best_rank", "median_rank"]].mean()
        means = [
            [method, f"{best:.1f}", f"{median:.1f}"] for method, best, median in ranks.itertuples()
        ]
        return f"{format_table(rows)}\n\n{format_table([['Mean rank', 'Best', 'Median'], *means])}"

    def save_json(self, path: PathLike) -> None:
        """Write the summary and the runs, with null for what is unknown."""
        parts = {"summary": self.summary(), "runs": self.frame()}
        content = {name: json.loads(part.to_json(orient="records")) for name, part in parts.items()}
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(content, indent=1))

    def save_plot(self, path: PathLike) -> None:
        """Draw each task's scores with their standard errors."""
        tasks = self.summary().groupby("task", sort=False)
        heights = [len(rows) + 2 for _, rows in tasks]
        figure = require("matplotlib.figure", "plot").Figure(
            (7, 0.3 * sum(heights) + 0.8), layout="constrained"
        )
        panels = figure.subplots(len(tasks), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (task, rows) in zip(panels, tasks, strict=True):
            for score, marker in zip(_SCORES, "os", strict=True):
                error = rows[f"{score}_error"].fillna(0)
                axes.errorbar(rows[score], rows["method"], xerr=error, fmt=marker, label=score)
            axes.set(title=Path(task).name, ylim=(len(rows) - 0.5, -0.5))
            axes.grid(alpha=0.3)
        panels[-1].set_xlabel("normalized score")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
        with atomic_path(path) as scratch:
            figure.savefig(scratch, dpi=120)

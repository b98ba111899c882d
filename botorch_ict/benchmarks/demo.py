"""A whole run on a table made from a known function."""

import numpy as np
import pandas as pd

from botorch_ict.benchmarks.jobs import format_table
from botorch_ict.tables.propose import propose

_SOLVENTS = {"water": 0.6, "ethanol": 0.85, "toluene": 1.0, "acetone": 0.7}
_RANGES = {"temperature": (20, 120), "hours": (1, 24), "catalyst": (0.5, 10), "ratio": (1, 4)}
_PEAK = np.array([0.75, 0.3, 0.8, 0.25])


def true_yield(frame: pd.DataFrame) -> pd.Series:
    """The yield, up to 100, of a made-up reaction."""
    unit = np.stack(
        [(frame[name] - low) / (high - low) for name, (low, high) in _RANGES.items()], 1
    )
    offset = unit - _PEAK
    distance = (offset**2).sum(1) + offset[:, 0] * offset[:, 1]
    return 100 * frame["solvent"].map(_SOLVENTS) * np.exp(-2 * distance)


def random_reactions(rows: int, seed: int) -> pd.DataFrame:
    """Random conditions with their noisy yields."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {name: random.uniform(*span, rows).round(2) for name, span in _RANGES.items()}
    )
    frame["solvent"] = random.choice(list(_SOLVENTS), rows)
    frame["yield"] = (true_yield(frame) + random.normal(0, 2, rows)).round(1)
    return frame


def run_demo(seed: int = 0) -> str:
    """Propose a batch from 2,000 mediocre reactions, and show its true yields beside theirs."""
    table = random_reactions(2500, seed)
    table = table.loc[true_yield(table).nsmallest(2000).index.sort_values()]
    batch = propose(table, "yield", n=12, seed=seed)
    batch["true_yield"] = true_yield(batch)
    groups = {
        "the table": true_yield(table),
        "12 random reactions": true_yield(random_reactions(12, seed + 1)),
        "the 12 proposals": batch["true_yield"],
    }
    rows = [[name, f"{y.max():.1f}", f"{y.median():.1f}"] for name, y in groups.items()]
    summary = format_table([["True yield (at most 100) of", "Best", "Median"], *rows])
    return f"{batch.round(2).to_string(index=False)}\n\n{summary}"

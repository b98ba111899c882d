"""Time and peak memory through each interface, beside baselines measured in the same run.

Each case runs in a process of its own, one at a time, with all the cores.
"""

import importlib
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import parser

QUICK = [
    ("recipe",),
    ("step", 50, 6),
    ("model", 2000, 6),
    ("model", 30_000, 86),
    ("sequences", 2000, 237),
    ("ask",),
    ("command_line", 600, 4),
]
FULL = [
    *QUICK,
    ("step", 2000, 6),
    ("model", 50, 6),
    ("model", 7000, 23),
    ("model", 3200, 5126),
    ("model", 100_000, 6),
    ("model", 1_000_000, 6),
    ("million_queries", 5000),
    ("million_queries", 500_000),
    ("command_line", 1_000_000, 50),
]


def main() -> None:
    """Run each case, and print its rows as they come."""
    arguments = parser(__doc__)
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--only", nargs="+", help="the names of the cases to run")
    arguments.add_argument("--case", help="(internal) run one case, given as JSON")
    args = arguments.parse_args()
    if args.case:
        name, *sizes = json.loads(args.case)
        cases = importlib.import_module("speed_cases")
        with tempfile.TemporaryDirectory() as folder:
            for row in getattr(cases, name)(cases.Setting(args.device, Path(folder)), *sizes):
                print(json.dumps(row), flush=True)
        return
    print(
        "| Case | What | Seconds | Peak GB | Baseline | Its seconds | Ratio |\n" + "|---" * 7 + "|"
    )
    for case in FULL if args.full else QUICK:
        if args.only and case[0] not in args.only:
            continue
        command = [sys.executable, __file__, "--device", args.device, "--case", json.dumps(case)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ, check=True).stdout
        for what, seconds, memory, baseline, reference in map(json.loads, lines.splitlines()):
            versus = (
                "| |"
                if math.isnan(reference)
                else f"| {reference:.3g} | {reference / seconds:.3g}x"
            )
            label = " ".join(map(str, case))
            print(
                f"| {label} | {what} | {seconds:.3g} | {memory:.2f} | {baseline} {versus} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Time and peak memory through each interface, beside baselines measured in the same run.

Each case runs in a process of its own, one at a time, with all the cores. The `recipe` case needs
Design-Bench's TF Bind 8.
"""

import importlib
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from common import parser

QUICK = [
    ("recipe",),
    ("step", 50, 6),
    ("model", 2000, 6),
    ("sequences", 5000, 4),
    ("ask", 30, 4),
    ("command_line", 600, 4),
    ("start_up",),
]
FULL = [
    *QUICK,
    ("step", 2000, 6),
    ("ask", 1000, 4),
    *[("model", n, 6) for n in (50, 500, 30_000, 1_000_000)],
    *[("model", n, 86) for n in (50, 2000, 30_000, 1_000_000)],
    *[("model", n, 5126) for n in (50, 3200, 30_000)],
    ("model", 7000, 23),
    ("sequences", 2000, 237),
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
        cases = importlib.import_module("speed_recipe" if name == "recipe" else "speed_interfaces")
        with tempfile.TemporaryDirectory() as folder:
            for row in getattr(cases, name)(cases.Bench(args.device, Path(folder)), *sizes):
                print(json.dumps(row), flush=True)
        return
    print(
        "| Case | What | Seconds | Peak GB | Baseline | Its seconds | Ratio |\n" + "|---" * 7 + "|"
    )
    for case in FULL if args.full else QUICK:
        if args.only and case[0] not in args.only:
            continue
        command = [sys.executable, __file__, "--device", args.device, "--case", json.dumps(case)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        for what, seconds, memory, baseline, reference in map(json.loads, lines.splitlines()):
            versus = (
                "| |"
                if math.isnan(reference)
                else f"| {reference:.3g} | {reference / seconds:.3g}x"
            )
            peak = "" if math.isnan(memory) else f"{memory:.2f}"
            label = " ".join(map(str, case))
            print(
                f"| {label} | {what} | {seconds:.3g} | {peak} | {baseline} {versus} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

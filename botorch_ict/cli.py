"""The `botorch-ict` command. Each subcommand imports its own work, so that help is instant."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(argv))
    try:
        options.pop("run")(**options)
    except (ValueError, OSError, ImportError) as error:
        print(f"botorch-ict: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _demo(seed: int) -> None:
    from botorch_ict.benchmarks.demo import run_demo

    print(run_demo(seed))


def _propose(table: str, minimize: list[str | None], **options: Any) -> None:
    from botorch_ict.tables.propose import propose
    from botorch_ict.tables.writing import to_csv

    batch = propose(table, minimize=None in minimize or list(filter(None, minimize)), **options)
    if options["output"] is None:
        sys.stdout.buffer.write(to_csv(batch))
    else:
        print(f"Wrote {len(batch)} proposals to {options['output']}.", file=sys.stderr)


def _bench(
    methods: list[str] | None,
    json: str | None,
    plot: str | None,
    width: int | None,
    epochs: int | None,
    meta_rows: int | None,
    **options: Any,
) -> None:
    from botorch_ict.benchmarks import run_benchmark
    from botorch_ict.tables.writing import check_outputs

    check_outputs([json, plot], options["tasks"])
    sizes = {"width": width, "epochs": epochs, "meta_rows": meta_rows}
    scale = {name: size for name, size in sizes.items() if size is not None}
    results = run_benchmark(methods=methods or ["default"], paper_changes=scale, **options)
    print(results)
    if json is not None:
        results.save_json(json)
    if plot is not None:
        results.save_plot(plot)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="botorch-ict", description="From a table of experiments to the next batch to try."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, description: str) -> Any:
        subparser = commands.add_parser(name, help=description, description=description)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    add = command("demo", _demo, "Propose a batch for a made-up table, and show its true scores.")
    add("--seed", type=int, default=0)

    add = command("propose", _propose, "Propose the next experiments for a table.")
    columns = {"action": "append", "default": [], "metavar": "COL"}
    add("table", metavar="TABLE", help="a CSV, TSV, gzip, Parquet or xlsx file")
    add("--target", required=True, help="the column to maximize; repeat for several", **columns)
    add("-n", type=int, help="the number of proposals (default: 24, or as many as are left)")
    add("-o", "--output", metavar="OUT.csv", help="write the batch here, not to stdout")
    add("--minimize", nargs="?", help="minimize this target, or all without a name", **columns)
    add("--sequence", help="a column of fixed-length sequences", **columns)
    add("--ignore", help="a column that is no input", **columns)
    add("--space", metavar="FILE.toml", help="bounds, levels and constraints to use")
    add("--candidates", metavar="FILE", help="rank the designs in this table, and search no others")
    add("--cost", metavar="COL", help="measured costs; choose by expected improvement per cost")
    add("--budget", type=float, metavar="B", help="the most that the batch should cost")
    add("--diversity", type=float, metavar="D", help="0 for the top predictions; more for variety")
    add("--report", metavar="FILE.html", help="write a page with plots and a back-test")
    add("--save-model", metavar="FILE", help="save the fitted model")
    add("--model", metavar="FILE", help="reuse a saved model")
    add("--seed", type=int, default=0, metavar="S", help="(default: 0)")
    add("--device", default="cpu", help="cpu or cuda")
    add("--encoding", default="utf-8", help="that of text files (default: utf-8)")

    add = command("bench", _bench, "Score methods on offline design tasks, beside trivial ones.")
    add(
        "tasks",
        nargs="+",
        metavar="TASK",
        help="tfbind8, tfbind10, superconductor, ant, dkitty, hopper or nas; a test function such "
        "as levy60-corner; or an exhaustive table. TASK:p90:300 trains on 300 rows below the 90th "
        "percentile",
    )
    add(
        "--method",
        dest="methods",
        action="append",
        metavar="M",
        help="default, no-ict, paper, paper-no-coteach, paper-no-reweight, grad, mean, min or gp; "
        "repeat for several",
    )
    add(
        "--data-dir",
        metavar="DIR",
        help="Design-Bench's files (default: $DESIGN_BENCH_DATA, or a download)",
    )
    add("--seeds", type=int, default=8, metavar="K", help="(default: 8)")
    add("-n", type=int, default=128, help="designs in a batch (default: 128)")
    add("--width", type=int, help="scale the paper's methods down to this width,")
    add("--epochs", type=int, help="this many epochs,")
    add("--meta-rows", type=int, metavar="ROWS", help="and this many rows in Eq. 8's loss")
    add("--python", metavar="PATH", help="an interpreter with design-bench, to score designs")
    add("--workers", type=int, help="parallel processes")
    add("--resume", metavar="DIR", help="keep finished runs here, and skip those found")
    add("--device", default="cpu", help="cpu or cuda")
    add("--json", metavar="FILE", help="write all results")
    add("--plot", metavar="FILE.png", help="draw the scores")
    return parser

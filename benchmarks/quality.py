"""The default's designs, beside the same configuration without ICT and the trivial baselines."""

from pathlib import Path

from common import parser

from botorch_ict.benchmarks import run_benchmark
from botorch_ict.benchmarks.jobs import format_mean, format_table
from botorch_ict.benchmarks.methods import Ensembled

# The defaults were chosen on these,
TUNED = ["tfbind8", "tfbind8:5000", "superconductor", "{}/gb1.csv.gz:p99"]
TUNED += [
    "hartmann6",
    "ackley10-corner",
    "rastrigin20",
    "rosenbrock32",
    "levy60",
    "griewank100-corner",
]
# and never tried on these.
ASIDE = [f"{{}}/tfbind8_{factor}.csv.gz" for factor in ("CRX", "EGR2", "PAX3")]
ASIDE += ["tfbind10", "levy8-face", "styblinski40-face", "ackley25"]


def main() -> None:
    """Print best / median scores, and the paired gain from ICT."""
    arguments = parser(__doc__)
    arguments.add_argument("--device", default="cpu")
    args = arguments.parse_args()
    tasks = [name.format(args.data / "landscapes") for name in (*TUNED, *ASIDE)]
    options = {"device": args.device, "workers": args.workers, "resume": args.resume}
    # The control takes the same steps on the same real rows, and ignores the pseudo-labels.
    methods = {"default": Ensembled(), "no-ict": Ensembled().with_changes(label_weight=0.0)}
    frame = run_benchmark(tasks, methods, seeds=8 if args.full else 1, **options).frame()
    trivial = ["random", "random-unseen", "top-of-data", "centre"]
    scores = [["Task", "Best", "Median", *trivial]]
    gains = [["Task", "Gain in best", "Gain in median", "Steps kept"]]
    for task, runs in frame.groupby("task", sort=False):
        by_method = {method: rows.set_index("seed") for method, rows in runs.groupby("method")}
        ours, plain, name = by_method["default"], by_method["no-ict"], Path(task).name
        others = [by_method.get(method) for method in trivial]
        cells = [
            "" if r is None else f"{r['best'].mean():.2f} / {r['median'].mean():.2f}"
            for r in others
        ]
        scores.append([name, format_mean(ours["best"]), format_mean(ours["median"]), *cells])
        paired = [format_mean(ours[score] - plain[score]) for score in ("best", "median")]
        gains.append([name, *paired, f"{ours['ict_kept'].mean():.0%}"])
    print(format_table(scores), format_table(gains), sep="\n\n")
    elements = frame[frame["task"] == "superconductor"].groupby("method")["nonzero"].mean()
    print("\nElements in a superconductor:", elements.round(1).to_dict())


if __name__ == "__main__":
    main()

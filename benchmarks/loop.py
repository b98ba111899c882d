"""ICTModel beside SingleTaskGP in a LogEI loop from 20 points."""

import time

import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.optim import optimize_acqf
from common import parser

from botorch_ict import ICTModel, fit_ict_model
from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.benchmarks.jobs import format_mean, format_table, mean_and_error, run_jobs
from botorch_ict.models.gp import fit_gp

FUNCTIONS = ("branin2", "hartmann6", "ackley8", "levy10", "rosenbrock16")
METHODS = ("gp", "random", "ict")


def loop(name: str, method: str, seed: int, steps: int) -> tuple[float, float]:
    """The gain over the best of the first 20 points, and the seconds per step."""
    torch.manual_seed(seed)
    function = MovedFunction(name, seed)
    bounds = function.bounds
    X = torch.rand(20, function.dim, dtype=torch.float64)
    Y, start = function(X), time.perf_counter()
    for _ in range(steps):
        if method == "random":
            x = torch.rand_like(X[:1])
        else:
            model = (
                fit_gp(X, Y, bounds) if method == "gp" else fit_ict_model(ICTModel(X, Y), bounds)
            )
            acqf = LogExpectedImprovement(model, Y.max())
            x, _ = optimize_acqf(acqf, bounds, q=1, num_restarts=8, raw_samples=256)
        X, Y = torch.cat([X, x]), torch.cat([Y, function(x)])
    return float(Y.max() - Y[:20].max()), (time.perf_counter() - start) / steps


def main() -> None:
    """Print each method's mean gain as a share of the GP's, with paired standard errors."""
    args = parser(__doc__).parse_args()
    seeds, steps = (range(8), 30) if args.full else (range(2), 15)
    jobs = [(name, m, seed, steps) for m in METHODS for name in FUNCTIONS for seed in seeds]
    results = run_jobs(loop, jobs, workers=args.workers, resume=args.resume)
    runs = {job[:3]: result for job, result in zip(jobs, results, strict=True)}
    table, means = [["Function", "ICT / GP gain", "Random / GP gain", "ICT / GP time"]], []
    for name in FUNCTIONS:
        gains, times = ({m: [runs[name, m, s][i] for s in seeds] for m in METHODS} for i in (0, 1))
        base = mean_and_error(gains["gp"])[0]
        shares = [
            [1 + (gain - gp) / base for gain, gp in zip(gains[m], gains["gp"], strict=True)]
            for m in ("ict", "random")
        ]
        means.append([mean_and_error(share)[0] for share in shares])
        ratio = sum(times["ict"]) / sum(times["gp"])
        table.append([name, *(format_mean(share, 2) for share in shares), f"{ratio:.1f}"])
    table.append(["mean", *(f"{sum(c) / len(c):.2f}" for c in zip(*means, strict=True)), ""])
    print(format_table(table))


if __name__ == "__main__":
    main()

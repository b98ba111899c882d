"""What cost-aware optimization saves, beside LogEI, the tutorial's EIpu and random search."""

import time

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.optim import optimize_acqf, optimize_acqf_discrete
from common import parser
from torch import Tensor

from botorch_ict import BudgetedOptimizer, ExpectedImprovementWithCost
from botorch_ict.benchmarks.cost_tasks import CostTask, load_cost_task
from botorch_ict.benchmarks.jobs import format_mean, format_table, run_jobs
from botorch_ict.models.gp import fit_gp
from botorch_ict.optim.rules import RULES

TASKS = (
    *("lda", "svm", "logreg", "least-squares"),
    *(f"{name}-{place}" for name in ("hartmann3", "ackley4") for place in ("cheap", "expensive")),
)
BASELINES = ("random", "eipu-tutorial")
BUDGET, MOST_EVALUATIONS = 15, 80
GRID = np.linspace(0, BUDGET, 301)[1:]


def baseline_step(task: CostTask, method: str, X: Tensor, Y: Tensor, cost: Tensor) -> Tensor:
    """Three random designs, and then the method's, with BoTorch's defaults on the unit cube."""
    pool = task.choices
    if pool is not None and len(X):
        pool = pool[torch.cdist(pool, X).amin(1) > 1e-6]
    if method == "random" or len(X) < 3:
        return (
            torch.rand(1, task.dim).to(X) if pool is None else pool[torch.randint(len(pool), (1,))]
        )
    model = fit_gp(X, Y, task.bounds)
    acqf = LogExpectedImprovement(model, Y.max())
    if method == "eipu-tutorial":  # A GP on log cost, and α falling with the step count.
        log_cost = fit_gp(X, cost.log(), task.bounds)
        alpha = max(0.0, 1 - (len(X) - 3) / 25)
        acqf = ExpectedImprovementWithCost(
            model, Y.max(), lambda x: log_cost.posterior(x).mean.exp(), alpha
        )
    if pool is not None:
        return optimize_acqf_discrete(acqf, 1, pool)[0]
    return optimize_acqf(acqf, task.bounds, q=1, num_restarts=8, raw_samples=512)[0]


def run(name: str, method: str, seed: int, folder: str) -> dict:
    """One run's regret on a grid of costs, and for ours the time of a step beside LogEI's."""
    torch.manual_seed(seed)
    task = load_cost_task(name, seed, folder)
    budget = BUDGET * task.mean_cost
    X = task.bounds[:0]
    Y = cost = X[:, :1]
    optimizer, seconds = None, [0.0, 0.0]
    if method in RULES:
        optimizer = BudgetedOptimizer(task.bounds, budget, task.choices, seed, rule=method)
    while len(X) < MOST_EVALUATIONS and cost.sum() < budget:
        start = time.perf_counter()
        if optimizer is not None and optimizer.done:
            break
        x = baseline_step(task, method, X, Y, cost) if optimizer is None else optimizer.ask()
        if method == "cooled" and len(X) in (12, 18):
            middle = time.perf_counter()
            baseline_step(task, "logei", X, Y, cost)
            seconds = [seconds[0] + middle - start, seconds[1] + time.perf_counter() - middle]
        y, c = task.evaluate(x)
        X, Y, cost = torch.cat([X, x]), torch.cat([Y, y]), torch.cat([cost, c])
        if optimizer is not None:
            optimizer.tell(x, y, c)
    # Only evaluations that finish within a cost count at it. Before any, the regret is infinite.
    best = np.r_[-np.inf, Y[:, 0].cummax(0).values.numpy()]
    finished = np.searchsorted(cost[:, 0].cumsum(0).numpy() / task.mean_cost, GRID, side="right")
    return {"regret": (task.best - best[finished]).tolist(), "seconds": seconds}


def saving(ours: np.ndarray, logei: np.ndarray) -> float:
    """1 − our cost ÷ LogEI's, to reach the worse of the final mean regrets of `seeds x grid`."""
    curves = ours.mean(0), logei.mean(0)
    goal = max(curve[-1] for curve in curves)
    cost, reference = (GRID[np.argmax(curve <= goal)] for curve in curves)
    return 1 - cost / reference


def main() -> None:
    """Print savings with bootstrap standard errors, final regrets, and the time of `ask`."""
    arguments = parser(__doc__)
    arguments.add_argument("--rules", nargs="+", default=["cooled"], help="BudgetedOptimizer's")
    args = arguments.parse_args()
    seeds, methods = range(16 if args.full else 2), ("logei", *args.rules, *BASELINES)
    jobs = [(t, m, s, str(args.data / "costs")) for m in methods for t in TASKS for s in seeds]
    results = run_jobs(run, jobs, workers=args.workers, resume=args.resume)
    runs = {job[:3]: result for job, result in zip(jobs, results, strict=True)}
    regret = {
        (t, m): np.array([runs[t, m, s]["regret"] for s in seeds]) for t in TASKS for m in methods
    }
    draws = [list(seeds), *np.random.default_rng(0).integers(len(seeds), size=(500, len(seeds)))]
    savings = np.array(
        [
            [[saving(regret[t, m][d], regret[t, "logei"][d]) for d in draws] for m in methods[1:]]
            for t in TASKS
        ]
    )
    rows = [
        [name, *(f"{cell[0]:.0%} ± {100 * cell[1:].std():.0f}" for cell in row)]
        for name, row in zip([*TASKS, "mean"], [*savings, savings.mean(0)], strict=True)
    ]
    print(format_table([["Saving", *methods[1:]], *rows]), end="\n\n")
    rows = [[t, *(format_mean(regret[t, m][:, -1].tolist(), 4) for m in methods)] for t in TASKS]
    print(format_table([["Final regret", *methods], *rows]), end="\n\n")
    if "cooled" in methods:
        times = {t: np.sum([runs[t, "cooled", s]["seconds"] for s in seeds], 0) for t in TASKS}
        print("ask ÷ a LogEI step:", ", ".join(f"{t} {a / b:.2f}" for t, (a, b) in times.items()))


if __name__ == "__main__":
    main()

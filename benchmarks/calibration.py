"""How often 90% predictive intervals hold the outcome, and the model beside BoTorch's GPs."""

import math
import time

import torch
from botorch.models import SingleTaskVariationalGP
from botorch.models.transforms import Normalize
from botorch.utils.sampling import manual_seed
from common import parser
from gpytorch.mlls import VariationalELBO
from torch import Tensor

from botorch_ict import ICTModel, fit_ict_model, generate_candidates
from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.benchmarks.jobs import format_mean, format_table, run_jobs
from botorch_ict.benchmarks.tasks import Task, whole_table
from botorch_ict.models.calibration import Z90
from botorch_ict.models.gp import fit_gp
from botorch_ict.utils.random import Random

FUNCTIONS = ("hartmann6", "ackley8", "rosenbrock32", "levy60")
TABLES = {
    "tfbind8_SIX6.csv.gz": 65_536,
    "gb1.csv.gz": 149_361,
    "superconductor.csv.gz": 21_263,
    "buchwald_hartwig.csv.gz": 3955,
    "crossed_barrel.csv": 600,
}


def data(name: str, folder: str, seed: int) -> tuple[Tensor, Tensor, object]:
    """Shuffled designs, their standardized outcomes, and the space."""
    torch.manual_seed(seed)
    if name in FUNCTIONS:
        function = MovedFunction(name, seed)
        X = torch.rand(10_000, function.dim, dtype=torch.float64)
        Y, space = function(X), function.bounds
    else:
        task = whole_table(f"{folder}/{name}")
        order = torch.randperm(len(task.X))[:25_000]
        X, Y, space = task.X[order], task.Y[order], task.space
    return X, (Y - Y.mean()) / Y.std(), space


@torch.no_grad()
def errors(model: object, X: Tensor, Y: Tensor) -> tuple[Tensor, Tensor]:
    """The errors of the predictions, and their predicted deviations."""
    posteriors = [model.posterior(chunk, observation_noise=True) for chunk in X.split(1000)]
    mean, variance = (
        torch.cat([getattr(p, part) for p in posteriors]) for part in ("mean", "variance")
    )
    return Y - mean, variance.sqrt()


def coverage(name: str, rows: int, hide_best: bool, seed: int, folder: str) -> float:
    """The coverage on other random rows, or on the best tenth after training on the rest."""
    X, Y, space = data(name, folder, seed)
    best = (Y[:, 0] > Y.quantile(0.9)) & hide_best
    rest = (~best).nonzero().flatten()
    train = rest[:rows]
    test = (best.nonzero().flatten() if hide_best else rest[rows:])[:4000]
    model = fit_ict_model(ICTModel(X[train], Y[train]), space, seed)
    error, deviation = errors(model, X[test], Y[test])
    return float((error.abs() <= Z90 * deviation).double().mean())


def disappointments(name: str, rows: int, seed: int, folder: str) -> float:
    """The share of 64 proposals whose true outcome is below their 90% interval."""
    if name in FUNCTIONS:
        oracle = MovedFunction(name, seed)
        X = Random(seed, "cpu").uniform(rows, oracle.dim)
        task = Task(oracle.bounds, X, oracle(X), oracle, 0, 1)
    else:
        task = whole_table(f"{folder}/{name}").subsample(rows, seed)
    model = fit_ict_model(ICTModel(task.X, task.Y), task.space, seed)
    X = generate_candidates(model, task.space, 64, seed)
    error, deviation = errors(model, X, task.oracle(X).reshape(-1, 1))
    return float((error < -Z90 * deviation)[~error.isnan()].double().mean())


def fit_variational(X: Tensor, Y: Tensor, seconds: float) -> SingleTaskVariationalGP:
    """512 inducing points, trained on mini-batches until the bound stops rising or time is up."""
    low, high = X.aminmax(dim=0)
    transform = Normalize(X.shape[1], bounds=torch.stack([low, high.where(high > low, low + 1)]))
    inducing = transform(X[:1024]).unique(dim=0)
    inducing = inducing[torch.randperm(len(inducing))[:512]]
    model = SingleTaskVariationalGP(X, Y, inducing_points=inducing, input_transform=transform)
    mll = VariationalELBO(model.likelihood, model.model, num_data=len(X))
    adam = torch.optim.Adam(model.parameters(), lr=0.05)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        adam, factor=0.3, patience=2, threshold=2e-3, threshold_mode="abs"
    )
    deadline = time.perf_counter() + seconds
    mll.train()
    while time.perf_counter() < deadline and adam.param_groups[0]["lr"] > 2e-3:
        losses = []
        for batch in torch.randperm(len(X)).split(1000):
            adam.zero_grad()
            losses.append(-mll(model(X[batch]), Y[batch, 0]))
            losses[-1].backward()
            adam.step()
        plateau.step(torch.stack(losses).mean().item())
    return model.eval()


def accuracy(name: str, rows: int, method: str, cap: float, folder: str) -> list[float]:
    """The held-out root mean square error, the mean log-likelihood, and the seconds of the fit."""
    X, Y, space = data(name, folder, 0)
    start = time.perf_counter()
    with manual_seed(0):
        if method == "ict":
            model = fit_ict_model(ICTModel(X[:rows], Y[:rows]), space)
        elif rows > 2000:
            model = fit_variational(X[:rows], Y[:rows], cap)
        else:
            model = fit_gp(X[:rows], Y[:rows], torch.stack(X[:rows].aminmax(dim=0)), seconds=cap)
    seconds = time.perf_counter() - start
    error, deviation = errors(model, X[rows : rows + 4000], Y[rows : rows + 4000])
    density = -((error / deviation) ** 2) / 2 - deviation.log() - math.log(2 * math.pi) / 2
    return [float(error.square().mean().sqrt()), float(density.mean()), seconds]


def main() -> None:
    """Print one of the three tables."""
    arguments = parser(__doc__)
    arguments.add_argument("table", choices=["coverage", "proposals", "gp"])
    arguments.add_argument("--cap", type=float, help="seconds for a GP's fit (default: 300 or 30)")
    args = arguments.parse_args()
    folder, options = (
        str(args.data / "landscapes"),
        {"workers": args.workers, "resume": args.resume},
    )
    if args.table == "coverage":
        seeds, cases = (
            range(3 if args.full else 1),
            [(r, h) for h in (False, True) for r in (200, 5000)],
        )
        sizes = dict.fromkeys(FUNCTIONS, 10_000) | TABLES
        # A small table trains on at most three quarters of its rows.
        jobs = [
            (t, min(r, size * 3 // 4), h, s, folder)
            for t, size in sizes.items()
            for r, h in cases
            for s in seeds
        ]
        values = iter(run_jobs(coverage, jobs, **options))
        rows = [
            [t, *(format_mean([100 * next(values) for _ in seeds], 1) for _ in cases)]
            for t in sizes
        ]
        header = [
            "Coverage (%)",
            "200 rows",
            "5,000 rows",
            "200, better rows",
            "5,000, better rows",
        ]
    elif args.table == "proposals":
        names = [*FUNCTIONS, "tfbind8_SIX6.csv.gz", "gb1.csv.gz", "buchwald_hartwig.csv.gz"]
        seeds, counts = range(3 if args.full else 1), (200, 1000, 3000)
        jobs = [(t, n, s, folder) for t in names for n in counts for s in seeds]
        values = iter(run_jobs(disappointments, jobs, **options))
        rows = [
            [t, *(format_mean([100 * next(values) for _ in seeds], 0) for _ in counts)]
            for t in names
        ]
        header = ["Below the interval (%)", *(f"{n:,} rows" for n in counts)]
    else:
        cap = args.cap or (300 if args.full else 30)
        cases = [(t, r) for r in (2000, 20_000) for t, size in TABLES.items() if size > r]
        jobs = [(t, r, m, cap, folder) for m in ("gp", "ict") for t, r in cases]
        results = run_jobs(accuracy, jobs, **options)
        rows = [
            [*case, *(f"{a:.3f} / {b:.3f}" for a, b in zip(ict[:2], gp[:2], strict=True))]
            + [f"{ict[2]:.1f} / {gp[2]:.0f}", f"{gp[2] / ict[2]:.0f}x"]
            for case, gp, ict in zip(cases, results, results[len(cases) :], strict=False)
        ]
        header = ["ICT / GP", "Rows", "Error", "Log-likelihood", "Seconds", "Speed-up"]
    print(format_table([header, *rows]))


if __name__ == "__main__":
    main()

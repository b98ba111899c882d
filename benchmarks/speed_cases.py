"""The cases of speed.py. Each yields rows of what was timed, and against what."""

import math
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import torch
from botorch.acquisition import LogExpectedImprovement, qLogExpectedImprovement
from botorch.optim import optimize_acqf
from torch import Tensor

import botorch_ict as ict
from botorch_ict.benchmarks import load_task
from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.models.gp import fit_gp
from botorch_ict.proxies.finetuning import CoTeaching
from botorch_ict.proxies.network import Network
from botorch_ict.proxies.rows import Rows, assign_folds
from botorch_ict.proxies.training import train
from botorch_ict.proxies.warp import Warp
from botorch_ict.space.ascent import ascend
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import naive_ict  # noqa: E402

Row = tuple[str, float, float, str, float]
SEARCH = {"num_restarts": 8, "raw_samples": 256}
COMMAND = [sys.executable, "-c", "import sys, botorch_ict.cli as c; sys.exit(c.main())"]
# A child's peak memory starts from its parent's, so commands get a small parent.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Setting:
    """Where a case computes, and a folder for its files."""

    device: str
    folder: Path

    def time(self, work: Callable[[], object], repeats: int = 1) -> float:
        """The mean seconds of `work`, after one unmeasured call if it is repeated."""
        if repeats > 1:
            work()
        start = self._clock()
        for _ in range(repeats):
            work()
        return (self._clock() - start) / repeats

    def _clock(self) -> float:
        if self.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    def data(self, n: int, d: int) -> tuple[Tensor, Tensor, Tensor]:
        """Points, their values of Levy's function, and the bounds."""
        function, X = MovedFunction(f"levy{d}", 0), Random(0, "cpu").uniform(n, d)
        Y = torch.cat([function(chunk) for chunk in X.split(2**20 // d)])
        return X.to(self.device), Y.to(self.device), function.bounds.to(self.device)

    def command(
        self, what: str, *arguments: object, baseline: str = "", seconds: float = math.nan
    ) -> Row:
        """Time a whole process of the command line."""
        start = time.perf_counter()
        command = [sys.executable, "-c", LAUNCHER, *COMMAND, *map(str, arguments)]
        peak = int(subprocess.run(command, capture_output=True, check=True).stdout) / 1e6
        return what, time.perf_counter() - start, peak, baseline, seconds


def row(what: str, seconds: float, baseline: str = "", reference: float = math.nan) -> Row:
    """A result, with the process's peak memory so far."""
    return (
        what,
        seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        baseline,
        reference,
    )


def recipe(setting: Setting) -> Iterator[Row]:
    """The paper's recipe at TF Bind 8's size, scaled up from a few steps of each loop."""
    device, config, n = setting.device, ict.ICTConfig.paper(discrete=True), 32_898
    random, network = Random(0, device), Network((24, 2048, 2048, 1), "relu")
    X, Y, points = (random.normal(*shape).float() for shape in ((n, 24), (n, 1), (128, 24)))
    theta, scale = network.initialize(3, random), 1 if device == "cpu" else 10
    square = random.normal(2048, 2048).float()
    peak = 2 * 2048**3 / setting.time(lambda: square @ square, 5)

    def rows(count: int) -> Rows:
        folds = assign_folds(torch.arange(count, device=device), 3, random, tenth=True)
        return Rows(X[:count], Y[:count], torch.ones_like(Y[:count, 0]), folds, 3, Warp())

    few, short = rows(n if scale > 1 else n // 8), replace(config, epochs=1, learning_rate=1e-4)
    steps = train(network, theta, few, short, random, warm=False)[1]
    step = setting.time(lambda: train(network, theta, few, short, random, warm=False)) / steps
    teaching = CoTeaching(network, theta.clone(), rows(n), config, random)
    ours = [
        step * 200 * 231,
        300 * setting.time(lambda: teaching.teach(0, points), scale),
        100
        / 3
        * setting.time(
            lambda: list(
                ascend(lambda U: network.predict(theta, U).mean(0), points, steps=3, rate=0.1)
            ),
            2,
        ),
    ]
    lean = row("", 0)[2]

    nets = naive_ict.to_modules(network, theta)
    optimizers = [torch.optim.Adam(net.parameters(), 1e-4) for net in nets]
    design = points[:1].clone().requires_grad_()
    climb = torch.optim.Adam([design], 0.1)

    def descend(optimizer: torch.optim.Optimizer, loss: Callable[[], Tensor]) -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    def fit_loss() -> Tensor:
        batch = torch.randint(n, (128,), device=device)
        return naive_ict.losses(nets[0], X[batch], Y[batch]).mean()

    plain = [
        3 * 200 * 231 * setting.time(lambda: descend(optimizers[0], fit_loss), 20 * scale),
        300
        * setting.time(lambda: naive_ict.teach(nets, optimizers, 0, points, X, Y, config), scale),
        128
        * 100
        * setting.time(
            lambda: descend(climb, lambda: -sum(net(design) for net in nets).sum()), 10 * scale
        ),
    ]
    flops = [
        6 * theta.numel() * 128 * 200 * 231,
        6 * theta.numel() * 2 / 3 * n * 300,
        4 * theta.numel() * 128 * 100,
    ]
    for part, a, b, work in zip(("training", "ICT", "search"), ours, plain, flops, strict=True):
        yield (
            f"width 2048, {part} ({work / a / peak:.0%} of float32 peak)",
            a,
            lean,
            "plain autograd",
            b,
        )
    yield "width 2048, all", sum(ours), lean, "plain autograd", sum(plain)

    if os.environ.get("DESIGN_BENCH_DATA"):
        task, table = load_task("tfbind8"), setting.folder / "tfbind8.csv"
        pd.DataFrame({**task.space.decode(task.X), "y": task.Y[:, 0]}).to_csv(table, index=False)
        options = ["--target", "y", "--sequence", "x", "-n", 128, "--device", device]
        yield setting.command(
            "`propose` on TF Bind 8",
            "propose",
            table,
            *options,
            baseline="plain autograd",
            seconds=sum(plain),
        )
        yield setting.command(
            "`bench tfbind8`, one seed", "bench", "tfbind8", "--seeds", 1, "--device", device
        )
        data = task.X.to(device), task.Y.to(device)

        def default() -> Tensor:
            return ict.generate_candidates(
                ict.fit_ict_model(ict.ICTModel(*data), task.space), task.space, 128
            )

        yield (
            "default fit and batch, warm",
            setting.time(default, 2),
            math.nan,
            "plain autograd",
            sum(plain),
        )


def step(setting: Setting, n: int, d: int) -> Iterator[Row]:
    """One step of a BoTorch loop."""
    X, Y, bounds = setting.data(n, d)

    def after(fit: Callable[[], object]) -> float:
        repeats = 5 if n < 100 else 1
        return setting.time(
            lambda: optimize_acqf(LogExpectedImprovement(fit(), Y.max()), bounds, 1, **SEARCH),
            repeats,
        )

    last = ict.fit_ict_model(ict.ICTModel(X[:-1], Y[:-1]))
    cold, warm = (
        after(lambda s=start: ict.fit_ict_model(ict.ICTModel(X, Y), warm_start=s))
        for start in (None, last)
    )
    gp = after(lambda: fit_gp(X, Y, bounds, seconds=300))
    yield row("refit and `optimize_acqf`", cold, "SingleTaskGP", gp)
    yield row("the same, warm-started", warm, "SingleTaskGP", gp)


def model(setting: Setting, n: int, d: int) -> Iterator[Row]:
    """The model's interfaces at one shape."""
    X, Y, bounds = setting.data(n, d)
    fitted, path = ict.ICTModel(X, Y), setting.folder / "model.pt"
    if setting.device != "cpu":
        ict.fit_ict_model(ict.ICTModel(X[:50], Y[:50]))
    yield row("fit", setting.time(lambda: ict.fit_ict_model(fitted, seed=0)))
    yield row("128 designs", setting.time(lambda: ict.generate_candidates(fitted, bounds, 128, 0)))
    query = X[:32, None].clone().requires_grad_()
    yield row(
        "posterior and gradient at 32",
        setting.time(lambda: fitted.posterior(query).variance.sum().backward(), 20),
    )
    acqf = qLogExpectedImprovement(fitted, Y.max())
    for q in (1, 16) if d < 100 else ():
        options = {"maxiter": 50}
        yield row(
            f"`optimize_acqf`, q = {q}",
            setting.time(
                lambda q=q, o=options: optimize_acqf(
                    acqf, bounds, q, options=o, retry_on_optimization_warning=False, **SEARCH
                )
            ),
        )
    yield row("save and load", setting.time(lambda: (fitted.save(path), ict.ICTModel.load(path))))


def sequences(setting: Setting, n: int, length: int) -> Iterator[Row]:
    """A protein library."""
    space = ict.DesignSpace([ict.Sequence("s", length, "ACDEFGHIKLMNPQRSTVWY")])
    random = Random(0, setting.device)
    X = Domain(space, space.bounds.to(setting.device)).sample(n, random)
    fitted = ict.ICTModel(X, X[:, :200] @ random.normal(200, 1))
    yield row("fit", setting.time(lambda: ict.fit_ict_model(fitted, space, 0)))
    yield row("128 designs", setting.time(lambda: ict.generate_candidates(fitted, space, 128, 0)))


def million_queries(setting: Setting, n: int) -> Iterator[Row]:
    """The posterior's cost, which should not depend on the training rows."""
    fitted = ict.fit_ict_model(ict.ICTModel(*setting.data(n, 6)[:2]), seed=0)
    X = Random(1, setting.device).uniform(1_000_000, 1, 6)
    yield row("posterior at 512", setting.time(lambda: fitted.posterior(X[:512]).variance, 50))
    yield row("LogEI at 1,000,000", setting.time(lambda: LogExpectedImprovement(fitted, 0.0)(X)))


def ask(setting: Setting) -> Iterator[Row]:
    """A step of the budgeted loop on 30 rows."""
    X, Y, bounds = setting.data(30, 4)
    offline = X, Y, (2 * X[:, :1]).exp()
    ours = setting.time(lambda: ict.BudgetedOptimizer(bounds, 100, offline=offline).ask(), 5)
    plain = setting.time(
        lambda: optimize_acqf(
            LogExpectedImprovement(fit_gp(X, Y, bounds), Y.max()), bounds, 1, **SEARCH
        ),
        5,
    )
    yield row("`ask`", ours, "LogEI step", plain)


def command_line(setting: Setting, n: int, d: int) -> Iterator[Row]:
    """Whole processes."""
    table = setting.folder / "table.csv"
    function = MovedFunction(f"levy{d}", 0)
    for start in range(0, n, 20_000):
        X = Random(start, "cpu").uniform(min(n - start, 20_000), d).round(decimals=5)
        frame = pd.DataFrame(X.numpy()).add_prefix("x").assign(y=function(X)[:, 0].numpy())
        frame.to_csv(table, mode="a", header=not start, index=False, float_format="%.6g")
    yield setting.command(
        "`propose`", "propose", table, "--target", "y", "-n", 96, "--device", setting.device
    )
    if n < 1000:
        what, seconds, *_ = setting.command("`--help`", "--help")
        yield what, seconds, math.nan, "", math.nan
        seconds, reference = (
            setting.time(
                lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 2
            )
            for code in (
                "from botorch_ict import ICTModel",
                "from botorch.models import SingleTaskGP",
            )
        )
        yield "import", seconds, math.nan, "BoTorch", reference

"""Each interface that users call, beside BoTorch's GP or the paper's recipe."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
import torch
from botorch.acquisition import LogExpectedImprovement, qLogExpectedImprovement
from botorch.models.model import Model
from botorch.optim import optimize_acqf
from speed_recipe import PLAIN, plain_recipe
from timing import COMMAND, Bench, Row
from torch import Tensor

import botorch_ict as ict
from botorch_ict.benchmarks.functions import MovedFunction
from botorch_ict.models.gp import fit_gp
from botorch_ict.space.domain import Domain, Space
from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import map_rows

SEARCH = {"num_restarts": 8, "raw_samples": 256}
BASELINE_ROWS = 2000


def levy(n: int, d: int, device: str = "cpu", seed: int = 0) -> tuple[Tensor, Tensor, Tensor]:
    """Points, their values of Levy's function, and the bounds."""
    function, X = MovedFunction(f"levy{d}", 0), Random(seed, "cpu").uniform(n, d)
    return X.to(device), map_rows(function, X, 8 * d).to(device), function.bounds.to(device)


def step(bench: Bench, n: int, d: int) -> Iterator[Row]:
    """One step of a BoTorch loop."""
    X, Y, bounds = levy(n, d, bench.device)

    def after(fit: Callable[[], Model]) -> object:
        return optimize_acqf(LogExpectedImprovement(fit(), Y.max()), bounds, 1, **SEARCH)

    def refit(start: ict.ICTModel | None) -> object:
        return after(lambda: ict.fit_ict_model(ict.ICTModel(X, Y), warm_start=start))

    last = ict.fit_ict_model(ict.ICTModel(X[:-1], Y[:-1]))
    cold = bench.row("refit and `optimize_acqf`", partial(refit, None), 5)
    warm = bench.row("the same, warm-started", partial(refit, last), 5)
    gp = bench.time(lambda: after(lambda: fit_gp(X, Y, bounds, seconds=300)), 5 if n < 100 else 1)
    yield from (row.against("SingleTaskGP", gp) for row in (cold, warm))


def _offline(bench: Bench, model: ict.ICTModel, space: Space) -> Callable[[], list[Row]]:
    """Time a fit and a batch now. The result times the baseline, whose memory is not ours."""
    X, Y, lessons = model.train_X, model.train_Y, []
    ict.fit_ict_model(ict.ICTModel(X[:20], Y[:20]), space)  # Libraries start up on first use.

    def clock(*_: object) -> None:
        lessons.append(time.perf_counter())

    fit = bench.row("fit", lambda: ict.fit_ict_model(model, space, 0, observer=clock))
    step = Row("one ICT step", (lessons[-1] - lessons[0]) / (len(lessons) - 1) * 5, fit.memory)
    batch = bench.row("128 designs", lambda: ict.generate_candidates(model, space, 128, 0))

    def compare() -> list[Row]:
        config = ict.ICTConfig.paper(discrete=not isinstance(space, Tensor))
        plain = plain_recipe(bench, X[:BASELINE_ROWS], Y[:BASELINE_ROWS], len(X), config)
        seconds = plain.training + plain.ict, plain.ict / config.finetune_steps(0), plain.search
        return [r.against(PLAIN, s) for r, s in zip((fit, step, batch), seconds, strict=True)]

    return compare


def _queries(bench: Bench, model: Model, X: Tensor, best: Tensor, bounds: Tensor) -> list[Row]:
    query, acqf = 0.99 * X[:32, None], qLogExpectedImprovement(model, best)

    def gradient() -> object:
        return model.posterior(query.clone().requires_grad_()).variance.sum().backward()

    rows = [bench.row("posterior and gradient at 32", gradient, 10 if X.shape[1] < 100 else 2)]
    options = {"options": {"maxiter": 50}, "retry_on_optimization_warning": False, **SEARCH}
    for q in (1, 16) if X.shape[1] < 100 else ():
        search = partial(optimize_acqf, acqf, bounds, q, **options)
        rows.append(bench.row(f"`optimize_acqf`, q = {q}", search))
    return rows


def model(bench: Bench, n: int, d: int) -> Iterator[Row]:
    """The model's interfaces at one shape. The GP gets at most 2,000 rows and ten seconds."""
    X, Y, bounds = levy(n, d, bench.device)
    fitted, path = ict.ICTModel(X, Y), bench.folder / "model.pt"
    compare = _offline(bench, fitted, bounds)
    queries = _queries(bench, fitted, X, Y.max(), bounds)
    saving = bench.row("save and load", lambda: (fitted.save(path), ict.ICTModel.load(path)))
    yield from compare()
    if d < 100 or n < 100:  # Else the GP's batch of queries takes over 2 GB for each copy.
        gp = fit_gp(X[:BASELINE_ROWS], Y[:BASELINE_ROWS], bounds, seconds=10)
        theirs = _queries(bench, gp, X, Y.max(), bounds)
        name = f"SingleTaskGP on {min(n, BASELINE_ROWS)} rows"
        queries = [a.against(name, b.seconds) for a, b in zip(queries, theirs, strict=True)]
    yield from queries
    data = bench.time(lambda: (torch.save((X, Y), path), torch.load(path, weights_only=True)))
    yield saving.against("`torch.save` of the data", data)


def sequences(bench: Bench, n: int, length: int) -> Iterator[Row]:
    """A protein library."""
    space = ict.DesignSpace([ict.Sequence("s", length, "ACDEFGHIKLMNPQRSTVWY")])
    random = Random(0, bench.device)
    X = Domain(space, space.bounds.to(bench.device)).sample(n, random)
    yield from _offline(bench, ict.ICTModel(X, X[:, :80] @ random.normal(80, 1)), space)()


def million_queries(bench: Bench, n: int) -> Iterator[Row]:
    """The posterior's cost, which should not depend on the training rows."""
    fitted = ict.fit_ict_model(ict.ICTModel(*levy(n, 6, bench.device)[:2]), seed=0)
    X = Random(1, bench.device).uniform(1_000_000, 1, 6)
    yield bench.row("posterior at 512", lambda: fitted.posterior(X[:512]).variance, 50)
    yield bench.row("LogEI at 1,000,000", lambda: LogExpectedImprovement(fitted, 0.0)(X))


def ask(bench: Bench, n: int, d: int) -> Iterator[Row]:
    """A step of the budgeted loop."""
    X, Y, bounds = levy(n, d, bench.device)
    offline, repeats = (X, Y, (2 * X[:, :1]).exp()), 5 if n < 100 else 1

    def plain() -> object:
        acqf = LogExpectedImprovement(fit_gp(X, Y, bounds, seconds=300), Y.max())
        return optimize_acqf(acqf, bounds, 1, **SEARCH)

    optimizer = partial(ict.BudgetedOptimizer, bounds, 100, offline=offline)
    ours = bench.row("`ask`", lambda: optimizer().ask(), repeats)
    yield ours.against("a LogEI step on SingleTaskGP", bench.time(plain, repeats))


def command_line(bench: Bench, n: int, d: int) -> Iterator[Row]:
    """Whole processes, beside one that only imports BoTorch and reads the table."""
    table, few = bench.folder / "table.csv", bench.folder / "few.csv"
    for start in range(0, n, 20_000):
        X, Y, _ = levy(min(n - start, 20_000), d, seed=start)
        frame = pd.DataFrame(X.numpy()).add_prefix("x").assign(y=Y[:, 0].numpy())
        frame.to_csv(table, mode="a", header=not start, index=False, float_format="%.5g")
    read = f"import botorch, pandas; pandas.read_csv({str(table)!r})"
    floor = "importing BoTorch and reading", bench.process("", sys.executable, "-c", read).seconds
    options = "--target", "y", "-n", 96, "--device", bench.device
    yield bench.process("`propose`", *COMMAND, "propose", table, *options).against(*floor)
    if n > 100_000:
        frame[:2000].to_csv(few, index=False)
        ranking = "propose", few, "--candidates", table, *options
        yield bench.process("`propose --candidates`", *COMMAND, *ranking).against(*floor)


def start_up(bench: Bench) -> Iterator[Row]:
    """The least of three times for the help, and for an import."""

    def least(what: str, *command: str) -> Row:
        return min(bench.process(what, *command) for _ in range(3))

    yield least("`--help`", *COMMAND, "--help")
    ours = least("import", sys.executable, "-c", "from botorch_ict import ICTModel")
    loop = "from botorch.models import SingleTaskGP; from botorch.optim import optimize_acqf"
    yield ours.against(
        "SingleTaskGP and optimize_acqf", least("", sys.executable, "-c", loop).seconds
    )

"""The paper's recipe in plain autograd, and our code beside it."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from timing import COMMAND, Bench, Row
from torch import Tensor

import botorch_ict as ict
from botorch_ict.benchmarks import load_task
from botorch_ict.proxies.features import Features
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

PLAIN = "the plain recipe"


class Recipe(NamedTuple):
    """The seconds that each part of the paper's recipe takes."""

    training: float
    ict: float
    search: float


def plain_recipe(
    bench: Bench, X: Tensor, Y: Tensor, n: int, config: ict.ICTConfig, theta: Tensor | None = None
) -> Recipe:
    """Time a few steps of each loop, one network at a time, and scale up from `X` to `n` rows."""
    X, Y, steps, more = X.float(), Y.float(), config.finetune_steps(n), 1 if X.is_cpu else 10
    network = Network((X.shape[1], 2048, 2048, 1), "relu")
    theta = network.initialize(3, Random(0, X.device)) if theta is None else theta
    nets = naive_ict.to_modules(network, theta)
    optimizers = [torch.optim.Adam(net.parameters(), 1e-4) for net in nets]
    design, points = X[:1].clone().requires_grad_(), X[torch.arange(128) % len(X)]
    climb = torch.optim.Adam([design], 0.1)

    def descend(optimizer: torch.optim.Optimizer, loss: Callable[[], Tensor]) -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    def fit_loss() -> Tensor:
        batch = torch.randint(len(X), (min(n, 128),), device=X.device)
        return naive_ict.losses(nets[0], X[batch], Y[batch]).mean()

    def teach(rows: int) -> float:
        data = X[:rows], Y[:rows]
        return bench.time(lambda: naive_ict.teach(nets, optimizers, 0, points, *data, config), more)

    step = bench.time(lambda: descend(optimizers[0], fit_loss), 20 * more)
    lesson = teach(len(X))
    if n > len(X):  # Only the part that grows with the rows is scaled up.
        lesson += (lesson - teach(1)) * (n / len(X) - 1)
    ascent = bench.time(lambda: descend(climb, lambda: -sum(f(design) for f in nets)), 10 * more)
    batches = 3 * 200 * max(1, int(0.9 * n) // 128)
    return Recipe(batches * step, 3 * steps * lesson, 128 * steps * ascent)


def recipe(bench: Bench) -> Iterator[Row]:
    """TF Bind 8: our code at the paper's settings, and with its defaults."""
    task, config = load_task("tfbind8"), ict.ICTConfig.paper(discrete=True)
    X, Y, random = task.X.to(bench.device), task.Y.to(bench.device), Random(0, bench.device)
    U = Features(plain=True).fit(X, Domain(task.space, X))(X, torch.float32)
    folds = assign_folds(torch.arange(len(U), device=U.device), 3, random, tenth=True)
    rows = Rows(U, (Y - Y.mean()) / Y.std(), torch.ones_like(Y[:, 0]), folds, 3, Warp())
    network, more = Network((U.shape[1], 2048, 2048, 1), "relu"), 1 if X.is_cpu else 10

    def epoch(theta: Tensor, rate: float = 0.1) -> Tensor:
        once = replace(config, epochs=1, learning_rate=rate)
        return train(network, theta, rows, once, random, warm=False)[0]

    def ours(theta: Tensor, rate: float, state: str) -> list[Row]:
        def teach() -> None:
            teaching.teach(0, U[:128])

        def search() -> None:
            list(ascend(lambda x: network.predict(theta, x).mean(0), U[:128], steps=5, rate=0.1))

        teaching, parts = CoTeaching(network, theta.clone(), rows, config, random), []
        loops = [(lambda: epoch(theta, rate), 1, 200), (teach, more, 300), (search, 2, 20)]
        for name, (work, repeats, scale) in zip(Recipe._fields, loops, strict=True):
            row = bench.row(name, work, repeats, scale)
            share = f", at {bench.share_of_peak(work, row.seconds / scale)}" if X.is_cpu else ""
            parts.append(row._replace(what=f"width 2048, {state}: {name}{share}"))
        whole = sum(row.seconds for row in parts)
        return [*parts, Row(f"width 2048, {state}: all", whole, parts[-1].memory)]

    # The paper's rate silences most units within fifty steps, for the rest of its 46,200.
    fresh = network.initialize(3, random)
    trained = epoch(fresh)
    results = [*ours(trained, 0.1, "after an epoch"), *ours(fresh, 1e-6, "untrained")]
    plain = plain_recipe(bench, U, rows.targets, len(U), config, trained)
    for row, seconds in zip(results, [*plain, sum(plain)] * 2, strict=True):
        yield row.against(PLAIN, seconds)

    table = bench.folder / "tfbind8.csv"
    pd.DataFrame({**task.space.decode(task.X), "y": task.Y[:, 0]}).to_csv(table, index=False)
    options = ["--target", "y", "--sequence", "x", "-n", 128, "--device", bench.device]
    whole = bench.process("`propose`, whole process", *COMMAND, "propose", table, *options)
    yield whole.against(PLAIN, sum(plain))

    def default() -> Tensor:
        model = ict.fit_ict_model(ict.ICTModel(X, Y), task.space, 0)
        return ict.generate_candidates(model, task.space, 128, 0)

    seconds = bench.time(default, 2)
    share = f", at {bench.share_of_peak(default, seconds)}" if X.is_cpu else ""
    yield Row(f"default fit and batch, warm{share}", seconds).against(PLAIN, sum(plain))

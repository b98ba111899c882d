import time

import pytest
import torch
from matplotlib.figure import Figure
from problems import PEAK, bowl, close, cube, uniform

from botorch_ict import (
    BudgetedOptimizer,
    ICTModel,
    optimize_with_budget,
    plot_costs,
    plot_progress,
)


def cost(X):
    return (3 * X[..., 1:2] - 1).exp()


def run(optimizer, function=bowl, q=1, steps=1000):
    for _ in range(steps):
        if optimizer.done:
            break
        X = optimizer.ask(q)
        optimizer.tell(X, function(X), cost(X))
    return optimizer


def test_it_finds_the_peak_within_the_budget(like):
    optimizer = run(BudgetedOptimizer(cube(**like), 20, seed=0))
    X, value = optimizer.best
    assert (X.dtype, X.device) == (like["dtype"], like["device"])
    assert value > -0.005
    assert 18 < optimizer.spent <= 20.1
    assert optimizer.history.cost.mean() < cost(uniform(1000)).mean() / 1.5
    with pytest.raises(RuntimeError, match="budget"):
        optimizer.ask()


@pytest.mark.parametrize("rule", ["gittins", "eipu", "ei"])
def test_every_rule_works_and_a_given_cost_is_never_overspent(rule, device):
    optimizer = run(
        BudgetedOptimizer(cube(device=device), 16, seed=0, rule=rule, cost_model=cost), q=2
    )
    assert optimizer.best[1] > -0.06
    assert 15 < optimizer.spent <= 16


def test_a_pool_is_used_up_without_repeats(like):
    pool = uniform(9, **like)
    optimizer = run(BudgetedOptimizer(cube(**like), 1000, pool.repeat(2, 1), seed=0), q=2)
    assert len(optimizer.history.X) == 9
    assert torch.equal(optimizer.history.X.unique(dim=0), pool.double().unique(dim=0))
    assert optimizer.stop_reason == "every choice has been tried"


def test_pending_designs_are_apart_and_reserve_their_cost():
    optimizer = run(BudgetedOptimizer(cube(), 12, seed=0, cost_model=cost), steps=6)
    X = optimizer.ask(100)
    assert torch.pdist(X).min() > 0.005
    assert optimizer.done
    assert optimizer.spent + cost(X).sum() <= 12
    optimizer.cancel(X[:1])
    optimizer.tell(X[1:2].round(decimals=2), bowl(X[1:2]))
    assert torch.equal(optimizer.pending, X[2:])


def test_an_optimum_in_a_corner_is_paid_for_once_even_with_a_numpy_cost_and_no_grad():
    def flat(X):
        return torch.from_numpy(1 + 0 * X.numpy()[..., 0])

    with torch.no_grad():
        optimizer = optimize_with_budget(torch.sum, cube(2), 12, seed=0, cost_model=flat)
    assert optimizer.best[1] == 2
    assert len(optimizer.history.X.unique(dim=0)) == 12


def test_one_known_cost_does_not_end_a_run_that_can_afford_another():
    assert optimize_with_budget(lambda x: (x.sum(), 4.0), cube(), 10, seed=0).spent == 8


def test_an_objective_that_always_fails_is_reported():
    with pytest.raises(RuntimeError, match="all failed") as caught:
        optimize_with_budget(lambda x: 1 / 0, cube(), 10, seed=0, catch=(ZeroDivisionError,))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_early_failures_are_charged_in_the_objectives_units():
    results = iter([None, None, (1.0, 7.0), (2.0, 9.0)])
    run = optimize_with_budget(lambda x: next(results), cube(1), 100, seed=0, max_evaluations=4)
    assert run.history.cost.flatten().tolist() == [7, 7, 7, 9]


def test_failures_cost_money_and_are_avoided():
    def flaky(X):
        return bowl(X).where(X[:, :1] > 0.52, torch.nan)

    optimizer = run(BudgetedOptimizer(cube(), 25, seed=0), flaky)
    history = optimizer.history
    assert not history.succeeded[0]
    close(history.cost.sum(), optimizer.spent)
    assert history.succeeded[-10:].sum() >= 7
    assert optimizer.best[1] > -0.03


def test_it_stops_when_improvement_is_not_worth_the_price():
    optimizer = run(BudgetedOptimizer(cube(), 1e4, seed=0, price=3e-3), steps=60)
    assert "worth its cost" in optimizer.stop_reason
    assert optimizer.best[1] > -0.05


def test_a_large_offline_table_is_free_and_gets_an_ict_model(device):
    X = uniform(400, device=device)
    X = X[bowl(X)[:, 0] < -0.03]
    optimizer = BudgetedOptimizer(cube(device=device), 10, seed=0, offline=(X, bowl(X)))
    close(optimizer.ask(), PEAK, 0.08)
    assert isinstance(optimizer._surrogate[0], ICTModel)
    assert optimizer.spent == 0


@pytest.mark.parametrize("choices", [None, uniform(200)])
def test_a_resumed_run_continues_exactly(choices, tmp_path):
    unbroken, resumed = (BudgetedOptimizer(cube(), 11, choices, seed=3) for _ in range(2))
    state = torch.get_rng_state()
    run(unbroken)
    assert torch.equal(torch.get_rng_state(), state)
    while not resumed.done:
        X = resumed.ask()
        resumed.save(tmp_path / "run.pt")
        resumed = BudgetedOptimizer.load(tmp_path / "run.pt")
        resumed.tell(X, bowl(X), cost(X))
    assert torch.equal(resumed.history.X, unbroken.history.X)


@pytest.mark.parametrize(
    ("Y", "paid", "message"),
    [
        ([[1.0]], [[0.0]], "cost is zero"),
        ([[1.0]], [[torch.nan]], "cost is NaN"),
        ([[torch.inf]], [[1.0]], "infinity"),
        ([[1.0, 2.0]], [[1.0]], "Y must have shape"),
    ],
)
def test_a_bad_tell_changes_nothing(Y, paid, message):
    optimizer = BudgetedOptimizer(cube(), 10, seed=0)
    X = optimizer.ask()
    with pytest.raises(ValueError, match=message):
        optimizer.tell(X, torch.tensor(Y), torch.tensor(paid))
    assert (optimizer.spent, len(optimizer.pending)) == (0, 1)


def test_the_wrapper_charges_wall_time_and_survives_a_crash(tmp_path, monkeypatch):
    clock, calls = [0.0], []

    def objective(x):
        calls.append(x)
        clock[0] += 2.0
        if len(calls) in (2, 4):
            raise {2: ArithmeticError, 4: KeyboardInterrupt}[len(calls)]
        return bowl(x)

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    options = {"seed": 0, "catch": (ArithmeticError,), "checkpoint": tmp_path / "run.pt"}
    with pytest.raises(KeyboardInterrupt):
        optimize_with_budget(objective, cube(), 13, **options)
    history = optimize_with_budget(objective, cube(), 13, **options).history
    assert history.cost.flatten().tolist() == [2.0] * 6
    assert history.succeeded.tolist() == [True, False, True, True, True, True]
    assert len(calls) == 7


def test_plots_show_the_run():
    optimizer = BudgetedOptimizer(cube(), 10)
    optimizer.tell(uniform(3), torch.tensor([1.0, torch.nan, 3.0]), torch.tensor([1.0, 2.0, 4.0]))
    left, right = Figure().subplots(1, 2)
    assert plot_progress(optimizer, left).lines[0].get_xydata().tolist() == [[1, 1], [3, 1], [7, 3]]
    assert sum(bar.get_height() for bar in plot_costs({"run": optimizer}, right).patches) == 3

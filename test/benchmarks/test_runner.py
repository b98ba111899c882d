import json
import os

import joblib
import pytest
import torch
from problems import bowl, cube, uniform

from botorch_ict.benchmarks import METHODS, Task, run_benchmark
from botorch_ict.cli import main
from botorch_ict.models import fit

X = uniform(60)
TASKS = {"bowl": Task(cube(), X, bowl(X), bowl, low=-1.0, high=0.0)}
SMALL = {"width": 16, "epochs": 20, "steps": 2, "learning_rate": 0.01}


def test_scores_and_counts_of_a_known_batch():
    def known(data, n, seed):
        return torch.cat([X[:1], X.new_tensor([[0.7, 0.25, 0.6], *[[0.7, 0.25, 0.1]] * 3])])

    results = run_benchmark(TASKS, {"known": known}, seeds=2, n=5)
    row = results.summary().set_index("method").loc["known"]
    assert (row.best, row["median"], row.distinct, row.novel, row.best_rank) == (1, 0.75, 3, 2, 1)
    assert set(results.frame()["method"]) == {
        "known",
        "random",
        "random-unseen",
        "top-of-data",
        "centre",
    }
    assert "0.750 ± 0.000" in str(results)


def test_every_method_runs_and_shared_proxies_train_once(monkeypatch, device):
    trainings, train = [], fit.train
    monkeypatch.setattr(fit, "train", lambda *a, **k: trainings.append(1) or train(*a, **k))
    results = run_benchmark(TASKS, METHODS, seeds=1, n=8, paper_changes=SMALL, device=str(device))
    medians = results.summary().set_index("method")["median"]
    assert len(trainings) == 2
    assert medians[["default", "no-ict", "gp"]].min() > 0.99
    assert medians[["paper", "grad", "mean", "min"]].min() > medians["random"]


def test_a_killed_benchmark_keeps_its_finished_runs(tmp_path):
    calls = []

    def fragile(data, n, seed):
        calls.append(seed)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return data.X[seed : seed + n]

    with pytest.raises(KeyboardInterrupt):
        run_benchmark(TASKS, {"fragile": fragile}, seeds=3, n=2, resume=tmp_path)
    results = run_benchmark(TASKS, {"fragile": fragile}, seeds=3, n=2, resume=tmp_path)
    assert calls == [0, 1, 2, 2]
    assert len(results.runs) == 15


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_same_results():
    from distributed import Client

    def process_id(data, n, seed):
        return data.X.new_full((n, 3), os.getpid())

    tasks = {"first": Task(cube(), X, bowl(X), lambda x: x[:, 0], 0.0, 1.0)}
    local = run_benchmark(["levy4:50"], ["no-ict"], seeds=1, n=4).frame()
    cluster = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(threads_per_worker=1, **cluster) as client, joblib.parallel_config("dask"):
        remote = run_benchmark(["levy4:50"], ["no-ict"], seeds=1, n=4).frame()
        ran_in = run_benchmark(tasks, {"id": process_id}, seeds=1, n=1).runs[0]["best"]
        assert ran_in in client.run(os.getpid).values()
    assert list(remote["median"]) == pytest.approx(list(local["median"]), abs=1e-3)


def test_the_command_writes_a_table_json_and_a_plot(tmp_path, capsys):
    files = ["--json", str(tmp_path / "r.json"), "--plot", str(tmp_path / "r.png")]
    assert main(["bench", "levy4:50", "ackley3-face:50", "--seeds", "1", "-n", "4", *files]) == 0
    best = json.loads((tmp_path / "r.json").read_text())["runs"][0]["best"]
    assert f"{best:.3f}" in capsys.readouterr().out
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_the_default_designs_good_dna(design_bench_data):
    run = run_benchmark(["tfbind8"], seeds=1, data_dir=design_bench_data).runs[0]
    assert run["median"] > 0.88
    assert run["best"] > 0.97
    assert run["novel"] == 128

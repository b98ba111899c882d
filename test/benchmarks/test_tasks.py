import http.server
import io
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from problems import close, uniform

from botorch_ict.benchmarks import from_design_bench, load_task
from botorch_ict.benchmarks.cost_tasks import load_cost_task
from botorch_ict.benchmarks.design_bench import HUB_REVISION, SPECS
from botorch_ict.benchmarks.functions import MovedFunction


@pytest.mark.parametrize(
    ("name", "rows", "best"),
    [
        ("TFBind8-Exact-v0", 32_898, 0.439),
        ("tfbind10", 50_000, 0.467),
        ("superconductor", 17_014, 0.400),
    ],
)
def test_design_bench_training_sets_are_the_published_ones(name, rows, best, design_bench_data):
    task = load_task(name, data_dir=design_bench_data)
    assert len(task.X) == rows
    assert (task.Y.max() - task.low) / (task.high - task.low) == pytest.approx(best, abs=1e-3)
    agreement = np.corrcoef(task.score(task.X), task.Y[:, 0])[0, 1]
    assert agreement == pytest.approx(
        {"tfbind10": 0.08, "superconductor": 0.9}.get(name, 1), abs=0.05
    )


@pytest.mark.parametrize(
    ("name", "on_bounds"), [("levy9", 0), ("hartmann6-face", 2), ("rosenbrock5-corner", 5)]
)
def test_the_optimum_is_where_the_name_says(name, on_bounds):
    function = MovedFunction(name, 1)
    offset = (function.optimum - 0.5).abs()
    assert (offset == 0.5).sum() == on_bounds
    assert offset.min() >= 0.15
    assert (
        function(function.optimum + 0.1 * (uniform(500, function.dim) - 0.5)).max() < function.best
    )
    task = load_task(name, 1)
    assert len(task.X) == 6000
    close(torch.stack([task.score(task.X).max(), task.score(function.optimum[None])[0]]), (0, 1))


def test_a_table_is_its_own_oracle(tmp_path):
    rows = [f"{a},{b},{10 * i + j}" for i, a in enumerate("pqrs") for j, b in enumerate("wxyz")]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,score", *rows[:-1]]))
    task = load_task(f"{tmp_path}/t.csv:p60:5")
    assert (len(task.X), task.Y.max() <= 20) == (5, True)
    scores = task.score(task.space.encode({"a": "qs", "b": "yz"}))
    assert scores[0] == 12 / 32
    assert scores[1].isnan()


def test_cost_tasks_put_the_optimum_where_they_say():
    X = uniform(20_000)
    optimum = MovedFunction("hartmann3", 0).optimum[None]
    cheap, dear = (load_cost_task(f"hartmann3-{place}", 0) for place in ("cheap", "expensive"))
    assert cheap.evaluate(optimum)[1] < 0.5 < 2 < dear.evaluate(optimum)[1]
    close(dear.evaluate(X)[1].mean(), dear.mean_cost, 0.02)
    squares = load_cost_task("least-squares", 0)
    value, cost = squares.evaluate(torch.tensor([[0.0, 0, 0], [0, 1, 1]]).double())
    assert cost.flatten().tolist() == [400, 400_000]
    assert value[0] < value[1] < squares.best < value[1] + 0.5


FAKE_PACKAGE = """
class Task:
    def predict(self, x):
        return x.sum(1, keepdims=True)

def make(name):
    assert name == "AntMorphology-Exact-v0"
    return Task()
"""


def test_another_interpreter_scores_what_only_the_package_can(tmp_path, monkeypatch):
    x = uniform(50, 4).float().numpy()
    (tmp_path / "ant_morphology").mkdir()
    for kind, values in (("x", x), ("y", x.sum(1, keepdims=True))):
        np.save(tmp_path / SPECS["ant"].files(kind)[0], values)
    with pytest.raises(ValueError, match="--python"):
        load_task("ant", data_dir=tmp_path)
    task = load_task("ant", data_dir=tmp_path, python=sys.executable)
    with pytest.raises(OSError, match="No module named 'design_bench'"):
        task.score(task.X)
    (tmp_path / "design_bench.py").write_text(FAKE_PACKAGE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert len(task.X) == 20
    close(task.oracle(task.X), task.Y)


def test_a_task_object_is_accepted():
    x = np.array([[0, 2], [1, 1], [2, 2]], dtype=np.int32)
    given = SimpleNamespace(
        x=x, y=x.sum(1, keepdims=True), is_discrete=True, num_classes=3, predict=lambda x: x.sum(1)
    )
    task = from_design_bench(given, low=0, high=4)
    assert task.score(task.X).tolist() == [0.5, 0.5, 1.0]


def test_files_are_downloaded_at_the_pinned_revision_or_the_failure_says_what_to_do(tmp_path):
    x = np.random.default_rng(0).integers(4, size=(10, 8))
    arrays = {"x": x, "y": np.arange(10.0)[:, None]}
    prefix = f"/datasets/beckhamc/design_bench_data/resolve/{HUB_REVISION}/"

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            kind = {prefix + SPECS["tfbind8"].files(k)[0]: k for k in "xy"}.get(self.path)
            np.save(body := io.BytesIO(), arrays.get(kind, 0))
            self.send_response(200 if kind else 404)
            self.send_header("X-Repo-Commit", HUB_REVISION)
            self.send_header("ETag", f'"{kind}"')
            self.send_header("Content-Length", str(body.tell()))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body.getvalue())

        do_HEAD = do_GET

    code = "from botorch_ict.benchmarks import load_task as t\n"
    code += "print(len(t('tfbind8').X)); t('tfbind10')"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            k: v for k, v in os.environ.items() if not k.startswith(("HF_", "DESIGN_BENCH"))
        }
        settings |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
        }
        settings |= {"NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        done = subprocess.run(
            [sys.executable, "-c", code], env=settings, capture_output=True, text=True
        )
        server.shutdown()
    assert done.stdout == "5\n"
    assert "Put tf_bind_10-pho4/tf_bind_10-x-K.npy" in done.stderr

"""The package's shape."""

import ast
import runpy
from pathlib import Path

import botorch_ict

ROOT = Path(__file__).parents[1]
LAYERS = ["cli", "benchmarks", "api", "tables", "optim", "generation", "acquisition", "models"]
LAYERS += ["proxies", "space", "utils"]


def test_imports_point_down_the_layers_and_pandas_stays_with_tables():
    for path in ROOT.glob("botorch_ict/*/*.py"):
        layer = path.parent.name
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                top, *rest = getattr(node, "module", node.names[0].name).split(".")
                if top == "botorch_ict":
                    assert LAYERS.index(rest[0]) >= LAYERS.index(layer), path
                assert top != "pandas" or layer in ("tables", "benchmarks"), path


def test_every_public_name_is_exported():
    assert all(getattr(botorch_ict, name).__name__ == name for name in dir(botorch_ict))
    assert not hasattr(botorch_ict, "nothing")


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_api.py"))["reference"]()
    assert (ROOT / "docs/api.md").read_text("utf-8") == page, "run python docs/make_api.py"

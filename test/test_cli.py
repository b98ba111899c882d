import io
import subprocess
import sys

import pandas as pd
import pytest

from botorch_ict import propose
from botorch_ict.benchmarks.demo import random_reactions
from botorch_ict.cli import main


@pytest.fixture
def table(tmp_path):
    random_reactions(20, 0).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_help_loads_no_heavy_library():
    code = "import sys, botorch_ict.cli as c; c._parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "pandas", "numpy"} & set(loaded.stdout.split())


def test_the_demo_beats_its_table(capsys):
    assert main(["demo"]) == 0
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines()[-3:]]
    assert float(rows[2][3]) > max(float(rows[0][2]), float(rows[1][2]))


def test_stdout_is_the_table_that_python_returns(table, capsys):
    assert main(["propose", str(table), "--target", "YIELD", "-n", "3", "--minimize"]) == 0
    out, err = capsys.readouterr()
    expected = propose(pd.read_csv(table), "yield", 3, minimize=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected)
    assert "Minimizing 'yield'" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "{table}"], "Refusing to overwrite"),
        (["--report", "{folder}/link.csv"], "Refusing to overwrite"),
        (["-o", "{folder}/no/out.csv"], "does not exist"),
        (["-n", "10001"], "Too many proposals"),
        (["-n", "0"], "n must be"),
        (["--budget", "5"], "needs a cost column"),
        (["--device", "cuda:99"], "no such GPU"),
        (["--model", "{table}"], "damaged"),
        (["--encoding", "klingon"], "unknown encoding"),
        (["--candidates", "{folder}/none.csv"], "none.csv"),
    ],
)
def test_a_mistake_gets_a_message_and_harms_nothing(arguments, message, table, capsys):
    (table.parent / "link.csv").symlink_to(table)
    before = table.read_bytes()
    arguments = [argument.format(table=table, folder=table.parent) for argument in arguments]
    assert main(["propose", str(table), "--target", "yield", *arguments]) == 1
    out, err = capsys.readouterr()
    assert message in err
    assert (out, table.read_bytes()) == ("", before)

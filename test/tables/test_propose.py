import io

import numpy as np
import pandas as pd
import pytest

from botorch_ict import (
    Categorical,
    Continuous,
    DesignSpace,
    Integer,
    Levels,
    LinearConstraint,
    Sequence,
    propose,
)
from botorch_ict.benchmarks.demo import random_reactions, true_yield
from botorch_ict.tables.experiments import read_experiments
from botorch_ict.tables.overrides import Overrides
from botorch_ict.tables.reading import Reader

TABLE = random_reactions(90, 0)
INPUTS = list(TABLE.columns[:-1])


def infer(frame):
    return read_experiments(Reader(["y"]).read(frame), ["y"])


def test_kinds_are_inferred_and_ids_are_left_out():
    rng, n = np.random.default_rng(0), 60
    frame = pd.DataFrame(
        {
            "run": rng.permutation(n) * 7,
            "counter": range(n),
            "name": [f"sample {i}" for i in range(n)],
            "notes": ["cloudy"] + [None] * (n - 1),
            "day": pd.date_range("2020-01-01", periods=n).astype(str),
            "dose": rng.random(n),
            "rate": 10 ** rng.uniform(-5, 0, n),
            "cycles": rng.integers(0, 40, n),
            "volts": rng.choice([1.5, 3, 12], n),
            "rig": 2,
            "metal": rng.choice(["Co", "Ni"], n),
            "stirred": rng.random(n) < 0.5,
            "dna": ["".join(row) for row in rng.choice(list("ACGT"), (n, 6))],
            "y": rng.random(n),
        }
    )
    data = infer(frame)
    assert list(data.ignored) == ["run", "counter", "name", "notes", "day"]
    kinds = [Continuous, Continuous, Integer, Levels, Levels, Categorical, Categorical, Sequence]
    assert [type(v) for v in data.space.variables] == kinds
    assert [v.log for v in data.space.variables[:2]] == [False, True]
    assert "Not an input: 'name'" in data.describe()


def test_a_mixture_is_noticed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame((100 * rng.dirichlet([1] * 3, 40)).round(1), columns=list("abc"))
    frame = frame.assign(heat=rng.random(40), y=rng.random(40))
    (constraint,) = infer(frame).space.constraints
    assert (constraint.weights, constraint.equals) == (dict.fromkeys("abc", 1), 100)
    assert not infer(frame.drop(columns="c")).space.constraints
    two = (frame[list("abc")] * 0.9).assign(
        k=10, p=frame["heat"], q=1 - frame["heat"], y=frame["y"]
    )
    assert {"".join(c.weights) for c in infer(two).space.constraints} == {"abck", "pq"}
    cap = Overrides(constraints=(LinearConstraint({"a": 10, "b": 2, "c": 1}, at_most=800),))
    assert (
        len(read_experiments(Reader(["y"]).read(frame), ["y"], overrides=cap).space.constraints)
        == 2
    )


def test_repeated_ids_are_left_out_but_labels_of_real_inputs_stay():
    frame = pd.DataFrame(
        {"sample_id": [f"S{i // 2}" for i in range(24)], "ligand_id": [3, 7, 9] * 8}
    )
    data = infer(frame.assign(y=range(24)))
    assert data.space.variables == (Categorical("ligand_id", [3, 7, 9]),)


def test_a_second_batch_keeps_apart_from_a_pending_one():
    table = TABLE[:30].drop(columns="solvent")
    first = propose(table, "yield", 4)
    second = propose(pd.concat([table, first]), "yield", 4)
    span = (table.max() - table.min())[INPUTS[:4]].to_numpy()
    gaps = (first[INPUTS[:4]].to_numpy()[:, None] - second[INPUTS[:4]].to_numpy()) / span
    assert np.abs(gaps).max(-1).min() >= 0.01


def test_a_batch_is_good_new_and_described(device, capsys):
    batch = propose(TABLE.assign(rig=2), "yield", n=10, device=device)
    assert list(batch) == [*INPUTS, "rig", "yield_mean", "yield_std", "distance_to_data"]
    assert true_yield(batch).median() > TABLE["yield"].quantile(0.95)
    assert ((batch["yield_mean"] - true_yield(batch)).abs() < 5 * batch["yield_std"]).all()
    numbers = TABLE[INPUTS[:4]]
    gaps = (numbers - batch.loc[0, INPUTS[:4]].astype(float)) / (numbers.max() - numbers.min())
    squares = (gaps**2).sum(axis=1) + (TABLE["solvent"] != batch["solvent"][0])
    assert batch["distance_to_data"][0] == pytest.approx(squares.min() ** 0.5, 1e-5)
    out, err = capsys.readouterr()
    assert (out, "'solvent': categorical" in err, "chance" in err) == ("", True, False)
    assert batch.attrs["held_out"]["yield"]["rank_correlation"] > 0.8


def test_noise_is_called_no_better_than_chance(capsys):
    propose(TABLE.assign(**{"yield": np.random.default_rng(1).random(90)}), "yield", n=2)
    assert "no better than chance" in capsys.readouterr().err


def test_minimizing_is_maximizing_the_negation():
    low = propose(TABLE[:30].assign(loss=-TABLE["yield"]), "loss", 4, minimize=True, ignore="yield")
    high = propose(TABLE[:30], "yield", 4)
    assert low[INPUTS].equals(high[INPUTS])
    assert low["loss_mean"].equals(-high["yield_mean"])


def test_several_targets_are_traded_off():
    batch = propose(
        TABLE.assign(price=TABLE["catalyst"] ** 2), ["yield", "price"], 8, minimize="price"
    )
    assert batch["catalyst"].max() - batch["catalyst"].min() > 3
    assert batch["yield_mean"].corr(batch["price_mean"], method="spearman") > 0.8


def test_pending_rows_are_not_proposed_again():
    grid = pd.MultiIndex.from_product([list("abcd"), list("wxyz")], names=["p", "q"]).to_frame(
        False
    )
    table = grid[:13].assign(y=[*range(10), None, None, None])
    assert sorted(propose(table, "y", 3)["q"]) == ["x", "y", "z"]
    with pytest.raises(ValueError, match="only 3"):
        propose(table, "y", 4)
    assert len(propose(table, "y")) == 3


def test_a_fully_measured_space_gives_an_empty_batch(tmp_path, capsys):
    table = pd.DataFrame({"s": ["AA", "AC", "CA", "CC"], "y": [1, 2, 3, 5]})
    propose(table, "y", sequence="s", output=tmp_path / "out.csv", report=tmp_path / "r.html")
    assert (tmp_path / "out.csv").read_text() == "s,y_mean,y_std,distance_to_data\n"
    assert "Only 0 designs are left" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(6))
def test_every_written_proposal_satisfies_the_space(seed, tmp_path):
    rng, n = np.random.default_rng(seed), 7
    table = pd.DataFrame(rng.random((n, 3)), columns=list("abc")).assign(
        k=rng.integers(0, 30, n),
        m=rng.integers(0, 30, n),
        rate=10 ** rng.uniform(-4, 0, n),
        volts=rng.choice([1.0, 2.5], n),
        gas=rng.choice(["Ar", "N2"], n),
        dna=["".join(row) for row in rng.choice(list("ACGT"), (n, 5))],
        y=rng.random(n),
    )
    top, weight, cap = round(rng.uniform(0.4, 0.8), 5), [1, 0.37][seed % 2], 1 + seed % 3
    (tmp_path / "space.toml").write_text(f"""
        [columns]
        a.bounds = [0.1, {top}]
        b.bounds = [0, 1]
        c.bounds = [0, 1]
        k = {{ type = "integer", bounds = [0, 40] }}
        m = {{ type = "integer", bounds = [3, 9] }}
        rate = {{ bounds = [3e-4, 0.07], log = true }}
        volts.levels = [2.5, 7]
        gas.fixed = "He"
        dna = {{ parent = "acgta", max_mutations = {cap} }}
        [[constraints]]
        weights = {{ a = 1, b = {weight}, c = 1 }}
        equals = 1
        [[constraints]]
        weights = {{ k = 1, m = 2 }}
        equals = 25
        [[constraints]]
        weights = {{ b = 1, rate = 5 }}
        at_most = 0.5
    """)
    propose(table, "y", 12, seed, space=tmp_path / "space.toml", output=tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert len(out.drop_duplicates(list(table.columns[:-1]))) == 12
    assert out.eval(
        f"0.1 <= a <= {top} and 0 <= b <= 1 and 0 <= c <= 1 and 3e-4 <= rate <= 0.07"
    ).all()
    assert out.eval(f"abs(a + {weight} * b + c - 1) < 1e-9 and b + 5 * rate <= 0.5 + 1e-9").all()
    assert out.eval("k + 2 * m == 25 and 3 <= m <= 9").all()
    assert (out["k"].dtype, set(out["gas"])) == (np.int64, {"He"})
    assert set(out["volts"]) <= {2.5, 7}
    assert max(sum(map(str.__ne__, s, "ACGTA")) for s in out["dna"]) <= cap


def test_a_design_space_overrides_some_columns():
    space = DesignSpace(
        [Continuous("hours", 30, 40), Categorical("solvent", ["water", "ethanol"])],
        feasible=lambda design: design["temperature"] < 60,
    )
    batch = propose(TABLE[:30], "yield", 6, space=space)
    assert batch.eval("30 <= hours <= 40 and temperature < 60").all()
    assert set(batch["solvent"]) <= {"water", "ethanol"}


def test_candidates_outside_the_given_space_are_counted(capsys):
    listed, space = random_reactions(40, 1), DesignSpace([Continuous("hours", 0, 10)])
    batch = propose(TABLE[:30], "yield", candidates=listed, space=space)
    assert f"Left out {(listed['hours'] > 10).sum()} of the candidates" in capsys.readouterr().err
    assert len(batch) == (listed["hours"] <= 10).sum()


def test_candidates_are_ranked_even_outside_the_measured_range(tmp_path):
    listed = pd.concat([TABLE[:5], random_reactions(40, 1)], ignore_index=True)
    listed.loc[7, "hours"] = 25.123456789
    listed.to_csv(tmp_path / "list.csv", index=False)
    batch = propose(TABLE, "yield", 40, candidates=tmp_path / "list.csv")
    assert batch[INPUTS].equals(
        listed.loc[batch["candidate_row"] - 2, INPUTS].reset_index(drop=True)
    )
    assert sorted(batch["candidate_row"]) == list(range(7, 47))
    assert batch["yield_mean"].is_monotonic_decreasing
    assert batch["yield_mean"].corr(true_yield(batch)) > 0.9


def test_a_budget_limits_the_total_cost():
    batch = propose(TABLE.assign(price=5 + TABLE["hours"]), "yield", 20, cost="price", budget=60)
    assert "price" not in batch
    assert 35 < (5 + batch["hours"]).sum() <= 61
    assert true_yield(batch).max() > TABLE["yield"].quantile(0.95)


def test_a_saved_model_is_reused_and_takes_in_new_rows(tmp_path):
    path, table = tmp_path / "model.ict", TABLE[:40]
    first = propose(table, "yield", 4, save_model=path)
    assert propose(table, "yield", 4, model=path).equals(first)
    grown = pd.concat([table, first[:1].assign(**{"yield": 0.0})])
    assert propose(grown, "yield", 4, model=path)["yield_mean"][0] < first["yield_mean"][0] - 1
    with pytest.raises(ValueError, match="'yield' \\(maximized"):
        propose(table, "yield", 4, model=path, minimize=True)
    with pytest.raises(ValueError, match="changed or removed"):
        propose(table[1:], "yield", 4, model=path)


def test_users_text_stays_text(tmp_path):
    names = {"toluene": "=A1", "water": "<b>", "ethanol": "@x", "acetone": "-"}
    table = TABLE[:40].replace(names).rename(columns={"hours": "=<i>$\\x$"})
    paths = {"output": tmp_path / "out.csv", "report": tmp_path / "report.html"}
    batch = propose(table, "yield", 6, **paths)
    raw = pd.read_csv(io.BytesIO(paths["output"].read_bytes()))
    assert "'=<i>$\\x$" in raw
    assert "'=A1" in set(raw["solvent"])
    assert list(Reader(["solvent"]).read(paths["output"]).frame["solvent"]) == list(
        batch["solvent"]
    )
    page = paths["report"].read_text()
    assert "&lt;i&gt;" in page
    assert "<i>" not in page
    assert page.count('src="data:image/png') == page.count("src=") == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.hours]\nbounds = [5, 1]", "reversed"),
        ("[columns.huors]\nfixed = 1", "Did you mean 'hours'"),
        ("[columns.hours]\nbound = [1, 5]", "got 'bound'"),
        ("[columns.hours]\nfixed = 'long'", "holds numbers"),
        ("[columns.solvent]\ndigits = 2", "takes no digits"),
        ("[columns.solvent]\nlevels = ['Acetone']", "is 'acetone' in the table"),
        ("[columns.solvent]\nlevels = [['water']]", "flat list"),
        ("hours = ", "space file"),
        ("[[constraints]]\nweights = {hours = 1}\nequals = 99", "only 0"),
    ],
)
def test_a_bad_space_file_is_explained(text, message, tmp_path):
    (tmp_path / "space.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        propose(TABLE[:7], "yield", 2, space=tmp_path / "space.toml")


def test_buchwald_hartwig_proposals_beat_the_ninetieth_percentile(real_data):
    table = pd.read_csv(real_data / "landscapes/buchwald_hartwig.csv.gz")
    threshold = table["yield"].quantile(0.9)
    batch = propose(table[table["yield"] < threshold].sample(300, random_state=0), "yield", 24)
    assert batch.merge(table)["yield"].median() > threshold

"""Files as people save them."""

import gzip

import pandas as pd
import pytest
import torch

from botorch_ict.tables import limits
from botorch_ict.tables.cells import protect, unprotect
from botorch_ict.tables.experiments import read_experiments
from botorch_ict.tables.reading import Reader

CLEAN = """Y,solvent,dna,hot,y
0.5,None,ACGT,True,1.25
1.75,NA,CCGT,False,2.5
2.25,water,ACGA,True,-3.5
3.5,NA,TCGT,False,4.0
4.125,None,AGGT,True,
5.5,water,ACTT,False,6.75
"""


def load(path, target="y", **options):
    table = Reader([target], ["dna"], **options).read(path)
    return read_experiments(table, [target], sequences=["dna"])


def written(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def assert_same(first, second):
    assert first.space.variables == second.space.variables
    for field in ("X", "Y", "pending"):
        assert torch.equal(getattr(first, field), getattr(second, field))


def test_the_clean_file_means_what_it_says(tmp_path):
    data = load(written(tmp_path, CLEAN))
    assert data.Y.flatten().tolist() == [1.25, 2.5, -3.5, 4.0, 6.75]
    pending = {name: values[0] for name, values in data.space.decode(data.pending).items()}
    assert pending == {"Y": 4.125, "solvent": "None", "dna": "AGGT", "hot": True}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Screen 7, second try\n\n" + CLEAN,
        "y,,,,\n,,,,\n" + CLEAN.replace("\n3.5", "\n\n,,,,\n3.5") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        "Response,y\n" + CLEAN,
        "".join(f"{f'r{i},' * bool(i)}{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("CCGT", "ccgt").replace("True", "TRUE"),
        "".join(",".join(f'"{c}"' for c in line.split(",")) + "\n" for line in CLEAN.splitlines()),
        "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_variant_reads_as_the_clean_file(content, tmp_path):
    assert_same(load(written(tmp_path, content)), load(written(tmp_path, CLEAN, "clean.csv")))


def test_other_formats_read_as_the_clean_file(tmp_path):
    clean = written(tmp_path, CLEAN)
    frame = pd.read_csv(clean, keep_default_na=False, na_values=[""])
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    packed = written(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz")
    for source in (
        frame,
        frame.convert_dtypes(),
        packed,
        tmp_path / "t.parquet",
        tmp_path / "t.xlsx",
    ):
        assert_same(load(source), load(clean))
    assert_same(
        load(written(tmp_path, CLEAN.encode("utf-16"), "u.csv"), encoding="utf-16"), load(clean)
    )


def test_error_cells_and_stored_indexes_are_not_lost(tmp_path):
    frame = pd.read_csv(written(tmp_path, CLEAN), keep_default_na=False, na_values=[""])
    frame.assign(tags=[["a"]] * 6).set_index("solvent").to_parquet(tmp_path / "t.parquet")
    assert "solvent" in load(tmp_path / "t.parquet").space.columns
    frame.assign(y=[1, 2, "#DIV/0!", 4, 5, 6]).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(ValueError, match="Column 'y', row 4"):
        load(tmp_path / "t.xlsx")


def test_a_formula_without_a_saved_result_is_not_taken_for_an_empty_cell(tmp_path):
    frame = pd.read_csv(written(tmp_path, CLEAN), keep_default_na=False, na_values=[""])
    frame = frame[["y", *frame.columns.drop("y")]].assign(y=[1, None, 3, "=A2*2", 5, 6])
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=1)
    with pytest.raises(ValueError, match="'y', row 6, holds 'a formula with no saved result'"):
        load(tmp_path / "t.xlsx")
    frame.assign(y=range(6), twice="=A2*2").to_excel(tmp_path / "t.xlsx", index=False)
    table = Reader(["y"]).read(tmp_path / "t.xlsx")
    assert len(read_experiments(table, ["y"], ignore=["twice"]).X) == 6


def test_a_batch_pasted_with_its_predictions_is_refused(tmp_path):
    rows = [f"{x},{x * x}" for x in (0.1, 0.5, 0.2, 0.9, 0.7)]
    for padding in ("", ",,"):
        lines = [row + padding for row in ("x,y", *rows)] + ["0.8,0.66,0.02,0.1"] * 2
        with pytest.raises(ValueError, match="row 7 .* pasted batch"):
            load(written(tmp_path, "\n".join(lines)))


def test_names_match_in_any_case_and_typos_get_suggestions(tmp_path):
    path = written(tmp_path, CLEAN.replace(",y\n", ",Yield\n"))
    assert load(path, "yield").targets == ["Yield"]
    with pytest.raises(ValueError, match="Did you mean 'Yield'"):
        load(path, "yeild")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "n.d."), "Column 'Y', row 4, holds 'n.d.'"),
        ("Title\n\n" + CLEAN.replace("2.25", "<0.1"), "Column 'Y', row 6, holds '<0.1'"),
        (CLEAN.replace("2.25", ""), "Column 'Y', row 4, is empty"),
        (CLEAN.replace("2.25", "inf"), "Column 'Y', row 4"),
        (CLEAN.replace("2.25", '"1,234"'), "row 4, holds '1,234'"),
        (CLEAN.replace("-3.5", "failed"), "Column 'y', row 4, holds 'failed'"),
        (CLEAN.replace("TCGT", "TCG"), "Column 'dna', row 5.*equal length"),
        (
            CLEAN.replace("NA,", "water,").replace("2.25,water", "2.25,Water"),
            "row 4.*spelled 'water'",
        ),
        (CLEAN.replace("-3.5", "-3,5"), "row 4 has more cells"),
        (CLEAN + "17.6,Total,,,11\n", "row 8.*no experiment"),
        ("y;x;dna\n1;950;AC\n2;1.200;AG\n3;800;CC\n4;70;CG\n", "row 3, holds '1.200'"),
        ('Plate 3, "screen\n' + CLEAN, "Cannot read|no rows"),
        (CLEAN.replace("hot", "solvent"), "more than one column named 'solvent'"),
        (CLEAN.replace("water", "wässer").encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(written(tmp_path, content))


@pytest.mark.parametrize(("limit", "size"), [("rows", 5), ("encoded columns", 20)])
def test_tables_past_a_limit_are_refused(limit, size, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limit, size)
    with pytest.raises(ValueError, match=f"Too many {limit}"):
        load(written(tmp_path, CLEAN))


@pytest.mark.parametrize("text", ["=A1", "+1", "-", "@x", "'=A1", "'plain", "a=b"])
def test_protection_from_formulas_is_reversible(text):
    assert protect(text)[0] not in "=+-@"
    assert unprotect(protect(text)) == text

import csv
import datetime as dt
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.errors import InputError
from planner.files.folder import to_json, write_folder
from planner.files.tables import read_table

FIRST = {"summary.json": {"run": 1}, "a.txt": "one", "stale.bin": b"1"}
SECOND = {"summary.json": {"run": 2}, "a.txt": "two", "b.txt": "new"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_replaces_the_last_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text("mine")
    write_folder(".", FIRST)
    write_folder(".", SECOND)
    found = contents(tmp_path)
    hashes = json.loads(found.pop("hashes.json"))
    assert hashes == {name: hashlib.sha256(found[name]).hexdigest() for name in SECOND}
    assert json.loads(found.pop("summary.json")) == {"run": 2}
    assert found == {"cases.csv": b"mine", "a.txt": b"two", "b.txt": b"new"}


@pytest.mark.parametrize("name", ["a.txt", "b.txt", "summary.json", "hashes.json"])
def test_a_file_that_the_user_wrote_or_edited_is_never_overwritten(tmp_path, name):
    write_folder(tmp_path, FIRST)
    (tmp_path / name).write_text('{"files": {}}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} is in the way"):
        write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == before


def test_an_edited_file_is_not_stale(tmp_path):
    write_folder(tmp_path, FIRST)
    (tmp_path / "stale.bin").write_text("filled in")
    write_folder(tmp_path, SECOND)
    assert (tmp_path / "stale.bin").read_text() == "filled in"


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("step", range(8))
def test_an_interruption_at_any_move_leaves_the_earlier_run(tmp_path, monkeypatch, step, moved):
    write_folder(tmp_path, FIRST)
    before = contents(tmp_path)
    rename, steps = Path.rename, iter(range(99))

    def interrupted(origin, target):
        if next(steps) != step:
            return rename(origin, target)
        if moved:
            rename(origin, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == before


def test_a_failed_run_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="not JSON compliant"):
        write_folder(tmp_path / "runs" / "a", {"a.txt": "x", "summary.json": {"gap": np.nan}})
    assert contents(tmp_path) == {}
    write_folder(tmp_path / "runs" / "a", FIRST)
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    assert set(contents(tmp_path / "runs" / "a")) == {*FIRST, "hashes.json"}


@pytest.mark.parametrize("path", ["file", "file/run"])
def test_an_unwritable_path(tmp_path, path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="cannot be written"):
        write_folder(tmp_path / path, FIRST)
    assert contents(tmp_path) == {"file": b"mine"}


def test_json_takes_numpy_values_and_dates():
    values = [np.int64(3), np.True_, np.arange(2), np.datetime64("2027-01-04"), dt.date(2027, 1, 5)]
    assert json.loads(to_json({"x": values})) == {
        "x": [3, True, [0, 1], "2027-01-04", "2027-01-05"]
    }
    with pytest.raises(ValueError, match="not JSON compliant"):
        to_json({"x": np.array([np.inf], np.float32)})


def test_a_plain_table_is_a_plain_file(tmp_path):
    frame = pd.DataFrame(
        {
            "case_id": ["007", None],
            "action": pd.Categorical(["pass", "review"]),
            "saving": [-0.1 - 0.2, np.nan],
            "date": pd.to_datetime(["2027-01-04", None]),
        }
    )
    write_folder(tmp_path, {"a.csv": frame, "none.csv": frame.head(0)})
    header = b"case_id,action,saving,date\n"
    assert contents(tmp_path)["none.csv"] == header
    rows = b"007,pass,-0.30000000000000004,2027-01-04\n,review,,\n"
    assert contents(tmp_path)["a.csv"] == header + rows


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+x", "@x", "-x", "-1+1", "'=x", "'x", "-5.5", "é"]
    write_folder(tmp_path, {"a.csv": pd.DataFrame({"=name": texts})})
    lines = (tmp_path / "a.csv").read_text("utf-8").splitlines()
    assert lines == ["\ufeff'=name", *("'" + text for text in texts[:6]), *texts[6:]]
    assert read_table(tmp_path / "a.csv").text("=name").tolist() == texts


def test_a_users_own_apostrophes_are_kept(tmp_path):
    (tmp_path / "a.csv").write_text("id\n'=x\n=x\n")
    assert read_table(tmp_path / "a.csv").text("id").tolist() == ["'=x", "=x"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.text("'=+-@\",;|\t\r\n 1.aé\x1b", max_size=5).map(str.strip),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        max_size=5,
    )
)
def test_our_own_tables_read_back_exactly(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp() / "round-trip"
    write_folder(folder, FIRST | {"a.csv": pd.DataFrame(rows, columns=["case_id", "saving"])})
    table = read_table(folder / "a.csv", expect=["case_id"])
    assert list(zip(table.text("case_id"), table.numbers("saving"), strict=True)) == rows
    with (folder / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].startswith(("=", "+", "@", "-a")) for row in csv.reader(file))

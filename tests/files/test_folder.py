import csv
import datetime as dt
import hashlib
import itertools
import json
import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.errors import InputError
from planner.files.folder import to_json, write_folder
from planner.files.staging import recover, staged_in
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


def killed_at(step, work, *arguments):
    """Run `work` in a fork that is killed before its nth file operation. False if it has fewer."""
    if not (child := os.fork()):
        steps = itertools.count()

        def hook(event, _):
            if event in FILE_EVENTS and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(hook)
            work(*arguments)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


FILE_EVENTS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "fcntl.flock"}
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def with_notes(folder, run):
    write_folder(folder, run)
    (folder / "notes.txt").write_text("mine")
    return contents(folder)


@pytest.mark.slow
@forks
@pytest.mark.parametrize("next_use", ["read", "write"])
def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path, next_use):
    old, new = with_notes(tmp_path / "old", FIRST), with_notes(tmp_path / "new", SECOND)
    found = []
    for step in itertools.count():
        with_notes(folder := tmp_path / str(step), FIRST)
        if not killed_at(step, write_folder, folder, SECOND):
            break
        recover(folder) if next_use == "read" else write_folder(folder, FIRST)
        found.append(contents(folder))
    assert len(found) > 15
    assert all(run in (old, new) for run in found)
    assert found[-1] == (new if next_use == "read" else old)


def half_swapped(folder):
    """As a kill leaves it once `a.txt` of the second run has arrived."""

    def write_until_then():
        def hook(event, arguments):
            if event == "os.rename" and Path(arguments[1]) == folder / "b.txt":
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        write_folder(folder, SECOND)

    before = with_notes(folder, FIRST)
    assert killed_at(None, write_until_then)
    assert (folder / "a.txt").read_text() == "two"
    return before


@pytest.mark.slow
@forks
def test_a_recovery_can_itself_be_killed(tmp_path):
    for step in itertools.count():
        before = half_swapped(folder := tmp_path / str(step))
        was_killed = killed_at(step, recover, folder)
        recover(folder)
        assert contents(folder) == before
        if not was_killed:
            break
    assert step > 5


@forks
def test_what_the_user_wrote_after_a_kill_survives_the_recovery(tmp_path):
    before = half_swapped(tmp_path)
    (tmp_path / "a.txt").write_text("edited")
    (tmp_path / "b.txt").write_text("added")
    recover(tmp_path)
    assert contents(tmp_path) == before | {"a.txt": b"edited", "b.txt": b"added"}


@forks
def test_a_killed_first_run_leaves_nothing_after_the_next(tmp_path):
    for step in itertools.count():
        folder = tmp_path / str(step) / "runs" / "a"
        if not killed_at(step, write_folder, folder, FIRST):
            break
        assert not folder.exists() or set(contents(folder)) == {*FIRST, "hashes.json"}
        write_folder(folder, SECOND)
        assert not list((tmp_path / str(step)).rglob(".*"))


def test_a_run_under_way_is_no_leftover(tmp_path):
    with staged_in(tmp_path) as stage:
        (stage.new / "a.txt").write_text("half written")
        write_folder(tmp_path, FIRST)
        assert (stage.new / "a.txt").exists()


def test_runs_at_the_same_time_leave_one_of_them_whole(tmp_path):
    whole = [with_notes(tmp_path / str(n), run) for n, run in enumerate([FIRST, SECOND])]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_folder, [tmp_path / "run"] * 40, [FIRST, SECOND] * 20))
    assert contents(tmp_path / "run") | {"notes.txt": b"mine"} in whole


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


@pytest.mark.slow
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
    try:
        table = read_table(folder / "a.csv", expect=["case_id"])
    except InputError as error:
        # An id with a separator and then a line break is, byte for byte, two rows in stray quotes.
        assert "looks like a row of its own" in str(error)
        assert any(re.search(r"(?s),.*[\r\n]", case) for case, _ in rows)
        return
    assert list(zip(table.text("case_id"), table.numbers("saving"), strict=True)) == rows
    with (folder / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].startswith(("=", "+", "@", "-a")) for row in csv.reader(file))

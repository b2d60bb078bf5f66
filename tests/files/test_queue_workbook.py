import datetime as dt
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.queue_workbook import queue_workbook
from planner.files.tables import read_table
from tests.files.test_tables import workbook


def sheets(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def test_each_analyst_has_a_sheet_of_typed_cells():
    queue = pd.DataFrame(
        {
            "analyst": pd.Categorical(["ana", "ana", "bo"]),
            "case_id": ["007", "=1+1", "<r>&</r>"],
            "account": [1234567890123456789, 2, 3],
            "saving": [1.5, np.nan, -2],
            "date": pd.to_datetime(["2027-01-04"] * 3),
        }
    )
    data = queue_workbook(queue, ["bo", "ana", "idle"], Scenario())
    header, day = list(queue), dt.date(2027, 1, 4)
    assert sheets(data) == {
        "bo": [header, ["bo", "<r>&</r>", 3, -2, day]],
        "ana": [
            header,
            ["ana", "007", "1234567890123456789", 1.5, day],
            ["ana", "=1+1", 2, "", day],
        ],
        "idle": [header],
    }
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet2.xml")
    assert b'state="frozen"' in sheet
    assert b"<f>" not in sheet


def test_sheet_names_are_legal_and_distinct():
    analysts = ["a/b", "A:B", "'", "History", "x" * 40, "x" * 41]
    names = list(sheets(queue_workbook(pd.DataFrame({"analyst": []}), analysts, Scenario())))
    assert names == ["a_b", "A_B (2)", "queue", "History (2)", "x" * 31, "x" * 27 + " (2)"]


def test_a_filled_in_workbook_is_one_table(tmp_path):
    queue = pd.DataFrame({"analyst": ["ana", "bo"], "case_id": ["1", "2"], "label": ["no", "hm"]})
    (tmp_path / "queue.xlsx").write_bytes(queue_workbook(queue, ["ana", "idle", "bo"], Scenario()))
    table = read_table(tmp_path / "queue.xlsx", expect=["case_id", "label"])
    assert table.text("case_id").tolist() == ["1", "2"]
    with pytest.raises(InputError, match="row 2 of sheet 'bo', column 'label': 'hm'"):
        table.flags("label")


@pytest.mark.parametrize(
    "second",
    [[["analyst", "case_id", "label"], ["ana", 1, 0]], [["analyst", "case_id"], ["bo", 2]]],
    ids=["a copy", "a column short"],
)
def test_sheets_that_are_not_safe_to_join(tmp_path, second):
    first = [["analyst", "case_id", "label"], ["ana", 1, 1]]
    (tmp_path / "queue.xlsx").write_bytes(workbook(first=first, second=second))
    with pytest.raises(InputError, match=r"input\.sheet"):
        read_table(tmp_path / "queue.xlsx", expect=["case_id", "label"])


@pytest.mark.parametrize(
    ("labels", "offered"),
    [
        ({}, "yes,no"),
        ({"positive": ["Sim"], "negative": ["Não"]}, "Sim,Não"),
        ({"positive": ["bad, surely"], "negative": ["=ok"]}, "yes,no"),
    ],
)
def test_outcomes_are_offered_and_only_a_junior_may_escalate(labels, offered):
    junior = {
        "name": "junior",
        "cases": 5,
        "escalates": {"to": "senior", "share": 0.2, "minutes": 3},
    }
    team = [junior, {"name": "senior", "cases": 5}]
    scenario = Scenario().override({"labels": labels, "analysts": team})
    queue = pd.DataFrame({"analyst": ["junior", "junior", "senior"], "outcome": ""})
    book = zipfile.ZipFile(io.BytesIO(queue_workbook(queue, ["junior", "senior"], scenario)))
    first, second = (book.read(f"xl/worksheets/sheet{n}.xml").decode() for n in (1, 2))
    assert f'sqref="B2:B3"><formula1>"{offered},escalated"<' in first
    assert f'sqref="B2"><formula1>"{offered}"<' in second

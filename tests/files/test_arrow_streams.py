"""A table of polars, pyarrow or DuckDB reads as the same table of pandas does."""

import datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import planner
from planner import InputError
from planner.files.scenario_file import load_scenario
from planner.files.tables import read_table


def relation(table):
    return duckdb.from_arrow(table)


KINDS = [pa.table, pl.DataFrame, relation, lambda table: table.to_reader(max_chunksize=1)]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=["pyarrow", "polars", "duckdb", "reader"])


@each_kind
def test_every_type_keeps_its_values(kind):
    noon = datetime.datetime(2027, 1, 4, 12, tzinfo=ZoneInfo("UTC"))
    columns = {
        "view": pa.array(["007", None], pa.string_view()),
        "category": pa.array(["web", None]).dictionary_encode(),
        "card": [2**62 + 1, None],
        "decimal": [Decimal("1234.10"), None],
        "short": pa.array([0.7, None], pa.float32()),
        "day": [datetime.date(2027, 1, 4), None],
        "time": [noon, None],
        "flag": [True, None],
        "tags": [["a"], None],
        "about": [{"shop": "a"}, None],
        "score": [1, 2],
    }
    table = read_table(kind(pa.table(columns)))
    assert table.text("view").tolist() == ["007", ""]
    assert table.text("category").tolist() == ["web", ""]
    assert table.ids("card").to_pylist() == [str(2**62 + 1), ""]
    np.testing.assert_array_equal(table.numbers("decimal"), [1234.1, np.nan])
    np.testing.assert_array_equal(table.numbers("short"), [0.7, np.nan])
    np.testing.assert_array_equal(table.flags("flag"), [1, np.nan])
    assert table.dates("day").astype(str).tolist() == ["2027-01-04", "NaT"]
    assert table.dates("time").astype(str).tolist() == ["2027-01-04", "NaT"]


def test_a_zoned_time_falls_on_its_own_zones_day():
    late = datetime.datetime(2027, 1, 4, 23, 30, tzinfo=ZoneInfo("America/New_York"))
    assert str(read_table(pl.DataFrame({"date": [late]})).dates("date")[0]) == "2027-01-04"


def test_categories_and_enums_are_text():
    schema = {"a": pl.Categorical, "b": pl.Enum(["y", "x"])}
    enum = duckdb.sql("select 'x'::enum('y', 'x') as b")
    frame = read_table(pl.DataFrame({"a": ["x"], "b": ["x"]}, schema))
    assert [*frame.text("a"), *frame.text("b"), *read_table(enum).text("b")] == ["x"] * 3


@each_kind
def test_a_roster(kind):
    roster = kind(pa.table({"name": ["Ana", "Ben"], "minutes": [60, 90]}))
    scenario = load_scenario({"analysts": roster, "handling_minutes": 5})
    assert [(each.name, each.minutes) for each in scenario.analysts] == [("Ana", 60), ("Ben", 90)]


def test_a_query_without_rows_keeps_its_columns():
    table = read_table(duckdb.sql("select 1 as score where false"))
    assert (len(table), table.find("score")) == (0, "score")


def test_a_relation_can_be_read_twice_and_a_spent_reader_says_so():
    query, reader = duckdb.sql("select 1 as score"), pa.table({"score": [1]}).to_reader()
    assert [len(read_table(each)) for each in (query, query, reader)] == [1, 1, 1]
    with pytest.raises(InputError, match="only once"):
        read_table(reader)


def test_a_lazy_frame_is_to_be_collected():
    lazy = pl.LazyFrame({"name": ["Ana"]})
    for read in read_table, lambda roster: load_scenario({"analysts": roster}):
        with pytest.raises(InputError, match=r"\.collect\(\)"):
            read(lazy)


def test_a_query_that_fails_is_bad_input():
    with pytest.raises(InputError, match=r"cannot be read.*abc"):
        read_table(duckdb.sql("select x::int as score from (values ('abc')) t(x)"))


CASES = pa.table(
    {"case_id": ["007", "b", "c"], "score": [0.8, 0.4, 0.1], "amount": ["$10", "$200", "$500"]}
)
# A review saves score * amount - 4: that is 4, 76 and 46.
SCENARIO = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 4},
    "capacity": {"cases": 2},
}


@each_kind
def test_a_day_is_planned_checked_and_scored(kind, tmp_path):
    planned = planner.plan(kind(CASES), SCENARIO)
    assert planned.summary["expected_saving"] == pytest.approx(76 + 46)
    planned.save(tmp_path, report=False)
    checked = planner.check(kind(pa.table({"case_id": ["007"]})), SCENARIO, cases=kind(CASES))
    assert checked.summary["expected_saving"] == pytest.approx(4)
    replanned = planner.replan(tmp_path, done=kind(pa.table({"case_id": ["007"]})))
    assert replanned.queue["case_id"].tolist() == ["b"]
    outcomes = kind(pa.table({"case_id": ["b", "c"], "outcome": [1, 0]}))
    scored = planner.results(tmp_path, outcomes=outcomes)
    assert scored.summary["realised_saving"] == pytest.approx(200 - 2 * 4)


@each_kind
def test_a_history_is_read(kind):
    history = pl.read_csv(Path(__file__).parents[1] / "data" / "bank_15000.csv").head(3000)
    fits = (planner.calibrate(each) for each in (kind(history.to_arrow()), history.to_pandas()))
    arrow, pandas = (fit.summary["calibration"] for fit in fits)
    assert arrow == pandas

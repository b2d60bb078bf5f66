import datetime as dt

import numpy as np
import pandas as pd
import pytest

from planner.core.errors import InputError
from planner.core.scope import Scope
from planner.files.case_file import load_cases, load_stored
from planner.files.id_column import stored_cells
from planner.files.scenario_file import load_scenario
from planner.files.writers import write_parquet

LIVE = {"deadline": {"minutes": 60}}
NEW_YORK = LIVE | {"timezone": "America/New_York"}


def read(settings, **columns):
    frame = pd.DataFrame(columns)
    frame = frame.assign(case_id=[f"c{n}" for n in range(len(frame))], score=0.5)
    return load_cases(frame, load_scenario(settings)).data


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("2027-01-05 21:30", "2027-01-06T02:30:00"),
        ("2027-01-06T02:30:00Z", "2027-01-06T02:30:00"),
        ("2027-01-06T02:30:00.250Z", "2027-01-06T02:30:00"),
        ("2027-01-06 08:00:00+05:30", "2027-01-06T02:30:00"),
        ("2027-01-05 23:30:00 -0300", "2027-01-06T02:30:00"),
        ("2027-01-06 02:30:00+00", "2027-01-06T02:30:00"),
        ("6 Jan 2027 2:30 AM UTC", "2027-01-06T02:30:00"),
        ("5 Jan 2027 9:30 pm", "2027-01-06T02:30:00"),
        (1799202600, "2027-01-06T02:30:00"),
        (pd.Timestamp("2027-01-06 03:30", tz="Europe/Paris"), "2027-01-06T02:30:00"),
        (pd.Timestamp("2027-01-05 21:30"), "2027-01-06T02:30:00"),
    ],
)
def test_any_spelling_gives_the_instant_and_the_local_day(written, utc):
    cases = read(NEW_YORK, date=[written])
    assert (str(cases.times[0]), str(cases.dates[0])) == (utc, "2027-01-05")


def test_without_a_zone_times_are_as_written():
    cases = read(LIVE, date=["2027-01-06T02:30:00Z", "2027-01-06 08:00:00+05:30"])
    assert cases.times.astype(str).tolist() == ["2027-01-06T02:30:00", "2027-01-06T08:00:00"]


@pytest.mark.parametrize("time", ["17:30", "5:30 PM", dt.time(17, 30), 17.5 / 24])
def test_the_time_may_be_a_column_of_its_own(time):
    cases = read(LIVE | {"columns": {"time": "at"}}, date=["2027-01-05"], at=[time])
    assert str(cases.times[0]) == "2027-01-05T17:30:00"


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        (NEW_YORK, {"date": ["2027-11-07T05:30:00Z", "2027-11-07T06:30:00Z"]}),
        (LIVE, {"date": ["13/01/2027 00:00", "02/01/2027 17:00"]}),
        (
            NEW_YORK | {"columns": {"time": "at"}},
            {"date": ["2027-01-06"] * 2, "at": ["02:30Z", "02:30"]},
        ),
    ],
)
def test_stored_cases_keep_their_times(settings, columns, tmp_path):
    cases = read(settings, **columns)
    write_parquet(stored_cells(cases), tmp_path / "cases.parquet")
    again = load_stored(tmp_path / "cases.parquet", load_scenario(settings))
    assert len(set(cases.times)) == 2
    assert (again.times == cases.times).all() and (again.dates == cases.dates).all()


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        (LIVE, {"amount": [1]}, "no time of day, which deadline needs"),
        (LIVE, {"date": ["2027-01-05"]}, "no time of day"),
        (LIVE, {"date": pd.to_datetime(["2027-01-05", "2027-01-05"])}, "no time of day"),
        (LIVE, {"date": ["2027-01-05 00:00:00", "2027-01-06 00:00:00"]}, "no time of day"),
        (LIVE, {"date": ["2027-01-05 10:00", "2027-01-06"]}, "'2027-01-06' has no time of day"),
        (LIVE, {"date": ["2027-01-05 10:00", "2027-01-06 25:61"]}, "25:61' .* no time of day"),
        (LIVE | {"columns": {"time": "at"}}, {"date": ["2027-01-05"], "at": [""]}, "no time of"),
        (LIVE | {"columns": {"time": "at"}}, {"date": ["2027-01-05"]}, "no column 'at'"),
        (NEW_YORK, {"date": ["2027-01-05 10:00 CST"]}, "names its zone by letters"),
        ({"costs": {"miss": "hour"}}, {"date": ["2027-01-05"]}, "which costs.miss needs"),
        ({"timezone": "Europe/Pariss"}, {}, "Europe/Paris'"),
        (LIVE | {"backlog": {"days": 1}}, {}, "both say how long a case can wait"),
    ],
)
def test_missing_or_unclear_times_are_refused(settings, columns, message):
    with pytest.raises(InputError, match=message):
        read(settings, **columns)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("hour", [21, 7]),
        ("weekday", [4, 5]),
        ("1 if weekday in ['sat', 'sun'] else 0", [0, 1]),
        ("1 if date < '2027-01-08 22:00' else 0", [1, 0]),
    ],
)
def test_formulas_read_the_local_clock(formula, expected):
    settings = NEW_YORK | {"costs": {"miss": formula}}
    cases = read(settings, date=["2027-01-09T02:30:00Z", "2027-01-09T12:00:00Z"])
    scenario = load_scenario(settings)
    assert Scope(cases, scenario).number(scenario.costs.miss, "").tolist() == expected
    assert not cases.warnings


def test_a_column_called_hour_is_still_that_column():
    cases = read({"costs": {"miss": "hour"}}, date=["2027-01-05"], hour=[99])
    assert cases.times is None and np.concatenate(list(cases.columns.values())).tolist() == [99]


def test_new_cases_need_no_actual_minutes():
    assert len(read(LIVE | {"actual_minutes": "taken"}, date=["2027-01-05 10:00"])) == 1

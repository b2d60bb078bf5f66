import datetime as dt
import operator
from random import Random

import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scope import Scope
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario

SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def read(where, prefix="c", **columns):
    scenario = load_scenario({"rules": [{"where": where, "review": "all"}]})
    frame = pd.DataFrame(columns)
    frame = frame.assign(case_id=[f"{prefix}{n:02}" for n in range(len(frame))], score=0.5)
    return load_cases(frame, scenario).data, scenario


def holds(cases, scenario):
    return Scope(cases, scenario).condition(scenario.rules[0].where, "where").tolist()


def test_only_the_case_due_soon_is_reviewed(fault):
    fault("date-column")
    assert planner.plan("cases.csv", "scenario.yaml").queue["case_id"].tolist() == ["soon"]


def counted_days(time):
    return f"{(time - dt.datetime(1899, 12, 30)) / dt.timedelta(days=1):.8f}"


@pytest.mark.parametrize(
    "write",
    [
        lambda time: time,
        str,
        lambda time: pd.Timestamp(time, tz="Asia/Tokyo"),
        lambda time: f"{time:%Y-%m-%dT%H:%M:%S}+09:00",
        lambda time: f"{time:%d/%m/%Y %H:%M}",
        lambda time: f"{time:%m/%d/%Y %I:%M %p}",
        lambda time: f"{time:%Y%m%d%H%M%S}",
        lambda time: int(time.replace(tzinfo=dt.UTC).timestamp()),
        counted_days,
    ],
)
def test_times_compare_as_python_compares_them(write):
    random, noon = Random(1), dt.datetime(2027, 1, 31, 12, 30)
    times = [noon + dt.timedelta(hours=h) for h in (0, -12, 11, *random.sample(range(-50, 50), 9))]
    due = list(map(write, times))
    for sign, compare in SIGNS.items():
        by_day = [compare(time.date(), noon.date()) for time in times]
        assert holds(*read(f"due {sign} '2027-01-31'", due=due)) == by_day
        exactly = [compare(noon, time) for time in times]
        assert holds(*read(f"'2027-01-31 12:30' {sign} due", due=due)) == exactly


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("due in ['2027-01-25', '2027-2-3']", [True, False, True]),
        ("due not in ['25 Jan 2027']", [False, True, True]),
        ("not blank(due) and due <= '31/01/2027'", [True, False, False]),
        ("due == 'N/A' or '2027-02-01' < due < '2027-03-01'", [False, True, True]),
        ("paid == due", [True, False, False]),
        ("not blank(due) and paid <= due", [True, False, False]),
        ("date > '2027-01-25 09:00'", [False, True, True]),
        ("date < paid", [True, False, True]),
    ],
)
def test_dates_in_any_form_and_in_any_subset(where, expected):
    cases, scenario = read(
        where,
        due=["25/01/2027", "N/A", "03/02/2027"],
        paid=["2027-01-25 14:00", "2027-01-25 10:00", "2027-02-04 08:00"],
        date=["2027-01-25 08:00", "2027-01-25 11:00", "2027-01-26 08:00"],
    )
    assert holds(cases, scenario) == expected
    for row in range(3):
        alone = load_cases(cases.own_cells.iloc[[row]], scenario).data
        assert holds(alone, scenario) == [expected[row]]


def test_a_file_of_blanks_joins_one_of_dates():
    where = "blank(a) or a < b"
    dated, scenario = read(where, a=["2027-01-02"], b=["2027-01-01"])
    blank, _ = read(where, "d", a=[""], b=[""])
    assert holds(Cases.joined([dated, blank]), scenario) == [False, True]
    assert np.isnat(Cases.joined([blank, dated]).columns[next(iter(dated.columns))][1])


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("due < '03/04/2027'", "either of two dates"),
        ("due == '31/01/27'", "year first"),
        ("due < '2027-02-30'", "cannot be read as a date"),
        ("due < '2027-01-31T10:00+01:00'", "without a zone"),
        ("due < 2027-01-31", "Write '2027-01-31'"),
        ("due < '20270131'", "Write a whole date"),
        ("due < '2027-02'", "Write a whole date"),
        ("due < amount", "'amount' is compared with dates"),
        ("due < '2027-01-31'", "row 1.*'due' is blank"),
    ],
)
def test_what_cannot_be_compared_stops(where, message):
    with pytest.raises(InputError, match=message):
        holds(*read(where, due=["25/01/2027", ""], amount=[1, 2]))


def test_codes_stay_text_and_order_ignores_letter_case():
    assert holds(*read("code == '20-01-05'", code=["20-01-05", "40-47-84"])) == [True, False]
    for sign, compare in SIGNS.items():
        expected = [compare(grade, "b") for grade in "abbc"]
        assert holds(*read(f"grade {sign} 'B'", grade=list("abBC"))) == expected

import pytest

import planner
from tests.small_days import MON, PLAIN, TUE, cases

BACKLOG = PLAIN | {"backlog": {"days": 2}}


def dated(rows_by_day):
    dates = [day for day, rows in rows_by_day.items() for _ in range(rows)]
    return cases({f"c{row}": 10 for row in range(len(dates))}, date=dates)


@pytest.mark.parametrize("command", [planner.plan, planner.staffing])
def test_a_mistyped_date_does_not_become_today(fault, command):
    fault("stray-date")
    with pytest.raises(planner.InputError, match=r"row 4 \(case 'typo'\).*`date`"):
        command("cases.csv", "scenario.yaml")


def test_with_a_date_the_stray_row_is_counted(fault):
    fault("stray-date")
    rows = planner.plan("cases.csv", "scenario.yaml", date=MON).summary["rows"]
    assert rows == {"read": 3, "decided": 2, "left_out": {"later_day": 1}}


@pytest.mark.parametrize(
    "strays",
    [
        {"2027-01-21": 1},
        {"2027-02-11": 3},
        {"2027-11-01": 1, "2072-01-11": 1},
        {"2026-01-11": 1, "2028-01-11": 1},
    ],
)
def test_other_slips_stop_too(strays):
    with pytest.raises(planner.InputError, match=f"which end on {MON}"):
        planner.plan(dated({MON: 10} | strays), BACKLOG)


def test_a_carried_day_is_what_a_lone_arrival_is_judged_against(saved):
    folder = saved(planner.plan(dated({MON: 3}), BACKLOG))
    with pytest.raises(planner.InputError, match=r"'typo'.*`date`"):
        planner.plan(cases({"typo": 1}, date="2027-12-01"), carry=folder)


@pytest.mark.parametrize(
    "days",
    [
        {"2027-01-08": 20, MON: 1},
        {"2027-03-25": 20, "2027-03-30": 1},
        {"2027-02-05": 20, "2027-02-15": 1},
        {"2026-12-18": 20, "2027-01-04": 1},
        {"2026-01-11": 1, MON: 20, TUE: 1},
        {"2026-10-01": 20, MON: 15},
        {"2026-10-01": 9, "2026-11-01": 9, "2026-12-01": 9, "2027-01-01": 1},
    ],
)
def test_weekends_holidays_and_batches_are_ordinary(days):
    assert planner.plan(dated(days), BACKLOG).summary["date"] == max(days)

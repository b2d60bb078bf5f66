"""One team for many days, with and without a deadline. The figures are worked on paper."""

import json

import numpy as np
import pandas as pd
import pytest

import planner
from planner.commands.staffing.period import TeamOutcome
from planner.commands.staffing.teams import at_least

MONDAY = pd.Timestamp("2027-03-01")
BASE = {"probability": "score", "costs": {"miss": "amount"}, "handling_minutes": 60}
ANALYST = {"name": "analyst", "cases": 2, "daily_cost": 60}


def history(*days):
    rows = [(MONDAY + pd.Timedelta(days=n), amount) for n, day in enumerate(days) for amount in day]
    cases = pd.DataFrame(rows, columns=["date", "amount"])
    return cases.assign(case_id=cases.index, score=1.0)


def study(cases, scenario, **options):
    result = planner.staffing(cases, BASE | scenario, **options)
    json.dumps(result.summary, allow_nan=False)
    assert result.page.answer and result.page.evidence()
    return result


def test_one_team_serves_a_quiet_day_and_a_busy_one():
    result = study(history([50, 50], [90, 90, 80, 80, 50, 50]), {"analysts": [ANALYST]})
    assert result.staffing.expected_saving.tolist() == [0, 140, 220, 270]
    assert (result.days, result.best_team.counts) == (2, {"analyst": 2})


def test_wages_are_paid_for_the_days_worked():
    mondays = ANALYST | {"cases": {"mon": 2}}
    result = study(history([50, 50], [90]), {"analysts": [mondays]})
    assert (result.today.expected_saving, result.today.wages) == (50, 30)


def test_a_backlog_carries_work_from_day_to_day():
    scenario = {"analysts": [ANALYST], "backlog": {"days": 1}}
    result = study(history([90, 90, 90], [90], [90], [90]), scenario)
    assert (result.days, result.today.expected_saving, result.best_team.current) == (4, 135, True)


def test_a_long_history_is_sampled_and_says_so():
    result = study(history(*[[50]] * 70), {"capacity": {"cases": 1}})
    assert (result.days, result.rows.left_out) == (35, {"not_sampled": 35})


def test_a_history_with_labels_is_its_own_calibration():
    cases = history(*[[100] * 10] * 2).assign(score=[3, 7] * 10, label=[0, 0, 0, 1] * 5)
    result = study(cases, {"probability": None, "capacity": {"cases": 10}})
    assert result.today.expected_saving == pytest.approx(250, rel=0.15)
    assert any("same cases" in warning for warning in result.warnings)


def test_growth_is_the_same_as_a_file_with_more_cases():
    scenario = {"analysts": [ANALYST]}
    grown = study(history([90, 80], [70]), scenario, growth="100%")
    assert grown.teams.equals(study(history([90, 90, 80, 80], [70, 70]), scenario).teams)


def test_under_a_deadline_it_staffs_each_shift_and_prices_the_empty_hours():
    """Each day has two orders at 10:00, and one each at 03:00 and 20:00. None can wait."""
    cases = history(*[[500, 400, 300, 5]] * 4)
    cases["date"] += pd.to_timedelta([10, 10, 3, 20] * 4, "h")
    day = {"name": "day", "shift": "09:00-17:00", "daily_cost": 80}
    result = study(cases, {"deadline": {"minutes": 60}, "analysts": [day]})
    assert (result.best_team.counts, result.best_team.net_saving) == ({"day": 2}, 740)
    assert (result.margins[0].worth, result.margins[0].pays) == (400, True)
    hours = result.hours.set_index("hour")
    assert hours.index.tolist() == [*range(9), *range(17, 24)]
    assert hours.loc[[3, 20], ["worth", "daily_cost"]].to_numpy().tolist() == [[300, 10], [5, 10]]
    assert hours.index[hours["pays"]].tolist() == [3]
    assert [(each.shift, each.net) for each in result.new_shifts] == [
        ("03:00-04:00", 290),
        ("01:00-09:00", 220),
        ("17:00-01:00", -75),
    ]


@pytest.mark.parametrize(("cost", "pays"), [(20, True), (150, None), (400, False)])
def test_under_a_deadline_a_worth_has_the_interval_of_its_days(cost, pays):
    """A second person saves 100, 200, 300 and 200. Student's quantile for four days is 3.182."""
    cases = history(*[[500, second] for second in (100, 200, 300, 200)])
    cases["date"] += pd.Timedelta(hours=10)
    day = {"name": "day", "shift": "00:00-24:00", "daily_cost": cost}
    scenario = {"deadline": {"minutes": 60}, "analysts": [day]}
    hire, reach = study(cases, scenario).margins[0], 3.182 * (20_000 / 3 / 4) ** 0.5
    assert (hire.low, hire.high) == pytest.approx((200 - reach, 200 + reach), rel=1e-3)
    assert hire.pays is pays
    alone = study(cases[:2], scenario).margins[0]
    assert (alone.worth, alone.low, alone.pays) == (100, None, None)


def test_a_hire_whom_luck_puts_behind_is_worth_nothing_and_no_less():
    today = TeamOutcome(100, None, 9, 0, (0, 0), by_day=np.array([100.0, 100.0, 100.0]))
    unlucky = today._replace(saving=90, by_day=np.array([89.0, 90.0, 91.0]))
    hire = at_least(unlucky, today).worth_over(today, 60, only_adds=True)
    assert (hire.worth, hire.low, hire.high, hire.net, hire.pays) == (0, 0, 0, -60, False)
    short = today._replace(shortfall=1, distance=(1, 0))
    assert at_least(unlucky, short).worth_over(short, 60, only_adds=True).worth == -10


def test_the_answer_leads_with_empty_hours_that_pay():
    cases = history([500], [500], [500])
    cases["date"] += pd.Timedelta(hours=20)
    day = {"name": "day", "shift": "00:00-20:00", "daily_cost": 200}
    answer = study(cases, {"deadline": {"minutes": 60}, "analysts": [day]}).page.answer
    assert answer.startswith("Cover 20:00-21:00 first: one more person then is worth 500 a day")


def test_a_team_of_nobody_does_not_keep_the_rules_by_putting_every_case_off():
    rules = [{"name": "every", "where": "amount > 0", "review": "all"}]
    scenario = {"analysts": [ANALYST | {"daily_cost": 500}], "backlog": {"days": 1}, "rules": rules}
    result = study(history([90], [90], [90], [90]), scenario)
    assert result.staffing.shortfall.tolist()[:2] == [1, 0]
    assert result.best_team.counts == {"analyst": 1}

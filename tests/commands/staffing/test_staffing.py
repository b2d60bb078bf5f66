import itertools
import json

import numpy as np
import pandas as pd
import pytest

import planner
from planner.commands.staffing.ceiling import lowest_at
from planner.commands.staffing.period import StaffedPeriod
from planner.commands.staffing.teams import TeamPlanner
from planner.files.case_file import load_cases
from planner.replay.day import Day
from planner.solver.model import Settings

SAVINGS = [100, 90, 80, 70, 30, 20, 10, 5]
CASES = pd.DataFrame({"case_id": list("abcdefgh"), "score": 1.0, "amount": SAVINGS})
BASE = {"probability": "score", "costs": {"miss": "amount"}, "handling_minutes": 60}


def study(cases=CASES, **scenario):
    result = planner.staffing(cases, BASE | scenario)
    json.dumps(result.summary, allow_nan=False)
    assert result.page.answer and result.page.evidence()
    return result


def test_one_role_on_paper():
    result = study(analysts=[{"name": "analyst", "minutes": 120, "daily_cost": 60}])
    assert result.staffing["count"].tolist() == [0, 1, 2, 3]
    assert result.staffing.expected_saving.tolist() == [0, 190, 340, 390]
    hire, overtime = result.summary["marginal"]
    assert (hire["worth"], hire["net"], hire["pays"]) == (150, 90, True)
    assert (overtime["change"], overtime["worth"]) == ("overtime", 80)
    best = result.summary["best_team"]
    assert (best["counts"], best["net_saving"], best["gain"]) == ({"analyst": 2}, 220, 90)


def test_overtime_is_for_one_person_and_may_fit_nothing():
    analysts = [{"name": "analyst", "count": 2, "minutes": 120}]
    assert study(analysts=analysts).summary["marginal"][1]["worth"] == 30
    assert study(analysts=analysts, handling_minutes=100).summary["marginal"][1]["worth"] == 0


def test_the_best_team_can_be_far_from_today():
    cases = pd.DataFrame({"case_id": range(200), "score": 1.0, "amount": np.arange(200) + 0.5})
    result = study(cases, analysts=[{"name": "analyst", "cases": 4, "daily_cost": 250}])
    # The nth analyst saves 808 - 16 n.
    assert result.summary["best_team"]["analysts"] == 34


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_two_roles_agree_with_planning_for_every_team(seed):
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame({"case_id": range(16), "score": rng.random(16)})
    cases["amount"] = rng.lognormal(5, 1, 16)
    senior = {"name": "senior", "cases": 4, "daily_cost": 130}
    junior = {"name": "junior", "cases": 3, "daily_cost": 50, "handles": "amount < 200"}

    def net(seniors, juniors):
        analysts = [senior | {"count": seniors}, junior | {"count": juniors}]
        saving = planner.plan(cases, BASE | {"analysts": analysts}).summary["expected_saving"]
        return saving - 130 * seniors - 50 * juniors

    best = max(itertools.starmap(net, itertools.product(range(5), repeat=2)))
    found = study(cases, analysts=[senior, junior]).summary["best_team"]
    assert found["net_saving"] == pytest.approx(best, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_team_saves_more_than_the_ceiling_from_another(seed):
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame({"case_id": range(30), "score": rng.random(30)})
    cases["amount"] = rng.lognormal(5, 1, 30)
    terms = {
        "handling_minutes": "5 + amount / 100",
        "capacity": {"cases": 14},
        "rules": [{"where": "amount < 80", "at_least": seed}],
        "analysts": [
            {"name": "senior", "minutes": 40, "speed": 1.5},
            {"name": "junior", "minutes": 30, "cases": 4, "handles": "amount < 200"},
        ],
    }
    scenario = planner.load_scenario(BASE | terms)
    teams = TeamPlanner(
        StaffedPeriod.of(Day(load_cases(cases, scenario).data, scenario), Settings())
    )
    for team in itertools.product(range(3), repeat=2):
        teams.outcome(team)
    for (team, outcome), other in itertools.product(teams.tried.items(), teams.tried.values()):
        assert outcome.shortfall or outcome.saving <= lowest_at([other.ceiling], team) + 1e-6
    assert lowest_at([teams.tried[1, 1].ceiling], (1, 1)) < 1.1 * teams.tried[1, 1].saving


def test_the_rules_come_before_wages():
    analysts = [{"name": "analyst", "cases": 2, "daily_cost": 1000}]
    summary = study(analysts=analysts, rules=[{"at_least": 5}]).summary
    assert (summary["shortfall"], summary["marginal"][0]["shortfall_removed"]) == (3, 2)
    assert (summary["best_team"]["analysts"], summary["best_team"]["shortfall"]) == (3, 0)


def test_with_no_roster_the_team_capacity_varies():
    result = study(capacity={"cases": 4})
    assert result.staffing.expected_saving.tolist() == [0, *np.cumsum(SAVINGS)]
    assert [margin["worth"] for margin in result.summary["marginal"]] == [30]
    assert result.summary["best_team"] is None


def test_a_role_that_is_off_today_is_left_alone():
    analysts = [
        {"name": "weekday", "cases": {"mon": 2}, "daily_cost": 60},
        {"name": "weekend", "cases": {"sat": 2}, "daily_cost": 60},
    ]
    best = study(CASES.assign(date="2026-03-02"), analysts=analysts).summary["best_team"]
    assert (best["counts"], best["wages"]) == ({"weekday": 2, "weekend": 1}, 120)


def test_unlimited_capacity_has_no_team_to_size():
    with pytest.raises(planner.InputError, match="no team to size"):
        planner.staffing(CASES, BASE)


@pytest.mark.parametrize(("absent", "saving", "worth"), [("a-1", 190, 150), ("a", 0, 190)])
def test_those_who_are_away_are_off_the_team(absent, saving, worth):
    scenario = BASE | {"analysts": [{"name": "a", "count": 2, "minutes": 120}]}
    summary = planner.staffing(CASES, scenario, absent=[absent]).summary
    assert (summary["expected_saving"], summary["marginal"][0]["worth"]) == (saving, worth)
    assert summary["absent"] == [absent]
    with pytest.raises(planner.InputError, match="no analyst is called 'b'"):
        planner.staffing(CASES, scenario, absent=["b"])


@pytest.mark.parametrize("unit", ["cases", "minutes"])
def test_the_first_review_of_a_team_with_no_capacity_is_worth_most(unit):
    [margin] = study(capacity={unit: 0}).summary["marginal"]
    assert (margin["worth"], margin["low"], margin["high"]) == (100, 100, 100)


def test_a_day_on_which_the_team_is_closed_is_refused():
    with pytest.raises(planner.InputError, match="Nobody works on 2026-03-03"):
        study(CASES.assign(date="2026-03-03"), capacity={"cases": {"mon": 2}})

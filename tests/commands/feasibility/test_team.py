"""The team that is reported works, and no smaller one does."""

import itertools

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples


def random_question(seed):
    """Each review takes 10 minutes at speed 1, and a role handles the kinds that it lists."""
    rng = np.random.default_rng(seed)
    size = rng.integers(4, 40)
    dates = rng.choice(["2026-03-02", "2026-03-03", "2026-03-04"], size)
    cases = pd.DataFrame({"date": dates, "score": 1, "kind": rng.integers(3, size=size)})
    roles = [
        {
            "kinds": {own, *rng.integers(3, size=1).tolist()},
            "count": int(rng.integers(3)),
            "minutes": int(rng.integers(12, 40)),
            "speed": int(rng.integers(1, 3)),
        }
        for own in range(3)
    ]
    return cases, roles


def days_that_fail(by_day, roles, team):
    """Hall's theorem: no set of kinds may have more cases than those who handle them can do."""
    each = [role["minutes"] * role["speed"] // 10 for role in roles]
    sets = [set(kinds) for size in (1, 2, 3) for kinds in itertools.combinations(range(3), size)]
    room = [
        sum(
            n * own for n, own, role in zip(team, each, roles, strict=True) if role["kinds"] & kinds
        )
        for kinds in sets
    ]
    return sum(
        any(sum(day[kind] for kind in kinds) > most for kinds, most in zip(sets, room, strict=True))
        for day in by_day
    )


@pytest.mark.parametrize("seed", range(16))
def test_no_smaller_team_works(seed):
    cases, roles = random_question(seed)
    analysts = [
        {key: role[key] for key in ("count", "minutes", "speed")}
        | {"name": f"r{at}", "handles": " or ".join(f"kind == {kind}" for kind in role["kinds"])}
        for at, role in enumerate(roles)
    ]
    by_day = [np.bincount(day.kind, minlength=3).tolist() for _, day in cases.groupby("date")]
    spare = int(seed % 4 == 0 and len(by_day) == 3)
    scenario = {"analysts": analysts, "handling_minutes": 10}
    result = planner.feasibility(cases, scenario, threshold=1, fit=0.6 if spare else 1)
    summary, today = result.summary, [role["count"] for role in roles]

    def works(team):
        return days_that_fail(by_day, roles, team) <= spare

    assert summary["feasible"] is works(today)
    choices = (range(n + 1) if works(today) else range(n, n + 9) for n in today)
    fewest = min(sum(team) for team in itertools.product(*choices) if works(team))
    assert works(summary["team_needed"].values())
    assert (summary["analysts_needed"], summary["team_proven"]) == (fewest, True)


def test_the_example_gives_one_head_count_and_one_load():
    def check(**team):
        counts = {f"analysts.{role}.count": count for role, count in team.items()}
        files = examples.CARD_CASES, examples.CARD_SCENARIO
        overrides = counts | {"probability": None}
        return planner.feasibility(*files, threshold=0.3, overrides=overrides).summary

    summary = check()
    added = summary["ways_out"]["add_analysts"]
    assert summary["analysts_needed"] == added["analysts"] == summary["analysts"] + added["added"]
    assert check(**added["team"])["feasible"]
    # Seniors do most, and one fewer leaves too few minutes even if they could be pooled.
    assert (added["added"] - 1) * 240 * 1.25 + 720 < summary["minutes_per_day"]
    assert summary["minutes_per_day"] / 720 == pytest.approx(summary["highest_load"])


def test_with_a_backlog_the_team_need_not_clear_the_worst_day():
    dates = ["2026-03-02"] * 12 + ["2026-03-03"]
    scenario = {"analysts": [{"name": "analyst", "cases": 2}], "backlog": {"days": 2}}
    summary = planner.feasibility(pd.DataFrame({"date": dates, "score": 1}), scenario, threshold=1)
    assert (summary.summary["feasible"], summary.summary["analysts_needed"]) == (False, 2)

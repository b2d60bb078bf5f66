"""With a backlog, hindsight is a ceiling over every order of work."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import planner
from planner.replay.walk_forward import schedule
from tests.histories import STATED, simulated, table

TEAM = [
    {"name": "senior", "minutes": 10, "review_cost": 8},
    {"name": "junior", "minutes": 12, "cases": 1, "speed": 0.75, "catch_rate": 0.8},
]
SCENARIO = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 5},
    "handling_minutes": "effort",
    "analysts": TEAM,
    "backlog": {"days": "wait", "decay": 0.1},
    "rules": [{"where": "amount > 150", "at_most": 1}],
}


def ceiling(history, scenario, **options):
    scores = planner.backtest(history, scenario, **options).scores
    savings = {name: score.realised_saving for name, score in scores.items()}
    assert savings["hindsight"] >= max(savings.values()) - 1e-6
    return savings["hindsight"]


def test_a_large_case_waits_so_that_an_urgent_one_is_caught_too():
    folder = Path(__file__).parents[2] / "data/faults/backlog-hindsight"
    assert ceiling(folder / "history.csv", folder / "scenario.yaml", start="2027-01-11") == 99 + 89


def by_brute_force(cases):
    """Each case is (day, amount, effort, wait), and days run from 2 to 3."""

    def saving(choices):
        made = [(*choice, case) for choice, case in zip(choices, cases, strict=True) if choice]
        for day in 2, 3:
            senior, junior = ([c for d, a, c in made if (d, a) == (day, who)] for who in (0, 1))
            large = sum(case[1] > 150 for case in senior + junior)
            minutes = [sum(case[2] for case in own) for own in (senior, junior)]
            if minutes[0] > 10 or minutes[1] > 9 or len(junior) > 1 or large > 1:
                return 0
        return sum(c[1] * 0.9 ** (d - c[0]) * (1, 0.8)[a] - (8, 5)[a] for d, a, c in made)

    days = (range(day, min(day + wait, 3) + 1) for day, _, _, wait in cases)
    return max(map(saving, product(*([None, *product(own, (0, 1))] for own in days))))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_it_matches_brute_force_and_is_never_below_it_when_relaxed(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    numbers = rng.integers([20, 3, 0], [300, 11, 2], (6, 3)).tolist()
    cases = [(day, *rest) for day, rest in zip([2, 2, 2, 2, 2, 3], numbers, strict=True)]
    rows = [(f"c{n}", rng.random(), 1, *case) for n, case in enumerate([(1, 50, 3, 0), *cases])]
    history = table(rows, "case_id score label date amount effort wait")
    best = by_brute_force(cases)
    assert ceiling(history, SCENARIO) == pytest.approx(best)
    for limit in "_MOST_WHOLE", "_MOST_UNPOOLED":
        monkeypatch.setattr(schedule, limit, 0)
        assert best - 1e-6 <= ceiling(history, SCENARIO) <= 1.3 * best


@pytest.mark.parametrize(
    "extra",
    [
        {"auto_block": "amount < 30", "costs": {"miss": "amount", "false_block": 4}},
        {"bundle": {"by": "customer", "extra_minutes": 0.2}, "capacity": {"minutes": 12}},
        {"rules": [{"where": "amount > 200", "review": "all"}], "audit": {"share": 0.2}},
        {"capacity": {"cases": 0}},
    ],
)
def test_no_policy_is_above_it(extra):
    history = simulated(days=6, per_day=30).assign(customer=np.arange(180) // 3)
    scenario = STATED | {"backlog": {"days": 2, "decay": 0.1}, "handling_minutes": 3} | extra
    tested = history[history.date >= "2026-03-05"]
    assert ceiling(history, scenario) <= (tested.amount * tested.label).sum()


def test_the_plan_is_never_expected_to_beat_hindsight():
    folder = Path(__file__).parents[2] / "data/faults/backlog-hindsight"
    result = planner.backtest(folder / "history.csv", folder / "scenario.yaml", start="2027-01-11")
    lead = result.versus["hindsight"]
    assert lead.interval.low <= lead.difference <= lead.interval.high < 0
    assert lead.interval.verdict == "worse"

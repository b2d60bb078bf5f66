"""Days too large for brute force, against an integer program that shares no code with ours."""

import time

import numpy as np
import pytest

import planner
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Settings
from planner.solver.pricing import scan
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.solve import solve
from tests.oracle import Oracle, assignment_of
from tests.random_days import keyed_by_part, overloaded_day, random_day
from tests.solver.enumeration import best_by_enumeration, random_model, table_model
from tests.solver.reference import reference_plan

TWISTS = [
    lambda cases: cases,
    lambda cases: cases.assign(amount=cases["amount"].mask(cases.index == 3, 1e13)),
    lambda cases: cases.assign(
        effort=cases["effort"] * np.resize([1, 0, 1e-6, 1, 1e6], len(cases))
    ),
    lambda cases: cases.round({"amount": -2, "score": 1, "effort": -1}),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(32))
def test_no_plan_beats_what_is_proven_and_row_order_is_of_no_account(seed, saved):
    cases, scenario = (random_day if seed < 24 else overloaded_day)(seed, size=40)
    cases = TWISTS[seed % len(TWISTS)](cases)
    result = planner.plan(cases, scenario)
    oracle = Oracle(keyed_by_part(cases, saved(result)), scenario)
    oracle.check(result)
    rival, most_work = reference_plan(oracle)
    assert oracle.fits(rival)
    assert result.summary["status"] in ("optimal", "within_gap", "short")
    assert result.summary["rules_met"] == (not oracle.shortfall(rival))
    plan = assignment_of(result)
    assert oracle.work(plan) >= oracle.enough(most_work, oracle.work(oracle.cases))
    # The plan may have been held to a little more work, where the most is only bounded.
    if oracle.work(rival) >= min(oracle.work(plan), 0.992 * most_work):
        assert oracle.quota_shortfall(plan) == oracle.quota_shortfall(rival)
        saving = oracle.total_saving(rival)
        assert result.summary["saving_bound"] >= saving - 1e-9 * abs(saving)
    assert assignment_of(planner.plan(cases[::-1], scenario)) == plan


def test_a_path_that_rounding_throws_off_still_gives_prices(monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(np.linalg, "solve", singular)
    for model in map(random_model, range(10)):
        solution, (shortfall, gain) = solve(model, Settings()), best_by_enumeration(model)
        assert assess(model, solution.analyst_of).shortfall == shortfall
        assert solution.bound >= gain - 1e-9 * abs(gain)


def test_half_cases_in_separate_markets_do_not_add_up_to_one(monkeypatch):
    """Each analyst has their own 6-minute cases, and time for 10 1/2 and a little more."""
    monkeypatch.setattr("planner.solver.solve.close", lambda best: None)
    gain = np.where(np.arange(40) % 2 == [[0], [1]], 1.0, -np.inf)
    limits = [Limit(f"minutes {k}", upper=63.5, analyst=k) for k in range(2)]
    rule = Limit("all", lower=40, counts=np.ones(40, dtype=bool), kind="rule")
    model = table_model(gain, 6 + np.arange(40) / 1000, [*limits, rule])
    solution = solve(model, Settings())
    assert (solution.status, assess(model, solution.analyst_of).shortfall) == ("short", 20)


@pytest.mark.parametrize("seed", range(30))
def test_a_scan_that_the_deadline_cuts_still_bounds_every_plan(seed, monkeypatch):
    monkeypatch.setattr(scan, "_BLOCK", 1)
    model = random_model(seed)
    rows, (shortfall, gain) = Rows.of(model), best_by_enumeration(model)
    size = abs(gain) or 1.0
    prices = Prices(size * np.random.default_rng(seed).uniform(0, 0.1, len(rows.room)), size)
    whole, cut = (scan.scan(model, rows, prices, end) for end in (np.inf, time.monotonic() - 1))
    assert cut.bound >= whole.bound - 1e-12 * size
    assert whole.bound + prices.penalty * shortfall >= gain - 1e-12 * size

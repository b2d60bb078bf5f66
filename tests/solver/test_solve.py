import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks.shapes import draw_shape
from planner.core.arrays import NOBODY
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Settings, relative_gap
from planner.solver.solve import solve
from tests.solver.enumeration import (
    best_by_enumeration,
    crowded_model,
    random_model,
    table_model,
    worked_knapsack,
)

DEFAULTS = Settings()


def taken(solution):
    return np.flatnonzero(solution.analyst_of != NOBODY).tolist()


def cases(count, upper, analyst=None):
    return Limit("cases", upper=upper, counts=np.broadcast_to(1, count), analyst=analyst)


@pytest.mark.parametrize("seed", range(1000, 1100))
def test_small_models_are_solved_exactly(seed):
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    solution = solve(model, DEFAULTS)
    choice = assess(model, solution.analyst_of)
    assert choice.fits
    assert choice.shortfall == shortfall
    assert solution.gain == choice.gain == pytest.approx(gain, rel=1e-9, abs=1e-20)
    assert solution.bound >= gain - 1e-12 * abs(gain)
    assert solution.status == ("short" if shortfall else "optimal")


@pytest.mark.parametrize("seed", range(200))
def test_the_steps_before_closing_keep_the_limits_and_prove_only_what_is_true(seed, monkeypatch):
    monkeypatch.setattr("planner.solver.solve.close", lambda best: None)
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    solution = solve(model, DEFAULTS)
    choice = assess(model, solution.analyst_of)
    assert choice.fits
    assert solution.bound >= gain - 1e-12 * abs(gain)
    assert solution.status != "short" or choice.shortfall == shortfall > 0


def test_a_search_that_is_cut_short_still_bounds_the_optimum():
    fell_short = 0
    for model in map(random_model, range(60)):
        _, gain = best_by_enumeration(model)
        solution = solve(model, Settings(time_limit=0))
        assert solution.bound >= gain - 1e-12 * abs(gain)
        fell_short += solution.gain < gain - 1e-9 * abs(gain)
    assert fell_short, "a plan that is already the best puts no bound to the test"


@pytest.mark.parametrize("scale", [1, 1e-12, 1e6])
def test_one_huge_saving_does_not_hide_the_rest(scale):
    solution = solve(worked_knapsack(scale), DEFAULTS)
    assert taken(solution) == [0, 1, 2, 4, 5, 6]  # Item 7 would do as well as item 5, but is later.
    assert solution.gain == pytest.approx(10_000_250 * scale, rel=1e-12)
    assert solution.status == "optimal"


@pytest.mark.parametrize(
    ("minutes", "capacity", "reviews"),
    [([30.0000004] * 2, 60, 1), ([30.0000004, 30], 60, 1), ([0.1, 0.2], 0.3, 2), ([0, 5], 0, 1)],
)
def test_capacity_is_kept_to_the_last_digit(minutes, capacity, reviews):
    model = table_model([1, 1], minutes, [Limit("minutes", upper=capacity)])
    assert len(taken(solve(model, DEFAULTS))) == reviews


@pytest.mark.parametrize("analysts", [1, 3])
@pytest.mark.parametrize("gains", [[], [0, 0], [-1, -math.inf]])
def test_with_nothing_to_gain_nothing_is_taken(gains, analysts):
    model = table_model([gains] * analysts, 1, [Limit("minutes", upper=9)])
    solution = solve(model, DEFAULTS)
    assert (taken(solution), solution.bound, solution.status) == ([], 0, "optimal")


def test_without_limits_each_item_goes_to_its_best_analyst():
    gain = np.random.default_rng(0).normal(size=(4, 900))
    solution = solve(table_model(gain, 1, []), DEFAULTS)
    assert (solution.analyst_of == np.where(gain.max(0) > 0, gain.argmax(0), NOBODY)).all()


@pytest.mark.parametrize("analysts", [1, 2, 5])
@pytest.mark.parametrize("timed", [False, True])
def test_ties_go_to_the_earlier_items(analysts, timed):
    limits = [
        Limit("minutes", upper=11, analyst=k) if timed else cases(300, 2, k)
        for k in range(analysts)
    ]
    solution = solve(table_model(np.ones((analysts, 300)), 5, limits), DEFAULTS)
    assert taken(solution) == list(range(2 * analysts))


@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("seed", range(6))
def test_limits_on_counts_alone_give_the_assignment_optimum(seed, decimals):
    rng = np.random.default_rng(seed)
    gain = (rng.exponential(5, 400) * rng.uniform(0.5, 1, (6, 400))).round(decimals)
    gain[rng.random(gain.shape) < 0.4] = -math.inf
    quotas = rng.integers(0, 60, 6)
    model = table_model(gain, 0, [cases(400, quota, k) for k, quota in enumerate(quotas)])
    seats = np.repeat(np.maximum(gain, 0), quotas, axis=0)
    solution = solve(model, DEFAULTS)
    assert solution.gain == pytest.approx(seats[linear_sum_assignment(-seats)].sum(), rel=1e-9)
    assert solution.status == "optimal"


def test_a_price_is_the_gain_from_one_more_unit():
    gains = [9, 7, 4, 2, -3]
    assert solve(table_model(gains, 0, [cases(5, 2)]), DEFAULTS).prices.tolist() == [4]
    floor = Limit("floor", lower=1, counts=np.array([0, 0, 0, 1, 1]), kind="rule")
    solution = solve(table_model(gains, 0, [cases(5, 2), floor]), DEFAULTS)
    # One more case would be the one of 7. Without the floor it would replace the one of 2.
    assert solution.prices == pytest.approx([7, -5], rel=1e-4)


def test_an_analyst_with_no_room_is_priced_by_their_first_case():
    model = table_model([[9, 7, 4], [9, 7, 4]], 0, [cases(3, 1, 0), cases(3, 0, 1)])
    assert solve(model, DEFAULTS).prices == pytest.approx([7, 7], rel=1e-4)


def test_a_huge_gain_does_not_blur_the_prices_or_the_rest_of_the_plan():
    rng = np.random.default_rng(1)
    gain, effort = rng.lognormal(1, 1, 300) * rng.uniform(0.7, 1, (5, 1)), rng.uniform(3, 20, 300)
    shifts = [Limit("minutes", upper=100, analyst=k) for k in range(5)]
    solutions = []
    for largest in (1e3, 1e13):
        gain[:, 7] = largest
        solutions.append(solve(table_model(gain, effort, shifts), DEFAULTS))
    usual, skewed = solutions
    assert skewed.prices == pytest.approx(usual.prices, rel=1e-3)
    assert skewed.gain - 1e13 == pytest.approx(usual.gain - 1e3, rel=0.01)


def test_required_items_beyond_capacity_are_proven_short():
    everything = Limit("all", lower=500, counts=np.ones(500, dtype=bool), kind="rule")
    gain = -np.arange(1.0, 501)
    model = table_model([gain, gain], 0, [cases(500, 10, 0), cases(500, 20, 1), everything])
    solution = solve(model, DEFAULTS)
    assert (solution.status, taken(solution)) == ("short", list(range(30)))
    assert solution.bound == pytest.approx(-465, rel=1e-3)


def test_the_gap_holds_on_the_gain_however_much_is_saved_anyway():
    model = replace(crowded_model(0, 6, 2000, 400), base=1e9)
    solution = solve(model, DEFAULTS)
    assert relative_gap(solution.gain, solution.bound) <= DEFAULTS.gap
    assert (solve(model, DEFAULTS).analyst_of == solution.analyst_of).all()


def test_with_no_time_there_is_still_a_fair_plan_and_a_true_bound():
    model = crowded_model(0, 6, 2000, 400)
    good, rushed = solve(model, DEFAULTS), solve(model, Settings(gap=0, time_limit=1e-9))
    assert rushed.status == "time_limit"
    assert assess(model, rushed.analyst_of).fits
    assert 0.9 * good.gain < rushed.gain <= good.bound
    assert rushed.bound >= good.gain


def interrupting(after):
    calls = itertools.count()

    def progress(saving, bound):
        assert saving <= bound
        if next(calls) == after:
            raise KeyboardInterrupt

    return Settings(gap=0, progress=progress, interruptible=True)


@pytest.mark.parametrize(("after", "gap"), [(0, 0.1), (1, 0.02), (8, 0.02)])
def test_ctrl_c_returns_the_best_plan_so_far(after, gap):
    model = crowded_model(0, 6, 500, 60)
    solution = solve(model, interrupting(after))
    assert solution.status == "time_limit"
    assert 0 < relative_gap(solution.gain, solution.bound) < gap


def test_ctrl_c_is_passed_on_where_a_solve_is_one_of_many():
    with pytest.raises(KeyboardInterrupt):
        solve(crowded_model(0, 6, 500, 60), replace(interrupting(0), interruptible=False))


@pytest.mark.slow
def test_a_day_short_of_its_minimums_is_still_packed_for_gain():
    """Here the highest penalty gives the best bound, so no milder prices are tried."""
    result = draw_shape(19160).workload.result()
    assert result.status == "short"
    assert result.gap < 0.002

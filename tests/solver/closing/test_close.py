import math
from dataclasses import replace

import numpy as np
import pytest

from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.closing import budget, dive, search
from planner.solver.closing.branch_and_price import BranchAndPrice
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import SortedChoices
from planner.solver.closing.decomposition import decompose
from planner.solver.closing.rebuild import Rebuilder
from planner.solver.formulation import formulate
from planner.solver.mip import solve_mip
from planner.solver.model import Settings
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.solve import solve
from planner.solver.state import SearchState
from tests.solver.enumeration import (
    best_by_enumeration,
    crowded_model,
    from_nothing,
    random_model,
    soon,
    table_model,
    worked_knapsack,
)


def any_prices(model, seed):
    """Of the right sign and size, and otherwise arbitrary."""
    size = np.abs(model.ceiling[np.isfinite(model.ceiling)]).max(initial=0) or 1.0
    of_row = np.random.default_rng(seed).uniform(-0.2, 0.3, len(Rows.of(model).room))
    return Prices(size * np.maximum(of_row, 0), penalty=size)


def with_lower_bound(core, gap, work=1e7):
    return Rebuilder.of(core, gap, Budget(soon(), False, work=work)).with_lower_bound(-math.inf)


def closed(model, settings, seed=0):
    best = SearchState(model, settings)
    best.bounds, best.prices = from_nothing(model), any_prices(model, seed)
    search.close(best)
    return best.bounds


@pytest.mark.parametrize("seed", range(80))
def test_from_no_plan_and_any_prices_it_proves_the_optimum(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(search, "FEW_ENOUGH_FOR_HIGHS", 0)
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    bounds = closed(model, Settings(), seed=seed)
    assert bounds.incumbent.fits
    assert bounds.incumbent.shortfall == bounds.least_shortfall == shortfall
    assert bounds.incumbent.gain == pytest.approx(gain, rel=1e-9, abs=0)
    assert bounds.settled(model, gap=0)


@pytest.mark.parametrize("seed", range(80))
def test_the_knapsack_bound_on_any_core_is_never_below_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(dive, "FEW_ENOUGH_FOR_HIGHS", 0)
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    start = solve(model, Settings()).analyst_of
    losses = SortedChoices.of(model, Rows.of(model), any_prices(model, seed))
    core = losses.core(start, shortfall, -math.inf, most=[3, 100, 100][seed % 3])
    if not len(core.formulation.options):
        return
    rebuilder = with_lower_bound(core, gap=abs(gain) / 50, work=3e5)
    assert core.bound(rebuilder.dual.bound) >= gain - 1e-9 * losses.penalty
    in_best_plan = core.formulation.options.chosen_in(start)
    assert (rebuilder.dual.bound_with[in_best_plan] >= gain - 1e-9 * losses.penalty).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_branch_and_price_alone_agrees_with_highs_on_the_whole_program(seed):
    model = crowded_model(seed, analysts=4, items=18, minutes=35)
    rng = np.random.default_rng(seed)
    rules = (
        Limit("floor", lower=2, counts=np.arange(18) < 5, kind="rule"),
        Limit("cap", upper=3, counts=rng.random(18) < 0.4, kind="rule"),
    )
    model = replace(model, limits=(*model.limits, *rules[: seed % 3]))
    whole = formulate(model)
    optimum = solve_mip(whole, soon()).choice.gain
    parts, gains = decompose(whole), [0.0]

    def offer(taken):
        choice = assess(model, whole.plan(taken))
        gains.append(choice.gain * (choice.fits and not choice.shortfall))

    tree = BranchAndPrice(parts, Budget(soon(), False), offer, lambda: max(gains) * 1.001)
    start = np.zeros(len(parts), dtype=bool), np.zeros(len(parts.priced))
    bound = tree.search(*start, bound=model.ceiling.clip(0).sum(), gap=optimum / 200)
    assert max(gains) - 1e-9 <= optimum <= bound + 1e-9
    assert bound <= 1.002 * max(gains)


def test_whole_cases_bound_more_tightly_than_fractions():
    """Two shifts of 10 minutes hold 3 1/3 cases of 6 minutes, but only two whole ones."""
    shifts = [Limit(f"minutes {k}", upper=10, analyst=k) for k in range(2)]
    model = table_model(np.full((2, 5), 1.5), 6, shifts)
    losses = SortedChoices.of(model, Rows.of(model), Prices(np.zeros(2), 1.0))
    core = losses.core(np.full(5, -1), 0.0, -math.inf, most=100)
    bound = with_lower_bound(core, gap=0.1).dual.bound
    assert bound == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("every_item", [False, True])
def test_a_dive_builds_a_plan_close_to_its_bound(every_item):
    model = crowded_model(3, analysts=6, items=26 if every_item else 50, minutes=58)
    if every_item:
        rule = Limit("all", lower=26, counts=np.ones(26, dtype=bool), kind="rule")
        model = replace(model, limits=(*model.limits, rule))
    nothing = replace(from_nothing(model).incumbent, gain=-math.inf)
    losses = SortedChoices.of(model, Rows.of(model), any_prices(model, 0))
    core = losses.core(nothing.analyst_of, 0.0, -math.inf, most=1000)
    rebuilder = with_lower_bound(core, gap=2.0)
    choice = rebuilder.rebuild(nothing, 6, np.random.default_rng(0))
    assert (choice.fits, choice.shortfall) == (True, 0)
    assert 0.98 * rebuilder.dual.bound < choice.gain <= rebuilder.dual.bound + 1e-9


@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_a_single_limit_is_exact_under_default_settings(scale):
    bounds = closed(worked_knapsack(scale), Settings())
    assert np.flatnonzero(bounds.incumbent.analyst_of == 0).tolist() == [0, 1, 2, 4, 6, 7]
    assert bounds.settled(worked_knapsack(scale), gap=0)


def test_one_huge_case_does_not_use_up_the_tolerance_of_the_rest():
    model = table_model([1e12, 7, 5, 5], [1, 6, 5, 5], [Limit("minutes", upper=11)])
    best = SearchState(model, Settings())
    best.improve(assess(model, np.array([0, 0, -1, -1])), bound=1e12 + 11)
    best.prices = Prices(np.ones(1), penalty=1.0)
    search.close(best)
    assert best.bounds.incumbent.gain == 1e12 + 10


def test_a_core_too_small_for_a_plans_strays_proves_nothing_more():
    model = crowded_model(0, analysts=3, items=12, minutes=40)
    losses = SortedChoices.of(model, Rows.of(model), Prices(np.zeros(3), 1.0))
    core = losses.core(np.full(12, -1), 0.0, -math.inf, most=2)
    assert len(np.unique(core.formulation.options.items)) <= 4
    assert core.outside == losses.bound == pytest.approx(model.ceiling.sum())


def test_less_shortfall_keeps_the_reviews_that_are_not_in_its_way():
    """The required item needs analyst 0's whole shift. Analyst 1's queue should not suffer."""
    gain = [[-1, 5, -math.inf], [-math.inf, -math.inf, 7]]
    limits = [Limit(f"minutes {k}", upper=10, analyst=k) for k in range(2)]
    rule = Limit("required", lower=1, counts=np.array([True, False, False]), kind="rule")
    model = table_model(gain, 10, [*limits, rule])
    bounds = replace(from_nothing(model), incumbent=assess(model, np.array([-1, 0, 1])))
    bounds = search.reduce_shortfall(model, Rows.of(model), bounds, Budget(soon(), False))
    assert bounds.incumbent.analyst_of.tolist() == [0, -1, 1]


@pytest.mark.slow
def test_default_settings_give_up_after_fixed_work_and_repeat(monkeypatch):
    monkeypatch.setattr(budget, "_WORK", 1e6)
    model = crowded_model(0, analysts=10, items=100, minutes=40)
    first, again = (solve(model, Settings(gap=0)) for _ in range(2))
    assert first.status == "stalled"
    assert (first.gain, first.bound) == (again.gain, again.bound)


def test_an_explicit_time_limit_is_used_to_the_end():
    model = crowded_model(0, analysts=10, items=100, minutes=60)
    bounds = closed(model, Settings(gap=0, time_limit=0.5))
    assert bounds.cut_short
    assert bounds.incumbent.fits


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Budget, "branch", interrupt)
    monkeypatch.setattr(Budget, "renew", interrupt)
    model = crowded_model(0, analysts=4, items=40, minutes=40)
    solution = solve(model, Settings(gap=0, interruptible=True))
    assert solution.status == "time_limit"
    assert 0.9 * solution.bound < solution.gain < solution.bound

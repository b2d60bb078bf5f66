import math

import numpy as np
import pytest

from planner.core.arrays import NOBODY
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Settings
from planner.solver.patterns.mix import solve_by_patterns
from planner.solver.patterns.tables import Patterns
from planner.solver.pricing.penalty import high_penalty
from planner.solver.pricing.pooling import Pools
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.solve import solve
from tests.solver.enumeration import best_by_enumeration, table_model, team_of_roles


def solved(model):
    rows = Rows.of(model)
    prices = Prices(np.zeros(len(rows.room)), high_penalty(model))
    patterns, nothing = Patterns.of(model, rows), np.full(len(model.ceiling), NOBODY)
    return patterns and (
        *solve_by_patterns(patterns, prices, nothing, 0.0, math.inf),
        prices.penalty,
    )


def test_patterns_know_that_two_lengths_cannot_fill_a_shift():
    # A minute gains 1. Of 19.4 minutes, 6 + 6 + 7 is the most that can be used.
    effort = np.repeat([6.0, 7.5, 7.0], 10)
    shifts = [Limit("minutes", upper=19.4, analyst=k) for k in range(3)]
    model = table_model([effort] * 3, effort, shifts)
    bound, plan, _ = solved(model)
    assert (bound, assess(model, plan).gain) == pytest.approx((57, 57))


def test_no_plan_beats_the_bound_of_patterns_and_most_of_theirs_are_the_best():
    tried = best = 0
    for model in map(team_of_roles, range(150)):
        if found := solved(model):
            (bound, plan, penalty), (shortfall, gain) = found, best_by_enumeration(model)
            assert bound + penalty * shortfall >= gain - 1e-12 * penalty
            choice, tried = assess(model, plan), tried + 1
            best += choice.fits and math.isclose(choice.gain, gain)
    assert best > 0.8 * tried > 80


def test_no_plan_beats_the_bound_of_a_pooled_model():
    tried = 0
    for model in map(team_of_roles, range(100)):
        shortfall, gain = best_by_enumeration(model)
        if not shortfall and (pools := Pools.of(model, Rows.of(model))):
            assert solve(pools.model(), Settings()).bound >= gain - 1e-9 * abs(gain)
            tried += 1
    assert tried > 15

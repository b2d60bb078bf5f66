import itertools

import numpy as np
import pytest

from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Settings, relative_gap
from planner.solver.packing.knapsack import Knapsack
from planner.solver.solve import solve
from tests.solver.enumeration import table_model
from tests.solver.random_models import ruled_model

SUBSETS = np.array(list(itertools.product([False, True], repeat=10)))


@pytest.fixture
def no_closing(monkeypatch):
    monkeypatch.setattr("planner.solver.solve.close", lambda best: None)


@pytest.mark.parametrize("seed", range(30))
def test_the_knapsack_is_exact_on_a_few_items_and_keeps_the_count_of_each_kind(seed):
    rng = np.random.default_rng(seed)
    value, weight = rng.normal(3, 2, 10), rng.integers(0, 20, 10) / 2
    kind = rng.integers(0, 1 + seed % 3, 10)
    knapsack = Knapsack(value, weight, room=15.2)
    greedy, rate = knapsack.greedy()
    allowed = SUBSETS @ weight <= 15.2
    for k in (1, 2):
        allowed &= SUBSETS[:, kind == k].sum(axis=1) == greedy[kind == k].sum()
    chosen = knapsack.refined(greedy, rate, np.array([0.0, 1, 100])[kind])
    assert weight @ chosen <= 15.2
    assert value @ chosen == pytest.approx((SUBSETS[allowed] @ value).max())


def test_rounded_weights_never_overfill():
    knapsack = Knapsack(np.array([5.0, 5, 1]), np.array([30.0000004, 30.0000004, 29]), 60)
    assert knapsack.value @ knapsack.refined(*knapsack.greedy()) == 6


@pytest.mark.parametrize("seed", range(8))
def test_packing_alone_meets_floors_and_caps_close_to_the_bound(seed, no_closing):
    model = ruled_model(seed)
    solution = solve(model, Settings(gap=0.005))
    choice = assess(model, solution.analyst_of)
    assert (choice.fits, choice.shortfall, solution.status != "stalled") == (True, 0, True)


def test_branching_on_counts_closes_the_gap_that_half_a_review_leaves(no_closing):
    rng = np.random.default_rng(0)
    gain, effort = rng.uniform(9, 10, 300), rng.uniform(9.9, 10.1, 300)
    shifts = [Limit("minutes", upper=55, analyst=k) for k in range(3)]
    solution = solve(table_model([gain] * 3, effort, shifts), Settings())
    # Any five items fit a shift and no six do, while the relaxation takes five and a half.
    assert solution.gain == pytest.approx(np.sort(gain)[-15:].sum())
    assert relative_gap(solution.gain, solution.bound) < 1e-6

import itertools

import numpy as np
import pytest

from planner.core.arrays import NOBODY
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Settings, relative_gap
from planner.solver.packing.chains import Chains
from planner.solver.packing.knapsack import Knapsack
from planner.solver.packing.pack import Packer, greedy_plan
from planner.solver.pricing.penalty import high_penalty
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices, Shortlist
from planner.solver.solve import solve
from tests.solver.enumeration import best_by_enumeration, random_model, table_model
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


def chains_from_waiting(model, plan):
    """The plan after a few tries, with every option at hand."""
    rows, team, items = Rows.of(model), len(model.speed), len(plan)
    analysts, places = np.nonzero(np.broadcast_to(model.eligible.rows, (team, items)))
    options = Shortlist.of(model, rows, analysts, places)
    packer = Packer(options, Prices(np.zeros(len(rows.room)), high_penalty(model)))
    chains = Chains(packer, np.random.default_rng(0))
    packing, fine = (
        packer.measure(options.chosen_in(plan)),
        np.full(len(rows.room), high_penalty(model)),
    )
    for turn in range(12):
        packing = chains.followed(packing, packer, fine, waiting=turn % 3 > 0)
    return packing.analyst_of


def test_a_chain_gathers_a_minute_from_each_analyst():
    # Each has one idle minute. The 13 takes the place of the 12, that of the 11, that of the 10.
    effort = [10, 11, 12, 13]
    shifts = [Limit("minutes", upper=11 + k, analyst=k) for k in range(3)]
    model = table_model([[1, 5, 5, 2]] * 3, effort, shifts)
    assert chains_from_waiting(model, np.array([0, 1, 2, NOBODY])).tolist() == [NOBODY, 0, 1, 2]


def test_chains_keep_every_cap_and_seldom_miss_the_best_plan():
    best = 0
    for model in map(random_model, range(60)):
        choice = assess(model, chains_from_waiting(model, np.full(len(model.ceiling), NOBODY)))
        assert choice.fits
        best += (choice.shortfall, choice.gain) == pytest.approx(
            best_by_enumeration(model), 1e-9, 0
        )
    assert best > 40


def test_a_full_cap_does_not_crowd_out_the_items_that_it_does_not_count():
    capped = np.arange(40) < 30
    limits = [Limit("minutes", upper=10, analyst=k) for k in range(2)]
    limits.append(Limit("cap", upper=10, counts=capped, kind="rule"))
    model = table_model([1.0 + capped] * 2, 1, limits)
    rows = Rows.of(model)
    assert assess(model, greedy_plan(model, rows, 1e3)).gain == 30

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import eye_array, hstack, vstack

from planner.solver.pricing.relax import relax
from planner.solver.pricing.scan import scan
from planner.solver.pricing.screen import largest, screen
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from tests.solver.enumeration import best_by_enumeration, random_model, soon
from tests.solver.random_models import ruled_model


def linear_optimum(model):
    analysts, items = len(model.speed), len(model.ceiling)
    who, which = np.divmod(np.arange(analysts * items), items)
    rows, room = [], []
    for limit in model.limits:
        use = model.minutes(who, which) if limit.counts is None else 1.0 * limit.counts[which]
        use = use * (limit.analyst is None or who == limit.analyst)
        rows.append(-use if limit.lower else use)
        room.append(-limit.lower or limit.upper)
    gain = model.gain(who, which)
    matrix = vstack([np.array(rows), hstack([eye_array(items)] * analysts)])
    return -linprog(np.minimum(-gain, 1e6), matrix, np.append(room, np.ones(items))).fun


def relaxed(model, items=None, gap=0.0):
    rows = Rows.of(model)
    items = screen(model, rows) if items is None else items
    return relax(model, rows, items, Prices(np.zeros(len(rows.room)), 1e5), gap, soon())


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_is_the_optimum_of_the_whole_linear_program(seed):
    model = ruled_model(seed)
    assert relaxed(model).bound == pytest.approx(linear_optimum(model), rel=1e-6)


def test_pricing_finds_what_the_screen_misses():
    model = ruled_model(0)
    assert relaxed(model, np.arange(3)).bound == pytest.approx(linear_optimum(model), rel=1e-6)


def test_a_shortlist_with_room_for_few_options_an_item_still_converges(monkeypatch):
    monkeypatch.setattr("planner.solver.pricing.near.MOST_OPTIONS", 1000)
    monkeypatch.setattr("planner.solver.pricing.hessian._WORTH_SAMPLING", 0)
    model = ruled_model(0, analysts=120, items=150)
    model = replace(model, limits=tuple(replace(row, upper=21) for row in model.limits[:120]))
    optimum = linear_optimum(model)
    assert optimum <= relaxed(model, gap=0.0005).bound <= 1.0005 * optimum


@pytest.mark.parametrize("seed", range(100))
def test_any_prices_give_a_true_bound(seed):
    model, rng = random_model(seed), np.random.default_rng(seed)
    rows = Rows.of(model)
    shortfall, gain = best_by_enumeration(model)
    penalty = abs(gain) * rng.random()
    of_row = penalty * rng.random(len(rows.room)) ** 4
    bound = scan(model, rows, Prices(of_row, penalty)).bound + penalty * shortfall
    assert bound >= gain - 1e-12 * abs(gain)


def test_the_largest_values_break_ties_by_position():
    assert largest(np.array([1.0, 2, 5, 2, 2]), 3).tolist() == [1, 2, 3]

"""Pooled analysts and rules that share slots, against the whole linear program."""

import math
from dataclasses import replace

import numpy as np
import pytest

from planner.core.arrays import Grid
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import GradedGain, Model, Settings
from planner.solver.pricing.penalty import relax_short
from planner.solver.rows import Rows
from planner.solver.solve import solve
from tests.solver.test_pricing import linear_optimum, relaxed


def three_roles(seed, analysts, items):
    """Speeds and shifts differ within a role, unless cases are limited too."""
    rng, role = np.random.default_rng(seed), np.arange(analysts) % 3
    value, catch = rng.lognormal(2, 1, items), np.array([0.8, 0.9, 1.0])
    eligible = Grid(rng.random((3, items)) < 0.7, role)
    gain = GradedGain(role, lambda who, what: value[what] * catch[role[who]] - 2, eligible)
    turn, each = (role if seed % 2 else np.arange(analysts)), np.ones(items, dtype=int)
    minutes, speed = rng.uniform(60, 120, analysts)[turn], rng.uniform(0.8, 1.3, analysts)[turn]
    limits = [Limit("minutes", upper=minutes[k], analyst=k) for k in range(analysts)]
    limits += [
        Limit("cases", upper=14, counts=each, analyst=k) for k in range(analysts * (seed % 2))
    ]
    effort = Grid(rng.uniform(2, 15, (1, items)), np.zeros(analysts, dtype=int))
    ceiling = gain(np.arange(3)[:, None], np.arange(items)).max(axis=0)
    return Model(gain, ceiling, eligible, effort, speed, tuple(limits))


@pytest.mark.parametrize("seed", range(4))
def test_pooled_roles_keep_the_bound_of_separate_analysts(seed):
    model = three_roles(seed, analysts=27, items=500)
    solution, optimum = solve(model, Settings(gap=0.01)), linear_optimum(model)
    assert solution.bound == pytest.approx(optimum, rel=1e-6)
    assert assess(model, solution.analyst_of).fits
    assert solution.gain >= 0.99 * optimum


@pytest.mark.parametrize("seed", range(2))
def test_many_rules_share_a_few_slots_and_all_hold(seed):
    model, rng = three_roles(2 * seed, analysts=6, items=500), np.random.default_rng(seed)
    country, product = rng.integers(20, size=500), rng.integers(6, size=500)
    rules = [Limit("floor", lower=2, counts=country == k, kind="rule") for k in range(20)]
    rules += [Limit("cap", 0, 16, product == k, kind="rule") for k in range(6)]
    rules += [Limit("overlap", 0, 30, product < 2, kind="rule")]
    model = replace(model, limits=(*model.limits, *rules))
    assert len(Rows.of(model).slots) == 4
    assert relaxed(model).bound == pytest.approx(linear_optimum(model), rel=1e-6)
    choice = assess(model, solve(model, Settings(gap=0.02)).analyst_of)
    assert (choice.fits, choice.shortfall) == (True, 0)
    assert math.isclose(choice.gain, linear_optimum(model), rel_tol=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_an_unmet_floor_is_bounded_as_if_it_asked_only_for_what_is_done(seed):
    model = three_roles(2 * seed, analysts=6, items=900)

    def asking(cases):
        floor = Limit("floor", lower=cases, counts=np.arange(900) % 2, kind="rule")
        return replace(model, limits=(*model.limits, floor))

    severe = relaxed(asking(400))
    shortfall = math.ceil(severe.shortfall) + 3
    mild = relax_short(asking(400), severe, shortfall, 0.0, math.inf)
    optimum = linear_optimum(asking(400 - shortfall))
    assert mild.bound_at(shortfall) == pytest.approx(optimum, rel=1e-4)

"""The solver from arrays, against every possible assignment."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.core.arrays import Grid
from planner.solver.model import Model, Settings
from planner.solver.solve import solve


@pytest.mark.parametrize("seed", range(20))
def test_it_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    gain = np.where(rng.random((2, 6)) < 0.8, rng.normal(3, 4, (2, 6)), -np.inf)
    minutes = rng.integers(1, 9, [(2, 6), (6,), ()][seed % 3])
    room, counted = rng.integers(5, 15, 2), np.arange(6) < 3
    quota = planner.Quota(counted, at_least=seed % 3, at_most=2)

    def merit(plan):
        chosen = np.array(plan) == np.arange(2)[:, None]
        met = chosen[:, counted].sum()
        fits = ((chosen * minutes).sum(axis=1) <= room).all() and chosen.sum() <= 4 and met <= 2
        allowed = fits and np.isfinite(gain[chosen]).all()
        return (min(met, quota.at_least), gain[chosen].sum()) if allowed else (-1, 0)

    best = max(map(merit, itertools.product([-1, 0, 1], repeat=6)))
    found = planner.assign(gain, minutes, minute_limits=room, team_items=4, quotas=[quota], gap=0)
    assert merit(found.analyst_of) == pytest.approx(best)
    assert found.bound >= found.gain == pytest.approx(best[1])


def test_no_items_are_no_error():
    assert planner.assign(np.zeros((2, 0)), item_limits=1).gain == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gain": [1, 2]}, "a row for each analyst"),
        ({"gain": [[1], [1, 2]]}, "rows of equal length"),
        ({"gain": [[1, np.nan]]}, r"gain\[0, 1\] is nan"),
        ({"gain": [[1, np.inf]]}, r"gain\[0, 1\] is inf"),
        ({"minutes": [1, 2, 3]}, r"minutes has the shape \(3,\)"),
        ({"minutes": [1, -2]}, r"minutes\[1\] is -2"),
        ({"minute_limits": 5}, "needs `minutes`"),
        ({"item_limits": [1, 1]}, "item_limits has the shape"),
        ({"team_items": -1}, "team_items is -1"),
        ({"quotas": [planner.Quota([0, 1])]}, "True or False for each"),
        ({"quotas": [planner.Quota([True, False], at_least=2)]}, "above its"),
        ({"gap": "wide"}, "gap is no array of numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(planner.InputError, match=message):
        planner.assign(**{"gain": [[1, 2]]} | arguments)


def test_a_model_whose_ceiling_is_too_low_is_refused_and_not_called_optimal():
    gain, one_row = np.array([[3.0, 4.0]]), np.zeros(1, dtype=int)
    grids = Grid(gain > 0, one_row), Grid(gain, one_row)
    model = Model(lambda who, what: gain[who, what], gain[0], *grids, np.ones(1), ())
    assert solve(model, Settings()).gain == 7
    with pytest.raises(ValueError, match="more than its ceiling"):
        solve(replace(model, ceiling=np.zeros(2)), Settings())


def test_a_large_day_with_limits_on_cases_alone_gets_the_optimum():
    rng = np.random.default_rng(0)
    value, accuracy, each = rng.lognormal(size=30_000), np.linspace(0.95, 0.5, 10), 2_000
    solution = planner.assign(np.outer(accuracy, value), item_limits=[each] * 10)
    # By the rearrangement inequality, the most accurate take the most valuable.
    best = np.sort(value)[::-1][: 10 * each] @ accuracy.repeat(each)
    assert solution.status == "optimal"
    assert solution.gain == pytest.approx(best, rel=1e-9)

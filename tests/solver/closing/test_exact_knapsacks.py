import itertools

import numpy as np
import pytest

from planner.solver.closing.exact_knapsacks import best_fills


def knapsacks(seed):
    """Whole, decimal and arbitrary weights; half the time, profits that nearly follow them."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 6), rng.integers(1, 13)
    weight = rng.uniform(0, 5, shape).round([0, 1, 15][seed % 3])
    profit = weight + rng.normal(0.5, 0.1, shape) if seed % 2 else rng.normal(3, 3, shape)
    room = rng.uniform(0, 15, shape[0]).round(1) * (1 + 1e-12)
    fills = np.array(list(itertools.product([0, 1], repeat=shape[1])))
    best = np.where(fills @ weight.T <= room, fills @ profit.T, 0).max(axis=0)
    return profit, weight, room, best


def test_it_finds_what_enumeration_does():
    for seed in range(300):
        profit, weight, room, best = knapsacks(seed)
        fills = best_fills(profit, weight, room, most_fills=10_000)
        assert ((weight * fills.taken).sum(axis=1) <= room).all()
        assert (profit * fills.taken).sum(axis=1) == pytest.approx(best)
        assert fills.bound == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize("cut", [{"most_fills": 1}, {"tolerance": 1.0}, {"deadline": 0.0}])
def test_a_search_cut_short_still_fits_and_still_bounds(cut):
    missed = 0
    for seed in range(200):
        profit, weight, room, best = knapsacks(seed)
        fills = best_fills(profit, weight, room, **{"most_fills": 10_000} | cut)
        assert ((weight * fills.taken).sum(axis=1) <= room).all()
        assert (fills.bound >= best - 1e-9).all()
        missed += ((profit * fills.taken).sum(axis=1) < best - 1e-9).any()
    assert missed

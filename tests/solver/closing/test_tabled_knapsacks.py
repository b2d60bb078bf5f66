from itertools import product

import numpy as np
import pytest

from planner.solver.closing import tabled_knapsacks


@pytest.mark.parametrize("seed", range(30))
def test_the_table_agrees_with_every_subset(seed, monkeypatch):
    monkeypatch.setattr(tabled_knapsacks, "_FIRST_ITEMS", 1 + seed % 10)
    rng = np.random.default_rng(seed)
    weight, room = rng.integers(0, 30, (3, 9)), rng.integers(0, 70, 3)
    profit = weight + rng.integers(-8, 8, weight.shape).astype(float)
    fills = tabled_knapsacks.tabled_fills(profit, weight, room)
    subsets = np.array(list(product((0, 1), repeat=9)))
    earned = np.where(subsets @ weight.T <= room, subsets @ profit.T, -np.inf)
    assert fills.bound.tolist() == earned.max(axis=0).tolist()
    assert (profit * fills.taken).sum(axis=1).tolist() == fills.bound.tolist()
    assert ((weight * fills.taken).sum(axis=1) <= room).all()
    with_item = np.where(subsets[:, None, :], earned[:, :, None], -np.inf).max(axis=0)
    assert (with_item <= fills.bound[:, None] - fills.cost_of_taking + 1e-9).all()

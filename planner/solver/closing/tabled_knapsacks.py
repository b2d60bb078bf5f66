"""Exact knapsacks by Bellman's table, for rooms that are a modest number of whole steps.

Where profit is nearly in proportion to weight, few fills can be ruled out early, and a table of
every weight is then several times quicker than a list of the fills in play.
"""

import math

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.exact_knapsacks import Fills

MOST_STEPS = 1_500

_FIRST_ITEMS = 24
"""Of each knapsack. Their table shows which of the others could add anything."""

_CELLS_A_FILL = 25
"""So many cost as much as one fill of a list."""


def tabled_fills(profit: Floats, weight: Ints, room: Ints) -> Fills:
    """The most profitable fill of each row of `profit` and `weight` within its `room`."""
    rows, cells = np.arange(len(room))[:, None], np.arange(room.max(initial=0) + 1)
    earning = np.where((profit > 0) & (weight <= room[:, None]), profit, -math.inf)
    rate = earning / np.maximum(weight, 1e-9)
    order = np.argsort(-rate, axis=1, kind="stable")
    first, rest = order[:, :_FIRST_ITEMS], order[:, _FIRST_ITEMS:]
    nothing = np.zeros((len(room), len(cells)))
    best, adds = _table(nothing, earning[rows, first], weight[rows, first])
    # The rest earn no more for a step than the best of them.
    filler = rate[rows, rest[:, :1]].max(axis=1, keepdims=True, initial=0.0) * cells
    utmost = np.maximum.accumulate(best - filler, axis=1) + filler
    with_item = profit + utmost[rows, np.maximum(room[:, None] - weight, 0)]
    hopeful = (with_item > best[rows, room[:, None]])[rows, rest] & (earning[rows, rest] > 0)
    more = rest[rows, np.argsort(~hopeful, axis=1)[:, : hopeful.sum(axis=1).max(initial=0)]]
    best, more_adds = _table(best, earning[rows, more], weight[rows, more])
    items, adds = np.hstack([first, more]), np.concatenate([adds, more_adds])
    taken = np.zeros(profit.shape, dtype=bool)
    taken[rows, items] = _traced(adds, weight[rows, items], room)
    bound = best[rows[:, 0], room]
    work = 200 * (len(adds) + 20) + adds.size // _CELLS_A_FILL + profit.size
    return Fills(taken, bound, np.maximum(bound[:, None] - with_item, 0.0), work)


def _table(start: Floats, profit: Floats, weight: Ints) -> tuple[Floats, Bools]:
    """The best profit within each weight, and (items, knapsacks, weights) where an item adds."""
    (knapsacks, cells), everyone = start.shape, np.arange(len(start))
    padded = np.hstack([np.full(start.shape, -math.inf), start])
    best, windows = padded[:, cells:], np.lib.stride_tricks.sliding_window_view(padded, cells, 1)
    adds = np.empty((profit.shape[1], knapsacks, cells), dtype=bool)
    for gain, offset, better in zip(profit.T, np.maximum(cells - weight, 0).T, adds, strict=True):
        with_item = windows[everyone, offset]
        with_item += gain[:, None]
        np.greater(with_item, best, out=better)
        np.maximum(best, with_item, out=best)
    return best, adds


def _traced(adds: Bools, weight: Ints, room: Ints) -> Bools:
    """(knapsacks, items) The last item that adds at the room left, then the last before it..."""
    everyone, turn = np.arange(len(room)), np.arange(len(adds))[:, None]
    taken, left, before = (
        np.zeros(weight.shape, dtype=bool),
        room.copy(),
        np.full(len(room), len(adds)),
    )
    while True:
        before = np.where(adds[:, everyone, left] & (turn < before), turn, -1).max(
            axis=0, initial=-1
        )
        if not len(going := np.flatnonzero(before >= 0)):
            return taken
        taken[going, before[going]] = True
        left[going] -= weight[going, before[going]]

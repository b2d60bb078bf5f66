"""A core knapsack heuristic (Balas and Zemel, 1980): greedy, but exact near break-even."""

import math
from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Bools, Floats, Ints

_CORE = 16
"""Items on each side of break-even that the dynamic programme decides."""

_ALIKE = 2
"""Items of one weight that come before any more of it."""

_MOST_CELLS = 4096


@dataclass(frozen=True)
class Knapsack:
    value: Floats
    """(items,)"""
    weight: Floats
    """(items,)"""
    room: float
    tick: float
    """Every weight is a multiple of it. 0: there is no such unit."""

    def greedy(self) -> tuple[Bools, float]:
        """Items by value for weight until one does not fit, and that one's value for weight."""
        taken = self.value > 0
        if self.weight @ taken <= self.room:
            return taken, 0.0
        heavy = np.flatnonzero(taken & (self.weight > 0))
        rates = self.value[heavy] / self.weight[heavy]
        order = np.argsort(-rates, kind="stable")
        fitting = int(self.weight[heavy[order]].cumsum().searchsorted(self.room, "right"))
        taken[heavy[order[fitting:]]] = False
        return taken, float(rates[order[min(fitting, len(order) - 1)]])

    def refined(self, taken: Bools, rate: float, kind: Ints | None = None) -> Bools | None:
        """The best choice that differs from `taken` only in the items nearest to break-even.

        It takes as many items of each `kind` but 0 as `taken` does. None: no such choice fits.
        """
        kind = np.zeros(len(taken), dtype=np.intp) if kind is None else kind
        margin = self.value - rate * self.weight
        useful = ((self.value > 0) | (kind > 0)) & (self.weight <= self.room)
        inside, outside = np.flatnonzero(taken), np.flatnonzero(useful & ~taken)
        inside = self._nearest(inside, margin[inside], _CORE)
        outside = self._nearest(outside, -margin[outside], 2 * _CORE - len(inside))
        core = np.sort(np.concatenate([inside, outside]))
        result = taken.copy()
        result[core] = False
        room = min(self.room - self.weight @ result, self.weight[core].sum() * (1 + 1e-13))
        if room < 0:
            return None
        kinds = kind[core]
        groups = [
            (core[kinds == k], int(taken[core[kinds == k]].sum()) if k else None)
            for k in sorted(set(kinds.tolist()))
        ]
        chosen = self._best_subset(groups, float(room))
        if chosen is None:
            return None
        result[chosen] = True
        return result

    def _nearest(self, items: Ints, distance: Floats, most: int) -> Ints:
        """The nearest items, but only a few of each weight: gaps are filled by differences."""
        items = items[distance.argsort(kind="stable")]
        if len(items) <= most:
            return items
        by_weight = self.weight[items].argsort(kind="stable")
        weights = self.weight[items[by_weight]]
        turn = np.empty(len(items), dtype=np.intp)
        turn[by_weight] = (np.arange(len(items)) - weights.searchsorted(weights)) // _ALIKE
        return items[turn.argsort(kind="stable")[:most]]

    def _best_subset(self, groups: list[tuple[Ints, int | None]], room: float) -> list[int] | None:
        """Dynamic programming over the room used. Each group is some items and how many to take."""
        exact = 0 < room < self.tick * _MOST_CELLS
        cell = self.tick if exact else room / _MOST_CELLS or 1.0
        cells = math.floor(room / cell + 1e-6) + 1
        best, stages = np.zeros(cells), []
        for items, quota in groups:
            widths = np.rint(np.minimum(self.weight[items] / cell, cells)).astype(int).tolist()
            tables = _tables(best, self.value[items].tolist(), widths, quota)
            stages.append((items.tolist(), widths, tables, quota))
            best = tables[-1, -1]
        # Rounded widths can hide a little weight: step back until the true weights fit.
        for end in range(cells - 1, max(cells - 2 * _CORE, 0) - 1, -1):
            if best[end] == -math.inf:
                break
            chosen = _trace_back(stages, end)
            if self.weight[chosen].sum() <= room:
                return chosen
        return None


def _tables(start: Floats, values: list[float], widths: list[int], quota: int | None) -> Floats:
    """`[k, n, c]`: the best value within c cells, with n of the first k items.

    With no quota, items are not counted and n stays 0.
    """
    counts, cells = (quota or 0) + 1, len(start)
    step = int(quota is not None)
    tables = np.full((len(values) + 1, counts, cells), -math.inf)
    tables[0, 0] = start
    for before, after, value, width in zip(tables, tables[1:], values, widths, strict=False):
        np.add(before[: counts - step, : cells - width], value, out=after[step:, width:])
        np.maximum(after, before, out=after)
    return tables


def _trace_back(
    stages: list[tuple[list[int], list[int], Floats, int | None]], cell: int
) -> list[int]:
    chosen = []
    for items, widths, tables, quota in reversed(stages):
        count = quota or 0
        for k in reversed(range(len(items))):
            if tables[k + 1, count, cell] > tables[k, count, cell]:
                chosen.append(items[k])
                cell -= widths[k]
                count -= quota is not None
    return chosen

"""Exact knapsacks by dynamic programming on an expanding core, as in Pisinger's minknap (1997).

Each starts from the greedy fill, and tries adding or removing one item after another, nearest to
break-even first. It keeps only the fills that no lighter one beats and that could still beat the
best. Weights need not be whole. The fills of all the knapsacks share one sorted array, so a step
is a few numpy calls however many knapsacks there are.
"""

import math
import time
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import Bools, Floats, Ints

_NOISE = 1e-13
"""Profits that differ by less than this share of those at stake count as equal."""

_STEP_WORK = 700
"""The numpy calls of a step cost about as much as this many fills."""

_MOST_TRAILS = 30_000_000
"""Each takes nine bytes."""

_MOST_AT_ONCE = 6
"""Changes tried in one step. A key has three spare bits for the weight that they may add."""


@dataclass(frozen=True)
class Fills:
    taken: Bools
    """(knapsacks, items)"""
    bound: Floats
    """(knapsacks,) No fill earns more."""
    cost_of_taking: Floats
    """(knapsacks, items) Every fill that has the item earns at least this much below the bound."""
    work: int
    """The number of fills looked at, with overheads counted as so many fills."""


@dataclass(frozen=True)
class _Changes:
    """Departures from the greedy fill, lowest reduced cost first. Each is (steps, knapsacks)."""

    item: Ints
    weight: Ints
    profit: Floats
    reduced_cost: Floats
    """What the change costs when weight is worth the price of the break-even item."""
    adding: Floats
    """The most that any change from this one on earns for a unit of weight added."""
    removing: Floats
    """The least that any change from this one on loses for a unit of weight removed."""


def best_fills(
    profit: Floats,
    weight: Floats,
    room: Floats,
    most_fills: int,
    tolerance: float = 0.0,
    deadline: float = math.inf,
) -> Fills:
    """The most profitable fill of each row of `profit` and `weight` within its finite `room`.

    At most `most_fills` are carried from step to step. A fill that is better by less than
    `tolerance` is not looked for. The bound allows for both.
    """
    bits = min(52, 58 - len(room).bit_length())
    # Whole weights add up exactly. They are rounded down, which can only raise the bound.
    shift = bits - np.frexp(room)[1]
    usable = (profit > 0) & (weight <= room[:, None])
    units = np.ldexp(np.where(usable, weight, 0.0), shift[:, None]).astype(np.intp)
    capacity = np.ldexp(room, shift).astype(np.intp)
    earning = np.where(usable, profit, 0.0)
    taken, price = _greedy(earning, units, capacity)
    slack = capacity - (units * taken).sum(axis=1)
    fractional = (earning * taken).sum(axis=1) + price * slack
    with_item = fractional[:, None] + np.minimum(profit - price[:, None] * units, 0.0)
    changes = _changes(earning, units, taken, price, price * slack)
    frontier = _Frontier(changes, price, slack, capacity, bits, tolerance)
    most_fills = min(most_fills, _MOST_TRAILS // len(changes.item))
    while frontier.hopeful:
        frontier.advance(most_fills if time.monotonic() < deadline else 0)
    knapsacks, steps = frontier.best_changes()
    taken[knapsacks, changes.item[steps, knapsacks]] ^= True
    work = frontier.work + 4 * _STEP_WORK + profit.size
    bound = (profit * taken).sum(axis=1) + frontier.unproven()
    return Fills(taken, bound, np.maximum(bound[:, None] - with_item, 0.0), work)


def _greedy(profit: Floats, units: Ints, capacity: Ints) -> tuple[Bools, Floats]:
    """Items by profit for weight until one does not fit, and that one's profit for weight."""
    rows = np.arange(len(capacity))[:, None]
    ratio = profit / np.maximum(units, 1e-3)
    order = np.argsort(-ratio, axis=1, kind="stable")
    # The running sum may overflow, but only well after it has passed the capacity.
    fits = np.logical_and.accumulate(units[rows, order].cumsum(axis=1) <= capacity[:, None], axis=1)
    taken = np.empty(profit.shape, dtype=bool)
    taken[rows, order] = fits
    return taken & (profit > 0), np.where(taken, 0.0, ratio).max(axis=1, initial=0.0)


def _changes(profit: Floats, units: Ints, taken: Bools, price: Floats, gap: Floats) -> _Changes:
    """The changes that lose less than the greedy fill's `gap`, and then one that never pays."""
    reduced_cost = np.abs(profit - price[:, None] * units)
    reduced_cost[(reduced_cost >= gap[:, None]) | (profit == 0) | (units == 0)] = math.inf
    steps = int(np.isfinite(reduced_cost).sum(axis=1).max(initial=0))
    item = np.argsort(reduced_cost, axis=1, kind="stable")[:, :steps].T
    rows, end = np.arange(len(price)), np.zeros((1, len(price)), dtype=np.intp)
    reduced_cost = np.vstack([reduced_cost[rows, item], end + math.inf])
    item = np.vstack([item, end])
    sign = np.where(taken[rows, item], -1, 1) * np.isfinite(reduced_cost)
    weight, profit = sign * units[rows, item], sign * profit[rows, item]
    ratio = profit / np.where(sign, weight, 1)
    adding = np.maximum.accumulate(np.where(sign > 0, ratio, 0.0)[::-1])[::-1]
    removing = np.minimum.accumulate(np.where(sign < 0, ratio, 1e200)[::-1])[::-1]
    return _Changes(item, weight, profit, reduced_cost, adding, removing)


class _Frontier:
    """The fills still in play, by knapsack and then by weight, and so also by profit.

    A fill's `key` holds its knapsack in the high bits and its weight in the low ones. Its `profit`
    is over that of the greedy fill. Its `trail` leads back through the changes that made it.
    """

    def __init__(
        self,
        changes: _Changes,
        price: Floats,
        slack: Ints,
        capacity: Ints,
        bits: int,
        tolerance: float,
    ) -> None:
        self.changes, self.price, self.capacity, self.shift = changes, price, capacity, bits + 3
        knapsacks = np.arange(len(price))
        self.full = (knapsacks << self.shift) + capacity
        self.key, self.profit = self.full - slack, np.zeros(len(price))
        self.trail = np.zeros(len(price), dtype=np.intp)
        self.history: list[tuple[range, Ints, NDArray[np.uint8]]] = []
        """For each step: the changes tried, and each new trail's parent and changes, as bits."""
        self.trails, self.tried, self.work = 1, 0, 0
        self.hopeful = len(changes.item) > 1
        at_stake = np.abs(changes.profit).sum(axis=0)
        self.scale = 1 / np.where(at_stake > 0, at_stake, 1.0)
        self.tolerance = np.where(at_stake > 0, tolerance, 0.0)
        self.margin = np.maximum(self.tolerance, _NOISE * at_stake)
        self.abandoned = np.full(len(price), -math.inf)

    def advance(self, most_fills: int) -> None:
        """Try the next changes on every fill: one at a time, or more while fills are few."""
        at_once = min(max((_STEP_WORK // len(self.key)).bit_length(), 1), _MOST_AT_ONCE)
        steps = range(self.tried, min(self.tried + at_once, len(self.changes.item) - 1))
        self.tried, self.work = (
            steps.stop,
            self.work + _STEP_WORK + (len(self.key) << len(steps)) // 2,
        )
        key, profit, origin = self._unbeaten(steps)
        owner = key >> self.shift
        best = key.searchsorted(self.full, side="right") - 1
        reach = profit + self._headroom(owner, self.full[owner] - key)
        promise = reach - (profit[best] + self.margin)[owner]
        keep = promise >= 0
        if np.count_nonzero(keep) > most_fills:
            dropped = np.argsort(-promise * self.scale[owner], kind="stable")[most_fills:]
            dropped = dropped[keep[dropped]]
            np.maximum.at(self.abandoned, owner[dropped], reach[dropped])
            keep[dropped] = False
        self.hopeful = bool(keep.any())
        keep[best] = True
        self._extend_trails(steps, origin[keep])
        self.key, self.profit = key[keep], profit[keep]

    def _unbeaten(self, steps: range) -> tuple[Ints, Floats, Ints]:
        """Each fill with each set of these changes, less those that a lighter one beats."""
        key, profit, owner = self.key[None], self.profit[None], self.key >> self.shift
        for step in steps:
            key = np.concatenate([key, key + self.changes.weight[step][owner]])
            profit = np.concatenate([profit, profit + self.changes.profit[step][owner]])
        order = key.argsort(axis=None, kind="stable")
        # Lifting each knapsack above the last lets one running maximum serve them all.
        record = np.maximum.accumulate((profit * self.scale[owner] + 2 * owner).take(order))
        rises = np.ones(len(order), dtype=bool)
        np.greater(record[1:], record[:-1], out=rises[1:])
        origin = order[rises]
        return key.take(origin), profit.take(origin), origin

    def _headroom(self, owner: Ints, slack: Ints) -> Floats:
        """The most that one or more of the untried changes can add to each fill."""
        changes, step = self.changes, self.tried
        rate = np.where(slack >= 0, changes.adding[step][owner], changes.removing[step][owner])
        headroom = np.minimum(
            rate * slack, self.price[owner] * slack - changes.reduced_cost[step][owner]
        )
        # Only the greedy fill's own items can come out, and they weigh no more than the capacity.
        headroom[slack < -self.capacity[owner]] = -math.inf
        return headroom

    def _extend_trails(self, steps: range, origin: Ints) -> None:
        made, source = np.divmod(origin, len(self.trail))
        changed = made.nonzero()[0]
        self.trail = self.trail[source]
        self.history.append((steps, self.trail[changed], made[changed].astype(np.uint8)))
        self.trail[changed] = np.arange(self.trails, self.trails + len(changed))
        self.trails += len(changed)

    def _best(self) -> Ints:
        return self.key.searchsorted(self.full, side="right") - 1

    def best_changes(self) -> tuple[Ints, Ints]:
        """Pairs of a knapsack and a change, which together make each knapsack's best fill."""
        firsts = list(accumulate((len(parents) for _, parents, _ in self.history), initial=1))
        pairs = []
        for knapsack, trail in enumerate(self.trail[self._best()].tolist()):
            while trail:
                at = bisect_right(firsts, trail) - 1
                steps, parents, changes = self.history[at]
                made, trail = int(changes[trail - firsts[at]]), int(parents[trail - firsts[at]])
                pairs += [(knapsack, step) for bit, step in enumerate(steps) if made >> bit & 1]
        knapsacks, steps_made = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return knapsacks, steps_made

    def unproven(self) -> Floats:
        """How much more than the best a fill that was dropped might have earned."""
        return np.maximum(self.tolerance, self.abandoned - self.profit[self._best()])

"""Choose one analyst's items, within their minutes and within limits that count cases."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.packing.knapsack import Knapsack
from planner.solver.rows import sums

_FAR_OUT = 1
"""Cases. To put right a count that is further out would upset the minutes past mending."""

_MOST_PRICES = 10


@dataclass(frozen=True)
class Counts:
    """The rows that count cases, as one analyst finds them."""

    row: Ints
    """(slots, items) The row that each use counts toward."""
    use: Floats
    """(slots, items) Negative for a floor."""
    room: Floats
    """(rows,)"""
    price: Floats
    """(rows,)"""
    is_cap: Bools
    """(rows,)"""
    is_last: Bools
    """(rows,) No one after this analyst can use the row's room, or meet its floor."""
    penalty: float

    def left(self, taken: Bools) -> Floats:
        """(rows,) The room after these items."""
        return self.room - sums(self.row, self.use * taken, len(self.room))

    def use_of(self, row: int) -> Floats:
        """(items,)"""
        return (self.use * (self.row == row)).sum(axis=0)

    @cached_property
    def in_reach(self) -> Bools:
        """(rows,) Those that some item counts toward."""
        return sums(self.row, self.use, len(self.room)) != 0


def fill_shift(knapsack: Knapsack, counts: Counts) -> Bools:
    """The items to take. The knapsack's values have the counts' prices taken off already."""
    greedy, rate = knapsack.greedy()
    refined = knapsack.refined(greedy, rate) if rate else None
    taken = greedy if refined is None else refined
    if not len(counts.use):
        return taken
    # A price gets a count about right. It falls to the last analyst to get it exactly right.
    left, is_last = counts.left(taken), counts.is_last & counts.in_reach
    binding = is_last & (counts.price > 0)
    wrong = ((left < 0) & (counts.is_cap | is_last)) | (binding & (left > 0))
    if not wrong.any():
        return taken
    worth = knapsack.value + ((counts.price * is_last)[counts.row] * counts.use).sum(axis=0)
    candidates = [_trimmed(knapsack, counts, taken)]
    worst = int(np.where(wrong, np.abs(left), 0.0).argmax())
    if abs(left[worst]) > _FAR_OUT:
        knapsack, taken, rate = _repriced(knapsack, counts, worst, taken)
    recounted = _recounted(knapsack, counts, taken, rate, worth)
    if rate or knapsack.weight @ recounted > knapsack.room:
        code = (counts.use * (_codes(len(left)) * (binding | wrong))[counts.row]).sum(axis=0)
        # A row that counts work, and not cases, is seldom put exactly right by one item.
        if rise := counts.left(recounted)[worst] * _codes(len(left))[worst]:
            exact = knapsack.refined(recounted, rate, code, rise)
            candidates += [] if exact is None else [_trimmed(knapsack, counts, exact)]
        fitted = knapsack.refined(recounted, rate, code)
        recounted = recounted if fitted is None else fitted
    candidates.append(_trimmed(knapsack, counts, recounted))

    def merit(choice: Bools) -> float:
        unmet = np.maximum(-counts.left(choice), 0.0) @ is_last
        return float(worth @ choice - counts.penalty * unmet)

    return max(candidates, key=merit)


def _repriced(
    knapsack: Knapsack, counts: Counts, row: int, taken: Bools
) -> tuple[Knapsack, Bools, float]:
    """Move a row's price until a choice that about fills the time about keeps to the row.

    Each try is the price at which the last choice over the row is as good as the last within it.
    Returns the knapsack at that price, the choice, and its rate.
    """
    use, room = counts.use_of(row), counts.room[row]
    unpriced = knapsack.value + counts.price[row] * use
    knapsack = replace(knapsack, value=unpriced)
    over, rate = knapsack.greedy()
    within = taken if use @ taken <= room else replace(knapsack, value=-use).greedy()[0]
    if use @ over <= room:
        return knapsack, over, rate
    over = taken if use @ taken > room else over
    for _ in range(_MOST_PRICES if use @ within <= room and use @ within < use @ over else 0):
        change = over - within.astype(float)
        knapsack = replace(knapsack, value=unpriced - use * ((unpriced @ change) / (use @ change)))
        tried, rate = knapsack.greedy()
        if not use @ within < use @ tried < use @ over:
            break
        over, within = (tried, within) if use @ tried > room else (over, tried)
    # Ties can leave the two far apart, and then the right choice is part of each.
    part = (room - use @ within) / max(use @ over - use @ within, 1.0)
    mixed = within.copy()
    for side in over & ~within, within & ~over:
        items = np.flatnonzero(side)[knapsack.weight[side].argsort(kind="stable")]
        mixed[items[np.diff(np.rint(part * np.arange(len(items) + 1))) > 0]] ^= True
    return knapsack, mixed, rate


def _recounted(
    knapsack: Knapsack, counts: Counts, taken: Bools, rate: float, worth: Floats
) -> Bools:
    """Add and drop the cheapest items until each count is right. Time is only priced, at `rate`.

    A broken row is mended at any cost. Room left in one is used where that gains in true `worth`.
    """
    taken = taken.copy()
    margin = knapsack.value - rate * knapsack.weight
    true_margin = worth - rate * knapsack.weight
    kept = counts.is_cap | counts.is_last
    left = counts.left(taken)
    may_pay = counts.is_last & (counts.price > 0)
    # Twice over, as putting one row right can upset another.
    for row in 2 * np.flatnonzero(kept & counts.in_reach & ((left <= 0) | may_pay)).tolist():
        if left[row] == 0 or (left[row] > 0 and not counts.is_last[row]):
            continue
        flip = np.where(taken, -1.0, 1.0)
        change = counts.use_of(row) * flip
        harms = (counts.use * flip > np.where(kept, left.clip(0), math.inf)[counts.row]).sum(
            axis=0
        ) > 0
        if left[row] < 0:
            items = np.flatnonzero(change < 0)
        else:
            items = np.flatnonzero((change > 0) & (flip * true_margin > 0) & ~harms)
        sizes = np.abs(change[items])
        # Harmless changes first, then the cheapest. Ties add the earlier and drop the later.
        cost = -flip[items] * margin[items] / sizes
        order = np.lexsort((flip[items] * items, cost, harms[items]))
        items, reached = items[order], sizes[order].cumsum()
        if left[row] < 0:
            taken[items[: reached.searchsorted(-left[row]) + 1]] ^= True
        else:
            taken[items[: reached.searchsorted(left[row], "right")]] ^= True
        left = counts.left(taken)
    return taken


def _trimmed(knapsack: Knapsack, counts: Counts, taken: Bools) -> Bools:
    """Drop the items of least value until every cap holds."""
    taken = taken.copy()
    broken = np.flatnonzero(counts.is_cap & (counts.left(taken) < 0)).tolist()
    caps = [(counts.use_of(row), counts.room[row]) for row in broken]
    for use, room in [*caps, (knapsack.weight, knapsack.room)]:
        if use @ taken > room:
            items = np.flatnonzero(taken & (use > 0))
            items = items[np.argsort(-knapsack.value[items] / use[items], kind="stable")]
            taken[items[use[items].cumsum() > room]] = False
    return taken


@cache
def _codes(rows: int) -> Floats:
    """Whole numbers at random, so that two sets with the same sum almost surely count alike."""
    return np.random.default_rng(0).integers(1, 2**20, rows).astype(float)

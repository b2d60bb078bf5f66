"""Choose one analyst's items, within their minutes and within limits that count cases."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.packing.knapsack import Knapsack
from planner.solver.rows import sums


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
        return self.room - sums(self.row[:, taken], self.use[:, taken], len(self.room))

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
    broken = (left < 0) & (counts.is_cap | is_last)
    if not (broken | (binding & (left > 0))).any():
        return taken
    worth = knapsack.value + ((counts.price * is_last)[counts.row] * counts.use).sum(axis=0)
    candidates = [_trimmed(knapsack, counts, taken)]
    recounted = _recounted(knapsack, counts, taken, rate, worth)
    if rate or knapsack.weight @ recounted > knapsack.room:
        kind = _kinds(counts.row, counts.use * (binding | broken)[counts.row])
        fitted = knapsack.refined(recounted, rate, kind)
        recounted = recounted if fitted is None else fitted
    candidates.append(_trimmed(knapsack, counts, recounted))

    def merit(choice: Bools) -> float:
        unmet = np.maximum(-counts.left(choice), 0.0) @ is_last
        return float(worth @ choice - counts.penalty * unmet)

    return max(candidates, key=merit)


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
    # Twice over, as putting one row right can upset another.
    left = counts.left(taken)
    for row in 2 * np.flatnonzero(kept & counts.in_reach & (counts.room < math.inf)).tolist():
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


def _kinds(row: Ints, use: Floats) -> Ints:
    """(items,) Equal for items that count alike on every row, and 0 where they do not count."""
    kind = np.zeros(use.shape[1], dtype=np.intp)
    for amounts in np.abs(use).astype(np.intp) * (row.max(initial=0) + 1) + row * (use != 0):
        combined = np.append(kind * (amounts.max(initial=0) + 1) + amounts, 0)
        kind = np.unique(combined, return_inverse=True)[1][:-1]
    return kind

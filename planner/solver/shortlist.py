"""The few options worth holding in memory, and what they are worth at given prices."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.model import Model
from planner.solver.rows import Rows, sums


@dataclass(frozen=True)
class Prices:
    of_row: Floats
    """(rows,) Never negative, and for a floor never above `penalty`."""
    penalty: float
    """The price of one case of shortfall."""


@dataclass(frozen=True)
class Shortlist:
    """Options in order of analyst, and then of item."""

    rows: Rows
    items: Ints
    """(items,) The model's position of each item here, ascending."""
    item: Ints
    """(options,) A position in `items`."""
    analyst: Ints
    """(options,)"""
    gain: Floats
    """(options,)"""
    use: Floats
    """(slots, options)"""

    @classmethod
    def of(cls, model: Model, rows: Rows, analysts: Ints, items: Ints) -> Self:
        """From pairs in any order. Repeats are dropped."""
        distinct, item = _renumbered(items, len(model.ceiling))
        keys = np.sort(analysts * len(distinct) + item)
        analyst, item = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(len(distinct), 1))
        use = np.empty((len(rows.slots), len(item)))
        for slot, amounts in enumerate(rows.uses(model, analyst, distinct[item])):
            use[slot] = amounts
        gain = np.broadcast_to(model.gain(analyst, distinct[item]), item.shape)
        return cls(rows, distinct, item, analyst, gain, use)

    def __len__(self) -> int:
        return len(self.item)

    def including(self, model: Model, analysts: Ints, items: Ints) -> Self:
        analysts = np.concatenate([self.analyst, analysts])
        return self.of(model, self.rows, analysts, np.concatenate([self.items[self.item], items]))

    def only(self, keep: Bools) -> Self:
        kept = np.flatnonzero(keep)
        distinct, item = _renumbered(self.item[kept], len(self.items))
        analyst, gain, use = self.analyst[kept], self.gain[kept], self.use.take(kept, axis=1)
        return type(self)(self.rows, self.items[distinct], item, analyst, gain, use)

    @cached_property
    def starts(self) -> Ints:
        """(analysts + 1,) Where each analyst's options begin."""
        return np.searchsorted(self.analyst, np.arange(len(self.rows.tick) + 1))

    @cached_property
    def row(self) -> Ints:
        """(slots, options) The row that each use counts toward."""
        rows = self.rows.rows_of(self.analyst, self.items[self.item])
        return np.array(rows, dtype=np.intp).reshape(self.use.shape)

    @cached_property
    def required(self) -> Floats:
        """(items,)"""
        return self.rows.required[self.items]

    @cached_property
    def _present(self) -> tuple[Ints, Ints]:
        analysts = np.flatnonzero(np.diff(self.starts))
        return analysts, self.starts[analysts]

    def by_analyst(self, values: Floats) -> Floats:
        """(..., options) added up as (..., analysts)."""
        analysts, starts = self._present
        totals = np.zeros((*values.shape[:-1], len(self.rows.tick)))
        totals[..., analysts] = np.add.reduceat(values, starts, axis=-1)
        return totals

    def by_item(self, values: Floats | Bools) -> Floats:
        """(options,) added up as (items,)."""
        return sums(self.item, values, len(self.items))

    def by_row(self, values: Floats) -> Floats:
        """(slots, options) added up as (rows,)."""
        totals = self.rows.total(self.by_analyst(values))
        for slot in self.rows.by_item:
            totals += sums(self.row[slot], values[slot], len(totals) + 1)[:-1]
        return totals

    def load(self, shares: Floats | Bools) -> Floats:
        """(rows,) The use of taking a share of each option."""
        return self.by_row(self.use * shares)

    def cost(self, row_prices: Floats) -> Floats:
        """(options,) Each option's use, priced."""
        return np.einsum("so,so->o", np.append(row_prices, 0.0).take(self.row), self.use)

    def item_prices(self, profit: Floats, penalty: float) -> Floats:
        """(items,) The best profit on each item, that of leaving it out included."""
        best = -penalty * self.required
        np.maximum.at(best, self.item, profit)
        return best

    def reduced_costs(self, prices: Prices) -> tuple[Floats, Floats]:
        """How far each option, and leaving out each item, falls below the item's best choice."""
        profit = self.gain - self.cost(prices.of_row)
        best = self.item_prices(profit, prices.penalty)
        return best[self.item] - profit, best + prices.penalty * self.required

    def usual_use(self) -> Floats:
        """(rows,) The mean size of the uses that count toward each row, or 1."""
        users = self.by_row((self.use != 0).astype(float))
        total = np.abs(self.by_row(self.use))
        return np.where(users > 0, total / np.maximum(users, 1), 1.0)

    def shortfall(self, load: Floats, item_shares: Floats) -> float:
        """Of a plan with this (rows,) load, which takes this share of each item."""
        unmet = np.maximum(load - self.rows.room, 0.0) @ (self.rows.sign < 0)
        return float(unmet + self.rows.demanded - self.required @ item_shares)

    def rounded(self, shares: Floats) -> Bools:
        """At most one option for each item, so that each analyst gets about their part."""
        draw = 0.01 + 0.98 * scattered(len(self.items))
        chosen = np.zeros(len(self), dtype=bool)
        for start, end in pairwise(self.starts):
            items = self.item[start:end]
            chosen[start:end] = (draw[items] >= 0) & (draw[items] < shares[start:end])
            draw[items] -= shares[start:end]
        return chosen

    def chosen_in(self, analyst_of: Ints) -> Bools:
        return analyst_of[self.items][self.item] == self.analyst


def usual_size(values: Floats) -> float:
    """About the median size of those that are not zero, which no huge case can move; or 0."""
    sizes = np.abs(values[values != 0])
    sample = np.sort(sizes[:: 1 + len(sizes) // 500])
    return float(sample[len(sample) // 2]) if len(sample) else 0.0


def scattered(count: int) -> Floats:
    """Numbers in 0..1 of which any run is evenly spread: the multiples of the golden ratio."""
    turns = np.arange(1, count + 1) * 0.6180339887498949
    return turns - np.floor(turns)


def _renumbered(values: Ints, size: int) -> tuple[Ints, Ints]:
    """`np.unique(values, return_inverse=True)` for values below `size`, without its sort."""
    seen = np.zeros(size, dtype=bool)
    seen[values] = True
    distinct = np.flatnonzero(seen)
    position = np.empty(size, dtype=np.intp)
    position[distinct] = np.arange(len(distinct))
    return distinct, position[values]

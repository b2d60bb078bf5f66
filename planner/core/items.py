"""Work items: what one analyst takes whole. An item is one case, or a bundle of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.core.arrays import Bools, Floats, Grid, Ints

PairValues = Callable[[Ints, Ints], Floats]
"""A value for each analyst and case (or item), broadcast together."""

WHOLE, SAMPLED_ALONE = 0, -1
"""In place of a part's number: the case is with its whole bundle, or an audit drew it without."""


@dataclass(frozen=True)
class WorkItems:
    """Each case is an item of its own."""

    count: int

    def of_cases(self, cases: Ints) -> Ints:
        return cases

    def spread(self, by_item: NDArray[Any]) -> NDArray[Any]:
        """Give each case the value of its item."""
        return by_item

    def combine(self, how: np.ufunc, by_case: NDArray[Any]) -> NDArray[Any]:
        """Reduce each item's cases to one value, along the last axis."""
        return by_case

    def count_of(self, cases: Bools) -> NDArray[Any]:
        """How many of these cases each item has."""
        return cases

    def all_of(self, by_case: Bools) -> Bools:
        """For each case, whether this holds for its whole item."""
        return self.spread(self.combine(np.logical_and, by_case))

    def total(self, by_case: PairValues, analysts: Ints, items: Ints) -> Floats:
        """Sum `by_case` over the cases of each item."""
        return by_case(analysts, items)


@dataclass(frozen=True)
class Bundles(WorkItems):
    """Cases that share a key are one item. Items are in order of their first case."""

    item_of: Ints

    @classmethod
    def by(cls, keys: pd.Categorical, apart: Bools, part_of: Ints | None = None) -> Self:
        """Cases with a blank key, and those marked `apart`, stay on their own."""
        alone, together = apart | (keys == ""), keys.codes.astype(np.intp)
        if part_of is not None:
            alone |= part_of == SAMPLED_ALONE
            together += part_of * len(keys.categories)
        item_of, distinct = pd.factorize(np.where(alone, -1 - np.arange(len(keys)), together))
        return cls(len(distinct), item_of)

    @cached_property
    def _members(self) -> Ints:
        return np.argsort(self.item_of, kind="stable")

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.item_of, minlength=self.count)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self._sizes) - self._sizes

    def of_cases(self, cases: Ints) -> Ints:
        return self.item_of[cases]

    def spread(self, by_item: NDArray[Any]) -> NDArray[Any]:
        return by_item[self.item_of]

    def combine(self, how: np.ufunc, by_case: NDArray[Any]) -> NDArray[Any]:
        by_case = np.broadcast_to(by_case, (*by_case.shape[:-1], len(self.item_of)))
        return how.reduceat(by_case[..., self._members], self._starts, axis=-1)

    def count_of(self, cases: Bools) -> NDArray[Any]:
        return np.bincount(self.item_of[cases], minlength=self.count)

    def total(self, by_case: PairValues, analysts: Ints, items: Ints) -> Floats:
        # A table of analysts by items is left to broadcast, which saves most of the work.
        is_table = np.shape(analysts)[1:] == (1,) and np.ndim(items) == 1
        if not is_table:
            analysts, items = np.broadcast_arrays(analysts, items)
        sizes = self._sizes[items.ravel()]
        firsts = np.cumsum(sizes) - sizes
        slots = np.repeat(self._starts[items.ravel()] - firsts, sizes) + np.arange(sizes.sum())
        if is_table:
            return np.add.reduceat(by_case(analysts, self._members[slots]), firsts, axis=-1)
        values = by_case(np.repeat(analysts.ravel(), sizes), self._members[slots])
        return np.add.reduceat(values, firsts).reshape(items.shape)

    def shared_effort(self, effort: Grid, extra_share: float) -> Grid:
        """A bundle's longest case takes its full time, and the others `extra_share` of theirs."""
        full = np.broadcast_to(effort.rows, (len(effort.rows), len(self.item_of)))
        shared = full * extra_share
        for row, minutes in zip(shared, full, strict=True):
            longest = np.lexsort((-minutes, self.item_of))[self._starts]
            row[longest] = minutes[longest]
        return replace(effort, rows=shared)

"""A sample in which every item has the same chance, and which fits whatever is drawn.

The items stand in order of analyst and handling time, and the sample takes them at even steps from
a random start. So each draw has its share of long and short cases, and takes about the same time.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.model import Model


@dataclass(frozen=True)
class Frame:
    """The items that a sample is drawn from, in order, and who would review each."""

    model: Model
    items: Ints
    analysts: Ints

    @classmethod
    def of(cls, model: Model, items: Ints, share: float) -> Self:
        """For a sample that takes `share` of the team's capacity."""
        analysts = _auditors(model, items, share)
        items, analysts = items[analysts != NOBODY], analysts[analysts != NOBODY]
        capped = [
            limit.counts[items]
            for limit in model.limits
            if limit.counts is not None and limit.upper < math.inf
        ]
        keys = model.ceiling[items], model.minutes(analysts, items), *capped, analysts
        order = np.lexsort(keys)
        return cls(model, items[order], analysts[order])

    def __len__(self) -> int:
        return len(self.items)

    def only(self, chosen: Bools) -> Self:
        return type(self)(self.model, self.items[chosen], self.analysts[chosen])

    @cached_property
    def uses(self) -> dict[int, Floats]:
        """What each item would use of each upper limit that it touches, by the limit's position."""
        minutes = self.model.minutes(self.analysts, self.items)
        uses = {}
        for position, limit in enumerate(self.model.limits):
            touched = limit.analyst is None or limit.analyst in self.analysts
            if touched and limit.upper < math.inf:
                uses[position] = limit.needs(self.analysts, self.items, minutes)
        return uses

    def within(self, room: Floats) -> Self:
        """Without the items that would break a limit on their own. `room` is (limits,)."""
        fits = np.ones(len(self), dtype=bool)
        for position, use in self.uses.items():
            fits &= use <= room[position]
        return self.only(fits)

    def without_longest(self, share: float) -> Self:
        minutes = self.model.minutes(self.analysts, self.items)
        cut = np.quantile(minutes, 1 - share, method="higher") if len(self) else 0.0
        return self.only(minutes <= cut)

    def most_used(self, size: int) -> Floats:
        """(limits,) No draw of this size uses more."""
        first, last = self._positions(size, start=0), self._positions(size, start=len(self) - 1)
        most = np.zeros(len(self.model.limits))
        for position, use in self.uses.items() if size else ():
            most[position] = np.maximum(np.maximum.reduceat(use, first), use[last]).sum()
        return most

    def largest(self, most: int, fits: Callable[[Floats], bool]) -> int:
        """The size of the sample: as large as `fits` allows, but at least 1 if there are items."""
        sizes = range(2, min(most, len(self)) + 1)
        more = bisect.bisect(sizes, False, key=lambda size: not fits(self.most_used(size)))
        return min(1 + more, len(self))

    def draw(self, size: int, random: np.random.Generator) -> Ints:
        """Each item's analyst, or NOBODY. Of the N starts, exactly `size` reach any one item."""
        analyst_of = np.full(len(self.model.ceiling), NOBODY)
        if size:
            drawn = self._positions(size, start=int(random.integers(len(self))))
            analyst_of[self.items[drawn]] = self.analysts[drawn]
        return analyst_of

    def _positions(self, size: int, start: int) -> Ints:
        return (start + len(self) * np.arange(size)) // max(1, size)


def _auditors(model: Model, items: Ints, share: float) -> Ints:
    """Who would review each item: as few people as can, since each must keep room for the worst.

    Whoever handles most of what is left goes next, and takes about half a day's work at most.
    """
    eligible, day = model.eligible, _days(model)
    handles = np.broadcast_to(eligible.rows, (len(eligible.rows), len(model.ceiling)))[:, items]
    quotas = np.ceil(len(items) * day / min(1.0, 2 * share)).astype(np.intp)
    analyst_of, able = np.full(len(items), NOBODY), np.full(len(items), NOBODY)
    unasked = day > 0
    while (
        reach := (handles & (analyst_of == NOBODY)).sum(axis=1)[eligible.row_of] * unasked
    ).any():
        analyst = np.lexsort((-day, -reach))[0]
        own = np.flatnonzero(handles[eligible.row_of[analyst]] & (analyst_of == NOBODY))
        quickest = np.argsort(model.minutes(np.full_like(own, analyst), items[own]), kind="stable")
        analyst_of[own[quickest[: quotas[analyst]]]] = able[own] = analyst
        unasked[analyst] = False
    return np.where(analyst_of == NOBODY, able, analyst_of)


def _days(model: Model) -> Floats:
    """(analysts,) Each one's share of the team's capacity, roughly."""
    efforts = model.effort.rows
    usual = efforts.sum(axis=1)[model.effort.row_of] / max(1, efforts.shape[1]) / model.speed
    reviews = np.full(len(model.speed), float(len(model.ceiling)))
    for limit in model.limits:
        if (analyst := limit.analyst) is not None:
            each = 1 if limit.unit == "cases" else usual[analyst] or 1
            reviews[analyst] = min(reviews[analyst], limit.upper / each)
    return reviews / (reviews.sum() or 1)

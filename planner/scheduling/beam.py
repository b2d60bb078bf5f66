"""Beam search: go through the options in order, and keep the most promising part-schedules.

A part-schedule's promise is its value so far plus what the relaxation says is still to be had.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.scheduling.options import Option
from planner.scheduling.relaxation import Prices, Relaxation
from planner.scheduling.workday import Booking

_CELLS, _TICKS = 12_000_000, (200, 8000)
"""The size of all the tables together, and the least and most points in one."""
_LEVELS = 0.9
"""Of work in hand, as a share of the width."""
_NEVER = 1e11
"""When a crew with no options left is next needed. Finite, so that it can be added up."""
_OVERDRAFT = 0.5
"""A limit that is being used too fast will cost more than its price, by about this share."""


class _States(NamedTuple):
    """The first axis of each array is the part-schedules."""

    value: Floats
    profit: Floats
    """At the prices, less those of the cases that have gone by without a review."""
    free: Floats
    """By analyst, in working time."""
    use: Floats
    """By row."""
    taken: Bools
    """By case."""
    mark: Floats
    """Stands for the set of cases that are taken and have options still to come."""
    last: Ints
    """Its latest entry in the trail."""

    def at(self, chosen: Ints) -> "_States":
        return _States(*(each[chosen] for each in self))  # type: ignore[arg-type]


class Beam:
    def __init__(self, relaxation: Relaxation, prices: Prices, order: Ints, width: int) -> None:
        self.options, self.prices, self.width = relaxation.options, prices, width
        self.is_complete = True
        """Whether nothing has been dropped for want of width."""
        self._order, self._is_pool = order.tolist(), relaxation.is_pool
        self._profit = relaxation.profit(prices.cases, prices.rows).tolist()
        crews, (earliest, latest, length) = self.options.crews, self.options.spans
        longest = max(np.ptp(latest[relaxation.crew == at]) for at in np.unique(relaxation.crew))
        span = longest + (latest + length - earliest).max() + 1
        self._grid = relaxation.grid(latest, np.ceil(span / np.clip(_CELLS // len(order), *_TICKS)))
        own = (order[relaxation.crew[order] == crew].tolist() for crew in range(len(crews)))
        self._tables = [self._still_to_be_had(crew, steps) for crew, steps in enumerate(own)]
        self._ahead = [next(tables) for tables in self._tables]
        self._soonest = np.append(self.options.spans[0][order], np.inf)
        for crew in range(len(crews)):
            steps = np.flatnonzero(relaxation.crew[order] == crew)
            later = np.append(self._soonest[steps][1:], np.inf)[: len(steps)]
            self._soonest[steps] = np.minimum.accumulate(later[::-1])[::-1]
        self._to_come = relaxation.use(prices.taken * np.isin(np.arange(len(latest)), order))
        self._trail: list[tuple[Ints, int, Ints, Floats]] = []
        self._entries = 0
        random = np.random.default_rng(0).random
        self._case_key, self._crew_key = random(len(prices.cases)), 1 + random(len(crews))
        self._row_key = random(len(prices.rows))

    def best(self) -> list[Booking]:
        options, goal, prices = self.options, self.options.goal, self.prices
        free = np.zeros((1, len(goal.workday.names)))
        for crew, members in enumerate(options.crews):
            free[:, members] = self._grid.first[crew]
        use, taken = np.zeros((1, len(prices.rows))), np.zeros((1, len(prices.cases)), dtype=bool)
        states = _States(np.zeros(1), np.zeros(1), free, use, taken, np.zeros(1), np.array([-1]))
        last_chance = {case: at for at in self._order for case in options.each[at].cases}
        for step, at in enumerate(self._order):
            option = options.each[at]
            self._ahead[option.crew] = next(self._tables[option.crew])
            np.subtract.at(
                self._to_come,
                np.array(option.rows, dtype=np.intp),
                prices.taken[at] * np.array([option.amounts] * len(option.rows)),
            )
            states = self._branched(states, option, at)
            for case in option.cases:
                if last_chance[case] == at:
                    states.profit[~states.taken[:, case]] -= prices.cases[case]
                    states.mark[states.taken[:, case]] -= self._case_key[case]
            members = options.crews[option.crew]
            soonest = min(self._soonest[step], _NEVER)
            states.free[:, members] = np.maximum(states.free[:, members], soonest)
            states = self._pruned(states)
        lacking = np.maximum(states.use - options.room, 0)[:, : len(goal.quotas)].sum(axis=1)
        return self._bookings(int(states.last[(states.value - goal.penalty * lacking).argmax()]))

    def _still_to_be_had(self, crew: int, order: list[int]) -> Iterator[Floats]:
        """At each step: a member's most profit from there on, by when they are free."""
        tables = [ahead := np.zeros(self._grid.sizes[crew])]
        for option in reversed(order):
            if self._profit[option] > 0 and not self._is_pool:
                earliest, latest, length = self._grid.spans[option]
                taking = ahead[earliest + length : latest + length + 1] + self._profit[option]
                ahead = ahead.copy()
                within, before = ahead[earliest : latest + 1], ahead[:earliest]
                np.maximum(within, taking, out=within)
                np.maximum(before, taking[0], out=before)
            tables.append(ahead)
        return reversed(tables)

    def _branched(self, states: _States, option: Option, at: int) -> _States:
        """The states as they are, and then each with the option given to each member it fits."""
        members, quotas = np.array(self.options.crews[option.crew]), len(self.options.goal.quotas)
        earliest, latest, length = self.options.spans[:, at]
        start = np.maximum(states.free[:, members], earliest)
        fits = (start <= latest) & ~states.taken[:, option.cases].any(axis=1, keepdims=True)
        rows, amounts = np.array(option.rows, dtype=np.intp), np.array(option.amounts)
        if len(amounts) > quotas:
            limits = rows[:, quotas:]
            fits &= (states.use[:, limits] + amounts[quotas:] <= self.options.room[limits]).all(2)
        if len(members) > 3:
            # In a large crew, only whoever can start first, and among those has done least.
            turn = np.where(fits, start + 1e-6 * states.use[:, rows].sum(axis=2), np.inf)
            self.is_complete &= bool(fits.sum(axis=1).max() <= 1)
            fits &= np.arange(len(members)) == turn.argmin(axis=1)[:, None]
        parent, member = np.nonzero(fits)
        if not len(parent):
            return states
        count, start, analyst = len(states.value), start[parent, member], members[member]
        self._trail.append((states.last[parent], at, analyst, start))
        states = states.at(np.concatenate([np.arange(count), parent]))
        new = np.arange(count, count + len(parent))
        states.value[count:] += option.worth
        states.profit[count:] += self._profit[at]
        if not self._is_pool:
            states.free[new, analyst] = start + length
        states.use[new[:, None], rows[member]] += amounts
        states.taken[count:, option.cases] = True
        states.mark[count:] += self._case_key[option.cases].sum()
        states.last[count:] = self._entries + np.arange(len(parent))
        self._entries += len(parent)
        return states

    def _pruned(self, states: _States) -> _States:
        """Of those that are alike for all that is to come, only the best is kept."""
        if len(states.value) <= self.width:
            return states
        overdrawn = np.maximum(states.use + self._to_come - self.options.room, 0)
        promise = states.profit - _OVERDRAFT * (overdrawn @ self.prices.rows)
        key = states.mark + states.use @ self._row_key
        for crew, members in enumerate(self.options.crews):
            table, free = self._ahead[crew], states.free[:, members] - self._grid.first[crew]
            ticks = np.minimum(free / self._grid.tick, len(table) - 1)
            promise += table[ticks.astype(np.intp)].sum(axis=1)
            key += self._crew_key[crew] * np.sqrt(ticks + 1).sum(axis=1)
        order = np.argsort(-promise, kind="stable")
        distinct = np.sort(np.unique(key[order].round(10), return_index=True)[1])
        order = order[distinct]
        if len(order) > self.width:
            # The best tend to be near copies, so first keep the best at each level of work in hand.
            self.is_complete = False
            work = states.free[order].sum(axis=1)
            level = ((work - work.min()) / (np.ptp(work) + 1) * self.width * _LEVELS).astype(
                np.intp
            )
            is_repeat = np.ones(len(order), dtype=bool)
            is_repeat[np.unique(level, return_index=True)[1]] = False
            order = order[np.argsort(is_repeat, kind="stable")]
        return states.at(order[: self.width])

    def _bookings(self, entry: int) -> list[Booking]:
        bookings: list[Booking] = []
        first = self._entries
        for before, at, analyst, start in reversed(self._trail):
            first -= len(before)
            if (own := entry - first) >= 0:
                option, entry = self.options.each[at], int(before[own])
                begins = float(start[own] + option.idle)
                bookings += option.window.bookings(option.batch, int(analyst[own]), begins)
        return bookings

"""Prices for cases and limits, at which each crew can be scheduled alone.

With its jobs in a fixed order, one machine is solved by dynamic programming over time. Where no
case arrives later than another and is due sooner, the order of arrival loses nothing (Kise, Ibaraki
and Mine, 1978). Deadlines are put back until that holds, and times are rounded down to a grid, so
the Lagrangian dual is a true bound. The volume algorithm (Barahona and Anbil, 2000) lowers it.
"""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.scheduling.fluid import fluid_prices
from planner.scheduling.options import Options

_TICKS_TO_A_WINDOW = 2500
_WORK, _ROUNDS = 120_000, (10, 150)
"""The budget is in options priced, not in seconds, so that the same day gives the same plan."""


class Grid(NamedTuple):
    """Each crew's working time, rounded down to ticks."""

    first: Floats
    """(crews,) The moment of tick 0."""
    tick: float
    sizes: Ints
    """(crews,)"""
    spans: list[list[int]]
    """For each option: its earliest start, its latest and its length."""


class Prices(NamedTuple):
    cases: Floats
    rows: Floats
    bound: float
    taken: Floats
    """(options,) How often each was taken of late, for each member of its crew."""


@dataclass(frozen=True)
class Relaxation:
    options: Options

    @cached_property
    def crew(self) -> Ints:
        return np.array([option.crew for option in self.options.each], dtype=np.intp)

    @cached_property
    def by_arrival(self) -> Ints:
        earliest, latest, length = self.options.spans
        idle = np.array([option.idle for option in self.options.each])
        return np.lexsort((self.crew, latest + length + idle, earliest + idle))

    @cached_property
    def latest(self) -> Floats:
        """(options,) Latest starts, put back so that no later arrival is due sooner."""
        length = self.options.spans[2]
        ends = np.array(
            [
                min(max(case.due for case in of.batch), of.window.stretch.end) - of.idle
                for of in self.options.each
            ]
        )
        for crew in range(len(self.options.crews)):
            own = self.by_arrival[self.crew[self.by_arrival] == crew]
            ends[own] = np.maximum.accumulate(ends[own])
        return ends - length

    def grid(self, latest: Floats, tick: float) -> Grid:
        earliest, _, length = self.options.spans
        first = np.full(len(self.options.crews), earliest.max())
        np.minimum.at(first, self.crew, earliest)
        spans = np.array([earliest - first[self.crew], latest - first[self.crew], length]) // tick
        sizes = np.ones(len(first), dtype=np.intp)
        np.maximum.at(sizes, self.crew, (spans[1] + spans[2] + 1).astype(np.intp))
        return Grid(first, tick, sizes, spans.astype(np.intp).T.tolist())

    def profit(self, cases: Floats, rows: Floats) -> Floats:
        """(options,) Each one's worth, less the prices of what it uses."""
        (option, case), (user, row, amount, first) = self._cases, self._rows
        charged = np.bincount(user[first], (rows[row] * amount)[first], len(self.crew))
        return self._worth - np.bincount(option, cases[case]) - charged

    @property
    def is_pool(self) -> bool:
        return self.options.goal.workday.stream.timetable.is_pool

    def prices(self, value: float, gap: float, until: float) -> Prices:
        """`value` is that of a known schedule. It stops once the bound is within `gap` of it."""
        window = (self.latest - self.options.spans[0]).mean() + 1
        grid = self.grid(self.latest, np.ceil(window / _TICKS_TO_A_WINDOW))
        quotas, penalty = len(self.options.goal.quotas), self.options.goal.penalty
        cases, rows = fluid_prices(self.options, until)
        rows[:quotas] = np.minimum(rows[:quotas], penalty)
        best = self._at(cases, rows, grid)
        taken, pace = best.taken, 0.3
        _, row, amount, _ = self._rows
        unit = np.ones(len(best.rows))  # A row's price moves as if its unit were a review.
        np.maximum.at(unit, row, amount)
        unit *= np.sqrt(np.maximum(self.options.room / unit, 1))
        for _ in range(np.clip(_WORK // len(self.crew), *_ROUNDS)):
            cases, rows = self._excess(taken)
            cases[(best.cases <= 0) & (cases < 0)] = 0
            rows = np.where((best.rows <= 0) & (rows < 0), 0, rows) / unit
            norm = cases @ cases + rows @ rows
            if best.bound - value <= gap or norm < 1e-12 or time.monotonic() > until:
                break
            step = pace * (best.bound - value) / norm
            rows = np.maximum(best.rows + step * rows / unit, 0)
            rows[:quotas] = np.minimum(rows[:quotas], penalty)
            tried = self._at(np.maximum(best.cases + step * cases, 0), rows, grid)
            taken = 0.9 * taken + 0.1 * tried.taken
            is_better = tried.bound < best.bound
            best, pace = (tried, min(2.0, pace * 1.3)) if is_better else (best, pace * 0.9)
        return best._replace(taken=taken)

    def use(self, taken: Floats) -> Floats:
        """(rows,)"""
        user, row, amount, _ = self._rows
        return np.bincount(row, taken[user] * amount, len(self.options.room)).astype(float)

    def _excess(self, taken: Floats) -> tuple[Floats, Floats]:
        """How far each case is from one review, and each row from its limit."""
        (option, case), sizes = self._cases, np.array(list(map(len, self.options.crews)))
        count = len(self.options.goal.candidates)
        reviews = np.bincount(case, (taken * sizes[self.crew])[option], count)
        return reviews.astype(float) - 1, self.use(taken) - self.options.room

    def _at(self, cases: Floats, rows: Floats, grid: Grid) -> Prices:
        profit = self.profit(cases, rows)
        bound, taken = cases.sum() + rows @ self.options.room, np.zeros(len(profit))
        if self.is_pool:
            return Prices(cases, rows, bound + profit[profit > 0].sum(), taken + (profit > 0))
        paying, profits = self.by_arrival[profit[self.by_arrival] > 0], profit.tolist()
        for crew, members in enumerate(self.options.crews):
            order = paying[self.crew[paying] == crew].tolist()
            most, chosen = _one_machine(order, profits, grid.spans, grid.sizes[crew])
            bound += len(members) * most
            taken[chosen] = 1
        return Prices(cases, rows, float(bound), taken)

    @cached_property
    def _worth(self) -> Floats:
        return np.array([option.worth for option in self.options.each])

    @cached_property
    def _cases(self) -> Ints:
        """(2, entries) Options, and their cases."""
        each = enumerate(self.options.each)
        return np.array([(at, case) for at, option in each for case in option.cases]).T

    @cached_property
    def _rows(self) -> tuple[Ints, Ints, Floats, np.ndarray]:
        """Options, their rows, the amounts, and whether each is that of a crew's first member."""
        entries = [
            (at, row, amount, member)
            for at, option in enumerate(self.options.each)
            for member, rows in enumerate(option.rows)
            for row, amount in zip(rows, option.amounts, strict=True)
        ]
        user, row, amount, member = np.array(entries, dtype=float).reshape(-1, 4).T
        return user.astype(np.intp), row.astype(np.intp), amount, member == 0


def _one_machine(
    order: list[int], profit: list[float], spans: list[list[int]], ticks: int
) -> tuple[float, list[int]]:
    """The most profit from options that are in order of earliest start, and those that give it."""
    ahead = np.zeros(ticks)  # By when the machine is free. It is filled in from `known` on.
    known, pays = ticks - 1, []
    for option in reversed(order):
        earliest, latest, length = spans[option]
        ahead[earliest:known], known = ahead[known], earliest
        taking = ahead[earliest + length : latest + length + 1] + profit[option]
        within = ahead[earliest : latest + 1]
        pays.append(taking > within)
        np.maximum(within, taking, out=within)
    free, chosen = 0, []
    for option, starts in zip(order, reversed(pays), strict=True):
        earliest, latest, length = spans[option]
        if (start := max(free, earliest)) <= latest and starts[start - earliest]:
            chosen.append(option)
            free = start + length
    return float(ahead[known]), chosen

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
from planner.scheduling.options import Options

_CELLS, _TICKS = 12_000_000, (200, 8000)
"""The size of all crews' tables together, and the least and most points on a crew's grid."""
_WORK, _ROUNDS = 250_000, (10, 200)
"""The budget is in options priced, not in seconds, so that the same day gives the same plan."""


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

    @cached_property
    def grid(self) -> tuple[Floats, Floats, Ints]:
        """(crews,) each: the first moment, the seconds to a tick, and the number of ticks."""
        earliest, _, length = self.options.spans
        first, last = np.full(len(self.options.crews), np.inf), np.zeros(len(self.options.crews))
        np.minimum.at(first, self.crew, earliest)
        np.maximum.at(last, self.crew, self.latest + length)
        first = np.minimum(first, last)
        tick = np.ceil((last - first + 1) / np.clip(_CELLS // len(self.crew), *_TICKS))
        return first, tick, ((last - first) // tick).astype(np.intp) + 1

    def ticks(self, latest: Floats) -> list[list[int]]:
        """For each option: its earliest start, its latest and its length."""
        earliest, _, length = self.options.spans
        first, tick = (each[self.crew] for each in self.grid[:2])
        spans = np.array([earliest - first, latest - first, length]) // tick
        return spans.astype(np.intp).T.tolist()

    def profit(self, cases: Floats, rows: Floats) -> Floats:
        """(options,) Each one's worth, less the prices of what it uses."""
        (option, case), (user, row, amount, first) = self._cases, self._rows
        charged = np.bincount(user[first], (rows[row] * amount)[first], len(self.crew))
        return self._worth - np.bincount(option, cases[case]) - charged

    def tables(
        self, crew: int, order: list[int], profit: list[float], ticks: list[list[int]]
    ) -> list[Floats]:
        """For each place in the order: the most profit from there on, by when one is free."""
        ahead = np.zeros(self.grid[2][crew])
        tables = [ahead]
        for option in reversed(order):
            if profit[option] > 0 and not self.is_pool:
                earliest, latest, length = ticks[option]
                taking = ahead[earliest + length : latest + length + 1] + profit[option]
                ahead = ahead.copy()
                within, before = ahead[earliest : latest + 1], ahead[:earliest]
                np.maximum(within, taking, out=within)
                np.maximum(before, taking[0], out=before)
            tables.append(ahead)
        return tables[::-1]

    @property
    def is_pool(self) -> bool:
        return self.options.goal.workday.stream.timetable.is_pool

    def prices(self, value: float, gap: float, until: float) -> Prices:
        """`value` is that of a known schedule. It stops once the bound is within `gap` of it."""
        ticks, quotas = self.ticks(self.latest), len(self.options.goal.quotas)
        best = self._at(*self._first_prices(), ticks)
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
            rows[:quotas] = np.minimum(rows[:quotas], self.options.goal.penalty)
            tried = self._at(np.maximum(best.cases + step * cases, 0), rows, ticks)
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

    def _at(self, cases: Floats, rows: Floats, ticks: list[list[int]]) -> Prices:
        profit = self.profit(cases, rows)
        bound, taken = cases.sum() + rows @ self.options.room, np.zeros(len(profit))
        if self.is_pool:
            return Prices(cases, rows, bound + profit[profit > 0].sum(), taken + (profit > 0))
        paying, profits = self.by_arrival[profit[self.by_arrival] > 0], profit.tolist()
        for crew, members in enumerate(self.options.crews):
            order, free = paying[self.crew[paying] == crew].tolist(), 0
            tables = self.tables(crew, order, profits, ticks)
            bound += len(members) * tables[0][0]
            for option, here, after in zip(order, tables, tables[1:], strict=False):
                if here[free] > after[free]:
                    taken[option], free = 1, max(free, ticks[option][0]) + ticks[option][2]
        return Prices(cases, rows, float(bound), taken)

    def _first_prices(self) -> tuple[Floats, Floats]:
        """Limits are priced as if each stood alone, and time at one rate that fills the shifts."""
        options, (option, case) = self.options, self._cases
        count, (user, row, amount, _) = len(options.goal.candidates), self._rows
        sizes = np.array(list(map(len, options.crews)))
        share = 1 / np.bincount(case, sizes[self.crew][option])[case]
        share = share[np.unique(option, return_index=True)[1]]
        rows, nothing = np.zeros(len(options.room)), np.zeros(count)
        for at in range(len(rows)):
            users, amounts = user[(row == at) & (amount != 0)], amount[(row == at) & (amount != 0)]
            worth = self._worth[users] if at < len(options.goal.quotas) else None
            if worth is None:
                rate = self._worth[users] / amounts
                rows[at] = _clearing(rate, amounts * share[users], options.room[at])
            elif len(worth):
                met = np.cumsum(-(amounts * share[users])[np.argsort(-worth)]) < -options.room[at]
                last = -np.sort(-worth)[min(met.sum(), len(worth) - 1)]
                rows[at] = options.goal.penalty if met.all() else max(0.0, -last)
        profit, length = self.profit(nothing, rows), np.maximum(options.spans[2], 1)
        if not self.is_pool:
            _, tick, ticks = self.grid
            work = length * share * sizes[self.crew]
            profit -= length * _clearing(profit / length, work, (sizes * tick * ticks).sum())
        np.maximum.at(nothing, case, (profit / np.bincount(option))[option])
        return nothing, rows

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


def _clearing(rate: Floats, work: Floats, room: float) -> float:
    """The price above which the work fits the room."""
    order = np.argsort(-rate, kind="stable")
    return max(0.0, np.append(rate[order], 0)[np.cumsum(work[order]).searchsorted(room, "right")])

"""A schedule that is written one review at a time, and can be kept after each."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from planner.scheduling.workday import Batch, Booking, DayLimit, Window, Workday


class Diary:
    def __init__(self, workday: Workday) -> None:
        self.workday = workday
        self.bookings: dict[int, Booking] = {}
        """By case."""
        self._busy: list[list[tuple[float, float]]] = [[] for _ in workday.names]
        self._used: dict[DayLimit, float] = defaultdict(float)

    def following(self, bookings: Iterable[Booking]) -> Self:
        """With each review at its own time or, failing that, in its analyst's first gap."""
        batches = self.workday.batches(bookings)
        moved = [(of, at) for of, at in batches if not self.book(of, at.analyst, at.start)]
        for batch, first in moved:
            self.book(batch, first.analyst)
        return self

    def book(self, batch: Batch, analyst: int, at: float | None = None) -> bool:
        """At this time, or else as early as can be. False where it does not fit."""
        if any(case.position in self.bookings for case in batch):
            return False
        workday, used = self.workday, self._used
        for window in workday.windows(batch, analyst):
            start = self._first_gap(analyst, window, max(window.earliest, at or window.earliest))
            if start > window.latest or at not in (None, start):
                continue
            needs = workday.needs(batch, analyst, sum(window.minutes), window.stretch.day)
            if any(used[limit] + amount > workday.room(limit) for limit, amount in needs):
                continue
            for limit, amount in needs:
                used[limit] += amount
            if not workday.stream.timetable.is_pool:
                insort(self._busy[analyst], (start, start + window.seconds))
            self.bookings |= {each.case: each for each in window.bookings(batch, analyst, start)}
            return True
        return False

    def _first_gap(self, analyst: int, window: Window, start: float) -> float:
        busy = self._busy[analyst]
        for position in range(max(0, bisect_left(busy, (start,)) - 1), len(busy)):
            begins, ends = busy[position]
            if start + window.seconds <= begins or start > window.latest:
                break
            start = max(start, ends)
        return start

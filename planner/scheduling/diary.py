"""A schedule that is written one review at a time, and can be kept after each."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from planner.core.times import MINUTE
from planner.live.stream import Arrival
from planner.scheduling.workday import Batch, Booking, DayLimit, Workday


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

    def in_order(self, bookings: Iterable[Booking]) -> Self:
        """With each review at its own time or, where one before it runs late, as soon after."""
        for batch, first in self.workday.batches(bookings):
            self.book(batch, first.analyst, first.start, or_later=True)
        return self

    def book(
        self, batch: Batch, analyst: int, at: float | None = None, *, or_later: bool = False
    ) -> bool:
        """At this time, or with none as early as can be. False where it does not fit."""
        if any(case.position in self.bookings for case in batch):
            return False
        workday, used = self.workday, self._used
        for window in workday.windows(batch, analyst):
            earliest = max(window.earliest, at or window.earliest)
            start = self._first_gap(analyst, window.seconds, earliest, window.latest)
            if start > window.latest or not (or_later or at in (None, start)):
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

    def has_gap(self, case: Arrival, analyst: int) -> bool:
        """A quick sieve for `book`, on a full day. It knows only the analyst's time."""
        for stretch in self.workday.stretches[analyst]:
            if stretch.start <= case.due and stretch.end >= case.time:
                seconds = case.handling[self.workday.stream.timetable.kind_of[analyst]] * MINUTE - 1
                earliest, latest = (
                    max(case.time, stretch.start),
                    min(case.due, stretch.end) - seconds,
                )
                if self._first_gap(analyst, seconds, earliest, latest) <= latest:
                    return True
        return False

    def _first_gap(self, analyst: int, seconds: float, start: float, latest: float) -> float:
        busy = self._busy[analyst]
        for position in range(max(0, bisect_left(busy, (start,)) - 1), len(busy)):
            begins, ends = busy[position]
            if start + seconds <= begins or start > latest:
                break
            start = max(start, ends)
        return start


def under_way(workday: Workday, planned: list[Booking]) -> list[Booking]:
    """The open reviews that span `now`, of analysts who are not behind, if they still fit."""
    now = workday.now
    behind = {each.analyst for each in planned if each.end <= now}
    spent = [each._replace(end=-math.inf) for each in workday.spent]
    diary = Diary(replace(workday, now=-math.inf, spent=spent))
    for batch, first in workday.batches(planned):
        if first.start < now and first.analyst not in behind:
            diary.book(batch, first.analyst, first.start)
    return [each for each in planned if diary.bookings.get(each.case) == each]

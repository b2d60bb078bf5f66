"""A day's cases against the clock: when each could be reviewed, and what limits that would use.

Cases have their positions in the stream. Times are in seconds since 1970.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, repeat
from typing import Literal, NamedTuple

import numpy as np

from planner.core.arrays import Floats
from planner.core.limit import TOLERANCE, Limit
from planner.core.timetable import Stretch
from planner.live.queue import Left
from planner.live.reach import days_touched, duration, minutes_after
from planner.live.stream import LEAST_MINUTES, Arrival, Stream, counted_rules
from planner.replay.day import Spent

EVERYONE = -1

Batch = tuple[Arrival, ...]
"""One case, or some of a bundle's. Those have all arrived, and are then reviewed back to back."""


class Booking(NamedTuple):
    case: int
    analyst: int
    start: float
    end: float
    minutes: float
    day: int
    """On which its shift starts."""


class DayLimit(NamedTuple):
    """One limit on the shifts that start on one day."""

    unit: Literal["minutes", "cases", "rule", "pool"]
    owner: int
    """An analyst, EVERYONE, or a position in `counted_rules` or in `Workday.pools`."""
    day: int


class Window(NamedTuple):
    """When an analyst could start a batch, within one stretch."""

    earliest: float
    latest: float
    stretch: Stretch
    minutes: list[float]
    """Of each case."""
    seconds: float

    def bookings(self, batch: Batch, analyst: int, start: float) -> Iterator[Booking]:
        for case, minutes in zip(batch, self.minutes, strict=True):
            end = start + duration(minutes)
            yield Booking(case.position, analyst, start, end, minutes, self.stretch.day)
            start = end


@dataclass(frozen=True)
class Workday:
    stream: Stream
    """The cases that are still to be decided."""
    now: float
    """No review starts earlier."""
    spent: Sequence[Spent] = ()
    pools: Sequence[Limit] = ()
    """What is left of the limits that expected escalations draw on, in the shifts of `today`."""
    today: int = 0
    handovers: Mapping[str, Floats] = field(default_factory=dict)
    """As in `Team`."""

    @cached_property
    def names(self) -> list[str]:
        return self.stream.timetable.names

    @cached_property
    def stretches(self) -> list[list[Stretch]]:
        """By analyst: what is left of their shifts, until the last case is due."""
        stream, free = self.stream, dict.fromkeys(self.names, self.now)
        for each in () if stream.timetable.is_pool else self.spent:
            free[each.analyst] = max(free.get(each.analyst, self.now), each.end)
        days = days_touched(stream.time, stream.due)
        return [
            [
                stretch._replace(start=max(stretch.start, free[name]))
                for day in days
                for stretch in stream.timetable.on(day)[analyst]
                if stretch.closes > free[name]
            ]
            for analyst, name in enumerate(self.names)
        ]

    def gain(self, batch: Batch, analyst: int) -> float:
        kind = self.stream.timetable.kind_of[analyst]
        return sum(case.gains[kind] for case in batch)

    def minutes(self, batch: Batch, analyst: int) -> list[float]:
        kind, bundle = self.stream.timetable.kind_of[analyst], self.stream.scenario.bundle
        own = [case.handling[kind] for case in batch]
        if len(own) == 1 or bundle is None or math.inf in own:
            return own
        longest = accumulate(own, max, initial=0.0)
        return list(map(minutes_after, longest, own, repeat(bundle.extra_minutes)))

    def windows(self, batch: Batch, analyst: int) -> Iterator[Window]:
        minutes = self.minutes(batch, analyst)
        if math.inf in minutes or any(case.forbidden for case in batch):
            return
        ends = list(accumulate(map(duration, minutes)))
        arrived = max(case.time for case in batch)
        dues = (self._due(case, analyst) for case in batch)
        in_time = min(due - end for due, end in zip(dues, ends, strict=True))
        last_begins = ends[-1] - duration(minutes[-1])
        for stretch in self.stretches[analyst]:
            if stretch.start > in_time:
                return
            earliest = max(arrived, stretch.start)
            latest = min(in_time, stretch.end - ends[-1], stretch.closes - 1 - last_begins)
            if earliest <= latest:
                yield Window(earliest, latest, stretch, minutes, ends[-1])

    def _due(self, case: Arrival, analyst: int) -> float:
        last = self.handovers.get(self.stream.timetable.roles[analyst].name)
        return case.due if last is None else min(case.due, last[self.stream.case[case.position]])

    def needs(
        self, batch: Batch, analyst: int, minutes: float, day: int
    ) -> list[tuple[DayLimit, float]]:
        """What a batch would use of each limit that there is."""
        if not (self.stream.timetable.has_limits or self.pools):
            return []
        rules = [rule for case in batch for rule in case.rules]
        every = list(_needs(analyst, day, minutes, len(batch), rules))
        if self.pools and day == self.today:
            cases = self.stream.case[[case.position for case in batch]]
            reviews = cases, np.full(len(cases), analyst), np.full(len(cases), minutes / len(cases))
            uses = enumerate(pool.use(*reviews) for pool in self.pools)
            every += [(DayLimit("pool", at, day), use) for at, use in uses if use]
        return [(limit, amount) for limit, amount in every if self.room(limit) < math.inf]

    def room(self, limit: DayLimit) -> float:
        """What the work that is done has left of it."""
        if limit not in self._room:
            left = self.upper(limit) * (1 + TOLERANCE / 2) - self._used[limit]
            self._room[limit] = max(0.0, left)
        return self._room[limit]

    def left(self) -> dict[int, Left]:
        """The same as a live queue counts it, for each day on which work was done."""
        analysts, rules = range(len(self.names)), range(len(counted_rules(self.stream.scenario)))
        return {
            day: Left(
                minutes=[self.room(DayLimit("minutes", at, day)) for at in analysts],
                cases=[self.room(DayLimit("cases", at, day)) for at in analysts],
                team_minutes=self.room(DayLimit("minutes", EVERYONE, day)),
                team_cases=self.room(DayLimit("cases", EVERYONE, day)),
                rules=[self.room(DayLimit("rule", at, day)) for at in rules],
            )
            for day in {each.day for each in self.spent}
        }

    def upper(self, limit: DayLimit) -> float:
        if limit.unit == "pool":
            return self.pools[limit.owner].upper
        if limit.unit == "rule":
            most = counted_rules(self.stream.scenario)[limit.owner].at_most
            return math.inf if most is None else most
        roster = self.stream.timetable.roster(limit.day)
        own = roster.team if limit.owner == EVERYONE else roster.shifts[limit.owner].allowance
        return float(getattr(own, limit.unit))

    def case(self, position: int) -> Arrival:
        return self.stream.arrivals(np.array([position]))[0]

    def batches(self, bookings: Iterable[Booking]) -> list[tuple[Batch, Booking]]:
        """Each with its first booking. A review shorter than usual follows one of its bundle."""
        batches: list[tuple[list[Arrival], Booking]] = []
        ending: dict[object, list[Arrival]] = {}
        for booking in sorted(bookings, key=lambda each: each.start):
            case, analyst = self.case(booking.case), booking.analyst
            batch = ending.get((analyst, case.bundle, booking.start))
            if not (case.bundle and batch and booking.minutes < self.minutes((case,), analyst)[0]):
                batch = []
                batches.append((batch, booking))
            batch.append(case)
            ending[analyst, case.bundle, booking.end] = batch
        return [(tuple(batch), first) for batch, first in batches]

    @cached_property
    def _room(self) -> dict[DayLimit, float]:
        return {}

    @cached_property
    def _used(self) -> Counter[DayLimit]:
        used: Counter[DayLimit] = Counter()
        names = [rule.name for rule in counted_rules(self.stream.scenario)]
        for each in self.spent:
            analyst = [*self.names, each.analyst].index(each.analyst)
            rules = [at for at, name in enumerate(names) if name in each.rules]
            used.update(dict(_needs(analyst, each.day, each.minutes, 1, rules)))
        return used


@dataclass(frozen=True)
class Optimistic(Workday):
    """For a bound: a case takes only its share if a longer one of its bundle could be open too."""

    def minutes(self, batch: Batch, analyst: int) -> list[float]:
        (case,), bundle = batch, self.stream.scenario.bundle
        kind = self.stream.timetable.kind_of[analyst]
        own = case.handling[kind]
        others = [
            (other.handling[kind], other.position)
            for other in self._bundles.get(case.bundle, ())
            if other is not case and other.time <= case.due and case.time <= other.due
        ]
        if bundle is None or not others or own == math.inf:
            return [own]
        follows = any((own, case.position) < other < (math.inf,) for other in others)
        # Less a second, since each review of a batch is rounded up to one.
        return [max(0.0, own * (bundle.extra_minutes if follows else 1) - LEAST_MINUTES)]

    @cached_property
    def _bundles(self) -> dict[str, list[Arrival]]:
        return by_bundle(self.stream.arrivals(np.arange(len(self.stream))))


def by_bundle(cases: Iterable[Arrival]) -> dict[str, list[Arrival]]:
    """Those that have a key, in order of arrival."""
    bundles: dict[str, list[Arrival]] = {}
    for case in sorted(case for case in cases if case.bundle):
        bundles.setdefault(case.bundle, []).append(case)
    return bundles


def _needs(
    analyst: int, day: int, minutes: float, cases: int, rules: list[int]
) -> Iterator[tuple[DayLimit, float]]:
    for owner in analyst, EVERYONE:
        yield DayLimit("minutes", owner, day), minutes
        yield DayLimit("cases", owner, day), cases
    for rule in dict.fromkeys(rules):
        yield DayLimit("rule", rule, day), rules.count(rule)

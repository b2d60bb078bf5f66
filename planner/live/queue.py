"""The state of a live queue: who is in, what waits, what is under way and what limits are left.

It changes only through `advance`, `offer`, `hold`, `start`, `finish`, `escalate` and `put_back`, so
the same calls in the same order rebuild it from a log. It makes no choice: `Dispatcher` does.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from planner.core.errors import InputError, quoted
from planner.core.limit import TOLERANCE
from planner.core.times import MINUTE
from planner.core.timetable import Stretch, Timetable, days_around
from planner.live.reach import duration
from planner.live.stream import LEAST_MINUTES, Arrival, counted_rules

ESCALATED, REQUIRED, SAMPLED, CHOSEN = range(-1, 3)
"""Why a case is held. Each tier is worked before the next."""
_FEW = 100
"""Python adds up fewer numbers than this sooner than numpy does."""


class Place(NamedTuple):
    """A held case's place in line. Less comes first, and ties go by arrival and then by id."""

    tier: int
    order: float
    """Its deadline or, in the tier CHOSEN, minus its priority."""
    case: Arrival


class Review(NamedTuple):
    """A review as it is planned when it starts."""

    place: Place
    analyst: int
    start: float
    end: float
    minutes: float
    stretch: Stretch

    @property
    def case(self) -> Arrival:
        return self.place.case


@dataclass(slots=True)
class Left:
    """What is left of one day's limits. The lists are by analyst, and `rules` by counted rule."""

    minutes: list[float]
    cases: list[float]
    team_minutes: float
    team_cases: float
    rules: list[float]

    def allows(self, analyst: int, case: Arrival, minutes: float) -> bool:
        return (
            minutes <= self.minutes[analyst]
            and minutes <= self.team_minutes
            and self.cases[analyst] >= 1
            and self.team_cases >= 1
            and all(self.rules[rule] >= 1 for rule in case.rules)
        )

    def spend(self, analyst: int, case: Arrival, minutes: float, reviews: int) -> None:
        self.minutes[analyst] -= minutes
        self.team_minutes -= minutes
        self.cases[analyst] -= reviews
        self.team_cases -= reviews
        for rule in case.rules:
            self.rules[rule] -= reviews


class Duty:
    """The analysts who are in, by kind."""

    def __init__(self, analysts: Iterable[int], kind_of: Sequence[int]) -> None:
        self.members: dict[int, list[int]] = {}
        for analyst in analysts:
            self.members.setdefault(kind_of[analyst], []).append(analyst)
        self._able: dict[int, tuple[list[int], list[float]]] = {}

    def able(self, skills: int) -> tuple[list[int], list[float]]:
        """The kinds that have these skills, and each one's share of those people."""
        if skills not in self._able:
            kinds = [kind for kind in self.members if skills >> kind & 1]
            people = [len(self.members[kind]) for kind in kinds]
            self._able[skills] = kinds, [each / sum(people) for each in people]
        return self._able[skills]


class Queue:
    """Held cases and the team that works them. A policy may read it, and must not change it."""

    def __init__(self, timetable: Timetable) -> None:
        self.timetable = timetable
        self.now = -math.inf
        self.on_duty: dict[int, Stretch] = {}
        """By analyst."""
        self.duty = Duty((), ())
        self.next_change = -math.inf
        """When `on_duty` may next change."""
        self.waiting: list[Place] = []
        """In order."""
        self.under_way: dict[str, Review] = {}
        """By case id."""
        self.bundles: dict[str, list[Place]] = {}
        """The waiting cases of each key."""
        self.offered: Counter[int] = Counter()
        """By day of arrival: the cases that were worth a review."""
        self.held: Counter[int] = Counter()
        self.lost: Counter[int] = Counter()
        """By day of arrival: held cases for which it is too late."""
        self.promised: Counter[tuple[int, int]] = Counter()
        """By day of arrival and counted rule: cases that were held, and are not lost."""
        self.busy_until = np.full(len(timetable.names), -math.inf)
        """By analyst, as planned."""
        self.sorts: dict[tuple[int, tuple[int, ...]], int] = {}
        """A number for each combination of skills and rules that a held case has had."""
        self.memo: dict[Hashable, Any] = {}
        """A policy's notes on the team's time, which spare it work for cases that come together.
        They last until the clock moves, or a review starts or ends."""
        self._summed: dict[tuple[int, bool], list[float]] = {}
        self._work, self._sort = array("d"), array("q")
        self._last_chances: list[tuple[float, Place]] = []
        self.left_by_day: dict[int, Left] = {}

    def advance(self, now: float) -> None:
        """Move the clock on, never back, and drop the cases for which it is too late."""
        if now > self.now:
            self.now = now
            self.memo.clear()
        now = self.now
        if now >= self.next_change:
            self._change_shifts()
        chances = self._last_chances
        while chances and chances[0][0] < now:
            place = heappop(chances)[1]
            if self._remove(place):
                case = place.case
                self.lost[case.day] += 1
                for rule in case.rules:
                    self.promised[case.day, rule] -= 1

    def offer(self, case: Arrival) -> None:
        """Note an arrival, whatever becomes of it."""
        if case.gain > 0:
            self.offered[case.day] += 1

    def hold(self, place: Place) -> None:
        case = place.case
        self.held[case.day] += 1
        for rule in case.rules:
            self.promised[case.day, rule] += 1
        self._insert(place)

    def start(self, review: Review) -> None:
        place = review.place
        self._remove(place)
        self.memo.clear()
        self.under_way[place.case.id] = review
        self.busy_until[review.analyst] = review.end
        if self.timetable.has_limits:
            self.left(review.stretch.day).spend(review.analyst, place.case, review.minutes, 1)

    def finish(self, review: Review, minutes: float) -> None:
        """`minutes` is what it really took."""
        case = review.place.case
        self.memo.clear()
        del self.under_way[case.id]
        if self.busy_until[review.analyst] == review.end:
            self.busy_until[review.analyst] = -math.inf
        if minutes != review.minutes:
            self.left(review.stretch.day).spend(review.analyst, case, minutes - review.minutes, 0)

    def put_back(self, review: Review, minutes: float) -> None:
        """A review was broken off after so many minutes. They are spent, but it counts as none."""
        self.finish(review, minutes)
        self.left(review.stretch.day).spend(review.analyst, review.case, 0.0, -1)
        self._insert(review.place)

    def escalate(self, review: Review, minutes: float) -> Place:
        """In place of `finish`: the minutes are spent, and the case waits for the senior role."""
        timetable, case = self.timetable, review.case
        kind = timetable.kind_of[review.analyst]
        if (senior := timetable.escalates_to.get(kind)) is None or not case.escalations:
            raise InputError(
                f"{quoted(timetable.names[review.analyst])} has no role to escalate to. Give "
                "another outcome, or add `escalates` to that analyst in the scenario."
            )
        self.finish(review, minutes)
        # The team and the rules count the case once.
        self.left(review.stretch.day).team_cases += 1
        needs, kinds = case.escalations[kind].minutes, range(len(case.handling))
        case = case._replace(
            minutes=max(needs, LEAST_MINUTES),
            handling=[needs if each == senior else math.inf for each in kinds],
            skills=1 << senior,
            reachable=True,
            closes=case.due,
            rules=(),
            bundle="",
        )
        self._insert(place := Place(ESCALATED, case.due, case))
        return place

    def is_waiting(self, place: Place) -> bool:
        return self._position(place) is not None

    def can_start(self, analyst: int, case: Arrival) -> bool:
        """Whether this analyst, if free, could review the whole case from now on."""
        minutes = case.handling[self.timetable.kind_of[analyst]]
        if minutes == math.inf or case.forbidden or not (stretch := self.on_duty.get(analyst)):
            return False
        end = self.now + duration(minutes)
        if end > case.due or end > stretch.end:
            return False
        return not self.timetable.has_limits or self.left(stretch.day).allows(
            analyst, case, minutes
        )

    def longest_review(self, analyst: int) -> float:
        """The most minutes that the daily limits leave someone on duty. Below 0 for no review."""
        if not self.timetable.has_limits:
            return math.inf
        left = self.left(self.on_duty[analyst].day)
        has_room = min(left.cases[analyst], left.team_cases) >= 1
        return min(left.minutes[analyst], left.team_minutes) if has_room else -1

    def seniors_for(self, case: Arrival, kind: int, time: float) -> list[int]:
        """Those on duty who, if free then, could take the case on from this kind of analyst."""
        timetable, needs = self.timetable, case.escalations[kind].minutes
        senior, end = timetable.escalates_to[kind], time + duration(needs)
        return [
            analyst
            for analyst, stretch in self.on_duty.items()
            if timetable.kind_of[analyst] == senior
            and end <= min(case.due, stretch.end)
            and (left := self.left(stretch.day)).minutes[analyst] >= needs
            and left.cases[analyst] >= 1
        ]

    def left(self, day: int) -> Left:
        if day not in self.left_by_day:
            roster, slack = self.timetable.roster(day), 1 + TOLERANCE / 2
            caps = (rule.at_most for rule in counted_rules(self.timetable.scenario))
            self.left_by_day[day] = Left(
                minutes=[s.allowance.minutes * slack if s.present else 0.0 for s in roster.shifts],
                cases=[shift.allowance.cases for shift in roster.shifts],
                team_minutes=roster.team.minutes * slack,
                team_cases=roster.team.cases,
                rules=[math.inf if cap is None else cap for cap in caps],
            )
        return self.left_by_day[day]

    def ahead_of(self, priority: float) -> int:
        """How many waiting cases would come before a chosen one of this priority."""
        return bisect_right(self.waiting, (CHOSEN, -priority, (math.inf,)))

    def by_sort(self, first: int, *, minutes: bool) -> list[float]:
        """The minutes, or else the number, of the first so many waiting cases of each sort."""
        if (key := (first, minutes)) not in self._summed:
            self._summed[key] = self._sum_by_sort(first, minutes)
        return self._summed[key]

    def _sum_by_sort(self, first: int, minutes: bool) -> list[float]:
        if not first:
            return []
        if len(self.sorts) == 1 and (first < _FEW or not minutes):
            return [sum(self._work[:first]) if minutes else first]
        work = np.frombuffer(self._work, count=first) if minutes else None
        if work is not None and len(self.sorts) == 1:
            return [float(work.sum())]
        return np.bincount(np.frombuffer(self._sort, np.int64, first), work).tolist()

    def _insert(self, place: Place) -> None:
        case, position = place.case, bisect_left(self.waiting, place)
        self._summed.clear()
        self.waiting.insert(position, place)
        self._work.insert(position, case.minutes)
        self._sort.insert(
            position, self.sorts.setdefault((case.skills, case.rules), len(self.sorts))
        )
        if case.bundle:
            self.bundles.setdefault(case.bundle, []).append(place)
        # A second's grace, for a review that takes no time. `can_start` has the last word.
        last = case.closes - case.minutes * MINUTE + 1 if case.reachable else -math.inf
        heappush(self._last_chances, (last, place))

    def _position(self, place: Place) -> int | None:
        position = bisect_left(self.waiting, place)
        return position if self.waiting[position : position + 1] == [place] else None

    def _remove(self, place: Place) -> bool:
        """Whether it was waiting."""
        if (position := self._position(place)) is None:
            return False
        self._summed.clear()
        del self.waiting[position], self._work[position], self._sort[position]
        if key := place.case.bundle:
            self.bundles[key].remove(place)
            if not self.bundles[key]:
                del self.bundles[key]
        return True

    def _change_shifts(self) -> None:
        now, days = self.now, days_around(self.now, self.now)
        stretches = [
            (analyst, stretch)
            for day in days
            for analyst, shift in enumerate(self.timetable.on(day))
            for stretch in shift
            if stretch.closes > now
        ]
        self.on_duty = {analyst: each for analyst, each in stretches if each.start <= now}
        self.duty = Duty(self.on_duty, self.timetable.kind_of)
        changes = (each.closes if each.start <= now else each.start for _, each in stretches)
        unseen = self.timetable.instant(days.stop)
        self.next_change = min(unseen, min(changes, default=unseen))

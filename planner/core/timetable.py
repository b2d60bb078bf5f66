"""Who is in when, by the clock. Times are in seconds, and days are counted, from `times.EPOCH`."""

import datetime
import math
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Floats
from planner.core.roster import Roster, hours_on, roster_on
from planner.core.scenario import Analyst, Scenario
from planner.core.times import DAY, EPOCH, MINUTE, as_seconds, as_times, to_instants

_DAYS_AT_ONCE = 32
_LONGEST_REVIEW_DAYS = 31


class Stretch(NamedTuple):
    """Unbroken time at work. Someone who is always in has one for each day."""

    start: float
    closes: float
    """Reviews start before this."""
    end: float
    """And end by this. It is later only where the next stretch follows with no break."""
    day: int
    """Whose limits its reviews count towards: the day on which the shift starts."""


class Crew(NamedTuple):
    """Analysts who share a role, on a day when they work."""

    kind: int
    members: slice
    """Whoever of them is absent has no allowance."""
    shift: list[Stretch]


class Timetable:
    """A scenario's roster over any span of days. Analysts have their positions in the roster."""

    def __init__(self, scenario: Scenario, absent: Collection[str] = ()) -> None:
        self.scenario, self.absent = scenario, tuple(absent)
        self._rosters: dict[int, Roster] = {}
        self._stretches: dict[int, list[list[Stretch]]] = {}
        self._crews: dict[int, tuple[list[Crew], float]] = {}
        self._instants: dict[tuple[int, int], list[float]] = {}
        self.names = self.roster(0).names
        self.roles = [shift.role for shift in self.roster(0).shifts]
        self.is_pool = not scenario.analysts
        """With no analysts named, any number of reviews can be under way at once."""

    def roster(self, day: int) -> Roster:
        if day not in self._rosters:
            self._rosters[day] = roster_on(as_date(day), self.scenario, self.absent)
        return self._rosters[day]

    @cached_property
    def kind_of(self) -> list[int]:
        """For each analyst. Those of one kind would review any case alike."""
        kinds: dict[object, int] = {}
        seniors = {role.escalates.to for role in self.roles if role.escalates}
        manners = (role.name if role.name in seniors else _manner(role) for role in self.roles)
        return [kinds.setdefault(manner, len(kinds)) for manner in manners]

    @cached_property
    def escalates_to(self) -> dict[int, int]:
        """From a kind to the kind that takes its escalations, which is one role's alone."""
        kind_of = {role.name: kind for kind, role in enumerate(self.kinds)}
        return {
            kind: kind_of[role.escalates.to]
            for kind, role in enumerate(self.kinds)
            if role.escalates and role.escalates.to in kind_of
        }

    @cached_property
    def kinds(self) -> list[Analyst]:
        """A role of each kind."""
        return list(dict(zip(self.kind_of, self.roles, strict=True)).values())

    @cached_property
    def crews(self) -> list[list[int]]:
        """Analysts who share a role, and are all here or all absent."""
        crews: dict[object, list[int]] = {}
        for analyst, (name, role) in enumerate(zip(self.names, self.roles, strict=True)):
            crews.setdefault((role.name, name in self.absent), []).append(analyst)
        return list(crews.values())

    @cached_property
    def has_limits(self) -> bool:
        """Whether a daily limit or a rule can keep a free analyst from a review."""
        limited = (role.minutes is not None or role.cases is not None for role in self.roles)
        capped = (rule.at_most is not None for rule in self.scenario.rules)
        return self.scenario.capacity is not None or any(limited) or any(capped)

    def on(self, day: int) -> list[list[Stretch]]:
        """For each analyst, the shift that starts on this day."""
        if day not in self._stretches:
            by_crew = ((crew, self._shift(crew[0], day)) for crew in self.crews)
            shifts = {analyst: shift for crew, shift in by_crew for analyst in crew}
            self._stretches[day] = [shifts[analyst] for analyst in range(len(self.names))]
        return self._stretches[day]

    def crews_on(self, day: int) -> tuple[list[Crew], float]:
        """With when the last of their shifts ends."""
        if day not in self._crews:
            crews = [
                Crew(self.kind_of[crew[0]], slice(crew[0], crew[-1] + 1), shift)
                for crew in self.crews
                if (shift := self.on(day)[crew[0]])
            ]
            self._crews[day] = crews, max((of.shift[-1].closes for of in crews), default=-math.inf)
        return self._crews[day]

    def stretches(self, analyst: int, days: Iterable[int]) -> Floats:
        """(stretches, 4) With the fields of `Stretch` as columns."""
        own = [stretch for day in days for stretch in self.on(day)[analyst]]
        return np.array(own, dtype=float).reshape(-1, len(Stretch._fields))

    def working_minutes(self, day: int) -> list[float]:
        """For each analyst: the length of this day's shift, or their own limit if that is less."""
        return [
            min(sum(each.closes - each.start for each in shift) / MINUTE, own.allowance.minutes)
            for shift, own in zip(self.on(day), self.roster(day).shifts, strict=True)
        ]

    def instant(self, day: int, minutes: int = 0) -> float:
        """When the wall clock shows so many minutes past this day's midnight."""
        if self.scenario.timezone is None:
            return float(day * DAY + minutes * MINUTE)
        block, place = divmod(day, _DAYS_AT_ONCE)
        if (block, minutes) not in self._instants:
            days = block * _DAYS_AT_ONCE + np.arange(_DAYS_AT_ONCE)
            instants = to_instants(as_times(days * DAY + minutes * MINUTE), self.scenario.timezone)
            self._instants[block, minutes] = as_seconds(instants).tolist()
        return self._instants[block, minutes][place]

    def _works(self, analyst: int, day: int) -> bool:
        roster = self.roster(day)
        return roster.shifts[analyst].present and roster.team.minutes > 0 and roster.team.cases > 0

    def _shift(self, analyst: int, day: int) -> list[Stretch]:
        if not self._works(analyst, day):
            return []
        if (hours := hours_on(as_date(day), self.roles[analyst])) is None:
            later = range(day + 1, day + _LONGEST_REVIEW_DAYS)
            off = (self.instant(each) for each in later if not self._works(analyst, each))
            return [Stretch(self.instant(day), self.instant(day + 1), next(off, math.inf), day)]
        spans = ((self.instant(day, start), self.instant(day, end)) for start, end in hours)
        return [Stretch(start, end, end, day) for start, end in spans if start < end]


def as_date(day: int) -> datetime.date:
    return EPOCH + datetime.timedelta(days=day)


def days_around(first: float, last: float) -> range:
    """The days whose shifts can touch this span, in any zone."""
    return range(int(first // DAY) - 2, int(last // DAY) + 2)


def _manner(role: Analyst) -> object:
    accuracy = role.catch_rate, role.false_block_rate, role.escalates
    return role.handles, role.speed, role.handling_minutes, role.review_cost, accuracy

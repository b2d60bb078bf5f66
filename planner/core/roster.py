"""Who is on shift on a given day, and for how much work."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.limit import Limit
from planner.core.scenario import WEEKDAYS, Analyst, DailyLimit, Scenario
from planner.core.scenario.hours import Spans, spans_of

TEAM = "team"
"""The name on every review where the scenario names no analysts."""


@dataclass(frozen=True)
class Allowance:
    """A day's limits on one analyst, or on the whole team. Infinite where none is set."""

    minutes: float = math.inf
    cases: float = math.inf

    @property
    def has_room(self) -> bool:
        return self.minutes > 0 and self.cases > 0

    def limits(self, owner: str, analyst: int | None, ones: Ints) -> Iterator[Limit]:
        """`ones` has a 1 for each case."""
        if math.isfinite(self.minutes):
            yield Limit(f"{owner} minutes", upper=self.minutes, analyst=analyst)
        if math.isfinite(self.cases):
            yield Limit(f"{owner} cases", upper=self.cases, counts=ones, analyst=analyst)


@dataclass(frozen=True)
class Shift:
    name: str
    role: Analyst
    allowance: Allowance

    @property
    def present(self) -> bool:
        return self.allowance.has_room


@dataclass(frozen=True)
class Roster:
    """Everyone, present or not, so that an analyst keeps one position from day to day."""

    shifts: tuple[Shift, ...]
    team: Allowance

    @property
    def names(self) -> list[str]:
        return [shift.name for shift in self.shifts]

    @property
    def anyone_works(self) -> bool:
        return self.team.has_room and any(shift.present for shift in self.shifts)

    @property
    def total(self) -> Allowance:
        """The most that everyone together can work."""
        present = [shift.allowance for shift in self.shifts if shift.present]
        return Allowance(
            min(self.team.minutes, sum(each.minutes for each in present)),
            min(self.team.cases, sum(each.cases for each in present)),
        )

    @property
    def is_named(self) -> bool:
        return self.names != [TEAM]

    def limits(self, cases: int) -> Iterator[Limit]:
        """Each analyst's capacity and then the team's, on a day of this many cases."""
        ones = np.broadcast_to(1, cases)
        for analyst, shift in enumerate(self.shifts):
            yield from shift.allowance.limits(shift.name, analyst, ones)
        yield from self.team.limits("capacity", None, ones)

    def positions(self, names: Iterable[str]) -> Ints:
        """NOBODY for a name that is not on the roster, in any letter case."""
        folded = {name.casefold(): position for position, name in enumerate(self.names)}
        exact = {name: position for position, name in enumerate(self.names)}
        found = (exact.get(name, folded.get(name.casefold(), NOBODY)) for name in names)
        return np.fromiter(found, dtype=np.intp)

    def position(self, name: str, option: str) -> int:
        if (position := int(self.positions([name])[0])) == NOBODY:
            raise InputError(
                f"{option}: no analyst is called {quoted(name)}. {suggest(name, self.names)}"
            )
        return position


_OFF = Allowance(cases=0.0)
_POOL = Analyst(name=TEAM)


def people_and_roles(scenario: Scenario) -> list[str]:
    return [name for role in scenario.analysts for name in (*role.names, role.name)]


def check_absent(absent: Collection[str], scenario: Scenario) -> None:
    """`absent` names analysts, or whole roles."""
    known = people_and_roles(scenario)
    for name in absent:
        if name not in known:
            raise InputError(
                f"{parameter('absent')}: no analyst is called {quoted(name)}. "
                f"{suggest(name, known)}"
            )


def roster_on(day: date | None, scenario: Scenario, absent: Collection[str] = ()) -> Roster:
    if absent:
        check_absent(absent, scenario)
    shifts: list[Shift] = []
    for role in scenario.analysts:
        own = None
        for name in role.names:
            if name in absent or role.name in absent:
                shifts.append(Shift(name, role, _OFF))
            else:
                shifts.append(Shift(name, role, own := own or _own(role, day, scenario)))
    if not shifts:
        # A roster whose every count is 0 has no capacity, where no roster at all has no limit.
        shifts = [Shift(TEAM, _POOL, _OFF if scenario.analysts else Allowance())]
    return Roster(tuple(shifts), _team(day, scenario))


def anyone_works(day: date | None, scenario: Scenario) -> bool:
    """As `Roster.anyone_works`, with no need to list the people."""
    own = (_own(role, day, scenario) for role in scenario.analysts if role.count != 0)
    is_staffed = not scenario.analysts or any(each.has_room for each in own)
    return is_staffed and _team(day, scenario).has_room


def _team(day: date | None, scenario: Scenario) -> Allowance:
    if (capacity := scenario.capacity) is None:
        return Allowance()
    return _allowance(capacity.minutes, capacity.cases, day, "capacity")


def hours_on(day: date | None, role: Analyst) -> Spans | None:
    """The stretches of the shift that starts on this day. None for someone who is always in."""
    if isinstance(role.shift, Mapping):
        weekday = WEEKDAYS[_known(day, f"analysts.{role.name}.shift").weekday()]
        return spans_of(role.shift.get(weekday, ""))
    return None if role.shift is None else spans_of(role.shift)


def _own(role: Analyst, day: date | None, scenario: Scenario) -> Allowance:
    path = f"analysts.{role.name}"
    if role.days_off and _known(day, f"{path}.days_off") in role.days_off:
        return _OFF
    allowance, hours = _allowance(role.minutes, role.cases, day, path), hours_on(day, role)
    if hours == ():
        return _OFF
    if hours is None or scenario.deadline:
        return allowance
    # A daily plan has no clock, so all that it can keep of a shift is its length.
    return replace(allowance, minutes=min(allowance.minutes, sum(b - a for a, b in hours)))


def _allowance(
    minutes: DailyLimit | None, cases: DailyLimit | None, day: date | None, path: str
) -> Allowance:
    return Allowance(_on(day, minutes, f"{path}.minutes"), _on(day, cases, f"{path}.cases"))


def _on(day: date | None, limit: DailyLimit | None, path: str) -> float:
    if isinstance(limit, Mapping):
        return float(limit.get(WEEKDAYS[_known(day, path).weekday()], 0))
    return math.inf if limit is None else float(limit)


def _known(day: date | None, path: str) -> date:
    if day is None:
        raise InputError(
            f"{path} depends on the day, and the cases have no dates. Add a date column, or name "
            f"the day with {parameter('date')}."
        )
    return day

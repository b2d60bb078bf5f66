"""A scenario with another team: other head counts, other limits, or another shift."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from planner.capacity.roles import RoleCapacity
from planner.core.arrays import Bools, Floats
from planner.core.scenario import WEEKDAYS, Analyst, Scenario
from planner.core.scenario.hours import Spans, spans_of, written

DAY = 24 * 60
"""In minutes, as are the other times here."""
_USUAL_SHIFT = 8 * 60


def with_counts(scenario: Scenario, counts: Sequence[int]) -> Scenario:
    roles = (
        role if count == len(role.names) else role.model_copy(update={"count": count})
        for role, count in zip(scenario.analysts, counts, strict=True)
    )
    return scenario.model_copy(update={"analysts": tuple(roles)})


def with_roles(scenario: Scenario, *roles: Analyst) -> Scenario:
    return scenario.model_copy(update={"analysts": (*scenario.analysts, *roles)})


def with_capacity(scenario: Scenario, **changes: Callable[[float], float]) -> Scenario:
    """With a change to the team's limit in `minutes`, in `cases`, or both, where it has one."""
    if (capacity := scenario.capacity) is None:
        return scenario
    limits = {unit: changed(getattr(capacity, unit), change) for unit, change in changes.items()}
    return scenario.model_copy(update={"capacity": capacity.model_copy(update=limits)})


def changed(limit: Any, change: Callable[[float], float]) -> Any:
    """A daily limit, if there is one, changed. A weekday on which nobody works stays so."""
    if isinstance(limit, Mapping):
        return {day: each and change(each) for day, each in limit.items()}
    return None if limit is None else change(limit)


def days_worked(scenario: Scenario, days: Sequence[date | None]) -> Floats:
    """(roles,) The share of these days on which each would work, if it had anyone."""
    one_each = with_counts(scenario, [1] * len(scenario.analysts))
    one_each = with_capacity(one_each, minutes=lambda _: 1, cases=lambda _: 1)
    return np.mean([RoleCapacity.on(day, one_each).people for day in days], axis=0)


def uncovered(scenario: Scenario) -> Bools:
    """(weekdays, minutes of the day) When nobody is in, in a week with no `days_off`."""
    empty = np.full(7 * DAY, bool(scenario.analysts))
    for role in scenario.analysts:
        for weekday, spans in enumerate(_week(role) if role.names else ()):
            for start, end in spans:
                np.put(empty, weekday * DAY + np.arange(start, end), False, mode="wrap")
    return empty.reshape(7, DAY)


def shift_minutes(role: Analyst) -> int:
    """Of the role's longest day. Someone who is always in counts for a usual shift."""
    longest = max(sum(end - start for start, end in spans) for spans in _week(role))
    return longest if 0 < longest < DAY else _USUAL_SHIFT


def on_new_shift(role: Analyst, start: int, minutes: int, empty: Bools) -> Analyst:
    """One person like `role`, at the same pay an hour, for each day's stretch that fills a gap.

    If the stretch fills none of `empty`, it is worked every day.
    """
    hours = written(((start, start + minutes),))
    stretch = DAY * np.arange(7)[:, None] + np.arange(start, start + minutes)
    fills = empty.take(stretch, mode="wrap").sum(axis=1)
    days = [day for day, works in zip(WEEKDAYS, fills, strict=True) if works]
    limits = {
        unit: max(limit.values()) if isinstance(limit, Mapping) else limit
        for unit, limit in (("minutes", role.minutes), ("cases", role.cases))
    }
    changes = {
        "name": f"like {role.name} at {hours}",
        "count": None,
        "shift": dict.fromkeys(days, hours) if 0 < len(days) < 7 else hours,
        "days_off": (),
        "daily_cost": role.daily_cost and role.daily_cost * minutes / shift_minutes(role),
    }
    return role.model_copy(update=changes | limits)


def _week(role: Analyst) -> list[Spans]:
    """The stretches of each weekday."""

    def on(day: str, value: Any, otherwise: Any) -> Any:
        return value.get(day, otherwise) if isinstance(value, Mapping) else value

    return [
        ()
        if 0 in (on(day, role.minutes, 0), on(day, role.cases, 0))
        else spans_of("00:00-24:00" if role.shift is None else on(day, role.shift, ""))
        for day in WEEKDAYS
    ]

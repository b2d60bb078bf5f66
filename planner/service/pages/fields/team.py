"""The team's part of a form: each role's head count, week and skills, and people to add."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from planner.core.errors import InputError, quoted
from planner.core.scenario import WEEKDAYS, Analyst, Scenario
from planner.service.pages.fields.condition import Condition
from planner.service.pages.fields.field import Field, Typed, changed, tick
from planner.service.pages.fields.names import OF_AN_ITEM, as_typed, on_weekday

_OFF = {"shift": "off", "minutes": "0", "cases": "0"}
"""The limits that may differ by weekday, and what each is on a day off."""
_SKILLS = ("speed", "catch_rate", "daily_cost")


@dataclass(frozen=True)
class RoleFields:
    prefix: str
    """Of its fields' names."""
    role: Mapping[str, Any]
    columns: Sequence[str]

    @property
    def count(self) -> Field:
        return self._field("count", self.role.get("count", 1), optional=False)

    @property
    def names(self) -> Field:
        """For people who are being added."""
        return Field(f"{self.prefix}.names", "Names", hint="With commas between, if several.")

    def limit(self, key: str) -> list[Field]:
        """One field, or one for each weekday if the working days are not all alike."""
        if self.days or not isinstance(self.role.get(key), Mapping):
            return [self._field(key, next(iter(self._while_working(key)), None))]
        return [
            Field(f"{self.prefix}.{key}.{day}", on_weekday(OF_AN_ITEM[key][0], day), text)
            for day, text in self._week(key).items()
        ]

    @cached_property
    def days(self) -> list[Field]:
        """The days that they work, if those are all alike."""
        if not self._working or any(len(self._while_working(key)) > 1 for key in _OFF):
            return []
        return [
            tick(f"{self.prefix}.works.{day}", day.capitalize(), day in self._working)
            for day in WEEKDAYS
        ]

    @property
    def other_hours(self) -> dict[str, Field]:
        """By weekday, for a week whose days have been alike so far."""
        return {
            day: Field(f"{self.prefix}.shift.{day}", on_weekday("Hours", day), optional=True)
            for day in (WEEKDAYS if self.days else ())
        }

    @property
    def days_off(self) -> Field:
        return self._field("days_off", self.role["days_off"])

    @property
    def skills(self) -> list[Field]:
        return [self._field(key, self.role.get(key), key == "daily_cost") for key in _SKILLS]

    @cached_property
    def handles(self) -> Condition:
        formula = str(self.role.get("handles", ""))
        return Condition(f"{self.prefix}.handles", OF_AN_ITEM["handles"][0], formula, self.columns)

    def changes(self, typed: Typed) -> dict[str, Any]:
        """By their paths within the role."""
        found = changed([self.days_off, *self.skills], typed) | self._limits(typed)
        if self.handles.is_changed(typed):
            found[self.handles.name] = self.handles.read(typed)
        if dates := found.get(self.days_off.name):
            found[self.days_off.name] = re.findall(r"[^\s,;]+", dates)
        return {name.removeprefix(f"{self.prefix}."): value for name, value in found.items()}

    def _limits(self, typed: Typed) -> dict[str, Any]:
        fields = [field for key in _OFF for field in self.limit(key)]
        found, days_moved = changed(fields, typed), bool(changed(self.days, typed))
        if (found or days_moved) and not any(field.text(typed) for field in fields):
            raise InputError(f"Give the minutes a day or the hours of {self._called(typed)}.")
        works = [bool(day.text(typed)) for day in self.days]
        for key, field in zip(_OFF, fields, strict=True) if self.days else ():
            if (text := field.read(typed)) and (days_moved or field.name in found):
                week = zip(WEEKDAYS, works, strict=True)
                by_day = {day: text if is_in else _OFF[key] for day, is_in in week}
                found[field.name] = text if all(works) else by_day
        if others := changed(self.other_hours.values(), typed):
            if not self.limit("shift")[0].text(typed):
                raise InputError(f"Give the usual hours of {self._called(typed)} too.")
            for day, is_in in zip(WEEKDAYS, works, strict=True):
                if not is_in and self.other_hours[day].name in others:
                    raise InputError(
                        f"Tick {day.capitalize()} under “Works on”, or empty its hours."
                    )
        return found | others

    def _called(self, typed: Typed) -> str:
        return self.names.text(typed) or self.role["name"]

    def _week(self, key: str) -> dict[str, str]:
        if not isinstance(given := self.role.get(key), Mapping):
            return dict.fromkeys(WEEKDAYS, as_typed(key, given))
        return {day: as_typed(key, given.get(day, _OFF[key])) for day in WEEKDAYS}

    @cached_property
    def _working(self) -> list[str]:
        weeks = {key: self._week(key) for key in _OFF if isinstance(self.role.get(key), Mapping)}
        return [day for day in WEEKDAYS if all(weeks[key][day] != _OFF[key] for key in weeks)]

    def _while_working(self, key: str) -> set[str]:
        week = self._week(key)
        return {week[day] for day in self._working or WEEKDAYS}

    def _field(self, key: str, value: Any, optional: bool = True) -> Field:
        label, hint = OF_AN_ITEM[key]
        return Field(f"{self.prefix}.{key}", label, as_typed(key, value), hint, optional)


@dataclass(frozen=True)
class TeamFields:
    scenario: Scenario
    columns: Sequence[str]
    spares: int

    @cached_property
    def roles(self) -> list[RoleFields]:
        roles = self.scenario.resolved()["analysts"]
        return [RoleFields(f"analysts.{role['name']}", role, self.columns) for role in roles]

    @cached_property
    def new(self) -> list[RoleFields]:
        blank = Analyst(name="the new people").model_dump(mode="json", exclude_none=True)
        return [RoleFields(f"new-people.{at}", blank, self.columns) for at in range(self.spares)]

    def overrides(self, typed: Typed) -> dict[str, Any]:
        """People are added first, and set up key by key, so that a message names its field."""
        added = dict(self._added(typed))
        settings = {
            f"analysts.{name}.{key}": value
            for name, changes in added.items()
            for key, value in changes.items()
        }
        for role in self.roles:
            settings |= {f"{role.prefix}.{k}": v for k, v in role.changes(typed).items()}
        people: dict[str, Any] = {name: {} for name in added}
        overrides = ({"analysts": people} if people else {}) | settings
        counts = changed([role.count for role in self.roles], typed)
        return overrides | _keeping_names(self.scenario, overrides, counts) if counts else overrides

    def _added(self, typed: Typed) -> Iterator[tuple[str, dict[str, Any]]]:
        taken = {name.casefold() for a in self.scenario.analysts for name in (a.name, *a.names)}
        for role in self.new:
            changes = role.changes(typed)
            names = list(filter(None, map(str.strip, role.names.text(typed).split(","))))
            if changes and not names:
                raise InputError("Type the names of the people to add.")
            if names and not any(changes.get(key) for key in _OFF):
                raise InputError(f"Give the minutes a day or the hours of {', '.join(names)}.")
            for name in names:
                if name.casefold() in taken:
                    raise InputError(f"The team already has {quoted(name)}. Choose another name.")
                taken.add(name.casefold())
                yield name, changes


def _keeping_names(
    scenario: Scenario, others: Mapping[str, Any], counts: Mapping[str, Any]
) -> dict[str, Any]:
    """A count would number a lone person, who would lose their sign-in and their cases.

    So further people get a role of their own that is like that person's, and at 0 they leave.
    """
    counted = scenario.override({**others, **counts})
    roles = {role["name"]: role for role in counted.resolved()["analysts"]}
    seniors = {role.escalates.to for role in counted.analysts if role.escalates}
    has_people = any(role.names for role in counted.analysts)  # With no role, there is no limit.
    overrides, added = dict(counts), dict(others.get("analysts", {}))
    for name in (role.name for role in scenario.analysts if role.count is None):
        if (path := f"analysts.{name}.count") not in counts:
            continue
        if people := roles[name]["count"]:
            del overrides[path]
        elif has_people and name not in seniors:
            overrides[f"analysts.{name}"] = None
        if people > 1:
            extra = f"extra {name}"
            while extra in roles:
                extra += "+"
            added[extra] = roles[name] | {"name": extra, "count": people - 1}
    return overrides | ({"analysts": added} if added else {})

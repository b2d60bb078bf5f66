"""A scenario's settings as the fields of a form, and a filled-in form as overrides."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from planner.core.errors import InputError, spelling_parameters
from planner.core.scenario import Scenario
from planner.core.scenario.differences import differences
from planner.report.words import as_written
from planner.service.pages.responses import Form

_SETTINGS = {
    "costs.miss": ("Cost of a missed case", "A number, or a sum with your columns in it."),
    "costs.review": ("Cost of a review", "Fees and the like, without wages."),
    "costs.false_alarm": ("Cost of a false alarm", "For holding up a good case."),
    "costs.effectiveness": ("Share of a loss that a catch prevents", "Such as 90%."),
    "costs.false_block": ("Cost of blocking a good case", ""),
    "costs.expiry": ("Cost of a missed deadline", ""),
    "thresholds": ("Threshold", "The score from which you would review, to compare against."),
    "at": ("Threshold", ""),  # As `thresholds` calls it in its messages.
    "handling_minutes": ("Minutes for one review", ""),
    "deadline.minutes": ("Deadline in minutes", "From a case's arrival."),
    "capacity.cases": ("Reviews a day, whole team", ""),
    "capacity.minutes": ("Minutes a day, whole team", ""),
    "labels.positive": ("Words for a positive", "Such as fraud. Put commas between them."),
    "labels.negative": ("Words for a negative", ""),
    "labels.unknown": ("Words for not known", ""),
    "input.date_order": ("Order of dates", ""),
    "input.decimal": ("Decimal mark", ""),
    "input.sheet": ("Sheet", ""),
    "input.encoding": ("Encoding", ""),
}
_OF_A_ROLE = {"count": "People", "minutes": "Minutes a day", "cases": "Reviews a day"}
_LIST_MARKS = {"thresholds": r"[;\s]+|,\s", "labels": r"\s*,\s*"}
_MOST_LOOKUP_KEYS = 30


@dataclass(frozen=True)
class Field:
    path: str
    """In the scenario. It is also the name in the form."""
    label: str
    value: str
    hint: str = ""


@dataclass(frozen=True)
class Fields:
    """Those that a lead can change without writing a scenario file."""

    scenario: Scenario

    @property
    def costs(self) -> list[Field]:
        named = [
            _field(f"assumptions.{name}", given.value, given.unit or f"Called {name} in a sum.")
            for name, given in self.scenario.assumptions.items()
        ]
        rates = [
            _field(f"lookups.{name}.{key}", value)
            for name, table in self.scenario.lookups.items()
            if len(table) <= _MOST_LOOKUP_KEYS
            for key, value in table.items()
        ]
        return [*named, *rates, *self._set("costs")]

    @property
    def threshold(self) -> Field:
        return _field("thresholds", list(self.scenario.thresholds or ()))

    @property
    def work(self) -> list[Field]:
        return self._set("handling_minutes", "deadline", "capacity")

    @property
    def roles(self) -> dict[str, list[Field]]:
        return {role["name"]: list(_of_role(role)) for role in self.scenario.resolved()["analysts"]}

    @property
    def labels(self) -> list[Field]:
        """Only where the outcomes are written in words."""
        fields = self._set("labels")
        return fields if any(field.value for field in fields) else []

    def overrides(self, form: Form) -> dict[str, Any]:
        """Only what was changed, so that an untouched figure keeps its source and its owner."""
        of_roles = (field for role in self.roles.values() for field in role)
        changes = {
            field.path: _typed(field, form[field.path])
            for field in (*self.labels, *self.costs, self.threshold, *self.work, *of_roles)
            if form.get(field.path, field.value) != field.value
        }
        names = [name.strip() for name in form["names"].split(",") if name.strip()]
        for name in self.roles.keys() & names:
            raise InputError(f"The team already has {name!r}. Choose another name.")
        if names and not form["their_minutes"]:
            raise InputError(f"Give the minutes a day of {', '.join(names)}.")
        added = {name: {"minutes": form["their_minutes"]} for name in names}
        return changes | ({"analysts": added} if added else {})

    def _set(self, *sections: str) -> list[Field]:
        data, fields = self.scenario.resolved(), list[Field]()
        for path in _SETTINGS:
            section, _, key = path.partition(".")
            value = data.get(section, {}).get(key) if key else data.get(section)
            if section in sections and value is not None:
                fields += [_field(at, each) for at, each in _by_weekday(path, value)]
        return fields


def label_of(path: str) -> str:
    if path in _SETTINGS:
        return _SETTINGS[path][0]
    section, _, rest = path.partition(".")
    if section == "analysts" and rest:
        name, *keys = rest.split(".")
        return ", ".join([name, *(_OF_A_ROLE.get(key, key).lower() for key in keys)])
    plain = rest if section in ("assumptions", "lookups") else path
    return plain.replace("_", " ").replace(".", ", ").capitalize()


def changes_between(old: Scenario, new: Scenario) -> list[tuple[str, ...]]:
    """Each setting that differs, with its old value and its new one."""
    return [
        (label_of(path), *map(as_written, values))
        for path, values in differences([old, new]).items()
    ]


async def naming_fields() -> AsyncIterator[None]:
    """Within a request, messages name a setting as the forms do."""

    def spelling(name: str, value: object) -> str:
        if not isinstance(value, Mapping):
            return f"“{label_of(name)}”"
        path, given = next(iter(value.items()))
        return f"“{label_of(path)}”" + ("" if given is ... else f" set to {as_written(given)}")

    with spelling_parameters(spelling):
        yield


def _of_role(role: Mapping[str, Any]) -> Iterator[Field]:
    role = {"count": 1, **role}
    for key, label in _OF_A_ROLE.items():
        for at, value in _by_weekday(key, role[key]) if key in role else ():
            day = at.partition(".")[2].capitalize()
            shown = label.replace("a day", f"on {day}") if day else label
            yield Field(f"analysts.{role['name']}.{at}", shown, _text(value))


def _by_weekday(path: str, value: Any) -> Sequence[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(f"{path}.{day}", each) for day, each in value.items()]
    return [(path, value)]


def _field(path: str, value: Any, hint: str = "") -> Field:
    return Field(path, label_of(path), _text(value), _SETTINGS.get(path, ("", hint))[1])


def _text(value: Any) -> str:
    """On one line, since a browser sends a field back without its line breaks."""
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else _one_line(str(value))


def _one_line(text: str) -> str:
    return " ".join(text.splitlines()).strip()


def _typed(field: Field, text: str) -> Any:
    """A blank would lift a limit or make a cost zero, which nobody means by emptying a field."""
    section = field.path.partition(".")[0]
    if not text and section != "labels":
        raise InputError(f"“{label_of(field.path)}” is empty. Type a value.")
    if marks := _LIST_MARKS.get(section):
        return [each for each in re.split(marks, text) if each]
    return text

"""A scenario's settings as the fields of a form, and a filled-in form as overrides."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from planner.core.scenario import Scenario
from planner.core.scenario.draft import value_at
from planner.files.parsing.header import name_key
from planner.service.pages.fields.field import LABEL_WORDS, Field, Typed, changed, chosen
from planner.service.pages.fields.names import SETTINGS
from planner.service.pages.fields.rules import RulesFields
from planner.service.pages.fields.team import TeamFields

_MOST_LOOKUP_KEYS = 30
_BLOCKING = "costs.false_block"
_SPARES = 6
"""How many roles, and how many rules, one form can add."""
_WAITS = {
    "day": "By the end of its day",
    "deadline": "Within a deadline, from its arrival",
    "backlog": "Within some days",
}
_OF_A_WAIT = {
    "deadline": ("deadline.minutes", "deadline.service_level", "costs.expiry"),
    "backlog": ("backlog.days", "backlog.decay"),
}
"""The first of each is needed."""


@dataclass(frozen=True)
class Fields:
    """Those that a lead can change without writing a scenario file."""

    scenario: Scenario
    case_columns: Sequence[str] = ()

    @property
    def costs(self) -> list[Field]:
        named = [
            Field.at(f"assumptions.{name}", given.value, given.unit or self._use_of(name))
            for name, given in self.scenario.assumptions.items()
        ]
        rates = [
            Field.at(f"lookups.{name}.{key}", value)
            for name, table in self.scenario.lookups.items()
            if len(table) <= _MOST_LOOKUP_KEYS
            for key, value in table.items()
        ]
        return [*named, *rates, *self._set("costs"), self._optional(_BLOCKING)]

    @property
    def threshold(self) -> Field:
        return Field.at("thresholds", list(self.scenario.thresholds or ()))

    @property
    def work(self) -> list[Field]:
        optional = map(self._optional, ("timezone", "labels.mature_after"))
        return [self.threshold, *self._set("handling_minutes", "capacity"), *optional]

    @property
    def wait(self) -> Field:
        now = next((kind for kind in _OF_A_WAIT if kind in self._data), "day")
        return Field("wait", "A case must be reviewed", now, choices=_WAITS)

    @property
    def waits(self) -> dict[str, list[Field]]:
        """The fields that go with each choice of `wait`."""
        return {
            kind: [Field.at(needed, self._at(needed)), *map(self._optional, others)]
            for kind, (needed, *others) in _OF_A_WAIT.items()
        }

    @cached_property
    def team(self) -> TeamFields:
        return TeamFields(self.scenario, self._columns, _SPARES)

    @cached_property
    def rules(self) -> RulesFields:
        return RulesFields(self.scenario, self._columns, _SPARES)

    @property
    def labels(self) -> list[Field]:
        """Only where the outcomes are written in words."""
        fields = list(map(self._optional, LABEL_WORDS))
        return fields if any(field.value for field in fields) else []

    def overrides(self, typed: Typed) -> dict[str, Any]:
        """Only what was changed, so that an untouched figure keeps its source and its owner."""
        plain = changed([*self.labels, *self.costs, *self.work], typed) | self._waiting(typed)
        return plain | self.team.overrides(typed) | self.rules.overrides(typed)

    def _waiting(self, typed: Typed) -> dict[str, Any]:
        old, new = self.wait.value, chosen(self.wait, typed)
        fields = self.waits.get(new, [])
        if new == old:
            return changed(fields, typed)
        ended = {old: None} if old in _OF_A_WAIT else {}
        return ended | {field.name: field.read(typed) for field in fields}

    @cached_property
    def _data(self) -> dict[str, Any]:
        return self.scenario.resolved()

    def _at(self, path: str) -> Any:
        return value_at(self._data, path.split("."))

    def _use_of(self, assumption: str) -> str:
        is_in_miss = re.search(rf"\b{re.escape(assumption)}\b", str(self._at("costs.miss")))
        return f"The {assumption} in {'the cost of a missed case' if is_in_miss else 'a sum'}."

    def _optional(self, path: str) -> Field:
        return Field.at(path, self._at(path), optional=True)

    @cached_property
    def _columns(self) -> list[str]:
        """What a condition may ask about: nothing that is known only after a review."""
        names = self.scenario.columns
        known = [names.score, *self.case_columns, *(need.name for need in self.scenario.needs())]
        spellings = {name_key(name): name for name in reversed(known)}
        later = (names.label, names.label_date)
        keys = dict.fromkeys(map(name_key, known))
        return [spellings[key] for key in keys if key not in map(name_key, later)]

    def _set(self, *sections: str) -> list[Field]:
        """The settings of these sections that have a value."""
        fields = list[Field]()
        for path in SETTINGS:
            is_elsewhere = path in (_BLOCKING, *_OF_A_WAIT["deadline"])
            is_wanted = path.partition(".")[0] in sections and not is_elsewhere
            if not is_wanted or (value := self._at(path)) is None:
                continue
            if isinstance(value, Mapping):
                fields += [Field.at(f"{path}.{day}", each) for day, each in value.items()]
            else:
                fields.append(Field.at(path, value))
        return fields

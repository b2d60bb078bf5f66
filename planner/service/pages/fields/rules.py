"""The rules' part of a form: those that there are, and room for more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from planner.core.errors import InputError, quoted
from planner.core.scenario import Scenario
from planner.core.scenario.values import plain_name
from planner.service.pages.fields.condition import Condition
from planner.service.pages.fields.field import Field, Typed, changed, chosen, tick
from planner.service.pages.fields.names import OF_AN_ITEM, as_typed

_COUNTED = "counted"
_DEMANDS = {"all": "All of them", "none": "None of them", _COUNTED: "At least, or at most…"}


@dataclass(frozen=True)
class RuleFields:
    prefix: str
    """Of its fields' names."""
    rule: Mapping[str, Any]
    """Empty for one that is being added."""
    columns: Sequence[str]

    @property
    def name(self) -> Field:
        return Field(f"{self.prefix}.name", "Name of the rule", hint="Such as large payments.")

    @cached_property
    def where(self) -> Condition:
        formula = str(self.rule.get("where", ""))
        return Condition(f"{self.prefix}.where", OF_AN_ITEM["where"][0], formula, self.columns)

    @property
    def demand(self) -> Field:
        now = self.rule.get("review", _COUNTED) if self.rule else ""
        choices = _DEMANDS if self.rule else {"": "Choose"} | _DEMANDS
        return Field(f"{self.prefix}.review", "Review", now, optional=True, choices=choices)

    @property
    def counts(self) -> list[Field]:
        texts = {key: as_typed(key, self.rule.get(key)) for key in ("at_least", "at_most")}
        return [
            Field(
                f"{self.prefix}.{key}", OF_AN_ITEM[key][0], text, OF_AN_ITEM[key][1], optional=True
            )
            for key, text in texts.items()
        ]

    @property
    def remove(self) -> Field:
        return tick(f"{self.prefix}.remove", "Remove this rule")

    def changes(self, typed: Typed) -> dict[str, Any]:
        """By their keys in the rule."""
        found = {"where": self.where.read(typed)} if self.where.is_changed(typed) else {}
        is_begun = not self.rule and (found or self.name.is_changed(typed))
        if not (is_begun or changed([self.demand, *self.counts], typed)):
            return found
        if not (demand := chosen(self.demand, typed)):
            raise InputError("Choose what the new rule asks for, under “Review”.")
        if demand != _COUNTED:
            return found | {"review": demand, "at_least": None, "at_most": None}
        least, most = (field.read(typed) for field in self.counts)
        if not (least or most):
            raise InputError("Give the rule a number: at least, at most or both.")
        return found | {"review": None, "at_least": least, "at_most": most}


@dataclass(frozen=True)
class RulesFields:
    scenario: Scenario
    columns: Sequence[str]
    spares: int

    @cached_property
    def rules(self) -> list[RuleFields]:
        rules = self.scenario.resolved()["rules"]
        return [RuleFields(f"rules.{rule['name']}", rule, self.columns) for rule in rules]

    @cached_property
    def new(self) -> list[RuleFields]:
        return [RuleFields(f"new-rule.{at}", {}, self.columns) for at in range(self.spares)]

    def overrides(self, typed: Typed) -> dict[str, Any]:
        """Rules are added first, and set up key by key, so that a message names its field."""
        items: dict[str, Any] = {}
        settings: dict[str, dict[str, Any]] = {}
        for each in self.rules:
            if each.remove.text(typed):
                items[each.rule["name"]] = None
            else:
                settings[each.rule["name"]] = each.changes(typed)
        for each in self.new:
            if changes := each.changes(typed):
                taken = items.keys() | settings.keys()
                unused = next(f"rule {n}" for n in count(1) if f"rule {n}" not in taken)
                if (name := plain_name(each.name.text(typed)) or unused) in taken:
                    raise InputError(f"There is a rule {quoted(name)}. Choose another name.")
                items[name], settings[name] = {}, changes
        return ({"rules": items} if items else {}) | {
            f"rules.{name}.{key}": value
            for name, changes in settings.items()
            for key, value in changes.items()
        }

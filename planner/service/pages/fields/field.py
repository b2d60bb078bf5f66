"""One field of a form. Only what was changed comes back, so an untouched value stays as it was."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from planner.core.errors import InputError
from planner.service.pages.fields.names import SETTINGS, as_typed, label_of
from planner.service.pages.fields.quantities import in_minutes, plain_amount

Typed = Mapping[str, str]
"""What a form sent. A field that is not among them is untouched."""

LABEL_WORDS = ("labels.positive", "labels.negative", "labels.unknown")
_LIST_MARKS = {"thresholds": r"[;\s]+|,\s"} | dict.fromkeys(LABEL_WORDS, r"\s*,\s*")


@dataclass(frozen=True)
class Field:
    name: str
    """In the form. For a setting that the scenario has, that is its path."""
    label: str
    value: str = ""
    hint: str = ""
    optional: bool = False
    """Otherwise a blank is refused: nobody means to lift a limit or make a cost zero by it."""
    choices: Mapping[str, str] | None = None

    @classmethod
    def at(cls, path: str, value: Any, hint: str = "", optional: bool = False) -> Self:
        hint = SETTINGS.get(path, ("", hint))[1]
        return cls(path, label_of(path), as_typed(path, value), hint, optional)

    def text(self, typed: Typed) -> str:
        return typed.get(self.name, self.value)

    def is_changed(self, typed: Typed) -> bool:
        return self.text(typed) != self.value

    def read(self, typed: Typed) -> Any:
        """For the scenario's own model to check. None unsets it."""
        if not (text := self.text(typed)):
            if self.optional:
                return None
            raise InputError(f"“{label_of(self.name)}” is empty. Type a value.")
        if marks := _LIST_MARKS.get(self.name):
            return [each for each in re.split(marks, text) if each]
        if self.name.startswith(("costs.", "assumptions.")) or self.name.endswith("daily_cost"):
            return plain_amount(text, label_of(self.name))
        return in_minutes(text, label_of(self.name)) if "minutes" in self.name else text


def chosen(field: Field, typed: Typed) -> str:
    if (text := field.text(typed)) not in (field.choices or ()):
        raise InputError(f"“{field.label}” has no such choice. Reload the page.")
    return text


def changed(fields: Iterable[Field], typed: Typed) -> dict[str, Any]:
    return {field.name: field.read(typed) for field in fields if field.is_changed(typed)}


def tick(name: str, label: str, is_ticked: bool = False) -> Field:
    return Field(name, label, "on" * is_ticked, optional=True)

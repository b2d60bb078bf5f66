"""Pydantic's findings, reworded to say where each is and how to mend it."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from planner.core.errors import InputError, suggest
from planner.core.scenario.draft import NAMED_LISTS, item_label, override_origin

MOST_LISTED = 100
_KEYS_AND_VALUES = "Give keys with values, as in {key: value}."
_ADVICE = {
    "dict_type": _KEYS_AND_VALUES,
    "tuple_type": "Give a list, as in [a, b].",
    "string_type": "Give text.",
    "bool_type": "Give true or false.",
    "bool_parsing": "Give true or false.",
}
_brief = reprlib.Repr()
_brief.maxstring = 120


class ConflictError(ValueError):
    """Settings that are each valid but do not fit together, as (path, message) pairs."""


def located(path: str, origins: Mapping[str, str]) -> str:
    """The path after the place where it, or else the nearest key above it, was written."""
    nearest = path
    while nearest and nearest not in origins:
        nearest = nearest.rpartition(".")[0]
    if not nearest:
        return path or "The scenario"
    origin = origins[nearest]
    return origin if origin == override_origin(path) else f"{origin}: {path}"


def explain(
    error: ValidationError, model: type[BaseModel], data: Any, origins: Mapping[str, str]
) -> Iterator[str]:
    findings = error.errors()
    findings += _hidden_conflicts(findings, model, data)
    for finding in findings[:MOST_LISTED]:
        cause = finding.get("ctx", {}).get("error")
        if isinstance(cause, ConflictError):
            yield from (f"{located(path, origins)}: {message}" for path, message in cause.args)
        else:
            place = located(_dotted(finding["loc"], data), origins)
            yield place + _predicate(finding, cause, model)
    if len(findings) > MOST_LISTED:
        yield f"There are {len(findings) - MOST_LISTED:,} more problems."


def _hidden_conflicts(
    findings: list[ErrorDetails], model: type[BaseModel], data: Mapping[str, Any]
) -> list[ErrorDetails]:
    """Pydantic compares fields only once each is valid, so try again without the faulty ones."""
    faulty = {finding["loc"][:depth] for finding in findings for depth in (1, 2)}
    keys = {key for finding in findings for key in finding["loc"]}
    if () in faulty or not keys.isdisjoint(("handling_minutes", "false_block", "lookups")):
        return []  # Already compared, or removal would itself make a conflict.
    rest = {key: value for key, value in data.items() if (key,) not in faulty}
    if ("costs",) in faulty and isinstance(costs := data["costs"], Mapping):
        rest["costs"] = {key: cost for key, cost in costs.items() if ("costs", key) not in faulty}
    if ("analysts",) in faulty:
        rest.pop("capacity", None)  # Whether it needs handling_minutes depends on them.
    for key in NAMED_LISTS:
        if isinstance(items := data.get(key), list):
            rest[key] = [item for index, item in enumerate(items) if (key, index) not in faulty]
    try:
        model.model_validate(rest)
    except ValidationError as error:
        return [finding for finding in error.errors() if not finding["loc"]]
    return []


def _predicate(finding: ErrorDetails, cause: object, model: type[BaseModel]) -> str:
    location = finding["loc"]
    if finding["type"] == "missing":
        return " is missing. Add it." if isinstance(location[-1], str) else " needs [low, high]."
    if finding["type"] in ("extra_forbidden", "invalid_key"):
        return f" is not a known key. {_nearest_key(model, location)}"
    advice = cause if isinstance(cause, InputError) else _ADVICE.get(finding["type"])
    if finding["type"] == "model_type":
        keys = ", ".join(_section_at(model, location).model_fields)
        advice = f"{_KEYS_AND_VALUES} The keys here are {keys}."
    value = finding["input"]
    shown = "" if isinstance(value, Mapping) else f" is {_brief.repr(value)}"
    return f"{shown}: {advice or finding['msg'].replace('Input', 'It') + '.'}"


def _dotted(location: Sequence[int | str], data: Any) -> str:
    """Analysts and rules go by name, and other lists by the key that holds them."""
    keys = []
    for key in location:
        if isinstance(data, Mapping):
            keys.append(str(key))
            data = data.get(key)
        elif isinstance(data, list) and isinstance(key, int) and key < len(data):
            data = data[key]
            if isinstance(data, Mapping):
                keys.append(item_label(data, key))
    return ".".join(keys)


def _nearest_key(root: type[BaseModel], location: Sequence[int | str]) -> str:
    key, section = str(location[-1]), location[0] if len(location) > 1 else None
    sections = {name: _section(field.annotation) for name, field in root.model_fields.items()}
    model = _section_at(root, location[:-1])
    homes = [name for name, other in sections.items() if other and key in other.model_fields]
    if section is None and homes:
        return f"It belongs under {' or '.join(homes)}, as in {homes[0]}.{key}."
    advice = suggest(key, model.model_fields, most_listed=len(model.model_fields))
    if section is not None and key in root.model_fields:
        return f"It belongs at the top level. {advice}"
    return advice


def _section_at(model: type[BaseModel], location: Sequence[int | str]) -> type[BaseModel]:
    """The innermost on the way. A position in a list, or a name in a mapping, leads no further."""
    for key in location:
        if field := model.model_fields.get(str(key)):
            model = _section(field.annotation) or model
    return model


def _section(annotation: Any) -> type[BaseModel] | None:
    """The model inside an annotation such as `tuple[Rule, ...]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section, get_args(annotation))), None)

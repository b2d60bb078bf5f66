"""How the command line spells each parameter of the API."""

import shlex
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from planner.commands.declaration import options_of

_IRREGULAR = {
    "scenario": ("--scenario", "-s"),
    "scenarios": ("--scenario", "-s"),
    "overrides": ("--set",),
    "start": ("--from",),
    "policies": ("--policy",),
    "folder": ("--output", "-o"),
}


def flags(name: str) -> tuple[str, ...]:
    return _IRREGULAR.get(name, (f"--{name.replace('_', '-')}",))


def is_positional(parameter: Parameter) -> bool:
    return parameter.kind != Parameter.KEYWORD_ONLY and parameter.name not in _IRREGULAR


def as_typed(function: Callable[..., Any], name: str, value: object) -> str:
    """A parameter, with its value if there is one, as a user of this command would type it.

    A positional one takes no value, so with a value it is the option of another command.
    """
    positional = {
        parameter.name: option.metavar
        for parameter, option in options_of(function)
        if is_positional(parameter)
    }
    return as_flag(name, value, positional.get(name) if value is None else None)


def as_flag(name: str, value: object, metavar: str | None = None) -> str:
    flag = metavar or flags(name)[0]
    if isinstance(value, Mapping):
        pairs = (key if item is ... else f"{key}={_word(item)}" for key, item in value.items())
        return " ".join(f"{flag} {pair}" for pair in pairs)
    return flag if value is None or value is True else f"{flag} {_word(value)}"


def _word(value: object) -> str:
    return "null" if value is None else shlex.quote(str(value))

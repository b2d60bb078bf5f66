"""How a command declares its parameters: once, for Python, the command line and the manual."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Job(Enum):
    """A heading of `--help`. Each command's folder names its own as `JOB`."""

    START = "Get started"
    DAILY = "Run the day"
    PROVE = "See whether it pays"
    DECIDE = "Choose a threshold, a team or the costs"


class Option(NamedTuple):
    """What a parameter means. It goes in the annotation, as in `Annotated[int, Option(...)]`."""

    help: str
    metavar: str | None = ""
    """What stands for its value in `--help`. None where only Python can give one."""
    many: bool = False
    """Whether it takes several values."""
    in_python: str = ""
    """What Python callers may give besides text. Only the docstring says it."""


def options_of(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, Option]]:
    for parameter in inspect.signature(function).parameters.values():
        match getattr(parameter.annotation, "__metadata__", None):
            case (*_, Option() as option):
                yield parameter, option
            case _:
                raise TypeError(f"{function.__name__}: annotate {parameter.name} with an Option.")


def command(function: Function) -> Function:
    """Complete a command's docstring with the help of each of its parameters."""
    entries = (
        f"{parameter.name}: {option.help} {option.in_python}"
        for parameter, option in options_of(function)
    )
    wrapper = textwrap.TextWrapper(92, initial_indent=" " * 4, subsequent_indent=" " * 8)
    opening, returns, rest = (inspect.getdoc(function) or "").partition("Returns:")
    arguments = "\n".join(["Args:", *map(wrapper.fill, entries)])
    function.__doc__ = f"{opening.rstrip()}\n\n{arguments}\n\n{returns}{rest}".rstrip()
    return function

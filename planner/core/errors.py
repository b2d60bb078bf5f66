"""The one error that bad input raises, and the words that its messages share."""

import difflib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

Spelling = Callable[[str, object], str]


class InputError(ValueError):
    """Input that cannot be used. Each problem says where it is, what it is and how to mend it."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot drive the terminal."""

    def is_text(char: str) -> bool:
        # Python calls the wide and no-break spaces unprintable, and the joiners of Persian names.
        return char.isprintable() or char in "\n\u200c\u200d" or unicodedata.category(char) == "Zs"

    return "".join(char if is_text(char) else repr(char)[1:-1] for char in text)


def quoted(value: object) -> str:
    """A user's text in quotes, as it was typed. `repr` would add backslashes to it."""
    if not isinstance(value, str):
        return repr(value)
    mark = '"' if "'" in value and '"' not in value else "'"
    return mark + printable(value).replace("\n", "\\n") + mark


def suggest(name: str, known: Iterable[str], most_listed: int = 12) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists the known names."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold(), spellings, n=1):
        return f"Did you mean {quoted(spellings[nearest[0]])}?"
    if not most_listed:
        return ""
    if not spellings:
        return "There are none to choose from."
    listed = ", ".join(map(quoted, list(spellings.values())[:most_listed]))
    return f"Choose from {listed}{', ...' if len(spellings) > most_listed else '.'}"


def _as_in_python(name: str, value: object) -> str:
    if isinstance(value, Mapping):
        changes = {path: item for path, item in value.items() if item is not ...}
        return f"{name}={changes!r}" if changes else f"{name}[{next(iter(value))!r}]"
    return f"`{name}`" if value is None else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_in_python)
_commands: ContextVar[Mapping[str, str]] = ContextVar("commands", default=MappingProxyType({}))


def parameter(name: str, value: object = None) -> str:
    """A parameter for a message, as the caller would write it, with a value if one is suggested.

    `overrides` takes a mapping, in which `...` stands for whatever value a path was given.
    """
    return _spelling.get()(name, value)


def other_command(name: str) -> str:
    """A command that a message sends its reader to."""
    return _commands.get().get(name, f"`planner {name}`")


@contextmanager
def spelling_parameters(spelling: Spelling, **commands: str) -> Iterator[None]:
    """For callers who do not write Python. `commands` are for those who have no terminal."""
    tokens = _spelling.set(spelling), _commands.set(commands)
    try:
        yield
    finally:
        _spelling.reset(tokens[0])
        _commands.reset(tokens[1])

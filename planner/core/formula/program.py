"""A compiled formula: a tree of array operations, and what it reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from planner.core.cases import Column
from planner.core.formula.operations import Values


class TextTest(NamedTuple):
    """Quoted text that a column is compared with."""

    column: str
    text: str
    ordered: bool
    """By < or >, and not by == or `in`."""


class Lookup(NamedTuple):
    """`table[key]`"""

    table: str
    key: Column | str


@dataclass(frozen=True)
class Step:
    function: Callable[..., Values]
    arguments: tuple["Program", ...]
    folds: bool = False
    """Whether it joins its arguments two at a time, so that a long list takes little memory."""
    seeks: tuple[TextTest | Lookup, ...] = ()
    """What it looks for, so that a miss can be explained."""


Program = Step | Column | Values
"""An operation, a name to read, or a constant of shape (1,)."""


def run(program: Program, read: Callable[[Column], Any]) -> Values:
    if isinstance(program, Step):
        values = (run(argument, read) for argument in program.arguments)
        return reduce(program.function, values) if program.folds else program.function(*values)
    return read(program) if isinstance(program, Column) else program


def reads(program: Program) -> Iterator[Column]:
    return (part for part in _parts(program) if isinstance(part, Column))


def sought(program: Program) -> Iterator[TextTest | Lookup]:
    return (each for part in _parts(program) if isinstance(part, Step) for each in part.seeks)


def _parts(program: Program) -> Iterator[Program]:
    yield program
    if isinstance(program, Step):
        for argument in program.arguments:
            yield from _parts(argument)

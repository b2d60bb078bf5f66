"""A compiled formula: a tree of array operations, and what it reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from planner.core.cases import Column
from planner.core.formula.logic import CHOICE
from planner.core.formula.operation import Operation, Values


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
    operation: Operation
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
        function = program.operation.on_columns
        return reduce(function, values) if program.folds else function(*values)
    return read(program) if isinstance(program, Column) else program


def greatest(program: Program) -> float | None:
    """The most that it can give, if it is a constant or a choice among constants."""
    if isinstance(program, Column):
        return None
    if not isinstance(program, Step):
        return float(program[0])
    if program.operation is not CHOICE:
        return None
    then, otherwise = map(greatest, program.arguments[1:])
    return None if then is None or otherwise is None else max(then, otherwise)


def in_pairs(step: Step) -> "Program":
    """A fold as a balanced tree, which stays shallow however long its list."""
    if len(parts := step.arguments) == 1:
        return parts[0]
    halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    return Step(step.operation, tuple(in_pairs(Step(step.operation, half)) for half in halves))


def reads(program: Program) -> Iterator[Column]:
    return (part for part in _parts(program) if isinstance(part, Column))


def sought(program: Program) -> Iterator[TextTest | Lookup]:
    return (each for part in _parts(program) if isinstance(part, Step) for each in part.seeks)


def _parts(program: Program) -> Iterator[Program]:
    yield program
    if isinstance(program, Step):
        for argument in program.arguments:
            yield from _parts(argument)

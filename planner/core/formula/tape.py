"""Programs that share their parts, as one list of operations in which each part comes once."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from planner.core.cases import Column
from planner.core.formula.operation import Operation, Values
from planner.core.formula.program import Program, Step


class Tape:
    """Its values are the constants and columns, and then the result of each step."""

    def __init__(self, programs: Sequence[Program]) -> None:
        leaves: dict[object, Column | Values] = {}
        steps: dict[object, Step] = {}

        def visit(part: Program) -> None:
            if not isinstance(part, Step):
                leaves.setdefault(_identity(part), part)
            elif id(part) not in steps:
                for argument in part.arguments:
                    visit(argument)
                steps[id(part)] = part

        for program in programs:
            visit(program)
        self.constants = [leaf for leaf in leaves.values() if not isinstance(leaf, Column)]
        self.columns = [leaf for leaf in leaves.values() if isinstance(leaf, Column)]
        parts: list[Program] = [*self.constants, *self.columns, *steps.values()]
        place = {_identity(part): position for position, part in enumerate(parts)}
        self.steps: list[tuple[Operation, list[int]]] = [
            (step.operation, [place[_identity(each)] for each in step.arguments])
            for step in steps.values()
        ]
        self.results = [place[_identity(program)] for program in programs]
        self._numbers = [constant.item() for constant in self.constants]
        self._calls = [(each.on_case, _getter(arguments)) for each, arguments in self.steps]

    def on_columns(self, columns: Sequence[Any]) -> list[Values]:
        values = [*self.constants, *columns]
        with np.errstate(all="ignore"):
            for operation, arguments in self.steps:
                values.append(operation.on_columns(*(values[at] for at in arguments)))
        return [values[at] for at in self.results]

    def on_case(self, cells: list[Any]) -> list[Any]:
        values = self._numbers + cells
        for function, arguments in self._calls:
            values.append(function(*arguments(values)))
        return [values[at] for at in self.results]


def _identity(part: Program) -> object:
    return part if isinstance(part, Column) else id(part)


def _getter(places: list[int]) -> Callable[[list[Any]], Any]:
    """For a single place, `itemgetter` would give the value and not a sequence."""
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))

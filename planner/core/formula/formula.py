"""The value that a scenario holds for each cost, time and condition."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic_core import CoreSchema, core_schema

from planner.core.cases import Column
from planner.core.errors import InputError
from planner.core.formula.compiler import Role, compile_formula
from planner.core.formula.operation import Values
from planner.core.formula.program import Lookup, Program, TextTest, greatest, reads, run, sought
from planner.core.formula.syntax import parse_number


@dataclass(frozen=True)
class Formula:
    """A number, true or false, or a checked expression over columns and assumptions."""

    source: bool | int | float | str = field(compare=False)
    """As it was given."""
    text: str = field(init=False, repr=False)
    names: frozenset[str] = field(init=False, repr=False, compare=False)
    """The columns, assumptions and lookups that it uses."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", str(self.source))
        program = compile_formula(self.text, "number", frozenset())
        object.__setattr__(self, "names", frozenset(column.name for column in reads(program)))

    def __str__(self) -> str:
        return self.text

    @classmethod
    def of(cls, value: object) -> Self:
        """From whatever a scenario holds. Text that is only a numeral becomes that number."""
        if isinstance(value, cls):
            return value
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str):
            if re.fullmatch(r"-?[0-9]{1,15}", value):
                return cls(int(value))
            return cls(value if (number := parse_number(value)) is None else number)
        if isinstance(value, int | float) and abs(value) < math.inf:
            return cls(value)
        raise InputError("Give a finite number or a formula.")

    @cached_property
    def constant(self) -> float | None:
        """Its value, if it uses no name."""
        no_columns: dict[Column, Values] = {}
        return None if self.names else float(self.evaluate("number", no_columns.__getitem__)[0])

    @property
    def greatest(self) -> float | None:
        """The most that it can be for any case. None where that depends on a column's values."""
        return greatest(self.program("number", frozenset())) if self.names else self.constant

    @property
    def texts(self) -> list[TextTest]:
        """The quoted text that it compares columns with, other than dates."""
        return [each for each in self._sought if isinstance(each, TextTest)]

    @property
    def lookups(self) -> list[Lookup]:
        return [each for each in self._sought if isinstance(each, Lookup)]

    @cached_property
    def _sought(self) -> tuple[TextTest | Lookup, ...]:
        return tuple(dict.fromkeys(sought(self.program("number", frozenset()))))

    def columns(self, role: Role, assumptions: Iterable[str] = ()) -> list[Column]:
        """The case columns that it reads, and how. Raises if it cannot serve in that role."""
        known = self.names.intersection(assumptions)
        columns = dict.fromkeys(reads(self.program(role, known)))
        return [each for each in columns if each.name not in known and each.kind != "lookup"]

    def evaluate(
        self, role: Role, read: Callable[[Column], Any], assumptions: Iterable[str] = ()
    ) -> Values:
        """Shape (1,) or (cases,). NaN marks a result that is unknown or undefined."""
        with np.errstate(all="ignore"):
            return run(self.program(role, self.names.intersection(assumptions)), read)

    def program(self, role: Role, assumptions: frozenset[str]) -> Program:
        return compile_formula(self.text, role, assumptions)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: object) -> CoreSchema:
        written = [core_schema.float_schema(), core_schema.bool_schema(), core_schema.str_schema()]
        return core_schema.no_info_plain_validator_function(
            cls.of,
            json_schema_input_schema=core_schema.union_schema([*written]),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda f: f.source),
        )

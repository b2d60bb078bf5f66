"""One operation of a formula, in each form in which it runs. Tests hold the forms equal.

| value   | in a column                 | in one case    | in SQL                    |
| ------- | --------------------------- | -------------- | ------------------------- |
| number  | floats, NaN if unknown      | the same       | a double, NULL if unknown |
| truth   | booleans, or 0, 1 and NaN   | the same       | a boolean, or NULL        |
| text    | categorical, "" for a blank | the same text  | the same text             |
| time    | datetime64, NaT for a blank | seconds or NaN | seconds or NULL           |
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

Values = NDArray[Any]

Sql = str | tuple[str, ...]
"""PostgreSQL's syntax, with `{0}`, `{1}` for the arguments and `:inf`, `:nan` for those numbers.

In a tuple, each result is a further argument to those after it, and the last is the answer.
"""


@dataclass(frozen=True, eq=False)
class Operation:
    on_columns: Callable[..., Any]
    on_case: Callable[..., Any]
    """On Python's own values, which for one case is ten times quicker than numpy."""
    sql: Sql
    dialects: Mapping[str, Sql] = field(default_factory=dict)
    """For the engines that need other SQL."""
    texts: tuple[str, ...] = ()
    """Users' text, which the SQL calls `:t0`, `:t1` and so on, so that it is never parsed."""
    on_dates: "Operation | None" = None
    """Takes its place where a column turns out to hold dates."""


class Comparison(NamedTuple):
    test: Callable[[Any, Any], Any]
    sign: str
    """In SQL."""

    @property
    def mirrored(self) -> "Comparison":
        """With its sides swapped."""
        return {LESS: MORE, MORE: LESS, AT_MOST: AT_LEAST, AT_LEAST: AT_MOST}.get(self, self)


EQUAL = Comparison(operator.eq, "=")
LESS, AT_MOST = Comparison(operator.lt, "<"), Comparison(operator.le, "<=")
MORE, AT_LEAST = Comparison(operator.gt, ">"), Comparison(operator.ge, ">=")


def sql_number(value: float) -> str:
    """With an exponent, since DuckDB would read 0.1 as a decimal and SQLite 1 as an integer."""
    text = repr(float(value))
    return text if "e" in text else f"{text.removesuffix('.0')}e0"

"""What callers may hand over as input. It imports no library, so that `--help` stays quick."""

import datetime
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union, runtime_checkable

if TYPE_CHECKING:
    from planner.core.scenario import Scenario


@runtime_checkable
class ArrowStream(Protocol):
    """A table of pandas, polars, pyarrow, DuckDB or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


PathSource: TypeAlias = str | PathLike[str]
TableSource: TypeAlias = PathSource | ArrowStream
ScenarioSource: TypeAlias = Union[PathSource, Mapping[str, Any], "Scenario", None]
Overrides: TypeAlias = Mapping[str, Any] | None
DoneSource: TypeAlias = TableSource | Iterable[str | int]
"""A table, only the ids, or "all" for a whole queue."""
OutcomeSource: TypeAlias = TableSource | Mapping[Any, Any]
"""A table, or the outcome of each id."""
DateLike: TypeAlias = str | datetime.date
NumberLike: TypeAlias = float | str
"""A number, or text such as 0.02, 2% or 1e6."""

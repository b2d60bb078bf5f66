"""The types of the API's arguments, and checks on those that several functions take."""

import datetime
import math
from collections.abc import Iterable, Mapping
from typing import Any, cast, get_args

from planner.core.errors import InputError, suggest
from planner.core.progress import log
from planner.solver.model import Settings, Solver

Overrides = Mapping[str, Any] | None
DateLike = str | datetime.date | None


def listed(values: object) -> list[Any]:
    """A repeatable option, which may also be given as one value."""
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        return list(values)
    return [values]


def as_date(value: DateLike, option: str) -> datetime.date | None:
    if value is None:
        return None
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise InputError(f"{option}: {value!r} is not a date. Write it as YYYY-MM-DD.") from None


def in_range(value: float, option: str, low: float = 0.0, high: float = math.inf) -> float:
    if not (low <= value <= high and math.isfinite(value)):
        wanted = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{option}: {value!r} is out of range. Give a number {wanted}.")
    return value


def solver_settings(gap: float, time_limit: float | None, solver: str = "auto") -> Settings:
    if solver not in get_args(Solver):
        raise InputError(f"--solver: {solver!r} is unknown. {suggest(solver, get_args(Solver))}")
    return Settings(
        gap=in_range(gap, "--gap", high=1),
        time_limit=None if time_limit is None else in_range(time_limit, "--time-limit"),
        solver=cast(Solver, solver),
        progress=_log_search,
    )


def _log_search(saving: float, bound: float) -> None:
    log.info("Best plan so far saves %.7g; none can save more than %.7g", saving, bound)

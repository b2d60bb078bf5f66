"""The types of the API's arguments, and checks on those that several functions take."""

import datetime
import math
import reprlib
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from os import PathLike, fsencode
from pathlib import Path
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


def as_path(value: str | PathLike[str], option: str) -> Path:
    with suppress(TypeError, UnicodeError):
        if (encoded := fsencode(value)) and b"\0" not in encoded:
            return Path(value)
    raise InputError(f"{option}: {reprlib.repr(value)} is not a path. Name a file or a folder.")


def in_range(value: float, option: str, low: float = 0.0, high: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= min(high, sys.float_info.max)):
        fault = "out of range" if is_number else "not a number"
        wanted = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{option}: {reprlib.repr(value)} is {fault}. Give a number {wanted}.")
    return value if isinstance(value, int) else float(value)


def whole(value: float, option: str, low: float = 0.0, high: float = math.inf) -> int:
    if in_range(value, option, low, high) % 1:
        raise InputError(f"{option}: {value!r} is not a whole number. Round it.")
    return int(value)


def solver_settings(gap: float, time_limit: float | None, solver: str = "auto") -> Settings:
    if not (isinstance(solver, str) and solver in get_args(Solver)):
        offer = suggest(str(solver), get_args(Solver))
        raise InputError(f"--solver: {reprlib.repr(solver)} is unknown. {offer}")
    return Settings(
        gap=in_range(gap, "--gap", high=1),
        time_limit=None if time_limit is None else in_range(time_limit, "--time-limit"),
        solver=cast(Solver, solver),
    )


def watched(settings: Settings) -> Settings:
    """For a command that is one search: it reports progress, and Ctrl-C keeps its best plan."""
    return replace(settings, progress=_log_search, interruptible=True)


def _log_search(saving: float, bound: float) -> None:
    log.info("Best plan so far saves %.7g; none can save more than %.7g", saving, bound)

"""Check each argument, whether it comes as a Python value or as text from the command line."""

import datetime
import math
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from os import PathLike, fsencode
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from planner.calibration import Calibrator, HistoryWindow
from planner.calibration.estimator import check_estimator
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.formula import parse_number
from planner.core.parallel import Workers
from planner.core.progress import log
from planner.core.sources import DateLike, NumberLike
from planner.solver.model import Settings, Solver

_LONGEST_DELAY = 36_500
_SMALLEST, _LARGEST = 1e-15, 1e15
"""For a figure that must be above 0, so that its square neither vanishes nor overflows."""


def listed(values: object) -> list[Any]:
    """A repeatable option, which may also be given as one value."""
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        return list(values)
    return [values]


def as_date(value: DateLike | None, name: str) -> datetime.date | None:
    if value is None:
        return None
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise InputError(
            f"{parameter(name)}: {quoted(value)} is not a date. Write it as YYYY-MM-DD."
        ) from None


def as_path(value: str | PathLike[str], name: str) -> Path:
    with suppress(TypeError, UnicodeError):
        if (encoded := fsencode(value)) and b"\0" not in encoded:
            return Path(value)
    raise InputError(
        f"{parameter(name)}: {reprlib.repr(value)} is not a path. Name a file or a folder."
    )


def one_of(value: object, choices: Any, name: str) -> Any:
    """`choices` is a Literal of texts."""
    if not (isinstance(value, str) and value in get_args(choices)):
        offer = suggest(str(value), get_args(choices))
        raise InputError(f"{parameter(name)}: {reprlib.repr(value)} is unknown. {offer}")
    return value


def as_number(value: NumberLike, name: str) -> float:
    number: Any = parse_number(value) if isinstance(value, str) else value
    with suppress(OverflowError):
        if isinstance(number, Real) and not isinstance(number, bool) and math.isfinite(number):
            return float(number)
    raise InputError(
        f"{parameter(name)}: {reprlib.repr(value)} is not a number. Write one such as 0.25 or 1e6."
    )


def in_range(value: NumberLike, name: str, low: float = 0.0, high: float = math.inf) -> float:
    if not low <= (number := as_number(value, name)) <= high:
        wanted = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(
            f"{parameter(name)}: {quoted(value)} is out of range. Give a number {wanted}."
        )
    return number


def is_percent(value: object) -> bool:
    return isinstance(value, str) and value.rstrip().endswith("%")


def plain(value: NumberLike, name: str) -> NumberLike:
    """For a figure that is no share of anything, where 50% must not pass for 0.5."""
    if is_percent(value):
        raise InputError(
            f"{parameter(name)}: {quoted(value)} is a share. Give a plain number, with no % sign."
        )
    return value


def whole(value: NumberLike, name: str, low: float = 0.0, high: float = math.inf) -> int:
    if (number := in_range(plain(value, name), name, low, high)) % 1:
        raise InputError(f"{parameter(name)}: {quoted(value)} is not a whole number. Round it.")
    return int(value) if isinstance(value, int) or str(value).isdecimal() else int(number)


def as_positive(value: NumberLike, name: str) -> float:
    return in_range(value, name, _SMALLEST, _LARGEST)


class Volume(NamedTuple):
    amount: float
    is_relative: bool
    """Whether `amount` is a factor on the file's own volume, and not a number of cases a day."""


def as_volume(value: NumberLike | None) -> Volume | None:
    return None if value is None else Volume(as_positive(value, "volume"), is_percent(value))


def as_growth(value: NumberLike | None) -> float | None:
    """A bare 40 is more likely a percentage than a forty-fold rise, so it is refused."""
    if value is None:
        return None
    if not -1 < (growth := as_number(value, "growth")) <= (1000 if is_percent(value) else 5):
        raise InputError(
            f"{parameter('growth')}: {quoted(value)} is out of range. Give a change above -100% "
            "with its % sign, such as 40%."
        )
    return growth


def as_share(value: NumberLike | None, name: str, ends: Literal["[]", "(]", "()"]) -> float | None:
    """`ends` says, as for an interval, whether 0 and 1 are allowed."""
    if value is None:
        return None
    share = as_number(value, name)
    if not (_SMALLEST <= share < 1 or (share, ends[0]) == (0, "[") or (share, ends[1]) == (1, "]")):
        span = {"[]": "from 0 to 1", "(]": "above 0, up to 1", "()": "between 0 and 1"}[ends]
        raise InputError(
            f"{parameter(name)}: {quoted(value)} is out of range. Give a share {span}, such as 20%."
        )
    return share


def as_fit(value: NumberLike) -> float | Literal["average"]:
    if str(value).strip().lower() == "average":
        return "average"
    try:
        return as_share(value, "fit", ends="(]") or 1.0
    except InputError:
        raise InputError(
            f"{parameter('fit')}: {quoted(value)} is unknown. Give the share of days that must "
            "fit, such as 0.9, or `average` for the mean day."
        ) from None


def solver_settings(
    gap: NumberLike, time_limit: NumberLike | None, solver: str = "auto"
) -> Settings:
    seconds = None if time_limit is None else plain(time_limit, "time_limit")
    return Settings(
        solver=one_of(solver, Solver, "solver"),
        gap=in_range(gap, "gap", high=1),
        time_limit=None if seconds is None else in_range(seconds, "time_limit"),
    )


def history_window(
    label_delay: int,
    history_from: DateLike | None,
    base_rate: NumberLike | None,
    calibrator: Any = None,
) -> HistoryWindow:
    if not isinstance(calibrator, Calibrator | None):
        check_estimator(calibrator)
    return HistoryWindow(
        label_delay=whole(label_delay, "label_delay", high=_LONGEST_DELAY),
        start=as_date(history_from, "history_from"),
        base_rate=as_share(base_rate, "base_rate", ends="()"),
        calibrator=calibrator,
    )


def workers(jobs: int, cluster: str | None) -> Workers:
    return Workers(whole(jobs, "jobs", low=-math.inf), cluster)


def watched(settings: Settings) -> Settings:
    """For a command that is one search: it reports progress, and Ctrl-C keeps its best plan."""
    return replace(settings, progress=_log_search, interruptible=True)


def _log_search(saving: float, bound: float) -> None:
    log.info("Best plan so far saves %.7g; none can save more than %.7g", saving, bound)

"""Dates in formulas: which quoted text is one, and how columns of dates compare."""

import datetime
import re
from contextlib import suppress

import numpy as np

from planner.core.arrays import Dates
from planner.core.errors import InputError
from planner.core.formula.operations import Comparison, Values, is_equality

_PART = "[0-3]?[0-9]"
_YEAR = "(?:19[0-9]{2}|2[0-9]{3}|9999)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NTH = f"{_PART}(?:st|nd|rd|th)?"
_DAYS = (
    f"{_YEAR}[-/.]{_PART}[-/.]{_PART}",
    f"{_PART}[-/.]{_PART}[-/.]{_YEAR}",
    f"{_PART}/{_PART}/[0-9]{{2}}",
    f"{_NTH}[-/. ]+{_MONTH}[-/, ]+(?:{_YEAR}|[0-9]{{2}})",
    f"{_MONTH} {_NTH},? {_YEAR}",
)
_DATE = re.compile(rf"(?i)(?P<day>{'|'.join(_DAYS)})(?:(?:T|,? +)(?P<time>[0-9].*))?")
_DATE_OR_CODE = re.compile(rf"{_PART}([-.]){_PART}\1[0-9]{{2}}(?: [0-9]+:.*)?")
_DAY_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TIME_FORMATS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_DAY = np.dtype("datetime64[D]")


def looks_like_date(text: str, ordered: bool) -> bool:
    """20-01-05 may be a bank's sort code, so it counts only where it is `ordered` by < or >."""
    text = text.strip()
    return bool(_DATE.fullmatch(text) or (ordered and _DATE_OR_CODE.fullmatch(text)))


def date_in(text: str, ordered: bool) -> np.datetime64 | None:
    """The day that quoted text names or, with a time, the second. None where it is only text."""
    if not looks_like_date(text, ordered):
        return None
    match = _DATE.fullmatch(text.strip())
    days = _readings(re.sub("[-/., ]+", " ", match["day"]), _DAY_FORMATS) if match else set()
    if not match or len(days) != 1:
        problem = "could be either of two dates" if days else "cannot be read as a date"
        raise InputError(f"{text!r} {problem}. Write it year first, like '2027-01-31'.")
    day = days.pop().date()
    if match["time"] is None:
        return np.datetime64(day)
    if not (times := _readings(match["time"], _TIME_FORMATS)):
        raise InputError(
            f"The time in {text!r} cannot be read. Write it like '2027-01-31 17:30', without a "
            "zone: times are compared as the file shows them."
        )
    return np.datetime64(datetime.datetime.combine(day, times.pop().time()), "s")


def is_day(date: np.datetime64) -> bool:
    return date.dtype == _DAY


def compare_with_date(comparison: Comparison, date: np.datetime64, column: Dates) -> Values:
    """A blank equals no date, and is neither before one nor after it."""
    truth: Values = comparison(column, date)
    return truth if is_equality(comparison) else _unknown_where(np.isnat(column), truth)


def compare_dates(comparison: Comparison, left: Dates, right: Dates) -> Values:
    """A date without a time is its whole day: what is paid at noon is paid by the day it is due."""
    left_day, right_day = left.astype(_DAY), right.astype(_DAY)
    by_day: Values = (left == left_day) | (right == right_day)
    truth: Values = comparison(np.where(by_day, left_day, left), np.where(by_day, right_day, right))
    if is_equality(comparison):
        return truth | (np.isnat(left) & np.isnat(right))
    return _unknown_where(np.isnat(left) | np.isnat(right), truth)


def _unknown_where(blank: Values, truth: Values) -> Values:
    return np.where(blank, np.nan, truth) if blank.any() else truth


def _readings(text: str, formats: tuple[str, ...]) -> set[datetime.datetime]:
    readings = set()
    for format in formats:
        with suppress(ValueError):
            readings.add(datetime.datetime.strptime(text, format))
    return readings

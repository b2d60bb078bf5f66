"""Dates in formulas: which quoted text is one, and how columns of dates compare."""

import datetime
import math
import re
from contextlib import suppress

import numpy as np

from planner.core.arrays import Dates
from planner.core.errors import InputError, quoted
from planner.core.formula.operation import EQUAL, Comparison, Operation, Values
from planner.core.times import DAY, EPOCH, HOUR, HOURS_IN_A_WEEK, as_seconds, hour_of_week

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
_MIDNIGHT = f"FLOOR({{}} / {DAY}) * {DAY}"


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
        raise InputError(f"{quoted(text)} {problem}. Write it year first, like '2027-01-31'.")
    day = days.pop().date()
    if match["time"] is None:
        return np.datetime64(day)
    if not (times := _readings(match["time"], _TIME_FORMATS)):
        raise InputError(
            f"The time in {quoted(text)} cannot be read. Write it like '2027-01-31 17:30', without "
            "a zone: times are compared as the file shows them."
        )
    return np.datetime64(datetime.datetime.combine(day, times.pop().time()), "s")


def is_day(date: np.datetime64) -> bool:
    return date.dtype == _DAY


def compared_with_date(comparison: Comparison, date: np.datetime64) -> Operation:
    """A blank equals no date, and is neither before one nor after it."""
    test, seconds, is_equality = comparison.test, float(as_seconds(date)), comparison == EQUAL
    sql = f"{{0}} {comparison.sign} {seconds:.0f}"

    def on_columns(column: Dates) -> Values:
        truth: Values = test(column, date)
        return truth if is_equality else _unknown_where(np.isnat(column), truth)

    return Operation(
        on_columns,
        lambda time: test(time, seconds) if is_equality or time == time else time,
        f"COALESCE({sql}, FALSE)" if is_equality else sql,
    )


def compared_dates(comparison: Comparison) -> Operation:
    """A date without a time is its whole day: what is paid at noon is paid by the day it is due."""
    test, sign, is_equality = *comparison, comparison == EQUAL

    def on_columns(left: Dates, right: Dates) -> Values:
        left_day, right_day = left.astype(_DAY), right.astype(_DAY)
        by_day: Values = (left == left_day) | (right == right_day)
        truth: Values = test(np.where(by_day, left_day, left), np.where(by_day, right_day, right))
        if is_equality:
            return truth | (np.isnat(left) & np.isnat(right))
        return _unknown_where(np.isnat(left) | np.isnat(right), truth)

    def on_case(left: float, right: float) -> float:
        if math.isnan(left + right):
            return math.isnan(left) and math.isnan(right) if is_equality else math.nan
        return test(left, right) if left % DAY and right % DAY else test(left // DAY, right // DAY)

    sql = f"CASE WHEN {{0}} = {{2}} OR {{1}} = {{3}} THEN {{2}} {sign} {{3}} "
    sql += f"ELSE {{0}} {sign} {{1}} END"
    if is_equality:
        sql = f"COALESCE({sql}, {{0}} IS NULL AND {{1}} IS NULL)"
    return Operation(on_columns, on_case, (_MIDNIGHT.format("{0}"), _MIDNIGHT.format("{1}"), sql))


DAY_OF = Operation(
    lambda times: times.astype(_DAY), lambda time: time // DAY * DAY, _MIDNIGHT.format("{0}")
)
HOUR_OF_WEEK = Operation(
    lambda times: np.where(np.isnat(times), np.nan, hour_of_week(times)),
    lambda time: (time // HOUR + 24 * EPOCH.weekday()) % HOURS_IN_A_WEEK,
    (
        f"FLOOR({{0}} / {HOUR}) + {24 * EPOCH.weekday()}",
        f"{{1}} - FLOOR({{1}} / {HOURS_IN_A_WEEK}) * {HOURS_IN_A_WEEK}",
    ),
)


def _unknown_where(blank: Values, truth: Values) -> Values:
    return np.where(blank, np.nan, truth) if blank.any() else truth


def _readings(text: str, formats: tuple[str, ...]) -> set[datetime.datetime]:
    readings = set()
    for format in formats:
        with suppress(ValueError):
            readings.add(datetime.datetime.strptime(text, format))
    return readings

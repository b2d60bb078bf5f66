"""Dates as people write them. A timestamp belongs to the day that it shows, in its own zone."""

import datetime as dt
import re
from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Dates
from planner.core.errors import parameter, quoted
from planner.files.parsing.cells import BLANKS, BadCellError, is_text, map_distinct, trimmed_text
from planner.files.parsing.month_names import MONTHS

_DAY = "datetime64[D]"
_TIME = (
    r"(?i)(T|,?\s+(at\s+)?)[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s*([ap]\.?m\.?)?"
    r"\s*(Z|[a-z]{3,4})?\s*([+-][0-9]{2}(:?[0-9]{2})?\b)?|T[0-9]{6}Z?$"
)
_FILLER = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=[0-9])(st|nd|rd|th|er)\b|\b(of|de)\b|[年月日년월일]"
)
# Where the year, the month and the day stand.
_ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}

_Readings = dict[str, dt.date]


def read_dates(array: pa.Array, order: str | None, true_dates: Collection[str] = ()) -> Dates:
    """The days, with NaT for a blank.

    `order` is the user's setting. Where a column mixes text with cells that are dates,
    `true_dates` holds the days of those, as in 2027-01-31.
    """
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = pc.local_timestamp(array)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return array.to_numpy(zero_copy_only=False).astype(_DAY)
    if is_text(array):
        with suppress(pa.ArrowInvalid):
            array[:1].cast(pa.timestamp("us"))  # A cast that fails on every row is slow.
            return array.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False).astype(_DAY)
    texts = without_times(array)
    return map_distinct(texts, lambda distinct: _read_distinct(distinct, order, true_dates), _DAY)


def without_times(array: pa.Array) -> pa.Array:
    encoded = trimmed_text(array).dictionary_encode()
    days = pc.replace_substring_regex(encoded.dictionary, _TIME, " ")
    return pc.utf8_trim_whitespace(days).take(encoded.indices)


def _read_distinct(
    texts: list[str], setting: str | None, true_dates: Collection[str]
) -> list[dt.date | None]:
    """Read every date in one order: the one that is set, or the only one that fits them all."""
    readings = {text: _readings(text, setting) for text in texts if text.casefold() not in BLANKS}
    orders = [setting] if setting else list(_ORDERS)
    for text, dates in readings.items():
        if not dates:
            raise BadCellError(text, "is not a date. Write it like 2027-01-31.")
        if not (fitting := [order for order in orders if order in dates]):
            basis = "input.date_order" if setting else "the dates above it"
            raise BadCellError(
                text, f"is not {orders[0]}, as {basis} would have it. Write it like 2027-01-31."
            )
        orders = fitting
    for text, dates in readings.items():
        if len({dates[order] for order in orders}) > 1:
            choices = (
                f"{parameter('overrides', {'input.date_order': order})} for {dates[order]}"
                for order in orders
            )
            raise BadCellError(text, f"is ambiguous. Use {', or '.join(choices)}.")
    days = {text: dates[orders[0]] for text, dates in readings.items()}
    in_any_order = [text for text, dates in readings.items() if len(dates) == len(_ORDERS)]
    _check_not_half_swapped(days, set(in_any_order), true_dates)
    return [days.get(text) for text in texts]


def _check_not_half_swapped(
    days: dict[str, dt.date], in_any_order: set[str], true_dates: Collection[str]
) -> None:
    """A spreadsheet that expects the month first turns 11/01 into 1 November, and leaves 13/01."""
    made = true_dates or in_any_order
    converted = {text: day for text, day in days.items() if text in made}
    left = {text: day for text, day in days.items() if text not in made}
    if not left or any(day.day <= 12 or text in in_any_order for text, day in left.items()):
        return
    if any(day.day > 12 for day in converted.values()):
        return
    swapped = {text: day.replace(month=day.day, day=day.month) for text, day in converted.items()}
    # Text in two styles may only come from two sources, unless swapping brings the days together.
    if not true_dates and _span(left | swapped) >= _span(days):
        return
    for text, day in swapped.items():
        if day != days[text]:
            raise BadCellError(
                text,
                f"may be {day} with its day and month swapped: a spreadsheet made dates of those "
                f"with a day up to 12, and left others, such as {quoted(next(iter(left)))}, as "
                "text. Use the original export, or import its dates as text.",
            )


def _span(days: dict[str, dt.date]) -> dt.timedelta:
    return max(days.values()) - min(days.values())


def _readings(text: str, setting: str | None) -> _Readings:
    """The date under each order that gives one."""
    if re.fullmatch(r"[0-9]+([.,][0-9]+)?", text):
        return _under_any_order(_from_number(re.split("[.,]", text)[0]))
    parts = re.findall(r"[0-9]+|[^\W\d_]+", _FILLER.sub(" ", text.casefold()))
    if len(parts) != 3:
        return {}
    if len(parts[0]) == 4 and parts[0].isdigit():
        return _under_any_order(_date(parts, "year_first"))
    if parts[0] in MONTHS:
        return _under_any_order(_date(parts, "month_first"))
    if parts[1] in MONTHS:
        year_first = setting == "year_first" and len(parts[2]) <= 2
        return _under_any_order(_date(parts, "year_first" if year_first else "day_first"))
    # A two-digit year comes first only in the style of 27-01-31, unless the user says so.
    orders = [
        order for order in _ORDERS if order != "year_first" or "-" in text or order == setting
    ]
    return {order: date for order in orders if (date := _date(parts, order))}


def _under_any_order(date: dt.date | None) -> _Readings:
    return dict.fromkeys(_ORDERS, date) if date else {}


def _date(parts: list[str], order: str) -> dt.date | None:
    year, month, day = (parts[place] for place in _ORDERS[order])
    pattern = "%Y %m %d" if len(year) == 4 else "%y %m %d"
    try:
        return dt.datetime.strptime(f"{year} {MONTHS.get(month, month)} {day}", pattern).date()
    except ValueError:
        return None


def _from_number(digits: str) -> dt.date | None:
    """A spreadsheet's count of days, 20270131, or Unix time in seconds or milliseconds."""
    if len(digits) == 5:
        return dt.date(1899, 12, 30) + dt.timedelta(days=int(digits))
    if len(digits) in (8, 14) and digits.startswith(("19", "20")):
        return _date([digits[:4], digits[4:6], digits[6:8]], "year_first")
    if len(digits) in (10, 13) and digits.startswith("1"):
        return dt.datetime.fromtimestamp(int(digits[:10]), dt.UTC).date()
    return None

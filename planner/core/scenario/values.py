"""The kinds of value in a scenario.

Files and the command line give every value as text, and the field decides what it means. That is
how `NO` can be a name, `010` ten and `5%` a share.
"""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import pairwise
from numbers import Real
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from planner.core.arrays import ROUNDING
from planner.core.errors import InputError, quoted, suggest
from planner.core.formula import Formula, lookup_key, parse_number
from planner.core.scenario.hours import overlaps, tidy_hours
from planner.core.times import known_zone

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
"""In the order of `date.weekday()`."""
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

NO_SHARE = "This is not a share of anything. Give the number itself, without %."

LARGEST = 1e100
"""Far above any real amount, and far enough below overflow that sums and products are safe."""


def weekday(name: object) -> Weekday | None:
    """The day that `mon`, `Tues` or `Friday` names."""
    spelling = str(name).strip().lower()
    days = zip(WEEKDAYS, _DAY_NAMES, strict=True)
    return next(
        (day for day, full in days if len(spelling) > 2 and full.startswith(spelling)), None
    )


def plain_name(name: str) -> str:
    """Some systems store an accent apart from its letter. It is still the same name."""
    return unicodedata.normalize("NFC", name.strip())


def _number(value: object) -> float:
    if isinstance(value, str) and ":" in value:
        raise InputError(
            "This could be read in several ways. Write a number: 8 h 30 is 510 minutes."
        )
    number: Any = parse_number(value) if isinstance(value, str) else value
    if isinstance(number, np.floating) or (isinstance(number, Decimal) and number.is_finite()):
        number = float(number)
    is_number = isinstance(number, Real) and not isinstance(number, bool)
    if not (is_number and -LARGEST <= number <= LARGEST):
        raise InputError("Give a plain, finite number, such as 1500, 0.25, 1e3 or 5%.")
    return float(number)


def same_number(first: object, second: object) -> bool:
    """However each is written, as with 5% and 0.05."""
    try:
        return _number(first) == _number(second)
    except InputError:
        return False


def _quantity(value: object) -> float:
    """A number of cases, minutes or people. Read as 0.8, "80%" would be a very small one."""
    _refuse_percentage(value)
    return _number(value)


def _refuse_percentage(value: object) -> object:
    if isinstance(value, str) and value.rstrip().endswith("%") and parse_number(value) is not None:
        raise InputError(NO_SHARE)
    return value


def _whole(value: object) -> int:
    if not (number := _quantity(value)).is_integer():
        raise InputError("Give a whole number.")
    return int(number)


def _within(low: float, high: float = math.inf) -> Callable[[Any], Any]:
    def check(value: float) -> float:
        if not low - ROUNDING <= value <= high + ROUNDING:
            span = f"{low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
            raise InputError(f"It must be {span}." + " For a percentage, write 5%." * (high == 1))
        return type(value)(min(max(value, low), high))

    return check


def _positive(value: float) -> float:
    if value <= 0:
        raise InputError("It must be above 0.")
    return value


def _truth(value: object) -> object:
    if isinstance(value, str):
        return _TRUTHS.get(value.strip().lower(), value)
    return bool(value) if isinstance(value, np.bool_) else value


def _text(value: object) -> object:
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise InputError("It has a broken character. Type it again.")
    is_scalar = isinstance(value, Real | datetime.date) and not isinstance(value, bool)
    return str(value) if is_scalar else value


def _name(value: str) -> str:
    if not value.strip() or len(value) > 200:
        raise InputError("A name has from 1 to 200 characters.")
    return plain_name(value)


def _day(value: object) -> datetime.date:
    # Dates, timestamps and numpy's dates all print as ISO.
    if match := re.fullmatch(r"(\d{4})[-/](\d\d?)[-/](\d\d?)([T ].*)?", str(value).strip()):
        try:
            return datetime.date(*map(int, match.groups()[:3]))
        except ValueError:
            raise InputError("There is no such date.") from None
    raise InputError("Write a date as year-month-day, such as 2027-01-31.")


def _one_or_more(value: object) -> object:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return [value] if isinstance(value, str | Real | datetime.date) else value


def _daily_limit(value: object) -> float | dict[Weekday, float]:
    if not isinstance(value, Mapping):
        return _within(0)(_quantity(value))
    return {
        day: 0.0 if limit is None else _within(0)(_quantity(limit))
        for day, limit in _by_weekday(value).items()
    }


def _hours(value: object) -> str | dict[Weekday, str]:
    if not isinstance(value, Mapping):
        return tidy_hours(value)
    week = {day: tidy_hours(hours) for day, hours in _by_weekday(value).items()}
    for day, following in pairwise((*WEEKDAYS, WEEKDAYS[0])):
        if overlaps(week.get(day, ""), week.get(following, "")):
            raise InputError(f"The shift of {day} runs into that of {following}. Shorten one.")
    return week


def _by_weekday(given: Mapping[Any, object]) -> dict[Weekday, object]:
    week: dict[Weekday, object] = {}
    for name, value in given.items():
        if (day := weekday(name)) is None:
            raise InputError(f"{quoted(name)} is not a weekday. {suggest(str(name), WEEKDAYS)}")
        if day in week:
            raise InputError(f"It gives {day} twice. Keep one.")
        week[day] = value
    return week


def _distinct_keys(table: object) -> object:
    spellings: dict[str, object] = {}
    for key in table if isinstance(table, Mapping) else ():
        if (first := spellings.setdefault(lookup_key(key), key)) != key:
            raise InputError(f"{quoted(first)} and {quoted(key)} are the same key. Keep one.")
    return table


def _amount_up_to(high: float) -> Callable[[Formula], Formula]:
    def check(formula: Formula) -> Formula:
        if formula.text.lower() in _TRUTHS:
            raise InputError("Give a number or a formula, not true or false.")
        if formula.constant is not None:
            _within(0, high)(_number(formula.constant))
        return formula

    return check


def _condition(formula: Formula) -> Formula:
    formula.columns("flag")
    return formula


def _written_as(*json_types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(json_types)})


_NUMERAL = {"type": ["number", "string"], "pattern": r"^[-+]?[0-9_.]+([eE][-+]?[0-9]+)? ?%?$"}

Number = Annotated[float, BeforeValidator(_number), WithJsonSchema(_NUMERAL)]
NonNegative = Annotated[Number, BeforeValidator(_refuse_percentage), AfterValidator(_within(0))]
Positive = Annotated[Number, AfterValidator(_positive)]
Share = Annotated[Number, AfterValidator(_within(0, 1))]
Count = Annotated[int, BeforeValidator(_whole), AfterValidator(_within(0))]
Flag = Annotated[bool, BeforeValidator(_truth)]
Text = Annotated[str, BeforeValidator(_text), _written_as("string", "number")]
Name = Annotated[Text, AfterValidator(_name)]
Day = Annotated[datetime.date, BeforeValidator(_day)]
Days = Annotated[
    tuple[Day, ...], BeforeValidator(_one_or_more, json_schema_input_type=list[Day] | Day)
]
Words = Annotated[
    tuple[Name, ...], BeforeValidator(_one_or_more, json_schema_input_type=list[Name] | Name)
]
Numbers = Annotated[
    tuple[Number, ...], BeforeValidator(_one_or_more, json_schema_input_type=list[Number] | Number)
]
LookupTable = Annotated[dict[Text, Number], BeforeValidator(_distinct_keys)]
Lookups = Annotated[dict[Name, LookupTable], BeforeValidator(_distinct_keys)]

DailyLimit = Annotated[
    float | dict[Weekday, float],
    BeforeValidator(_daily_limit, json_schema_input_type=Number | dict[Weekday, Number]),
]
"""One number for every day, or one for each weekday, where a day not named is 0."""

Hours = Annotated[
    str | dict[Weekday, str],
    BeforeValidator(
        _hours, json_schema_input_type=str | list[str] | dict[Weekday, str | list[str]]
    ),
]
"""The same hours every day, or those of each weekday, where a day not named is off."""

Zone = Annotated[Name, AfterValidator(known_zone)]

Amount = Annotated[
    Formula,
    BeforeValidator(_refuse_percentage),
    AfterValidator(_amount_up_to(math.inf)),
    _written_as("number", "string"),
]
Rate = Annotated[Formula, AfterValidator(_amount_up_to(1)), _written_as("number", "string")]
Condition = Annotated[
    Formula, BeforeValidator(_truth), AfterValidator(_condition), _written_as("boolean", "string")
]

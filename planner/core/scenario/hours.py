"""Working hours as people write them, such as "08:00-12:00, 13:00-17:00" or "22:00-06:00"."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

from planner.core.errors import InputError, quoted

Spans = tuple[tuple[int, int], ...]
"""Each start and end, in minutes from the midnight before the shift starts."""

_DAY = 24 * 60
_TIME = r"(\d{1,2})(?:[:.h]?([0-5]\d)(?::00)?)?\s*(?:([ap])\.?m\.?)?"
_SPAN = re.compile(rf"{_TIME}\s*(?:[-\u2013\u2014]|to)\s*{_TIME}", re.IGNORECASE)
_OFF = ("", "off")


def tidy_hours(given: object) -> str:
    """In one spelling, which reads back as itself. A day off is "off"."""
    parts = given if isinstance(given, list | tuple) else ["" if given in (None, False) else given]
    if any(isinstance(part, Mapping) for part in parts):
        raise InputError('Write the hours as text, such as "08:00-16:00".')
    return written(spans_of(", ".join(map(str, parts))))


def written(spans: Spans) -> str:
    each = (f"{_clock(start % _DAY)}-{_clock((end - 1) % _DAY + 1)}" for start, end in spans)
    return ", ".join(each) or "off"


@cache
def spans_of(hours: str) -> Spans:
    if hours.strip().lower() in _OFF:
        return ()
    given = [_span(part.strip()) for part in re.split("[,;]", hours)]
    # A stretch that starts before the last one is after midnight, or else merely out of order.
    spans = min(_in_sequence(given), _in_sequence(sorted(given)), key=_length)
    if _length(spans) > _DAY:
        raise InputError("Its stretches overlap. Give each hour once.")
    return spans


def overlaps(today: str, tomorrow: str) -> bool:
    """Whether one day's shift runs into the next day's."""
    first, second = spans_of(today), spans_of(tomorrow)
    return bool(first and second and first[-1][1] - _DAY > second[0][0])


def _span(text: str) -> tuple[int, int]:
    if not (match := _SPAN.fullmatch(text)):
        raise InputError(
            f'{quoted(text)} is no stretch of time. Write it like "08:00-16:00", or with a break '
            'like "08:00-12:00, 13:00-17:00".'
        )
    start, end = _minutes(*match.groups()[:3]), _minutes(*match.groups()[3:])
    if start == end:
        raise InputError(
            f'{quoted(text)} ends when it starts. For the whole day, write "00:00-24:00".'
        )
    on_a_12_hour_clock = end < start <= 13 * 60 and not (match[6] or match[4].startswith("0"))
    if on_a_12_hour_clock or bool(match[3]) != bool(match[6]):
        raise InputError(f'{quoted(text)} could be read in two ways. Write it like "09:00-17:00".')
    return start % _DAY, end + _DAY * (end < start % _DAY)


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    hours, minutes = int(hour), int(minute or 0)
    if 60 * hours + minutes > _DAY or (half and not 1 <= hours <= 12):
        raise InputError(f"{hour}:{minutes:02d}{f' {half}m' * bool(half)} is no time of day.")
    return 60 * (hours % 12 + 12 * (half.lower() == "p") if half else hours) + minutes


def _in_sequence(spans: list[tuple[int, int]]) -> Spans:
    """Each one moved to the first day on which it follows the one before."""
    days = [0]
    for (_, end), (start, _) in pairwise(spans):
        days.append(days[-1] - (start - end) // _DAY)
    return tuple((a + day * _DAY, b + day * _DAY) for (a, b), day in zip(spans, days, strict=True))


def _length(spans: Spans) -> int:
    return spans[-1][1] - spans[0][0]


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02d}:{minutes % 60:02d}"

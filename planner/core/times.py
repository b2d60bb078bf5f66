"""Instants, and what a clock on the wall shows at them.

With a time zone an instant is in UTC, so that a deadline of two hours lasts two hours on the night
that the clocks change. With none, times are taken as written, and both forms are the same.
"""

import datetime
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.core.arrays import Dates, Floats, Ints
from planner.core.errors import InputError, suggest

_Days = TypeVar("_Days", int, Ints)

MINUTE, HOUR, DAY = 60, 3600, 86_400
"""In seconds."""
MINUTES_IN_A_DAY, HOURS_IN_A_WEEK = 1440, 168

EPOCH = datetime.date(1970, 1, 1)
"""Seconds and days are counted from its start."""
FIRST_MONDAY = 4
"""The day that starts an ordinary week: no roster has leave in January 1970."""


def known_zone(name: str) -> str:
    """The name, if it is in the IANA database."""
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(name)
    except (OSError, ValueError, zoneinfo.ZoneInfoNotFoundError):
        offer = suggest(name, sorted(zoneinfo.available_timezones()), 0)
        raise InputError(
            f"Name a time zone, such as Europe/Paris or UTC. {offer}".strip()
        ) from None
    return name


def in_zone(instants: Dates, zone: str | None) -> pd.DatetimeIndex:
    """For a table: local times, which carry their offset where there is a zone."""
    times = pd.DatetimeIndex(instants.astype("datetime64[s]"))
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


def to_local(instants: Dates, zone: str | None) -> Dates:
    if zone in (None, "UTC"):
        return instants
    return in_zone(instants, zone).tz_localize(None).to_numpy()


def to_instants(local: Dates, zone: str | None) -> Dates:
    """A time that comes twice is the first. One that the clocks skip is the moment they jump."""
    if zone in (None, "UTC"):
        return local
    times = pd.DatetimeIndex(local.astype("datetime64[s]"))
    first, second = (
        times.tz_localize(zone, ambiguous=np.full(len(times), summer), nonexistent="shift_forward")
        .tz_convert(None)
        .to_numpy()
        for summer in (True, False)
    )
    return np.minimum(first, second).astype("datetime64[s]")


def as_seconds(times: Dates | np.datetime64) -> Floats:
    return np.asarray(times, "datetime64[s]").astype(np.int64).astype(float)


def as_times(seconds: NDArray[Any]) -> Dates:
    return seconds.astype(np.int64).astype("datetime64[s]")


def day_number(date: datetime.date) -> int:
    return (date - EPOCH).days


def weekday_of(days: _Days) -> _Days:
    """From 0, on Monday, to 6."""
    return (days + EPOCH.weekday()) % 7


def hour_of_week(local: Dates) -> Ints:
    """From 0, on Monday at midnight, to 167."""
    hours = local.astype("datetime64[h]").astype(np.intp)
    return (hours + 24 * EPOCH.weekday()) % HOURS_IN_A_WEEK

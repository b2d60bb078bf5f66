"""A replay by the clock, as an average day: what came, waited and expired in each hour."""

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.times import HOUR, MINUTE, as_times, hour_of_week, to_local
from planner.live.reach import days_touched
from planner.replay.clock import Worked

_LOOKS_AN_HOUR = 12
"""The queue and the team are sampled at this many moments, or looks, in each hour."""


def by_hour(worked: Worked) -> pd.DataFrame:
    """A row for each local hour. Counts are for a day on average, by the hour of arrival.

    `waiting_minutes` is the work in the queue, and `analysts` the people in, during that hour.
    `price` is the gain a minute of the cheapest case that the policy held, on the median day.
    """
    stream, reviews = worked.stream, worked.reviews
    hour, days = stream.hour % 24, np.unique(stream.day)

    def daily(counted: Bools | None) -> Floats:
        return np.bincount(hour, counted, 24) / max(1, len(days))

    looks = _looks(worked, days)
    seen = hour_of_week(to_local(as_times(looks), stream.scenario.timezone)) % 24
    waits = (reviews.start - stream.time[reviews.arrival]) / MINUTE
    return pd.DataFrame(
        {
            "hour": np.arange(24),
            "arrivals": daily(None),
            "held": daily(worked.held),
            "expired": daily(worked.expired),
            "wait_minutes": _mean(hour[reviews.arrival], waits),
            "waiting_minutes": _mean(seen, _waiting(worked, looks)),
            "analysts": _mean(seen, _analysts(worked, looks)),
            "price": _cheapest(worked),
        }
    )


def _looks(worked: Worked, days: Ints) -> Floats:
    instant, step = worked.stream.timetable.instant, HOUR / _LOOKS_AN_HOUR
    spans = (np.arange(instant(day) + step / 2, instant(day + 1), step) for day in days.tolist())
    return np.concatenate([np.zeros(0), *spans])


def _waiting(worked: Worked, looks: Floats) -> Floats:
    stream = worked.stream
    leaves, counted = stream.due.copy(), worked.held & (stream.minutes < np.inf)
    leaves[worked.reviews.arrival] = worked.reviews.start
    minutes = stream.minutes[counted]
    came, left = (_total_by(looks, times[counted], minutes) for times in (stream.time, leaves))
    return np.maximum(came - left, 0.0).round(6)


def _analysts(worked: Worked, looks: Floats) -> Floats:
    """NaN where the scenario names none."""
    timetable, days = worked.stream.timetable, days_touched(looks, looks)
    present = np.full(len(looks), np.nan if timetable.is_pool else 0.0)
    for crew in timetable.crews:
        start, closes, *_ = timetable.stretches(crew[0], days).T
        present += len(crew) * (start.searchsorted(looks) - closes.searchsorted(looks))
    return present


def _cheapest(worked: Worked) -> Floats:
    stream = worked.stream
    chosen = worked.held & ~worked.sampled & ~stream.required & stream.reachable
    prices = pd.Series(stream.gain[chosen] / stream.minutes[chosen])
    lowest = prices.groupby([stream.day[chosen], stream.hour[chosen] % 24]).min()
    return lowest.groupby(level=1).median().reindex(range(24)).to_numpy(float)


def _total_by(looks: Floats, times: Floats, amounts: Floats) -> Floats:
    order = np.argsort(times, kind="stable")
    return np.append(0.0, amounts[order].cumsum())[times[order].searchsorted(looks, side="right")]


def _mean(hour: Ints, values: Floats) -> Floats:
    counts = np.bincount(hour, minlength=24)
    return np.bincount(hour, values, 24) / np.where(counts, counts, np.nan)

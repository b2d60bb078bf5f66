"""Tell a mistyped date from a new day, before the latest date in a file is taken for today."""

import datetime
import itertools
import statistics

import numpy as np

from planner.core.arrays import ONE_DAY, Dates
from planner.core.backlog import working_days_after
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario

_WORKING_WEEK = 5
"""In days. No gap this short is suspect, since a team may close for a week."""

_USUAL_GAPS = 3
"""Nor is a gap of up to this many times the usual one, as in a file of monthly batches."""


def latest_day(cases: Cases, scenario: Scenario, known: Dates | None = None) -> datetime.date:
    """The cases' last date, unless a few rows stand far beyond the rest and the `known` dates."""
    assert cases.dates is not None
    dates = cases.dates if known is None else np.concatenate([known, cases.dates])
    first, last = dates.min(), cases.dates.max()
    if (last - first).astype(int) <= _WORKING_WEEK:
        return last.item()
    per_day = np.bincount((dates - first).astype(np.intp))
    offsets = np.flatnonzero(per_day)
    days, counts, gaps = first + offsets * ONE_DAY, per_day[offsets], np.diff(offsets)
    for before in np.flatnonzero(gaps > _WORKING_WEEK).tolist():
        beyond = counts[before + 1 :].sum()
        is_few = beyond <= max(1, counts[: before + 1].max() / 2)
        usual = statistics.median_low(gaps[:before]) if before > 1 else 1
        if not is_few or gaps[before] <= _USUAL_GAPS * usual:
            continue
        # Several rows seldom share a slip, so they need a longer gap to be suspect.
        longest = _WORKING_WEEK if beyond == 1 else 2 * _WORKING_WEEK
        if _is_longer(days[before].item(), days[before + 1].item(), longest, scenario):
            raise _stray(cases, days[before].item())
    return last.item()


def _is_longer(start: datetime.date, end: datetime.date, most: int, scenario: Scenario) -> bool:
    """Whether more than `most` days between the two should have had cases."""
    between = itertools.takewhile(lambda day: day < end, working_days_after(start, scenario))
    return len(list(itertools.islice(filter(_is_business_day, between), most + 1))) > most


def _is_business_day(day: datetime.date) -> bool:
    """Few scenarios list the weekend, or the days from Christmas Eve to New Year, as days off."""
    return day.weekday() < _WORKING_WEEK and (1, 1) < (day.month, day.day) < (12, 24)


def _stray(cases: Cases, last_usual: datetime.date) -> InputError:
    assert cases.dates is not None
    strays = np.flatnonzero(cases.dates > np.datetime64(last_usual))
    others = f" Rows dated that late: {len(strays):,}." if len(strays) > 1 else ""
    return InputError(
        f"{cases.locate(int(strays[0]))} is dated {cases.dates[strays[0]]}, long after the other "
        f"cases, which end on {last_usual}.{others} Correct the date, or name the day to plan "
        f"with {parameter('date')}."
    )

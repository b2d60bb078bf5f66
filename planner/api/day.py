"""Load the day that `plan` would plan."""

import datetime
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from planner.api.arguments import DateLike, as_date, in_range, listed
from planner.calibration import HistoryWindow, calibrate_before
from planner.core.arrays import Bools
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_history
from planner.files.tables import Source
from planner.studies.day import Day, choose_day


class LoadedDay(NamedTuple):
    day: Day
    inputs: dict[str, str]
    """The hash of the history, where there is one."""


def history_window(
    label_delay: int, history_from: DateLike, base_rate: float | None
) -> HistoryWindow:
    if base_rate is not None and not 0 < base_rate < 1:
        raise InputError(f"--base-rate: {base_rate!r} is out of range. Give a share such as 0.02.")
    return HistoryWindow(
        label_delay=int(in_range(label_delay, "--label-delay")),
        start=as_date(history_from, "--history-from"),
        base_rate=base_rate,
    )


def load_day(
    cases: Cases,
    scenario: Scenario,
    date: DateLike,
    absent: Iterable[str] | None,
    history: Source | None,
    window: HistoryWindow,
) -> LoadedDay:
    today, chosen = choose_day(cases, scenario, as_date(date, "--date"))
    open_cases = cases if len(chosen) == len(cases) else cases.take(chosen)
    return open_day(open_cases, scenario, today, absent, history, window)


def open_day(
    open_cases: Cases,
    scenario: Scenario,
    today: datetime.date | None,
    absent: Iterable[str] | None,
    history: Source | None,
    window: HistoryWindow,
) -> LoadedDay:
    away = tuple(listed(absent))
    if history is None:
        if window != HistoryWindow():
            raise InputError(
                "--label-delay, --history-from and --base-rate adjust a calibration. "
                "Pass the labelled cases with --history FILE."
            )
        return LoadedDay(Day(open_cases, scenario, today, away), {})
    past, digest = load_history(history, scenario)
    past = past.take(np.flatnonzero(_is_earlier(past.cases, today, open_cases)))
    calibration = calibrate_before(today, past, window)
    day = Day(open_cases, scenario, today, away, calibration, past.cases)
    return LoadedDay(day, {"history": digest})


def _is_earlier(past: Cases, today: datetime.date | None, open_cases: Cases) -> Bools:
    """No case that is being decided may lend its label to the calibration."""
    if past.dates is None or today is None:
        return ~past.ids.isin(open_cases.ids)
    earlier = past.dates < np.datetime64(today)
    if open_cases.dates is not None and len(open_cases):
        still_open = np.flatnonzero(earlier & (past.dates >= open_cases.dates.min()))
        earlier[still_open] = ~past.ids[still_open].isin(open_cases.ids)
    return earlier

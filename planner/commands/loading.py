"""Load the day that `plan` would plan."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.calibration import HistoryWindow
from planner.calibration.uncertainty import check_forecast
from planner.commands.arguments import as_date, listed
from planner.core.arrays import Bools, Ints
from planner.core.cases import Cases, History
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.core.sources import DateLike, TableSource
from planner.files.case_file import Loaded, load_cases, load_history
from planner.files.id_column import check_id_column, may_be_among
from planner.files.joining import with_columns
from planner.files.tables import Table
from planner.intake.seen import Seen, records
from planner.intake.sorting import Intake, Sorted, mandatory
from planner.policies.choice import Chosen, our_policies
from planner.replay.day import Day, choose_day


class LoadedDay(NamedTuple):
    day: Day
    inputs: dict[str, str]
    """The hash of the history, where there is one."""


def check_has_history(window: HistoryWindow, history: TableSource | Table | None) -> None:
    if history is not None:
        return
    if window.fitted:
        window = replace(window, calibrator=None, base_rate=None)
    if window.calibrator is not None:
        raise InputError(
            f"{parameter('calibrator')} must be fitted on labelled cases. Pass them with "
            f"{parameter('history')}, or pass the `calibrator` of a result of `calibrate`."
        )
    if window != HistoryWindow():
        raise InputError(
            f"{parameter('label_delay')}, {parameter('history_from')} and "
            f"{parameter('base_rate')} adjust a calibration. Pass the labelled cases with "
            f"{parameter('history')}."
        )


def load_day(
    cases: Cases,
    scenario: Scenario,
    date: DateLike | None,
    absent: Iterable[str] | None,
    history: TableSource | Table | None,
    window: HistoryWindow,
) -> LoadedDay:
    """The day's `rows` say what became of each of the cases."""
    today, chosen = choose_day(cases, scenario, as_date(date, "date"))
    if len(chosen) == len(cases):
        return open_day(cases, scenario, today, absent, history, window)
    day, inputs = open_day(cases.take(chosen), scenario, today, absent, history, window)
    return LoadedDay(_with_other_days(day, cases, chosen), inputs)


def _with_other_days(day: Day, cases: Cases, chosen: Ints) -> Day:
    assert cases.dates is not None
    later = cases.dates > np.datetime64(day.date)
    earlier = ~later
    earlier[chosen] = False
    left_out = {"expired" if day.scenario.backlog else "earlier_day": earlier, "later_day": later}
    owed = mandatory(cases, day.scenario)
    day = replace(day, seen=Seen(records(cases.ids[earlier], owed[earlier])))
    if day.scenario.deadline and not day.earlier and earlier.any():
        day = replace(day, earlier=cases.take(np.flatnonzero(earlier)))
    return day.after(Intake.of(day.cases, [Sorted(cases, left_out, owed)]))


def open_day(
    open_cases: Cases,
    scenario: Scenario,
    today: datetime.date | None,
    absent: Iterable[str] | None,
    history: TableSource | Table | None,
    window: HistoryWindow,
) -> LoadedDay:
    check_id_column(open_cases)
    away = tuple(map(str, listed(absent)))
    check_has_history(window, history)
    if fitted := window.fitted:
        fitted.check_suits(scenario)
    if history is None:
        return LoadedDay(Day(open_cases, scenario, today, away, fitted), {})
    past, digest = load_history(history, scenario)
    if past.cases.dates is None or today is None:
        past = known = _without(past, may_be_among(past.cases, open_cases))
    else:
        past = _without(past, past.cases.dates >= np.datetime64(today))
        known = _without(past, _still_open(past.cases, open_cases))
    day = Day(open_cases, scenario, today, away, fitted, past.cases)
    if fitted is None:
        known = window.before(today, known)
        calibration = window.calibrate(known, scenario)
        doubts = check_forecast(calibration, known, open_cases, scenario)
        day = replace(day, calibration=calibration).warning(*doubts)
    return LoadedDay(day, {"history": digest})


def _without(past: History, dropped: Bools) -> History:
    return past.take(np.flatnonzero(~dropped)) if dropped.any() else past


def _still_open(past: Cases, open_cases: Cases) -> Bools:
    """These count as arrivals, but no case that is being decided may lend its label."""
    still_open = np.zeros(len(past), dtype=bool)
    if past.dates is not None and open_cases.dates is not None and len(open_cases):
        recent = np.flatnonzero(past.dates >= open_cases.dates.min())
        still_open[recent] = may_be_among(past.take(recent), open_cases)
    return still_open


def load_cases_for(chosen: Chosen, source: TableSource, scenario: Scenario) -> Loaded[Cases]:
    """The policy's columns are read with the whole file, which settles how its numbers are written.

    They stay only in the cells, so that the cases still match those of other files and runs.
    """
    try:
        cases, digest = load_cases(source, scenario, extra=chosen.columns)
    except InputError as error:
        raise _with_our_policies(error, chosen, scenario) from None
    own = {column: cases.columns[column] for column in scenario.needs()}
    return Loaded(replace(cases, columns=own), digest)


def with_policy_columns(day: Day, chosen: Chosen) -> Day:
    try:
        return replace(day, cases=with_columns(day.cases, day.scenario, chosen.columns))
    except InputError as error:
        raise _with_our_policies(error, chosen, day.scenario) from None


def _with_our_policies(error: InputError, chosen: Chosen, scenario: Scenario) -> InputError:
    """A lone word that is no column may be a policy's name, misspelt."""
    if chosen.columns and f"no column {quoted(chosen.text)}" in str(error):
        return InputError(*error.problems, our_policies(scenario))
    return error

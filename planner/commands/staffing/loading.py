"""Load the cases that a team is sized for: one day's, or a history's."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.calibration import HistoryWindow
from planner.capacity.growth import scaled
from planner.commands.arguments import as_date, listed
from planner.commands.loading import check_has_history, load_day
from planner.core.accounting import RowCount
from planner.core.arrays import Ints
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.sources import DateLike, TableSource
from planner.files.case_file import load_cases, load_history
from planner.intake.seen import among
from planner.intake.stray_dates import latest_day
from planner.replay.day import Day, open_on

_MOST_DAYS = 35
_MOST_DAYS_CARRIED_OVER = 21


class LoadedPeriod(NamedTuple):
    whole: Day
    inputs: dict[str, str]
    rows: RowCount


def load_period(
    source: TableSource,
    scenario: Scenario,
    date: DateLike | None,
    absent: Iterable[str] | None,
    history: TableSource | None,
    window: HistoryWindow,
) -> LoadedPeriod:
    """With no other source of probabilities, a history is calibrated on its own labels."""
    past, today = None, as_date(date, "date")
    if today is None and history is None and window.calibrates(scenario) and not window.fitted:
        past, digest = load_history(source, scenario, need_labels=False)
        cases = past.cases
    else:
        cases, digest = load_cases(source, scenario)
    inputs = {"cases": digest}
    if today is not None or not _is_history(cases, scenario):
        day, more = load_day(cases, scenario, today, absent, history, window)
        return LoadedPeriod(day, inputs | more, day.rows)
    chosen = _days_to_plan(cases, scenario)
    whole = Day(cases.take(chosen), scenario, None, tuple(map(str, listed(absent))), window.fitted)
    if history is not None:
        past, inputs["history"] = load_history(history, scenario)
    elif past is None or np.isnan(past.labels).all():
        check_has_history(window, None)
        past = None
    whole.check_calibration_suits(scenario)
    if past is not None and not window.fitted:
        known = window.before(None, past)
        whole = replace(whole, calibration=window.calibrate(known, scenario))
        if among(known.cases.ids, cases.ids).any():
            whole = whole.warning("The score was calibrated on the same cases that size the team.")
    rows = RowCount(len(cases), len(chosen), {"not_sampled": len(cases) - len(chosen)})
    return LoadedPeriod(whole, inputs, rows)


def grown(whole: Day, growth: float | None) -> Day:
    if not growth:
        return whole
    cases, earlier = whole.cases, whole.earlier
    if not len(cases := scaled(cases, whole.scenario, 1 + growth)[0]):
        raise InputError(f"{parameter('growth')} leaves no cases. Give a smaller fall.")
    earlier = scaled(earlier, whole.scenario, 1 + growth)[0] if earlier else None
    return replace(whole, cases=cases, earlier=earlier)


def _is_history(cases: Cases, scenario: Scenario) -> bool:
    """With a backlog, a file whose cases are all still open is the queue of its last day."""
    if len(cases.by_day) < 2 or cases.dates is None:
        return False
    last = latest_day(cases, scenario)  # A mistyped date must not pass for one more quiet day.
    return scenario.backlog is None or len(open_on(last, cases, scenario)) < len(cases)


def _days_to_plan(cases: Cases, scenario: Scenario) -> Ints:
    """Their cases. Each team needs a plan for each day, so a long history is sampled."""
    days = list(cases.by_day.values())
    if scenario.backlog:
        days = days[-_MOST_DAYS_CARRIED_OVER:]
    elif scenario.deadline:
        days = days[-_MOST_DAYS:]  # One night's cases wait for the next morning.
    elif len(days) > _MOST_DAYS:
        # Evenly from the quietest to the busiest of each weekday.
        weekday = np.array(list(cases.by_day)).view(np.int64) % 7
        order = np.lexsort((np.array(list(map(len, days))), weekday))
        places = (np.arange(_MOST_DAYS) + 0.5) * len(days) / _MOST_DAYS
        days = [days[day] for day in order[places.astype(np.intp)]]
    return np.sort(np.concatenate(days))

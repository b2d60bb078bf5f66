"""Load a day with `carry`: what an earlier day left open, and the new arrivals."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.calibration import HistoryWindow
from planner.commands.loading import open_day
from planner.commands.plan.carry import Carry
from planner.core.cases import Cases
from planner.core.errors import parameter
from planner.core.scenario import Scenario
from planner.core.sources import DoneSource, TableSource
from planner.files.id_column import require_own_ids
from planner.files.joining import in_one_currency, reread, with_arrivals
from planner.files.reported import load_done
from planner.intake.seen import among
from planner.intake.sorting import Intake
from planner.replay.day import Day
from planner.runs.arrivals import Arrivals, next_day
from planner.runs.escalated import with_escalated
from planner.runs.saved import SavedRun


class LoadedCarry(NamedTuple):
    carry: Carry
    day: Day
    inputs: dict[str, str]


def load_carry(
    earlier: SavedRun,
    done: DoneSource | None,
    rows: Cases,
    scenario: Scenario,
    date: datetime.date | None,
    absent: Iterable[str] | None,
    history: TableSource | None,
    window: HistoryWindow,
) -> LoadedCarry:
    require_own_ids(parameter("carry"), earlier.day.cases, rows)
    inputs, finished, then = {"carry": earlier.digest}, None, earlier.day
    if done is not None:
        finished, inputs["done"] = load_done(done, scenario, earlier.queue, then.cases, then.roster)
    then, finished = with_escalated(earlier, then, finished)
    before, column = reread(then.cases, scenario), scenario.columns.date
    arrivals = Arrivals.after(earlier, before, rows, scenario)
    today = next_day(earlier, arrivals, date)
    before = before.dated(then.date or today - datetime.timedelta(1), column)
    carry = Carry(earlier, before, finished, scenario, today, then.escalations)
    new = arrivals.new_on(today).dated(today, column)
    open_cases = in_one_currency(with_arrivals(before.take(carry.open_cases), new), scenario)
    day, history_input = open_day(open_cases, scenario, today, absent, history, window)
    day = replace(day, seen=arrivals.seen_without(carry.carried_ids, carry.done_ids))
    day = replace(day, spent=carry.spent, escalations=then.escalations.carried(carry.carried_ids))
    if (scenario.backlog or scenario.deadline) and not day.earlier:
        day = replace(day, earlier=_remembered(then.earlier, before, scenario))
    day = day.after(Intake.of(open_cases, [carry.sorted(), arrivals.sorted(today)]))
    day = day.warning(*arrivals.warnings())
    if day.calibration is None:
        day = _with_saved_calibration(day, earlier)
    return LoadedCarry(carry, day, history_input | inputs)


def _remembered(older: Cases | None, yesterday: Cases, scenario: Scenario) -> Cases:
    """Each run hands on the arrivals that it has seen, for a backlog or `live` to learn from."""
    if older is None or older.dates is None:
        return yesterday
    new = yesterday.take(np.flatnonzero(~among(yesterday.ids, older.ids)))
    return with_arrivals(reread(older, scenario), new)


def _with_saved_calibration(day: Day, earlier: SavedRun) -> Day:
    if (calibration := earlier.day.calibration) is None:
        return day
    if day.scenario.stated_probability not in (None, earlier.day.scenario.stated_probability):
        return day.warning(
            f"The calibration of {earlier.source} is not used, because the scenario now states "
            "another `probability`."
        )
    earlier.day.check_calibration_suits(day.scenario)
    return replace(day, calibration=calibration).warning(
        f"Without {parameter('history')}, the calibration of {earlier.source} is kept."
    )

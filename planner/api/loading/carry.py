"""Load what `plan --carry` brings in from an earlier day."""

import datetime
from typing import NamedTuple

import numpy as np

from planner.core.cases import Cases
from planner.core.scenario import Scenario
from planner.files.joining import check_new, reread, with_arrivals
from planner.files.reported import DoneSource, load_done
from planner.studies.day import choose_day
from planner.studies.plan.carry import Carry, next_day, unseen
from planner.studies.plan.saved import SavedRun


class LoadedCarry(NamedTuple):
    carry: Carry
    open_cases: Cases
    """Those carried in, and today's arrivals."""
    arrived_before: Cases | None
    """What a backlog forecasts from, where there is no --history."""
    inputs: dict[str, str]


def load_carry(
    earlier: SavedRun,
    done: DoneSource | None,
    arrivals: Cases,
    scenario: Scenario,
    date: datetime.date | None,
) -> LoadedCarry:
    inputs, finished, then = {"carry": earlier.digest}, None, earlier.day
    if done is not None:
        finished, inputs["done"] = load_done(done, scenario, then.cases, then.roster)
    arrivals = unseen(arrivals, earlier)
    if len(arrivals):
        date, chosen = choose_day(arrivals, scenario, date)
        arrivals = arrivals.take(chosen)
    today, column = next_day(earlier, scenario, date), scenario.columns.date
    before = reread(then.cases, scenario).dated(then.date or today - datetime.timedelta(1), column)
    check_new(arrivals, before)
    carry = Carry(earlier, before, finished, scenario, today)
    open_cases = with_arrivals(before.take(carry.open_cases), arrivals.dated(today, column))
    remembered = _remembered(then.earlier, before, scenario) if scenario.backlog else None
    return LoadedCarry(carry, open_cases, remembered, inputs)


def _remembered(older: Cases | None, yesterday: Cases, scenario: Scenario) -> Cases:
    """Each run hands on the arrivals that it has seen."""
    if older is None or older.dates is None:
        return yesterday
    new = yesterday.take(np.flatnonzero(~yesterday.ids.isin(older.ids)))
    return with_arrivals(reread(older, scenario), new)

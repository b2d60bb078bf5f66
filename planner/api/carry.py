"""Load what `plan --carry` brings in from an earlier day."""

import datetime
from typing import NamedTuple

from planner.core.cases import Cases
from planner.core.scenario import Scenario
from planner.files.arrivals import check_new, reread, with_arrivals
from planner.files.tables import Source
from planner.files.work_file import load_done
from planner.studies.carry import Carry, next_day, unseen
from planner.studies.day import choose_day
from planner.studies.plan.saved import SavedRun


class LoadedCarry(NamedTuple):
    carry: Carry
    open_cases: Cases
    """Those carried in, and today's arrivals."""
    inputs: dict[str, str]


def load_carry(
    earlier: SavedRun,
    done: Source | None,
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
    return LoadedCarry(carry, open_cases, inputs)

"""A scenario with no deadline, put so that the clock can replay it: only daily limits bind.

Each day's cases arrive together, early, and are due late on the same day.
"""

from dataclasses import replace
from statistics import median_low

import numpy as np

from planner.core.cases import Cases
from planner.core.formula import Formula
from planner.core.scenario import Scenario
from planner.core.scenario.sections import Deadline
from planner.core.times import FIRST_MONDAY
from planner.core.timetable import Timetable
from planner.live.price_rule import PriceRule

_ARRIVAL_HOUR, _OPEN_HOURS = 1, 22
"""Demand is smoothed over neighbouring hours, and none of it may spill into another day."""


def as_timed(scenario: Scenario) -> Scenario:
    deadline = Deadline(minutes=Formula(_OPEN_HOURS * 60))
    return scenario.model_copy(update={"deadline": deadline, "backlog": None, "timezone": None})


def arriving_together(cases: Cases) -> Cases:
    days = (
        np.full(len(cases), FIRST_MONDAY, "datetime64[D]") if cases.dates is None else cases.dates
    )
    return replace(cases, times=days.astype("datetime64[s]") + np.timedelta64(_ARRIVAL_HOUR, "h"))


def for_whole_days(rule: PriceRule, timetable: Timetable, dated: bool) -> PriceRule:
    """Each day's price for all its hours. Where all days are alike, one price serves the week,
    and then the rule needs no date."""
    rosters = [timetable.roster(FIRST_MONDAY + day) for day in range(7)]

    def by_day(prices: list[float]) -> list[float]:
        if not dated:
            return prices[:1] * 7
        return [median_low(prices)] * 7 if rosters == rosters[:1] * 7 else prices

    daily = (by_day(list(prices[_ARRIVAL_HOUR::24])) for prices in rule.per_minute)
    per_minute = [np.repeat(prices, 24).tolist() for prices in daily]
    return replace(rule, per_minute=per_minute, per_review=by_day(list(rule.per_review)))

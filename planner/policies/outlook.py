"""The days to come, as far as a backlog needs them: what will room cost then?"""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.backlog import Aging, working_days_after
from planner.core.cases import Cases
from planner.core.problem import Problem
from planner.policies.backlog import ROUGHLY, waiting_values
from planner.policies.modelling import as_model
from planner.policies.overload import solve_easing
from planner.solver.model import Model

_POOLED_DAYS = 3
"""A backlog evens out the load, so this many days are priced as one."""

_FUTURES = 4
RECENT_DAYS = 21

_CAUTION = 0.5
"""A case put off for room that never comes is lost. So a forecast from one day takes the future to
be this much busier, and one from many days hardly so."""


@dataclass(frozen=True)
class Outlook:
    today: Problem
    aging: Aging
    earlier: Cases | None
    """Arrivals on earlier days. Without them, each day to come is taken to be like today."""
    probability: Callable[[Cases], Floats]

    def waiting_values(self) -> Floats:
        today, cases = self.today, self.today.cases
        pooled_days = int(min(_POOLED_DAYS, self.aging.days_left.max(initial=0)))
        days = self._next_working_days()
        if not (pooled_days and days):
            return np.zeros(len(today))
        alone = solve_easing(today, as_model(today), ROUGHLY).solution
        unreviewed = today.items.spread(alone.analyst_of == NOBODY)
        left_over = cases.take(np.flatnonzero(unreviewed & (self.aging.days_left > 0)))
        futures = []
        room = pooled_days / (1 + _CAUTION / max(1, len(self._recent_days)))
        for number, arrivals in enumerate(self._arrivals(pooled_days)):
            day = days[number % len(days)]
            parts = left_over, *arrivals
            crowd = Cases.joined([_bare(part) for part in parts])
            # A calibrator may read cells that the crowd has shed.
            probability = np.concatenate([self.probability(part) for part in parts])
            later = self._on(day, crowd, probability[crowd.positions])
            prices = solve_easing(later, _stretched(as_model(later), room), ROUGHLY).solution.prices
            futures.append((self._tomorrow(day, days[0]), prices))
        return waiting_values(today, self.aging, futures)

    def _next_working_days(self) -> list[datetime.date | None]:
        if self.today.day is None:
            return [None]
        return list(islice(working_days_after(self.today.day, self.today.scenario), _FUTURES))

    @cached_property
    def _recent_days(self) -> list[Ints]:
        """The earlier arrivals of each, latest first."""
        return list(self.earlier.by_day.values())[::-1][:RECENT_DAYS] if self.earlier else []

    def _arrivals(self, pooled_days: int) -> Iterator[list[Cases]]:
        """For each future, the arrivals of a run of recent days."""
        if not self.earlier:
            newest = self.aging.age == self.aging.age.min()
            yield [self.today.cases.take(np.flatnonzero(newest))] * pooled_days
            return
        recent = self._recent_days
        run = max(1, round(pooled_days * self._arrival_days_per_working_day(self.earlier)))
        for first in range(0, min(_FUTURES * run, len(recent)), run):
            yield [self.earlier.take(recent[(first + k) % len(recent)]) for k in range(run)]

    def _arrival_days_per_working_day(self, earlier: Cases) -> float:
        """Cases may arrive at weekends, when nobody works. It takes a week to tell."""
        if len(earlier.by_day) < 7 or self.today.day is None:
            return 1.0
        dates = np.array(list(earlier.by_day)[-RECENT_DAYS:])
        arrival_share = len(dates) / (1 + (dates[-1] - dates[0]).astype(int))
        fortnight = self.today.day + datetime.timedelta(days=14)
        ahead = islice(working_days_after(self.today.day, self.today.scenario), 14)
        return arrival_share * 14 / max(1, sum(day <= fortnight for day in ahead))

    def _on(self, day: datetime.date | None, cases: Cases, probability: Floats) -> Problem:
        scenario = self.today.scenario.model_copy(update={"backlog": None, "bundle": None})
        return Problem.of(cases, scenario, probability, day)

    def _tomorrow(self, day: datetime.date | None, next_day: datetime.date | None) -> Problem:
        """Today's cases with the team of `day`, as much decayed as on the next working day."""
        problem = self._on(day, self.today.cases, self.probability(self.today.cases))
        wait = (next_day - self.today.day).days if next_day and self.today.day else 1
        return replace(problem, costs=problem.costs.decayed(self.aging.share_left(wait)))


def recent_arrivals(earlier: Cases) -> Cases:
    """As much of the past as an outlook uses."""
    days = list(earlier.by_day.values())[-RECENT_DAYS:]
    return earlier.take(np.sort(np.concatenate([np.arange(0), *days])))


def _bare(cases: Cases) -> Cases:
    """Without what a forecast has no use for, and would be slow to join."""
    return replace(cases, dates=None, cells=cases.cells.iloc[:, :0])


def _stretched(model: Model, days: float) -> Model:
    """With the room of several days."""
    limits = tuple(replace(limit, upper=limit.upper * days) for limit in model.limits)
    return replace(model, limits=limits)

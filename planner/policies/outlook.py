"""The days to come, as far as a backlog needs them: what will room cost then?"""

import datetime
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice, pairwise, starmap

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.core.backlog import Aging, working_days_after
from planner.core.cases import Cases
from planner.core.problem import Problem
from planner.core.roster import Allowance
from planner.policies.backlog import Margin, Tomorrow, waiting_values, worth_keeping
from planner.policies.modelling import as_model
from planner.policies.simple import RANKINGS
from planner.solver.estimate import CapPrices
from planner.solver.model import Model

_POOLED_DAYS = 3
"""A backlog evens out the load, so this many days are priced as one."""

_FUTURES = 4
RECENT_DAYS = 21

_MANY_CASES = 10_000
"""With more open, one day's worth of the pooled days' cases gives prices that are as good."""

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
    until: float = math.inf
    """On the clock of `time.monotonic`. A future that is not priced by then is left out."""

    def waiting_values(self) -> Floats:
        pooled_days = int(min(_POOLED_DAYS, self.aging.days_left.max(initial=0)))
        days = self._next_working_days()
        if not (pooled_days and days and len(cases := worth_keeping(self.today, self.aging))):
            return np.zeros(len(self.today))
        return waiting_values(cases, self.aging, list(self._margins(days, pooled_days)))

    def _margins(self, days: list[datetime.date | None], pooled_days: int) -> Iterator[Margin]:
        """For each future, what a review of each of today's cases would save in it."""
        unreviewed = ~RANKINGS["value_per_minute"].decide(self.today).is_reviewed
        left_over = np.flatnonzero(unreviewed & (self.aging.days_left > 0))
        every = pooled_days if len(self.today) > _MANY_CASES else 1
        room = pooled_days / every / (1 + _CAUTION / max(1, len(self._recent_days)))
        tomorrows: dict[tuple[Allowance, ...], Tomorrow] = {}
        latest: dict[tuple[Allowance, ...], CapPrices] = {}
        sources, futures = self._arrivals(pooled_days)
        # A calibrator may read cells that the crowd has shed.
        probability = np.concatenate([self.probability(each) for each in sources])
        crowd = Cases.end_to_end([_bare(each) for each in sources])
        for day, arrivals in zip(cycle(days), futures):
            if time.monotonic() > self.until:
                return
            parts = enumerate((left_over, *arrivals))
            cases = np.concatenate([_thinned(part, crowd.risk, n, every) for n, part in parts])
            later = self._on(day, crowd.take(cases), probability[cases])
            roster = later.team.roster
            hours = roster.team, *(shift.allowance for shift in roster.shifts)
            model = _stretched(as_model(later), room)
            latest[hours] = CapPrices.of(model, self.until, latest.get(hours))
            if time.monotonic() > self.until:
                return
            if hours not in tomorrows:
                tomorrows[hours] = self._tomorrow(day, days[0], probability[: len(self.today)])
            yield tomorrows[hours].margin(latest[hours])

    def _next_working_days(self) -> list[datetime.date | None]:
        if self.today.day is None:
            return [None]
        return list(islice(working_days_after(self.today.day, self.today.scenario), _FUTURES))

    @cached_property
    def _recent_days(self) -> list[Ints]:
        """The earlier arrivals of each, latest first."""
        return list(self.earlier.by_day.values())[::-1][:RECENT_DAYS] if self.earlier else []

    def _arrivals(self, pooled_days: int) -> tuple[list[Cases], list[list[Ints]]]:
        """Today's cases and some earlier ones. Each future has a run of days from among them."""
        today = self.today.cases
        if not self.earlier:
            newest = np.flatnonzero(self.aging.age == self.aging.age.min())
            return [today], [[newest] * pooled_days]
        run = max(1, round(pooled_days * self._arrival_days_per_working_day(self.earlier)))
        recent = self._recent_days[: _FUTURES * run]
        ends = len(today) + np.cumsum([0, *map(len, recent)])
        days = list(starmap(np.arange, pairwise(ends)))
        futures = [
            [days[(first + k) % len(days)] for k in range(run)]
            for first in range(0, len(days), run)
        ]
        return [today, self.earlier.take(np.concatenate(recent))], futures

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

    def _tomorrow(
        self, day: datetime.date | None, next_day: datetime.date | None, probability: Floats
    ) -> Tomorrow:
        """Today's cases with the team of `day`, as much decayed as on the next working day."""
        problem = self._on(day, self.today.cases, probability)
        wait = (next_day - self.today.day).days if next_day and self.today.day else 1
        return Tomorrow(replace(problem, costs=problem.costs.decayed(self.aging.share_left(wait))))


def recent_arrivals(earlier: Cases) -> Cases:
    """As much of the past as an outlook uses."""
    days = list(earlier.by_day.values())[-RECENT_DAYS:]
    return earlier.take(np.sort(np.concatenate([np.arange(0), *days])))


def _thinned(cases: Ints, risk: Floats, first: int, every: int) -> Ints:
    """A systematic sample down the ranking."""
    return cases if every == 1 else cases[np.argsort(-risk[cases])[first % every :: every]]


def _bare(cases: Cases) -> Cases:
    """Without what a forecast has no use for, and would be slow to join."""
    return replace(cases, dates=None, cells=cases.cells.iloc[:, :0])


def _stretched(model: Model, days: float) -> Model:
    """With the room of several days."""
    limits = tuple(replace(limit, upper=limit.upper * days) for limit in model.limits)
    return replace(model, limits=limits)

"""The cases' days beside the team's capacity on each, and the test of whether alerts fit."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import islice
from typing import Literal, Self

import numpy as np

from planner.core.arrays import Floats, Ints, pick
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.team import Team
from planner.studies.capacity.crew import Crew, Work, skills_of, whole_above
from planner.studies.capacity.load import FULL, load
from planner.studies.capacity.packing import can_assign
from planner.studies.capacity.queue import Evening, Queue
from planner.studies.ranking import Ranking

Fit = float | Literal["average"]
"""The share of days that must fit, or else the mean day."""

Relief = Callable[[int, Ints], tuple["Workload", Ints]]
"""Takes a number of steps, and positions among some alerts. Gives the workload and the positions
that are then left. Each further step adds capacity or takes alerts away."""

_LONGEST_WAIT = 366
"""Calendar days with no arrivals, after which alerts that still wait count as expired."""


@dataclass(frozen=True)
class Workload:
    scenario: Scenario
    days: tuple[date | None, ...]
    day_of: Ints
    """(cases,) Positions in `days`."""
    sizes: Floats
    """How many real cases each stands for: (cases,), or (1,) for all."""
    skills: Team
    may_wait: Floats | None
    """Working days: (cases,), or (1,) for all. None where alerts must be worked on their day."""
    fit: Fit
    growth: float | None = None
    """To try a larger team: the factor on every role."""
    _crews: dict[date | None, Crew] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        cases: Cases,
        scenario: Scenario,
        volume: float | None = None,
        fit: Fit = 1.0,
        undated_day: date | None = None,
    ) -> Self:
        scope = Scope(cases, scenario)
        days, day_of = days_of(cases, undated_day)
        size = 1.0 if volume is None else volume * len(days) / len(cases)
        # Rounding must not turn the file's own volume into a scaled sample.
        sizes = np.array([1.0 if math.isclose(size, 1, rel_tol=1e-12) else size])
        # A lone day stands for every day, so waiting would only pass its excess on.
        backlog = scenario.backlog if len(days) > 1 else None
        may_wait = None if backlog is None else np.floor(scope.number(backlog.days, "backlog.days"))
        return cls(scenario, days, day_of, sizes, skills_of(scenario, scope), may_wait, fit)

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, sizes=self.sizes * factors)

    @cached_property
    def whole(self) -> bool:
        """Whether each case is one real case, which no two analysts can share."""
        return bool((self.sizes == 1).all())

    @property
    def is_limited(self) -> bool:
        return bool(self.scenario.capacity or self.scenario.analysts)

    @property
    def has_calendar(self) -> bool:
        """False where the roster depends on the day, and there is no date."""
        try:
            self.crew(self.days[0])
        except InputError:
            return False
        return True

    @property
    def meaning(self) -> str:
        """What it takes to be feasible, in words."""
        if self.fit == "average":
            return "the mean day fits"
        every = "no alert expires" if self.may_wait is not None else "no day is overloaded"
        some = "no alert expires" if self.may_wait is not None else "the alerts fit"
        return every if self.fit == 1 else f"{some} on {100 * self.fit:g}% of days"

    def capacity(self) -> dict[str, float | None]:
        """Of the mean day. None where there is no limit."""
        limits = zip(("minutes", "cases"), self._allowances.mean(axis=0).tolist(), strict=True)
        return {unit: limit if math.isfinite(limit) else None for unit, limit in limits}

    def crew(self, day: date | None) -> Crew:
        if day not in self._crews:
            self._crews[day] = Crew.on(day, self.scenario)
        return self._crews[day] if self.growth is None else self._crews[day].grown(self.growth)

    @cached_property
    def mean_crew(self) -> Crew:
        return Crew.mean([self.crew(day) for day in self.days])

    def work(self, alerts: Ints) -> Work:
        return Work.of(self.skills, alerts, pick(self.sizes, alerts))

    def by_day(self, alerts: Ints) -> list[Ints]:
        """The alerts of each day, in the order given."""
        return [alerts[positions] for positions in self._positions_by_day(alerts)]

    def can_assign(self, day: date | None, alerts: Ints) -> bool | None:
        return can_assign(self.work(alerts), self.crew(day), whole=self.whole)

    def mean_load(self, alerts: Ints) -> float:
        return load(self.work(alerts), self.mean_crew) / len(self.days)

    def fits(self, alerts: Ints) -> bool:
        if self.fit == "average":
            return self.mean_load(alerts) <= FULL
        if self.may_wait is not None:
            failed: set[int] = set()
            for evening in self.evenings(alerts):
                failed.update(np.unique(self.day_of[evening.expired]).tolist())
                if len(failed) > self._days_to_spare:
                    return False
            return True
        if not self._fits_in_total(alerts):
            return False
        # The busiest days come first, since they are the likeliest to settle it.
        days = sorted(
            zip(self.days, self.by_day(alerts), strict=True), key=lambda day: -len(day[1])
        )
        failures = (day for day, own in days if not self.can_assign(day, own))
        return len(list(islice(failures, self._days_to_spare + 1))) <= self._days_to_spare

    def deepest(self, ranking: Ranking) -> int:
        """The cut-off that flags most, of those that fit."""
        last = len(ranking) - 1
        if not self.is_limited:
            return last
        deepest = last_true(lambda cutoff: self._fits_in_total(ranking.alerts(cutoff)), last)
        if self.fit == "average" or self.may_wait is not None:
            return last_true(lambda cutoff: self.fits(ranking.alerts(cutoff)), last, deepest)
        if self.whole and not self.scenario.analysts:
            return deepest

        def raised(steps: int, ranks: Ints) -> tuple[Workload, Ints]:
            return self, ranks[ranks < ranking.flagged[deepest - steps]]

        return deepest - (self.least_relief(ranking.alerts(deepest), raised, deepest) or 0)

    def least_relief(self, alerts: Ints, relief: Relief, most: int) -> int | None:
        """The fewest steps of relief with which the alerts fit. None where `most` are too few."""

        def fits(steps: int) -> bool:
            workload, kept = relief(steps, np.arange(len(alerts)))
            return workload.fits(alerts[kept])

        if self.fit == "average" or self.may_wait is not None:
            return first_true(fits, 0, most) if fits(most) else None
        # Each day that fails has a need of its own. The fit lets the greatest few go unmet.
        steps, needs = 0, list[int]()
        for day, own in zip(self.days, self._positions_by_day(alerts), strict=True):
            if steps <= most and (need := _need(day, alerts, own, relief, steps, most)) > steps:
                needs = sorted([*needs, need], reverse=True)
                if len(needs) > self._days_to_spare:
                    steps = needs[self._days_to_spare]
        # An assignment that is found for some alerts can be missed for fewer.
        steps = first_true(fits, steps, most)
        return steps if steps <= most else None

    def evenings(self, alerts: Ints) -> Iterator[Evening]:
        """Work the alerts day by day, carrying over what is left.

        Where alerts may wait, this runs through the calendar until each is worked or expires.
        Otherwise it runs through the file's days, and nothing expires.
        """
        may_wait = np.full(1, np.inf) if self.may_wait is None else self.may_wait
        queue = Queue(self.skills, self.whole)
        days = zip(self.days, [*self.days[1:], None], self.by_day(alerts), strict=True)
        for day, following, new in days:
            queue.open(self.crew(day))
            queue.add(new, self.work(new).size, pick(may_wait, new))
            yield queue.work(day)
            if day is not None and self.may_wait is not None:
                yield from self._without_arrivals(queue, day, following or date.max)

    def _without_arrivals(self, queue: Queue, after: date, before: date) -> Iterator[Evening]:
        for days in range(1, min((before - after).days, _LONGEST_WAIT + 1)):
            if not len(queue.alerts):
                return
            day = after + timedelta(days)
            queue.open(self.crew(day))
            yield queue.work(day, last=days == _LONGEST_WAIT)

    def _fits_in_total(self, alerts: Ints) -> bool:
        """Whether enough days are within everyone's capacity together, skills aside."""
        day, days = self.day_of[alerts], len(self.days)
        size = np.broadcast_to(pick(self.sizes, alerts), len(alerts))
        fastest = pick(self._least_effort, alerts) / self.skills.speed.max()
        demand = [np.bincount(day, each, days) for each in (size * fastest, size)]
        over = (np.transpose(demand) > self._allowances * FULL).any(axis=1)
        return bool(over.sum() <= self._days_to_spare)

    def _positions_by_day(self, alerts: Ints) -> list[Ints]:
        day = self.day_of[alerts]
        ends = np.cumsum(np.bincount(day, minlength=len(self.days)))
        return np.split(np.argsort(day, kind="stable"), ends[:-1])

    @cached_property
    def _least_effort(self) -> Floats:
        rows = self.skills.effort.rows
        return rows[0] if len(rows) == 1 else rows.min(axis=0)

    @cached_property
    def _allowances(self) -> Floats:
        return np.array([self.crew(day).allowance for day in self.days])

    @cached_property
    def _days_to_spare(self) -> int:
        share = 1.0 if self.fit == "average" else self.fit
        return len(self.days) - int(whole_above(np.array(share * len(self.days))))


def _need(day: date | None, alerts: Ints, own: Ints, relief: Relief, least: int, most: int) -> int:
    """The steps of relief that one day needs, from `least`."""
    known: dict[tuple[float | None, int], bool] = {}

    def fits(steps: int) -> bool:
        workload, kept = relief(steps, own)
        # Most steps take away only the alerts of other days.
        if (state := (workload.growth, len(kept))) not in known:
            known[state] = bool(workload.can_assign(day, alerts[kept]))
        return known[state]

    return first_true(fits, least, most)


def days_of(cases: Cases, undated_day: date | None = None) -> tuple[tuple[date | None, ...], Ints]:
    """The days present, earliest first, and each case's position among them. It sorts nothing."""
    if cases.dates is None:
        return (undated_day,), np.broadcast_to(np.intp(0), len(cases))
    numbers = cases.dates.view(np.int64)
    offsets = numbers - (first := numbers.min())
    present = np.bincount(offsets) > 0
    days = (first + np.flatnonzero(present)).astype("datetime64[D]")
    return tuple(days.tolist()), (np.cumsum(present) - 1)[offsets]


def last_true(holds: Callable[[int], bool], most: float = math.inf, guess: int = 1) -> int:
    """The largest number up to `most` for which `holds`, which is true of 0 and then turns false.

    Doubling from a guess keeps the numbers tried near the answer, where they are cheap to try.
    """
    low, high = 0, int(min(max(guess, 1), most))
    while high > low and holds(high):
        low, high = high, int(min(2 * high, most))
    return low + bisect_left(range(low + 1, high), True, key=lambda number: not holds(number))


def first_true(holds: Callable[[int], bool], least: int, most: int) -> int:
    """The first number from `least` for which `holds`. It is above `most` where there is none."""
    return least + last_true(lambda count: not holds(least + count - 1), most - least + 1)

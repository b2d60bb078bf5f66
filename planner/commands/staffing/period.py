"""What a team would save on the mean day of a period: one day, or a history of many."""

import datetime
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.capacity.by_clock import may_expire
from planner.capacity.roles import MANY_ROLES
from planner.capacity.workload import days_of
from planner.commands.staffing.ceiling import LagrangianBound
from planner.commands.staffing.warm_start import handed_over
from planner.core.arrays import Floats
from planner.core.backlog import working_days_after
from planner.core.scenario import Scenario
from planner.core.timetable import Timetable
from planner.live.stream import Stream
from planner.policies.optimal import Optimum
from planner.policies.recommended import Optimal, recommended
from planner.policies.simple import baselines_on
from planner.replay.clock import work
from planner.replay.day import Day
from planner.replay.intervals import Interval
from planner.replay.replay import Epoch, Replay
from planner.replay.tuning import Tuner, audit_rate
from planner.solver.model import CLOSED_GAP, Settings

_MOST_TEAMS, _FEWEST_TEAMS = 300, 80
_USUAL_TEAMS = 20
_PAIRS_TO_PLAN, _FEWEST_OF_MANY_ROLES = 300_000_000, 16
"""Of a role and a case, over all teams."""
_CASES_TO_REPLAY = 2_000_000
"""Under a deadline, over all teams."""


class ChangeWorth(NamedTuple):
    """Of a change to the team, with the meanings of `MarginalWorth`."""

    worth: float
    low: float | None
    high: float | None
    daily_cost: float | None
    net: float | None
    pays: bool | None
    shortfall_removed: float


class TeamOutcome(NamedTuple):
    saving: float
    bound: float | None
    """Proven. None under a deadline, or where a backlog or an audit gives up some saving."""
    reviews: float
    shortfall: float
    distance: tuple[float, float]
    """From the rules, in two measures of which the first matters more."""
    ceiling: LagrangianBound | None = None
    """None where there is no `bound`."""
    in_time: float | None = None
    by_day: Floats | None = None
    """Under a deadline, the saving on each day's arrivals."""

    def worth_over(self, now: "TeamOutcome", cost: float | None, *, only_adds: bool) -> ChangeWorth:
        worth, lead = self.saving - now.saving, self._lead_over(now)
        if only_adds and self.distance >= now.distance and None not in (lead.low, lead.high):
            # What is added can stand idle, so it saves less only to come closer to the rules.
            lead = Interval(max(lead.low or 0.0, 0.0), max(lead.high or 0.0, 0.0))
        net, removed = None if cost is None else worth - cost, now.shortfall - self.shortfall
        return ChangeWorth(worth, lead.low, lead.high, cost, net, lead.exceeds(cost), removed)

    def _lead_over(self, other: "TeamOutcome") -> Interval:
        """What the bounds prove of it or, under a deadline, its 95% interval."""
        if self.bound is not None and other.bound is not None:
            return Interval(self.saving - other.bound, self.bound - other.saving)
        if self.by_day is not None and other.by_day is not None:
            return Interval.of_mean(self.by_day - other.by_day)
        return Interval()


@dataclass(frozen=True)
class StaffedPeriod(ABC):
    whole: Day
    """With all of the period's cases. Its date is None where they are of several days."""
    settings: Settings

    @staticmethod
    def of(whole: Day, settings: Settings) -> "StaffedPeriod":
        if whole.scenario.deadline:
            return _ByClock(whole, settings)
        carries_over = (
            whole.scenario.backlog and whole.date is None and whole.cases.dates is not None
        )
        return (_CarriedOver if carries_over else _DayByDay)(whole, settings)

    @cached_property
    def dates(self) -> list[datetime.date | None]:
        if self.whole.date is not None:
            return [self.whole.date]
        return list(days_of(self.whole.cases)[0])

    @property
    def most_teams(self) -> int:
        """The search for the best gives up after this many."""
        return int(min(max(self.affordable_teams, _FEWEST_OF_MANY_ROLES), _MOST_TEAMS))

    @property
    def affordable_teams(self) -> float:
        """Many roles make each plan slow, and ask for many plans. A few have no such limit."""
        roles = len(self.whole.scenario.analysts)
        pairs = max(1, roles * len(self.whole.cases))
        return _PAIRS_TO_PLAN / pairs if roles > MANY_ROLES else math.inf

    @property
    def _optimal(self) -> Optimal:
        return Optimal.over(_USUAL_TEAMS * len(self.dates), self.settings)

    @abstractmethod
    def outcome(self, scenario: Scenario) -> TeamOutcome:
        """`scenario` differs from the period's own only in its team."""


class _DayByDay(StaffedPeriod):
    """Each day has a plan of its own."""

    def outcome(self, scenario: Scenario) -> TeamOutcome:
        days = [self._planned(replace(day, scenario=scenario)) for day in self._days]
        if len(days) == 1:
            return days[0]
        figures = [(day.saving, day.reviews, day.shortfall, *day.distance) for day in days]
        saving, reviews, shortfall, work, quotas = np.mean(figures, axis=0).tolist()
        bounds, ceilings = [day.bound for day in days], [day.ceiling for day in days if day.ceiling]
        if len(ceilings) < len(days):
            return TeamOutcome(saving, None, reviews, shortfall, (work, quotas))
        bound, ceiling = float(np.array(bounds).mean()), LagrangianBound.mean(ceilings)
        return TeamOutcome(saving, bound, reviews, shortfall, (work, quotas), ceiling)

    @cached_property
    def _days(self) -> list[Day]:
        whole = self.whole
        if len(self.dates) == 1:
            return [whole]
        days = zip(self.dates, whole.cases.by_day.values(), strict=True)
        return [replace(whole, date=date, cases=whole.cases.take(own)) for date, own in days]

    @cached_property
    def _starts(self) -> dict[datetime.date | None, list[Optimum]]:
        """For each day, the plan of today's team, and the latest."""
        return {}

    def _planned(self, day: Day) -> TeamOutcome:
        problem = day.problem()
        starts = self._starts.setdefault(day.date, [])
        optimum = recommended(problem, self._optimal.settings, handed_over(starts, problem))
        plain = problem.waiting_value is None and not optimum.given
        # Today's figure must be that of `plan`. For other teams, within the gap is good enough.
        if plain and (day.scenario == self.whole.scenario or optimum.gap > self.settings.gap):
            optimum = optimum.no_worse_than(baselines_on(problem).values())
        if plain:
            starts[1:] = [optimum]
        plan = optimum.evaluation
        proven = plan.objective if optimum.gap <= CLOSED_GAP else optimum.bound
        bound, ceiling = (proven, LagrangianBound.of(optimum)) if plain else (None, None)
        distance, reviews = (plan.work_given_up, plan.quota_shortfall), len(plan.reviewed)
        return TeamOutcome(plan.expected_saving, bound, reviews, plan.shortfall, distance, ceiling)


class _CarriedOver(StaffedPeriod):
    """With a backlog, the days are replayed in order, as `backtest` does."""

    def outcome(self, scenario: Scenario) -> TeamOutcome:
        whole = self.whole
        epochs = [
            Epoch(np.datetime64(day, "s"), own, scenario, whole.calibration)
            for day, own in zip(self.dates, whole.cases.by_day.values(), strict=True)
        ]
        replay = Replay(whole.cases, epochs).with_quiet_days()
        steps = replay.steps({"": self._optimal}, range(len(replay.epochs)))
        totals = np.zeros(5)
        for step in steps:
            made = step[""].evaluation
            from_rules = made.shortfall, made.work_given_up, made.quota_shortfall
            totals += made.expected_saving, len(made.reviewed), *from_rules
        saving, reviews, shortfall, work, quotas = (totals / len(epochs)).tolist()
        waiting, today = made.problem.postponed, made.problem.day
        if today and waiting is not None and not any(working_days_after(today, scenario)):
            # Only working days age a case, so with nobody at all no required one ever falls due.
            shortfall += int(waiting.sum()) / len(epochs)
            work = math.inf if waiting.any() else work
        return TeamOutcome(saving, None, reviews, shortfall, (work, quotas))


class _ByClock(StaffedPeriod):
    """Under a deadline, `live` decides each arrival, with prices learned for that team."""

    @property
    def most_teams(self) -> int:
        affordable = _CASES_TO_REPLAY // max(1, len(self.whole.cases))
        return min(max(affordable, _FEWEST_TEAMS), super().most_teams)

    def outcome(self, scenario: Scenario) -> TeamOutcome:
        stream = Stream.of(self.whole.cases, Timetable(scenario), self._probability)
        stream = replace(stream, audit_rate=audit_rate(stream))
        worked, days = work(stream, Tuner(stream).untuned_live()), len(self.dates)
        day = np.unique(stream.day, return_inverse=True)[1]
        shortfall, too_late = float(worked.shortfall.sum()) / days, 0.0
        if scenario.service_level is not None:
            too_late = max(
                0.0, float(worked.expired.sum() - may_expire(worked.held.sum(), scenario))
            )
        return TeamOutcome(
            saving=worked.expected_saving / days,
            bound=None,
            reviews=len(worked.reviews.arrival) / days,
            shortfall=shortfall,
            distance=(shortfall, too_late),
            in_time=worked.in_time,
            by_day=np.bincount(day, worked.expected_savings, days).astype(float),
        )

    @cached_property
    def _probability(self) -> Floats:
        return self.whole.probability(self.whole.cases)

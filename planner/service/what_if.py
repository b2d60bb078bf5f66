"""Today's plan under a changed scenario. It is made from a copy of the cases, with no lock held."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from planner.commands.figures import ProvenTotals
from planner.commands.plan.result import PlanResult
from planner.commands.plan.study import plan_day
from planner.commands.plan.timed import TimedRun, plan_timed
from planner.core.defaults import GAP
from planner.core.times import MINUTE
from planner.policies.optimal import Optimum
from planner.replay.day import Day, Spent
from planner.service.desks.day_plan import Snapshot, is_planned_on
from planner.service.desks.desk import timetable_for
from planner.service.forecast import QueueForecast
from planner.service.reading import Reader
from planner.service.records import Case
from planner.service.replica import Replica
from planner.service.store import WorkingDay
from planner.solver.model import Settings

_SECONDS = 2.0
"""The solver's time limit."""
_NO_DAY = -1


class _Moment(NamedTuple):
    cases: list[Case]
    forecast: QueueForecast
    today: WorkingDay
    now: int
    """The next whole minute, so that a kept plan serves until then."""

    def under(self, overrides: Mapping[str, Any]) -> Snapshot:
        """With the calibration and the earlier days that are in use."""
        cases, forecast, today, now = self
        scenario = forecast.scenario.override(overrides)
        if scenario.deadline and not forecast.scenario.deadline:  # They get their whole time.
            cases = [case if case.started else case._replace(arrived=now) for case in cases]
        if forecast.calibration is not None:
            forecast.calibration.check_suits(scenario)
        if not scenario.needs().keys() <= forecast.scenario.needs().keys():
            reader = Reader(scenario, forecast.reader.extra)
            forecast = replace(forecast, reader=reader, given=None, past=None)
        return Snapshot.of(cases, forecast, timetable_for(scenario, cases, today), today)

    def result(self, overrides: Mapping[str, Any], gap: float) -> PlanResult:
        snapshot = self.under(overrides)
        day, settings = snapshot.day(with_cells=True), Settings(gap, _SECONDS)
        if day.scenario.deadline:
            return self._by_clock(snapshot, day, settings).result()
        return plan_day(day, settings, snapshot.prepare, snapshot.decide).with_holdout().result()

    def optimum(self, overrides: Mapping[str, Any], gap: float) -> Optimum:
        snapshot, settings = self.under(overrides), Settings(gap, _SECONDS)
        if snapshot.timetable.scenario.deadline:
            return self._by_clock(snapshot, snapshot.day(), settings).optimum
        return snapshot.optimum(settings)

    def _by_clock(self, snapshot: Snapshot, day: Day, settings: Settings) -> TimedRun:
        """A review in hand keeps its analyst busy. It counts as done, so here it has no day."""
        busy = [
            Spent(case.analyst, _NO_DAY, case.started + case.minutes * MINUTE, 0.0, [])
            for case in self.cases
            if case.state == "in_review" and case.analyst and case.started and case.minutes
        ]
        return plan_timed(replace(day, now=self.now, spent=busy), settings, snapshot.prepare)


class WhatIf:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._unchanged: dict[float, tuple[_Moment, PlanResult]] = {}

    def result(self, overrides: Mapping[str, Any]) -> PlanResult:
        return self._moment().result(overrides, GAP)

    def totals(self, overrides: Mapping[str, Any], gap: float) -> ProvenTotals:
        return ProvenTotals.of_optimum(self._moment().optimum(overrides, gap))

    def compared(self, overrides: Mapping[str, Any], gap: float) -> tuple[PlanResult, PlanResult]:
        """The plan with no change is kept until the cases move, so a keystroke costs one plan."""
        moment, kept = self._moment(), self._unchanged.get(gap)
        if kept is None or kept[0] != moment:
            kept = self._unchanged[gap] = moment, moment.result({}, gap)
        return kept[1], moment.result(overrides, gap) if overrides else kept[1]

    def _moment(self) -> _Moment:
        with self._replica.turn() as replica:
            today, now = replica.today, replica.now + -replica.now % MINUTE
            cases = [case for case in replica.cases.values() if is_planned_on(today.day, case)]
            return _Moment(cases + replica.blocked_today(), replica.forecast, today, now)

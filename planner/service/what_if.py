"""Today's plan under a changed scenario. It is made from a copy of the cases, with no lock held."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from planner.commands.figures import ProvenTotals
from planner.commands.plan.result import PlanResult
from planner.commands.plan.study import plan_day
from planner.core.defaults import GAP
from planner.service.day_plan import Snapshot, is_planned_on
from planner.service.desk import timetable_for
from planner.service.forecast import Forecast
from planner.service.reading import Reader
from planner.service.records import Case
from planner.service.replica import Replica
from planner.service.store import WorkingDay
from planner.solver.model import Settings

_SECONDS = 2.0
"""The solver's time limit."""


class _Moment(NamedTuple):
    cases: list[Case]
    forecast: Forecast
    today: WorkingDay

    def under(self, overrides: Mapping[str, Any]) -> Snapshot:
        """With the calibration and the earlier days that are in use."""
        cases, forecast, today = self
        scenario = forecast.scenario.override(overrides)
        scenario = scenario.override({"deadline": None}) if scenario.deadline else scenario
        if forecast.calibration is not None:
            forecast.calibration.check_suits(scenario)
        if not scenario.needs().keys() <= forecast.scenario.needs().keys():
            reader = Reader(scenario, forecast.reader.extra)
            forecast = replace(forecast, reader=reader, given=None, past=None)
        return Snapshot.of(cases, forecast, timetable_for(scenario, cases, today), today)

    def result(self, overrides: Mapping[str, Any], gap: float) -> PlanResult:
        snapshot = self.under(overrides)
        day, settings = snapshot.day(with_cells=True), Settings(gap, _SECONDS)
        return plan_day(day, settings, snapshot.prepare, snapshot.decide).with_holdout().result()


class WhatIf:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._unchanged: dict[float, tuple[_Moment, PlanResult]] = {}

    def result(self, overrides: Mapping[str, Any]) -> PlanResult:
        return self._moment().result(overrides, GAP)

    def totals(self, overrides: Mapping[str, Any], gap: float) -> ProvenTotals:
        settings = Settings(gap, _SECONDS)
        return ProvenTotals.of_optimum(self._moment().under(overrides).optimum(settings))

    def compared(self, overrides: Mapping[str, Any], gap: float) -> tuple[PlanResult, PlanResult]:
        """The plan with no change is kept until the cases move, so a keystroke costs one plan."""
        moment, kept = self._moment(), self._unchanged.get(gap)
        if kept is None or kept[0] != moment:
            kept = self._unchanged[gap] = moment, moment.result({}, gap)
        return kept[1], moment.result(overrides, gap) if overrides else kept[1]

    def _moment(self) -> _Moment:
        with self._replica.turn() as replica:
            cases = [c for c in replica.cases.values() if is_planned_on(replica.today.day, c)]
            return _Moment(cases, replica.forecast, replica.today)

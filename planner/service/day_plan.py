"""The day's plan around the work that has been started, as `replan` would make it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np

from planner.commands.plan.decisions import REASONS, Decisions
from planner.core.arrays import NOBODY, Floats, Grid
from planner.core.evaluation import Evaluation
from planner.core.plan import Sample
from planner.core.problem import Done, Problem, Queued
from planner.core.scenario import Scenario
from planner.core.timetable import Timetable, as_date
from planner.live.stream import LEAST_MINUTES
from planner.policies.audit import with_sample_kept
from planner.policies.optimal import Optimum, optimal
from planner.policies.recommended import recommended
from planner.policies.simple import best_gain
from planner.replay.day import Day
from planner.service.desk import Slot, timetable_for
from planner.service.forecast import Forecast
from planner.service.reading import Reader
from planner.service.records import Case
from planner.service.store import WorkingDay
from planner.solver.model import Settings

_REASONS = list(REASONS)
_LEFT_OUT = [_REASONS.index(each) for each in ("no_room", "waits")]
_AT_RISK = ("no_room", "rule_cap", "overflow")


@dataclass(frozen=True)
class Snapshot:
    """All that a plan is made from. Nothing in it changes, so it can be planned with no lock."""

    cases: Sequence[Case]
    """In order of id."""
    forecast: Forecast
    timetable: Timetable
    today: WorkingDay

    @classmethod
    def of(
        cls, cases: Sequence[Case], forecast: Forecast, timetable: Timetable, today: WorkingDay
    ) -> Self:
        return cls(sorted(cases, key=attrgetter("id")), forecast, timetable, today)

    @classmethod
    def trying(
        cls, scenario: Scenario, cases: Sequence[Case], forecast: Forecast, today: WorkingDay
    ) -> Self:
        """Under another scenario, with the calibration and the earlier days that are in use."""
        if forecast.calibration is not None:
            forecast.calibration.check_suits(scenario)
        if scenario.needs().keys() != forecast.scenario.needs().keys():
            forecast = replace(forecast, reader=Reader(scenario), given=None, past=None)
        return cls.of(cases, forecast, timetable_for(scenario, cases, today), today)

    def day(self, *, with_cells: bool = False) -> Day:
        forecast, scenario = self.forecast, self.timetable.scenario
        cases = forecast.reader.cases(self.cases, with_cells=with_cells)
        date, earlier = as_date(self.today.day), forecast.recent if scenario.backlog else None
        return Day(cases, scenario, date, self.timetable.absent, forecast.calibration, earlier)

    def prepare(self, problem: Problem) -> Problem:
        """A review counts as made from its start, and nobody is given a case that they skipped."""
        roster = problem.team.roster
        begun = [(at, case) for at, case in enumerate(self.cases) if case.started is not None]
        names = [case.analyst or "" for _, case in begun]
        done = Done(
            np.array([at for at, _ in begun], dtype=np.intp),
            roster.positions(names) if roster.is_named else np.zeros(len(begun), np.intp),
            np.array([case.minutes for _, case in begun], dtype=float),
        )
        team = replace(problem.team, handles=self._without_skips(problem))
        return replace(problem, done=done, team=team)

    def decide(self, problem: Problem, settings: Settings) -> Optimum:
        """An audit sample is drawn afresh until the day's first review starts, and then kept."""
        if not self.today.sampled:
            return recommended(problem, settings)
        drawn = np.array([case.drawn for case in self.cases], dtype=bool)
        auditors = [case.analyst or "" if case.drawn else "" for case in self.cases]
        roster = problem.team.roster
        analyst_of = roster.positions(auditors) if roster.is_named else np.where(drawn, 0, NOBODY)
        analyst_of[problem.done.cases] = NOBODY
        sample = Sample(drawn, np.array([case.chance for case in self.cases]))
        problem = replace(problem, queued=Queued(analyst_of, 0.0))
        return with_sample_kept(
            problem, sample, lambda rest: optimal(replace(rest, queued=None), settings)
        )

    def plan(self, seconds: float) -> "DayPlan":
        day = self.day()
        problem = day.looking_ahead(self.prepare(day.as_given()).with_bundles_that_fit())
        return DayPlan.of(self.decide(problem, Settings(time_limit=seconds)).evaluation)

    def _without_skips(self, problem: Problem) -> Grid:
        handles, roster = problem.team.handles, problem.team.roster
        skipped: dict[int, list[int]] = {}
        for at, case in enumerate(self.cases):
            if case.skipped_by and case.started is None:
                for analyst in roster.positions(case.skippers).tolist():
                    skipped.setdefault(analyst, []).append(at)
        if not skipped.keys() - {NOBODY}:
            return handles
        shared = list(handles.rows)
        rows = [shared[row] for row in handles.row_of]
        for analyst in skipped.keys() - {NOBODY}:
            rows[analyst] = np.broadcast_to(rows[analyst], len(problem)).copy()
            rows[analyst][skipped[analyst]] = False
        return Grid.of(rows)


@dataclass(frozen=True)
class DayPlan:
    decisions: Decisions
    slots: dict[str, Slot]
    """Of the reviews that are queued, in working order."""
    queues: dict[int, list[list[str]]]
    """By analyst, their work items, with the next one last."""
    cut_off: float
    """The highest priority that found no room."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        problem = evaluation.problem
        decisions = Decisions(evaluation, best_gain(problem))
        order, names = decisions._working_order(), problem.analysts
        slots, items = {}, dict[tuple[int, int], list[str]]()
        for case_id, reason, analyst, minutes, item in zip(
            problem.cases.ids[order].tolist(),
            decisions.reasons[order].tolist(),
            evaluation.plan.analyst_of[order].tolist(),
            evaluation.minutes_by_case[order].tolist(),
            problem.items.of_cases(order).tolist(),
            strict=True,
        ):
            slots[case_id] = Slot(_REASONS[reason], names[analyst], minutes)
            items.setdefault((analyst, item), []).append(case_id)
        queues: dict[int, list[list[str]]] = {}
        for (analyst, _), ids in reversed(items.items()):
            queues.setdefault(analyst, []).append(ids)
        left_out = priorities(problem)[np.isin(decisions.reasons, _LEFT_OUT)]
        return cls(decisions, slots, queues, float(left_out.max(initial=0.0)))

    @property
    def evaluation(self) -> Evaluation:
        return self.decisions.evaluation

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {
            case_id: at for at, case_id in enumerate(self.evaluation.problem.cases.ids.tolist())
        }

    def slot(self, case_id: str) -> Slot | None:
        if case_id in self.slots or (at := self.position_of.get(case_id)) is None:
            return self.slots.get(case_id)
        reason = _REASONS[self.decisions.reasons[at]]
        return Slot(reason, at_risk=reason in _AT_RISK)


def priorities(problem: Problem) -> Floats:
    """(cases,) The best gain for each minute of handling, or for each review if none is timed."""
    gain = problem.items.spread(best_gain(problem) / problem.item_sizes)
    effort = problem.team.effort.across(np.maximum)
    return np.where(gain > -np.inf, gain, 0.0) / np.where(effort > 0, effort.clip(LEAST_MINUTES), 1)

"""The day's plan around the work that has been started, as `replan` would make it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, ROUNDING, Floats, Grid
from planner.core.escalation import Escalations
from planner.core.evaluation import Evaluation
from planner.core.plan import Sample
from planner.core.problem import Done, Problem, Queued
from planner.core.scope import Scope
from planner.core.timetable import Timetable, as_date
from planner.intake.seen import Seen
from planner.live.stream import LEAST_MINUTES
from planner.policies.audit import with_sample_kept
from planner.policies.issued import bounded, issued
from planner.policies.optimal import Optimum, optimal
from planner.policies.recommended import recommended
from planner.policies.simple import baselines_on, best_gain
from planner.policies.withholding import withholding
from planner.replay.day import Day
from planner.runs.decisions import REASONS, Decisions
from planner.service.desks.desk import OWED, Standing
from planner.service.desks.worth import DailyWorth
from planner.service.forecast import QueueForecast
from planner.service.records import Case
from planner.service.store import WorkingDay
from planner.solver.model import Settings

_REASONS = list(REASONS)
_LEFT_OUT = [_REASONS.index(each) for each in ("no_room", "waits")]
_NONE_SEEN, _NO_ESCALATIONS = Seen(), Escalations()
"""Made once, since each holds a table."""
_AT_RISK = ("no_room", "rule_cap", "overflow")


def is_planned_on(day: int, case: Case) -> bool:
    """Whether it is waiting, or its review counts towards that day."""
    return case.closed is None if case.shift is None else case.shift == day


@dataclass(frozen=True)
class Snapshot:
    """All that a plan is made from. Nothing in it changes, so it can be planned with no lock."""

    cases: Sequence[Case]
    """In order of id."""
    forecast: QueueForecast
    timetable: Timetable
    today: WorkingDay

    @classmethod
    def of(
        cls, cases: Sequence[Case], forecast: QueueForecast, timetable: Timetable, today: WorkingDay
    ) -> Self:
        return cls(sorted(cases, key=attrgetter("id")), forecast, timetable, today)

    def day(self, *, with_cells: bool = False) -> Day:
        forecast, scenario = self.forecast, self.timetable.scenario
        cases = forecast.reader.cases(self.cases, with_cells=with_cells)
        date, earlier = as_date(self.today.day), forecast.recent if scenario.backlog else None
        known = self.timetable.absent, forecast.calibration, earlier
        return Day(cases, scenario, date, *known, seen=_NONE_SEEN, escalations=self._escalations())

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
        arm = self.forecast.arm(self.today.day)
        if not (self.today.sampled and problem.scenario.audit):
            return issued(arm.policy, problem, settings) if arm else recommended(problem, settings)
        drawn = np.array([case.drawn for case in self.cases], dtype=bool)
        auditors = [case.analyst or "" if case.drawn else "" for case in self.cases]
        roster = problem.team.roster
        analyst_of = roster.positions(auditors) if roster.is_named else np.where(drawn, 0, NOBODY)
        analyst_of[problem.done.cases] = NOBODY
        sample = Sample(drawn, np.array([case.chance for case in self.cases]))
        problem = replace(problem, queued=Queued(analyst_of, 0.0))
        plan = partial(bounded, arm.policy) if arm else optimal
        return with_sample_kept(
            problem, sample, lambda rest: plan(replace(rest, queued=None), settings)
        )

    def optimum(self, settings: Settings) -> Optimum:
        day = self.day()
        problem = day.looking_ahead(self.prepare(day.as_given()).with_bundles_that_fit())
        optimum = self.decide(problem, settings)
        if optimum.status == "time_limit":
            optimum = optimum.no_worse_than(baselines_on(problem).values())
        return withholding(optimum)

    def plan(self, settings: Settings) -> "DayPlan":
        problem = (optimum := self.optimum(settings)).evaluation.problem
        scope = Scope(problem.cases, problem.scenario)
        worth = DailyWorth.of(scope, problem.probability, self.timetable, self.today.day)
        return DayPlan.of(optimum, worth.priority)

    def _escalations(self) -> Escalations:
        steps = [
            {"id": case.id, "age": self.today.day - step.shift, **step._asdict()}
            for case in self.cases
            if case.escalated
            for step in case.escalations
        ]
        finished = [case.id for case in self.cases if case.state == "done"]
        return replace(
            Escalations(Escalations.table(steps)) if steps else _NO_ESCALATIONS, finished=finished
        )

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
    standings: dict[str, Standing]
    """Of the reviews that are queued, in working order."""
    queues: dict[int, list[list[str]]]
    """By analyst, their work items, with the next one last."""
    cut_off: float
    """The highest priority that found no room."""
    is_cut_short: bool

    @classmethod
    def of(cls, optimum: Optimum, priority: Floats) -> Self:
        problem = (evaluation := optimum.evaluation).problem
        decisions = Decisions(evaluation, best_gain(problem))
        order, names = decisions.working_order(), problem.analysts
        withheld = evaluation.plan.withheld
        standings, items = {}, dict[tuple[int, int], list[str]]()
        for case_id, reason, analyst, minutes, item, entered in zip(
            problem.cases.ids[order].tolist(),
            decisions.reasons[order].tolist(),
            evaluation.plan.analyst_of[order].tolist(),
            evaluation.minutes_by_case[order].tolist(),
            problem.items.of_cases(order).tolist(),
            (withheld.entered[order] if withheld else np.zeros(len(order), bool)).tolist(),
            strict=True,
        ):
            standings[case_id] = Standing(
                _REASONS[reason], names[analyst], minutes, entered=entered
            )
            items.setdefault((analyst, item), []).append(case_id)
        queues: dict[int, list[list[str]]] = {}
        for (analyst, _), ids in reversed(items.items()):
            queues.setdefault(analyst, []).append(ids)
        left_out = priority[np.isin(decisions.reasons, _LEFT_OUT)]
        is_cut_short = optimum.cut_short_by is not None
        return cls(decisions, standings, queues, float(left_out.max(initial=0.0)), is_cut_short)

    @property
    def evaluation(self) -> Evaluation:
        return self.decisions.evaluation

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {
            case_id: at for at, case_id in enumerate(self.evaluation.problem.cases.ids.tolist())
        }

    @cached_property
    def owed(self) -> set[str]:
        is_owed = np.isin(self.decisions.reasons, [_REASONS.index(each) for each in OWED])
        return set(self.evaluation.problem.cases.ids[is_owed].tolist())

    def others(self, analyst: int, minutes_left: float) -> Iterator[dict[str, float]]:
        """Work items in other queues that this analyst would do as well, with each case's minutes.

        With escalations, a role keeps time in reserve, so they come only from the same role.
        """
        made, problem = self.evaluation, self.evaluation.problem
        cases = np.setdiff1d(made.reviewed, problem.done.cases, assume_unique=True)
        own, shifts = np.full(len(cases), analyst), problem.team.roster.shifts
        saving = problem.review_saving(own, cases).weighted(problem.probability[cases])
        minutes = np.broadcast_to(problem.minutes(own, cases), cases.shape)
        suits = problem.team.handles.at(own, cases) & (minutes <= minutes_left)
        suits &= saving >= made.expected_savings[cases] - ROUNDING
        if problem.scenario.escalates:
            alike = np.array([shift.role.name == shifts[analyst].role.name for shift in shifts])
            suits &= alike[made.plan.analyst_of[cases]]
        items, ids = problem.items.of_cases(cases), problem.cases.ids[cases]
        best_first = np.argsort(-saving / np.maximum(minutes, LEAST_MINUTES), kind="stable")
        best_first = best_first[np.argsort(~problem.required[cases[best_first]], kind="stable")]
        for at in best_first[(suits & ~np.isin(items, items[~suits]))[best_first]].tolist():
            whole = items == items[at]
            yield dict(zip(ids[whole].tolist(), minutes[whole].tolist(), strict=True))

    def standing(self, case_id: str) -> Standing | None:
        if case_id in self.standings or (at := self.position_of.get(case_id)) is None:
            return self.standings.get(case_id)
        reason = _REASONS[self.decisions.reasons[at]]
        return Standing(reason, at_risk=reason in _AT_RISK)

"""What a threshold would have done on the same days, with no more work than the team did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.cases import Cases
from planner.core.limit import Limit
from planner.core.problem import Done, Problem
from planner.files.joining import with_columns
from planner.policies.choice import Chosen
from planner.policies.policy import Policy
from planner.policies.simple import Threshold, thresholds_in_use
from planner.replay.log import Action, Log
from planner.replay.replay import Epoch, Replay
from planner.replay.same_work import SameWork, capacity_used, morning_queue
from planner.runs.timed import on_arrivals, timed_day
from planner.runs.worked.events import Record, WorkedDay
from planner.runs.worked.timed_baseline import replayed_by_clock


def thresholds_replayed(record: Record, work: Action) -> dict[str, Log]:
    """The log of each threshold in use. `work` is what the team did."""
    scores = np.concatenate([cases.score for cases in record.period.cases])
    thresholds = thresholds_in_use(record.period.scenario, scores)
    is_timed = all(day.run.day.scenario.deadline for day in record.days)
    replayed = replayed_by_clock if is_timed else _replayed
    return {
        name: replayed(Chosen(name, Threshold(at)), record, work) for name, at in thresholds.items()
    }


def followed_throughout(arm: Chosen, record: Record) -> Action:
    """What an experiment's arm would have done with the whole team, had it had every day."""
    if not all(day.run.day.scenario.deadline for day in record.days):
        return _replayed(arm, record, None).actions
    actions = []
    for day in record.days:
        planned = day.run.day
        cases = with_columns(planned.cases, planned.scenario, arm.columns)
        made = on_arrivals(arm, timed_day(replace(planned, cases=cases)))
        actions.append(Action.of(made, made.plan.is_acted_on, day.cases, day.time))
    return Action.joined(actions)


def _replayed(chosen: Chosen, record: Record, work: Action | None) -> Log:
    """Held to the team's `work`, if that is given."""
    name, policy, columns, _ = chosen
    period = record.period
    log = Log(name, period.ids, period.analysts)
    days = [
        (day, with_columns(cases, day.run.day.scenario, columns))
        for day, cases in zip(record.days, period.cases, strict=True)
    ]
    # A scenario that needs other columns cannot value the cases that were read without them.
    for _, group in groupby(days, key=lambda day: (set(day[1].columns), day[1].dates is None)):
        worked, cases = zip(*group, strict=True)
        every, arrivals = _arrivals(worked, cases, closed=log.actions.case, size=len(period.ids))
        epochs = [
            _whole_day(day, arrived)
            if work is None
            else _HeldDay(day, policy, work, period.analysts).epoch(arrived)
            for day, arrived in zip(worked, arrivals, strict=True)
        ]
        log = log.extended(Replay(every, epochs).run({name: policy})[name].log)
    return log


def _whole_day(worked: WorkedDay, arrivals: Ints) -> Epoch:
    day = worked.run.day
    return Epoch(worked.time, arrivals, day.scenario, day.calibration, day.absent)


def _arrivals(
    days: Sequence[WorkedDay], cases: Sequence[Cases], closed: Ints, size: int
) -> tuple[Cases, list[Ints]]:
    """The days' cases, and where those stand that each day was the first to have."""
    seen = np.zeros(size, dtype=bool)
    seen[closed] = True
    parts, positions = [], []
    for day, own in zip(days, cases, strict=True):
        new = np.flatnonzero(~seen[day.cases])
        seen[day.cases] = True
        parts.append(own if len(new) == len(own) else own.take(new))
        positions.append(day.cases[new])
    every = np.sort(np.concatenate(positions))
    joined = parts[0] if len(parts) == 1 else Cases.joined(parts)
    return joined, [every.searchsorted(each) for each in positions]


@dataclass(frozen=True)
class _HeldDay:
    """A run's day, as a baseline meets it."""

    day: WorkedDay
    policy: Policy
    work: Action
    analysts: Sequence[str]
    """Those of `work`."""

    def epoch(self, arrivals: Ints) -> Epoch:
        run = self.day.run
        return Epoch(
            self.day.time,
            arrivals,
            run.day.scenario,
            run.day.calibration,
            self._absent,
            adjust=self._held,
            queue=self._queue_afresh if self.day.successor and self._short else None,
        )

    def _held(self, problem: Problem) -> Problem:
        ids = self.day.problem.cases.ids
        return SameWork(self.policy, ids, self._made, self._short).held(self._in_force(problem))

    def _in_force(self, problem: Problem) -> Problem:
        """With the limits as a replan left them, or as far as the team went beyond them."""

        def as_worked(limit: Limit) -> Limit:
            if limit.kind == "rule" or limit.role or not len(problem):
                return limit
            return replace(
                limit, upper=max(self.day.run.in_force(limit), capacity_used(self._made, limit))
            )

        return replace(problem, limits=tuple(map(as_worked, problem.limits)))

    def _queue_afresh(self, held: Problem) -> Bools:
        whole = Problem.of(held.cases, held.scenario, held.probability, held.day, self._absent)
        return morning_queue(self.policy, self._in_force(whole))

    @cached_property
    def _made(self) -> Done:
        """By the run's own positions, and at the planned minutes, as the baseline's are counted."""
        day, work = self.day, self.work
        work = work.where(work.is_review & (work.time == day.time) & np.isin(work.case, day.cases))
        work = work.where(np.argsort(work.case))
        cases = day.cases.searchsorted(work.case)
        analysts = day.run.day.roster.positions(self.analysts)[work.analyst]
        return Done(cases, analysts, replace(day.problem, done=Done()).minutes(analysts, cases))

    @cached_property
    def _short(self) -> set[int]:
        """The analysts who did not finish their queue, or left part of the way through the day."""
        undone = np.delete(self.day.plan.analyst_of, self._made.cases)
        return {*np.unique(undone).tolist(), *(self._away & self._worked)} - {NOBODY}

    @property
    def _away(self) -> set[int]:
        return {at for at, shift in enumerate(self.day.run.day.roster.shifts) if not shift.present}

    @property
    def _worked(self) -> set[int]:
        return set(np.unique(self._made.analysts).tolist())

    @property
    def _absent(self) -> tuple[str, ...]:
        roster = self.day.run.day.roster
        return tuple(roster.names[at] for at in self._away - self._worked if roster.is_named)

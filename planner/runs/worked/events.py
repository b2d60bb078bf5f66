"""Read runs and reported work into one log. A case counts once, on the day that it ended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from planner.core.arrays import EVERY, NOBODY, Bools, Floats, Ints, pick
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Done, Problem
from planner.intake.seen import among
from planner.replay.day import Day
from planner.replay.label_chances import LabelChances
from planner.replay.log import (
    Arrived,
    Assessed,
    Decided,
    Escalated,
    Events,
    Expired,
    Finished,
    Held,
    Labelled,
    Log,
    Passed,
    Timed,
    Unreported,
)
from planner.replay.scoring import Stops
from planner.runs.saved import SavedRun
from planner.runs.worked.escalated import days_with_escalations
from planner.runs.worked.period import Period
from planner.runs.worked.reports import NO_DATE, Reading, Reports, Subjects

Rows = TypeVar("Rows", pd.DataFrame, pd.Series)

_ROUNDED_MINUTES = 0.006
"""A queue file shows minutes to two decimals."""


@dataclass(frozen=True)
class WorkedDay:
    """One run, beside what is known of how it went. Each array is over the run's cases."""

    run: SavedRun
    time: np.datetime64
    cases: Ints
    """Their positions in the log."""
    said: pd.DataFrame
    """`Reports.work`, for those of them that it has, by position."""
    successor: SavedRun | None
    """The run that it was carried into."""
    escalating: Day | None = None
    """The run's day with every escalation that is known now, where the team reports those."""

    @property
    def handed_over(self) -> pd.Series | None:
        """The analyst of each id that the next run was told was done. None if it was not told."""
        return None if self.successor is None else self.successor.handed_over

    @cached_property
    def stated(self) -> Floats:
        """1 or 0 where a report says in so many words whether the review was made, or else NaN."""
        stated = self._said("done")
        if self.handed_over is not None:
            stated = np.nan_to_num(stated)
        return np.where(self._listed, 1.0, stated)

    @property
    def claim(self) -> Ints:
        """How sure it is that each case ended on this day. The surest day counts it."""
        queued = self.plan.is_reviewed
        return 4 * self._listed + 2 * (queued & (self.stated == 1)) + (queued & (self.stated != 0))

    def events(self, ends: Bools, vouched: Bools, *, is_last: bool) -> Iterator[Events]:
        """`ends` marks the cases that count on this day. `vouched` ones were reviewed if queued."""
        problem, plan, time, cases = self.problem, self.plan, self.time, self.cases
        unsaid = ends & plan.is_reviewed & np.isnan(self.stated)
        made = ends & (self.stated == 1) & (self._reviewer_of != NOBODY) | unsaid & vouched
        unreported, blocked = unsaid & ~vouched & ~self.passed_up, ends & plan.blocked & ~made
        planned = self.run.evaluation
        yield Decided.of(planned, plan.is_reviewed | blocked, cases, time)
        yield Unreported.of(planned, unreported, cases, time)
        analyst_of = np.where(made, self._reviewer_of, plan.analyst_of)
        as_made = self._as_made(made)
        actual = Evaluation(as_made, replace(plan, analyst_of=analyst_of, blocked=blocked))
        yield Finished.of(actual, made, cases, time)
        yield self._timed(as_made, np.flatnonzero(made))
        if (up := as_made.handed_on) is not None:
            yield Escalated.at(time, cases[up.cases], analyst=up.analysts, minutes=up.minutes)

        # Without a backlog, only a review that was left undone can be carried into another day.
        waits = is_last & (
            plan.is_reviewed if problem.aging is None else problem.aging.days_left > 0
        )
        closes = ends & ~(made | unreported | blocked | waits & ~plan.is_held_out)
        expires = closes & (plan.is_reviewed if problem.aging is None else ~plan.is_held_out)
        if plan.schedule is not None:
            # Under a deadline, a case that was held in vain has a cost, even if it is then blocked.
            expires |= ends & plan.schedule.expired & ~made
            yield self._held(np.flatnonzero(expires))
        yield Passed.at(time, cases[closes & ~expires])
        yield Expired.at(time, cases[expires], wanted=np.zeros(expires.sum(), dtype=bool))
        drawn, chance = np.zeros(len(cases), dtype=bool), np.zeros(len(cases))
        if (sample := plan.sample) is not None:
            drawn, chance = sample.drawn, sample.inclusion * (sample.drawn | ~plan.is_reviewed)
        yield Assessed.at(
            time,
            cases[ends],
            probability=problem.probability[ends],
            miss=np.broadcast_to(problem.costs.miss, len(cases))[ends],
            by_class=problem.costs.by_class(np.flatnonzero(ends)),
            audit_chance=chance[ends],
            drawn=drawn[ends],
        )

    @property
    def worth_a_review(self) -> Bools:
        """A review was expected to pay, or a rule required one."""
        problem = self.problem
        saving = problem.costs.of_review(EVERY, problem.team.ideal_reviewer(EVERY))
        pays = saving.weighted(problem.probability) > problem.unreviewed_saving
        return (pays | problem.required) & ~problem.forbidden

    @property
    def problem(self) -> Problem:
        return self.run.evaluation.problem

    @property
    def plan(self) -> Plan:
        return self.run.evaluation.plan

    def _held(self, held: Ints) -> Held:
        return Held.at(
            self.time,
            self.cases[held],
            due=np.full(len(held), self.time),
            chance=np.ones(len(held)),
            probability=self.problem.probability[held],
            **self.run.evaluation.expiring(held)._asdict(),
        )

    @cached_property
    def passed_up(self) -> Bools:
        """The cases that were queued for someone who then escalated them."""
        return self._senior_instead_of(self.plan.analyst_of) != self.plan.analyst_of

    def _senior_instead_of(self, analyst_of: Ints) -> Ints:
        """With one of the role that a case went to, in place of whoever handed it on."""
        if self.escalating is None:
            return analyst_of
        day, analyst_of = self.escalating, analyst_of.copy()
        steps, shifts = day.escalations.steps, day.roster.shifts
        by_presence = sorted(range(len(shifts)), key=lambda at: shifts[at].present)
        one_of = {shifts[at].role.name: at for at in by_presence}
        cases, juniors = (
            day.cases.ids.get_indexer(steps["id"]),
            day.roster.positions(steps["analyst"]),
        )
        for case, junior, role in zip(cases, juniors, steps["to"], strict=True):
            if case >= 0 and analyst_of[case] == junior:
                analyst_of[case] = one_of.get(role, junior)
        return analyst_of

    def _as_made(self, made: Bools) -> Problem:
        """Where escalations are reported, a review has the accuracy of whoever finished it."""
        if self.escalating is None:
            return self.problem
        known = self.escalating.having_finished(made).as_given()
        return replace(self.problem, team=known.team, handed_on=known.handed_on)

    def _timed(self, problem: Problem, made: Ints) -> Timed:
        analysts = self._reviewer_of[made]
        real = self._said("minutes")
        real[problem.done.cases] = problem.done.minutes
        if self.plan.schedule is not None and problem.scenario.bundle:
            real[problem.bundle_keys != ""] = np.nan  # Their usual time depends on their order.
        as_planned = replace(problem, done=Done()) if len(problem.done.cases) else problem
        real, planned = real[made], as_planned.minutes(analysts, made)
        # Queues and replans repeat the planned minutes where nobody gave the real ones.
        kept_time = analysts[np.abs(real - planned) > _ROUNDED_MINUTES]
        timed = ~np.isnan(real) & np.isin(analysts, kept_time)
        return Timed.at(
            self.time,
            self.cases[made[timed]],
            analyst=analysts[timed],
            minutes=real[timed],
            planned_minutes=planned[timed],
            speed=problem.team.speed[analysts[timed]],
        )

    def _said(self, column: str) -> Floats:
        values = np.full(len(self.cases), np.nan)
        values[self.said.index] = self.said[column]
        return values

    @cached_property
    def _listed(self) -> Bools:
        """A replan or the next day's run was told that it was done."""
        listed = np.zeros(len(self.cases), dtype=bool)
        listed[self.problem.done.cases] = True
        if self.handed_over is not None:
            listed |= among(self.problem.cases.ids, self.handed_over.index)
        return listed

    @cached_property
    def _reviewer_of(self) -> Ints:
        """Whoever such a list named, or else the outcomes, or else the plan."""
        roster, done = self.run.day.roster, self.problem.done
        if len(roster.shifts) == 1:
            return np.zeros(len(self.cases), dtype=np.intp)
        named = np.full(len(self.cases), NOBODY)
        sources = [self.said["analyst"]]
        if self.handed_over is not None:
            sources.append(_by_position(self.handed_over, self.problem.cases.ids))
        for names in map(pd.Series.dropna, sources):
            named[names.index] = roster.positions(names)
        named[done.cases] = done.analysts
        return self._senior_instead_of(np.where(named == NOBODY, self.plan.analyst_of, named))


@dataclass(frozen=True)
class Record:
    """What the runs and the reports add up to. Each array is over the period's cases."""

    period: Period
    reports: Reports

    @cached_property
    def days(self) -> Sequence[WorkedDay]:
        period = self.period
        escalating = days_with_escalations(period, self.reports.escalated)
        return [
            WorkedDay(
                run,
                time,
                cases,
                _by_position(self.reports.work, run.day.cases.ids),
                period.successor(run),
                next(escalating),
            )
            for run, time, cases in zip(period.runs, period.times, period.positions, strict=True)
        ]

    @cached_property
    def ends_on(self) -> Ints:
        """The position of the run on which each case counts. Of several as sure, the last."""
        surest = np.zeros(len(self.period.ids), dtype=np.intp)
        for position, day in enumerate(self.days):
            claim = day.claim * len(self.days) + position
            surest[day.cases] = np.maximum(surest[day.cases], claim)
        return surest % len(self.days)

    @cached_property
    def reading(self) -> Reading:
        size = len(self.period.ids)
        dates, risk, chosen = np.full(size, NO_DATE), np.zeros(size), np.zeros(size, dtype=bool)
        for day, cases in zip(self.days, self.period.cases, strict=True):
            dates[day.cases] = NO_DATE if cases.dates is None else cases.dates
            risk[day.cases] = cases.risk
            chosen[day.cases] |= day.plan.is_reviewed | (day.stated == 1)
        dated = None if np.isnat(dates).any() else dates
        return self.reports.read(Subjects(self.period.ids, dated, risk, chosen))

    @cached_property
    def log(self) -> Log:
        labels = self.reading.labels
        known = np.flatnonzero(~np.isnan(labels.label))
        came = np.where(np.isnat(labels.date), self.reports.as_of, labels.date)
        time = np.fmax(came.astype("datetime64[s]"), self.period.times[self.ends_on])
        chance = self.chances.of_each
        return self._work.appended(
            Labelled(
                known,
                time[known],
                labels.label[known],
                chance[known],
                labels.final[known],
                self.reading.classes[known],
            )
        )

    @cached_property
    def chances(self) -> LabelChances:
        labels, assessed = self.reading.labels, self._work.events(Assessed)
        drawn, audit = np.zeros(len(labels.label), dtype=bool), np.zeros(len(labels.label))
        drawn[assessed.case], audit[assessed.case] = assessed.drawn, assessed.audit_chance
        chosen, known = self.reading.cases.chosen, ~np.isnan(labels.label)
        mature = self.reading.mature
        return LabelChances(self.ends_on, chosen, drawn, audit, known, labels.fair, mature)

    @cached_property
    def stops(self) -> Stops:
        work, size = self.log.whole_queues, len(self.period.ids)
        reach, assumed_loss = np.zeros(size), np.full(size, np.nan)
        for day in self.days:
            made = work.where(work.is_review & (work.time == day.time))
            problem, cases = day.problem, day.cases.searchsorted(made.case)
            analysts = day.run.day.roster.positions(self.period.analysts)[made.analyst]
            caught = problem.team.reviewer(analysts, cases).catch_rate
            left = 1.0 if problem.aging is None else problem.aging.share_left()[cases]
            reach[made.case] = caught * left
            costs = problem.costs.knowing(self.reading.classes[day.cases])
            stopped = caught * pick(costs.effectiveness, cases)
            assumed_loss[made.case] = pick(costs.miss, cases) * (1 - stopped)
        return Stops(reach, assumed_loss, self.reading.losses)

    @property
    def reports_favour_positives(self) -> bool:
        """Whether some reviews went unreported, while others count for having been positive."""
        stated = np.zeros(len(self.period.ids), dtype=bool)
        for day in self.days:
            stated[day.cases] |= day.stated == 1
        made = self._work.events(Finished).case
        doubtful = (self.reading.vouched_for_being_positive & ~stated)[made]
        return bool(doubtful.any() and len(self._work.events(Unreported)))

    @cached_property
    def _work(self) -> Log:
        period = self.period
        seen, worth = np.zeros((2, len(period.ids)), dtype=bool)
        batches: list[Events] = []
        for position, day in enumerate(self.days):
            batches.append(Arrived.at(day.time, day.cases[~seen[day.cases]]))
            seen[day.cases] = True
            worth[day.cases] |= day.worth_a_review
            ends, is_last = self.ends_on[day.cases] == position, day.time == period.times[-1]
            analysts = np.array([*map(period.analysts.index, day.run.day.roster.names), NOBODY])
            vouched = self.reading.vouched[day.cases] | (self.reports.all_done & ~day.passed_up)
            for batch in day.events(ends, vouched, is_last=bool(is_last)):
                if isinstance(batch, Decided | Unreported | Finished | Escalated | Timed):
                    batch = replace(batch, analyst=analysts[batch.analyst])
                elif isinstance(batch, Expired):
                    batch = replace(batch, wanted=worth[batch.case])
                batches.append(batch)
        return Log(
            period.runs[-1].policy,
            period.ids,
            period.analysts,
            tuple(batches),
            classes=period.scenario.class_names,
        )


def _by_position(rows: Rows, ids: pd.Index) -> Rows:
    """The rows whose id is among `ids`, indexed by where it stands there."""
    positions = ids.get_indexer(rows.index) if len(rows) else np.zeros(0, dtype=np.intp)
    return rows.set_axis(positions)[positions >= 0]

"""What a threshold would have done by the clock, with no more work than the team did."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.escalation import Escalations
from planner.core.evaluation import Evaluation
from planner.core.limit import TOLERANCE
from planner.core.problem import Done
from planner.policies.choice import Chosen
from planner.replay.day import Spent
from planner.replay.log import Action, Decided, Expired, Finished, Held, Log
from planner.runs.timed import on_arrivals, timed_day
from planner.runs.worked.events import Record, WorkedDay
from planner.scheduling.timed import spent


def replayed_by_clock(chosen: Chosen, record: Record, work: Action) -> Log:
    """Each day is worked from its start, after the baseline's own reviews of the days before."""
    period = record.period
    log, is_closed = Log(chosen.name, period.ids, period.analysts), np.zeros(len(period.ids), bool)
    earlier: list[Spent] = []
    for worked in record.days:
        own = np.flatnonzero(~is_closed[worked.cases])
        day, cases, time = worked.run.day, worked.cases[own], worked.time
        now = None if len(worked.problem.done.cases) else day.now
        day = replace(
            day, cases=day.cases.take(own), now=now, spent=earlier, escalations=Escalations()
        )
        made = on_arrivals(chosen, timed_day(day))
        reviewed = _within_the_work(made, cases, worked, work, period.analysts)
        # An undone review costs an expiry only where it cost the team one.
        undone, was_lost = made.plan.is_reviewed & ~reviewed, work.case[work.is_expiry]
        lost = np.union1d(made.expired, np.flatnonzero(undone & np.isin(cases, was_lost)))
        is_closed[cases[~undone]] = is_closed[cases[lost]] = True
        earlier = [*earlier, *spent(made, np.flatnonzero(reviewed))]
        events = (
            Decided.of(made, made.plan.blocked, cases, time),
            Finished.of(made, reviewed, cases, time),
            Held.at(
                time,
                cases[lost],
                due=np.full(len(lost), time),
                chance=np.ones(len(lost)),
                probability=made.problem.probability[lost],
                **made.expiring(lost)._asdict(),
            ),
            Expired.at(time, cases[lost], wanted=np.ones(len(lost), dtype=bool)),
        )
        log = log.extended(Log(chosen.name, period.ids, day.roster.names, events))
    return log


def _within_the_work(
    made: Evaluation, cases: Ints, worked: WorkedDay, work: Action, analysts: Sequence[str]
) -> Bools:
    """Whoever left reviews undone gives the baseline only the minutes that they gave.

    The reviews that the team made too come first, and then the earliest.
    """
    plan, reviewed = made.plan, made.plan.is_reviewed.copy()
    assert plan.schedule is not None
    work = work.where(work.is_review & (work.time == worked.time))
    work = work.where(np.isin(work.case, worked.cases))
    done, by = worked.cases.searchsorted(work.case), worked.run.day.roster.positions(analysts)
    by = by[work.analyst]
    minutes = replace(worked.problem, done=Done()).minutes(by, done)
    order = np.lexsort((plan.schedule.start, ~np.isin(cases, work.case)))
    for analyst in set(np.delete(worked.plan.analyst_of, done).tolist()) - {NOBODY}:
        own = order[plan.analyst_of[order] == analyst]
        given = minutes[by == analyst].sum() * (1 + TOLERANCE)
        reviewed[own] = made.minutes_by_case[own].cumsum() <= given
    return reviewed

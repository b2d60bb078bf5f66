"""What the thresholds in use would have done on the same days, with the same people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.commands.plan.saved import SavedRun
from planner.core.cases import Cases
from planner.core.problem import Problem
from planner.policies.audit import under_audit
from planner.policies.backlog import with_mandates_that_fit
from planner.policies.simple import Threshold, thresholds_in_use
from planner.replay.day import open_on


def rules_in_use(runs: Sequence[SavedRun]) -> dict[str, pd.DataFrame]:
    """For each threshold, the payoffs of the cases that it would have acted on, by id."""
    scores = np.concatenate([run.day.cases.score for run in runs])
    thresholds = thresholds_in_use(runs[-1].day.scenario, scores)
    return {name: _acts(runs, threshold) for name, threshold in thresholds.items()}


def _acts(runs: Sequence[SavedRun], threshold: float) -> pd.DataFrame:
    """With a backlog, the rule has its own: what the plan finished may still be open to it."""
    acts: list[pd.DataFrame] = []
    waiting: Cases | None = None
    for run in runs:
        cases = _with_backlog(run, waiting)
        if acts:
            cases = cases.take(np.flatnonzero(~cases.ids.isin(pd.concat(acts).index)))
        made = under_audit(_problem(run, cases))(Threshold(threshold))
        acted = made.plan.is_acted_on
        acts.append(pd.DataFrame(made.payoffs._asdict(), index=cases.ids)[acted])
        waiting = cases.take(np.flatnonzero(~acted))
    return pd.concat(acts)


def _with_backlog(run: SavedRun, waiting: Cases | None) -> Cases:
    day = run.day
    if not (waiting and day.scenario.backlog and day.date):
        return day.cases
    if waiting.dates is None or waiting.columns.keys() != day.cases.columns.keys():
        return day.cases
    waiting = waiting.take(np.flatnonzero(~waiting.ids.isin(day.cases.ids)))
    return Cases.joined([day.cases, waiting.take(open_on(day.date, waiting, day.scenario))])


def _problem(run: SavedRun, cases: Cases) -> Problem:
    """The whole day. An analyst who left part of the way through gives the time that they gave."""
    day, done = run.day, run.evaluation.problem.done
    away = {place for place, shift in enumerate(day.roster.shifts) if not shift.present}
    left_early = away & set(done.analysts.tolist())
    absent = tuple(day.roster.names[place] for place in away - left_early if day.roster.is_named)
    problem = replace(day, cases=cases, absent=absent).as_given()
    # Only the number and the time of their reviews are wanted, whichever cases those were.
    worked = replace(done, cases=np.zeros_like(done.cases))
    limits = (
        replace(limit, upper=worked.use_of(limit))
        if limit.analyst in left_early and len(cases)
        else replace(limit, upper=run.in_force(limit))
        for limit in problem.limits
    )
    return with_mandates_that_fit(replace(problem, limits=tuple(limits)))

"""What one day leaves open for the next."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.core import defaults
from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.backlog import working_days_after
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.findings import Findings
from planner.core.problem import Problem, Queued
from planner.core.reported import Listing
from planner.core.scenario import Scenario
from planner.studies.day import open_on
from planner.studies.plan import Run
from planner.studies.plan.saved import SavedRun


def next_day(earlier: SavedRun, scenario: Scenario, today: datetime.date | None) -> datetime.date:
    """`today` if it is known, and else the first working day after the earlier run's."""
    then = earlier.day.date
    if today is None:
        return next(working_days_after(then, scenario), then) if then else datetime.date.today()
    if then is not None and today <= then:
        raise InputError(
            f"{earlier.source} planned {then}, so it cannot be carried into {today}. "
            "Carry it into a later day, or change the same day's plan with `planner replan`."
        )
    return today


def unseen(cases: Cases, earlier: SavedRun) -> Cases:
    """One file may hold every day so far. The earlier run knows what became of its part."""
    known, then = earlier.day.cases, earlier.day.date
    if cases.dates is None or then is None or not len(known):
        return cases
    is_old = cases.dates <= np.datetime64(then)
    is_known = is_old & cases.ids.isin(known.ids)
    if is_known.sum() < len(known):
        return cases
    return cases.take(np.flatnonzero(~is_known & (cases.dates >= np.datetime64(then))))


@dataclass(frozen=True)
class Carry:
    earlier: SavedRun
    cases: Cases
    """The earlier run's, read for today's scenario, with their dates."""
    finished: Listing | None
    scenario: Scenario
    today: datetime.date

    @cached_property
    def unfinished(self) -> Bools:
        return self.earlier.evaluation.plan.is_reviewed & ~self._closed

    @cached_property
    def open_cases(self) -> Ints:
        if self.scenario.backlog is None:
            return np.flatnonzero(self._could_carry)
        alive = open_on(self.today, self.cases, self.scenario)
        return alive[self._could_carry[alive]]

    def with_their_analysts(self, problem: Problem) -> Problem:
        """Unfinished reviews stay where they were, as far as a replan would keep them."""
        cases = self.open_cases[self.unfinished[self.open_cases]]
        if not len(cases):
            return problem
        analyst_of = np.full(len(problem), NOBODY)
        today = problem.cases.ids.get_indexer(self.cases.ids[cases])
        analyst_of[today] = self.earlier.analysts_in(problem.team.roster)[cases]
        return replace(problem, queued=Queued(analyst_of, defaults.STABILITY))

    def findings(self, run: Run) -> Findings:
        found, queued, now = run.findings(), run.problem.queued, run.evaluation.plan
        carried = int(self.unfinished[self.open_cases].sum())
        stays = queued is not None and now.analyst_of == queued.analyst_of
        counts = {
            "cases": len(self.open_cases),
            "unfinished": carried,
            "kept_with_analyst": int(np.count_nonzero(now.is_reviewed & stays)),
            "expired": int(np.count_nonzero(self._could_carry)) - len(self.open_cases),
            "expired_unfinished": int(self.unfinished.sum()) - carried,
        }
        warnings = [*found.summary["warnings"], *self._warnings()]
        return replace(found, summary=found.summary | {"carry": counts, "warnings": warnings})

    @property
    def handed_over(self) -> pd.Series | None:
        """The analyst, where one is named, of each id that --done listed."""
        if (finished := self.finished) is None:
            return None
        names = pd.array([*self.earlier.day.roster.names, None], dtype="str")
        return pd.Series(names[finished.analysts], self.cases.ids[finished.cases])

    def _warnings(self) -> Iterator[str]:
        if self.finished is None and self.unfinished.any():
            yield (
                f"Without --done, all {self.unfinished.sum():,} open reviews of "
                f"{self.earlier.source} count as unfinished."
            )
        lapsed = self._mandatory & ~self._closed
        lapsed[self.open_cases] = False
        if lapsed.any():
            yield (
                f"Mandatory cases have expired unreviewed: {lapsed.sum():,}, such as "
                f"{self.cases.ids[int(lapsed.argmax())]!r}."
            )

    @cached_property
    def _could_carry(self) -> Bools:
        """Without a backlog, only what the plan or a rule wanted reviewed."""
        if self.scenario.backlog is None:
            return self.unfinished | (self._mandatory & ~self._closed)
        return ~self._closed

    @cached_property
    def _mandatory(self) -> Bools:
        problem = self.earlier.evaluation.problem
        mandatory = problem.counted_by(problem.mandates)
        return mandatory if problem.postponed is None else mandatory | problem.postponed

    @cached_property
    def _closed(self) -> Bools:
        evaluation = self.earlier.evaluation
        closed = evaluation.plan.blocked.copy()
        closed[evaluation.problem.done.cases] = True
        if self.finished is not None:
            closed[self.finished.cases] = True
        return closed

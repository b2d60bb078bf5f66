"""Decide past days under every policy, as each day would have been decided at the time."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.calibration import Calibration
from planner.commands.backtest.acts import Acts, Workday
from planner.commands.plan.study import plan_day
from planner.core.arrays import Bools, Ints
from planner.core.cases import Cases
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.core.scenario import Scenario
from planner.policies.backlog import with_mandates_that_fit
from planner.policies.simple import SimplePolicies, thresholds_in_use
from planner.replay.day import Day, open_on
from planner.replay.holdout import Holdout
from planner.solver.model import Settings

OPTIMAL, TUNED, HINDSIGHT = "optimal", "tuned_threshold", "hindsight"

DAYS_IN_A_CHUNK = 5


class Morning(NamedTuple):
    """A day, and all that had been learned by then."""

    position: int
    calibration: Calibration | None
    tuned_threshold: float = np.inf


@dataclass(frozen=True)
class Replay:
    """It holds no labels. Wherever it takes or gives `cases`, they are positions in the history."""

    cases: Cases
    scenario: Scenario
    holdout: Holdout
    settings: Settings

    @property
    def chunk_size(self) -> int:
        """A backlog ties each day to the one before, so its days cannot be shared out."""
        return sys.maxsize if self.scenario.backlog else DAYS_IN_A_CHUNK

    def workdays(self, mornings: Sequence[Morning]) -> Iterator[dict[str, Workday]]:
        """Each day under every policy that could have been run at the time."""
        in_use = thresholds_in_use(self.scenario, self.cases.score)
        yesterday: dict[str, Workday] = {}
        for morning in mornings:
            cases = self.open_cases(morning, yesterday.get(OPTIMAL))
            run = plan_day(self._day_with_outlook(morning, cases), self.settings)
            today = {OPTIMAL: self.workday(morning, cases, run.evaluation, gap=run.optimum.gap)}
            cut_offs = {TUNED: morning.tuned_threshold, **in_use}
            for name in (TUNED, *run.baselines):
                own = self.open_cases(morning, yesterday.get(name))
                shared = np.array_equal(own, cases)
                simple = run.policies if shared else SimplePolicies(self.problem(morning, own))
                if name in cut_offs:
                    made = simple.threshold(cut_offs[name])
                else:
                    made = run.baselines[name] if shared else simple.by_name[name]()
                today[name] = self.workday(morning, own, made, cut_offs.get(name, np.inf))
            yield today
            yesterday = today

    def open_cases(self, morning: Morning, yesterday: Workday | None) -> Ints:
        arrivals = self.holdout.days[morning.position].cases
        if yesterday is None or not len(yesterday.carried):
            return arrivals
        return np.sort(np.concatenate([yesterday.carried, arrivals]))

    def problem(self, morning: Morning, cases: Ints) -> Problem:
        """As a policy that looks no further than today meets it."""
        return with_mandates_that_fit(self._day(morning, cases).as_given())

    def workday(
        self,
        morning: Morning,
        cases: Ints,
        made: Evaluation,
        cut_off: float = np.inf,
        gap: float | None = None,
    ) -> Workday:
        problem = made.problem
        waits = self._open_next(morning, problem) & ~made.plan.is_acted_on
        alerts = problem.required | (problem.cases.score >= cut_off)
        if problem.postponed is not None:
            alerts |= problem.postponed
        acts = Acts.of(made, cases, morning.position)
        return Workday(acts, cases[waits], made.overflow(alerts & ~waits), made.shortfall, gap)

    def _open_next(self, morning: Morning, problem: Problem) -> Bools:
        """Which of today's cases have not expired by the next day of the history."""
        still_open = np.zeros(len(problem), dtype=bool)
        if problem.aging is None:
            return still_open
        later = self.holdout.days[morning.position + 1 :]
        if not (later and later[0].date):
            return problem.aging.days_left > 0
        still_open[open_on(later[0].date, problem.cases, self.scenario)] = True
        return still_open

    def _day(self, morning: Morning, cases: Ints) -> Day:
        date = self.holdout.days[morning.position].date
        return Day(self.cases.take(cases), self.scenario, date, calibration=morning.calibration)

    def _day_with_outlook(self, morning: Morning, cases: Ints) -> Day:
        day = self._day(morning, cases)
        if self.scenario.backlog is None:
            return day
        return replace(day, earlier=self.cases.take(self.holdout.cases_of(range(morning.position))))

"""It is noon and things have changed: plan what is still open, and say what moved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.findings import Findings
from planner.core.limit import Limit
from planner.core.plan import Sample
from planner.core.problem import Done, Problem, Queued
from planner.core.work import Listing
from planner.policies.optimal import Optimum
from planner.policies.recommended import recommended
from planner.policies.steady import steady
from planner.solver.model import Settings
from planner.studies.day import Day
from planner.studies.plan import Run, plan_day
from planner.studies.plan.decisions import REASONS
from planner.studies.plan.saved import SavedRun


@dataclass(frozen=True)
class TimeLeft:
    share: float | None
    """Of everyone's day."""
    minutes: Mapping[str, float]
    """By analyst. It comes before the share."""


@dataclass(frozen=True)
class Replan:
    earlier: SavedRun
    day: Day
    """With any arrivals, absences and changes to the scenario."""
    finished: Listing | None
    left: TimeLeft
    stability: float

    def run(self, settings: Settings) -> Run:
        return plan_day(self.day, settings, prepare=self._at_noon, decide=self._decide)

    def findings(self, run: Run) -> Findings:
        found, evaluation = run.findings(), run.evaluation
        changes = self._changes(run, found.tables["decisions"])
        done_saving = float(evaluation.expected_savings[run.problem.done.cases].sum())
        open_saving = evaluation.expected_saving - done_saving
        was_open = self._was_open(run.problem)
        stays = was_open & (evaluation.plan.analyst_of == self._queued_with)
        summary = found.summary | {
            "moved": int(np.count_nonzero(was_open & self._is_present(self._queued_with) & ~stays)),
            "kept": int(stays.sum()),
            "open_before": int(was_open.sum()),
            "changes": changes["change"].value_counts(sort=False).to_dict(),
            "done": len(run.problem.done.cases),
            "arrivals": len(run.problem) - len(self._positions),
            "done_saving": done_saving,
            "open_saving": open_saving,
            "stability": self.stability,
            "stability_cost": run.optimum.given_up,
            "revision": self.earlier.revision + 1,
            "first_run": self.earlier.first_run,
        }
        return Findings(summary, {**found.tables, "changes": changes}, found.exhibits)

    def _at_noon(self, problem: Problem) -> Problem:
        problem = replace(problem, done=self._done(problem))
        queued = np.where(self._was_open(problem), self._queued_with, NOBODY)
        return replace(problem, limits=self._limits(problem), queued=Queued(queued, self.stability))

    def _decide(self, problem: Problem, settings: Settings) -> Optimum:
        """An audit sample that has been drawn stays in the queue, and is not drawn again."""
        if (sample := self.earlier.evaluation.plan.sample) is None:
            return recommended(problem, settings)
        drawn = self._today(sample.drawn, False)
        keep = Limit("audit sample", lower=float(drawn.sum()), counts=drawn, kind="rule")
        optimum = steady(replace(problem, limits=(*problem.limits, keep)), settings)
        if optimum.evaluation.shortfall:
            optimum = steady(problem, settings)
        plan, before = optimum.evaluation.plan, self._today(sample.inclusion, 0.0)
        planned = plan.is_reviewed & ~drawn
        inclusion = np.where(planned, 1.0, np.where((before == 1) & ~drawn, 0.0, before))
        plan = replace(plan, sample=Sample(drawn & plan.is_reviewed, inclusion))
        solution = replace(optimum.solution, prices=optimum.solution.prices[: len(problem.limits)])
        return replace(optimum, evaluation=Evaluation(problem, plan), solution=solution)

    @cached_property
    def _positions(self) -> Ints:
        """Of the earlier run's cases among today's."""
        if self.day.cases is self.earlier.day.cases:
            return np.arange(len(self.day.cases))
        return self.day.cases.ids.get_indexer(self.earlier.day.cases.ids)

    def _today(self, earlier: np.ndarray, for_arrivals: float) -> np.ndarray:
        values = np.full(len(self.day.cases), for_arrivals, dtype=earlier.dtype)
        values[self._positions] = earlier
        return values

    @cached_property
    def _queued_with(self) -> Ints:
        """Each case's analyst in the earlier run, as a position in today's roster."""
        return self._today(self.earlier.analysts_in(self.day.roster), NOBODY)

    def _was_open(self, problem: Problem) -> Bools:
        was_open = self._today(self.earlier.evaluation.plan.is_reviewed, False)
        was_open[problem.done.cases] = False
        return was_open

    def _is_present(self, analysts: Ints) -> Bools:
        return np.array([*(shift.present for shift in self.day.roster.shifts), False])[analysts]

    def _done(self, problem: Problem) -> Done:
        """What the earlier run knew to be done, and what is reported now."""
        before, analyst_of = self.earlier.evaluation, self._queued_with.copy()
        taken = np.full(len(problem), np.nan)
        taken[self._positions[before.reviewed]] = before.minutes
        is_done = np.zeros(len(problem), dtype=bool)
        is_done[self._positions[before.problem.done.cases]] = True
        if (finished := self.finished) is not None:
            cases, named = finished.cases, finished.analysts != NOBODY
            taken[cases[named & (finished.analysts != analyst_of[cases])]] = np.nan
            analyst_of[cases[named]] = finished.analysts[named]
            taken[cases] = np.where(np.isnan(finished.minutes), taken[cases], finished.minutes)
            is_done[cases] = True
        cases = np.flatnonzero(is_done)
        analysts = analyst_of[cases] if self.day.roster.is_named else np.zeros_like(cases)
        if len(unowned := cases[analysts == NOBODY]):
            raise InputError(
                f"Case {problem.cases.ids[unowned[0]]!r} is done, but is in the queue of nobody on "
                "the roster. Say who reviewed it in an `analyst` column of the --done file. For "
                "someone who has gone, use --absent and leave them in the scenario."
            )
        usual = problem.minutes(analysts, cases)
        return Done(cases, analysts, np.where(np.isnan(taken[cases]), usual, taken[cases]))

    def _limits(self, problem: Problem) -> tuple[Limit, ...]:
        """The whole day's limits, cut to the work that is done plus the time that is left."""
        roster = problem.team.roster
        minutes = {roster.position(name, "--left"): n for name, n in self.left.minutes.items()}
        shortened = self.earlier.shortened_limits
        limits = []
        for limit in problem.limits:
            used, upper = problem.done.use_of(limit), limit.upper
            whose = 0 if not roster.is_named else limit.analyst
            if limit.kind == "rule":
                pass
            elif limit.unit == "minutes" and whose in minutes:
                upper = used + minutes.pop(whose)
            elif self.left.share is not None:
                upper = min(upper, used + self.left.share * upper)
            else:
                upper = shortened.get((limit.name, limit.upper), upper)
            limits.append(replace(limit, upper=upper))
        for analyst in minutes:
            raise InputError(
                f"--left: {roster.names[analyst]!r} has no limit in minutes today. "
                "Give a share of the day, as in --left 50%."
            )
        return tuple(limits)

    def _changes(self, run: Run, decisions: pd.DataFrame) -> pd.DataFrame:
        problem, now = run.problem, run.evaluation.plan.analyst_of
        was_open = self._was_open(problem)
        is_open = run.evaluation.plan.is_reviewed.copy()
        is_open[problem.done.cases] = False
        cases = np.flatnonzero(np.where(was_open, now != self._queued_with, is_open))
        had, has = was_open[cases], is_open[cases]
        is_new = ~self._today(np.ones(len(self._positions), dtype=bool), False)[cases]
        away = had & ~self._is_present(self._queued_with[cases])
        decided = decisions.set_index(problem.cases.id_column).loc[problem.cases.ids[cases]]
        why_not = decided["reason"].map(REASONS).to_numpy(dtype=str)
        reason = np.select(
            [away & has, away, had & has, had, is_new],
            [
                "Its analyst is away.",
                np.char.add("Its analyst is away. ", why_not),
                "Moving it makes room for work that saves more.",
                why_not,
                "It has just arrived.",
            ],
            "There is room for it now.",
        )
        earlier_names = np.array([*self.earlier.day.roster.names, None])
        return pd.DataFrame(
            {
                problem.cases.id_column: problem.cases.ids[cases],
                "change": np.select([had & has, had], ["reassigned", "dropped"], "added"),
                "from": earlier_names[
                    self._today(self.earlier.evaluation.plan.analyst_of, NOBODY)[cases]
                ],
                "to": decided["analyst"].array,
                "reason": reason,
            }
        )

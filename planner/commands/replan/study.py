"""Plan the rest of a day around the work that is done and the queues as they stand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from planner.commands.loading import with_policy_columns
from planner.commands.plan.study import Run, plan_day
from planner.commands.plan.timed import plan_timed, shown
from planner.commands.replan.result import ReplanResult
from planner.commands.replan.time_left import TimeLeft
from planner.core.arrays import NOBODY
from planner.core.errors import parameter, quoted
from planner.core.escalation import repooled
from planner.core.plan import Plan
from planner.core.problem import Problem, Queued
from planner.core.reported import Listing
from planner.core.times import as_seconds
from planner.policies.audit import with_sample_kept
from planner.policies.choice import Chosen
from planner.policies.issued import Continued, EarlierChoice, bounded, issued
from planner.policies.optimal import Optimum
from planner.policies.recommended import recommended
from planner.policies.steady import steady
from planner.replay.day import Day
from planner.runs.differences import Changes
from planner.runs.resumed import UNRECORDED, ResumedDay
from planner.runs.saved import SavedRun
from planner.solver.model import Settings


@dataclass(frozen=True)
class Replan:
    earlier: SavedRun
    day: Day
    """With any arrivals, absences and changes to the scenario."""
    finished: Listing | None
    left: TimeLeft
    stability: float
    chosen: Chosen
    is_news: bool
    """Whether the cases, the scenario or the policy differ from the earlier run's."""
    knows_the_time: bool = False

    def run(self, settings: Settings) -> Run:
        day = self._resumed.day.having_finished(self._resumed.is_done)
        day = with_policy_columns(day, self.chosen)
        if day.scenario.deadline:
            then = self._resumed.timed_plan(day.now if self.knows_the_time else None)
            day = self._at_the_time_shown(day, then)
            return plan_timed(day, settings, self._at_noon, then, self.chosen)
        return plan_day(day, settings, prepare=self._at_noon, decide=self._decide)

    def result(self, settings: Settings) -> ReplanResult:
        resumed = self._resumed
        run = self.run(settings).with_holdout(resumed.withheld)
        planned = run.result(None if self.chosen.is_optimal else self.chosen)
        changes, done = Changes(resumed, run.evaluation), run.problem.done
        done_saving = float(run.evaluation.expected_savings[done.cases].sum())
        warnings = [*planned.warnings, *self._warnings(run)]
        return ReplanResult(
            **vars(replace(planned, warnings=warnings, handed_over=self.earlier.handed_over)),
            open_before=int(resumed.is_open.sum()),
            kept=int(np.count_nonzero(resumed.is_open & ~changes.left_their_analyst)),
            moved=int(np.count_nonzero(changes.left_their_analyst & ~resumed.analyst_is_away)),
            change_counts=changes.counts,
            done=len(done.cases),
            arrivals=int(resumed.is_new.sum()),
            done_saving=done_saving,
            open_saving=run.evaluation.expected_saving - done_saving,
            stability=self.stability,
            stability_cost=run.optimum.given_up,
            replaces=self.earlier.lineage,
            changes=changes.table(planned._decisions),
        )

    @cached_property
    def _resumed(self) -> ResumedDay:
        return ResumedDay(self.earlier, self.day, self.finished).with_every_reviewer()

    def _at_the_time_shown(self, day: Day, then: Plan) -> Day:
        """Where nobody says what time it is, it is no earlier than done work or a new arrival."""
        if self.knows_the_time:
            return day
        resumed, signs = self._resumed, {}
        if then.schedule is not None:
            signs["the last of the done reviews was to end"] = then.schedule.end[resumed.is_done]
        if day.cases.times is not None:
            signs["the last of the new cases arrived"] = as_seconds(day.cases.times[resumed.is_new])
        moments = ((float(np.nan_to_num(of).max(initial=0)), sign) for sign, of in signs.items())
        last, sign = max(moments, default=(0.0, ""))
        if last <= (day.now or 0):
            return day
        time = shown(last, day.scenario.timezone)
        return replace(day, now=last).warning(
            f"Without {parameter('now')}, the time is taken to be {time}, when {sign}."
        )

    def _at_noon(self, problem: Problem) -> Problem:
        resumed = self._resumed
        queued = Queued(np.where(resumed.is_open, resumed.analyst_of, NOBODY), self.stability)
        problem = replace(problem, done=resumed.done(problem), queued=queued)
        return repooled(self.left.applied(problem, self.earlier))

    def _decide(self, problem: Problem, settings: Settings) -> Optimum:
        """An audit sample is drawn once a day."""
        audit, sample = problem.scenario.audit, self._resumed.sample
        policy, is_optimal = self.chosen.policy, self.chosen.is_optimal
        policy = policy if self.is_news else Continued(policy)
        if sample is None or not (audit and audit.share):
            return (recommended if is_optimal else partial(issued, policy))(problem, settings)
        plan = steady if is_optimal else partial(bounded, policy)
        return with_sample_kept(problem, sample, lambda rest: plan(rest, settings))

    def _warnings(self, run: Run) -> Iterator[str]:
        if isinstance(self.chosen.policy, EarlierChoice):
            yield (
                f"The policy {quoted(self.chosen.name)} is code, which a saved run does not hold. "
                "The cases that it chose are kept as far as they fit, and none is added. To run "
                f"it again, pass it as {parameter('policy')}."
            )
        stand_in = run.day.roster.positions([UNRECORDED])[0]
        if nameless := np.count_nonzero(run.problem.done.analysts == stand_in):
            yield (
                f"Nobody is named for {nameless:,} of the done reviews, which nobody had queued. "
                f"They stand under {quoted(UNRECORDED)} and take no analyst's time. To change "
                f"that, give the {parameter('done')} file an `analyst` column."
            )
        working = {shift.name for shift in run.day.roster.shifts if shift.role.cases != 0}
        on_shift = {shift.name for shift in self.earlier.day.roster.shifts if shift.present}
        if left := sorted(on_shift.intersection(run.day.roster.names) - working):
            yield (
                f"No longer working: {', '.join(left)}. What they have done stays under that "
                "name, and takes nobody else's time. If it should, say so with "
                f"{parameter('left')}."
            )
        if self.left.share is not None and all(row.kind == "rule" for row in run.problem.limits):
            yield (
                f"{parameter('left')} changes nothing, because the scenario sets no limit on the "
                "day's work."
            )

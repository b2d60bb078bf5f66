"""Plan the rest of a day around the work that is done and the queues as they stand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from planner.commands.plan.saved import SavedRun
from planner.commands.plan.study import Run, plan_day
from planner.commands.replan.changes import Changes
from planner.commands.replan.morning import UNRECORDED, Morning
from planner.commands.replan.time_left import TimeLeft
from planner.core.arrays import NOBODY
from planner.core.errors import parameter
from planner.core.findings import Findings
from planner.core.problem import Problem, Queued
from planner.core.reported import Listing
from planner.policies.audit import with_sample_kept
from planner.policies.optimal import Optimum
from planner.policies.recommended import recommended
from planner.policies.steady import steady
from planner.replay.day import Day
from planner.solver.model import Settings


@dataclass(frozen=True)
class Replan:
    earlier: SavedRun
    day: Day
    """With any arrivals, absences and changes to the scenario."""
    finished: Listing | None
    left: TimeLeft
    stability: float

    def run(self, settings: Settings) -> Run:
        return plan_day(self._morning.day, settings, prepare=self._at_noon, decide=self._decide)

    def findings(self, run: Run) -> Findings:
        found, done = run.findings(), run.problem.done
        changes = Changes(self._morning, run.evaluation)
        done_saving = float(run.evaluation.expected_savings[done.cases].sum())
        summary = found.summary | changes.summary()
        summary |= {
            "done": len(done.cases),
            "arrivals": int(self._morning.is_new.sum()),
            "done_saving": done_saving,
            "open_saving": run.evaluation.expected_saving - done_saving,
            "stability": self.stability,
            "stability_cost": run.optimum.given_up,
            "replaces": list(self.earlier.lineage),
            "warnings": [*summary["warnings"], *self._warnings(run)],
        }
        tables = {**found.tables, "changes": changes.table(found.tables["decisions"])}
        return Findings(summary, tables, found.exhibits)

    @cached_property
    def _morning(self) -> Morning:
        return Morning(self.earlier, self.day, self.finished).with_every_reviewer()

    def _at_noon(self, problem: Problem) -> Problem:
        morning = self._morning
        queued = Queued(np.where(morning.is_open, morning.analyst_of, NOBODY), self.stability)
        problem = replace(problem, done=morning.done(problem), queued=queued)
        return self.left.applied(problem, self.earlier)

    def _decide(self, problem: Problem, settings: Settings) -> Optimum:
        """An audit sample is drawn once a day."""
        audit, sample = problem.scenario.audit, self._morning.sample
        if sample is None or not (audit and audit.share):
            return recommended(problem, settings)
        return with_sample_kept(problem, sample, partial(steady, settings=settings))

    def _warnings(self, run: Run) -> Iterator[str]:
        stand_in = run.day.roster.positions([UNRECORDED])[0]
        if nameless := np.count_nonzero(run.problem.done.analysts == stand_in):
            yield (
                f"Nobody is named for {nameless:,} of the done reviews, which nobody had queued. "
                f"They stand under {UNRECORDED!r} and take no analyst's time. To change that, "
                f"give the {parameter('done')} file an `analyst` column."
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

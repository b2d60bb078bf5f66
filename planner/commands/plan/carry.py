"""What one day leaves open for the next."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.commands.plan.result import CarriedIn, PlanResult
from planner.core import defaults
from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.cases import Cases
from planner.core.errors import parameter
from planner.core.escalation import Escalations
from planner.core.problem import Problem, Queued
from planner.core.reported import Listing
from planner.core.scenario import Scenario
from planner.core.times import day_number
from planner.core.timetable import Timetable
from planner.intake.sorting import Sorted, mandatory
from planner.live.stream import Stream
from planner.replay.day import Spent, open_on
from planner.runs.saved import SavedRun
from planner.scheduling.timed import spent


@dataclass(frozen=True)
class Carry:
    earlier: SavedRun
    cases: Cases
    """The earlier run's, read for today's scenario, with their dates."""
    finished: Listing | None
    scenario: Scenario
    today: datetime.date
    escalations: Escalations

    @cached_property
    def unfinished(self) -> Bools:
        return self.earlier.evaluation.plan.is_reviewed & ~self._closed

    @cached_property
    def open_cases(self) -> Ints:
        if self.scenario.deadline and len(self.cases):
            no_chance = np.zeros((1, len(self.scenario.class_names)))
            stream = Stream.of(self.cases, Timetable(self.scenario), no_chance)
            midnight = stream.timetable.instant(day_number(self.today))
            alive = np.sort(stream.case[stream.due > midnight])
            return alive[self._could_carry[alive]]
        if self.scenario.backlog is None:
            return np.flatnonzero(self._could_carry)
        alive = open_on(self.today, self.cases, self.scenario)
        alive = (
            np.union1d(alive, np.flatnonzero(self._escalated)) if self._escalated.any() else alive
        )
        return alive[self._could_carry[alive]]

    @property
    def carried_ids(self) -> pd.Index:
        return self.cases.ids[self.open_cases]

    @property
    def done_ids(self) -> pd.Index:
        return self.cases.ids[self._done]

    @property
    def spent(self) -> list[Spent]:
        """The reviews that are done, in shifts that can reach into today."""
        if not (self.scenario.deadline and self.earlier.evaluation.plan.schedule):
            return []
        made = [
            *self.earlier.day.spent,
            *spent(self.earlier.evaluation, np.flatnonzero(self._done)),
        ]
        return [each for each in made if each.day >= day_number(self.today) - 1]

    def sorted(self) -> Sorted:
        expired = self._could_carry.copy()
        expired[self.open_cases] = False
        left_out = {
            "done": self._done,
            "blocked": self._closed & ~self._done & ~self._held_out,
            "held_out": self._held_out,
            "passed": ~self._closed & ~self._could_carry,
            "expired": expired,
        }
        return Sorted(self.cases, left_out, self._mandatory & ~self._done)

    def with_their_analysts(self, problem: Problem) -> Problem:
        """Unfinished reviews stay where they were, as far as a replan would keep them."""
        cases = self.open_cases[self.unfinished[self.open_cases]]
        if not len(cases):
            return problem
        analyst_of = np.full(len(problem), NOBODY)
        today = problem.cases.ids.get_indexer(self.cases.ids[cases])
        analyst_of[today] = self.earlier.analysts_in(problem.team.roster)[cases]
        return replace(problem, queued=Queued(analyst_of, defaults.STABILITY))

    def added_to(self, result: PlanResult) -> PlanResult:
        """With what was carried in."""
        queued, now = result.evaluation.problem.queued, result.evaluation.plan
        unfinished = int(self.unfinished[self.open_cases].sum())
        stays = queued is not None and now.analyst_of == queued.analyst_of
        carried = CarriedIn(
            cases=len(self.open_cases),
            unfinished=unfinished,
            kept_with_analyst=int(np.count_nonzero(now.is_reviewed & stays)),
            expired=int(np.count_nonzero(self._could_carry)) - len(self.open_cases),
            expired_unfinished=int(self.unfinished.sum()) - unfinished,
        )
        warnings = [*result.warnings, *self._warnings()]
        return replace(result, carry=carried, handed_over=self.handed_over, warnings=warnings)

    @property
    def handed_over(self) -> pd.Series | None:
        """The analyst, where one is named, of each id that `done` listed."""
        if (finished := self.finished) is None:
            return None
        names = pd.array([*self.earlier.day.roster.names, None], dtype="str")
        return pd.Series(names[finished.analysts], self.cases.ids[finished.cases])

    def _warnings(self) -> Iterator[str]:
        if self.finished is None and self.unfinished.any():
            yield (
                f"Without {parameter('done')}, all {self.unfinished.sum():,} open reviews of "
                f"{self.earlier.source} count as unfinished."
            )

    @cached_property
    def _could_carry(self) -> Bools:
        """Without a backlog, only what the plan or a rule wanted reviewed."""
        if self.scenario.backlog is None:
            return self.unfinished | (self._mandatory & ~self._closed)
        return ~self._closed

    @cached_property
    def _mandatory(self) -> Bools:
        """Under the earlier run's rules or today's."""
        then = self.earlier.day
        ruled = mandatory(then.cases, then.scenario) | mandatory(self.cases, self.scenario)
        return ruled | self._escalated

    @cached_property
    def _escalated(self) -> Bools:
        """These stay open until their role has reviewed them, past any backlog's days."""
        ids = self.escalations.steps["id"]
        return self.cases.ids.isin(ids) if len(ids) else np.zeros(len(self.cases), dtype=bool)

    @cached_property
    def _done(self) -> Bools:
        done = np.zeros(len(self.cases), dtype=bool)
        done[self.earlier.evaluation.problem.done.cases] = True
        if self.finished is not None:
            done[self.finished.cases] = True
        return done

    @cached_property
    def _closed(self) -> Bools:
        closed = self.earlier.evaluation.plan.blocked | self._held_out
        return self._done | (closed & ~self._escalated)

    @cached_property
    def _held_out(self) -> Bools:
        """Unless a rule has since come to require them."""
        return self.earlier.evaluation.plan.is_held_out & ~self._done & ~self._mandatory

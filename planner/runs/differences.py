"""Every difference between the earlier plan and the new one, with its reason."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.evaluation import Evaluation
from planner.runs.decisions import REASONS, Decisions
from planner.runs.resumed import ResumedDay


@dataclass(frozen=True)
class Changes:
    resumed: ResumedDay
    noon: Evaluation

    @property
    def counts(self) -> dict[str, int]:
        return {kind: int(cases.sum()) for kind, cases in self._kinds.items() if cases.any()}

    @property
    def left_their_analyst(self) -> Bools:
        return self._kinds["reassigned"] | self._kinds["dropped"]

    def table(self, decisions: Decisions) -> pd.DataFrame:
        """One row for each case whose decision has changed, by kind of change and then by id."""
        cases = np.concatenate([np.flatnonzero(cases) for cases in self._kinds.values()])
        problem = self.noon.problem
        names_then, names_now = (
            pd.array([*roster.names, None], dtype="str")
            for roster in (self.resumed.run.day.roster, problem.team.roster)
        )
        reasons = np.array(list(REASONS.values()))[decisions.reasons[cases]]
        return pd.DataFrame(
            {
                problem.cases.id_column: problem.cases.ids[cases],
                "change": np.repeat(list(self._kinds), [of.sum() for of in self._kinds.values()]),
                "from": names_then[self.resumed.analyst_then[cases]],
                "to": names_now[self.noon.plan.analyst_of[cases]],
                "reason": self._causes(cases) + reasons,
            }
        )

    @cached_property
    def _kinds(self) -> dict[str, Bools]:
        """No case is of two kinds."""
        resumed, plan = self.resumed, self.noon.plan
        was_open, is_open = resumed.is_open, plan.is_reviewed & ~resumed.is_done
        in_no_queue = ~was_open & ~plan.is_reviewed
        return {
            "reassigned": was_open & is_open & (plan.analyst_of != resumed.analyst_of),
            "dropped": was_open & ~is_open,
            "added": ~was_open & is_open,
            "blocked": in_no_queue & plan.blocked & ~resumed.blocked,
            "released": in_no_queue & ~plan.blocked & resumed.blocked,
        }

    def _causes(self, cases: Ints) -> np.ndarray:
        """What set each change off. The reason for the new decision follows it."""
        resumed, problem = self.resumed, self.noon.problem
        had = resumed.is_open[cases]
        handled = problem.team.handles.at(resumed.analyst_of[cases], cases)
        causes = {
            "It has just been escalated. ": resumed.was_escalated[cases],
            "It has just arrived. ": resumed.is_new[cases],
            "Its analyst is away. ": resumed.analyst_is_away[cases],
            "Its analyst no longer handles it. ": had & ~handled,
            "Its planned start has passed. ": had & self._is_overdue[cases],
            "Its analyst's queue no longer fits the day. ": had & self._is_overfull(cases),
            "Moving it makes room for other work. ": self._kinds["reassigned"][cases],
        }
        return np.select(list(causes.values()), list(causes), "")

    @property
    def _is_overdue(self) -> Bools:
        then, now = self.resumed.timed_plan(None).schedule, self.resumed.day.now
        if then is None or now is None:
            return np.zeros(len(self.noon.problem), dtype=bool)
        return then.start < now

    def _is_overfull(self, cases: Ints) -> Bools:
        """Whether each case's analyst would go over a limit, had nothing been changed."""
        resumed, problem = self.resumed, self.noon.problem
        queued = np.flatnonzero(resumed.is_open & (resumed.analyst_of != NOBODY))
        analysts = resumed.analyst_of[queued]
        minutes = problem.minutes(analysts, queued)
        over = {
            limit.analyst
            for limit in problem.limits
            if limit.kind == "capacity"
            and problem.done.use_of(limit) + limit.use(queued, analysts, minutes) > limit.allowed
        }
        return np.isin(resumed.analyst_of[cases], [who for who in over if who is not None]) | (
            None in over
        )

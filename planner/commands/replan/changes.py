"""Every difference between the earlier plan and the new one, with its reason."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from planner.commands.plan.decisions import REASONS
from planner.commands.replan.morning import Morning
from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.evaluation import Evaluation
from planner.core.summary import Summary


@dataclass(frozen=True)
class Changes:
    morning: Morning
    noon: Evaluation

    def summary(self) -> Summary:
        was_open, kinds = self.morning.is_open, self._kinds
        moved = kinds["reassigned"] | kinds["dropped"]
        return {
            "open_before": int(was_open.sum()),
            "kept": int(np.count_nonzero(was_open & ~moved)),
            "moved": int(np.count_nonzero(moved & ~self.morning.analyst_is_away)),
            "changes": {kind: int(cases.sum()) for kind, cases in kinds.items() if cases.any()},
        }

    def table(self, decisions: pd.DataFrame) -> pd.DataFrame:
        """One row for each case whose decision has changed, by kind of change and then by id."""
        cases = np.concatenate([np.flatnonzero(cases) for cases in self._kinds.values()])
        id_column, ids = self.noon.problem.cases.id_column, self.noon.problem.cases.ids[cases]
        decided = decisions[decisions[id_column].isin(ids)].set_index(id_column).loc[ids]
        earlier_names = pd.array([*self.morning.run.day.roster.names, None], dtype="str")
        reasons = self._causes(cases) + decided["reason"].map(REASONS).to_numpy(dtype=str)
        return pd.DataFrame(
            {
                id_column: ids,
                "change": np.repeat(list(self._kinds), [of.sum() for of in self._kinds.values()]),
                "from": earlier_names[self.morning.analyst_then[cases]],
                "to": decided["analyst"].array,
                "reason": reasons,
            }
        )

    @cached_property
    def _kinds(self) -> dict[str, Bools]:
        """No case is of two kinds."""
        morning, plan = self.morning, self.noon.plan
        was_open, is_open = morning.is_open, plan.is_reviewed & ~morning.is_done
        in_no_queue = ~was_open & ~plan.is_reviewed
        return {
            "reassigned": was_open & is_open & (plan.analyst_of != morning.analyst_of),
            "dropped": was_open & ~is_open,
            "added": ~was_open & is_open,
            "blocked": in_no_queue & plan.blocked & ~morning.blocked,
            "released": in_no_queue & ~plan.blocked & morning.blocked,
        }

    def _causes(self, cases: Ints) -> np.ndarray:
        """What set each change off. The reason for the new decision follows it."""
        morning, problem = self.morning, self.noon.problem
        had = morning.is_open[cases]
        handled = problem.team.handles.at(morning.analyst_of[cases], cases)
        causes = {
            "It has just arrived. ": morning.is_new[cases],
            "Its analyst is away. ": morning.analyst_is_away[cases],
            "Its analyst no longer handles it. ": had & ~handled,
            "Its analyst's queue no longer fits the day. ": had & self._is_overfull(cases),
            "Moving it makes room for other work. ": self._kinds["reassigned"][cases],
        }
        return np.select(list(causes.values()), list(causes), "")

    def _is_overfull(self, cases: Ints) -> Bools:
        """Whether each case's analyst would go over a limit, had nothing been changed."""
        morning, problem = self.morning, self.noon.problem
        queued = np.flatnonzero(morning.is_open & (morning.analyst_of != NOBODY))
        analysts = morning.analyst_of[queued]
        minutes = problem.minutes(analysts, queued)
        over = {
            limit.analyst
            for limit in problem.limits
            if limit.kind == "capacity"
            and problem.done.use_of(limit) + limit.use(queued, analysts, minutes) > limit.allowed
        }
        return np.isin(morning.analyst_of[cases], [who for who in over if who is not None]) | (
            None in over
        )

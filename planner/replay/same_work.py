"""Hold a baseline to the work that a team did, so that undone reviews favour neither."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from planner.core.arrays import Bools
from planner.core.limit import Limit
from planner.core.problem import Done, Problem
from planner.policies.audit import under_audit
from planner.policies.backlog import with_mandates_that_fit
from planner.policies.policy import Policy


@dataclass(frozen=True)
class SameWork:
    """Holds a baseline to the work that a team did on one day."""

    policy: Policy
    ids: pd.Index
    made: Done
    """Its cases are positions in `ids`."""
    short: set[int]
    """The analysts who give the baseline only the time or the cases that they gave."""

    def held(self, problem: Problem) -> Problem:
        """The reviews that both would have queued come first.

        Otherwise the same queue could win or lose by which part of it happened to be worked.
        """
        if not (self.short and len(problem)):
            return problem
        made = self.made
        here = problem.cases.ids.get_indexer(self.ids[made.cases])
        shared = (here >= 0) & morning_queue(self.policy, problem)[here]
        done = Done(here[shared], made.analysts[shared], made.minutes[shared])
        return replace(problem, limits=tuple(self._lowered(problem)), done=done)

    def _lowered(self, problem: Problem) -> Iterator[Limit]:
        limited = set()
        for limit in problem.limits:
            if limit.kind == "capacity" and not limit.role and limit.analyst in {None, *self.short}:
                limited.add(limit.analyst)
                limit = replace(limit, upper=capacity_used(self.made, limit))
            yield limit
        if None not in limited:
            ones, names = np.broadcast_to(1, len(problem)), problem.team.roster.names
            for analyst in sorted(self.short - limited):
                limit = Limit(f"{names[analyst]} cases", 0, math.inf, ones, analyst)
                yield replace(limit, upper=capacity_used(self.made, limit))


def morning_queue(policy: Policy, problem: Problem) -> Bools:
    """What a baseline would have queued before any work was done."""
    problem = problem.with_bundles_that_fit()
    problem = problem if problem.aging is None else with_mandates_that_fit(problem)
    return under_audit(problem)(policy).plan.is_reviewed


def capacity_used(made: Done, capacity: Limit) -> float:
    """A capacity counts reviews or minutes, whichever cases they were of."""
    return replace(made, cases=np.zeros_like(made.cases)).use_of(capacity)

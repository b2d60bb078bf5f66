"""Make any policy that can judge one case at a time decide cases as they arrive."""

import numpy as np

from planner.core.arrays import Floats
from planner.core.errors import InputError, quoted
from planner.core.problem import Problem
from planner.core.timetable import as_date
from planner.live.own import ByPriority, Supervised
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.stream import Stream
from planner.policies.choice import ByFormula, ByFunction
from planner.policies.issued import EarlierChoice
from planner.policies.policy import Checked, Policy
from planner.policies.recommended import Optimal
from planner.policies.simple import Threshold


def on_arrival(name: str, policy: Policy | LivePolicy, stream: Stream) -> LivePolicy:
    """A formula or a function holds the cases that it puts above zero."""
    if isinstance(policy, LivePolicy):
        return Supervised(name, policy)
    if isinstance(policy, Threshold):
        return LiveThreshold(stream.terms.cases.as_risk(policy.threshold))
    if isinstance(policy, EarlierChoice):
        return ByPriority(policy.plan.is_reviewed[stream.case].astype(float))
    if isinstance(policy, Optimal):
        raise InputError(
            f"The policy {quoted(name)} is `live`, which is always replayed under a `deadline`. "
            "Leave it out."
        )
    ranking = policy.policy if isinstance(policy, Checked) else policy
    if not isinstance(ranking, ByFormula | ByFunction):
        raise InputError(
            f"The policy {quoted(name)} plans a whole day, which under a `deadline` nobody knows "
            "in advance. Give a formula, a function of a table of cases or a "
            "`planner.LivePolicy`."
        )

    def priorities(part: Stream) -> Floats:
        by_id, terms = np.sort(part.case), part.terms
        cases, day = terms.cases.take(by_id).alone(), as_date(int(part.day[0]))
        problem = Problem.of(cases, part.scenario, terms.forecast[by_id], day)
        return ranking.priorities(problem)[by_id.searchsorted(part.case)]

    return ByPriority.of(name, stream, priorities)

"""The reviews that each threshold asks of the team, once the rules have had their say.

Each day is taken as a threshold policy takes it: the cases of `review: all`, then the riskiest of
each `at_least`, then the alerts from the top, all within `review: none` and `at_most`. Whether a
case gets in depends only on those before it, so one list of reviews serves every threshold.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np

from planner.capacity.load import FULL
from planner.capacity.ranking import Ranking, running_total
from planner.capacity.workload import Workload
from planner.core.arrays import Bools, Floats, Ints
from planner.core.rules import rule_limits
from planner.core.scenario import Rule
from planner.core.scope import Scope

_CRUMB = 1e-9
"""Less of a review than this is rounding error."""


@dataclass(frozen=True)
class Reviews:
    workload: Workload
    """Under rules it has an entry for each review, and otherwise for each case."""
    ranking: Ranking
    """Of the workload's entries, with the cut-offs of the cases' own ranking. Cut-off 0 has the
    reviews that the rules require."""
    cases: Ints
    """The case of each review, in the ranking's order."""
    barred: float = 0.0
    """Reviews that one rule requires and another does not allow."""
    sizes: Floats | None = None
    """The workload's sizes by case, where its entries are reviews."""

    @classmethod
    def of(cls, workload: Workload, ranking: Ranking, scope: Scope) -> Self:
        if not scope.scenario.rules:
            return cls(workload, ranking, ranking.order)
        order, (required, optional, barred) = _ruled(workload, ranking, scope)
        first, rest = order[required[order] > 0], np.flatnonzero(optional[order])
        cases = np.append(first, order[rest])
        sizes = np.append(required[first], optional[order[rest]])
        flagged = len(first) + np.searchsorted(rest, ranking.flagged)
        ranking = replace(ranking, order=np.arange(len(cases)), flagged=flagged)
        return cls(workload.take(cases, sizes), ranking, cases, barred, workload.sizes)

    def at(self, cutoff: int) -> Ints:
        """Entries of the workload, the required ones first."""
        return self.ranking.alerts(cutoff)

    def deepest(self) -> int:
        """The cut-off that flags most, of those that fit. -1 where the rules alone overload."""
        if len(required := self.at(0)) and not self.workload.fits(required):
            return -1
        return self.workload.deepest(self.ranking)

    def totals(self, each: Floats) -> Floats:
        """(cut-offs,) The sum over the reviews of a figure for each entry, or of one for all."""
        values = each * self.workload.sizes
        if not self.workload.scenario.rules:
            return self.ranking.totals(values)
        return running_total(np.broadcast_to(values, len(self.cases)))[self.ranking.flagged]


class _Ruled(NamedTuple):
    """In a scaled sample a case stands for many, and a rule's count can end part of the way in."""

    required: Floats
    """(cases,) How many are reviewed at any threshold."""
    optional: Floats
    """(cases,) How many more are reviewed if the case is flagged."""
    barred: float


def _ruled(workload: Workload, ranking: Ranking, scope: Scope) -> tuple[Ints, _Ruled]:
    """Also gives the order in which the cases are taken."""
    rules, sizes = scope.scenario.rules, np.broadcast_to(workload.sizes, len(scope.cases))
    counts = {limit.name: limit.counts for limit in rule_limits(scope.scenario, scope)}
    covers = np.array([cast(Bools, counts[rule.name]) for rule in rules])
    if all(rule.review for rule in rules):
        return ranking.order, _by_rules(rules, covers, sizes, np.ones(1, dtype=bool))
    order = _ties_by_id(ranking, scope)
    (required, optional), barred = np.zeros((2, len(sizes))), 0.0
    for date, own in zip(workload.days, workload.by_day(order), strict=True):
        work = workload.work(own)
        if workload.has_calendar:
            work = workload.one_each(date).within_reach(work)
        day = _by_rules(rules, covers[:, own], sizes[own], np.logical_or.reduce(work.able))
        required[own], optional[own], barred = day.required, day.optional, barred + day.barred
    return order, _Ruled(required, optional, barred)


def _by_rules(rules: tuple[Rule, ...], covers: Bools, sizes: Floats, handled: Bools) -> _Ruled:
    """One day's cases, riskiest first. `covers` is (rules, cases)."""
    allowed = sizes * ~covers[[rule.review == "none" for rule in rules]].any(axis=0)
    mandatory = covers[[rule.review == "all" for rule in rules]].any(axis=0)
    capped = covers[[rule.at_most is not None for rule in rules]]
    caps = np.array([rule.at_most for rule in rules if rule.at_most is not None], dtype=float)
    required = admitted(allowed * mandatory, capped, caps)
    barred = float((sizes * mandatory - required).sum())
    for rule, own in zip(rules, covers, strict=True):
        if not rule.at_least:
            continue
        fewest = min(rule.at_least, sizes @ own)
        # A case that fits nobody's shift or skills is called on only when the others run out.
        for among in own & handled, own & ~handled:
            room = np.append(caps - capped @ required, fewest - required @ own)
            required += admitted((allowed - required) * among, np.vstack([capped, own]), room)
        if not math.isclose(met := min(required @ own, fewest), fewest):
            barred += float(fewest - met)
    return _Ruled(required, admitted(allowed - required, capped, caps - capped @ required), barred)


def admitted(wanted: Floats, counted: Bools, room: Floats) -> Floats:
    """How much of each gets in, when they come in order. `counted` is (limits, cases)."""
    let_in, room = wanted.copy(), np.where(room > _CRUMB, room, 0.0)
    for _ in room:
        used = np.cumsum(counted * let_in, axis=1)
        if not (over := (used > room[:, None] * FULL).any(axis=0)).any():
            break
        first = int(over.argmax())
        excess = used[:, first] - room
        left = let_in[first] - excess.max()
        let_in[first:][counted[excess.argmax(), first:]] = 0
        let_in[first] = left if left > _CRUMB else 0.0
    return let_in


def _ties_by_id(ranking: Ranking, scope: Scope) -> Ints:
    """As in a plan, so that where a count splits a tie the order of the rows plays no part."""
    order, ties = ranking.order.copy(), np.diff(ranking.flagged)
    tied = np.flatnonzero(np.repeat(ties > 1, ties))
    by_id = order[tied][scope.cases.ids[order[tied]].argsort()]
    order[tied] = by_id[np.argsort(-scope.cases.risk[by_id], kind="stable")]
    return order

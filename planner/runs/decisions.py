"""A plan case by case: the decisions with their reasons, the queue, and the backlog."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.plan import ACTIONS
from planner.core.times import in_zone
from planner.files.own_columns import own_columns

REASONS = {
    "done": "The review has been made.",
    "escalated": "It was handed on to this analyst's role.",
    "audit": "It was drawn for the random audit sample.",
    "required": "A rule requires its review.",
    "chosen": "The policy chose it for review.",
    "with_bundle": "Its own review saves nothing, but its bundle is reviewed whole, and that pays.",
    "worth_reviewing": "Its review is among those that together save most.",
    "fills_rule": "Its review saves nothing, but helps to meet a rule's minimum.",
    "held_out": "Its review was planned, and the experiment leaves it out at random.",
    "expired": "It is held, by a rule or the policy, and nobody can review it in time.",
    "overflow": "A rule requires its review, and there is no room for it.",
    "postponed": "A rule requires its review. It does not fit today, and can wait.",
    "excluded": "A rule forbids its review.",
    "unreachable": "No shift can review it between its arrival and its deadline.",
    "no_analyst": "Nobody on shift handles it.",
    "not_chosen": "The policy did not choose it, or had no room left when its turn came.",
    "cheaper_to_block": "Blocking it saves more than passing or reviewing it.",
    "not_worth_reviewing": "A review would cost more than it is expected to save.",
    "waits": "It stays open, and today's time saves more on other cases.",
    "rule_cap": "It is worth a review, but a rule's maximum is reached.",
    "no_room": "It is worth a review, but the time saves more on other cases.",
}
"""A case gets the first that applies."""

BUNDLE = "in_bundle"
"""A queue's column for the key of the bundle that a case is reviewed with."""


@dataclass(frozen=True)
class BacklogTotals:
    """The cases that a day leaves unreviewed and unblocked."""

    carried: int
    """Those that stay open."""
    carried_worth_reviewing: int
    expiring: int
    """Those that close tonight."""
    expiring_worth_reviewing: int
    expiring_saving: float
    """What reviews of them would have saved."""
    expected_later: float
    """What the carried cases are expected to save on later days."""
    carried_by_age: Mapping[int, int]


@dataclass(frozen=True)
class Decisions:
    evaluation: Evaluation
    best_gain: Floats
    """(items,) The most that any analyst would save over the best unreviewed action."""
    by_policy: bool = field(default=False, kw_only=True)
    """Whether a policy made the plan, for reasons of its own, and not the search for the best."""

    @cached_property
    def worth_reviewing(self) -> Bools:
        if (schedule := self.evaluation.plan.schedule) is not None:
            return schedule.gain > 0
        return self.evaluation.problem.items.spread(self.best_gain > 0)

    @cached_property
    def reasons(self) -> Ints:
        """Each case's position in REASONS."""
        problem, plan = self.evaluation.problem, self.evaluation.plan
        reviewed, worthwhile = plan.is_reviewed, self.worth_reviewing
        schedule, nobody = plan.schedule, problem.items.spread(self.best_gain == -np.inf)
        applies = {
            "done": self._done,
            "escalated": reviewed & self._escalated,
            "audit": plan.sample is not None and plan.sample.drawn,
            "required": reviewed & self._required,
            "chosen": reviewed & self.by_policy,
            "with_bundle": problem.scenario.bundle is not None and self._carried_by_bundle(),
            "worth_reviewing": reviewed & worthwhile,
            "fills_rule": reviewed,
            "held_out": plan.is_held_out,
            "expired": schedule is not None and schedule.expired,
            "overflow": self._overflow(),
            "postponed": problem.postponed is not None and problem.postponed,
            "excluded": problem.forbidden,
            "unreachable": schedule is not None and worthwhile & ~schedule.reachable,
            "no_analyst": nobody if schedule is None else schedule.gain == -np.inf,
            "not_chosen": self.by_policy,
            "cheaper_to_block": plan.blocked & ~worthwhile,
            "not_worth_reviewing": ~worthwhile,
            "waits": problem.aging is not None and (problem.aging.days_left > 0) & ~plan.blocked,
            "rule_cap": self._capped(),
            "no_room": True,
        }
        reasons = np.zeros(len(problem), dtype=np.int8)
        for position, reason in reversed(list(enumerate(REASONS))):
            np.copyto(reasons, position, where=applies[reason])
        return cast(Ints, reasons)

    def reason_counts(self) -> dict[str, int]:
        counts = np.bincount(self.reasons, minlength=len(REASONS)).tolist()
        return {reason: count for reason, count in zip(REASONS, counts, strict=True) if count}

    def table(self) -> pd.DataFrame:
        """Every case once, in the order of the file."""
        positions = self.evaluation.problem.cases.positions
        return pd.DataFrame(self._columns(np.argsort(positions, kind="stable")), copy=False)

    def queue(self) -> pd.DataFrame:
        """The open reviews by analyst, in working order, with the case's own columns."""
        cases = self.evaluation.problem.cases
        order = self.working_order()
        columns = self._columns(order)
        del columns["action"]
        analysts = self.evaluation.plan.analyst_of[order]
        position = np.arange(len(order)) - np.searchsorted(analysts, analysts) + 1
        columns = {"analyst": columns.pop("analyst"), "position": position} | columns
        if self.evaluation.problem.scenario.bundle:
            columns[BUNDLE] = self._bundle_keys(order)
        own = own_columns(cases.take(order), self.evaluation.problem.scenario)
        # `check` and `replan` read these names back from a queue, and must not get the case's.
        taken = {name.lower() for name in (*columns, "action", "outcome", "done")}
        for name in own.columns.drop(cases.id_column, errors="ignore").tolist():
            header = name
            while header.strip().lower() in taken:
                header = f"case_{header}"
            taken.add(header.strip().lower())
            columns[header] = own[name].array
        columns["outcome"] = _texts([""], np.zeros(len(order), dtype=np.intp))
        return pd.DataFrame(columns, copy=False)

    def backlog(self) -> pd.DataFrame:
        """The cases that are left open or expire tonight, most urgent first."""
        problem = self.evaluation.problem
        assert problem.aging is not None
        cases = np.flatnonzero(self._left_over)
        cases = cases[np.lexsort((-self._gain_of_case[cases], problem.aging.days_left[cases]))]
        days_left = problem.aging.days_left[cases]
        columns = self._columns(cases)
        return pd.DataFrame(
            {
                problem.cases.id_column: columns[problem.cases.id_column],
                "fate": _texts(["expires", "carried"], np.minimum(days_left, 1)),
                "age": problem.aging.age[cases],
                "days_left": days_left,
                "saving_if_reviewed": np.maximum(self._gain_of_case[cases], 0),
                "reason": columns["reason"],
            }
        )

    def backlog_totals(self) -> BacklogTotals | None:
        if (aging := self.evaluation.problem.aging) is None:
            return None
        carried = self._left_over & (aging.days_left > 0)
        expiring = self._left_over & (aging.days_left == 0)
        ages, counts = np.unique(aging.age[carried], return_counts=True)
        return BacklogTotals(
            carried=int(carried.sum()),
            carried_worth_reviewing=int(np.count_nonzero(carried & self.worth_reviewing)),
            expiring=int(expiring.sum()),
            expiring_worth_reviewing=int(np.count_nonzero(expiring & self.worth_reviewing)),
            expiring_saving=float(np.maximum(self._gain_of_case[expiring], 0).sum()),
            expected_later=self.evaluation.objective - self.evaluation.expected_saving,
            carried_by_age=dict(zip(ages.tolist(), counts.tolist(), strict=True)),
        )

    def _columns(self, cases: Ints) -> dict[str, Any]:
        evaluation = self.evaluation
        problem, plan = evaluation.problem, evaluation.plan
        columns = {
            problem.cases.id_column: problem.cases.ids.array.take(cases),
            "action": _texts(list(ACTIONS), plan.actions[cases]),
            "analyst": _texts(problem.team.roster.names, plan.analyst_of[cases]),
            "probability": problem.probability[cases],
            "expected_saving": evaluation.expected_savings[cases],
            "minutes": self.evaluation.minutes_by_case[cases],
            "reason": _texts(list(REASONS), self.reasons[cases]),
        }
        if (schedule := plan.schedule) is not None:
            times = {"start": schedule.start, "end": schedule.end, "due": schedule.due}
            for name, seconds in times.items():
                columns[name] = in_zone(seconds[cases].astype("M8[s]"), problem.scenario.timezone)
        if plan.sample is not None:
            columns["inclusion_probability"] = plan.sample.inclusion[cases]
        return columns

    def working_order(self) -> Ints:
        """Escalated cases, required reviews, then those that lose most a minute if left undone.

        A policy that has an order of its own keeps it, and a timed plan goes by the clock.
        """
        evaluation = self.evaluation
        problem = evaluation.problem
        cases = np.flatnonzero(evaluation.plan.is_reviewed & ~self._done)
        if (schedule := evaluation.plan.schedule) is not None:
            return cases[np.lexsort((schedule.start[cases], evaluation.plan.analyst_of[cases]))]
        lost = evaluation.expected_savings - problem.unreviewed_saving
        if problem.waiting_value is not None:
            lost = lost - problem.waiting_value
        items, item_of = np.unique(problem.items.of_cases(cases), return_inverse=True)
        loss = np.bincount(item_of, lost[cases], len(items))
        minutes = np.bincount(item_of, self.evaluation.minutes_by_case[cases], len(items))
        rate = loss / np.maximum(minutes, 1e-9) if minutes.any() else loss
        if self.by_policy and (priority := evaluation.plan.priority) is not None:
            rate = problem.items.combine(np.maximum, priority)[items]
        days_left = np.zeros(len(items))
        if problem.aging is not None:
            days_left = problem.items.combine(np.minimum, problem.aging.days_left)[items]
        required, later = self._required[cases], ~self._escalated[cases]
        due = np.where(required, days_left[item_of], 0)
        analysts = evaluation.plan.analyst_of[cases]
        return cases[np.lexsort((item_of, -rate[item_of], due, ~required, later, analysts))]

    def _carried_by_bundle(self) -> Bools:
        """The reviews that gain nothing themselves, in a bundle of several that does gain."""
        evaluation = self.evaluation
        problem, reviewed = evaluation.problem, evaluation.plan.is_reviewed
        in_company = problem.items.spread(problem.items.count_of(reviewed) > 1)
        loses = evaluation.expected_savings <= problem.unreviewed_saving
        return reviewed & in_company & loses & self.worth_reviewing

    def _bundle_keys(self, cases: Ints) -> Any:
        """Blank for a case that is the only one of its bundle among these."""
        problem = self.evaluation.problem
        items, keys = problem.items.of_cases(cases), problem.bundle_keys
        is_alone = np.bincount(items)[items] == 1
        return _texts(keys.categories.tolist(), np.where(is_alone, NOBODY, keys.codes[cases]))

    def _overflow(self) -> Bools:
        """For each rule that is short, as many of its best unreviewed cases as it lacks."""
        overflow = np.zeros(len(self.evaluation.problem), dtype=bool)
        for limit, use in self.evaluation.uses:
            if lacking := int(limit.shortfall(use)):
                left = np.flatnonzero(cast(Bools, limit.counts) & ~self.evaluation.plan.is_reviewed)
                best_first = np.argsort(-self._gain_of_case[left], kind="stable")
                overflow[left[best_first[:lacking]]] = True
        return overflow

    def _capped(self) -> Bools:
        """The cases whose review would take a rule past its maximum."""
        items = self.evaluation.problem.items
        capped = np.zeros(items.count, dtype=bool)
        for limit, use in self.evaluation.uses:
            if limit.kind == "rule" and limit.upper < np.inf:
                capped |= items.combine(np.add, cast(Bools, limit.counts)) > limit.upper - use
        return items.spread(capped)

    @cached_property
    def _required(self) -> Bools:
        problem = self.evaluation.problem
        return problem.items.spread(problem.items.combine(np.logical_or, problem.required))

    @property
    def _escalated(self) -> Bools:
        escalated = self.evaluation.problem.escalated
        return np.zeros(len(self.evaluation.problem), bool) if escalated is None else escalated

    @cached_property
    def _done(self) -> Bools:
        done = np.zeros(len(self.evaluation.problem), dtype=bool)
        done[self.evaluation.problem.done.cases] = True
        return done

    @cached_property
    def _left_over(self) -> Bools:
        return ~(self.evaluation.plan.is_acted_on | self.evaluation.plan.is_held_out)

    @cached_property
    def _gain_of_case(self) -> Floats:
        """A bundle's gain is shared equally among its cases."""
        problem = self.evaluation.problem
        return problem.items.spread(self.best_gain / problem.item_sizes)


def _texts(words: list[str], positions: Ints) -> Any:
    """A text column of `words[positions]`, blank at NOBODY."""
    picked = pa.array(words, pa.large_string()).take(pa.array(positions, mask=positions == NOBODY))
    return pd.array(picked, dtype="str")

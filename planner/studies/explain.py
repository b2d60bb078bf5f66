"""Why one case was decided as it was, and what would change that."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.costs import CostTable, Saving
from planner.core.errors import InputError, suggest
from planner.core.evaluation import Evaluation
from planner.core.findings import Findings, Summary
from planner.core.plan import ACTIONS
from planner.core.problem import Problem
from planner.policies.options import as_model, holding, priced_gain
from planner.policies.simple import SimplePolicies
from planner.solver.model import Model, Settings
from planner.solver.solve import solve
from planner.solver.standing import FEW_OPTIONS, assess
from planner.studies.plan.decisions import REASONS, Decisions

_FIXED = ("done", "audit", "excluded", "no_analyst")
"""Reasons that no probability or cost would change."""

_GRID_POINTS = 1_001
_FURTHEST_MISS = 1e9
"""Times the case's own miss cost."""


def explain_case(evaluation: Evaluation, prices: Floats, case_id: str) -> Findings:
    problem, plan = evaluation.problem, evaluation.plan
    ids = problem.cases.ids
    if case_id not in ids:
        nearby = ids[max(0, (at := ids.searchsorted(case_id)) - 500) : at + 500]
        raise InputError(f"This run has no case {case_id!r}. {suggest(case_id, nearby, 3)}")
    case = int(ids.get_loc(case_id))
    decisions = Decisions(evaluation, SimplePolicies(problem).best_gains[0])
    reason = list(REASONS)[decisions.reasons[case]]
    study = _Case(evaluation, prices, case)
    options = study.options()
    summary = {
        "id": case_id,
        "action": ACTIONS[plan.actions[case]],
        "analyst": problem.team.roster.names[plan.analyst_of[case]]
        if plan.is_reviewed[case]
        else None,
        "reason": reason,
        "because": REASONS[reason],
        "score": float(problem.cases.score[case]),
        "probability": float(problem.probability[case]),
        "costs": {name: float(pick(cost, case)) for name, cost in vars(problem.costs).items()},
        "expected_saving": float(evaluation.expected_savings[case]),
        "options": options,
        "rules": [
            rule.name
            for rule in problem.limits
            if rule.kind == "rule" and cast(Bools, rule.counts)[case]
        ],
        "kept_out_by": study.blocking_limits()
        if reason in ("no_room", "rule_cap", "waits", "overflow", "postponed")
        else [],
        "turns_at": None if reason in _FIXED else study.turning_points(),
    }
    return Findings(summary, {"options": pd.DataFrame(options)})


@dataclass(frozen=True)
class _Case:
    evaluation: Evaluation
    prices: Floats
    case: int

    @property
    def problem(self) -> Problem:
        return self.evaluation.problem

    @cached_property
    def model(self) -> Model:
        return as_model(self.problem)

    @cached_property
    def item(self) -> Ints:
        return self.problem.items.of_cases(np.array([self.case]))

    @cached_property
    def analysts(self) -> Ints:
        """Those who could take the case."""
        everyone = np.arange(len(self.problem.team))
        able = np.isfinite(self.model.gain(everyone, self.item))
        return everyone[able | (everyone == self.evaluation.plan.analyst_of[self.case])]

    def options(self) -> list[Summary]:
        """The cost table's rows for this case."""
        problem, case = self.problem, np.array([self.case])
        miss, probability = float(pick(problem.costs.miss, self.case)), problem.probability[case]

        def row(action: str, saving: Saving, analyst: int = NOBODY) -> Summary:
            expected = saving.weighted(probability).item()
            reviews = analyst != NOBODY
            return {
                "action": action,
                "analyst": problem.team.roster.names[analyst] if reviews else None,
                "minutes": problem.minutes(np.array([analyst]), case).item() if reviews else 0.0,
                "cost_if_positive": miss - np.asarray(saving.if_positive).item(),
                "cost_if_negative": 0.0 - np.asarray(saving.if_negative).item(),
                "expected_cost": probability.item() * miss - expected,
                "expected_saving": expected,
            }

        rows = [row("pass", Saving(np.zeros(1), np.zeros(1)))]
        if pick(problem.may_block, self.case):
            rows.append(row("block", problem.costs.of_block(case)))
        reviews = [
            row("review", problem.review_saving(np.array([j]), case), j) for j in self.analysts
        ]
        return rows + sorted(reviews, key=lambda review: -review["expected_saving"])

    def blocking_limits(self) -> list[Summary]:
        """The limits that have no room left for the case."""
        blocking = []
        for (limit, use), price in zip(self.evaluation.uses, self.prices, strict=True):
            analysts = self.analysts
            if limit.analyst is not None:
                analysts = analysts[analysts == limit.analyst]
            members = np.flatnonzero(
                self.problem.items.of_cases(np.arange(len(self.problem))) == self.item
            )
            needs = [
                limit.use(
                    members, (who := np.full(len(members), j)), self.problem.minutes(who, members)
                )
                for j in analysts
            ]
            if needs and min(needs) > 0 and use + min(needs) > limit.allowed:
                left = max(0.0, limit.upper - use)
                blocking.append(
                    {
                        "name": limit.name,
                        "unit": limit.unit,
                        "needs": min(needs),
                        "left": left,
                        "price": float(price),
                    }
                )
        return blocking

    def turning_points(self) -> Summary:
        """The nearest probability and miss cost, each changed alone, that change the action."""
        costs = CostTable(
            **{
                name: pick(cost, np.array([self.case])) * np.ones(1)
                for name, cost in vars(self.problem.costs).items()
            }
        )
        probability, miss = self.problem.probability[self.case], costs.miss.item()
        taken = int(self.evaluation.plan.actions[self.case])

        def by_probability(values: Floats) -> Ints:
            return self._actions(costs, values)

        def by_miss(values: Floats) -> Ints:
            return self._actions(replace(costs, miss=values), np.full(len(values), probability))

        largest = _FURTHEST_MISS * max(miss, 1.0)
        probability_turn = _nearest_turn(by_probability, taken, probability, 1.0)
        miss_turn = _nearest_turn(by_miss, taken, miss, largest)
        return {
            "probability": probability_turn and probability_turn[0],
            "action_at_probability": probability_turn and ACTIONS[probability_turn[1]],
            "miss": miss_turn and miss_turn[0],
            "action_at_miss": miss_turn and ACTIONS[miss_turn[1]],
            "method": "re-solving" if self._is_small else "prices",
        }

    def _actions(self, costs: CostTable, probability: Floats) -> Ints:
        """What the plan would do with the case at each of these probabilities or costs."""
        problem, every = self.problem, np.arange(len(probability))
        blocking = costs.of_block(every).weighted(probability) * pick(problem.may_block, self.case)
        unreviewed = np.maximum(blocking, 0)
        reviewer = problem.team.reviewer(self.analysts[:, None], self.case)
        gain = costs.of_review(every, reviewer).weighted(probability) - unreviewed
        reviewed = (gain > self._hurdles[:, None]).any(axis=0)
        return np.where(reviewed, ACTIONS.index("review"), (blocking > 0) * ACTIONS.index("block"))

    @cached_property
    def _is_small(self) -> bool:
        options = np.count_nonzero(self.model.ceiling > 0) * len(self.problem.team)
        return len(self.problem.team) == 1 or int(options) <= FEW_OPTIONS

    @cached_property
    def _hurdles(self) -> Floats:
        """What the case must gain with each analyst to be worth what its review would displace."""
        problem, case = self.problem, np.array([self.case])
        own_gain = problem.review_saving(self.analysts, case).weighted(problem.probability[case])
        own_gain = own_gain - pick(problem.unreviewed_saving, case)
        if self._is_small:
            return own_gain - self._advantages_by_solving()
        if problem.required[self.case]:
            reviewed = self.evaluation.plan.is_reviewed[self.case]
            return np.full(len(self.analysts), -math.inf if reviewed else math.inf)
        return own_gain - priced_gain(self.model, self.prices, self.analysts, self.item)

    def _advantages_by_solving(self) -> Floats:
        """The best plan that gives the item to each analyst, less the best that leaves it out."""
        shortfall, gain = self._best_with(NOBODY)
        advantages = []
        for analyst in self.analysts:
            its_shortfall, its_gain = self._best_with(analyst)
            if its_shortfall == shortfall:
                advantages.append(its_gain - gain)
            else:
                advantages.append(math.copysign(math.inf, shortfall - its_shortfall))
        return np.array(advantages)

    def _best_with(self, analyst: int) -> tuple[float, float]:
        """The least shortfall and the most gain, with the item held by `analyst` or left out."""
        held = np.full(len(self.model.ceiling), NOBODY)
        held[self.item] = analyst
        if not assess(self.model, held).fits:
            return math.inf, 0.0
        others = solve(holding(self.model, self.item, held), Settings(gap=0.0)).analyst_of
        whole = assess(self.model, np.maximum(held, others))
        return whole.shortfall, whole.gain


def _nearest_turn(
    actions: Callable[[Floats], Ints], taken: int, now: float, highest: float
) -> tuple[float, int] | None:
    """The value nearest to `now`, in 0..highest, at which the action is no longer `taken`."""
    turns = []
    for end in (0.0, highest):
        points = now + (end - now) * np.geomspace(1e-15, 1, _GRID_POINTS)
        for _ in range(6):  # Each pass narrows the step a thousandfold.
            differs = actions(points) != taken
            if not differs.any():
                break
            first = int(differs.argmax())
            turn = float(points[first]), int(actions(points)[first])
            points = np.linspace(points[max(first - 1, 0)], points[first], _GRID_POINTS)
        else:
            turns.append(turn)
    return min(turns, key=lambda turn: abs(turn[0] - now), default=None)

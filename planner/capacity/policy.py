"""A threshold as the capacity check works it: no alert is lost to a poor choice of analyst."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from planner.capacity.packing import assignment
from planner.capacity.reviews import admitted
from planner.capacity.roles import AlertWork, RoleCapacity
from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.modelling import exceeds_capacity, holding, todays_model
from planner.policies.simple import Threshold, in_order
from planner.policies.walk import walk


@dataclass(frozen=True)
class Reassigning:
    """Where the threshold's greedy pass leaves reviews, it looks for a way to give them all out."""

    threshold: Threshold

    def decide(self, problem: Problem) -> Plan:
        plan = self.threshold.decide(problem)
        if len(problem.team) == 1 or not (left := unmet(Evaluation(problem, plan))).any():
            return plan
        asked, due = plan.is_reviewed | left, np.ones(len(problem), dtype=bool)
        if problem.aging is not None:
            due = problem.aging.days_left == 0
        if found := _reviewing(problem, asked, asked):
            return replace(found, alerts=plan.alerts)
        # Failing that, those due today, unless it was only the order of work that left them.
        if (left & due).any() and (asked & ~due).any():
            first = problem.items.combine(np.logical_or, asked & due)
            greedy = in_order(problem, problem.item_scores, first, at_a_loss=True)
            if not greedy.is_reviewed[asked & due].all():
                plan = replace(_reviewing(problem, asked & due, asked) or plan, alerts=plan.alerts)
        return plan


def unmet(made: Evaluation) -> Bools:
    """The reviews not made, of those that alerts and rules ask for and no rule bars."""
    problem, reviewed = made.problem, made.plan.is_reviewed
    left = made.wanted & ~reviewed
    rules = [limit for limit in problem.limits if limit.kind == "rule"]
    if not rules:
        return left
    covers = np.array([cast(Bools, rule.counts) for rule in rules])
    order, used = np.argsort(-problem.cases.risk, kind="stable"), covers @ reviewed.astype(int)
    room = np.array([rule.upper for rule in rules]) - used
    taken = np.zeros(len(problem))

    def take(cases: Bools, counted: Bools, most: list[float]) -> None:
        """Riskiest first, within the rules' caps and `most` of those `counted`."""
        rooms = np.append(room - covers @ taken, most)
        limits = np.vstack([covers, counted[None][: len(most)]])[:, order]
        taken[order] += admitted((cases * (1 - taken))[order], limits, rooms)

    take(left, left, [])
    for rule, own, use in zip(rules, covers, used, strict=True):
        if (lacking := rule.lower - use - own @ taken) > 0:
            take(own & ~reviewed, own, [lacking])
    return taken > 0


def _reviewing(problem: Problem, cases: Bools, then: Bools) -> Plan | None:
    """A plan with all of `cases`, and as many of `then` as still fit. None where none is found."""
    model, combine = todays_model(problem), problem.items.combine
    items, everyone = np.flatnonzero(combine(np.logical_or, cases)), np.arange(len(model.speed))
    if exceeds_capacity(model, items):
        return None
    shape = len(everyone), len(items)
    work = AlertWork(
        np.isfinite(model.gain(everyone[:, None], items)),
        np.broadcast_to(model.minutes(everyone[:, None], items), shape),
        np.ones(len(items)),
    )
    found: Ints | None = assignment(work, RoleCapacity.by_analyst(model.limits, len(everyone)))
    if found is None:
        return None
    analyst_of = np.full(problem.items.count, NOBODY)
    analyst_of[items] = found
    if not Evaluation(problem, Plan.reviewing(problem, analyst_of)).fits:
        return None  # A bundle takes more than one of a limit on cases.
    wait = 0 if problem.aging is None else combine(np.minimum, problem.aging.days_left)
    rest, priority = holding(model, items, analyst_of), np.zeros(len(analyst_of)) - wait
    more = walk(rest, priority, combine(np.logical_or, then), at_a_loss=True)
    return Plan.reviewing(problem, np.maximum(analyst_of, more))

"""The ceiling: the plan made with the labels in hand. No other policy sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.classes import NO_CLASS
from planner.core.evaluation import Evaluation
from planner.core.parallel import Workers
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.optimal import improving
from planner.replay.replay import Replay, Trace
from planner.replay.scoring import Outcomes, Scored
from planner.replay.walk_forward.schedule import best_schedule
from planner.solver.model import Settings

HINDSIGHT = "hindsight"


def hindsight(
    replay: Replay,
    outcomes: Outcomes,
    others: Mapping[str, Trace],
    settings: Settings,
    workers: Workers,
) -> Trace:
    """No policy that keeps the rules as well as it does saves more."""
    # It knows the labels, so it has no need of an audit.
    unaudited = replay.epochs[0].scenario.model_copy(update={"audit": None})
    replay = replace(replay, epochs=[replace(epoch, scenario=unaudited) for epoch in replay.epochs])
    if unaudited.backlog:
        return best_schedule(HINDSIGHT, replay, outcomes.label == 1, outcomes.classes)

    cases = replay.cases
    by_row = np.zeros(len(cases.cells))
    by_row[cases.positions] = outcomes.positive
    classes = np.full(len(by_row), NO_CLASS)
    classes[cases.positions] = NO_CLASS if outcomes.classes is None else outcomes.classes
    reviewers = np.full((len(others), len(by_row)), NOBODY, dtype=np.int16)
    for row, trace in zip(reviewers, others.values(), strict=True):
        row[cases.positions[trace.log.actions.case]] = trace.log.actions.analyst
    knowing = _Hindsight(by_row, classes, reviewers, settings)
    own = replay.run({HINDSIGHT: knowing}, workers)[HINDSIGHT]

    def merit(trace: Trace) -> tuple[float, float]:
        saving = Scored.of(trace.log.actions, outcomes).realised.sum()
        return -int(np.count_nonzero(trace.shortfall)), saving

    best = max(own, *others.values(), key=merit)
    return best._replace(log=replace(best.log, policy=HINDSIGHT))


@dataclass(frozen=True)
class _Hindsight:
    """For days that no backlog ties together."""

    positive: Floats
    """By row of the file. A case with no label can add nothing to a realised saving, so it is 0."""
    classes: Ints
    """By row of the file."""
    reviewers: NDArray[np.int16]
    """(policies, rows) Who reviewed each case under each of the other policies."""
    settings: Settings

    def decide(self, problem: Problem) -> Plan:
        rows = problem.cases.positions
        costs = problem.costs.knowing(self.classes[rows])
        known = replace(problem, probability=self.positive[rows], costs=costs)
        by_item = known.items.combine(np.maximum, self.reviewers[:, rows].astype(np.intp))
        others = (Evaluation(known, Plan.reviewing(known, of)) for of in by_item)
        best = improving(first := next(others), self.settings)
        if best.gap > 0:
            best = best.no_worse_than(other for other in (first, *others) if other.fits)
        return best.plan

"""The probability, or the miss cost, at which a decision turns.

What each action is worth is a straight line in either one, and the plan takes the highest line.
So the action can change only where two lines cross.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.commands.explain.advantage import advantages
from planner.commands.explain.result import TurningPoints
from planner.commands.explain.subject import Subject
from planner.core.arrays import Floats, Ints, pick
from planner.core.plan import ACTIONS
from planner.policies.backlog import PATIENCE

_PASS, _REVIEW, _BLOCK = map(ACTIONS.index, ("pass", "review", "block"))
_NOISE = 1e-9


class _Turn(NamedTuple):
    value: float
    action: str
    """Just beyond the value."""


def turning_points(subject: Subject, deadline: float) -> TurningPoints:
    found = advantages(subject, deadline)
    if found.by_analyst is None:
        return TurningPoints(method=found.method, settled=False)
    probability, miss = subject.probability, float(pick(subject.problem.costs.miss, subject.case))
    worth = _worth(subject, _savings(subject, probability, miss), found.by_analyst)
    per_probability = _savings(subject, 1, miss) - _savings(subject, 0, miss)
    step = max(miss, 1.0)
    per_miss = (_savings(subject, probability, step) - _savings(subject, probability, 0)) / step
    taken = int(subject.evaluation.plan.actions[subject.case])
    by_probability = _lines(subject, probability, worth, per_probability).turn(taken, highest=1.0)
    by_miss = _lines(subject, miss, worth, per_miss).turn(taken, highest=math.inf)
    return TurningPoints(
        probability=by_probability.value if by_probability else None,
        action_at_probability=by_probability.action if by_probability else None,
        miss=by_miss.value if by_miss else None,
        action_at_miss=by_miss.action if by_miss else None,
        borderline=by_probability is not None and by_probability.value == probability,
        method=found.method,
        exact=found.exact,
    )


def _savings(subject: Subject, probability: float, miss: float) -> Floats:
    """Of passing the case, of blocking it, and of a review by each of the subject's analysts."""
    costs = replace(subject.problem.costs, miss=np.array([miss], dtype=float))
    weight = np.array([probability], dtype=float)
    block = costs.of_block(subject.case).weighted(weight)
    reviews = costs.of_review(subject.case, subject.reviewer).weighted(weight)
    return np.concatenate([[0.0], block, np.broadcast_to(reviews, subject.analysts.shape)])


def _worth(subject: Subject, savings: Floats, advantages: Floats) -> Floats:
    """Each action's saving less what it displaces, in the order of `_savings`."""
    block = savings[1] if pick(subject.problem.may_block, subject.case) else -math.inf
    return np.concatenate([[0.0, block], max(0.0, block) + advantages])


def _lines(subject: Subject, now: float, worth: Floats, slopes: Floats) -> "_Lines":
    """With one more way to pass: waiting, whose value follows that of a review a day later."""
    problem, reviews = subject.problem, len(subject.analysts)
    waiting, slope = 0.0, 0.0
    if problem.aging and problem.waiting_value is not None:
        waiting = problem.waiting_value[subject.case]
        share = PATIENCE * problem.aging.daily_share[subject.case]
        slope = share * slopes[2:].max(initial=0) if waiting else 0.0
    return _Lines(
        actions=np.array([_PASS, _PASS, _BLOCK, *[_REVIEW] * reviews]),
        now=now,
        worth=np.concatenate([[waiting], worth[:2], worth[2:] + waiting]),
        slopes=np.append(slope, slopes),
    )


@dataclass(frozen=True)
class _Lines:
    """What some actions are worth as one input moves from its value `now`."""

    actions: Ints
    now: float
    worth: Floats
    slopes: Floats

    def turn(self, taken: int, highest: float) -> _Turn | None:
        """The value nearest to now, in 0..highest, beyond which the action is not `taken`."""
        far = highest if highest < math.inf else 2 * max([self.now, *self._crossings()]) + 1
        turns = filter(None, (self._first_turn(taken, end) for end in (0.0, far)))
        return min(turns, key=lambda turn: abs(turn.value - self.now), default=None)

    def _first_turn(self, taken: int, end: float) -> _Turn | None:
        crossings = self._crossings()
        # Where reviews are free, all the lines meet at 0, and rounding may put that just inside.
        crossings = crossings[np.abs(crossings) > _NOISE * self.now]
        between = crossings[(crossings - self.now) * (crossings - end) < 0]
        points = np.unique([self.now, end, *between])[:: 1 if end > self.now else -1]
        middles = (points[:-1] + points[1:]) / 2
        worth = self.worth + (middles[:, None] - self.now) * self.slopes
        for start, action in zip(points, self.actions[worth.argmax(axis=1)], strict=False):
            if action != taken:
                return _Turn(float(start), ACTIONS[action])
        return None

    def _crossings(self) -> Floats:
        """Where waiting, passing or blocking meets any other action."""
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = (self.worth[:3, None] - self.worth) / (self.slopes - self.slopes[:3, None])
        return self.now + steps[np.isfinite(steps)]

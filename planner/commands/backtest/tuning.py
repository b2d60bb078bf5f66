"""The tuned threshold: the cut-off that would have saved most on the days already seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.commands.backtest.replay import Morning, Replay
from planner.core.arrays import Floats, Ints
from planner.core.costs import Saving
from planner.policies.simple import SimplePolicies

_ROUNDING = 1e-12


class Descent(NamedTuple):
    """The reviews that a day adds as its threshold falls from the top score to the bottom.

    Alerts are worked from the highest score down, so lowering the threshold never changes an
    earlier review, and one walk gives the saving of every cut-off. Each array is (reviews,).
    """

    case: Ints
    cut_off: Floats
    """The highest threshold at which the case is reviewed."""
    gain: Saving
    """Over leaving it unreviewed."""


def descents(replay: Replay, mornings: Sequence[Morning]) -> Iterator[Descent]:
    yesterday = None
    for morning in mornings:
        cases = replay.open_cases(morning, yesterday)
        problem = replay.problem(morning, cases)
        simple, items = SimplePolicies(problem), problem.items
        every, none = simple.threshold(-np.inf), simple.threshold(np.inf)
        yesterday = replay.workday(morning, cases, every)
        added = np.flatnonzero(every.plan.is_reviewed & ~none.plan.is_reviewed)
        yield Descent(
            cases[added],
            items.spread(problem.item_scores)[added],
            Saving(*np.subtract(every.payoffs, none.payoffs)[:, added]),
        )


def best_cut_off(cut_offs: Floats, gains: Floats) -> float:
    """The highest of the cut-offs whose reviews gain most. Infinity flags nothing."""
    negated, group = np.unique(-np.append(cut_offs, np.inf), return_inverse=True)
    savings = np.cumsum(np.bincount(group, np.append(gains, 0.0)))
    as_good = savings >= savings.max() - _ROUNDING * np.abs(gains).sum()
    return float(-negated[np.argmax(as_good)])

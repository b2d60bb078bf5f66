"""The volume algorithm, which lowers the bound of the Lagrangian decomposition.

It is a subgradient method that steers by a running average of the subproblems' solutions. That
average tends to the best mix of whole queues, and so shows which options to keep.
Barahona and Anbil, "The volume algorithm", Mathematical Programming 87 (2000).
"""

from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.solver.closing.budget import Budget
from planner.solver.closing.decomposition import Decomposition, Subproblems

_MOST_FILLS = 5_000
_NEWEST = (0.02, 0.1)
"""The least and the most weight that the newest solution has in the average."""

_LONGER, _SHORTER, _PATIENCE = 1.3, 0.66, 4
"""The step grows after a round that could have gone further, and shrinks after some failures."""


@dataclass(frozen=True)
class DualSolution:
    prices: Floats
    bound: float
    bound_with: Floats
    """(options,) On the plans that take each option."""
    shares: Floats
    """(options,) The average of the solutions."""
    iterates: Bools
    """(rounds, options)"""


@dataclass(frozen=True)
class VolumeSettings:
    rounds: int
    step_size: float
    """The first round aims to lower the bound by this much."""
    tolerance: float
    """How much of the bound's tightness may be given up for speed."""
    enough: float
    """A bound this low ends the search."""


def volume_algorithm(
    parts: Decomposition, prices: Floats, settings: VolumeSettings, budget: Budget
) -> DualSolution:
    def solved_at(asked: Floats) -> Subproblems:
        found = parts.solve(asked, settings.tolerance, _MOST_FILLS, budget.deadline)
        budget.work -= found.work
        return found

    prices = prices * parts.priced
    best = solved_at(prices)
    iterates, shares, unused = [best.taken], best.taken.astype(float), best.unused
    bound_with = best.bound_with
    step_size, failures = settings.step_size, 0
    while len(iterates) <= settings.rounds and best.bound > settings.enough and not budget.spent:
        # A price at its lowest cannot fall, however much is unused.
        most = np.where(prices <= parts.lowest_prices, 0.0, np.inf)
        heading = np.minimum(unused, most)
        if (length := heading @ heading) < 1e-9:
            break
        tried = np.maximum(parts.lowest_prices, prices - step_size / length * heading)
        latest = solved_at(tried)
        iterates.append(latest.taken)
        slope = np.minimum(latest.unused, most)
        weight = max(_shortest_mix(heading, slope), 1 / len(iterates))
        shares += weight * (latest.taken - shares)
        unused = unused + weight * (latest.unused - unused)
        bound_with = np.minimum(bound_with, latest.bound_with)
        if latest.bound < best.bound:
            prices, best, failures = tried, latest, 0
            step_size *= _LONGER if slope @ heading >= 0 else 1.0
        elif (failures := failures + 1) % _PATIENCE == 0:
            step_size *= _SHORTER
    return DualSolution(prices, best.bound, bound_with, shares, np.array(iterates))


def _shortest_mix(old: Floats, new: Floats) -> float:
    """The weight of `new`, within limits, that makes the mix of the two shortest."""
    change = new - old
    weight = -float(old @ change) / max(float(change @ change), 1e-9)
    return min(max(weight, _NEWEST[0]), _NEWEST[1])

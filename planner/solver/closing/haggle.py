"""Lower the knapsack bound by moving prices against excess demand.

This is the volume algorithm of Barahona and Anbil: a subgradient method that steers by a running
average of the bids. The average tends to the best mix of whole queues, which says what to keep.
"""

from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.solver.closing.budget import Budget
from planner.solver.closing.split import Bids, Split

_MOST_FILLS = 5_000
_NEWEST = (0.02, 0.1)
"""The least and the most weight that the newest bid has in the average."""

_LONGER, _SHORTER, _PATIENCE = 1.3, 0.66, 4
"""The stride grows after a round that could have gone further, and shrinks after some failures."""


@dataclass(frozen=True)
class Market:
    prices: Floats
    bound: float
    bound_with: Floats
    """(options,) On the plans that take each option."""
    shares: Floats
    """(options,) The average bid."""
    bids: Bools
    """(rounds, options)"""


@dataclass(frozen=True)
class Terms:
    rounds: int
    stride: float
    """The first round aims to lower the bound by this much."""
    tolerance: float
    """How much of the bound's tightness may be given up for speed."""
    enough: float
    """A bound this low ends the haggling."""


def haggle(split: Split, prices: Floats, terms: Terms, budget: Budget) -> Market:
    def bids_at(asked: Floats) -> Bids:
        found = split.bids(asked, terms.tolerance, _MOST_FILLS, budget.deadline)
        budget.work -= found.work
        return found

    prices = prices * split.priced
    best = bids_at(prices)
    bids, shares, unused = [best.taken], best.taken.astype(float), best.unused
    bound_with = best.bound_with
    stride, failures = terms.stride, 0
    while len(bids) <= terms.rounds and best.bound > terms.enough and not budget.spent:
        # A price at its lowest cannot fall, however much is unused.
        most = np.where(prices <= split.lowest_prices, 0.0, np.inf)
        heading = np.minimum(unused, most)
        if (length := heading @ heading) < 1e-9:
            break
        tried = np.maximum(split.lowest_prices, prices - stride / length * heading)
        latest = bids_at(tried)
        bids.append(latest.taken)
        slope = np.minimum(latest.unused, most)
        weight = max(_shortest_mix(heading, slope), 1 / len(bids))
        shares += weight * (latest.taken - shares)
        unused = unused + weight * (latest.unused - unused)
        bound_with = np.minimum(bound_with, latest.bound_with)
        if latest.bound < best.bound:
            prices, best, failures = tried, latest, 0
            stride *= _LONGER if slope @ heading >= 0 else 1.0
        elif (failures := failures + 1) % _PATIENCE == 0:
            stride *= _SHORTER
    return Market(prices, best.bound, bound_with, shares, np.array(bids))


def _shortest_mix(old: Floats, new: Floats) -> float:
    """The weight of `new`, within limits, that makes the mix of the two shortest."""
    change = new - old
    weight = -float(old @ change) / max(float(change @ change), 1e-9)
    return min(max(weight, _NEWEST[0]), _NEWEST[1])

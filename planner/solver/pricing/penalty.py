"""An exact penalty on floors that cannot all be met, and the bounds that it proves."""

import math
from collections.abc import Iterator

import numpy as np

from planner.solver.model import Model
from planner.solver.pricing.relax import Relaxation, relax
from planner.solver.pricing.scan import scan
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices

_SEVERITY = 1e3
_MOST_ROUNDS = 12


def high_penalty(model: Model) -> float:
    """A price on one case of shortfall that dwarfs any gain.

    It only steers the search. Plans are compared by shortfall first, whatever they gain.
    """
    everyone = np.arange(len(model.speed))[:, None]
    largest = model.ceiling.max(initial=0.0)
    if floors := [row.counted for row in model.limits if row.lower > 0 and row.counts is not None]:
        most = 1 + 2000 // (len(everyone) * len(floors))
        items = np.concatenate([items[:: 1 + len(items) // most] for items in floors])
        losses = -model.gain(everyone, items)
        largest = losses[losses < math.inf].max(initial=largest)
    return _SEVERITY * (float(largest) or 1.0)


def without_gains(model: Model) -> Model:
    return model.gaining(np.zeros(len(model.ceiling)))


def least_shortfall(model: Model, rows: Rows, prices: Prices, deadline: float = math.inf) -> float:
    """Proven: no plan falls less short. It is the usual bound, on a model with no gains."""
    bound = scan(without_gains(model), rows, prices, deadline).bound
    return max(0, math.ceil(-bound / prices.penalty - 1e-6))


def relax_short(
    model: Model, relaxation: Relaxation, shortfall: float, gap: float, deadline: float
) -> Relaxation:
    """The relaxation at the penalty that best bounds plans with this much shortfall.

    That bound is convex in the penalty, and each relaxation gives a tangent to it. The next
    penalty to try is where the last rising tangent meets the last falling one.
    """
    rows, items = relaxation.options.rows, relaxation.options.items

    def at(guess: Prices) -> Relaxation:
        return relax(model, rows, items, guess, gap, deadline)

    def tangent(found: Relaxation) -> tuple[float, float, Prices]:
        return float(found.options.gain @ found.shares), shortfall - found.shortfall, found.prices

    lowest = Prices(np.zeros(len(rows.room)), relaxation.prices.penalty * _SEVERITY**-3)
    tried = [relaxation, at(lowest)]
    rising, falling = map(tangent, tried)
    while rising[1] > -1e-3 > falling[1] and falling[0] > rising[0] and len(tried) < _MOST_ROUNDS:
        penalty = (falling[0] - rising[0]) / (rising[1] - falling[1])
        tried.append(at(_interpolated(falling[2], rising[2], penalty)))
        gain, slope, _ = latest = tangent(tried[-1])
        if gain - rising[0] + penalty * (slope - rising[1]) <= max(gap / 4, 1e-7) * abs(gain):
            break
        if slope > -1e-3:
            rising = latest
        else:
            falling = latest
    return min(reversed(tried), key=lambda found: found.bound_at(shortfall))


def prices_between(mild: Prices, severe: Prices) -> Iterator[Prices]:
    """Prices for penalties that fall toward the mild one.

    At the mild penalty a case of shortfall only just outweighs gain, and packing tends to give
    one up. At the severe one, gain is lost in the rounding to whole items.
    """
    for times in (8, 2, 1):
        if (penalty := times * mild.penalty) <= severe.penalty:
            yield _interpolated(mild, severe, penalty)


def _interpolated(mild: Prices, severe: Prices, penalty: float) -> Prices:
    part = (penalty - mild.penalty) / (severe.penalty - mild.penalty or math.inf)
    return Prices(mild.of_row + part * (severe.of_row - mild.of_row), penalty)

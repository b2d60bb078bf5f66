"""The incumbent, which is the best checked plan so far, and the bounds on all other plans."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.core.limit import uses_of
from planner.solver.model import CLOSED_GAP, Model, relative_gap

FEW_OPTIONS = 200
"""Up to this many, the search goes on for a while after the gap that was asked for is met."""

_ROUNDING = 1e-4


@dataclass(frozen=True)
class Assignment:
    """Who takes each item, measured against the limits as given."""

    analyst_of: Ints
    gain: float
    shortfall: float
    """The total by which lower limits are missed."""
    fits: bool
    """Whether every upper limit holds."""

    def beats(self, other: Self) -> bool:
        return self.fits and (-self.shortfall, self.gain) > (-other.shortfall, other.gain)


def uses(model: Model, analyst_of: Ints) -> list[float]:
    """What a plan uses of each limit."""
    items = np.flatnonzero(analyst_of != NOBODY)
    analysts = analyst_of[items]
    minutes = model.minutes(analysts, items)
    return uses_of(model.limits, items, analysts, minutes)


def assess(model: Model, analyst_of: Ints) -> Assignment:
    items = np.flatnonzero(analyst_of != NOBODY)
    used = list(zip(model.limits, uses(model, analyst_of), strict=True))
    return Assignment(
        analyst_of,
        gain=math.fsum(model.gain(analyst_of[items], items).tolist()),
        shortfall=sum(limit.shortfall(use) for limit, use in used),
        fits=all(use <= limit.allowed for limit, use in used),
    )


@dataclass(frozen=True)
class Bounds:
    """The best plan so far, and what is proven about all the others."""

    incumbent: Assignment
    bound: float
    """No plan that falls no further short than `incumbent` gains more."""
    least_shortfall: float = 0.0
    """No plan falls less short."""
    cut_short: bool = False
    """The deadline or Ctrl-C ended the search."""

    @property
    def shortfall_is_least(self) -> bool:
        return self.incumbent.shortfall <= self.least_shortfall

    def settled(self, model: Model, gap: float) -> bool:
        """Whether the shortfall is proven least, and `gap` is met on both gain and saving."""
        gain, bound = self.incumbent.gain, self.bound
        if not self.shortfall_is_least or bound == math.inf:
            return False
        gaps = relative_gap(gain, bound), relative_gap(model.base + gain, model.base + bound)
        return max(gaps) <= max(gap, CLOSED_GAP)

    def improved(self, choice: Assignment | None = None, bound: float = math.inf) -> Self:
        """With the better plan and the lower bound. A bound that the plan refutes is ignored."""
        best = choice if choice is not None and choice.beats(self.incumbent) else self.incumbent
        if bound < best.gain - CLOSED_GAP * abs(best.gain):
            bound = math.inf
        return replace(self, incumbent=best, bound=max(best.gain, min(self.bound, bound)))

    def short_by_at_least(self, shortfall: float) -> Self:
        """With a bound on every plan's shortfall, which is a whole number, unless it is refuted."""
        least = float(np.ceil(shortfall - _ROUNDING))
        if self.least_shortfall < least <= self.incumbent.shortfall:
            return replace(self, least_shortfall=least)
        return self

"""How much of a loss a review stops, from the reviews that a holdout left out at random.

It sets the money lost on the two groups side by side, and uses no label: a review may itself decide
whether a case ever comes to light as positive.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.replay.intervals import UPPER_QUANTILE, Surprise

_DRAWS = 4_000
_LARGEST_TERMS = 300
"""These losses keep their own skew. The many others add up to one gamma variable."""


@dataclass(frozen=True)
class Effectiveness:
    """The share of the loss that catching a case prevents, as in `costs.effectiveness`."""

    estimate: float | None
    """None where no `loss` is given, or the held-out cases lost nothing."""
    low: float
    """Of the 95% interval, whichever way unknown losses turn out."""
    high: float
    held_out: int
    compared_with: int
    """The planned reviews that could have been held out, and were not."""
    held_out_loss: float
    compared_loss: float
    unknown: int
    """Cases whose loss is not known. The estimate leaves their loss out."""
    reach: float
    """The share of a loss that the reviews would stop at an effectiveness of 1. Undone reviews,
    `catch_rate` and `decay` lower it. The share that they did stop is `estimate` times this."""


class HoldoutTrial(NamedTuple):
    """The planned reviews that entered the draw. Each array is (cases,)."""

    held_out: Bools
    unit: Ints
    """Cases with the same value were drawn together, as a bundle is."""
    loss: Floats
    """NaN where it is not known. It is then taken to be at most `miss`."""
    probability: Floats
    miss: Floats
    reach: Floats
    """0 for a case that had no review."""

    def effectiveness(self) -> Effectiveness:
        held, unknown, known = self.held_out, np.isnan(self.loss), np.nan_to_num(self.loss)
        reached, in_spite = self._reach(~held), self._reach(held)

        def as_effectiveness(ratio: float) -> float:
            """`ratio` is the loss on a reviewed case over that on a held-out one."""
            return min((1 - ratio) / (reached - ratio * in_spite), 1.0) if ratio < 1 else 0.0

        estimate, low, high = None, 0.0, 1.0
        if held.any() and reached > in_spite:
            scale = float(held.sum() / (~held).sum())
            if known[held].any():
                estimate = as_effectiveness(scale * float(known[~held].sum() / known[held].sum()))
            most = np.where(unknown, self.miss, known)
            low = as_effectiveness(scale * self._highest_ratio(most, known, ~held))
            high = as_effectiveness(scale / self._highest_ratio(most, known, held))
        return Effectiveness(
            estimate,
            low,
            high,
            held_out=int(held.sum()),
            compared_with=int((~held).sum()),
            held_out_loss=float(known[held].sum()),
            compared_loss=float(known[~held].sum()),
            unknown=int(unknown.sum()),
            reach=reached,
        )

    def _reach(self, group: Bools) -> float:
        at_stake = (self.probability * self.miss)[group]
        return float(at_stake @ self.reach[group] / at_stake.sum()) if at_stake.any() else 0.0

    def _highest_ratio(self, most: Floats, least: Floats, group: Bools) -> float:
        """The upper end for the group's total loss over that of the others.

        Each case fell into its group by its own coin, so a total is a weighted sum of rare events.
        As in the gamma interval, the upper one allows for one more, of the size that most money
        is lost in. Under a heavy tail, that is what a small holdout has most likely missed.
        """
        unit = np.unique(self.unit, return_inverse=True)[1]
        above = np.bincount(unit, most * group).astype(float)
        below = np.bincount(unit, least * ~group).astype(float)
        if not below.any():
            return np.inf
        seen = Surprise.among(above + below, above + below)
        forecast = Surprise.among(self.miss, self.probability * self.miss)
        random = np.random.default_rng(0)
        one_more = max(seen.size, forecast.size) * random.exponential(size=_DRAWS)
        ratios = (_resampled(above, random) + one_more) / _resampled(below, random)
        return float(np.quantile(ratios, UPPER_QUANTILE))


def _resampled(losses: Floats, random: np.random.Generator) -> Floats:
    """(draws,) Their total in the Bayesian bootstrap."""
    largest, rest = np.split(-np.sort(-losses[losses > 0]), [_LARGEST_TERMS])
    totals = random.exponential(size=(_DRAWS, len(largest))) @ largest
    if len(rest):
        scale = rest @ rest / rest.sum()
        totals += random.gamma(rest.sum() / scale, scale, _DRAWS)
    return totals

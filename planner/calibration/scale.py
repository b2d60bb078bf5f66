"""The axis that a curve is fitted along, on which scores of any size stay apart."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import Floats, is_share

_USUAL_MARGIN = 1e-15
_HALF_A_STEP_BELOW_ONE = 2.0**-54
"""No float lies closer below 1 than twice this, though floats come far closer to 0."""
_FAR_OUT = 50
"""In median distances from the median. A score beyond this would dictate the mean and spread."""
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Scale:
    """Takes a score in 0..1 to its logit, and any other to standard units."""

    logit: bool
    offset: float
    """For a logit, the margin that keeps 0 and 1 finite. Otherwise the score that becomes 0."""
    spread: float = 1.0
    compressed: bool = False
    """Whether standard units go through asinh, which is linear near 0 and a logarithm far out."""

    def __post_init__(self) -> None:
        finite = math.isfinite(self.offset) and math.isfinite(self.spread)
        if not finite or self.spread <= 0 or (self.logit and self.offset <= 0):
            raise ValueError("the scale must be finite and rising")

    @classmethod
    def of(cls, score: Floats) -> Self:
        if is_share(score):
            return cls(True, _margin(np.clip(score, 0, 1)))
        median = _lower_quantile(score, 0.5)
        sizes = np.abs(score[score != 0])
        if _lower_quantile(sizes, 0.01) < _NEGLIGIBLE * abs(median):
            # Subtracting a centre would round the small scores together.
            return cls(False, 0.0, float(sizes.min()), compressed=True)
        distances = np.abs(score[score != median] - median)
        if len(distances) and distances.max() / _FAR_OUT > (
            usual := _lower_quantile(distances, 0.5)
        ):
            return cls(False, median, usual, compressed=True)
        size = sizes.max()  # Squares of the scores themselves could overflow.
        scaled = score / size
        return cls(False, float(size * scaled.mean()), float(size * scaled.std()) or 1.0)

    def __call__(self, score: Floats) -> Floats:
        if self.logit:
            inside, top_margin = np.clip(score, 0, 1), max(self.offset, _HALF_A_STEP_BELOW_ONE)
            # Later scores may stray outside 0..1, and still keep their order.
            return np.log((inside + self.offset) / (1 - inside + top_margin)) + (score - inside)
        distance = score - self.offset
        with np.errstate(over="ignore"):
            units = distance / self.spread
        if not self.compressed:
            return units
        # Where the division overflowed, asinh(u) is log(2u).
        with np.errstate(divide="ignore", invalid="ignore"):
            log_units = np.log(np.abs(distance)) - math.log(self.spread)
            far_out = np.sign(distance) * (log_units + math.log(2))
        return np.where(np.abs(units) < math.inf, np.arcsinh(units), far_out)


def _margin(score: Floats) -> float:
    """Less than any score's distance from 0 or 1, so that it blurs none of them."""
    to_end = np.minimum(score, 1 - score)
    margin = max(float(to_end.min(where=to_end > 0, initial=0.01)) / 2, math.ulp(0.0))
    # A score of 0 or 1 was rounded, so it belongs next to its neighbours and not far beyond.
    return min(margin, _USUAL_MARGIN) if to_end.all() else margin


def _lower_quantile(values: Floats, share: float) -> float:
    """One of the values themselves, since a mean of two could overflow."""
    return float(np.quantile(values, share, method="lower"))

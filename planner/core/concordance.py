"""The Mann-Whitney comparison: whether one set of cases tends to stand higher than another."""

import math
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools, Floats, Ints


class Concordance(NamedTuple):
    share: float
    """Of the pairs with a case from each set, those in which the first set's case is higher."""
    standard_error: float
    """If the sets are alike."""

    @property
    def excess(self) -> float:
        """Over the half that chance alone would give."""
        return self.share - 0.5

    @property
    def is_shown(self) -> bool:
        """Whether the sets differ by enough to matter, and by more than chance."""
        return abs(self.excess) > max(0.05, 3 * self.standard_error)


def concordance(
    values: Floats, first: Ints, second: Ints, weights: Floats | None = None
) -> Concordance:
    """`first` and `second` are positions in `values`, and in `weights`."""
    if not (len(first) and len(second)):
        return Concordance(0.5, math.inf)
    first, second = (each[np.argsort(values[each])] for each in (first, second))
    sizes = (
        np.ones(len(cases)) if weights is None else weights[cases] for cases in (first, second)
    )
    of_first, of_second = (size / size.sum() for size in sizes)
    own, ranked, below = values[first], values[second], np.append(0.0, np.cumsum(of_second))
    # A tie counts as half.
    beaten = (below[ranked.searchsorted(own)] + below[ranked.searchsorted(own, "right")]) / 2
    # Ties would lower the variance. Allowing for them would let one rare score pass for proof.
    variance = ((of_first**2).sum() + (of_second**2).sum()) / 12
    return Concordance(float((of_first * beaten).sum()), math.sqrt(variance))


def thinned(chosen: Bools, most: int = 5_000) -> Ints:
    """The positions of the chosen cases, or a fixed sample where more would only take longer."""
    cases = np.flatnonzero(chosen)
    if len(cases) <= most:
        return cases
    return np.random.default_rng(0).choice(cases, most, replace=False)

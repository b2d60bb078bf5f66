"""Refuse a score that the labels show to run the other way than the scenario says."""

import math
from typing import NamedTuple

import numpy as np

from planner.calibration.inputs import segments_of
from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases, History
from planner.core.errors import InputError
from planner.core.scenario import Scenario

_PROOF = 3.7
"""Standard errors. A score that tells nothing goes this far in about one history in 10,000."""
_CONFIRMATION = 2.0
_MOST_CONCORDANCE = 0.45
"""Nearer to a half, a score is of no use in either direction, however long the history."""
_ENOUGH_OF_A_LABEL = 20_000


class _Concordance(NamedTuple):
    """The share of pairs of a positive and a negative in which the positive is ranked riskier."""

    share: float
    standard_error: float
    """If the score tells nothing."""

    def is_reversed(self, standard_errors: float) -> bool:
        return self.share < min(_MOST_CONCORDANCE, 0.5 - standard_errors * self.standard_error)


def check_direction(history: History, scenario: Scenario | None = None) -> None:
    """A Mann-Whitney test. A weak score passes, and so do labels too few to tell.

    Scores of different segments may be on different scales, so they are never compared.
    """
    cases, known = history.cases, history.known
    by = scenario.calibration.by if scenario else None
    if by is None:
        _check(cases, known.labels, known.weights, "here")
    for name, members in segments_of(cases, by).items():
        where = f"where {by} is {name!r}"
        _check(cases.take(members), known.labels[members], known.weights[members], where)


def _check(cases: Cases, labels: Floats, weights: Floats, where: str) -> None:
    positives, negatives = (
        _thinned(np.flatnonzero((labels == label) & (weights > 0))) for label in (1, 0)
    )
    if not (len(positives) and len(negatives)):
        return
    risks = cases.risk[positives], cases.risk[negatives]
    # Rows alone may reflect which cases were labelled, and weights alone a few heavy rows.
    by_row = _concordance(*risks, np.ones(len(positives)), np.ones(len(negatives)))
    weighted = _concordance(*risks, weights[positives], weights[negatives])
    if not (by_row.is_reversed(_PROOF) and weighted.is_reversed(_CONFIRMATION)):
        return
    side, remedy = ("higher", "remove") if cases.lower_is_riskier else ("lower", "add")
    raise InputError(
        f"{cases.source}: a {side} score is riskier {where}. In {1 - weighted.share:.0%} of "
        f"pairs of a positive and a negative case, the positive has the {side} score. If that is "
        f"how the score works, {remedy} `lower_is_riskier: true` in the scenario. If not, "
        "check that the labels are not swapped."
    )


def _thinned(cases: Ints) -> Ints:
    """More would only take longer to sort."""
    if len(cases) <= _ENOUGH_OF_A_LABEL:
        return cases
    return np.random.default_rng(0).choice(cases, _ENOUGH_OF_A_LABEL, replace=False)


def _concordance(
    positive: Floats, negative: Floats, positive_weights: Floats, negative_weights: Floats
) -> _Concordance:
    order = np.argsort(negative)
    ranked = negative[order]
    of_positive, of_negative = (w / w.sum() for w in (positive_weights, negative_weights[order]))
    below = np.append(0.0, np.cumsum(of_negative))
    # A tie counts as half.
    beaten = below[ranked.searchsorted(positive)] + below[ranked.searchsorted(positive, "right")]
    # Ties would lower the variance. Allowing for them would let one rare score pass for proof.
    variance = ((of_positive**2).sum() + (of_negative**2).sum()) / 12
    return _Concordance(float((of_positive * beaten).sum()) / 2, math.sqrt(variance))

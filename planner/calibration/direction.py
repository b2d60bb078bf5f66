"""Refuse a score that the labels show to run the other way than the scenario says."""

from planner.calibration.inputs import segments_of
from planner.core.arrays import Floats
from planner.core.cases import Cases, History
from planner.core.concordance import Concordance, concordance, thinned
from planner.core.errors import InputError, quoted
from planner.core.scenario import Scenario

_PROOF = 3.7
"""Standard errors. A score that tells nothing goes this far in about one history in 10,000."""
_CONFIRMATION = 2.0
_MOST_CONCORDANCE = 0.45
"""Nearer to a half, a score is of no use in either direction, however long the history."""
_ENOUGH_OF_A_LABEL = 20_000


def check_direction(history: History, scenario: Scenario | None = None) -> None:
    """A Mann-Whitney test. A weak score passes, and so do labels too few to tell.

    Scores of different segments may be on different scales, so they are never compared.
    """
    cases, known = history.cases, history.known
    by = scenario.calibration.by if scenario else None
    if by is None:
        _check(cases, known.labels, known.weights, "here")
    for name, members in segments_of(cases, by).items():
        where = f"where {by} is {quoted(name)}"
        _check(cases.take(members), known.labels[members], known.weights[members], where)


def _check(cases: Cases, labels: Floats, weights: Floats, where: str) -> None:
    positives, negatives = (
        thinned((labels == label) & (weights > 0), _ENOUGH_OF_A_LABEL) for label in (1, 0)
    )
    # Rows alone may reflect which cases were labelled, and weights alone a few heavy rows.
    by_row = concordance(cases.risk, positives, negatives)
    weighted = concordance(cases.risk, positives, negatives, weights)
    if not (_is_reversed(by_row, _PROOF) and _is_reversed(weighted, _CONFIRMATION)):
        return
    side, remedy = ("higher", "remove") if cases.lower_is_riskier else ("lower", "add")
    raise InputError(
        f"{cases.source}: a {side} score is riskier {where}. In {1 - weighted.share:.0%} of "
        f"pairs of a positive and a negative case, the positive has the {side} score. If that is "
        f"how the score works, {remedy} `lower_is_riskier: true` in the scenario. If not, "
        "check that the labels are not swapped."
    )


def _is_reversed(found: Concordance, standard_errors: float) -> bool:
    return found.share < min(_MOST_CONCORDANCE, 0.5 - standard_errors * found.standard_error)

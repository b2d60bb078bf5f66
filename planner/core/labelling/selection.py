"""Verification bias: which labels are a fair sample, where the file does not say who was reviewed.

A review gives a label whatever the outcome, and a chargeback only for a positive. So the negatives
show where reviews were made. Every label is kept unless the data show positives coming to light
elsewhere too. Then the sample is the part of each day's ranking that was reviewed.
"""

import math

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.concordance import concordance, thinned
from planner.core.labelling.ranking import Features, ReviewOrder, review_order

_NEARLY_ALL, _MOSTLY = 0.95, 0.9
_LEAST_LABELLED = 0.75
"""Of a band. Chargebacks among its blanks can then raise its rate by a third at most."""
_LEAST_EXPLAINED = 1 / 3
"""Of the negatives. Bands that hold fewer are runs of luck, and not how cases were chosen."""
_SEVERAL = 10
_FAR = 3
"""Blanks on each side, for a label to lie well clear of the reviewed cases."""
_LEAST_ODDS_RATIO = 3.0
_LEAST_DEVIANCE = 14.0
"""Chance goes this far in about one history in 10,000."""
_PROOF, _HINT = 4.0, 2.5
"""Standard errors."""
_STRATA, _LEAST_STRATUM = 10, 30
_MOST_ROWS = 50_000


def fair_sample(features: Features, labels: Floats) -> Bools:
    """(cases,) The labels that did not come to light because of their outcome."""
    labelled, day = ~np.isnan(labels), features.day
    if labelled.all() or not (labels == 1).any():
        return labelled
    if not (labels == 0).any():
        return np.zeros(len(labels), dtype=bool)
    share = (np.bincount(day, labelled) / np.maximum(np.bincount(day), 1))[day]
    if share[labelled].min() >= _NEARLY_ALL:
        return labelled
    if not _favours_positives(features, labels, share > 0):
        return labelled
    # Often only the latest days are at fault, whose negatives have yet to be confirmed.
    worked = (np.bincount(day, labels == 0) > 0)[day] | (share == 1)
    if (labelled & ~worked).any() and _is_spread_out(features, labels, worked):
        return labelled & worked
    return reviewed_band(features, labels)


def reviewed_band(features: Features, labels: Floats) -> Bools:
    """(cases,) The labels in the part of each day that was reviewed. None, if there is no such."""
    if not (labels == 0).any():
        return np.zeros(len(labels), dtype=bool)
    ranking = review_order(features, labels)
    reviewed = (ranking.band.inner | ranking.quota) & ~np.isnan(ranking.labels)
    return ranking.by_case(reviewed & _is_banded(ranking))


def is_representative(features: Features, sample: Bools) -> bool:
    """Whether the sample is like the other cases, as it is where labels are missing at random."""
    rows = thinned(sample), thinned(~sample)
    by_risk, *others = (concordance(each, *rows) for each in (features.risk, *features.numbers))
    # In a small file even a clean split by score falls short of proof.
    is_split = abs(by_risk.excess) > 0.4
    # A queue is a few cases in a hundred, which hardly move a mean rank but hold most positives.
    lead, error = _savage(features.risk[rows[0]], np.sort(features.risk[rows[1]]))
    differs = is_split or abs(lead) > _PROOF * error or any(c.is_shown for c in (by_risk, *others))
    return bool(sample.any()) and not differs


def only_positives_are_riskier(risk: Floats, labels: Floats, chosen: Bools) -> bool:
    """Whether the chosen labels are riskier than the blanks, though their negatives are not.

    Reviews that favoured risky cases would have brought up risky negatives too.
    """
    blanks = np.sort(risk[thinned(np.isnan(labels), _MOST_ROWS)])
    (every, error), (negatives, their_error) = (
        _savage(risk[thinned(kept, _MOST_ROWS)], blanks)
        for kept in (chosen, chosen & (labels == 0))
    )
    # In a random sample the negatives are safer than the blanks, by what the positives are riskier.
    matters = every > max(_PROOF * error, -negatives / 2)
    return bool(matters and negatives < min(_HINT * their_error, every / 2))


def _savage(values: Floats, ranked: Floats) -> tuple[float, float]:
    """How much higher `values` lie than the ranked ones, and the standard error if they do not.

    Savage's scores stretch the top ranks, which is where the positives are.
    """
    if not (len(values) and len(ranked)):
        return 0.0, math.inf

    def scores(of: Floats) -> Floats:
        below = (ranked.searchsorted(of) + ranked.searchsorted(of, "right")) / 2
        return -np.log1p(-(below + 0.5) / (len(ranked) + 1))

    lead = scores(np.sort(values)).mean() - scores(ranked).mean()
    return float(lead), math.sqrt(1 / len(values) + 1 / len(ranked))


def _is_spread_out(features: Features, labels: Floats, days: Bools) -> bool:
    """Whether the labels of these days are fair, and look like a random part of them."""
    if np.count_nonzero(labels == 0) < _SEVERAL:
        return False
    at_random = is_representative(features.where(days), ~np.isnan(labels[days]))
    return at_random and not _favours_positives(features, labels, days)


def _favours_positives(features: Features, labels: Floats, days: Bools) -> bool:
    """Whether a positive of these days was likelier to get its label than a negative like it."""
    features = features.where(days)
    ranking = review_order(features, labels[days])
    labels, risk = ranking.labels, features.risk[ranking.order]
    labelled, isolated = ~np.isnan(labels), ranking.isolated(1)
    if isolated.sum() >= _SEVERAL and labels[isolated].mean() > _MOSTLY:
        return True
    if _are_more_often_positive(risk, labels, isolated, labelled & ~isolated):
        return True
    if _is_banded(ranking):
        has_an_audit = bool(np.count_nonzero(labels[isolated] == 0) >= _SEVERAL)
        return _only_positives_stray(ranking) or (
            has_an_audit and only_positives_are_riskier(risk, labels, isolated)
        )
    is_scattered = isolated.sum() >= _SEVERAL / 2 and labelled.mean() < 0.5
    return bool(is_scattered) and only_positives_are_riskier(risk, labels, labelled)


def _is_banded(ranking: ReviewOrder) -> bool:
    """Whether the team reviewed most of one stretch of each day's ranking, and not much else."""
    inside, negatives = ranking.labels[ranking.band.whole], np.count_nonzero(ranking.labels == 0)
    return bool(
        np.count_nonzero(~np.isnan(inside)) >= _LEAST_LABELLED * len(inside)
        and np.count_nonzero(inside == 0) >= _LEAST_EXPLAINED * negatives
        # A stray negative makes a band too, but one with no negative within its ends.
        and (ranking.labels[ranking.band.inner] == 0).any()
    )


def _only_positives_stray(ranking: ReviewOrder) -> bool:
    """Where the bands explain the negatives, even one positive far outside had another source."""
    negatives = np.count_nonzero(ranking.labels == 0)
    is_crisp = negatives >= _SEVERAL / 2 and ranking.band.lead >= _NEARLY_ALL * negatives
    strays = ranking.labels[ranking.isolated(_FAR) & ranking.is_deep]
    return bool(is_crisp and len(strays) and strays.all())


def _are_more_often_positive(risk: Floats, labels: Floats, chosen: Bools, others: Bools) -> bool:
    """A likelihood-ratio test, against the rate of other labels of like risk."""
    size = np.count_nonzero(chosen)
    if not (size and others.any()):
        return False
    strata = np.clip(np.count_nonzero(others) // _LEAST_STRATUM, 1, _STRATA)
    edges = np.unique(np.quantile(risk[others], np.arange(1, strata) / strata, method="lower"))
    edges = edges[edges < risk[others].max()]
    stratum = edges.searchsorted(risk[others])
    sizes = np.bincount(stratum)
    mix = np.bincount(edges.searchsorted(risk[chosen]), minlength=len(sizes)) / size
    # Direct standardisation: the others' rate if they had this mix of risks, and its sample size.
    usual = float(mix @ (np.bincount(stratum, labels[others]) / sizes))
    usual_size, rate = 1 / float((mix**2 / sizes).sum()), float(labels[chosen].mean())
    if rate * (1 - usual) <= _LEAST_ODDS_RATIO * usual * (1 - rate):
        return False
    pooled = (size * rate + usual_size * usual) / (size + usual_size)
    deviance = size * _deviance(rate, pooled) + usual_size * _deviance(usual, pooled)
    return bool(deviance > _LEAST_DEVIANCE)


def _deviance(seen: float, expected: float) -> float:
    pairs = (seen, expected), (1 - seen, 1 - expected)
    return 2 * sum(share * math.log(share / model) for share, model in pairs if share > 0)

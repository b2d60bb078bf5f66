"""Horvitz-Thompson weights from stated chances of review, checked against the labels that came."""

from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.labelling.ranking import Features
from planner.core.labelling.selection import fair_sample, only_positives_are_riskier

_TOO_FEW, _TOO_MANY = 2.5, 4.0
"""Standard errors from the number of labels that the chances promise."""
_DAYS_TO_SHOW_A_QUOTA = 15
"""Independent draws would exceed their mean on one of so many days, 99 times in 100."""
_MISSED_AT_THE_END = 5.0
"""Independent draws that promise this many give none less than once in 100."""


class Audited(NamedTuple):
    """Each array is (cases,)."""

    weights: Floats
    stood_for: Floats
    """The share of the case that the audit's labels stand for."""
    if_drawn: Floats
    unfinished: int
    """About how many of the cases that were drawn have no label."""


def audited(features: Features, labels: Floats, stated: Floats) -> Audited:
    """`stated` is one over each case's chance of review, and 0 where it had none."""
    labelled, queued, frame = ~np.isnan(labels), stated == 1, stated > 1
    weights, stood_for = np.zeros(len(labels)), np.zeros(len(labels))
    weights[queued] = fair_sample(features.where(queued), labels[queued])
    drawn = frame & labelled
    if (drawn == frame).all():  # The file holds only the sample.
        weights[frame] = stated[frame]
        return Audited(weights, frame.astype(float), weights, 0)
    chance = np.divide(1, stated, out=np.zeros(len(stated)), where=frame)
    if _has_chargebacks(features.risk[frame], labels[frame], chance[frame]):
        return Audited(weights, stood_for, weights, 0)
    weights[drawn] = stated[drawn]
    finished, unfinished = _finished(features.day, drawn, chance)
    # A chargeback on a passed case is written with no chance, but the audit could have drawn it.
    passed = frame | (labelled & (stated == 0))
    stood_for[passed] = finished[features.day[passed]]
    usual = np.bincount(features.day, frame * stated) / np.bincount(features.day, frame).clip(1)
    if_drawn = np.where(frame, stated, usual[features.day])
    return Audited(weights, stood_for, np.where(stood_for > 0, if_drawn, weights), unfinished)


def _has_chargebacks(risk: Floats, labels: Floats, chance: Floats) -> bool:
    """Whether positives that were never drawn are written with the chance of a draw."""
    labelled, promised = ~np.isnan(labels), chance.sum()
    negatives = np.count_nonzero(labels == 0)
    most = promised + _TOO_MANY * np.sqrt(promised) + 1
    if negatives <= most < labelled.sum() or (not negatives and labelled.sum() >= _TOO_MANY):
        return True
    # Chances that differ much may follow the risk, and then so do the labels.
    is_even = chance.max() <= 2 * chance.min()
    return bool(is_even and only_positives_are_riskier(risk, labels, labelled))


def _finished(day: Ints, drawn: Bools, chance: Floats) -> tuple[Floats, int]:
    """The share of each day's audit that has its labels, and the number that have none.

    A file does not tell a case that was drawn and left blank from one that was not drawn. Only
    the count can, where it falls short by more than the luck of the draw.
    """
    promised, got = np.bincount(day, chance), np.bincount(day, drawn)
    quota, audits = np.maximum(np.round(promised), 1), promised > 0
    spread = np.sqrt((chance * (1 - chance)).sum())
    has_quota = np.count_nonzero(promised > 0.5) >= _DAYS_TO_SHOW_A_QUOTA and (got <= quota).all()
    if has_quota or not got.any() or got.sum() < promised.sum() - _TOO_FEW * spread:
        short = audits
    else:
        since_last = np.arange(len(got)) > np.flatnonzero(got)[-1]
        short = audits & since_last & (promised[since_last].sum() >= _MISSED_AT_THE_END)
    finished = np.where(short, np.minimum(got / quota, 1), audits)
    return finished, round(float((promised * (1 - finished)).sum()))

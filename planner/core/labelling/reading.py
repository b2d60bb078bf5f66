"""From the labels as a file has them, to what they may be used for and the account of why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planner.core.arrays import Bools, Dates, Floats
from planner.core.labelling.audit import audited
from planner.core.labelling.known import KnownLabels
from planner.core.labelling.maturity import ArrivedLabels, Timing
from planner.core.labelling.ranking import Features
from planner.core.labelling.selection import fair_sample, is_representative, reviewed_band

_ENOUGH_POSITIVES = 100
_NEARLY_FINISHED = 0.95

_ADD_A_SAMPLE = (
    "If a case with no chargeback after some days is negative, set labels.mature_after to that "
    "number. Otherwise label the negatives that were reviewed too, and give each case its "
    "inclusion_probability: 1 if it was reviewed, its chance if an audit could draw it, or else 0."
)
_ADD_OLDER_CASES = "Give older cases, or the date of each verdict in columns.label_date."
_FINISH_THE_AUDIT = "Label every case that the audit drew."
_ADD_AN_AUDIT = "A random sample of the passed cases would stand for them: set audit.share."


def known_labels(
    labels: Floats,
    stated: Floats | None,
    timing: Timing | None,
    dates: Dates | None,
    risk: Floats,
    numbers: Sequence[Floats],
) -> KnownLabels:
    """`stated` is one over each case's chance of review. For the last two, see `Features`."""
    if not len(labels) or (stated is None and timing is None and not np.isnan(labels).any()):
        return KnownLabels.complete(labels)
    day = np.zeros(len(labels)) if dates is None else dates - dates.min()
    others = [each for each in numbers if not np.array_equal(each, risk)]
    features = Features(day.astype(np.intp), risk, others)
    if timing is None or dates is None:
        return _read(features, labels, stated, None)
    # Where a file states who was reviewed and leaves the rest blank, only a review gives a 0.
    is_designed = stated is not None and bool(np.isnan(labels).any())
    arrived = timing.arrived(labels, dates, zeros_are_verdicts=is_designed)
    if stated is not None and is_designed and timing.mature_after is not None:
        stated = np.where(arrived.young, stated, 1.0)  # Time has labelled every mature case.
    known = _read(features, arrived.labels, stated, arrived.young)
    account = " ".join(filter(None, [*_on_timing(timing, arrived), known.account]))
    too_young = arrived.young.any() and not known.unknown[~arrived.young].any()
    return replace(known, account=account, remedy=_ADD_OLDER_CASES if too_young else known.remedy)


def _read(
    features: Features, labels: Floats, stated: Floats | None, young: Bools | None
) -> KnownLabels:
    labelled = ~np.isnan(labels)
    if stated is None and labelled.all() and (young is None or not young.any()):
        return KnownLabels.complete(labels)
    if stated is None:
        weights = _sample(features, labels, young).astype(np.float64)
        stood_for, if_drawn, unfinished = np.zeros(len(labels)), weights, 0
    else:
        weights, stood_for, if_drawn, unfinished = audited(features, labels, stated)
    if young is not None and _can_spare(young, labels, weights, stood_for):
        weights, stood_for, if_drawn = (each * ~young for each in (weights, stood_for, if_drawn))
    sample = weights > 0
    counts = np.where(sample, weights, labelled * (1 - stood_for))
    unknown = ~labelled * (1 - stood_for)
    audit = stood_for[stood_for > 0]
    is_finished = audit.sum() >= _NEARLY_FINISHED * len(audit)
    is_typical = bool(is_finished) and is_representative(features, sample | (stood_for > 0))
    known = KnownLabels(labels, weights, counts, unknown, if_drawn, is_typical)
    account = " ".join(_on_sample(known, unfinished))
    return replace(known, account=account, remedy=_remedy(known, unfinished))


def _sample(features: Features, labels: Floats, young: Bools | None) -> Bools:
    if young is None or not young.any():
        return fair_sample(features, labels)
    sample = np.zeros(len(labels), dtype=bool)
    sample[~young] = fair_sample(features.where(~young), labels[~young])
    # Early positives need no proof to be set aside. Only the verdicts of reviews can count.
    sample[young] = reviewed_band(features.where(young), labels[young])
    return sample


def _can_spare(young: Bools, labels: Floats, weights: Floats, stood_for: Floats) -> bool:
    """Verdicts on young cases tilt a sample towards the queue, so they serve only in need."""
    if stood_for[young].any() and ((weights > 0) | (stood_for == 1))[young].all():
        return False  # An audit balances them.
    positives = (labels == 1) & (weights > 0)
    return bool(positives[~young].sum() >= np.clip(positives[young].sum(), 1, _ENOUGH_POSITIVES))


def _on_timing(timing: Timing, arrived: ArrivedLabels) -> Iterator[str]:
    yield f"Labels are read as of {timing.as_of}."
    if (days := arrived.mature_after) is None:
        return
    wait, young = _count(days, "day"), _count(np.count_nonzero(arrived.young), "case")
    if timing.mature_after is None:
        yield f"Positive labels took up to about {wait}, so a 0 is not yet trusted on {young}."
    else:
        rest = f", which leaves {young} too young to tell" if arrived.young.any() else ""
        yield f"A case with no positive label after {wait} is negative{rest}."


def _on_sample(known: KnownLabels, unfinished: int) -> Iterator[str]:
    size, sampled = len(known.labels), np.count_nonzero(known.in_sample)
    if not sampled:
        yield f"The labels are no fair sample of the {_count(size, 'case')}."
    elif known.is_weighted:
        yield f"The sample is {_count(sampled, 'label')}, weighted by inclusion_probability."
    else:
        yield f"The sample is {sampled:,} of {_count(size, 'case')}."
    if sampled and not known.is_representative:
        yield "It is unlike the other cases, and does not speak for them."
    if len(aside := known.labels[known.set_aside]):
        yield (
            f"Fits and rates leave out {_count(len(aside), 'label')} ({int(aside.sum()):,} "
            "positive), such as chargebacks on passed cases, which cannot speak for the rest."
        )
    if unfinished:
        yield f"The audit lacks about {_count(unfinished, 'label')}."
    if unknown := round(float(known.unknown.sum())):
        yield f"The outcome is unknown for {_count(unknown, 'case')}."


def _remedy(known: KnownLabels, unfinished: int) -> str:
    if unfinished:
        return _FINISH_THE_AUDIT
    if not known.unknown.any():
        return ""
    if known.set_aside.any() or not known.in_sample.any():
        return _ADD_A_SAMPLE
    return "" if known.is_representative else _ADD_AN_AUDIT


def _count(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"

"""The figures of a cut-off, as columns. NaN marks a ratio of nothing, and is null in a summary."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.commands.thresholds.scan import Scan, least
from planner.core.arrays import EVERY, Floats, Ints
from planner.core.costs import CostTable
from planner.core.summary import Summary

Columns = dict[str, NDArray[Any]]

DAYS_A_YEAR = 365


def figures(scan: Scan, table: CostTable | None, cutoffs: Ints | slice = EVERY) -> Columns:
    ranking, positives, negatives = scan.ranking, scan.positives, scan.negatives
    chosen = np.arange(len(ranking))[cutoffs]
    tp, fp = positives.count[cutoffs], negatives.count[cutoffs]
    columns = {
        "threshold": ranking.thresholds(chosen),
        "flagged": scan.volumes[cutoffs],
        **rates(tp, fp, positives.count[-1] - tp, negatives.count[-1] - fp),
    }
    if table is None:
        return columns
    costs, passed = scan.costs(table), positives.totals(table.miss)
    unstopped = positives.totals(table.miss * (1 - table.effectiveness), cutoffs)
    return columns | {
        "cost": costs[cutoffs],
        "miss_cost": passed[-1] - passed[cutoffs] + unstopped,
        "review_cost": positives.totals(table.review, cutoffs)
        + negatives.totals(table.review, cutoffs),
        "false_alarm_cost": negatives.totals(table.false_alarm, cutoffs),
        "share_saved": ratio(costs[0] - costs[cutoffs], costs[0]),
    }


def rates(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Columns:
    positives = tp + fn
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, positives),
        "fpr": ratio(fp, fp + tn),
        "fnr": ratio(fn, positives),
        "f1": f_score(tp, fp, positives, 1),
        "f2": f_score(tp, fp, positives, 2),
    }


def f_score(tp: Floats, fp: Floats, positives: Floats, beta: float) -> Floats:
    return ratio((1 + beta**2) * tp, tp + fp + beta**2 * positives)


def f_name(beta: float) -> str:
    return f"f{beta:g}"


def best_f(scan: Scan, *betas: float) -> list[int | None]:
    """The cut-off for each beta. None where there is no positive to catch."""
    cutoffs = scan.catching
    tp, flagged = (each.count[cutoffs].astype(float) for each in (scan.positives, scan.negatives))
    if not tp[-1]:
        return [None] * len(betas)
    flagged += tp
    return [int(cutoffs[least(tp / (-(beta**2) * tp[-1] - flagged))]) for beta in betas]


def crossing(scan: Scan) -> int | None:
    """Where the false positive and false negative rates are closest."""
    tp, fp = scan.positives.count, scan.negatives.count
    return least(np.abs(fp / fp[-1] + tp / tp[-1] - 1)) if tp[-1] and fp[-1] else None


def ranking_quality(scan: Scan) -> Summary:
    """Tied scores count half in the area, and as one step in the average precision."""
    tp, fp = scan.positives.count, scan.negatives.count
    caught, pairs = np.diff(tp), float(tp[-1]) * float(fp[-1])
    outranked = float(caught @ (fp[-1] - (fp[1:] + fp[:-1]) / 2))
    steps = np.flatnonzero(caught) + 1
    precision = float(caught[steps - 1] @ (tp[steps] / (tp[steps] + fp[steps])))
    return {
        "roc_auc": outranked / pairs if pairs else None,
        "average_precision": precision / float(tp[-1]) if tp[-1] else None,
    }


def break_even(table: CostTable) -> float | None:
    """The probability from which a review pays, under constant costs. None: it never does."""
    gain, loss = (saving.item() for saving in table.of_review(EVERY))
    return abs(loss) / (gain - loss) if gain >= 0 and gain > loss else None


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is 0."""
    return part / (whole if whole.all() else np.where(whole, whole, np.nan))


def records(rows: pd.DataFrame) -> list[Summary]:
    return [
        {key: None if pd.isna(value) else value for key, value in row.items()}
        for row in rows.to_dict("records")
    ]

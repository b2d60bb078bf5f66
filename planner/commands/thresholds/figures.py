"""The figures of a cut-off, as columns. NaN marks a ratio of nothing, or what is unknown."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.capacity.scan import Scan, least
from planner.core.arrays import EVERY, Floats, Ints
from planner.core.costs import CostTable

Columns = dict[str, NDArray[Any]]


def figures(scan: Scan, table: CostTable | None, cutoffs: Ints | slice = EVERY) -> Columns:
    ranking, positives, negatives = scan.ranking, scan.positives, scan.negatives
    chosen = np.arange(len(ranking))[cutoffs]
    tp, fp = positives.count[cutoffs], negatives.count[cutoffs]
    fn, tn = positives.count[-1] - tp, negatives.count[-1] - fp
    is_open = scan.labels.unknown is not None
    if is_open:
        unknown = scan.unknown()
        tp, fp = np.where(unknown[cutoffs] > 0, np.nan, [tp, fp])
        fn, tn = np.where(unknown[cutoffs] < unknown[-1], np.nan, [fn, tn])
    columns = {
        "threshold": ranking.thresholds(chosen),
        "flagged": scan.volumes[cutoffs],
        **rates(tp, fp, fn, tn),
    }
    if table is None:
        return columns
    costs, passed = scan.costs(table), positives.totals(table.miss)
    unstopped = positives.totals(table.miss * (1 - table.effectiveness), cutoffs)
    money = {
        "cost": costs[cutoffs],
        "miss_cost": passed[-1] - passed[cutoffs] + unstopped,
        "review_cost": positives.totals(table.review, cutoffs)
        + negatives.totals(table.review, cutoffs),
        "false_alarm_cost": negatives.totals(table.false_alarm, cutoffs),
        "share_saved": ratio(costs[0] - costs[cutoffs], costs[0]),
    }
    return columns | (dict.fromkeys(money, np.full(len(tp), np.nan)) if is_open else money)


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
    """The cut-off for each beta. None where there is no positive, or their number is open."""
    cutoffs = scan.catching
    tp, flagged = (each.count[cutoffs].astype(float) for each in (scan.positives, scan.negatives))
    if not tp[-1] or scan.labels.unknown is not None:
        return [None] * len(betas)
    flagged += tp
    return [int(cutoffs[least(tp / (-(beta**2) * tp[-1] - flagged))]) for beta in betas]


def crossing(scan: Scan) -> int | None:
    """Where the false positive and false negative rates are closest."""
    tp, fp = scan.positives.count, scan.negatives.count
    if not (tp[-1] and fp[-1]) or scan.labels.unknown is not None:
        return None
    return least(np.abs(fp / fp[-1] + tp / tp[-1] - 1))


def ranking_quality(scan: Scan) -> tuple[float | None, float | None]:
    """ROC AUC, in which tied scores count half, and average precision, where they are one step."""
    if scan.labels.unknown is not None:
        return None, None
    tp, fp = scan.positives.count, scan.negatives.count
    caught, pairs = np.diff(tp), float(tp[-1]) * float(fp[-1])
    outranked = float(caught @ (fp[-1] - (fp[1:] + fp[:-1]) / 2))
    steps = np.flatnonzero(caught) + 1
    precision = float(caught[steps - 1] @ (tp[steps] / (tp[steps] + fp[steps])))
    return outranked / pairs if pairs else None, precision / float(tp[-1]) if tp[-1] else None


def break_even(table: CostTable) -> float | None:
    """The probability from which a review pays, under constant costs. None: it never does."""
    gain, loss = (saving.item() for saving in table.of_review(EVERY))
    return abs(loss) / (gain - loss) if gain >= 0 and gain > loss else None


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is 0."""
    return part / (whole if whole.all() else np.where(whole, whole, np.nan))


def records(columns: Columns | pd.DataFrame) -> list[dict[Any, Any]]:
    """Each row, as arguments for a `Cutoff`. F-scores other than F1 and F2 go under `f_beta`."""
    rows = pd.DataFrame(columns).to_dict("records")
    for row in rows:
        row.update({key: None for key, value in row.items() if pd.isna(value)})
        betas = [key for key in map(str, row) if key[1].isdigit() and key not in ("f1", "f2")]
        row["f_beta"] = {key: row.pop(key) for key in betas}
    return rows

"""The evidence of `thresholds`: a slider, and the curves along which it moves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report import charts
from planner.report.figure import BLUE, GREY, RED, SKY, Axis, Heading, Mark, Point, Series
from planner.report.page import Block, Chart, Facts, Slider, Stop, Table
from planner.report.words import currency_of, cut_off, money, number, percent, ratio

Cutoff = Mapping[str, Any]
"""One threshold's figures, with None for those that are undefined."""

_THRESHOLD = Axis("Threshold", "score")
_WHOLE = (0, 1.02)
_NAMES = {"best": "Cheapest", "best_feasible": "Cheapest that fits", "f1": "Best F1"}
_NAMES |= {"f2": "Best F2", "crossing": "FPR meets FNR"}


def evidence(findings: Findings) -> list[Block]:
    summary, curve = findings.summary, findings.exhibits["curve"]
    costs = [_cost(curve, summary), _cost_by_kind(curve, summary)] if "cost" in curve else []
    along = [*costs, _error_rates(curve, summary), _f_scores(curve, summary), _outcomes(curve)]
    opening = "best" if summary.get("best") else "f1"
    cutoff = summary.get(opening) or {"flagged": 0}
    slider = _slider(curve, summary, cutoff["flagged"], [chart.name for chart in along])
    matrix = [_confusion(cutoff, _NAMES[opening])] if "tp" in cutoff else []
    return [slider, *along, *matrix, _roc(curve, summary), _precision_recall(curve, summary)]


def _slider(curve: pd.DataFrame, summary: Summary, flagged: int, along: Sequence[str]) -> Slider:
    falling = summary["lower_is_riskier"]
    rising = curve if falling else curve.iloc[::-1]
    cutoffs = rising.astype(object).where(rising.notna(), None).to_dict("records")
    return Slider(
        "Try a threshold",
        f"A case is flagged when its score is at or {'below' if falling else 'above'} "
        "the threshold. "
        "The figures here and the black cursors on the charts follow the slider.",
        "Threshold",
        [_stop(cutoff, summary, along) for cutoff in cutoffs],
        start=int(np.abs(rising["flagged"].to_numpy() - flagged).argmin()),
    )


def _stop(cutoff: Cutoff, summary: Summary, along: Sequence[str]) -> Stop:
    facts = [
        ("Flagged", number(cutoff["flagged"])),
        ("Precision", percent(cutoff["precision"])),
        ("Recall", percent(cutoff["recall"])),
    ]
    if "cost" in cutoff:
        facts.append(("Cost", money(currency_of(summary), cutoff["cost"])))
    for name in "alerts", "reviews", "minutes":
        if (key := f"{name}_per_day") in cutoff:
            facts.append((f"{name.capitalize()} a day", number(cutoff[key])))
    if "feasible" in cutoff:
        facts.append(("Fits the team", "Yes" if cutoff["feasible"] else "No"))
    rows = [
        ("Positive", f"{number(cutoff['tp'])} caught", f"{number(cutoff['fn'])} missed"),
        ("Negative", f"{number(cutoff['fp'])} false alarms", f"{number(cutoff['tn'])} passed"),
    ]
    cursors = dict.fromkeys(along, (cutoff["threshold"], None))
    return Stop(
        cut_off(cutoff["threshold"]),
        Facts(facts),
        Table("Confusion matrix", ("Truth", "Flagged", "Not flagged"), rows),
        cursors
        | {
            "roc": _dot(cutoff, "fpr", "recall"),
            "precision_recall": _dot(cutoff, "recall", "precision"),
        },
    )


def _cost(curve: pd.DataFrame, summary: Summary) -> Chart:
    unflagged, dearest = curve["cost"].iloc[0], curve["cost"].max()
    # Flagging everything can cost so much that it would flatten the part worth reading.
    cropped = dearest > 2 * unflagged > 0
    label = Axis.money("Total cost", currency_of(summary))
    axis = Axis(label.label, label.unit, span=(0, 2 * unflagged) if cropped else None)
    in_use = [Mark("In use", at) for at in summary["scenario"].get("thresholds", ())]
    caption = "What the whole file would have cost at each threshold."
    caption += " The thresholds that flag most run off the top." if cropped else ""
    return charts.lines(
        Heading("cost", "Cost against the threshold", caption),
        _THRESHOLD,
        axis,
        _series(curve, {"cost": "Cost"}),
        marks=[*in_use, Mark("Flag nothing", unflagged, "y")],
        points=_points(summary, ("best", "f1", "best_feasible"), "threshold", "cost"),
    )


def _cost_by_kind(curve: pd.DataFrame, summary: Summary) -> Chart:
    kinds = {"miss_cost": "Losses", "review_cost": "Reviews", "false_alarm_cost": "False alarms"}
    caption = "Flagging more trades losses for reviews and false alarms."
    return charts.areas(
        Heading("cost_by_kind", "Where the cost comes from", caption),
        _THRESHOLD,
        Axis.money("Total cost", currency_of(summary)),
        _series(curve, kinds, (RED, BLUE, SKY)),
    )


def _error_rates(curve: pd.DataFrame, summary: Summary) -> Chart:
    caption = "The share of negatives that are flagged, and of positives that are missed."
    return charts.lines(
        Heading("error_rates", "False positive and false negative rates", caption),
        _THRESHOLD,
        Axis("Error rate", "% of its class", "share", _WHOLE),
        _series(curve, {"fpr": "False positive rate", "fnr": "False negative rate"}),
        points=_points(summary, ("crossing",), "threshold", "fnr"),
    )


def _f_scores(curve: pd.DataFrame, summary: Summary) -> Chart:
    caption = "Both blend precision and recall, and F2 favours recall. Neither knows any cost."
    return charts.lines(
        Heading("f_scores", "F1 and F2", caption),
        _THRESHOLD,
        Axis("F-score", "0 to 1"),
        _series(curve, {"f1": "F1", "f2": "F2"}),
        points=[point for f in ("f1", "f2") for point in _points(summary, (f,), "threshold", f)],
    )


def _outcomes(curve: pd.DataFrame) -> Chart:
    kinds = {"tp": "Caught (TP)", "fp": "False alarm (FP)", "fn": "Missed (FN)"}
    caption = "Every case falls in one of four groups. The lower two are flagged."
    return charts.areas(
        Heading("outcomes", "Outcomes against the threshold", caption),
        _THRESHOLD,
        Axis("Outcomes", "cases"),
        _series(curve, kinds | {"tn": "Passed (TN)"}, (BLUE, SKY, RED, GREY)),
    )


def _confusion(cutoff: Cutoff, name: str) -> Chart:
    keys = (("tp", "fn"), ("fp", "tn"))
    caption = f"{name}: {cut_off(cutoff['threshold'])}. This chart does not follow the slider."
    return charts.heat_map(
        Heading("confusion", "Confusion matrix at the chosen threshold", caption),
        Axis("Decision", "", "category"),
        Axis("Truth", "", "category"),
        Axis("Outcomes", "cases"),
        ("Flagged", "Not flagged"),
        ("Positive", "Negative"),
        [[cutoff[key] for key in row] for row in keys],
        text=[[f"{number(cutoff[key])} {key.upper()}" for key in row] for row in keys],
    )


def _roc(curve: pd.DataFrame, summary: Summary) -> Chart:
    caption = f"The area under it is {_ratio(summary['roc_auc'])}. Guessing gives 0.5."
    return charts.lines(
        Heading("roc", "ROC curve", caption),
        Axis("False positive rate", "% of negatives", "share", (-0.02, 1)),
        Axis("Recall", "% of positives", "share", _WHOLE),
        [
            Series("This score", curve["fpr"], curve["recall"]),
            Series("Guessing", (0, 1), (0, 1), reference=True),
        ],
        points=_points(summary, ("best", "f1"), "fpr", "recall"),
    )


def _precision_recall(curve: pd.DataFrame, summary: Summary) -> Chart:
    caption = f"The average precision is {_ratio(summary['average_precision'])}."
    return charts.lines(
        Heading("precision_recall", "Precision and recall", caption),
        Axis("Recall", "% of positives", "share", _WHOLE),
        Axis("Precision", "% of flagged", "share", _WHOLE),
        [Series("This score", curve["recall"], curve["precision"])],
        points=_points(summary, ("best", "f1"), "recall", "precision"),
    )


def _series(
    curve: pd.DataFrame, names: Mapping[str, str], colours: Sequence[str] = (BLUE, RED)
) -> list[Series]:
    # The first row flags nothing, and so has no threshold to be drawn at.
    rising = curve.iloc[1:].sort_values("threshold")
    return [
        Series(name, rising["threshold"], rising[column], colour=colour)
        for (column, name), colour in zip(names.items(), colours, strict=False)
    ]


def _points(summary: Summary, keys: Sequence[str], x: str, y: str) -> list[Point]:
    """The named thresholds that can be drawn. Of those that coincide, the first names the point."""
    points: dict[tuple[float, float], Point] = {}
    for key in keys:
        across, up = _dot(summary[key], x, y) if summary.get(key) else (None, None)
        if across is not None and up is not None:
            points.setdefault((across, up), Point(_NAMES[key], across, up))
    return list(points.values())


def _dot(cutoff: Cutoff, x: str, y: str) -> tuple[float | None, float | None]:
    return (None, None) if None in (cutoff[x], cutoff[y]) else (cutoff[x], cutoff[y])


def _ratio(value: float | None) -> str:
    return "undefined" if value is None else ratio(value)

"""The evidence of `thresholds`: a slider, and the curves along which it moves."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from planner.commands.thresholds.figures import records
from planner.commands.thresholds.result import Cutoff, ThresholdsResult
from planner.commands.thresholds.stops import BusiestDay
from planner.report import charts, grids
from planner.report.figure import BLUE, GREY, RED, SKY, Axis, Heading, Mark, Point, Series
from planner.report.page import Block, Chart, Facts, Slider, Stop, Table
from planner.report.words import cut_off, money, number, percent, ratio

_THRESHOLD = Axis("Threshold", "score")
_WHOLE = (0, 1.02)


def evidence(result: ThresholdsResult, scan: pd.DataFrame) -> list[Block]:
    assert result.stops is not None
    assert result.cutoffs is not None
    curve = scan.iloc[result.stops.chosen(result.cutoffs["flagged"].to_numpy())]
    costs = [_cost(curve, result), _cost_by_kind(curve, result)] if result.best else []
    along = [*costs, _error_rates(curve, result), _f_scores(curve, result), _outcomes(curve)]
    name, opening = ("Cheapest", result.best) if result.best else ("Best F1", result.f1)
    slider = _slider(curve, result, opening.flagged if opening else 0, [c.name for c in along])
    matrix = [_confusion(opening, name)] if opening else []
    return [slider, *along, *matrix, _roc(curve, result), _precision_recall(curve, result)]


def _slider(
    curve: pd.DataFrame, result: ThresholdsResult, flagged: float, along: Sequence[str]
) -> Slider:
    assert result.stops is not None
    falling, kept = result.lower_is_riskier, curve.index.to_numpy()
    cutoffs = [Cutoff(**row) for row in records(curve)]
    stops = [
        Stop(
            cut_off(cutoff.threshold),
            Facts([*_readings(cutoff, result), *_busiest(day)]),
            _matrix(cutoff),
            _cursors(cutoff, along),
            covers,
        )
        for cutoff, covers, day in zip_longest(
            cutoffs, result.stops.covered(kept), result.stops.busiest_days(kept)
        )
    ]
    caption = (
        f"A case is flagged when its score is at or {'below' if falling else 'above'} the "
        "threshold. Drag it or type one, and the black cursors on the charts follow. Figures a "
        "day are averages."
    )
    if "feasible" in curve:
        caption += f" To fit the team means that {result.fit_meaning}."
    rising = slice(None, None, 1 if falling else -1)
    start = np.abs(curve["flagged"].to_numpy()[rising] - flagged).argmin()
    return Slider("Try a threshold", caption, "Threshold", stops[rising], int(start))


def _readings(cutoff: Cutoff, result: ThresholdsResult) -> list[tuple[str, str]]:
    facts = [
        ("Flagged", number(cutoff.flagged)),
        ("Precision", percent(cutoff.precision)),
        ("Recall", percent(cutoff.recall)),
    ]
    if cutoff.cost is not None:
        facts.append(("Cost", money(result.currency, cutoff.cost)))
    a_day = {"Alerts": cutoff.alerts_per_day, "Reviews": cutoff.reviews_per_day}
    a_day["Minutes"] = cutoff.minutes_per_day
    facts += [(f"{name} a day", number(n)) for name, n in a_day.items() if n is not None]
    if cutoff.feasible is not None:
        facts.append(("Fits the team", "Yes" if cutoff.feasible else "No"))
    return facts


def _busiest(day: BusiestDay | None) -> Iterator[tuple[str, str]]:
    """Beside the verdict, which an average day does not explain."""
    if day is not None:
        when = f"{day.date}: " if day.date and day.work else ""
        limit = f"of {number(day.limit)} {day.unit}" if day.limit else f"{day.unit}, nobody in"
        yield "Busiest day", f"{when}{number(round(day.work, 1))} {limit}"


def _matrix(cutoff: Cutoff) -> Table:
    rows = [
        ("Positive", f"{number(cutoff.tp)} caught", f"{number(cutoff.fn)} missed"),
        ("Negative", f"{number(cutoff.fp)} false alarms", f"{number(cutoff.tn)} passed"),
    ]
    return Table("Confusion matrix", ("Truth", "Flagged", "Not flagged"), rows)


def _cursors(cutoff: Cutoff, along: Sequence[str]) -> dict[str, tuple[float | None, float | None]]:
    dots = {"roc": ("fpr", "recall"), "precision_recall": ("recall", "precision")}
    lines = dict.fromkeys(along, (cutoff.threshold, None))
    return {**lines, **{name: _dot(cutoff, *axes) for name, axes in dots.items()}}


def _cost(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    unflagged, dearest = curve["cost"].iloc[0], curve["cost"].max()
    # Flagging everything can cost so much that it would flatten the part worth reading.
    cropped = dearest > 2 * unflagged > 0
    label = Axis.money("Total cost", result.currency)
    axis = Axis(label.label, label.unit, span=(0, 2 * unflagged) if cropped else None)
    in_use = [Mark("In use", at) for at in result.scenario.thresholds or ()]
    caption = "What the whole file would have cost at each threshold."
    caption += " The thresholds that flag most run off the top." if cropped else ""
    return charts.lines(
        Heading("cost", "Cost against the threshold", caption),
        _THRESHOLD,
        axis,
        _series(curve, {"cost": "Cost"}),
        marks=[*in_use, Mark("Flag nothing", unflagged, "y")],
        points=_points(
            _chosen(result) | {"Cheapest that fits": result.best_feasible}, "threshold", "cost"
        ),
    )


def _cost_by_kind(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    kinds = {"miss_cost": "Losses", "review_cost": "Reviews", "false_alarm_cost": "False alarms"}
    caption = "Flagging more trades losses for reviews and false alarms."
    return charts.areas(
        Heading("cost_by_kind", "Where the cost comes from", caption),
        _THRESHOLD,
        Axis.money("Total cost", result.currency),
        _series(curve, kinds, (RED, BLUE, SKY)),
    )


def _error_rates(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    caption = "The share of negatives that are flagged, and of positives that are missed."
    return charts.lines(
        Heading("error_rates", "False positive and false negative rates", caption),
        _THRESHOLD,
        Axis("Error rate", "% of its class", "share", _WHOLE),
        _series(curve, {"fpr": "False positive rate", "fnr": "False negative rate"}),
        points=_points({"Equal error rates": result.crossing}, "threshold", "fnr"),
    )


def _f_scores(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    caption = "Both blend precision and recall, and F2 favours recall. Neither knows any cost."
    return charts.lines(
        Heading("f_scores", "F1 and F2", caption),
        _THRESHOLD,
        Axis("F-score", "0 to 1"),
        _series(curve, {"f1": "F1", "f2": "F2"}),
        points=[
            *_points({"Best F1": result.f1}, "threshold", "f1"),
            *_points({"Best F2": result.f2}, "threshold", "f2"),
        ],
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
    cells = {"TP": cutoff.tp, "FN": cutoff.fn}, {"FP": cutoff.fp, "TN": cutoff.tn}
    caption = f"{name}: {cut_off(cutoff.threshold)}. This chart does not follow the slider."
    return grids.heat_map(
        Heading("confusion", "Confusion matrix at the chosen threshold", caption),
        Axis("Decision", "", "category"),
        Axis("Truth", "", "category"),
        Axis("Outcomes", "cases"),
        ("Flagged", "Not flagged"),
        ("Positive", "Negative"),
        np.array([[*row.values()] for row in cells]),
        text=[[f"{number(n)} {kind}" for kind, n in row.items()] for row in cells],
    )


def _roc(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    caption = f"The area under it is {_ratio(result.roc_auc)}. Guessing gives 0.5."
    return charts.lines(
        Heading("roc", "ROC curve", caption),
        Axis("False positive rate", "% of negatives", "share", (-0.02, 1)),
        Axis("Recall", "% of positives", "share", _WHOLE),
        [
            Series("This score", curve["fpr"], curve["recall"]),
            Series("Guessing", (0, 1), (0, 1), reference=True),
        ],
        points=_points(_chosen(result), "fpr", "recall"),
    )


def _precision_recall(curve: pd.DataFrame, result: ThresholdsResult) -> Chart:
    caption = f"The average precision is {_ratio(result.average_precision)}."
    return charts.lines(
        Heading("precision_recall", "Precision and recall", caption),
        Axis("Recall", "% of positives", "share", _WHOLE),
        Axis("Precision", "% of flagged", "share", _WHOLE),
        [Series("This score", curve["recall"], curve["precision"])],
        points=_points(_chosen(result), "recall", "precision"),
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


def _chosen(result: ThresholdsResult) -> dict[str, Cutoff | None]:
    return {"Cheapest": result.best, "Best F1": result.f1}


def _points(named: Mapping[str, Cutoff | None], x: str, y: str) -> list[Point]:
    """Those that can be drawn. Of those that coincide, the first names the point."""
    points: dict[tuple[float, float], Point] = {}
    for name, cutoff in named.items():
        across, up = _dot(cutoff, x, y) if cutoff else (None, None)
        if across is not None and up is not None:
            points.setdefault((across, up), Point(name, across, up))
    return list(points.values())


def _dot(cutoff: Cutoff, x: str, y: str) -> tuple[float | None, float | None]:
    """`x` and `y` name columns of the scan."""
    dot = getattr(cutoff, x), getattr(cutoff, y)
    return (None, None) if None in dot else dot


def _ratio(value: float | None) -> str:
    return "undefined" if value is None else ratio(value)

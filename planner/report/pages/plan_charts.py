"""The evidence of a day's plan: why it wins, how full everyone is, and each analyst's queue."""

from collections.abc import Iterator

import pandas as pd

from planner.core.findings import Findings, Summary
from planner.report import charts
from planner.report.figure import BLUE, GREEN, RED, Axis, Bars, Heading, Mark, Series
from planner.report.page import Block, Chart, Table
from planner.report.words import count, number, percent

_PLAN = "this plan"
_MOST_BARS = 40
_MOST_QUEUE_ROWS = 3_000
_MOST_ROWS_EACH = 100
_LOGARITHMIC_SPREAD = 30


def evidence(findings: Findings) -> list[Block]:
    summary = findings.summary
    if not summary["cases"]:
        return []
    id_column = findings.tables["decisions"].columns[0]
    return [
        _landscape(findings.exhibits["landscape"], summary),
        _savings(summary),
        _loads(summary["analysts"]),
        *_queues(findings.tables["queue"], id_column),
    ]


def _landscape(sample: pd.DataFrame, summary: Summary) -> Chart:
    caption = "Each dot is a case. A review is worth most at the top right, where a loss is both "
    caption += "likely and large. A threshold sees only how likely it is."
    costly = sample["miss"][sample["miss"] > 0]
    logarithmic = costly.max() > _LOGARITHMIC_SPREAD * costly.min()
    shown = sample.loc[costly.index] if logarithmic else sample
    if len(shown) < len(sample):
        caption += " Cases that cost nothing to miss are left out."
    if len(sample) < summary["cases"]:
        caption += f" It shows {number(len(shown))} of {count(summary['cases'], 'case')}: the "
        caption += "larger groups are thinned evenly."
    reviewed, flagged = shown["reviewed"], shown["flagged"]
    marks = _threshold_mark(sample, summary)
    groups = [
        ("Not reviewed", ~reviewed & ~flagged, None),
        ("Over the threshold, not reviewed", ~reviewed & flagged, RED),
        ("Reviewed, over the threshold", reviewed & flagged, BLUE),
        ("Reviewed" + ", under the threshold" * bool(flagged.any()), reviewed & ~flagged, GREEN),
    ]
    cost = Axis.money("Cost if missed", summary["scenario"]["currency"])
    return charts.scatter(
        Heading("landscape", "Which cases the plan reviews, and why", caption, wide=True),
        Axis("Probability that the case is positive", "%", "share", (-0.02, 1.02)),
        Axis(cost.label, cost.unit, "log" if logarithmic else "linear"),
        [
            Series(name, shown["probability"][of], shown["miss"][of], reference=not hue, colour=hue)
            for name, of, hue in groups
            if of.any()
        ],
        marks=marks,
    )


def _threshold_mark(sample: pd.DataFrame, summary: Summary) -> list[Mark]:
    """A threshold is a score. It has a place among probabilities only if it splits them in two."""
    rules = [rival for rival in summary["baselines"].values() if "threshold" in rival]
    if not rules:
        return []
    threshold, probability = rules[0]["threshold"], sample["probability"]
    label = f"Today's threshold, {threshold}"
    if probability.equals(sample["score"]):
        return [Mark(label, threshold)]
    lowest = probability[sample["flagged"]].min()
    splits = sample["flagged"].any() and not (probability[~sample["flagged"]] > lowest).any()
    return [Mark(f"{label} on the score", lowest)] if splits else []


def _savings(summary: Summary) -> Chart:
    savings = {_PLAN: summary["expected_saving"]} | {
        name + " (short of the rules)" * bool(rival["shortfall"]): rival["expected_saving"]
        for name, rival in summary["baselines"].items()
    }
    names = sorted(savings, key=lambda name: -savings[name])
    caption = "Each policy has the same cases, team and rules."
    return charts.bars(
        Heading("savings", "Saving against the simple policies", caption),
        Axis("Policy", "", "category"),
        Axis.money("Expected saving", summary["scenario"]["currency"]),
        names,
        [Bars("Expected saving", [savings[name] for name in names])],
        horizontal=True,
        highlight=_PLAN,
    )


def _loads(analysts: list[Summary]) -> Chart:
    shown = analysts[:_MOST_BARS]
    timed = any(row["minute_limit"] for row in analysts)
    unit, use, limit = (
        ("minutes", "minutes", "minute_limit") if timed else ("cases", "reviews", "case_limit")
    )
    limits = [row[limit] for row in shown]
    caption = (
        "Capacity is a ceiling: a review that saves nothing is made only if a rule demands it."
    )
    if len(shown) < len(analysts):
        caption += f" These are the first {len(shown)} of {number(len(analysts))} analysts."
    return charts.bars(
        Heading("load", "Each analyst's load", caption),
        Axis("Analyst", "", "category"),
        Axis("Work", unit),
        [row["analyst"] for row in shown],
        [Bars("Planned", [row[use] for row in shown])],
        horizontal=True,
        capacity=limits if any(limits) else None,
    )


def _queues(queue: pd.DataFrame, id_column: str) -> Iterator[Table]:
    by_analyst = queue.groupby("analyst", sort=False)
    most = min(_MOST_ROWS_EACH, _MOST_QUEUE_ROWS // max(by_analyst.ngroups, 1))
    columns = ["position", id_column, "probability", "expected_saving", "minutes", "reason"]
    timed = queue["minutes"].any()
    for analyst, reviews in by_analyst:
        rows = [
            [str(position), case, reason.replace("_", " "), percent(probability)]
            + [f"{saving:,.2f}"]
            + [f"{minutes:,.1f}"] * bool(timed)
            for position, case, probability, saving, minutes, reason in zip(
                *(reviews[column].iloc[:most] for column in columns), strict=True
            )
        ]
        size = count(len(reviews), "review")
        if len(rows) < len(reviews):
            size = f"the first {len(rows)} of {size} (all are in queue.csv)"
        headers = ["#", "Case", "Why", "Probability", "Saving"] + ["Minutes"] * bool(timed)
        yield Table(f"Queue of {analyst}: {size}", headers, rows, text_columns=(0, 1, 2))

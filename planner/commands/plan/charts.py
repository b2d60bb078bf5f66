"""The evidence of a day's plan: why it wins, how full everyone is, and each analyst's queue."""

from collections.abc import Iterator

import pandas as pd

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report import charts
from planner.report.figure import BLUE, GREEN, RED, Axis, Bars, Heading, Mark, Series
from planner.report.page import Block, Chart, Table
from planner.report.words import count, currency_of, cut_off, number, percent

_PLAN = "this plan"
_SMALL_TEAM = 8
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
    over, under = "over", "under"
    if summary["scenario"].get("lower_is_riskier"):
        over, under = under, over
    groups = [
        ("Not reviewed", ~reviewed & ~flagged, None),
        (f"{over.title()} the threshold, not reviewed", ~reviewed & flagged, RED),
        (f"Reviewed, {over} the threshold", reviewed & flagged, BLUE),
        ("Reviewed" + f", {under} the threshold" * bool(flagged.any()), reviewed & ~flagged, GREEN),
    ]
    cost = Axis.money("Cost if missed", currency_of(summary))
    return charts.scatter(
        Heading("landscape", "Which cases the plan reviews, and why", caption, wide=True),
        Axis("Probability that the case is positive", "%", "share"),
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
    name = "Today's threshold" if "thresholds" in summary["scenario"] else "Threshold"
    label = f"{name}: {cut_off(threshold)}"
    if probability.equals(sample["score"]):
        return [Mark(label, threshold)]
    lowest = probability[sample["flagged"]].min()
    splits = sample["flagged"].any() and not (probability[~sample["flagged"]] > lowest).any()
    return [Mark(f"{label} on the score", lowest)] if splits else []


def _savings(summary: Summary) -> Chart:
    value = summary["objective"]["value"]
    savings = {_PLAN: value} | {
        name + " (short of the rules)" * bool(rival["shortfall"]): value - rival["plan_gain"]
        for name, rival in summary["baselines"].items()
    }
    names = sorted(savings, key=lambda name: -savings[name])
    caption = "Each policy has the same cases, team and rules."
    if summary["audit"]:
        caption += " Each pays for the same audit sample."
    if summary["backlog"]:
        caption += " Its saving includes what the cases that it leaves open would save later."
    return charts.bars(
        Heading("savings", "Saving against the simple policies", caption),
        Axis("Policy", "", "category"),
        Axis.money("Expected saving", currency_of(summary)),
        names,
        [Bars("Expected saving", [savings[name] for name in names])],
        horizontal=True,
        highlight=_PLAN,
    )


def _loads(analysts: list[Summary]) -> Chart:
    def each(key: str) -> list[float | None]:
        return [row[key] for row in analysts]

    minutes, cases = each("minute_limit"), each("case_limit")
    if any(minutes) and any(cases):
        axis, work = Axis("Work", "% of the tighter limit", "share"), each("load")
        limits = [None if load is None else 1.0 for load in work]
    elif any(minutes):
        axis, work, limits = Axis("Work", "minutes"), each("minutes"), minutes
    else:
        axis, work, limits = Axis("Work", "cases"), each("reviews"), cases
    caption = "Capacity is a ceiling: a review that saves nothing is made only for a rule."
    large_team = len(analysts) > _SMALL_TEAM
    return charts.bars(
        Heading("load", "Each analyst's load", caption, wide=large_team),
        Axis("Analyst", "", "category"),
        axis,
        each("analyst"),
        [Bars("Planned", work)],
        horizontal=not large_team,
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
        folded = by_analyst.ngroups > _SMALL_TEAM
        yield Table(f"Queue of {analyst}: {size}", headers, rows, (0, 1, 2), folded)

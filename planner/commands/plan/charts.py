"""The evidence of a day's plan: why it wins, how full everyone is, and each analyst's queue."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from planner.commands.plan.result import PlanResult
from planner.report import charts
from planner.report.figure import BLUE, GREEN, RED, Axis, Bars, Heading, Mark, Series
from planner.report.page import Chart, Table
from planner.report.words import count, cut_off, number, percent, policy_name
from planner.runs.decisions import BUNDLE
from planner.runs.loads import AnalystLoad

_PLAN = "this plan"
_LANDSCAPE_POINTS = 3_000
_SMALL_TEAM = 8
_MOST_NAMED = 40
_MOST_QUEUE_ROWS = 3_000
_MOST_ROWS_EACH = 100
_LOGARITHMIC_SPREAD = 30


def charts_of(result: PlanResult) -> list[Chart]:
    return [_landscape(result), _savings(result), _loads(result.loads)]


def _threshold(result: PlanResult) -> float | None:
    """The first of those among the baselines."""
    thresholds = (baseline.threshold for baseline in result.versus.values())
    return next((threshold for threshold in thresholds if threshold is not None), None)


def _points(result: PlanResult) -> pd.DataFrame:
    """Reviews, alerts and an even sample of the other cases."""
    problem, reviewed = result.evaluation.problem, result.evaluation.plan.is_reviewed
    threshold = _threshold(result)
    flagged = np.zeros_like(reviewed) if threshold is None else problem.alerts(threshold)
    groups = map(np.flatnonzero, (reviewed, flagged & ~reviewed, ~flagged & ~reviewed))
    shown = np.concatenate([each[:: 1 + 3 * len(each) // _LANDSCAPE_POINTS] for each in groups])
    columns = {
        "probability": problem.probability,
        "miss": np.broadcast_to(problem.costs.miss, len(problem)),
        "score": problem.cases.score,
        "reviewed": reviewed,
        "flagged": flagged,
    }
    return pd.DataFrame({name: values[shown] for name, values in columns.items()})


def _landscape(result: PlanResult) -> Chart:
    sample = _points(result)
    caption = "Each dot is a case. A review is worth most at the top right, where a loss is both "
    caption += "likely and large. A threshold sees only how likely it is."
    costly = sample["miss"][sample["miss"] > 0]
    logarithmic = costly.max() > _LOGARITHMIC_SPREAD * costly.min()
    shown = sample.loc[costly.index] if logarithmic else sample
    if len(shown) < len(sample):
        caption += " Cases that cost nothing to miss are left out."
    if len(sample) < result.cases:
        caption += f" It shows {number(len(shown))} of {count(result.cases, 'case')}: the "
        caption += "larger groups are thinned evenly."
    reviewed, flagged = shown["reviewed"], shown["flagged"]
    marks = _threshold_mark(sample, result)
    over, under = "over", "under"
    if result.scenario.lower_is_riskier:
        over, under = under, over
    groups = [
        ("Not reviewed", ~reviewed & ~flagged, None),
        (f"{over.title()} the threshold, not reviewed", ~reviewed & flagged, RED),
        (f"Reviewed, {over} the threshold", reviewed & flagged, BLUE),
        ("Reviewed" + f", {under} the threshold" * bool(flagged.any()), reviewed & ~flagged, GREEN),
    ]
    cost = Axis.money("Cost if missed", result.currency)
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


def _threshold_mark(sample: pd.DataFrame, result: PlanResult) -> list[Mark]:
    """A threshold is a score. It has a place among probabilities only if it splits them in two."""
    if (threshold := _threshold(result)) is None:
        return []
    probability = sample["probability"]
    name = "Threshold" if result.scenario.thresholds is None else "Today's threshold"
    label = f"{name}: {cut_off(threshold)}"
    if probability.equals(sample["score"]):
        return [Mark(label, threshold)]
    lowest = probability[sample["flagged"]].min()
    splits = sample["flagged"].any() and not (probability[~sample["flagged"]] > lowest).any()
    return [Mark(f"{label} on the score", lowest)] if splits else []


def _savings(result: PlanResult) -> Chart:
    value = result.objective.value
    savings = {_PLAN: value} | {
        policy_name(name) + " (short of the rules)" * bool(baseline.shortfall): value
        - baseline.plan_gain
        for name, baseline in result.versus.items()
    }
    names = sorted(savings, key=lambda name: -savings[name])
    caption = "Each policy has the same cases, team and rules."
    if result.audit:
        caption += " Each pays for the same audit sample."
    if result.left_over:
        caption += " Its saving includes what the cases that it leaves open would save later."
    return charts.bars(
        Heading("savings", "Saving against the simple policies", caption),
        Axis("Policy", "", "category"),
        Axis.money("Expected saving", result.currency),
        names,
        [Bars("Expected saving", [savings[name] for name in names])],
        horizontal=True,
        highlight=_PLAN,
    )


def _loads(analysts: Sequence[AnalystLoad]) -> Chart:
    minutes = [row.minute_limit for row in analysts]
    cases = [row.case_limit for row in analysts]
    if any(minutes) and any(cases):
        axis, work = Axis("Work", "% of the tighter limit", "share"), [row.load for row in analysts]
        limits = [None if load is None else 1.0 for load in work]
    elif any(minutes):
        axis, work, limits = Axis("Work", "minutes"), [row.minutes for row in analysts], minutes
    else:
        axis, work, limits = Axis("Work", "cases"), [row.reviews for row in analysts], cases
    caption = "Capacity is a ceiling: a review that saves nothing is made only for a rule."
    along = Axis("Analyst", "", "category")
    labels: Sequence[str | int] = [row.analyst for row in analysts]
    if not (is_named := len(analysts) <= _MOST_NAMED):
        along, labels = (
            Axis("Analyst", "in the order of the table", "count"),
            range(1, len(analysts) + 1),
        )
    return charts.bars(
        Heading("load", "Each analyst's load", caption, wide=len(analysts) > _SMALL_TEAM),
        along,
        axis,
        labels,
        [Bars("Planned", work)],
        horizontal=is_named,
        capacity=limits if any(limits) else None,
    )


def queues(result: PlanResult) -> Iterator[Table]:
    by_analyst = result.queue.groupby("analyst", sort=False)
    most = min(_MOST_ROWS_EACH, _MOST_QUEUE_ROWS // max(by_analyst.ngroups, 1))
    is_timed = result.queue["minutes"].any()
    for analyst, reviews in by_analyst:
        shown = reviews.iloc[:most]
        columns = {
            "#": shown["position"].map(str),
            "Case": shown[result.day.cases.id_column],
            "Why": shown["reason"].str.replace("_", " "),
        }
        if result.scenario.bundle and shown[BUNDLE].notna().any():
            columns["Bundle"] = shown[BUNDLE].fillna("")
        words = range(len(columns))
        columns["Probability"] = shown["probability"].map(percent)
        columns["Saving"] = shown["expected_saving"].map("{:,.2f}".format)
        if is_timed:
            columns["Minutes"] = shown["minutes"].map("{:,.1f}".format)
        if result.timing:
            for end in "start", "end":
                columns[end.title()] = shown[end].dt.strftime("%a %H:%M")
        size = count(len(reviews), "review")
        if len(shown) < len(reviews):
            size = f"the first {len(shown)} of {size} (all are in queue.csv)"
        rows = list(zip(*columns.values(), strict=True))
        folded = by_analyst.ngroups > _SMALL_TEAM
        yield Table(f"Queue of {analyst}: {size}", list(columns), rows, words, folded)

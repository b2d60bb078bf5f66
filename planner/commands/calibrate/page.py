"""The page of a calibration and its checks."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from planner.core.errors import parameter
from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.replay.intervals import FEW_POSITIVES
from planner.report import charts
from planner.report.figure import Axis, Heading, Mark, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import MISSING, count, currency_of, cut_off, number, percent, share_within

_PARTS = {
    "all": "all cases",
    "top_scores": "the riskiest scores",
    "top_value": "the top of the queue",
    "costly": "the costliest cases",
}
_OFF = {"too_high": "too high", "too_low": "too low"}


def calibrate_page(findings: Findings) -> Page:
    summary = findings.summary
    blocks: list[Block] = [Facts(list(_facts(summary))), _totals(summary, "positives")]
    if summary["checks"]["all"]["money"]:
        blocks.append(_totals(summary, "money"))
    blocks.append(_reliability(findings.tables["reliability"]))
    blocks += [Note(text, warning=True) for text in _warnings(summary)]
    blocks += map(Note, _notes(summary))
    return Page("Calibration", _answer(summary), blocks, partial(_evidence, findings))


def _answer(summary: Summary) -> str:
    scenario = summary["scenario"]
    judged = f"`{scenario.get('probability') or scenario['columns'].get('score', 'score')}`"
    if summary["verdict"] == "not_probabilities":
        return f"{judged} is no probability: plan with {parameter('history')}, which calibrates it."
    if summary["verdict"] == "needs_calibration":
        return (
            f"{judged} should not be multiplied by money as it is: plan with "
            f"{parameter('history')}."
        )
    if summary["log_loss"]["gain"]["low"] is None:
        return (
            f"One test day is too few to judge {judged}: check more, or plan with "
            f"{parameter('history')}."
        )
    if off := _parts_that_are_off(summary, "before"):
        return f"Use {judged} with care: it is {off}, and calibration is not proven better."
    return (
        f"As far as these labels show, {judged} can be multiplied by money: calibration is not "
        "proven to forecast better."
    )


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    for name, key in ("Brier score", "brier"), ("Log loss", "log_loss"):
        before, after = summary[key]["before"], summary[key]["after"]
        yield (
            f"{name}, before and after",
            f"{MISSING if before is None else f'{before:.4g}'} to {after:.4g}",
        )
    for landing in summary["thresholds"]:
        yield (
            f"Threshold {cut_off(landing['threshold'])}",
            f"a chance of {percent(landing['probability'])}",
        )
    yield "Method", summary["calibration"]["method"]


def _totals(summary: Summary, measure: str) -> Table:
    def forecast(figures: Summary | None) -> str:
        if figures is None:
            return MISSING
        off = _OFF.get(figures["verdict"])
        return f"{f'({off}) ' if off else ''}{number(figures['forecast'])}"

    rows = [
        (
            _PARTS[name],
            number(check["cases"]),
            forecast(check[measure].get("before")),
            forecast(check[measure]["after"]),
            number(check[measure]["realised"]),
        )
        for name, check in summary["checks"].items()
    ]
    currency = currency_of(summary)
    title = (
        "Positives"
        if measure == "positives"
        else f"Money at stake{f', {currency}' * bool(currency)}"
    )
    return Table(title, ("Among", "Cases", "Forecast before", "Forecast after", "Realised"), rows)


def _reliability(bins: pd.DataFrame) -> Table:
    rows = [
        (
            f"{row['scores_from']:.4g}",
            number(row["cases"]),
            percent(row.get("before")),
            percent(row["after"]),
            share_within(row["observed"], row["low"], row["high"]),
        )
        for row in bins.to_dict("records")
    ]
    headers = "Scores from", "Cases", "Forecast before", "Forecast after", "Positive (95% interval)"
    return Table("Reliability", headers, rows, text_columns=())


def _parts_that_are_off(summary: Summary, when: str) -> str:
    """Money is what the plan weighs, so it is the measure wherever it is known."""
    verdicts = {
        _PARTS[name]: (check["money"] or check["positives"])[when]["verdict"]
        for name, check in summary["checks"].items()
    }
    return " and ".join(f"{_OFF[off]} for {part}" for part, off in verdicts.items() if off in _OFF)


def _warnings(summary: Summary) -> Iterator[str]:
    if off := _parts_that_are_off(summary, "after"):
        yield (
            f"Even after calibration, the forecast is {off}. Either the rate has drifted (see "
            f"{parameter('history_from')} and {parameter('base_rate')}), or the score misses "
            "something that matters there."
        )
    if (positives := summary["calibration"]["positives"]) < FEW_POSITIVES:
        yield f"With only {count(positives, 'positive')}, both the fit and its checks are rough."
    if unknown := summary["unknown_labels"]:
        weighted = summary["calibration"]["weighted"]
        yield f"Left out for want of a label: {count(unknown, 'case')}. " + (
            "The others are weighted by inclusion_probability."
            if weighted
            else "If only reviewed cases have labels, the fit is a guess below the old threshold."
        )


def _notes(summary: Summary) -> Iterator[str]:
    checked, final = summary["checked_calibration"], summary["calibration"]
    unseen = f"the days from {summary['from']} to {summary['to']}"
    if summary["split"] == "random":
        unseen = (
            f"the other half of a random split (seed {summary['seed']}), which cannot show drift"
        )
    shift = final["base_rate"] and f", shifted to a base rate of {percent(final['base_rate'])}"
    yield (
        f"The checks fit {count(checked['cases'], 'case')} ({checked['method']}), and test "
        f"on {unseen}. The saved calibration is fitted on {count(final['cases'], 'case')}, "
        f"{number(final['positives'])} of them positive{shift or ''}."
    )
    if losses := final["held_out_loss"]:
        tried = ", ".join(f"{method} {loss:.5g}" for method, loss in losses.items())
        yield f"Its method has the lower cross-validated log loss: {tried}."


def _evidence(findings: Findings) -> list[Block]:
    bins, curve = findings.tables["reliability"], findings.tables["curve"]
    forecasts = [name for name in ("after", "before") if name in bins]
    reach = [0, bins[[*forecasts, "high"]].to_numpy().max()]
    blocks: list[Block] = [
        charts.lines(
            Heading(
                "reliability",
                "Reliability",
                "On unseen cases, with 95% intervals. A true probability follows the diagonal.",
            ),
            Axis("Forecast", "share positive", "share"),
            Axis("Observed", "share positive", "share"),
            [
                Series("Perfect", reach, reach, reference=True),
                *(
                    Series(
                        f"{name.title()} calibration",
                        bins[name],
                        bins.observed,
                        (bins.low, bins.high),
                    )
                    for name in forecasts
                ),
            ],
        ),
        charts.lines(
            Heading("curve", "From score to probability", "The calibration that is saved."),
            Axis("Score", ""),
            Axis("Probability", "", "share"),
            [Series("Calibration", curve.score, curve.probability)],
            marks=[Mark("Threshold", each["threshold"]) for each in findings.summary["thresholds"]],
        ),
    ]
    if (drift := findings.tables.get("drift")) is not None:
        blocks.append(_drift(drift, forecasts, findings.summary["from"]))
    return blocks


def _drift(drift: pd.DataFrame, forecasts: list[str], first_test: str) -> Block:
    return charts.lines(
        Heading(
            "drift",
            "Drift",
            "A forecast that leaves the observed 95% band, and stays out, has gone stale.",
            wide=True,
        ),
        Axis("Day", "", "date"),
        Axis("Positive cases", "share", "share"),
        [
            Series("Observed", drift.date, drift.observed, (drift.low, drift.high), reference=True),
            *(Series(f"{name.title()} calibration", drift.date, drift[name]) for name in forecasts),
        ],
        marks=[Mark("Unseen from here", first_test)],
    )

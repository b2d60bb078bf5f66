"""The page of a calibration and its checks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from planner.commands.calibrate.result import CalibrateResult
from planner.core.errors import parameter
from planner.replay.reliability.checks import PARTS, ForecastTotal, Total
from planner.report import charts
from planner.report.figure import Axis, Heading, Mark, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import MISSING, count, cut_off, number, percent, share_within

_FIGURES = "Forecast before", "Forecast after", "Realised"
_OFF = {"too_high": "(too high) ", "too_low": "(too low) ", "no_fault_found": ""}


def page(result: CalibrateResult) -> Page:
    checks = result.checks
    positives = {name: check.positives for name, check in checks.items()}
    blocks: list[Block] = [
        Facts([*_chances(result), *_errors(result)], brief=False),
        replace(_totals(result, "Positives, before and after calibrating", positives), brief=True),
    ]
    if money := {name: check.money for name, check in checks.items() if check.money}:
        title = ", ".join(filter(None, ["Money at stake", result.currency]))
        blocks.append(_totals(result, title, money))
    if result.classes:
        rows = [(name, *_figures(total)) for name, total in result.classes.items()]
        blocks.append(Table("Classes", ("Class", *_FIGURES), rows))
    blocks += [_reliability(result.reliability), *map(Note, _notes(result))]
    return Page("Calibration", _answer(result), blocks, partial(_evidence, result))


def _answer(result: CalibrateResult) -> str:
    judged = f"`{result.scenario.stated_probability or result.scenario.columns.score}`"
    verdicts = {
        "calibrated": f"{judged} can be multiplied by money.",
        "needs_calibration": (
            f"{judged} should not be multiplied by money as it is: plan with "
            f"{parameter('history', 'FILE')}, which calibrates it."
        ),
        "cannot_tell": f"These labels cannot tell whether {judged} is a true probability.",
    }
    return f"{verdicts[result.verdict]} {result.reason}"


def _errors(result: CalibrateResult) -> Iterator[tuple[str, str]]:
    for name, loss in ("Brier score", result.brier), ("Log loss", result.log_loss):
        before = MISSING if loss.before is None else f"{loss.before:.4g}"
        yield f"{name} (lower is better)", f"{before} before, {loss.after:.4g} after"
    yield "Method", result.calibrator.method


def _chances(result: CalibrateResult) -> Iterator[tuple[str, str]]:
    for each in result.thresholds:
        name = ", ".join(filter(None, [f"Threshold {cut_off(each.threshold)}", each.segment]))
        yield name, f"a chance of {percent(each.probability)}"


def _totals(result: CalibrateResult, title: str, totals: Mapping[str, Total]) -> Table:
    rows = [
        (PARTS[name], number(result.checks[name].cases), *_figures(total))
        for name, total in totals.items()
    ]
    return Table(title, ("Among", "Cases", *_FIGURES), rows)


def _figures(total: Total) -> tuple[str, str, str]:
    def forecast(of: ForecastTotal | None) -> str:
        return MISSING if of is None else f"{_OFF[of.verdict]}{number(of.forecast)}"

    return forecast(total.before), forecast(total.after), number(total.realised)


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


def _notes(result: CalibrateResult) -> Iterator[str]:
    checked, final, split = result.checked_calibration, result.calibrator, result.split
    unseen = f"the days from {split.first_day} to {split.last_day}"
    if split.kind == "random":
        unseen = f"the other half of a random split (seed {split.seed}), which cannot show drift"
    shift = final.base_rate and f", shifted to a base rate of {percent(final.base_rate)}"
    yield (
        f"The checks fit {count(checked.cases, 'case')} ({checked.method}), and test on {unseen}. "
        f"The saved calibration is fitted on {count(final.cases, 'case')}, "
        f"{number(final.positives)} of them positive{shift or ''}."
    )
    if losses := final.held_out_loss:
        tried = ", ".join(f"{method} {loss:.5g}" for method, loss in losses.items())
        yield f"Its method was chosen by cross-validated log loss: {tried}."
    if final.by:
        yield f"Each value of `{final.by}` has its own curve, or leans on the pooled one."


def _evidence(result: CalibrateResult) -> list[Block]:
    bins, curve = result.reliability, result.curve
    curves = curve.groupby("segment") if "segment" in curve else [("Calibration", curve)]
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
            [Series(str(name), points.score, points.probability) for name, points in curves],
            marks=[
                Mark("Threshold", at) for at in sorted({t.threshold for t in result.thresholds})
            ],
        ),
    ]
    if result.drift is not None:
        blocks.append(_drift(result.drift, forecasts, str(result.split.first_day)))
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

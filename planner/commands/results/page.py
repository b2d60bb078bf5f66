"""The page of a week's results."""

from collections.abc import Iterator
from functools import partial

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report import charts
from planner.report.figure import GREY, Axis, Bars, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, currency_of, money, number, signed, span

_COUNTS = "planned", "done", "expired", "unknown"

_VERDICTS = {
    "better": "The plans did better, whatever the unknown outcomes are.",
    "worse": "The plans did worse, whatever the unknown outcomes are.",
    "not_proven": "The known outcomes do not settle which did better.",
}


def results_page(findings: Findings) -> Page:
    summary = findings.summary
    answer = (
        f"Over {count(summary['days'], 'day')}, the cases with a known outcome saved "
        f"{money(currency_of(summary), summary['realised_saving'])}, against a forecast of "
        f"{number(summary['forecast_saving'])} ({_range(summary)})."
    )
    facts = [
        ("Reviews planned", number(summary["planned"])),
        ("Done", number(summary["done"])),
        ("Left unfinished", number(summary["unfinished"])),
        ("Outcome unknown", number(summary["unknown"])),
        ("Expired", number(summary["expired"])),
        ("Still open", number(summary["still_open"])),
    ]
    blocks: list[Block] = [
        Facts(facts),
        _table("By day", "day", summary["by_day"]),
        _table("By analyst", "analyst", summary["by_analyst"]),
        *_notes(summary),
    ]
    return Page("Results", answer, blocks, partial(_evidence, findings))


def _range(totals: Summary) -> str:
    return span(totals["forecast_low"], totals["forecast_high"])


def _table(title: str, key: str, groups: list[Summary]) -> Table:
    rows = [
        (
            group[key],
            *(number(group[name]) for name in (*_COUNTS, "forecast_saving")),
            _range(group),
            number(group["realised_saving"]),
        )
        for group in groups
    ]
    headers = key.title(), *map(str.title, _COUNTS), "Forecast", "95% range", "Realised"
    return Table(title, headers, rows)


def _notes(summary: Summary) -> Iterator[Note]:
    if dates := summary["run_missing_before"]:
        text = (
            f"Not among these folders: the run that was carried into {', '.join(dates)}. Cases "
            "that it finished may count as expired. Name each day's last run."
        )
        yield Note(text, warning=True)
    if blocked := summary["blocked"]:
        yield Note(f"The totals include {count(blocked, 'blocked case')}, under no analyst.")
    for name, versus in summary["versus"].items():
        unknown = (
            f", and between {signed(versus['low'])} and {signed(versus['high'])} with the "
            f"{count(versus['unknown_cases'], 'unknown outcome')} where they differ"
        )
        yield Note(
            f"Against {name}: {signed(versus['known_difference'])} on known outcomes"
            f"{unknown if versus['unknown_cases'] else ''}. {_VERDICTS[versus['verdict']]}"
        )
    if audit := summary["audit"]:
        yield _audit_note(audit)
    if not summary["within_range"]:
        text = "The realised saving is outside the forecast's range. Run `planner calibrate`."
        yield Note(text, warning=True)
    if unmatched := summary["unmatched_outcomes"]:
        text = f"Not counted: {count(unmatched, 'outcome')} for ids in none of these runs"
        examples = ", ".join(map(repr, summary["unmatched_examples"]))
        yield Note(f"{text}, such as {examples}.", warning=True)
    yield Note(
        "Outcomes show which cases were positive. That reviewing or blocking them stopped the loss "
        "rests on the scenario's effectiveness and catch rates."
    )


def _audit_note(audit: Summary) -> Note:
    text = (
        f"The audit found {count(audit['positives'], 'positive')} in a sample of "
        f"{number(audit['sampled'])}, which stands for about "
        f"{number(round(audit['estimated_positives']))} among the passed cases that it covers."
    )
    if unknown := audit["unknown"]:
        return Note(f"{text} That leaves out {count(unknown, 'unknown outcome')}.", warning=True)
    return Note(text)


def _evidence(findings: Findings) -> list[Block]:
    summary, analysts = findings.summary, findings.summary["by_analyst"]
    so_far, surprises = findings.exhibits["cumulative"], findings.exhibits["surprises"]
    saving = Axis.money("Saving", currency_of(summary))
    kinds = {"Realised": "realised_saving", "Forecast": "forecast_saving"}
    return [
        charts.lines(
            Heading("cumulative", "Cumulative saving", "On the cases with a known outcome."),
            Axis("Day", "", kind="category"),
            saving,
            [
                Series(name, so_far.index, so_far[key], reference=name == "Forecast")
                for name, key in kinds.items()
            ],
        ),
        charts.intervals(
            Heading(
                "differences",
                "Realised less forecast",
                "A day whose interval misses zero fell outside its forecast's 95% range.",
            ),
            saving,
            list(surprises.index),
            *(surprises[end] for end in ("middle", "low", "high")),
        ),
        charts.bars(
            Heading(
                "analysts", "Saving by analyst", "It depends on the cases that each was given."
            ),
            Axis("Analyst", "", kind="category"),
            saving,
            [analyst["analyst"] for analyst in analysts],
            [
                Bars("Realised", [analyst["realised_saving"] for analyst in analysts]),
                Bars("Forecast", [analyst["forecast_saving"] for analyst in analysts], colour=GREY),
            ],
            horizontal=True,
        ),
    ]

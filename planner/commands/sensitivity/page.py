"""The page of a sensitivity study."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import partial

from planner.commands.sensitivity.charts import evidence, name_of
from planner.core.errors import parameter
from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import MISSING, count, currency_of, cut_off, money, number, span

_MOST_RUNS = 12
_EVENTS = {
    "best_threshold_changes": "the cheapest threshold is {}",
    "flagging_stops_paying": "flagging nothing is cheapest",
    "plan_stops_beating_rule": "today's queue saves no more than that of threshold {}",
    "queue_stops_paying": "today's reviews together save nothing",
    "reviewing_stops_paying": "no review pays at all",
}


def sensitivity_page(findings: Findings) -> Page:
    summary = findings.summary
    return Page(
        title="Sensitivity",
        answer=_answer(summary),
        blocks=[Facts(list(_facts(summary))), *_tables(summary), *_notes(summary)],
        evidence=partial(evidence, findings),
    )


def _value(value: float | None) -> str:
    return MISSING if value is None else f"{value:.4g}" if abs(value) < 1000 else number(value)


def _stretch(low: float, high: float) -> str:
    """Rounded inward, so that what is said of it holds for every value between its ends."""
    exact = Decimal(repr(low)), Decimal(repr(high))
    for digits in range(4, 7):
        first, last = (
            Context(max(digits, end.adjusted() + 1), rounding).plus(end)
            for end, rounding in zip(exact, (ROUND_CEILING, ROUND_FLOOR), strict=True)
        )
        if first < last:
            break
    else:
        first, last = exact
    return " to ".join(dict.fromkeys(f"{end.normalize():,f}" for end in (first, last)))


def _decision(summary: Summary) -> str:
    return "threshold" if summary["plans_skipped"] else "queue"


def _answer(summary: Summary) -> str:
    top, decision = summary["tornado"][0], _decision(summary)
    if not top["matters"]:
        return f"No number, varied alone over its range, is a reason to change today's {decision}."
    lead = f"{name_of(top['path'])} matters{' most' * (len(summary['tornado']) > 1)}"
    if not top["always_fits"]:
        return f"{lead}: over part of its range, today's queue does not fit the limits."
    return (
        f"{lead}: at {_value(top['regret_at'])}, keeping today's {decision} gives up "
        f"{money(currency_of(summary), top['regret'])}."
    )


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    today = summary["as_written"]
    if "reviews" in today:
        yield "Today's queue", count(today["reviews"], "review")
        yield "Its expected saving", money(currency_of(summary), today["expected_saving"])
    if "cost" in today:
        yield "Today's cheapest threshold", cut_off(today["threshold"])
        yield "Its cost, over the file", money(currency_of(summary), today["cost"])
    yield "Points tried", number(len(summary["runs"]))


def _tables(summary: Summary) -> Iterator[Block]:
    yield _tornado(summary)
    if crossings := summary["break_evens"]:
        rows = [
            (
                name_of(row["path"]),
                _value(row["current"]),
                _stretch(*sorted((row["value"], row["until"]))),
                _EVENTS[row["kind"]].format(cut_off(row["threshold"])),
            )
            for row in crossings
            if row["threshold"] is not None or row["kind"] != "best_threshold_changes"
        ]
        yield Table(
            "Break-evens",
            ("Number", "Today", "When it is", "Then"),
            list(dict.fromkeys(rows)),
            (0, 2, 3),
        )
    else:
        yield Note("No break-even lies within these ranges.")
    if summary["grid"] and len(summary["runs"]) <= _MOST_RUNS:
        yield _runs(summary)


def _tornado(summary: Summary) -> Table:
    rows = [
        (
            name_of(bar["path"]),
            _value(bar["current"]),
            span(bar["low"], bar["high"], _value),
            number(bar["regret"]) if bar["always_fits"] else "may not fit",
            number(bar["swing"]),
            "yes" if bar["matters"] else "no",
        )
        for bar in summary["tornado"]
    ]
    kept = f"Regret of today's {_decision(summary)}"
    headers = "Number", "Today", "Range", kept, "Swing in saving", "Changes the decision"
    return Table("Each number alone, worst regret first", headers, rows, text_columns=(0, 5))


def _runs(summary: Summary) -> Table:
    runs = summary["runs"]
    columns = {
        name_of(path): [_value(run["values"][path]) for run in runs] for path in summary["grid"]
    }
    if not summary["plans_skipped"]:
        columns["Reviews"] = [number(run["reviews"]) for run in runs]
        columns["Expected saving"] = [number(run["expected_saving"]) for run in runs]
        columns["Regret"] = [number(run["regret"]) for run in runs]
    if "cost" in summary["as_written"]:
        columns["Cheapest threshold"] = [cut_off(run["threshold"]) for run in runs]
        columns["Its cost"] = [number(run["cost"]) for run in runs]
    return Table("Each point", list(columns), list(zip(*columns.values(), strict=True)), ())


def _notes(summary: Summary) -> Iterator[Note]:
    if summary["plans_skipped"]:
        yield Note(
            "Plans were skipped, because they need probabilities. State `probability` in the "
            f"scenario, or pass labelled earlier cases with {parameter('history')}.",
            warning=True,
        )
    if summary.get("rules_met") is False:
        lacking = count(summary["as_written"]["shortfall"], "review")
        yield Note(f"Today's plan falls {lacking} short of the rules.", warning=True)
    troubles = {
        "short": "The rules cannot all be met",
        "stalled": f"The search stalled before it met {parameter('gap')}",
        "time_limit": "Time ran out",
    }
    for status, points in summary.get("statuses", {}).items():
        if status in troubles:
            yield Note(f"{troubles[status]} at {count(points, 'point')}.", warning=True)
    for path, value in summary["filled_in"].items():
        yield Note(f"The scenario has no costs, so today's {path} is mid-range: {_value(value)}.")
    if summary["nothing_to_vary"]:
        yield Note(
            "No assumption has a `range`, so only the effectiveness was varied. Add ranges, or "
            f"name a number with {parameter('vary')}."
        )
    if "cost" in summary["as_written"]:
        yield Note(
            "Thresholds are chosen and costed on the same labels, over the whole file. They ignore "
            "capacity, analysts' accuracy, auto_block and rules."
        )
    yield Note(f"Labels cannot confirm: {', '.join(summary['causal_assumptions'])}.")

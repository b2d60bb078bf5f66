"""The page of a sensitivity study."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import partial

from planner.commands.compare.page import LIVE_STUDY
from planner.commands.sensitivity.charts import evidence, name_of
from planner.commands.sensitivity.result import SensitivityResult
from planner.core.errors import parameter
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import MISSING, count, cut_off, money, number, span

_MOST_RUNS = 12
_EVENTS = {
    "best_threshold_changes": "the cheapest threshold is {}",
    "flagging_stops_paying": "flagging nothing is cheapest",
    "plan_stops_beating_rule": "today's queue saves no more than that of threshold {}",
    "queue_stops_paying": "today's reviews together save nothing",
    "reviewing_stops_paying": "no review pays at all",
}


def page(result: SensitivityResult) -> Page:
    return Page(
        title="Sensitivity",
        answer=_answer(result),
        blocks=[Facts(list(_facts(result))), *_tables(result), *_notes(result)],
        evidence=partial(evidence, result),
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


def _answer(result: SensitivityResult) -> str:
    top, decision = result.bars[0], result.decision
    if not top.matters:
        return f"No number, varied alone over its range, is a reason to change today's {decision}."
    lead = f"{name_of(top.path)} matters{' most' * (len(result.bars) > 1)}"
    if not top.always_fits:
        return f"{lead}: over part of its range, today's queue does not fit the limits."
    today = "" if top.current is None else f" and not {_value(top.current)}"
    value, regret, worst = top.regret_at, top.regret, ""
    # The end of a range, such as an effectiveness of 0, is seldom what anyone fears.
    if top.matters_from not in (None, top.regret_at):
        value, regret = top.matters_from, top.regret_from
        worst = f" At worst, at {_value(top.regret_at)}, it gives up {number(top.regret)}."
    return (
        f"{lead}: if it were {_value(value)}{today}, keeping today's {decision} would "
        f"give up {money(result.currency, regret)}.{worst}"
    )


def _facts(result: SensitivityResult) -> Iterator[tuple[str, str]]:
    if queue := result.as_written.plan:
        yield f"Today's {result.decision}", count(queue.reviews, "review")
        yield "Its expected saving", money(result.currency, queue.expected_saving)
    if cheapest := result.as_written.cheapest:
        yield "Today's cheapest threshold", cut_off(cheapest.threshold)
        yield "Its cost, over the file", money(result.currency, cheapest.cost)
    for label, matters in ("Can change the decision", True), ("Cannot change it alone", False):
        if names := [name_of(bar.path) for bar in result.bars if bar.matters == matters]:
            yield label, ", ".join(names)
    yield "Points tried", number(len(result.points))


def _tables(result: SensitivityResult) -> Iterator[Block]:
    yield _tornado(result)
    if crossings := result.crossings:
        # A cost that is just a named assumption breaks even with it, so the two share a row.
        names: dict[tuple[str, str, str], dict[str, None]] = {}
        for row in crossings:
            if row.threshold is not None or row.kind != "best_threshold_changes":
                stretch = _stretch(*sorted((row.value, row.until)))
                event = _EVENTS[row.kind].format(cut_off(row.threshold))
                names.setdefault((_value(row.current), stretch, event), {})[name_of(row.path)] = (
                    None
                )
        rows = [(" or ".join(own), *cells) for cells, own in names.items()]
        yield Table("Break-evens", ("Number", "Today", "When it is", "Then"), rows, (0, 2, 3))
    elif result.decision != "policy" or result.as_written.cheapest:
        yield Note("No break-even lies within these ranges.")
    if result.grid and len(result.points) <= _MOST_RUNS:
        yield _runs(result)


def _tornado(result: SensitivityResult) -> Table:
    rows = [
        (
            name_of(bar.path),
            _value(bar.current),
            span(bar.low, bar.high, _value),
            number(bar.regret) if bar.always_fits else "may not fit",
            number(bar.swing),
            "yes" if bar.matters else "no",
        )
        for bar in result.bars
    ]
    kept = f"Most that today's {result.decision} gives up"
    headers = "Number", "Today", "Range", kept, "Swing in saving", "Changes the decision"
    return Table(
        "Each number alone, the one that matters most first", headers, rows, text_columns=(0, 5)
    )


def _runs(result: SensitivityResult) -> Table:
    points = result.points
    columns = {
        name_of(path): [_value(each.values[path]) for each in points] for path in result.grid
    }
    if plans := [each.plan for each in points if each.plan]:
        columns["Reviews"] = [number(plan.reviews) for plan in plans]
        columns["Expected saving"] = [number(plan.expected_saving) for plan in plans]
        columns[f"Today's {result.decision} gives up"] = [number(plan.regret) for plan in plans]
    if cheapest := [each.cheapest for each in points if each.cheapest]:
        columns["Cheapest threshold"] = [cut_off(each.threshold) for each in cheapest]
        columns["Its cost"] = [number(each.cost) for each in cheapest]
    return Table("Each point", list(columns), list(zip(*columns.values(), strict=True)), ())


def _notes(result: SensitivityResult) -> Iterator[Note]:
    if result.plans_skipped:
        yield Note(
            "Plans were skipped, because they need probabilities. State `probability` in the "
            f"scenario, or pass labelled earlier cases with {parameter('history')}.",
            warning=True,
        )
    if result.decision == "policy":
        yield Note(f"{LIVE_STUDY} The figures are totals over all of those days.", brief=True)
    if (queue := result.as_written.plan) and queue.shortfall:
        lacking = count(queue.shortfall, "review")
        yield Note(
            f"Today's {result.decision} falls {lacking} short of the rules.",
            warning=True,
        )
    troubles = {
        "short": "The rules cannot all be met",
        "stalled": f"The search stopped improving before it met {parameter('gap')}",
        "time_limit": "Time ran out, or a missed rule was left in doubt,",
    }
    for status, points in (result.statuses or {}).items():
        if status in troubles:
            yield Note(f"{troubles[status]} at {count(points, 'point')}.", warning=True)
    for path, value in result.filled_in.items():
        yield Note(f"The scenario has no costs, so today's {path} is mid-range: {_value(value)}.")
    if result.nothing_to_vary:
        yield Note(
            "No assumption has a `range`, so only the effectiveness was varied. Add ranges, or "
            f"name a number with {parameter('vary')}.",
            brief=True,
        )
    if result.as_written.cheapest:
        yield Note(
            "Thresholds are chosen and costed on the same labels, over the whole file. They ignore "
            "capacity, analysts' accuracy, auto_block and rules."
        )
    yield Note(f"Labels cannot confirm: {', '.join(result.causal_assumptions)}.")

"""The page of a scan: the cut-off to use, the others beside it, and how sure the choice is."""

from collections.abc import Iterator, Sequence

from planner.commands.thresholds import charts as threshold_charts
from planner.commands.thresholds import page_tables as threshold_tables
from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report.page import Block, Facts, Note, Page
from planner.report.words import (
    count,
    currency_of,
    cut_off,
    money,
    number,
    percent,
    ratio,
    with_interval,
)


def thresholds_page(findings: Findings) -> Page:
    summary = findings.summary
    if summary["cases"] is None:
        return Page("Thresholds", _answer_without_file(summary), list(_without_file(summary)))

    def evidence() -> Sequence[Block]:
        return [*threshold_charts.evidence(findings), threshold_tables.intervals(summary)]

    return Page("Thresholds", _answer(summary), list(_blocks(summary)), evidence)


def _answer(summary: Summary) -> str:
    best, feasible, f1 = summary["best"], summary["best_feasible"], summary["f1"]
    if best is None and f1 is None:
        return "No threshold can be recommended, because no case is known to be positive."
    if best is None:
        return (
            f"The best F1 is at {cut_off(f1['threshold'])}, which flags {number(f1['flagged'])} of "
            f"{count(summary['cases'], 'case')} and catches {percent(f1['recall'])} of positives."
        )
    cost, passing = (
        money(currency_of(summary), row["cost"]) for row in (best, summary["flag_nothing"])
    )
    none_fits = not summary["flag_nothing"].get("feasible", True)
    end = ". No threshold fits: the rules alone overload the team." if none_fits else "."
    if best["threshold"] is None:
        return f"Flagging nothing is cheapest on this file, at {cost}{end}"
    answer = (
        f"The cheapest threshold on this file is {cut_off(best['threshold'])}, which costs {cost} "
        f"against {passing} for flagging nothing"
    )
    if summary["flag_nothing"]["plausible"]:
        answer += ", a difference that is not established"
    if feasible and not best.get("feasible", True):
        fits = cut_off(feasible["threshold"])
        return f"{answer}. It overloads the team: the cheapest that fits is {fits}."
    return f"{answer}{end}"


def _blocks(summary: Summary) -> Iterator[Block]:
    yield from (Note(warning, warning=True) for warning in summary["warnings"])
    yield threshold_tables.side_by_side(summary)
    if facts := list(_facts(summary)):
        yield Facts(facts)
    if summary["volume"]:
        yield threshold_tables.at_volume(summary)
    if summary["base_rate_shift"]:
        yield threshold_tables.shifted(summary)
    if "models" in summary:
        yield from threshold_tables.models(summary)
    if "counts" in summary:
        yield threshold_tables.counts(summary)
    for key, name in threshold_tables.floors(summary).items():
        if summary[key] is None:
            yield Note(f"No threshold has {name[0].lower()}{name[1:]}.")
    yield from map(Note, summary["notes"])


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    if summary["lower_is_riskier"]:
        yield "Flagged means", "a score at or below the threshold"
    if band := summary["band"]:
        low, high = (
            "flagging nothing" if band[end] is None else cut_off(band[end])
            for end in ("low", "high")
        )
        others = f"from {low} up to {high}"
        yield "Not told from the cheapest", "none" if band["low"] == band["high"] else others
        yield "On unseen cases", _held_out(summary)
    if (row := summary["best"] or summary["f1"]) and row["threshold"] is not None:
        rates = (f"{rate} {with_interval(row, rate, percent)}" for rate in ("recall", "precision"))
        yield f"At {cut_off(row['threshold'])} (95%)", ", ".join(rates)
    if summary["constant_costs"]:
        yield "Break-even", _break_even(summary) + _why_it_differs(summary)
    if summary["average_precision"] is not None:
        area, precision = ratio(summary["roc_auc"]), ratio(summary["average_precision"])
        yield "Ranking", f"ROC AUC {area}, average precision {precision}"
    if "feasible" in summary["flag_nothing"]:
        yield "Fits means", summary["fit_meaning"]


def _held_out(summary: Summary) -> str:
    if (held := summary["held_out"]) is None:
        return "there are too few labels to hold any out"
    how = f"{held.get('folds')}-fold cross-validation costs"
    if held["method"] == "later_days":
        how = f"{cut_off(held['threshold'])}, tuned before {held['from']}, then costs"
    return (
        f"{how} {money(currency_of(summary), held['cost'])}, against "
        f"{number(held['in_sample_cost'])} in "
        f"hindsight and {number(held['flag_nothing_cost'])} for flagging nothing"
    )


def _break_even(summary: Summary) -> str:
    if (probability := summary["analytic_threshold"]) is None:
        return "a review never pays, even on a sure positive"
    return f"a review pays above a probability of {probability:.3g}"


def _why_it_differs(summary: Summary) -> str:
    if summary["analytic_threshold"] is None:
        return ""
    if (row := summary.get("at_break_even")) is None:
        return "; these scores are not probabilities"
    if row["plausible"]:
        return "; as a threshold, these labels cannot tell it from the cheapest"
    over = money(currency_of(summary), row["over_best"])
    return f"; as a threshold it costs {over} more, so the score is not a true probability"


def _answer_without_file(summary: Summary) -> str:
    if not summary["counts"]:
        return f"At these costs, {_break_even(summary)}."
    if summary["best"] is None or len(summary["counts"]) == 1:
        first = summary["counts"][0]
        cost = (
            f", and costs {money(currency_of(summary), first['cost'])}" if "cost" in first else ""
        )
        return (
            f"Point 1 flags {number(first['flagged'])}, with a precision of "
            f"{percent(first['precision'])} and a recall of {percent(first['recall'])}{cost}."
        )
    position = summary["counts"].index(summary["best"]) + 1
    return f"On these counts, point {position} is the cheapest."


def _without_file(summary: Summary) -> Iterator[Block]:
    yield from (Note(warning, warning=True) for warning in summary["warnings"])
    if summary["counts"]:
        yield threshold_tables.counts(summary)
        if summary["constant_costs"]:
            yield Facts([("Break-even", _break_even(summary))])
    if len(summary["counts"]) > 1:
        yield Note("Counts alone cannot establish a difference between points. A file can.")
    if summary["analytic_threshold"] is not None:
        yield Note("The break-even is a threshold only for a score that is calibrated.")

"""The page of a capacity check: yes or no, the load, and the ways out."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from planner.core.findings import Findings, Summary
from planner.report import charts
from planner.report.figure import Axis, Bars, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, cut_off, head_counts, money, number, percent


def feasibility_page(findings: Findings) -> Page:
    summary = findings.summary
    blocks: list[Block] = [Note(warning, warning=True) for warning in summary["warnings"]]
    blocks.append(Facts(list(_facts(summary))))
    if any(summary["ways_out"].values()):
        blocks += _ways_out(summary)
    blocks += map(Note, summary["notes"])
    return Page("Threshold feasibility", _answer(summary), blocks, partial(_evidence, findings))


def _answer(summary: Summary) -> str:
    threshold = summary["threshold"]
    source = "These figures give" if threshold is None else f"Threshold {cut_off(threshold)} raises"
    alerts = f"{source} {count(_rounded(summary['alerts_per_day']), 'alert')} a day"
    if summary["feasible"]:
        return f"Feasible. {alerts}, and {summary['fit_meaning']}."
    needed, analysts = summary["analysts_needed"], summary["analysts"]
    if needed and needed > analysts:
        day = "the worst day needs" if summary["days"] > 1 else "that needs"
        return (
            f"Not feasible. {alerts}, and {day} {needed:,} analysts where there are {analysts:,}."
        )
    return f"Not feasible. {alerts}, which the team cannot all work."


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    minutes, backlog, days = summary["minutes_per_day"], summary["backlog"], summary["days"]
    yield "Demand a day", _amounts({"alerts": summary["alerts_per_day"], "minutes": minutes})
    no_total = "each analyst's own" if "analysts" in summary["scenario"] else "unlimited"
    yield "Capacity a day", _amounts(summary["capacity"]) or no_total
    if (load := summary["highest_staffed_load"]) is not None:
        worst = f" on {summary['worst_day']}" * (days > 1 and not summary["unstaffed_days"])
        staffed = " of the staffed days" * bool(summary["unstaffed_days"])
        yield f"Highest load{staffed}", f"{_load(load)} capacity{worst}"
    if days > 1:
        share = percent(summary["overloaded_share"])
        yield "Overloaded days", f"{summary['overloaded_days']:,} of {days:,} ({share})"
    if backlog["expired"] is not None:
        waiting = number(_rounded(backlog["highest"]))
        yield "Backlog", f"{waiting} at its highest; {number(_rounded(backlog['expired']))} expire"
    elif backlog["highest"]:
        final, highest = (number(_rounded(backlog[key])) for key in ("final", "highest"))
        built = f"{highest} at its highest, {final} at the end" if days > 1 else f"{final} a day"
        yield "Backlog that builds", built
    if summary["analysts_needed"] is not None:
        yield (
            "Analysts for the worst day" if days > 1 else "Analysts needed",
            f"{summary['analysts_needed']:,}, against {summary['analysts']:,}",
        )
    if summary["basis"]:
        rates = f"precision {percent(summary['precision'])}, recall {percent(summary['recall'])}"
        caught = number(_rounded(summary["caught_per_day"]))
        yield "Positives flagged", f"{caught} a day by the {summary['basis']}: {rates}"
    if summary["cases"] is not None:
        lowest = summary["lowest_feasible_threshold"]
        end = "Highest" if summary["lower_is_riskier"] else "Lowest"
        yield f"{end} feasible threshold", "none" if lowest is None else cut_off(lowest)
    if not summary["feasible"]:
        yield "Feasible would mean", summary["fit_meaning"]


def _ways_out(summary: Summary) -> Iterator[Block]:
    ways = summary["ways_out"]
    falling = summary["lower_is_riskier"]
    described: dict[str, Callable[[Summary], str]] = {
        "raise_threshold": partial(_tightened, verb="Lower" if falling else "Raise"),
        "auto_block": partial(_tiered, side="less" if falling else "more"),
        "add_analysts": _added,
    }
    rows = [
        (
            describe(way),
            *(number(_rounded(way[key])) for key in ("alerts_per_day", "caught_per_day")),
            number(way["saving_per_day"]),
        )
        for name, describe in described.items()
        if (way := ways[name])
    ]
    yield Table("Ways out, a day", ("", "Reviews", "Caught", "Saving"), rows)
    needed, added = summary["analysts_needed"], ways["add_analysts"] or {}
    if needed and added.get("analysts", needed) != needed:
        yield Note(
            f"The {needed:,} analysts needed are those on shift on the worst day, in today's "
            f"proportions. The {added['analysts']:,} are a whole roster that makes the threshold "
            f"feasible, with each role rounded up: {head_counts(added['team'])}. "
            "`planner staffing` looks for a better mix."
        )
    if plan := ways["rank_better"]:
        days = f" over the last {plan['days']} days" * (plan["days"] > 1)
        yield Note(
            f"Or rank better. With the same team, the optimal plan is expected to save "
            f"{money(summary, plan['expected_saving_per_day'])} a day{days}, against "
            f"{number(plan['threshold_expected_saving_per_day'])} for working this threshold from "
            "the top. These two figures are under the whole scenario."
        )
    if ways["auto_block"] and ways["auto_block"]["saving_per_day"] is None:
        yield Note("To price blocking, set costs.false_block and give labels or probabilities.")


def _tightened(way: Summary, verb: str) -> str:
    to = way["threshold"]
    action = "Flag nothing" if to is None else f"{verb} the threshold to {cut_off(to)}"
    lost = way["positives_lost_per_day"]
    return action if lost is None else f"{action}, losing {count(_rounded(lost), 'positive')}"


def _tiered(way: Summary, side: str) -> str:
    blocked = number(_rounded(way["blocked_per_day"]))
    action = f"Block {blocked} at {cut_off(way['block_threshold'])} or {side}"
    wrong = way["false_blocks_per_day"]
    return action if wrong is None else f"{action}, {number(_rounded(wrong))} of them wrongly"


def _added(way: Summary) -> str:
    if "capacity" in way:
        return f"Raise capacity to {_amounts(way['capacity'])}"
    wages = way["wages_per_day"]
    cost = "" if wages is None else f", less {number(wages)} in wages"
    return f"Add {count(way['added'], 'analyst')}, making {way['analysts']:,}{cost}"


def _evidence(findings: Findings) -> list[Block]:
    days = findings.tables["days"]
    dated = len(days) > 1
    along = Axis("Day", "", "date" if dated else "category")
    labels = days["date"] if dated else ["A day"]
    caption = (
        "The day's alerts as a share of what the team can work. Above the line, some are left."
    )
    blocks: list[Block] = [
        charts.bars(
            Heading("load", "Load against capacity", caption),
            along,
            Axis("Load", "% of capacity", "share"),
            labels,
            [Bars("Load", days["load"])],
            capacity=[1] * len(days),
        ),
        charts.bars(
            Heading("alerts", "Alerts", "With the day's limit on cases, where there is one."),
            along,
            Axis("Alerts", "cases"),
            labels,
            [Bars("Alerts", days["alerts"])],
            capacity=days["capacity_cases"] if days["capacity_cases"].notna().any() else None,
        ),
    ]
    if dated and days["backlog"].any():
        caption = "Alerts still waiting each evening, when the oldest are worked first."
        heading = Heading("backlog", "The backlog that builds", caption)
        waiting = Series("Waiting", days["date"], days["backlog"])
        blocks.append(charts.lines(heading, along, Axis("Waiting", "alerts"), [waiting]))
    return blocks


def _amounts(amounts: Summary) -> str:
    known = {unit: amount for unit, amount in amounts.items() if amount is not None}
    return ", ".join(f"{number(_rounded(amount))} {unit}" for unit, amount in known.items())


def _load(load: float) -> str:
    return f"{percent(load)} of" if load < 2 else f"{load:,.1f} times"


def _rounded(mean: Any) -> Any:
    """A mean count needs no decimals once it is large."""
    return mean if mean is None or mean < 10 else round(mean)

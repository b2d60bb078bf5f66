"""The page of a capacity check: yes or no, the load, and the ways out."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report import charts
from planner.report.figure import Axis, Bars, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, currency_of, cut_off, head_counts, money, number, percent


def feasibility_page(findings: Findings) -> Page:
    summary = findings.summary
    blocks: list[Block] = [Note(warning, warning=True) for warning in summary["warnings"]]
    blocks.append(Facts([*_load_facts(summary, findings.tables["days"]), *_facts(summary)]))
    if any(summary["ways_out"].values()):
        blocks += _ways_out(summary)
    blocks += map(Note, summary["notes"])
    return Page("Threshold feasibility", _answer(summary), blocks, partial(_evidence, findings))


def _answer(summary: Summary) -> str:
    threshold = summary["threshold"]
    source = "These figures give" if threshold is None else f"Threshold {cut_off(threshold)} raises"
    raised, reviews = (_rounded(summary[key]) for key in ("alerts_per_day", "reviews_per_day"))
    alerts = f"{source} {count(raised, 'alert')} a day"
    if number(reviews) != number(raised):
        alerts += f", which the rules make {count(reviews, 'review')}"
    if summary["feasible"]:
        return f"Feasible. {alerts}, and {summary['fit_meaning']}."
    needed, analysts = summary["analysts_needed"], summary["analysts"]
    if needed and needed > analysts:
        return (
            f"Not feasible. {alerts}, and that needs {needed:,} analysts where there are "
            f"{analysts:,}."
        )
    return f"Not feasible. {alerts}, and the team cannot work them all."


def _load_facts(summary: Summary, by_day: pd.DataFrame) -> Iterator[tuple[str, str]]:
    minutes, days = summary["minutes_per_day"], summary["days"]
    roles = summary["scenario"].get("analysts", ())
    basis = " at speed 1" if any(role.get("speed", 1) != 1 for role in roles) else ""
    demand = _amounts({"reviews": summary["reviews_per_day"], "minutes": minutes}, basis)
    yield "Demand a day", demand
    if summary["required_per_day"]:
        yield "Required by rules", f"{number(_rounded(summary['required_per_day']))} a day"
    capacity = _amounts(summary["capacity"], basis)
    if capacity and "audit" in summary["scenario"]:
        capacity += ", after the audit sample"
    yield "Capacity a day", capacity or ("each analyst's own" if roles else "unlimited")
    if (load := summary["highest_staffed_load"]) is not None:
        worst = f" on {summary['worst_day']}" * (days > 1 and not summary["unstaffed_days"])
        staffed = " of the staffed days" * bool(summary["unstaffed_days"])
        reason = _behind(load, by_day, named=days > 1)
        yield f"Highest load{staffed}", f"{_load(load)} capacity{worst}{reason}"


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    backlog, days = summary["backlog"], summary["days"]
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
    if (team := summary["team_needed"]) is not None:
        mix = f" ({head_counts(team)})" if len(team) > 1 else ""
        found = "" if summary["team_proven"] else "; the fewest found, not proven"
        needed = f"{summary['analysts_needed']:,}{mix}, against {summary['analysts']:,}{found}"
        yield "Analysts needed", needed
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


def _behind(load: float, by_day: pd.DataFrame, *, named: bool) -> str:
    """The day's own figures, or why its load is more than their ratio."""
    day = by_day[by_day["load"] == load].iloc[-1]
    pairs = {"minutes": ("minutes", "capacity_minutes"), "reviews": ("reviews", "capacity_cases")}
    ratios = {unit: day[of] / day[limit] for unit, (of, limit) in pairs.items() if day[limit] > 0}
    if not ratios:
        return ""
    unit = max(ratios, key=ratios.__getitem__)
    demand, capacity = (number(_rounded(day[key])) for key in pairs[unit])
    if math.isclose(ratios[unit], load, rel_tol=1e-3):
        return f" ({demand} of {capacity} {unit})" * named
    return f" for the busiest roles; the whole team has {demand} of {capacity} {unit}"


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
            *(number(_rounded(way[key])) for key in ("reviews_per_day", "caught_per_day")),
            number(way["saving_per_day"]),
        )
        for name, describe in described.items()
        if (way := ways[name])
    ]
    yield Table("Ways out, a day", ("", "Reviews", "Caught", "Saving"), rows)
    if plan := ways["rank_better"]:
        days = f" over the last {plan['days']} days" * (plan["days"] > 1)
        yield Note(
            f"Or rank better. With the same team, the optimal plan is expected to save "
            f"{money(currency_of(summary), plan['expected_saving_per_day'])} a day{days}, against "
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
    if not way["added"]:
        return "Lift the team's own limit, `capacity`"
    wages = way["wages_per_day"]
    cost = "" if wages is None else f", less {number(wages)} in wages"
    return f"Add {count(way['added'], 'analyst')}, making {way['analysts']:,}{cost}"


def _evidence(findings: Findings) -> list[Block]:
    days = findings.tables["days"]
    dated = len(days) > 1
    along = Axis("Day", "", "date" if dated else "category")
    labels = days["date"] if dated else ["A day"]
    caption = (
        "The day's reviews as a share of what the team can work. Above the line, some are left."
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
            Heading("alerts", "Reviews asked for", "With any limit on the day's cases."),
            along,
            Axis("Reviews", "cases"),
            labels,
            [Bars("Reviews", days["reviews"])],
            capacity=days["capacity_cases"] if days["capacity_cases"].notna().any() else None,
        ),
    ]
    if dated and days["backlog"].any():
        caption = "Alerts still waiting each evening, when the oldest are worked first."
        heading = Heading("backlog", "The backlog that builds", caption)
        waiting = Series("Waiting", days["date"], days["backlog"])
        blocks.append(charts.lines(heading, along, Axis("Waiting", "alerts"), [waiting]))
    return blocks


def _amounts(amounts: Summary, basis: str = "") -> str:
    """`basis` follows the minutes."""
    return ", ".join(
        f"{number(_rounded(amount))} {unit}{basis * (unit == 'minutes')}"
        for unit, amount in amounts.items()
        if amount is not None
    )


def _load(load: float) -> str:
    return f"{percent(load)} of" if load < 2 else f"{load:,.1f} times"


def _rounded(mean: Any) -> Any:
    """A mean count needs no decimals once it is large."""
    return mean if mean is None or mean < 10 else round(mean)

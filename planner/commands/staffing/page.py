"""The page of a staffing study: the best team, and what a little more capacity is worth."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report import charts
from planner.report.figure import Axis, Heading, Point, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, currency_of, head_counts, money, number, signed, span

_CHANGES = {
    "analyst": "One more {}",
    "overtime": "An hour's overtime: {}",
    "review": "One more review",
}
_PAYS = {True: "yes", False: "no", None: "not proven"}
_MOST_ROLES = 6


def staffing_page(findings: Findings) -> Page:
    summary = findings.summary
    blocks: list[Block] = [Note(warning, warning=True) for warning in summary["warnings"]]
    blocks += Facts(list(_facts(summary))), _margins(summary)
    blocks.append(Note("These are expected savings on one day's cases. Try other days too."))
    return Page("Staffing", _answer(summary), blocks, partial(_evidence, findings))


def _answer(summary: Summary) -> str:
    if (best := summary["best_team"]) is None:
        most = max(summary["marginal"], key=lambda margin: margin["worth"])
        return f"{_change(most)} is worth {money(currency_of(summary), most['worth'])} a day."
    if best["current"]:
        return f"Keep the team at {count(best['analysts'], 'analyst')}: no change found pays."
    size, roles = count(best["analysts"], "analyst"), head_counts(best["counts"])
    answer = f"The best team found has {size} ({roles})"
    if (removed := summary["shortfall"] - best["shortfall"]) > 0:
        return f"{answer}, which makes {count(removed, 'more required review')}."
    if summary["shortfall"] and best["gain"] <= 0:
        return f"{answer}, which does more of the required work."
    proven = "" if best["pays"] else ", which is not proven"
    return (
        f"{answer}, a gain of {money(currency_of(summary), best['gain'])} a day after "
        f"wages{proven}."
    )


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    def saving(team: Summary) -> str:
        people = "" if team["analysts"] is None else f"{count(team['analysts'], 'analyst')}, "
        wages = f", {number(team['net_saving'])} after wages" if "net_saving" in team else ""
        saved = money(currency_of(summary), team["expected_saving"])
        return f"{people}{count(team['reviews'], 'review')}, saving {saved}{wages}"

    yield "Today's team", saving(summary)
    if (best := summary["best_team"]) and not best["current"]:
        yield "Best team", saving(best) + "; the search was cut short" * (not best["settled"])


def _margins(summary: Summary) -> Table:
    rows = [
        (
            _change(margin),
            signed(margin["worth"]),
            span(margin["low"], margin["high"]),
            number(margin["daily_cost"]),
            _pays(margin),
        )
        for margin in summary["marginal"]
    ]
    headers = "", "Worth a day", "Proven range", "Daily cost", "Pays"
    return Table("What more capacity is worth", headers, rows, text_columns=(0, 4))


def _pays(margin: Summary) -> str:
    if margin["shortfall_removed"] > 0:
        return f"makes {count(margin['shortfall_removed'], 'more required review')}"
    return "" if margin["daily_cost"] is None else _PAYS[margin["pays"]]


def _evidence(findings: Findings) -> list[Block]:
    summary, curve = findings.summary, findings.tables["staffing"]
    if summary["analysts"] is None:
        curve = curve.assign(role="Saving")
        along, axis = "capacity_share", Axis("Capacity", "% of today's", "share")
        lines, marked = {"Saving": curve}, {"Today": summary | {"capacity_share": 1}}
    else:
        along, axis = "analysts", Axis("Head count", "analysts", "count")
        roles = list(curve.groupby("role", sort=False))
        lines = {f"Changing {role}": rows for role, rows in roles[:_MOST_ROLES]}
        if len(roles) > 1:
            # Among teams of one size, the best is listed first.
            lines["Best mix tried"] = findings.tables["teams"].drop_duplicates("analysts")
        marked = {"Today": summary, "Best team": summary["best_team"]}
    titles = {"expected_saving": "Expected saving", "net_saving": "Saving after wages"}
    blocks: list[Block] = [
        charts.lines(
            Heading(key, f"{title} against {axis.label.lower()}", "Each point is a fresh plan."),
            axis,
            Axis.money(f"{title} a day", currency_of(summary)),
            [Series(name, rows[along], rows[key]) for name, rows in lines.items()],
            points=[Point(name, team[along], team[key]) for name, team in marked.items() if team],
        )
        for key, title in titles.items()
        if key in curve
    ]
    return [*blocks, _trials(curve)]


def _trials(curve: pd.DataFrame) -> Table:
    headers = {"count": "Count", "cases": "Cases", "minutes": "Minutes", "reviews": "Reviews"}
    headers |= {"expected_saving": "Saving", "net_saving": "After wages"}
    headers["shortfall"] = "Short of the rules"
    keys = [key for key in headers if key in curve]
    rows = [(row["role"], *(number(row[key]) for key in keys)) for row in curve.to_dict("records")]
    return Table("The plans on the curves", ("", *(headers[key] for key in keys)), rows)


def _change(margin: Summary) -> str:
    return _CHANGES[margin["change"]].format(margin["role"] or "the team")

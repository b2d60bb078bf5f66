"""The page of a backtest."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from planner.core.findings import Findings, Summary
from planner.report import charts
from planner.report.figure import Axis, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import (
    count,
    currency_of,
    cut_off,
    money,
    number,
    percent,
    share_within,
    signed,
    span,
)

_PLAN, _TUNED, _HINDSIGHT = "optimal", "tuned_threshold", "hindsight"
_MOST_GROUPS, _MOST_REPORTED_GROUPS = 12, 100
_ANSWERS = {
    "better": "the plan beat the tuned threshold",
    "worse": "the plan did worse than the tuned threshold",
    "not_proven": "the plan is not proven better or worse than the tuned threshold",
}


def backtest_page(findings: Findings) -> Page:
    summary = findings.summary
    blocks: list[Block] = [Facts(list(_facts(summary))), _savings(summary), _catches(summary)]
    if summary["unknown_labels"]:
        blocks.append(_unknowns(summary))
    if summary["by"]:
        blocks.append(_groups(findings, _MOST_GROUPS))
    blocks += [Note(text, warning=True) for text in _warnings(summary)]
    blocks += map(Note, _notes(summary))
    return Page("Backtest", _answer(summary), blocks, partial(_evidence, findings))


def _range(lead: Summary) -> str:
    return span(lead["low"], lead["high"], signed)


def _answer(summary: Summary) -> str:
    lead = summary["versus"][_TUNED]
    where = f"On {count(summary['test_days'], 'day')}"
    if summary["split"] == "random":
        where = "On a random half of the cases"
    interval = "too little for an interval" if lead["low"] is None else f"95%: {_range(lead)}"
    size = money(summary, abs(lead["difference"]))
    return (
        f"{where} that it had not seen, {_ANSWERS[lead['verdict']]}: it saved "
        f"{size} {'less' if lead['difference'] < 0 else 'more'} ({interval})."
    )


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    plan, tuned = summary["policies"][_PLAN], summary["fits"][-1]["tuned_threshold"]
    if summary["from"]:
        yield "Test days", f"{summary['from']} to {summary['to']}"
    yield (
        "Test cases",
        f"{number(summary['test_cases'])}; {number(summary['test_positives'])} positive",
    )
    yield "The plan saved", money(summary, plan["realised_saving"])
    yield "It had forecast", money(summary, summary["forecast"]["forecast"])
    yield "Largest daily gap to the best", percent(round(plan["largest_gap"], 9))
    yield "Last tuned threshold" if len(summary["fits"]) > 1 else "Tuned threshold", cut_off(tuned)


def _savings(summary: Summary) -> Table:
    rows = []
    for name, policy in summary["policies"].items():
        lead = summary["versus"].get(name)
        forecast = "" if name == _HINDSIGHT else number(policy["forecast_saving"])
        row = [name, forecast, number(policy["realised_saving"])]
        row.append(percent(policy["share_of_hindsight"]))
        if lead is None:
            rows.append([*row, "", "", ""])
        else:
            verdict = lead["verdict"].replace("_", " ")
            rows.append([*row, signed(lead["difference"]), _range(lead), verdict])
    headers = "Policy", "Forecast", "Realised", "To hindsight", "Lead", "95% interval", "Plan is"
    return Table(
        "Savings and the plan's lead, under the same limits", headers, rows, text_columns=(0, 6)
    )


def _catches(summary: Summary) -> Table:
    columns = {
        "Reviews": "reviews",
        **({"Blocks": "blocks"} if "auto_block" in summary["scenario"] else {}),
        "Overflow": "overflow",
        **({"Left open": "left_open"} if "backlog" in summary["scenario"] else {}),
        "Positives caught": "positives_caught",
        "Missed": "positives_missed",
        "Money caught": "money_caught",
    }
    rows = [
        [name, *(number(policy[key]) for key in columns.values())]
        for name, policy in summary["policies"].items()
    ]
    return Table("What the labels show", ["Policy", *columns], rows)


def _unknowns(summary: Summary) -> Table:
    rows = []
    for name, policy in summary["policies"].items():
        lead = summary["versus"].get(name)
        rows.append(
            (
                name,
                percent(policy["unknown_share"]),
                number(policy["least_saving"]),
                number(policy["most_saving"]),
                lead["labelled_only"]["verdict"].replace("_", " ") if lead else "",
            )
        )
    headers = "Policy", "Queue unknown", "Saved at least", "At most", "On labels alone, the plan is"
    return Table("What the blank labels leave open", headers, rows, text_columns=(0, 4))


def _groups(findings: Findings, most: int) -> Table:
    groups = findings.tables["groups"]
    plan = groups[groups.policy == _PLAN]
    largest = plan.group[plan.cases.nlargest(most).index]
    shown = groups[groups.group.isin(largest) & groups.policy.isin([_PLAN, _TUNED])]
    rates = "review_rate", "false_positive_rate", "false_negative_rate"
    rows = [
        (
            row["group"] or "(blank)",
            row["policy"],
            number(row["cases"]),
            number(row["positives"]),
            *(share_within(row[rate], row[f"{rate}_low"], row[f"{rate}_high"]) for rate in rates),
        )
        for row in shown.sort_values("group", kind="stable").to_dict("records")
    ]
    title = f"By {findings.summary['by']}, with 95% intervals"
    if len(plan) > most:
        title += f": the largest {most} of {len(plan):,} (all are in groups.csv)"
    headers = "Group", "Policy", "Cases", "Positives", "Reviewed", "False positives", "Missed"
    return Table(title, headers, rows, text_columns=(0, 1))


def _warnings(summary: Summary) -> Iterator[str]:
    for name, lead in summary["versus"].items():
        if (ids := lead["carried_by"]) and (name == _TUNED or lead["verdict"] != "not_proven"):
            yield (
                f"{'One case carries' if len(ids) == 1 else 'Two cases carry'} the result against "
                f"{name}: without {' and '.join(map(repr, ids))}, the plan's lead is "
                f"{signed(lead['without_largest_two'])}, not {signed(lead['difference'])}."
            )
    if (forecast := summary["forecast"])["overshoots"]:
        chance = "more than chance explains" if forecast["beyond_chance"] else "which may be chance"
        yield (
            f"The plan's forecast overshoots: it expected {money(summary, forecast['forecast'])} "
            f"and realised {money(summary, forecast['realised'])}, {chance}. `planner calibrate` "
            "checks the probabilities."
        )
    if unknown := summary["unknown_labels"]:
        yield (
            f"The label is unknown for {count(unknown, 'test case')}. Realised savings leave them "
            "out, and the verdicts hold whichever way they turn out. Labels that exist only for "
            "reviewed cases favour the old rule, and bias what is fitted on them; an `audit` "
            "sample mends that."
        )
    policies = summary["policies"].items()
    if short := [
        f"{name} {number(row['shortfall'])}" for name, row in policies if row["shortfall"]
    ]:
        yield f"The rules were not always met. Reviews short: {', '.join(short)}."


def _notes(summary: Summary) -> Iterator[str]:
    scenario, first = summary["scenario"], summary["fits"][0]
    if summary["split"] == "random":
        yield (
            f"The file has no dates, so it was split at random (seed {summary['seed']}). Each half "
            "is one day with a full day's capacity, and differences are paired by case. This "
            "cannot show drift."
        )
    fitted = (
        f"Probabilities are `{scenario.get('probability')}`, as stated. The threshold was tuned"
    )
    if calibration := first["calibration"]:
        fitted = f"The threshold and the calibration ({calibration['method']}) were fitted"
    again = f", and again every {count(summary['refit'], 'day')}" if summary["refit"] else ""
    yield f"{fitted} on {count(first['cases'], 'earlier case')}{again}."
    if summary["weighted"]:
        yield (
            "Outcomes are weighted by inclusion_probability, so savings and catches are estimates, "
            "and there is no hindsight."
        )
    else:
        yield (
            "To hindsight: the share of the way from the tuned threshold's saving to that of a "
            "plan that knew the labels."
        )
    if "audit" in scenario:
        yield "The plan spends part of its capacity on the audit sample. Its rivals do not."
    if "backlog" in scenario:
        yield (
            "Each policy starts with no backlog and carries its own. Cases left open at the end "
            "count for nothing. Hindsight is then the best walk found, and not a proven ceiling."
        )
    causal = (f"{path} ({value})" for path, value in summary["causal_assumptions"].items())
    yield (
        "Labels show which cases were caught. That catching them saved money rests on what labels "
        f"cannot confirm: {', '.join(causal)}."
    )


def _evidence(findings: Findings) -> list[Block]:
    summary = findings.summary
    currency = currency_of(summary)
    leads = {name: lead for name, lead in summary["versus"].items() if name != _HINDSIGHT}
    blocks: list[Block] = [
        charts.intervals(
            Heading(
                "differences",
                "The plan's lead over each rival",
                "Totals with their 95% intervals. An interval that crosses zero proves nothing.",
            ),
            Axis.money("Lead in realised saving", currency),
            list(leads),
            *([lead[key] for lead in leads.values()] for key in ("difference", "low", "high")),
        )
    ]
    if summary["test_days"] > 1:
        blocks.insert(0, _cumulative(findings.tables["days"], currency))
    if summary["by"] and findings.tables["groups"].group.nunique() > _MOST_GROUPS:
        blocks.append(_groups(findings, _MOST_REPORTED_GROUPS))
    return blocks


def _cumulative(days: pd.DataFrame, currency: str | None) -> Block:
    return charts.lines(
        Heading(
            "cumulative_saving",
            "Saving so far",
            "A steady lead widens from day to day. One that comes in a single jump is one case.",
        ),
        Axis("Day", "", "date"),
        Axis.money("Cumulative realised saving", currency),
        [
            Series(name, own.date, own.cumulative_saving, reference=name == _HINDSIGHT)
            for name, own in days.groupby("policy", sort=False)
            if name in (_PLAN, _HINDSIGHT, "top_miss_cost", "oldest_first") or "threshold" in name
        ],
    )

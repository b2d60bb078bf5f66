"""The page of a day's plan."""

from collections.abc import Iterator
from functools import partial

from planner.commands.plan import charts as plan_charts
from planner.core.errors import parameter
from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, currency_of, money, number, percent, signed
from planner.solver.model import CLOSED_GAP

_MOST_ANALYSTS = 15
_MOST_LIMITS = 4


def plan_page(findings: Findings) -> Page:
    summary = findings.summary
    return Page(
        title=f"Review plan{' for ' + summary['date'] if summary['date'] else ''}",
        answer=_answer(summary),
        blocks=list(plan_blocks(summary)),
        evidence=partial(plan_charts.evidence, findings),
    )


def _answer(summary: Summary) -> str:
    if not summary["cases"]:
        return "There are no cases, so the plan is empty."
    blocked = f" and block {number(summary['blocked'])}" if summary["blocked"] else ""
    short = shortfall_notice(summary)
    return (
        f"{short}{'review' if short else 'Review'} {number(summary['reviews'])} of "
        f"{count(summary['cases'], 'case')}{blocked}, for an expected saving of "
        f"{money(currency_of(summary), summary['expected_saving'])}."
    )


def shortfall_notice(summary: Summary) -> str:
    if summary["rules_met"]:
        return ""
    if summary["status"] == "short":
        return "The rules cannot all be met. The closest plan: "
    return "No plan that meets every rule was found in time. The closest so far: "


def plan_blocks(summary: Summary) -> Iterator[Block]:
    if not summary["cases"]:
        return
    yield from _warnings(summary)
    yield Facts(list(_facts(summary)))
    yield analyst_table(summary["analysts"])
    yield _policy_table(summary)
    yield from _notes(summary)


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    baselines = summary["baselines"]
    passing = money(currency_of(summary), summary["cost_of_passing"])
    cost = money(currency_of(summary), summary["expected_cost"])
    yield "Expected cost", f"{cost}, against {passing} for passing every case"
    for name, rival in baselines.items():
        if "threshold" in rival:
            overflow = f"{number(rival['overflow'])} of its {count(rival['alerts'], 'alert')}"
            gain = f"{_gain(summary, rival)}; {overflow} would overflow"
            yield f"Over {name.replace('_', ' ')}", gain
    best = summary["best_baseline"]
    yield "Over the best simple policy", f"{_gain(summary, baselines[best])}, against {best}"
    yield "Proof", _proof(summary)
    if binding := [limit for limit in summary["limits"] if limit["binding"]]:
        yield "Binding limits", _binding(binding)


def _gain(summary: Summary, rival: Summary) -> str:
    gain, share = rival["plan_gain"], rival["plan_gain_share"]
    text = f"{'+' if gain > 0 else ''}{money(currency_of(summary), gain)}"
    text += "" if share is None else f" ({percent(share)})"
    text += " today and later" * _looks_ahead(summary)
    lacking = rival["shortfall"] - summary["shortfall"]
    return text + (f", and {count(lacking, 'more required review')}" if lacking > 0 else "")


def _proof(summary: Summary) -> str:
    objective = summary["objective"]
    plans = "no plan" if summary["rules_met"] else "no plan as close to the rules"
    if objective["given"]:
        plans += f" with {' and '.join(objective['given'])}"
    when = ", today and later" * _looks_ahead(summary)
    if summary["gap"] <= CLOSED_GAP:
        return f"optimal: {plans} saves more{when}"
    stop = {"stalled": "; the search stalled", "time_limit": "; time ran out"}
    return (
        f"within {percent(summary['gap'])} of the best: {plans} saves over "
        f"{money(currency_of(summary), summary['saving_bound'])}{when}"
        f"{stop.get(summary['status'], '')}"
    )


def _binding(limits: list[Summary]) -> str:
    """Rules first, then the limits where one more unit is worth most."""
    limits = sorted(limits, key=lambda limit: (limit["kind"] != "rule", -abs(limit["price"] or 0)))
    named = [
        f"{limit['name']} ({signed(limit['price'])} for one more)"
        if limit["price"]
        else limit["name"]
        for limit in limits[:_MOST_LIMITS]
    ]
    others = len(limits) - len(named)
    return ", ".join(named) + (f" and {others} more" if others else "")


def analyst_table(analysts: list[Summary]) -> Table:
    def out_of(use: float, limit: float | None) -> str:
        return number(round(use)) + (f" of {number(limit)}" if limit else "")

    title = "Analysts"
    if len(analysts) > _MOST_ANALYSTS:
        title += f": the {_MOST_ANALYSTS} least loaded of {len(analysts):,} (see analysts.csv)"
        by_load = sorted(analysts, key=lambda row: (row["load"] is None, row["load"] or 0))
        analysts = by_load[:_MOST_ANALYSTS]
    rows = [
        (
            row["analyst"],
            out_of(row["reviews"], row["case_limit"]),
            out_of(row["minutes"], row["minute_limit"]),
            percent(row["load"]),
            number(row["expected_saving"]),
            row["stops_because"],
        )
        for row in analysts
    ]
    headers = "Analyst", "Reviews", "Minutes", "Load", "Saving", "Stops because"
    return Table(title, headers, rows, text_columns=(0, 5))


def _policy_table(summary: Summary) -> Table:
    baselines = summary["baselines"]
    policies = {"this plan": summary} | baselines
    columns = {
        "Policy": [name + " *" * row.get("keeps_queues", False) for name, row in policies.items()],
        "Reviews": [number(row["reviews"]) for row in policies.values()],
        "Expected saving": [number(row["expected_saving"]) for row in policies.values()],
    }
    if _looks_ahead(summary):
        later = (row["expected_later"] for row in (summary["backlog"], *baselines.values()))
        columns["Expected later"] = [number(saving) for saving in later]
    columns["The plan's gain"] = ["", *(signed(row["plan_gain"]) for row in baselines.values())]
    if any(row["shortfall"] for row in policies.values()):
        columns["Short of rules"] = [number(row["shortfall"]) for row in policies.values()]
    rows = list(zip(*columns.values(), strict=True))
    terms = "capacity, rules and audit" if summary["audit"] else "capacity and rules"
    return Table(f"Under the same {terms}", list(columns), rows)


def _looks_ahead(summary: Summary) -> bool:
    return bool(summary["objective"]["name"] != "expected_saving")


def _warnings(summary: Summary) -> Iterator[Note]:
    for limit in summary["limits"]:
        if limit["shortfall"]:
            yield Note(
                f"Rule {limit['name']!r} needs {count(limit['lower'], 'review')} and is "
                f"{number(limit['shortfall'])} short. Those cases are marked overflow.",
                warning=True,
            )
    if postponed := summary["reasons"].get("postponed"):
        text = f"Postponed: {count(postponed, 'mandatory case')} that nobody can take today."
        yield Note(f"{text} None of them expires tonight.", warning=True)
    if split := summary["split_bundles"]:
        keys = ", ".join(split["first_keys"])
        more = " and others" * (split["bundles"] > len(split["first_keys"]))
        yield Note(
            f"Split into parts, most valuable first: {count(split['bundles'], 'bundle')} that "
            f"nobody can take whole ({keys}{more}). The plan reviews {number(split['reviewed'])} "
            f"of those {count(split['cases'], 'case')}.",
            warning=True,
        )
    for warning in summary["warnings"]:
        yield Note(warning, warning=True)


def _notes(summary: Summary) -> Iterator[Note]:
    if any(rival.get("keeps_queues") for rival in summary["baselines"].values()):
        yield Note(
            "* Leaves in place the same queued reviews as the plan. "
            "If it were free to move them, it would save more than the plan does."
        )
    if carry := summary.get("carry"):
        yield Note(
            f"Carried in: {count(carry['cases'], 'open case')}, with "
            f"{count(carry['unfinished'], 'unfinished review')}, of which "
            f"{number(carry['kept_with_analyst'])} stay with their analyst. "
            f"{count(carry['expired_unfinished'], 'unfinished review')} expired."
        )
    if backlog := summary["backlog"]:
        ages = ", ".join(f"{number(n)} aged {age}" for age, n in backlog["carried_by_age"].items())
        yield Note(
            f"Backlog: {count(backlog['carried'], 'case')} carried over ({ages or 'none'}), "
            f"with a waiting value of {money(currency_of(summary), backlog['expected_later'])}. "
            f"{number(backlog['expiring'])} expire tonight, of which "
            f"{number(backlog['expiring_worth_reviewing'])} were worth a review "
            f"({money(currency_of(summary), backlog['expiring_saving'])})."
        )
    if audit := summary["audit"]:
        yield Note(
            f"Audit: {number(audit['sampled'])} of {count(audit['covered'], 'passed case')} drawn "
            f"at random, at a cost of {money(currency_of(summary), audit['cost'])}. It "
            "does not cover "
            f"{count(audit['not_covered'], 'passed case')} that its reserve cannot take.",
            warning=not audit["sampled"] and bool(audit["not_covered"]),
        )
    if calibration := summary["calibration"]:
        ignored = ", in place of the scenario's" * bool(summary["scenario"].get("probability"))
        yield Note(
            f"Probabilities come from {parameter('history')}{ignored}: {calibration['method']} "
            f"calibration on {count(calibration['cases'], 'earlier case')}, "
            f"{number(calibration['positives'])} of them positive."
        )

"""The page of a checked queue."""

from planner.commands.plan.page import analyst_table
from planner.core.errors import parameter
from planner.core.findings import Findings
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, currency_of, money, number, signed

_MOST_DIFFERENCES = 50


def check_page(findings: Findings) -> Page:
    summary = findings.summary
    saving = money(currency_of(summary), summary["expected_saving"])
    if summary["verdict"] == "not_proven":
        answer = "Not proven: no violation was found, but nor was room for every review."
    elif summary["violations"]:
        answer = f"This queue breaks {count(len(summary['violations']), 'limit')}."
    elif summary["gives_up"] > 0:
        less = money(currency_of(summary), summary["gives_up"])
        answer = f"This queue keeps every limit. It saves {saving}, {less} less than the best plan."
    else:
        answer = f"This queue keeps every limit. It saves {saving}, and no better plan was found."
    blocks: list[Block] = [Note(each["message"], warning=True) for each in summary["violations"]]
    if left := summary["not_proven"]:
        blocks.append(
            Note(
                "No way to share out every review was found, and none was ruled out. The figures "
                f"leave out {count(left, 'review')}. To settle it, give the queue an `analyst` "
                f"column, or search for longer with {parameter('time_limit')}.",
                warning=True,
            )
        )
    if lacking := summary["optimal_shortfall"]:
        blocks.append(
            Note(f"The best plan too falls {count(lacking, 'review')} short of the rules.")
        )
    facts = [
        ("Reviews", f"{number(summary['reviews'])} of {count(summary['cases'], 'case')}"),
        ("Expected saving", saving),
        ("The best plan's", money(currency_of(summary), summary["optimal_saving"])),
    ]
    blocks += [Facts(facts), analyst_table(summary["analysts"])]
    if unlisted := summary["unlisted"]:
        cases = count(unlisted, "case")
        blocks.append(
            Note(f"{cases} not listed: passed, or blocked where that is allowed and pays.")
        )
    return Page("Queue check", answer, blocks, lambda: _differences(findings))


def _differences(findings: Findings) -> list[Block]:
    rows = [
        (case, action, best, signed(change))
        for case, action, best, change in findings.tables["differences"]
        .head(_MOST_DIFFERENCES)
        .to_numpy()
    ]
    headers = "Case", "This queue", "The best plan", "Saving if changed"
    return [Table("Where the best plan differs most", headers, rows, (0, 1, 2))] if rows else []

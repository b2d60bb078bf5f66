"""The page of a replanned day."""

from planner.commands.plan import charts as plan_charts
from planner.commands.plan.page import plan_blocks, shortfall_notice
from planner.core.findings import Findings
from planner.report.page import Block, Facts, Page, Table
from planner.report.words import count, currency_of, money, number, percent

_MOST_CHANGES = 200


def replan_page(findings: Findings) -> Page:
    summary = findings.summary
    changes = summary["changes"]
    answer = (
        f"{shortfall_notice(summary)}{number(summary['kept'])} of "
        f"{count(summary['open_before'], 'open review')} stay in place, and the open work is "
        f"expected to save {money(currency_of(summary), summary['open_saving'])}."
    )
    allowed = f"{percent(summary['stability'])} allowed"
    facts = [
        (
            "Done",
            f"{count(summary['done'], 'review')}, "
            f"{money(currency_of(summary), summary['done_saving'])}",
        ),
        ("Changes", ", ".join(f"{number(n)} {kind}" for kind, n in changes.items()) or "none"),
        ("Moved", f"{number(summary['moved'])} from analysts still here"),
        (
            "Cost of stability",
            f"{money(currency_of(summary), summary['stability_cost'])} ({allowed})",
        ),
    ]
    return Page(
        title=f"Revised plan{' for ' + summary['date'] if summary['date'] else ''}",
        answer=answer,
        blocks=[Facts(facts), *plan_blocks(summary)],
        evidence=lambda: [*_changes(findings), *plan_charts.evidence(findings)],
    )


def _changes(findings: Findings) -> list[Block]:
    changes = findings.tables["changes"]
    rows = changes.head(_MOST_CHANGES).fillna("").to_numpy().tolist()
    title = "Changes" if len(rows) == len(changes) else f"The first {len(rows)} changes"
    return [Table(title, ("Case", "Change", "From", "To", "Why"), rows, range(5))] if rows else []

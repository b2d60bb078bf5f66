"""The page of a replanned day."""

from planner.commands.plan.page import plan_blocks, plan_evidence, shortfall_notice
from planner.commands.replan.result import ReplanResult
from planner.report.page import Block, Facts, Page, Table
from planner.report.words import count, money, number, percent

_MOST_CHANGES = 200


def page(result: ReplanResult) -> Page:
    changes = result.change_counts
    answer = (
        f"{shortfall_notice(result)}{number(result.kept)} of "
        f"{count(result.open_before, 'open review')} stay in place, and the open work is "
        f"expected to save {money(result.currency, result.open_saving)}."
    )
    allowed = f"{percent(result.stability)} allowed"
    facts = [
        (
            "Done",
            f"{count(result.done, 'review')}, {money(result.currency, result.done_saving)}",
        ),
        ("Changes", ", ".join(f"{number(n)} {kind}" for kind, n in changes.items()) or "none"),
        ("Taken away", f"{number(result.moved)} from analysts still here"),
        (
            "Cost of keeping queues",
            f"{money(result.currency, result.stability_cost)} ({allowed})",
        ),
    ]
    return Page(
        title="Revised plan" + (f" for {result.date}" if result.date else ""),
        answer=answer,
        blocks=[Facts(facts), *plan_blocks(result)],
        evidence=lambda: [*_changes(result), *plan_evidence(result)],
    )


def _changes(result: ReplanResult) -> list[Block]:
    if (changes := result.changes) is None:
        return []
    rows = changes.head(_MOST_CHANGES).fillna("").to_numpy().tolist()
    title = "Changes" if len(rows) == len(changes) else f"The first {len(rows)} changes"
    return [Table(title, ("Case", "Change", "From", "To", "Why"), rows, range(5))] if rows else []

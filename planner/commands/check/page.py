"""The page of a checked queue."""

from planner.commands.check.result import CheckResult
from planner.commands.plan.page import analyst_table
from planner.core.errors import parameter
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, money, number, signed

_MOST_DIFFERENCES = 50


def page(result: CheckResult) -> Page:
    saving = money(result.currency, result.expected_saving)
    if result.verdict == "not_proven":
        answer = "Not proven: no violation was found, but nor was room for every review."
    elif result.faults:
        answer = f"This queue breaks {count(len(result.faults), 'limit')}."
    elif result.gives_up > 0:
        less = money(result.currency, result.gives_up)
        answer = f"This queue keeps every limit. It saves {saving}, {less} less than the best plan."
    else:
        answer = f"This queue keeps every limit. It saves {saving}, and no better plan was found."
    blocks: list[Block] = [Note(each.message, warning=True) for each in result.faults]
    if left := result.not_proven:
        starts = " and a `start`" * bool(result.scenario.deadline)
        blocks.append(
            Note(
                "No way to share out every review was found, and none was ruled out. The figures "
                f"leave out {count(left, 'review')}. To settle it, give the queue an `analyst` "
                f"column{starts}, or search for longer with {parameter('time_limit')}.",
                warning=True,
            )
        )
    if lacking := result.optimal_shortfall:
        blocks.append(
            Note(
                f"The best plan too falls {count(lacking, 'review')} short of the rules.",
                brief=True,
            )
        )
    facts = [
        ("Reviews", f"{number(result.reviews)} of {count(result.cases, 'case')}"),
        ("Expected saving", saving),
        ("The best plan's", money(result.currency, result.optimal_saving)),
    ]
    blocks += [Facts(facts), analyst_table(result.loads)]
    if unlisted := result.unlisted:
        cases = count(unlisted, "case")
        blocks.append(
            Note(
                f"{cases} not listed: passed, or blocked where that is allowed and pays.",
                brief=True,
            )
        )
    return Page("Queue check", answer, blocks, lambda: _differences(result))


def _differences(result: CheckResult) -> list[Block]:
    rows = [
        (case, action, best, signed(change))
        for case, action, best, change in result.differences.head(_MOST_DIFFERENCES).to_numpy()
    ]
    headers = "Case", "This queue", "The best plan", "Saving if changed"
    return [Table("Where the best plan differs most", headers, rows, (0, 1, 2))] if rows else []

"""What `init` says about its draft."""

from planner.commands.init.result import InitResult
from planner.report.page import Facts, Note, Page, Table
from planner.report.words import count


def page(result: InitResult) -> Page:
    rows = [(str(each.line), each.setting, each.needs) for each in result.placeholders]
    return Page(
        "Draft scenario",
        f"Drafted scenario.yaml, with {count(len(rows), 'placeholder')} for you to replace.",
        [
            Facts([(f"{role} column", name) for role, name in result.roles.items()]),
            Note(f"Columns left unused: {', '.join(result.unused_columns) or 'none'}."),
            Table("To replace", ("line", "setting", "what it needs"), rows, text_columns=(1, 2)),
            Note("Until they are replaced, a plan's savings mean nothing.", warning=True),
            Note(f"To try it, with the draft's own path after -s: {result.plan_with}"),
        ],
    )

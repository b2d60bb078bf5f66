"""What `init` says about its draft."""

from planner.commands.init.result import InitResult
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count


def page(result: InitResult) -> Page:
    rows = [(str(each.line), each.setting, each.needs) for each in result.placeholders]
    columns = {f"{role.capitalize()} column": name for role, name in result.roles.items()}
    if result.roles["id"] == "row":
        columns["Id column"] = "row (each case is known by the number of its row)"
    blocks: list[Block] = [
        Facts([*columns.items(), ("Left unused", ", ".join(result.unused_columns) or "none")]),
        Table("To replace", ("Line", "Setting", "What it needs"), rows, text_columns=(1, 2)),
    ]
    if result.scenario.probability is None:
        text = (
            "The score is not taken for a probability. `planner calibrate` checks it on labelled "
            "cases, and `planner plan --history` learns one from them."
        )
        blocks.append(Note(text, brief=True))
    blocks += [
        Note("For a first answer, run:", brief=True),
        Note(result.plan_with, brief=True, verbatim=True),
    ]
    answer = f"Drafted a scenario with {count(len(rows), 'placeholder')}, each marked REPLACE."
    return Page("Draft scenario", answer, blocks)

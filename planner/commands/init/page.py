"""What `init` says about its draft."""

from planner.core.findings import Findings
from planner.report.page import Facts, Note, Page, Table
from planner.report.words import count


def init_page(findings: Findings) -> Page:
    summary = findings.summary
    rows = [(str(item["line"]), item["setting"], item["with"]) for item in summary["replace"]]
    return Page(
        "Draft scenario",
        f"Drafted scenario.yaml, with {count(len(rows), 'placeholder')} for you to replace.",
        [
            Facts([(f"{role} column", name) for role, name in summary["roles"].items()]),
            Note(f"Columns left unused: {', '.join(summary['unused_columns']) or 'none'}."),
            Table("To replace", ("line", "setting", "what it needs"), rows, text_columns=(1, 2)),
            Note("Until they are replaced, a plan's savings mean nothing.", warning=True),
            Note(f"To try it, with the draft's own path after -s: {summary['plan_with']}"),
        ],
    )

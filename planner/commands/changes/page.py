"""The page of the change log."""

from collections.abc import Iterator
from itertools import groupby

from planner.commands.changes.result import Change, ChangesResult
from planner.report.page import Block, Facts, Page, Table
from planner.report.words import MISSING, count, money, number, signed

_EDITS_IN_BRIEF = 2


def page(result: ChangesResult) -> Page:
    blocks: list[Block] = []
    groups = groupby(result.entries, lambda row: (row.run, row.day, row.at))
    edits = [(run, day, list(group)) for (run, day, _), group in groups]
    for place, (run, day, changes) in enumerate(edits):
        is_recent = place >= len(edits) - _EDITS_IN_BRIEF
        rows = [(row.path, row.before or MISSING, row.after or MISSING) for row in changes]
        title = f"{day}: {run}" if day else run
        blocks.append(Table(title, ("Setting", "From", "To"), rows, (0, 1, 2), brief=is_recent))
        blocks.append(Facts(list(_facts(changes[0], result.currency)), brief=is_recent))
    changed = count(len(result.entries), "setting") if result.entries else "no setting"
    return Page("Change log", f"Over {count(result.runs, 'run')}, {changed} changed.", blocks)


def _facts(change: Change, currency: str) -> Iterator[tuple[str, str]]:
    when = f", {change.at:%Y-%m-%d %H:%M} UTC" if change.at else ""
    yield "By", (change.author or "not recorded") + when
    if change.note:
        yield "Note", change.note
    if change.saving_change is not None:
        added, dropped, moved = map(number, (change.added, change.dropped, change.moved))
        yield "Reviews", f"{added} added, {dropped} dropped, {moved} moved"
        after = money(currency, change.saving_after)
        yield "Expected saving", f"{after} ({signed(change.saving_change)})"

"""A page on the terminal."""

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from planner.report.page import Facts, Note, Page, Table
from planner.report.words import printable

_PIPED_WIDTH = 120


def show(page: Page, saved_in: str | None) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(_text(page.answer, "bold"))
    follows_note = False
    for block in page.blocks:
        if not (follows_note and isinstance(block, Note)):
            console.print()
        follows_note = isinstance(block, Note)
        match block:
            case Facts():
                console.print(_facts(block))
            case Table():
                console.print(_text(block.title, "bold"), _table(block))
            case Note(text, warning):
                console.print(_text(f"Warning: {text}", "yellow") if warning else _text(text))
    if saved_in is not None:
        console.print(_text(f"\nSaved in {saved_in}", "dim"))


def _text(text: str, style: str = "") -> Text:
    # Rich reads markup in a str, and never in a Text.
    return Text(printable(text), style)


def _facts(facts: Facts) -> RenderableType:
    grid = Grid.grid(padding=(0, 2))
    for label, value in facts.items:
        grid.add_row(_text(label, "dim"), _text(value))
    return grid


def _table(table: Table) -> RenderableType:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for position, header in enumerate(table.headers):
        is_text = position in table.text_columns
        grid.add_column(_text(header), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_text, row))
    return grid

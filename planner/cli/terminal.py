"""A page on the terminal."""

import os
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from planner.core.errors import printable
from planner.report.glossary import glossary
from planner.report.page import Facts, Note, Page, Table, joined

_PIPED_WIDTH = 120
_GUTTER = 2
_LONGEST_WORD = 30


def rendered(page: Page, saved_in: str | None, *, details: bool, stderr: bool = False) -> str:
    """As wide as its stream's terminal, and in colour only if it has one."""
    console = Console(stderr=stderr)
    if not (console.is_terminal or "COLUMNS" in os.environ):
        console.width = _PIPED_WIDTH
    with console.capture() as capture:
        for part in _parts(page, saved_in, console.width, details):
            if isinstance(part, Text) and part.no_wrap:
                console.print(part, soft_wrap=True)
                continue
            # A table that cannot be made to fit runs over, and loses nothing.
            options = console.options.update_width(getattr(part, "width", None) or console.width)
            for segments in console.render_lines(part, options, pad=False):
                line = Text.assemble(*((each.text, each.style or "") for each in segments))
                line.rstrip()
                console.print(line, soft_wrap=True)
    return capture.get()


def _parts(page: Page, saved_in: str | None, width: int, details: bool) -> Iterator[RenderableType]:
    yield _text(page.answer, "bold")
    previous = None
    shown = page.blocks if details else page.brief
    for block in joined(shown, by_weight=False):
        if not (isinstance(previous, Note) and isinstance(block, Note)):
            yield Text()
        previous = block
        match block:
            case Facts():
                yield _facts(block)
            case Table():
                yield from (_text(block.title, "bold"), _table(block, width))
            case Note(text, verbatim=True):
                line = _text(f"  {text}", "bold")
                line.no_wrap = True
                yield line
            case Note(text, warning):
                yield _text(f"Warning: {text}", "yellow") if warning else _text(text)
    if (words := glossary(page.answer, shown, brief=not details)).items:
        yield from (Text(), _facts(words, "dim"))
    footer = ["Add --details for the rest."] * (len(shown) < len(page.blocks))
    if footer := footer + [f"Saved in {saved_in}"] * (saved_in is not None):
        yield from (Text(), _text(" ".join(footer), "dim"))


def _text(text: str, style: str = "") -> Text:
    # Rich reads markup in a str, and never in a Text. A line break in a name could forge a line.
    return Text(printable(text).replace("\n", "\\n"), style, overflow="fold")


def _facts(facts: Facts, style: str = "") -> Grid:
    grid = Grid.grid(padding=(0, 2))
    for label, value in facts.items:
        grid.add_row(_text(label, "dim"), _text(value, style))
    return grid


def _table(table: Table, room: int) -> Grid:
    widths = _widths(table, room)
    grid = Grid(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        width=_span(widths),
    )
    for position, (header, width) in enumerate(zip(table.headers, widths, strict=True)):
        is_text = position in table.text_columns
        grid.add_column(_text(header), justify="left" if is_text else "right", width=width)
    for row in table.rows:
        grid.add_row(*map(_text, row))
    return grid


def _widths(table: Table, room: int) -> list[int]:
    """Where room is short, lines wrap between words. A number is never split or cut off."""
    columns = [
        [_text(cell).plain for cell in cells]
        for cells in zip(table.headers, *table.rows, strict=True)
    ]
    widths = [max(1, *map(cell_len, cells)) for cells in columns]
    words = (" ".join(cells).split() for cells in columns)
    least = [min(_LONGEST_WORD, max(map(cell_len, each), default=1)) for each in words]
    while _span(widths) > room and widths != least:
        widths[max(range(len(widths)), key=lambda column: widths[column] - least[column])] -= 1
    return widths


def _span(widths: list[int]) -> int:
    return sum(widths) + _GUTTER * (len(widths) - 1)

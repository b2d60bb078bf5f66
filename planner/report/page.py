"""A result as a reader meets it: the answer, then the evidence. All text here is plain text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Facts:
    """A few labelled figures."""

    items: Sequence[tuple[str, str]]
    brief: bool = True
    """Whether it is part of `Page.brief`, as for a table or a note."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)
    """The others hold numbers, and are aligned right."""
    folded: bool = False
    """The report shows only its title, until that is clicked."""
    brief: bool = False


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False
    brief: bool = False
    verbatim: bool = False
    """It is there to be copied, so the terminal must not break it into lines."""


@dataclass(frozen=True)
class Chart:
    name: str
    """Its key in `Result.figures`."""
    title: str
    caption: str
    figure: dict[str, Any]
    """A Plotly figure, as plain data."""
    wide: bool = False
    """It has a row of the report to itself."""


@dataclass(frozen=True)
class Stop:
    """What a slider shows in one position. Its stops differ in their figures, not their labels."""

    label: str
    facts: Facts
    table: Table
    cursors: Mapping[str, tuple[float | None, float | None]]
    """Where it lies on each chart, by name: (x, y), or (x, None) for a line right across."""
    covers: tuple[float, float] = (0.0, 0.0)
    """The least and the greatest value that a reader can type to get exactly these figures."""


@dataclass(frozen=True)
class Slider:
    title: str
    caption: str
    label: str
    stops: Sequence[Stop]
    start: int


Block = Facts | Table | Note | Chart | Slider


@dataclass(frozen=True)
class Page:
    title: str
    answer: str
    """One sentence."""
    blocks: Sequence[Block]
    """All that the report opens with, and that the terminal shows when asked for details."""
    evidence: Callable[[], Sequence[Block]] = tuple
    """Charts and long tables. Only the report shows them, so only the report builds them."""

    @property
    def brief(self) -> list[Block]:
        """The comparisons that matter and what needs action. No warning is ever left out."""
        return list(filter(_is_brief, self.blocks))


def joined(blocks: Iterable[Block], by_weight: bool = True) -> list[Block]:
    """Neighbouring facts line up as one list. With `by_weight`, brief ones keep to themselves."""
    found: list[Block] = []
    for block in blocks:
        last = found[-1] if found else None
        if (
            isinstance(block, Facts)
            and isinstance(last, Facts)
            and (last.brief == block.brief or not by_weight)
        ):
            found[-1] = Facts([*last.items, *block.items], block.brief)
        else:
            found.append(block)
    return found


def _is_brief(block: Block) -> bool:
    if isinstance(block, Note) and block.warning:
        return True
    return isinstance(block, Facts | Table | Note) and block.brief

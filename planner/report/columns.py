"""How a table's columns are spelt, and whether they fit a phone or a sheet of paper."""

import re
from collections.abc import Sequence
from itertools import chain

from planner.report.figure import pieces
from planner.report.words import alike, largest

SHORT_CELL = 14
"""Text this short stays on one line. Longer text may wrap, as narrowly as this."""

_GAP, _PHONE, _PAPER = 2, 46, 104


def breaks(text: str) -> list[str]:
    """Cut inside the long words, where a browser would not break a line by itself."""
    parts = [""]
    for word in re.split("(?<= )", text):
        first, *others = pieces(word, SHORT_CELL) if len(word.strip()) > SHORT_CELL else [word]
        parts[-1] += first
        parts += others
    return parts


def evenly_spelt(rows: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """Beside a column in thousands, one in hundreds drops its decimals too."""
    whole_from = 100 if largest(chain(*rows)) >= 1000 else 1000
    columns = (alike(column, whole_from) for column in zip(*rows, strict=True))
    return list(zip(*columns, strict=True))


def widths(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """The fewest characters that each column can do with. A header may wrap after any word."""
    return [
        _GAP + min(max(map(len, ["", *" ".join(breaks(header)).split(), *cells])), SHORT_CELL)
        for header, *cells in zip(headers, *rows, strict=True)
    ]


def fit_a_phone(widths: Sequence[int]) -> bool:
    return sum(widths) <= _PHONE


def on_paper(widths: Sequence[int]) -> list[list[int]]:
    """The columns of each part of the printed table. Every part begins with the first column."""
    parts = [[0]]
    for column in range(1, len(widths)):
        if sum(widths[each] for each in [*parts[-1], column]) > _PAPER:
            parts.append([0])
        parts[-1].append(column)
    return parts

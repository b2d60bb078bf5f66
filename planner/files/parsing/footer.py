"""Tell a table's rows from the totals and remarks that a report prints below them.

Dropping a row is worse than stopping on a remark, so any line that may be a row stays.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.files.parsing.cells import BLANKS, BadCellError, cell_text, to_arrow, trimmed_text
from planner.files.parsing.header import name_key
from planner.files.parsing.numbers import NumberReader, is_numeral

FOOTER_LINES = 100
"""The most that a footer has."""
TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|average)"
    r"( général| general| \(.*\))?\s*:?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"\W*([0-9][0-9,.]*|no) (rows?|records?|results?|items?|cases|alerts)\b"
    r"|\W*((report )?(generated|exported|printed|created|prepared|downloaded)|end of|totals?"
    r"|(row |record )?count|rows|records|confidential|internal use|copyright)(:|\s|$)"
    r"|\W*(report|report date|source|notes?|(applied )?filters?|completion time|last updated):"
    r"|page [0-9]+|©|[#*]+ |[-=_*`]{3,}",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 3

_Line = list[str]


class Body(NamedTuple):
    """A table without its title and footer."""

    cells: pd.DataFrame
    """Indexed by row number."""
    skipped_lines: int = 0
    doubtful_row: int | None = None
    """A skipped line that is known for a remark only by being unlike the rows above it."""


def without_footer(
    cells: pd.DataFrame, expect: Collection[str], title_lines: int = 0, from_file: bool = True
) -> Body:
    """`cells` has no empty rows. If it is `from_file`, gaps in its index show where they were."""
    if cells.empty or _is_plainly_a_row(_lines(cells.iloc[-1:])[0]):
        return Body(cells, title_lines)
    tail = cells.iloc[-2 * FOOTER_LINES :]
    lines, numbers = _lines(tail), tail.index.tolist()
    gaps: list[int] = (np.flatnonzero(np.diff(numbers) > 1) + 1).tolist() if from_file else []
    start, offset = len(lines), len(cells) - len(lines)
    known = set()
    for place in reversed(range(max(len(lines) - FOOTER_LINES, 0), len(lines))):
        line, rows = lines[place], _fullest(lines[:place])
        is_apart = place in gaps
        if _is_totals(line, rows, cells.iloc[: offset + place + 1], expect, is_apart) or (
            _is_known_remark(line, rows, is_apart)
        ):
            known.add(place)
        elif not _is_unlike(line, rows):
            break
        elif not (is_apart or _is_sentence(line, rows)):
            continue  # It is a remark only if a line above it starts the footer.
        start = place
    if start == len(lines):
        return Body(cells, title_lines)
    paragraphs = np.searchsorted(gaps, np.arange(len(lines)), side="right")
    vouched_for = {paragraphs[place] for place in known} & set(paragraphs[gaps])
    doubtful = (
        numbers[place]
        for place in range(start, len(lines))
        if place not in known and paragraphs[place] not in vouched_for
    )
    body = cells.iloc[: offset + start].infer_objects()
    return Body(body, title_lines + len(lines) - start, next(doubtful, None))


def _lines(cells: pd.DataFrame) -> list[_Line]:
    return [[cell_text(cell).strip() for cell in row] for row in cells.to_numpy(object)]


def _filled(line: _Line) -> list[str]:
    return [cell for cell in line if cell]


def _is_labelled(line: _Line) -> bool:
    first = next(filter(None, line), "")
    return bool(TOTAL.fullmatch(first) or _REMARK.match(first))


def _is_plainly_a_row(line: _Line) -> bool:
    return all(line) and not _is_labelled(line)


def _fullest(lines: list[_Line]) -> list[_Line]:
    """The lines that best show what a row is like."""
    lines = lines[:1] + [line for line in lines[1:] if not _is_labelled(line)]
    most = max((len(_filled(line)) for line in lines), default=0)
    return [line for line in lines if len(_filled(line)) > most / 2]


def _is_totals(
    line: _Line, rows: list[_Line], cells: pd.DataFrame, expect: Collection[str], is_apart: bool
) -> bool:
    """Whether the last line of the cells sums up the others. A merchant can be called Total."""
    labels = [place for place, cell in enumerate(line) if TOTAL.fullmatch(cell)]
    figures = [
        place
        for place, cell in enumerate(line)
        if cell.casefold() not in BLANKS and place not in labels
    ]
    if not rows or not figures or not all(is_numeral(line[place]) for place in figures):
        return False
    keys = set(map(name_key, expect))
    needed = [place for place, name in enumerate(cells) if not keys or name_key(name) in keys]
    lacks = {place for place, cell in enumerate(line) if not cell and all(r[place] for r in rows)}
    if not labels:
        # A row that lacks only its id may add up by chance, and zeros always add up.
        if 0 not in lacks or len(rows) < 2 or not (is_apart or len(lacks) > 1):
            return False
        if not any(re.search("[1-9]", line[place]) for place in figures):
            return False
    elif (labels[0] in needed and (is_apart or lacks)) or lacks.intersection(needed):
        return True
    return all(_sums_up(cells.iloc[:, place], or_averages=bool(labels)) for place in figures)


def _sums_up(column: pd.Series, or_averages: bool) -> bool:
    try:
        numbers = NumberReader(None, lambda: ".").read(trimmed_text(to_arrow(column)))
    except BadCellError:
        return False
    above = numbers[:-1][np.isfinite(numbers[:-1])]
    sums = [above.sum(), above.mean()] if or_averages and len(above) else [above.sum()]
    return bool(np.isclose(numbers[-1], sums, rtol=1e-6, atol=0.005).any())


def _is_known_remark(line: _Line, rows: list[_Line], is_apart: bool) -> bool:
    """Such as `(2 rows)` or `Generated 14/01/2027`, or a name and its value, as in `Rows:,2`."""
    if not _is_labelled(line):
        return False
    first, alike = _filled(line)[0], _alike(line, rows)
    if any(_filled(row)[0].split()[0] == first.split()[0] for row in rows):
        return False
    if len(alike) == 1:
        return " " in first or not alike[0] or (is_apart and not TOTAL.fullmatch(first))
    if rows and alike[0] and not is_apart:
        return False
    return not any(alike[1:]) or (len(alike) == 2 and (is_apart or first.endswith(":")))


def _is_unlike(line: _Line, rows: list[_Line]) -> bool:
    return bool(rows) and any(line) and not all(line) and not any(_alike(line, rows))


def _is_sentence(line: _Line, rows: list[_Line]) -> bool:
    """Whether several words stand in a first column that has only single ones."""
    return len(line[0].split()) >= _SENTENCE_WORDS and all(len(r[0].split()) == 1 for r in rows)


def _alike(line: _Line, rows: list[_Line]) -> list[bool]:
    """For each filled cell, whether it could be one of its column's values."""
    return [
        _could_be_among(cell, _filled([row[place] for row in rows]))
        for place, cell in enumerate(line)
        if cell
    ]


def _could_be_among(text: str, values: list[str]) -> bool:
    if _has_digit(text) and (len(text.split()) == 1 or not _has_letter(text)):
        return True
    if not _has_digit(text) and all(map(_has_digit, values)):
        return False
    return (
        any(map(_has_letter, values))
        and len(text.split()) <= max(len(value.split()) for value in values)
        and len(text) <= 2 * max(map(len, values)) + 8
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))

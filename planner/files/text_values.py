"""Text that a scenario looks for in a file, and signs that it misses what it was meant to find."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, cast

import pandas as pd

from planner.core.cases import Cases, Column
from planner.core.errors import InputError, quoted
from planner.core.formula.dates import looks_like_date
from planner.core.formula.text import among_texts
from planner.core.scenario import Scenario

_SHORTEST_WORD = 4
"""Shorter ones, such as US and UK, differ by a letter without any mistake."""
_SHORTEST_WITH_WRONG_LETTER = 6
"""One other letter often makes a short word a different one, as with mail and rail."""
_ISO_START = re.compile(r"[0-9]{4}(-[0-9]{2})?")
_SAME_ANSWERS = (r"true|yes|1(\.0)?", r"false|no|0(\.0)?")


class _Sought(NamedTuple):
    text: str
    column: str
    place: str
    ordered: bool = False
    is_key: bool = False
    """Of a lookup, where a number matches however it is written."""


def check_text_values(
    cases: Cases, scenarios: Sequence[Scenario], assumed_code_page: str | None
) -> tuple[str, ...]:
    """Warnings of likely misspellings. Raises where text cannot match as the file was read."""
    by_column: dict[str, list[_Sought]] = {}
    for sought in dict.fromkeys(each for scenario in scenarios for each in _sought(scenario)):
        by_column.setdefault(sought.column, []).append(sought)
    values = {
        name: cast(pd.Categorical, cases.columns[Column(name, "text")]).categories.astype(str)
        for name in by_column
    }
    everything = [each for listed in by_column.values() for each in listed]
    if assumed_code_page:
        _check_encoding(cases, everything, assumed_code_page)
    for sought in everything:
        if sought.ordered:
            _check_order(cases.source, sought, values[sought.column])
    return tuple(
        warning
        for name, listed in by_column.items()
        for warning in _misspellings(cases.source, listed, values[name])
    )


def _sought(scenario: Scenario) -> Iterator[_Sought]:
    for path, formula, _ in scenario.formulas():
        for column, text, ordered in formula.texts:
            yield _Sought(text, column, scenario.locate(path), ordered)
        for table, key in formula.lookups:
            if isinstance(key, Column):
                for text in scenario.lookup(table):
                    yield _Sought(text, key.name, scenario.locate(path), is_key=True)


def _check_encoding(cases: Cases, everything: list[_Sought], code_page: str) -> None:
    texts = {sought.text for sought in everything if not sought.text.isascii()}
    missing = {text for text in texts if not _occurs(text, cases)}
    if missing != texts:
        # Other accents came out right, so text that this code page can spell is merely absent.
        missing = {t for t in missing if t.encode(code_page, "replace").decode(code_page) != t}
    if sought := next((each for each in everything if each.text in missing), None):
        raise InputError(
            f"{cases.source} is not Unicode, so it was read as {code_page}, and "
            f"{quoted(sought.text)}, which {sought.place} looks for, then occurs nowhere in it. "
            "Save the file again as UTF-8, or set input.encoding: to its code page, such as "
            f"cp1251, or to {code_page} if that is right."
        )


def _occurs(text: str, cases: Cases) -> bool:
    columns = (cells.astype(str) for _, cells in cases.cells.items() if cells.dtype.kind == "O")
    return any(cells.str.contains(text, case=False, regex=False).any() for cells in columns)


def _check_order(source: str, sought: _Sought, values: pd.Index) -> None:
    """As text, dates are in order only where they and the text both start with the year."""
    sample = [value for value in values[:100] if value]
    dates = [value for value in sample if looks_like_date(value, ordered=False)]
    if not sought.text or 2 * len(dates) <= len(sample):
        return
    if not (_ISO_START.fullmatch(sought.text) and all(map(_ISO_START.match, dates))):
        raise InputError(
            f"{source}: the column {quoted(sought.column)} holds dates, such as "
            f"{quoted(dates[0])}, but {sought.place} compares it with {quoted(sought.text)}. Write "
            "a whole date, like '2027-01-31'."
        )


def _misspellings(source: str, listed: list[_Sought], values: pd.Index) -> Iterator[str]:
    """A value that the scenario names elsewhere is known to its author, and so is another word."""
    named = {sought.text.lower() for sought in listed}
    lowered = values.str.lower()
    for sought in listed:
        text = sought.text.lower()
        if sought.ordered or (lowered == text).any():
            continue
        others = chain(_respellings(sought, values, lowered), _slips(text, values, lowered))
        if value := next((each for each in others if each.lower() not in named), None):
            yield (
                f"{sought.place} looks for {quoted(sought.text)}, which the column "
                f"{quoted(sought.column)} of {source} never holds. Did you mean {quoted(value)}?"
            )


def _respellings(sought: _Sought, values: pd.Index, lowered: pd.Index) -> Iterator[str]:
    """What saving a file again makes of a value: 742 for 0742, or 1 for true."""
    text = sought.text.lower()
    forms = [form for form in _SAME_ANSWERS if re.fullmatch(form, text) and text.isalpha()]
    if re.fullmatch("[0-9]+", text) and not sought.is_key:
        forms.append(rf"0*{text.lstrip('0') or 0}(\.0+)?")
    for form in forms:
        same = values[lowered.str.fullmatch(form)]
        if not any(map(among_texts([text]).on_case, same)):
            yield from same


def _slips(text: str, values: pd.Index, lowered: pd.Index) -> Iterator[str]:
    if len(text) < _SHORTEST_WORD:
        return
    # One slip leaves the start or the end as it was, which rules out most values at once.
    alike = lowered.str.startswith(text[:1]) | lowered.str.endswith(text[-2:])
    alike &= abs(lowered.str.len() - len(text)) <= 1
    near = values[alike]
    same_digits = near.str.replace("[^0-9]", "", regex=True) == re.sub("[^0-9]", "", text)
    yield from (value for value in near[same_digits] if _is_slip(text, value.lower()))


def _is_slip(text: str, value: str) -> bool:
    """Whether one letter is missing, extra or wrong, or two are swapped."""
    short, long = sorted((text, value), key=len)
    at = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    if short[at + 1 :] == long[at + 1 :]:
        # A letter that stands alone tells the members of a series apart: tier_a, tier_b.
        is_suffix = not (text[:at][-1:].isalpha() or text[at + 1 :][:1].isalpha())
        return len(text) >= _SHORTEST_WITH_WRONG_LETTER and not is_suffix
    return short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]

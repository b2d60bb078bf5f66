"""Operations on text, in any letter case: a rule on 'crypto' must not miss 'Crypto'.

SQL's LOWER may know only ASCII, so `sql.py` helps it with the letters of these operations' texts.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from planner.core.formula.operation import Comparison, Operation, Values, sql_number

SIGMAS = "\N{GREEK SMALL LETTER FINAL SIGMA}", "\N{GREEK SMALL LETTER SIGMA}"
"""Two small letters with one capital."""
_DECIMAL = r"^(-?\d+)(?:(\.\d*[1-9])|\.)0*$"
_PADDED = re.compile(r"^(-?)0*([0-9]+?)(?:(\.[0-9]*[1-9])0*|\.0*)?$")


def lookup_key(key: object) -> str:
    """What the spellings of one key have in common: JPY and jpy, or 742, 0742 and 742.0."""
    return _PADDED.sub(r"\1\2\3", unicodedata.normalize("NFC", str(key)).strip().lower())


def among_texts(members: list[str]) -> Operation:
    lowered = [member.lower() for member in members]
    # A column of whole numbers gains a .0 when it is saved with blanks.
    wanted = dict.fromkeys([*lowered, *(f"{text}.0" for text in lowered if text.isdecimal())])

    def on_columns(column: pd.Categorical) -> Values:
        codes = np.flatnonzero([text.lower() in wanted for text in column.categories.tolist()])
        # For a few codes, this kind compares with each in turn, ten times sooner than a look-up.
        return np.isin(column.codes, codes.astype(column.codes.dtype), kind="sort")

    listed = ", ".join(f"LOWER(:t{position})" for position in range(len(wanted)))
    sql = f"LOWER({{0}}) IN ({listed})"
    return Operation(on_columns, lambda text: text.lower() in wanted, sql, texts=tuple(wanted))


def spelt_as(name: str) -> Operation:
    """Letter for letter, as the segments of a calibration are told apart."""
    return _of_each(lambda text: text == name, "{0} = :t0", (name,))


def ordered_text(comparison: Comparison, text: str) -> Operation:
    """`column < text` and the like, by code point. A blank leaves it unknown."""
    bound, sql = text.lower(), f"NULLIF(LOWER({{0}}), '') {comparison.sign} LOWER(:t0)"
    return _of_each(
        lambda x: comparison.test(x.lower(), bound) if x else math.nan,
        sql,
        (bound,),
        postgres=f'{sql} COLLATE "C"',
    )


def entry_by_key(table: Mapping[str, float]) -> Operation:
    """Unknown for a key that the table lacks."""
    numbers = {lookup_key(key): float(number) for key, number in table.items()}
    arms = " ".join(
        f"WHEN LOWER(:t{position}) THEN {sql_number(number)}"
        for position, number in enumerate(numbers.values())
    )
    found = f"CAST(CASE {{4}} {arms or 'WHEN NULL THEN 0'} END AS DOUBLE PRECISION)"
    return _of_each(
        lambda key: numbers.get(lookup_key(key), math.nan),
        (*_without_zeros(0, 1, leading=True), found),
        tuple(numbers),
    )


def name_of(names: Sequence[str]) -> Operation:
    """The text at a position in a list. A blank where that is unknown."""
    texts = np.array([*names, ""])
    ends = [end for end in range(1, len(texts)) if texts[end] != texts[end - 1]]
    arms = " ".join(f"WHEN {{0}} < {end} THEN :t{end - 1}" for end in ends)
    return Operation(
        lambda at: pd.Categorical(texts[np.nan_to_num(at, nan=-1).astype(np.intp)]),
        lambda at: names[int(at)] if at == at else "",
        f"CASE {arms} ELSE '' END",
        texts=tuple(names),
    )


def look_up(table: Mapping[str, float], keys: str | pd.Categorical) -> Values:
    entry = entry_by_key(table)
    return np.array([entry.on_case(keys)]) if isinstance(keys, str) else entry.on_columns(keys)


def _of_each(on_case: Callable[[str], Any], sql: Any, texts: Any, **dialects: str) -> Operation:
    """An operation that a column needs only once for each distinct text."""

    def on_columns(column: pd.Categorical) -> Values:
        return np.array(list(map(on_case, column.categories.tolist())))[column.codes]

    return Operation(on_columns, on_case, sql, dialects, texts)


def _without_zeros(text: int, first: int, leading: bool) -> tuple[str, ...]:
    """SQL for the argument `text` in lower case and, if it is a numeral, without needless zeros.

    It has four steps, numbered from `first`. SQLite has no regular expressions.
    """
    whole, unsigned, fraction = (f"{{{first + step}}}" for step in range(3))
    digits = f"SUBSTR({unsigned}, 1, LENGTH({unsigned}) - LENGTH({fraction}))"
    if leading:
        digits = f"COALESCE(NULLIF(LTRIM({digits}, '0'), ''), '0')"
    return (
        f"LOWER({{{text}}})",
        f"CASE WHEN {whole} LIKE '-%' THEN SUBSTR({whole}, 2) ELSE {whole} END",
        f"LTRIM({unsigned}, '0123456789')",
        f"CASE WHEN {fraction} <> {unsigned} AND RTRIM({fraction}, '0123456789') IN ('', '.') "
        f"THEN SUBSTR({whole}, 1, LENGTH({whole}) - LENGTH({unsigned})) || {digits} "
        f"|| RTRIM(RTRIM({fraction}, '0'), '.') ELSE {whole} END",
    )


def _same_texts(left: pd.Categorical, right: pd.Categorical) -> Values:
    spellings = left.categories.astype(str).append(right.categories.astype(str)).str.lower()
    trimmed = spellings.str.replace(*SIGMAS).str.replace(_DECIMAL, r"\1\2", regex=True)
    of_left, of_right = np.split(pd.factorize(trimmed)[0], [len(left.categories)])
    return of_left[left.codes] == of_right[right.codes]


def _spelling(text: str) -> str:
    """pandas lowers letter by letter, where Python would add a dot to a Turkish i."""
    lowered = text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()
    return re.sub(_DECIMAL, r"\1\2", lowered.replace(*SIGMAS))


SAME_TEXT = Operation(
    _same_texts,
    lambda left, right: _spelling(left) == _spelling(right),
    (*_without_zeros(0, 2, leading=False), *_without_zeros(1, 6, leading=False), "{5} = {9}"),
)
"""Whether two columns agree, but for letter case and zeros that end a decimal."""

"""A case file's own columns, as results hand them back: numbers as numbers, and codes as text."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.parsing.cells import BLANKS, to_arrow, trimmed_text
from planner.files.parsing.header import name_key
from planner.files.parsing.numbers import SAMPLE_ROWS, is_numeral
from planner.files.tables import Table

_LAST_WORD_OF_A_CODE = re.compile(
    r"(^|[\W_])(id|key|code|no|nr|number|ref|reference|account|card|pan|bin|mcc|sku|ip|zip"
    r"|zipcode|postcode|phone|version)\W*$",
    re.IGNORECASE,
)
_NO_QUANTITY = "|".join(
    [
        r"^[+-]?0[0-9]",  # 007
        r"^\+[0-9 ]{7,}$",  # A telephone number.
        r"^[0-9][0-9 ]{11,}$",  # A card or account number.
        r"^[0-9]+[eE][0-9]+$",  # Hexadecimal, such as 12e4.
        r":|^P[0-9T]",  # A time, or a length of time.
        r"^[a-zA-Z]+[0-9]*$",  # A word, or a reference such as TOP10.
    ]
)


def own_columns(cases: Cases, scenario: Scenario) -> pd.DataFrame:
    """These cases' rows of their file, in order of id and indexed by row number.

    A column of quantities becomes numbers, whatever its decimal mark or currency sign. Ids, codes,
    what the scenario reads as text, and numbers that can be read in two ways stay as typed.
    """
    # The file's first rows are judged too, so that a few cases get the types that all would.
    sample = np.arange(min(len(cases.cells), SAMPLE_ROWS))
    cells = cases.cells.take(np.concatenate([cases.positions, sample]))
    table = Table(cases.source, cells, scenario.input, usual_mark=None)
    texts = [column.name for column in cases.columns if column.kind in ("text", "key")]
    as_typed = set(map(name_key, [cases.id_column, *texts]))
    typed = cells.copy(deep=False)
    for name, column in cells.items():
        if column.dtype.kind == "O" and name_key(name) not in as_typed and not _names_a_code(name):
            with suppress(InputError):
                typed[name] = _as_numbers(table, name)
    return typed.iloc[: len(cases)]


def _names_a_code(name: str) -> bool:
    """As `customer_id`, `Card No.` and `merchantCode` do."""
    return bool(_LAST_WORD_OF_A_CODE.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _as_numbers(table: Table, name: str) -> pd.Series:
    """The column as it is, unless it holds quantities. Whole numbers without a blank are int64."""
    column = table.cells[name]
    if not all(map(is_numeral, _filled(column.tail(SAMPLE_ROWS)).to_pylist())):
        return column
    texts = _filled(column)
    if not len(texts) or pc.any(pc.match_substring_regex(texts, _NO_QUANTITY)).as_py():
        return column
    numbers = table.numbers(name)
    is_whole = pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))).as_py()
    is_exact = is_whole and (np.abs(numbers) < 2**53).all()
    return pd.Series(numbers.astype(np.int64) if is_exact else numbers, column.index)


def _filled(column: pd.Series) -> pa.Array:
    texts = trimmed_text(to_arrow(column))
    return texts.filter(pc.invert(pc.is_in(pc.ascii_lower(texts), pa.array(BLANKS, texts.type))))

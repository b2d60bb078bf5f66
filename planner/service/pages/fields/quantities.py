"""Money and time as people type them. Any other text is left for the scenario to read."""

import re

import pyarrow as pa

from planner.core.errors import InputError, quoted
from planner.core.formula import parse_number
from planner.files.parsing.cells import BadCellError
from planner.files.parsing.numbers import NumberReader, is_numeral
from planner.service.pages.fields.names import as_typed

_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_STRETCH = r"(\d[\d.,]*+) ?(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s) ?"


def plain_amount(text: str, label: str) -> str:
    """As a cell of a file is read. Only $ and £ settle that the comma of 1,500 groups thousands."""
    is_formula = re.search(r"[(:]|-$", text)
    if parse_number(text) is not None or is_formula or not is_numeral(text):
        return text
    reader = NumberReader("." if text.startswith(("$", "£")) else None, lambda: None)
    try:
        return as_typed("", float(reader.read(pa.array([text]))[0]))
    except BadCellError:
        raise InputError(
            f"“{label}”: {quoted(text)} can be read in two ways. Write it as in 1500 or 1.5."
        ) from None


def in_minutes(text: str, label: str) -> str:
    """From `2 hours`, `1h30` or `90 seconds`."""
    spelt = re.sub(r"(?<=\dh)\d\d$", r"\g<0>m", text.lower())
    if not re.fullmatch(f"(?:{_STRETCH})+", spelt):
        return plain_amount(text, label)
    seconds = 0.0
    for written, unit in re.findall(_STRETCH, spelt):
        if (count := parse_number(plain_amount(written, label))) is None:
            return text
        seconds += count * _SECONDS_IN[unit[0]]
    return as_typed("", round(seconds / 60, 9))

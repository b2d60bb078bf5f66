"""Numbers and yes/no flags as people write them."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Floats
from planner.core.errors import parameter, quoted
from planner.files.parsing.cells import BLANKS, BadCellError, map_distinct
from planner.files.parsing.units import CURRENCY, SHORT_DURATION, duration_minutes

SAMPLE_ROWS = 200

_WORDS = dict.fromkeys(["yes", "y", "true", "t"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "f"], 0.0
)
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?)\s*(?P<before>{CURRENCY}?)\s*(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?:[eE](?P<exponent>[+-]?[0-9]{1,4}))?"
    rf"\s*(?:(?P<percent>%)|(?P<after>{CURRENCY}))?(?P<last_sign>-?)"
)
_FULL_WIDTH = {code + 0xFEE0: code for code in b"0123456789.,+-%$"}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '") | _FULL_WIDTH
# Groups are of three digits, or in India of two before the last three.
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{group}' ])(?:[0-9]{{2,3}}(?P=gap))*[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, group in (".,", ",.")
}


class _Number(NamedTuple):
    readings: dict[str, float]
    """Its value under each decimal mark that it can have."""
    currency: str = ""
    second_currency: str = ""
    """The CAD of `$5 CAD`."""

    @property
    def is_ambiguous(self) -> bool:
        return len(self.readings) == 2 and self.readings["."] != self.readings[","]


@dataclass(frozen=True)
class NumberReader:
    """Reads a column of text. `1,234` and `1.234` need the setting, or other values, to decide."""

    setting: str | None
    mark_of_file: Callable[[], str | None]

    def read(self, texts: pa.Array) -> Floats:
        """The numbers, with NaN for a blank."""
        mark = proven_mark(texts[:SAMPLE_ROWS].to_pylist())
        if mark is None:
            marked = pc.or_(pc.match_substring(texts, "."), pc.match_substring(texts, ","))
            sample = texts.filter(marked)[:SAMPLE_ROWS].to_pylist()
            mark = proven_mark(sample) if sample else self.setting or "."
        if mark and self.setting in (None, mark) and (numbers := _cast(texts, mark)) is not None:
            return numbers
        encoded = texts.dictionary_encode()
        return self._read_by_shape(encoded.dictionary)[encoded.indices.to_numpy()]

    def _read_by_shape(self, texts: pa.Array) -> Floats:
        """Texts that differ only in digits other than 0 are read alike, so one of each is parsed.

        Where those are worth what their bare digits say, so are the rest.
        """
        shapes = pc.replace_substring_regex(texts, "[2-9]", "1").dictionary_encode()
        _, first, shape_of = np.unique(shapes.indices, return_index=True, return_inverse=True)
        mark, samples = self._parsed(texts.take(first).to_pylist())
        bare = _cast(pc.replace_substring_regex(texts, f"[^0-9{mark}]+", ""), mark)
        if bare is not None and np.array_equal(bare[first], np.abs(samples), equal_nan=True):
            return np.copysign(bare, samples[shape_of])
        return self._parsed(texts.to_pylist())[1]

    def _parsed(self, texts: list[str]) -> tuple[str, Floats]:
        """The decimal mark of some distinct texts, and their values."""
        numbers = {text: _parse(text) for text in texts if text.casefold() not in BLANKS}
        for text, number in numbers.items():
            if not number.readings:
                raise BadCellError(text, _why_no_number(text))
        _check_one_currency(numbers)
        mark = self._decimal_mark(numbers)
        values = (numbers[text].readings[mark] if text in numbers else math.nan for text in texts)
        return mark, np.fromiter(values, np.float64)

    def _decimal_mark(self, numbers: dict[str, _Number]) -> str:
        proofs = _proofs(numbers.items())
        if len(proofs) == 2:
            first, second = proofs.values()
            raise BadCellError(
                second,
                f"has another decimal mark than {quoted(first)} above it. Use one throughout.",
            )
        doubtful = [text for text, number in numbers.items() if number.is_ambiguous]
        if doubtful and self.setting and proofs and self.setting not in proofs:
            raise BadCellError(
                next(iter(proofs.values())),
                f"does not fit input.decimal, which is {quoted(self.setting)}. Change one of them.",
            )
        if proofs or not doubtful:
            return next(iter(proofs), ".")
        if self.setting:
            return self.setting
        # Other columns alone never make a number a thousand times larger: this one must look like
        # whole amounts too, by a currency or by values that have no mark at all.
        mark = self.mark_of_file()
        looks_whole = len(doubtful) < len(numbers) or numbers[doubtful[0]].currency
        if mark and (looks_whole or all(mark in text for text in doubtful)):
            return mark
        readings = numbers[doubtful[0]].readings
        raise BadCellError(
            doubtful[0],
            "is ambiguous. Name the decimal mark: "
            f"{parameter('overrides', {'input.decimal': '.'})} reads it as {readings['.']:g}, and "
            f"{parameter('overrides', {'input.decimal': ','})} as {readings[',']:g}.",
        )


def proven_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first value that can be read in only one way, if there is one."""
    for text in texts:
        if ("." in text or "," in text) and len(readings := _parse(text).readings) == 1:
            return next(iter(readings))
    return None


def are_numbers(texts: Iterable[str]) -> bool:
    return all(text.casefold() in BLANKS or _parse(text).readings for text in texts)


def is_numeral(text: str) -> bool:
    return text.casefold() not in _WORDS and bool(_parse(text).readings)


def _why_no_number(text: str) -> str:
    if SHORT_DURATION.fullmatch(text):
        return "could be hours and minutes, or minutes and seconds. Write it like 0:20:00, or 20."
    if unit := re.fullmatch(r"[^\w]*[0-9][0-9.,' ]*([^\W\d]\D{0,11})", text):
        return f"is not a number: {quoted(unit[1])} is no currency. Write it in full, like 1234.5."
    return "is not a number. Write it like 1234.5."


def read_flags(texts: pa.Array) -> Floats:
    """1 for yes, 0 for no and NaN for a blank."""
    return map_distinct(texts, lambda distinct: list(map(_flag, distinct)), np.float64)


def _flag(text: str) -> float:
    if text.casefold() in BLANKS:
        return math.nan
    values = set(_parse(text).readings.values()) if duration_minutes(text) is None else set()
    for flag in (0.0, 1.0):
        if flag in values:
            return flag
    raise BadCellError(text, "is neither yes nor no. Write 1 or 0, yes or no, or true or false.")


def _cast(texts: pa.Array, mark: str) -> Floats | None:
    """Arrow's exact parser, or None unless all are plain numbers with this decimal mark."""
    if mark == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    blank = pc.equal(texts, "")
    if pc.any(blank).as_py():
        texts = pc.if_else(blank, None, texts)
    try:
        return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _parse(text: str) -> _Number:
    if (word := _WORDS.get(text.casefold())) is not None:
        return _Number({".": word, ",": word})
    plain = text if text.isascii() else text.translate(_TYPOGRAPHY)
    if "(" in plain and plain.endswith(")"):  # An accountant's minus.
        plain = plain[:-1].replace("(", "-", 1).strip()
    parts = _NUMBER.fullmatch(plain)
    if not parts or len(sign := parts["sign"] + parts["inner_sign"] + parts["last_sign"]) > 1:
        minutes = duration_minutes(text)
        return _Number({} if minutes is None else {".": minutes, ",": minutes})
    exponent = int(parts["exponent"] or 0) - (2 if parts["percent"] else 0)
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts["digits"]):
            whole = digits[1].replace(digits["gap"], "") if digits["gap"] else digits[1]
            readings[mark] = float(f"{sign}{whole}.{digits['fraction'] or 0}e{exponent}")
    return _Number(readings, *filter(None, parts.group("before", "after")))


def _proofs(numbers: Iterable[tuple[str, _Number]]) -> dict[str, str]:
    """For each decimal mark, the first text that can have no other."""
    proofs: dict[str, str] = {}
    for text, number in numbers:
        if len(number.readings) == 1:
            proofs.setdefault(next(iter(number.readings)), text)
    return proofs


def _check_one_currency(numbers: dict[str, _Number]) -> None:
    for priced in (
        [(text, number.currency) for text, number in numbers.items() if number.currency],
        [(text, code) for text, number in numbers.items() if (code := number.second_currency)],
    ):
        for text, currency in priced:
            if currency != priced[0][1]:
                raise BadCellError(
                    text,
                    f"is in another currency than {quoted(priced[0][0])}. Convert them to one.",
                )

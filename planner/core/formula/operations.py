"""What formulas do to whole columns.

NaN is an unknown number. A truth is boolean where every case is known, and otherwise 0, 1 or NaN.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Values = NDArray[Any]
Comparison = Callable[[Any, Any], Any]


def is_equality(comparison: Comparison) -> bool:
    return bool(comparison(0, 0) and comparison(0, 1) == comparison(1, 0))


def negation(truth: Values) -> Values:
    return ~truth if truth.dtype == bool else 1 - truth


def conjunction(left: Values, right: Values) -> Values:
    """False where either is false, even if the other is unknown."""
    both = np.minimum(left, right)
    return both if both.dtype == bool else np.where(np.fmin(left, right) == 0, 0.0, both)


def disjunction(left: Values, right: Values) -> Values:
    """True where either is true, even if the other is unknown."""
    either = np.maximum(left, right)
    return either if either.dtype == bool else np.where(np.fmax(left, right) == 1, 1.0, either)


def choice(truth: Values, if_true: Values, if_false: Values) -> Values:
    chosen = np.where(truth, if_true, if_false)
    if truth.dtype == bool:
        return chosen
    return np.where(np.isnan(truth) & (if_true != if_false), np.nan, chosen)


def as_number(truth: Values) -> Values:
    return truth.astype(np.float64, copy=False)


def as_truth(flags: Values) -> Values:
    return _unless_unknown(flags != 0, flags)


def compare_numbers(comparison: Comparison, left: Values, right: Values) -> Values:
    return _unless_unknown(comparison(left, right), left, right)


def among_numbers(members: list[float], values: Values) -> Values:
    return _unless_unknown(np.isin(values, members), values)


def among_texts(members: list[str], column: pd.Categorical) -> Values:
    """In any letter case: a rule on 'crypto' must not miss a row that says 'Crypto'."""
    wanted = {member.lower() for member in members}
    codes = np.flatnonzero([text.lower() in wanted for text in column.categories.tolist()])
    # For a few codes, this kind compares with each in turn, ten times sooner than a look-up.
    return np.isin(column.codes, codes.astype(column.codes.dtype), kind="sort")


def order_text(comparison: Comparison, text: str, column: pd.Categorical) -> Values:
    """`column < text` and the like, in any letter case. A blank leaves it unknown."""
    bound = text.lower()
    truth = np.array([comparison(x.lower(), bound) for x in column.categories.tolist()], dtype=bool)
    if "" in column.categories:
        truth = np.where(column.categories == "", np.nan, truth)
    return truth[column.codes]


def same_text(left: pd.Categorical, right: pd.Categorical) -> Values:
    """Whether two columns agree, but for letter case and zeros that end a decimal."""
    spellings = left.categories.astype(str).append(right.categories.astype(str)).str.lower()
    trimmed = spellings.str.replace(r"^(-?\d+)(?:(\.\d*[1-9])|\.)0*$", r"\1\2", regex=True)
    of_left, of_right = np.split(pd.factorize(trimmed)[0], [len(left.categories)])
    return of_left[left.codes] == of_right[right.codes]


def lookup_key(key: object) -> str:
    """What the spellings of one key have in common: JPY and jpy, or 742, 0742 and 742.0."""
    text = unicodedata.normalize("NFC", str(key)).strip().lower()
    return re.sub(r"^(-?)0*([0-9]+?)(?:(\.[0-9]*[1-9])0*|\.0*)?$", r"\1\2\3", text)


def look_up(table: Mapping[str, float], keys: str | pd.Categorical) -> Values:
    """NaN for a key that the table lacks."""
    numbers = {lookup_key(key): number for key, number in table.items()}
    distinct = [keys] if isinstance(keys, str) else keys.categories.tolist()
    found = np.array([numbers.get(lookup_key(key), np.nan) for key in distinct], dtype=float)
    return found if isinstance(keys, str) else found[keys.codes]


def _unless_unknown(truth: Values, *operands: Values) -> Values:
    for operand in operands:
        if np.isnan(operand.min(initial=0.0)):
            truth = np.where(np.isnan(operand), np.nan, truth)
    return truth

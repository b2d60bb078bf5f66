"""Operations on numbers. They follow IEEE 754: 1 / 0 is infinite, and 0 / 0 is unknown.

PostgreSQL instead stops the whole query at an overflow, an underflow to zero or a value outside a
function's domain, so the SQL looks before it calculates. It and DuckDB also rank NaN above every
number, so NaN is turned into NULL wherever it can arise.
"""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from planner.core.formula.operation import Operation, Values, sql_number

# The logarithms of the largest double, and of the largest number that rounds to zero.
_OVERFLOWS, _UNDERFLOWS = "709.78271289338", "-745.1332191"
_LOG_SIZES = "LN(NULLIF(ABS({0}), 0))", "LN(NULLIF(ABS({1}), 0))"
_BY_ZERO = "WHEN {1} = 0 THEN NULLIF(SIGN({0}), 0) * :inf"


def _operation(
    on_columns: Callable[..., Any], quick: Callable[..., float], *sql: str, **dialects: str
) -> Operation:
    """Python raises an error where numpy gives an infinity or NaN, so numpy is then asked."""

    def on_case(*numbers: float) -> float:
        try:
            return quick(*numbers)
        except (ArithmeticError, ValueError):
            with np.errstate(all="ignore"):
                return float(on_columns(*numbers))

    return Operation(on_columns, on_case, sql, dialects)


def _by_unsigned_zero(divide: np.ufunc) -> Callable[[Values, Values], Values]:
    """Adding 0 turns -0 into 0, so that the sign of a zero, which SQL may drop, decides nothing."""
    return lambda left, right: divide(left, right + 0.0)


def _sum(on_columns: np.ufunc, on_case: Callable[[float, float], float], sign: str) -> Operation:
    plain = f"NULLIF({{0}} {sign} {{1}}, :nan)"
    guarded = (
        f"CASE WHEN CASE WHEN ABS({{0}}) > 1e290 AND ABS({{1}}) > 1e290 "
        f"AND SIGN({{0}}) = 0 {sign} SIGN({{1}}) THEN ABS({{0}} / 2 {sign} {{1}} / 2) END "
        f">= {2.0**1023} THEN SIGN({{0}}) * :inf ELSE {plain} END"
    )
    return Operation(on_columns, on_case, guarded, {"sqlite": plain, "duckdb": plain})


def _out_of_range(log_size: str, sign: str = "1") -> str:
    return (
        f"WHEN {log_size} > {_OVERFLOWS} THEN {sign} * :inf WHEN {log_size} < {_UNDERFLOWS} THEN 0"
    )


ADD, SUBTRACT = _sum(np.add, operator.add, "+"), _sum(np.subtract, operator.sub, "-")
NEGATE = Operation(np.negative, operator.neg, "-{0}")
ABS = Operation(np.abs, abs, "ABS({0})")
SIGN = Operation(np.sign, lambda x: math.copysign(1, x) if abs(x) > 0 else x, "SIGN({0})")
ASINH = Operation(np.arcsinh, math.asinh, "ASINH({0})")

_PRODUCT, _QUOTIENT = "NULLIF({0} * {1}, :nan)", "ELSE NULLIF({0} / {1}, :nan) END"
_OF_EITHER_SIGN = _out_of_range("{2}", "SIGN({0}) * SIGN({1})")
MULTIPLY = Operation(
    np.multiply,
    operator.mul,
    (" + ".join(_LOG_SIZES), f"CASE {_OF_EITHER_SIGN} ELSE {_PRODUCT} END"),
    {"sqlite": _PRODUCT, "duckdb": _PRODUCT},
)
DIVIDE = _operation(
    _by_unsigned_zero(np.divide),
    operator.truediv,
    f"NULLIF({' - '.join(_LOG_SIZES)}, :nan)",
    f"CASE {_BY_ZERO} {_OF_EITHER_SIGN} {_QUOTIENT}",
    **dict.fromkeys(("sqlite", "duckdb"), f"CASE {_BY_ZERO} {_QUOTIENT}"),
)

# C's fmod, which PostgreSQL lacks. `a - b * floor(a / b)` would round: it makes 1 % 0.1 zero. So
# the product is taken in halves, exactly (Dekker, 1971). A quotient above 1e15 is left unknown.
_FMOD = (
    # {2} is the whole quotient of the sizes, {3} the divisor, and {4} and {5} their upper halves.
    "CASE WHEN ABS({0}) < ABS({1}) THEN 0 WHEN ABS({1}) BETWEEN 1e-280 AND 1e280 THEN "
    "CASE WHEN ABS({0}) < ABS({1}) * 1e15 THEN FLOOR(ABS({0}) / ABS({1})) END END",
    "CASE WHEN {2} > 0 THEN ABS({1}) ELSE {2} END",
    "{2} * 134217729 - ({2} * 134217729 - {2})",
    "{3} * 134217729 - ({3} * 134217729 - {3})",
    "ABS({0}) - {2} * {3} - ({4} * {5} - {2} * {3} + {4} * ({3} - {5}) + ({2} - {4}) * {5} "
    "+ ({2} - {4}) * ({3} - {5}))",
    "SIGN({0}) * CASE WHEN {6} < 0 THEN {6} + {3} ELSE {6} END",
)
_SIGNS_DIFFER = "SIGN({7}) * SIGN({1}) < 0"
MODULO = _operation(
    np.mod, operator.mod, *_FMOD, f"CASE WHEN {_SIGNS_DIFFER} THEN {{7}} + {{1}} ELSE {{7}} END"
)
FLOOR_DIVIDE = _operation(
    _by_unsigned_zero(np.floor_divide),
    operator.floordiv,
    *_FMOD,
    f"CASE {_BY_ZERO} ELSE FLOOR(({{0}} - {{7}}) / {{1}} + 0.5) "
    f"- CASE WHEN {_SIGNS_DIFFER} THEN 1 ELSE 0 END END",
)
POWER = _operation(
    lambda base, exponent: np.power(base + 0.0, exponent),
    math.pow,
    # {2} is the logarithm of the result's size, and {3} its sign.
    "CASE WHEN ABS({1}) > 1e100 THEN SIGN({1}) * 1e100 WHEN ABS({1}) > 1e-100 THEN {1} END * "
    + _LOG_SIZES[0],
    "CASE WHEN {0} < 0 AND {1} - 2 * FLOOR(FLOOR({1}) / 2) = 1 THEN -1 ELSE 1 END",
    "CASE WHEN {1} = 0 OR {0} = 1 THEN 1 WHEN {0} = 0 AND {1} < 0 THEN :inf "
    "WHEN {0} < 0 AND {0} > -:inf AND {1} <> FLOOR({1}) THEN NULL "
    + _out_of_range("{2}", "{3}")
    + " ELSE {3} * POWER(ABS({0}), {1}) END",
)

EXP = _operation(np.exp, math.exp, f"CASE {_out_of_range('{0}')} ELSE EXP({{0}}) END")
LOG = _operation(np.log, math.log, "CASE WHEN {0} > 0 THEN LN({0}) WHEN {0} = 0 THEN -:inf END")
LOG1P = _operation(
    np.log1p,
    math.log1p,
    "1 + {0}",
    # The last factor undoes the rounding of 1 + x (Goldberg, 1991, theorem 4).
    "CASE WHEN {1} = 1 THEN {0} WHEN {1} = 0 THEN -:inf WHEN {1} > 1e15 THEN LN({1}) "
    "WHEN {1} > 0 THEN LN({1}) * ({0} / ({1} - 1)) END",
)
SQRT = _operation(np.sqrt, math.sqrt, "CASE WHEN {0} >= 0 THEN SQRT({0}) END")

# SQL's LEAST and GREATEST may skip a NULL, where an unknown must stay unknown.
MIN = Operation(
    np.minimum,
    lambda a, b: a if a <= b or a != a else b,
    "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
)
MAX = Operation(
    np.maximum,
    lambda a, b: a if a >= b or a != a else b,
    "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
)


def within(low: float, high: float, rounding: float) -> Operation:
    """Unknown outside the bounds. A value that rounding has carried past one is put back on it."""
    least, most = low - rounding, high + rounding
    bottom, top = sql_number(low), sql_number(high)
    return Operation(
        lambda x: np.where((x >= least) & (x <= most), x.clip(low, high), np.nan),
        lambda x: (low if x < low else high if x > high else x) if least <= x <= most else math.nan,
        f"CASE WHEN {{0}} NOT BETWEEN {sql_number(least)} AND {sql_number(most)} THEN NULL "
        f"WHEN {{0}} < {bottom} THEN {bottom} WHEN {{0}} > {top} THEN {top} ELSE {{0}} END",
    )


def interpolation(knots: Sequence[float], levels: Sequence[float]) -> Operation:
    """The line that joins `levels` at `knots`, and is flat beyond them."""
    pieces = [
        (x, y, (next_y - y) / (next_x - x), next_x)
        for (x, y), (next_x, next_y) in pairwise(zip(knots, levels, strict=True))
        if next_x > x
    ]
    ends = [end for *_, end in pieces]

    def on_case(x: float) -> float:
        if not knots[0] <= x < knots[-1]:
            return levels[0] if x < knots[0] else levels[-1] if x == x else x
        start, level, slope, _ = pieces[bisect_right(ends, x)]
        return slope * (x - start) + level

    arms = "".join(
        f"WHEN {{0}} < {end} THEN {slope} * ({{0}} - {start}) + {level} "
        for start, level, slope, end in (map(sql_number, piece) for piece in pieces)
    )
    first, last, low, high = map(sql_number, (knots[0], knots[-1], levels[0], levels[-1]))
    return Operation(
        lambda x: np.where(np.isnan(x), x, np.interp(x, knots, levels)),
        on_case,
        f"CAST(CASE WHEN {{0}} < {first} THEN {low} {arms}WHEN {{0}} >= {last} THEN {high} END "
        "AS DOUBLE PRECISION)",
    )


def entry_of(numbers: Sequence[float]) -> Operation:
    """The number at a position in a list."""
    padded = np.array([*numbers, math.nan])
    ends = (end for end in range(1, len(padded)) if padded[end] != padded[end - 1])
    arms = " ".join(f"WHEN {{0}} < {end} THEN {sql_number(padded[end - 1])}" for end in ends)
    return Operation(
        lambda at: padded[np.nan_to_num(at, nan=-1).astype(np.intp)],
        lambda at: numbers[int(at)] if at == at else at,
        f"CAST(CASE {arms} END AS DOUBLE PRECISION)",
    )

"""Operations on truths, which may be unknown. SQL's NULL already follows the same logic."""

import math

import numpy as np

from planner.core.formula.operation import Comparison, Operation, Values, sql_number


def _conjunction(left: Values, right: Values) -> Values:
    """False where either is false, even if the other is unknown."""
    both = np.minimum(left, right)
    return both if both.dtype == bool else np.where(np.fmin(left, right) == 0, 0.0, both)


def _disjunction(left: Values, right: Values) -> Values:
    """True where either is true, even if the other is unknown."""
    either = np.maximum(left, right)
    return either if either.dtype == bool else np.where(np.fmax(left, right) == 1, 1.0, either)


def _choice(truth: Values, if_true: Values, if_false: Values) -> Values:
    chosen = np.where(truth, if_true, if_false)
    if truth.dtype == bool:
        return chosen
    return np.where(np.isnan(truth) & (if_true != if_false), np.nan, chosen)


def _unless_unknown(truth: Values, *operands: Values) -> Values:
    for operand in operands:
        if np.isnan(operand.min(initial=0.0)):
            truth = np.where(np.isnan(operand), np.nan, truth)
    return truth


NOT = Operation(
    lambda truth: ~truth if truth.dtype == bool else 1 - truth, lambda truth: 1 - truth, "NOT {0}"
)
AND = Operation(_conjunction, lambda a, b: 0 if a == 0 or b == 0 else a * b, "{0} AND {1}")
OR = Operation(_disjunction, lambda a, b: 1 if a == 1 or b == 1 else a + b, "{0} OR {1}")
CHOICE = Operation(
    _choice,
    lambda truth, a, b: a if truth == 1 else b if truth == 0 or a == b else math.nan,
    "CASE WHEN {0} THEN {1} WHEN NOT {0} THEN {2} WHEN {1} = {2} THEN {1} END",
)
AS_NUMBER = Operation(
    lambda truth: truth.astype(np.float64, copy=False),
    float,
    "CAST(CAST({0} AS INTEGER) AS DOUBLE PRECISION)",
)
AS_TRUTH = Operation(
    lambda flags: _unless_unknown(flags != 0, flags), lambda x: x != 0 if x == x else x, "{0} <> 0"
)
IS_BLANK = Operation(np.isnan, math.isnan, "{0} IS NULL")


def compared(comparison: Comparison) -> Operation:
    test = comparison.test
    return Operation(
        lambda a, b: _unless_unknown(test(a, b), a, b),
        lambda a, b: test(a, b) if a == a and b == b else math.nan,
        f"{{0}} {comparison.sign} {{1}}",
    )


def among_numbers(members: list[float]) -> Operation:
    return Operation(
        lambda values: _unless_unknown(np.isin(values, members), values),
        lambda x: x in members if x == x else x,
        f"{{0}} IN ({', '.join(map(sql_number, members))})",
    )

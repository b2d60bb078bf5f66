"""A stand-in for a column, which records what numpy code does to it as a program.

So an exported rule runs the very arithmetic of the cost table and the calibration, and not a copy.
Such code may not branch on a value or index by one: `np.where` serves instead.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from planner.core.cases import Column
from planner.core.formula import arithmetic, logic
from planner.core.formula.operation import AT_LEAST, AT_MOST, EQUAL, LESS, MORE, Operation
from planner.core.formula.program import Lookup, Program, Step, in_pairs
from planner.core.formula.text import entry_by_key, look_up

_UFUNCS: dict[np.ufunc, Operation] = {
    # Recorded sums are of values whose range has been checked, so they cannot overflow.
    np.add: Operation(np.add, operator.add, "{0} + {1}"),
    np.subtract: Operation(np.subtract, operator.sub, "{0} - {1}"),
    np.multiply: arithmetic.MULTIPLY,
    np.divide: arithmetic.DIVIDE,
    np.negative: arithmetic.NEGATE,
    np.absolute: arithmetic.ABS,
    np.minimum: arithmetic.MIN,
    np.maximum: arithmetic.MAX,
    np.exp: arithmetic.EXP,
    np.log: arithmetic.LOG,
    np.sign: arithmetic.SIGN,
    np.arcsinh: arithmetic.ASINH,
    np.equal: logic.compared(EQUAL),
    np.less: logic.compared(LESS),
    np.less_equal: logic.compared(AT_MOST),
    np.greater: logic.compared(MORE),
    np.greater_equal: logic.compared(AT_LEAST),
    np.isnan: logic.IS_BLANK,
    np.invert: logic.NOT,
    np.bitwise_and: logic.AND,
    np.bitwise_or: logic.OR,
}
_NEUTRAL: dict[np.ufunc, float] = {np.add: 0, np.multiply: 1, np.bitwise_and: 1, np.bitwise_or: 0}
_NEUTRAL_ON_THE_RIGHT = _NEUTRAL | {np.subtract: 0, np.divide: 1}


class Term(NDArrayOperatorsMixin):
    """Like a constant, it has one entry that holds for whichever cases are picked."""

    def __init__(self, value: Any) -> None:
        """From a program, a number, a truth or another term."""
        value = value.program if isinstance(value, Term) else value
        if not isinstance(value, Step | Column):
            value = np.atleast_1d(value)
            value = value if value.dtype == bool else value.astype(float)
        self.program: Program = value

    @classmethod
    def of(
        cls,
        program: Program,
        read: Callable[[Column], "Term"],
        table: Callable[[str], Mapping[str, float]],
        holds_dates: Callable[[str], bool],
    ) -> "Term":
        """A formula's program, with all that its names stand for put in."""

        def settled(part: Program) -> Term:
            match part:
                case Column():
                    return read(part)
                case Step(seeks=(Lookup(name, str(key)),)):
                    return cls(look_up(table(name), key))
                case Step(seeks=(Lookup(name, Column() as key),)):
                    return apply(entry_by_key(table(name)), read(key))
                case Step(folds=True):
                    return settled(in_pairs(part))
                case Step(Operation(on_dates=Operation() as on_dates), arguments):
                    names = [each.name for each in arguments if isinstance(each, Column)]
                    if any(map(holds_dates, names)):
                        return apply(on_dates, *(read(Column(name, "time")) for name in names))
            if isinstance(part, Step):
                return apply(part.operation, *map(settled, part.arguments))
            return cls(part)

        return settled(program)

    @property
    def constant(self) -> float | None:
        return self.program.item() if isinstance(self.program, np.ndarray) else None

    def __len__(self) -> int:
        return 1

    def __getitem__(self, _: object) -> "Term":
        return self

    def __bool__(self) -> NoReturn:
        raise TypeError("code that is recorded cannot branch on a value")

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **_: Any) -> "Term":
        terms = list(map(Term, inputs))
        if ufunc in _NEUTRAL_ON_THE_RIGHT and terms[1].constant == _NEUTRAL_ON_THE_RIGHT[ufunc]:
            return terms[0]
        if ufunc in _NEUTRAL and terms[0].constant == _NEUTRAL[ufunc]:
            return terms[1]
        return apply(_UFUNCS[ufunc], *terms)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.where:
            return where(*arguments)
        if function is np.broadcast_to:
            return self
        if function is np.clip:
            values, low, high = arguments
            return np.minimum(np.maximum(values, low), high)
        if function is np.interp:
            return apply(arithmetic.interpolation(*arguments[1:]), arguments[0])
        return NotImplemented


def apply(operation: Operation, *arguments: Any) -> Term:
    """Where all the arguments are constants, the result is worked out at once."""
    programs = tuple(Term(argument).program for argument in arguments)
    if all(isinstance(program, np.ndarray) for program in programs):
        with np.errstate(all="ignore"):
            return Term(operation.on_columns(*programs))
    return Term(Step(operation, programs))


def where(truth: Any, if_true: Any, if_false: Any) -> Term:
    if (known := Term(truth).constant) in (0, 1):
        return Term(if_true if known else if_false)
    return apply(logic.CHOICE, truth, if_true, if_false)


def joined(join: Callable[[Any, Any], Any], terms: Iterable[Any], empty: Any) -> Any:
    """Like `reduce`, as a balanced tree."""
    if len(parts := list(terms)) < 2:
        return Term(parts[0] if parts else empty)
    half = len(parts) // 2
    return join(joined(join, parts[:half], empty), joined(join, parts[half:], empty))

"""From a syntax tree to a program of array operations. Whatever is not listed here is refused."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeGuard

import numpy as np

from planner.core.cases import Column, Kind, as_dates, holds_dates
from planner.core.errors import InputError, quoted, suggest
from planner.core.formula import arithmetic, logic
from planner.core.formula.dates import compared_dates, compared_with_date, date_in, is_day
from planner.core.formula.operation import (
    AT_LEAST,
    AT_MOST,
    EQUAL,
    LESS,
    MORE,
    Comparison,
    Operation,
    Values,
)
from planner.core.formula.program import Lookup, Program, Step, TextTest
from planner.core.formula.syntax import MAX_LENGTH, parse
from planner.core.formula.text import SAME_TEXT, among_texts, look_up, ordered_text

Role = Literal["number", "flag"]
"""What a formula is asked for: an amount, or a condition."""


class _Function(NamedTuple):
    build: Callable[..., Program]
    arguments: range = range(1, 2)
    usage: str = "x"


_FUNCTIONS = {
    "min": _Function(lambda *x: _fold(arithmetic.MIN, x), range(2, MAX_LENGTH), "a, b, ..."),
    "max": _Function(lambda *x: _fold(arithmetic.MAX, x), range(2, MAX_LENGTH), "a, b, ..."),
    "blank": _Function(lambda x: _step(logic.AS_NUMBER, _step(logic.IS_BLANK, x))),
    "clip": _Function(
        lambda x, low, high: _step(arithmetic.MIN, _step(arithmetic.MAX, x, low), high),
        range(3, 4),
        "x, low, high",
    ),
    "abs": _Function(lambda x: _step(arithmetic.ABS, x)),
    "log": _Function(lambda x: _step(arithmetic.LOG, x)),
    "log1p": _Function(lambda x: _step(arithmetic.LOG1P, x)),
    "exp": _Function(lambda x: _step(arithmetic.EXP, x)),
    "sqrt": _Function(lambda x: _step(arithmetic.SQRT, x)),
}
_ARITHMETIC: dict[type[ast.AST], Operation] = {
    ast.Add: arithmetic.ADD,
    ast.Sub: arithmetic.SUBTRACT,
    ast.Mult: arithmetic.MULTIPLY,
    ast.Div: arithmetic.DIVIDE,
    ast.FloorDiv: arithmetic.FLOOR_DIVIDE,
    ast.Mod: arithmetic.MODULO,
    ast.Pow: arithmetic.POWER,
}
_COMPARISONS: dict[type[ast.AST], Comparison] = {
    ast.Eq: EQUAL,
    ast.Lt: LESS,
    ast.LtE: AT_MOST,
    ast.Gt: MORE,
    ast.GtE: AT_LEAST,
}
_NEGATED: dict[type[ast.AST], ast.cmpop] = {ast.NotEq: ast.Eq(), ast.NotIn: ast.In()}
# As in [1,000] or [1,500, 2,500], where [1,2] and [5411,5812] are plainly lists.
_SPLIT_IN_LIST = re.compile(r"[\[( ][1-9]\d{0,2},0\d\d\b|[\[(]\d{1,3},\d+, \d{1,3},\d")
_LARGEST_EXACT_INTEGER = 2**53
_THOUSANDS = "Write numbers with a decimal point and no thousands separator."


@lru_cache(maxsize=4096)
def compile_formula(text: str, role: Role, assumptions: frozenset[str]) -> Program:
    """`assumptions` are the names that are known to be numbers."""
    compiler = _Compiler(text, assumptions)
    return compiler.number(parse(text)) if role == "number" else compiler.truth(parse(text))


def _step(operation: Operation, *arguments: Program) -> Step:
    return Step(operation, arguments)


def _fold(operation: Operation, parts: Sequence[Program]) -> Program:
    return Step(operation, tuple(parts), folds=True)


@dataclass(frozen=True)
class _Compiler:
    text: str
    assumptions: frozenset[str]

    def number(self, node: ast.expr) -> Program:
        match node:
            case ast.Constant(float(value) | bool(value)):
                return np.array([float(value)])
            case ast.Name(name):
                return Column(name, "number")
            case ast.BinOp(left, op, right):
                return _step(_ARITHMETIC[type(op)], self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return _step(arithmetic.NEGATE, self.number(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.number(operand)
            case ast.IfExp(test, body, orelse):
                return _step(logic.CHOICE, self.truth(test), self.number(body), self.number(orelse))
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, arguments)
            case ast.Subscript(ast.Name(table), key):
                return self._lookup(table, key)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
                return _step(logic.AS_NUMBER, self.truth(node))
        raise _misplaced(node)

    def truth(self, node: ast.expr) -> Program:
        match node:
            case ast.Constant(bool(value)):
                return np.array([value])
            case ast.Name(name):
                return _step(logic.AS_TRUTH, Column(name, "flag"))
            case ast.Call(ast.Name(name)) if name.lower() == "blank":
                return _step(logic.AS_TRUTH, self.number(node))
            case ast.UnaryOp(ast.Not(), operand):
                return _step(logic.NOT, self.truth(operand))
            case ast.BoolOp(op, parts):
                join = logic.AND if isinstance(op, ast.And) else logic.OR
                return _fold(join, list(map(self.truth, parts)))
            case ast.IfExp(test, body, orelse):
                return _step(logic.CHOICE, *map(self.truth, (test, body, orelse)))
            case ast.Compare(first, signs, rest):
                sides = [first, *rest]
                if not all(isinstance(side, ast.Name) or _is_plain(side) for side in rest[:-1]):
                    raise InputError("Split the chain of comparisons in two, joined by 'and'.")
                return _fold(logic.AND, list(map(self._comparison, signs, pairwise(sides))))
        self.number(node)  # Whatever is wrong with it as a number is the more useful message.
        raise InputError("A number is not a condition. Compare it with something: amount > 100.")

    def _call(self, name: str, arguments: list[ast.expr]) -> Program:
        if not (function := _FUNCTIONS.get(name.lower())):
            raise InputError(f"There is no function {quoted(name)}. {suggest(name, _FUNCTIONS)}")
        if len(arguments) not in function.arguments:
            raise InputError(f"Write {name}({function.usage}). {_THOUSANDS}")
        programs = list(map(self.number, arguments))
        if name.lower() == "blank" and self._is_column(arguments[0]):
            if (column := arguments[0].id) in _lookup_keys(self.text):
                return _step(logic.AS_NUMBER, _among_texts([""], Column(column, "text")))
            programs = [Column(column, "number", or_dates=True)]
        if len(function.arguments) == 1:
            return function.build(*programs)
        is_limit = len(arguments) == 3 and name.lower() != "clip"
        digits = r"\d+" if is_limit else r"\d{3}"
        if len(arguments) > 2 and any(self._is_split(*two, digits) for two in pairwise(arguments)):
            raise InputError(_THOUSANDS)
        return function.build(*programs)

    def _is_column(self, node: ast.expr) -> TypeGuard[ast.Name]:
        return isinstance(node, ast.Name) and node.id not in self.assumptions

    def _lookup(self, table: str, key: ast.expr) -> Program:
        match key:
            case ast.Constant(str(text)):
                return _looked_up(table, text)
            case ast.Constant(float(number)):
                return _looked_up(table, repr(number))
            case ast.Name(name) if self._is_column(key):
                return _looked_up(table, Column(name, "text"))
        raise InputError(f"The key of a lookup is a column or 'quoted' text: {table}[currency].")

    def _is_split(self, left: ast.expr, right: ast.expr, digits: str) -> bool:
        """`min(amount, 1,500)` would silently be 1, and `min(score, 0,5)` would be 0."""
        match left, right:
            case ast.Constant(float(before)), ast.Constant(float(after)):
                pattern = rf"\b{int(before)},(?={digits}\b)0*{int(after)}\b"
                return bool(re.search(pattern, self.text))
        return False

    def _comparison(self, sign: ast.cmpop, sides: tuple[ast.expr, ast.expr]) -> Program:
        left, right = sides
        if type(sign) in _NEGATED:
            return _step(logic.NOT, self._comparison(_NEGATED[type(sign)], sides))
        if isinstance(sign, ast.In):
            return self._membership(left, right)
        compare = _COMPARISONS[type(sign)]
        if _is_text(right):
            return self._text_comparison(compare, left, right)
        if _is_text(left):
            return self._text_comparison(compare.mirrored, right, left)
        if self._is_column(left) and self._is_column(right):
            return _compared_columns(compare, left.id, right.id)
        if isinstance(sign, ast.Eq):
            return self._equality(left, right)
        return _step(logic.compared(compare), self.number(left), self.number(right))

    def _equality(self, left: ast.expr, right: ast.expr) -> Program:
        match left, right:
            case (ast.Constant(bool()), _) | (_, ast.Constant(bool())):
                sides = self.truth(left), self.truth(right)
            case _:
                _require_exact(left, right)
                sides = self.number(left), self.number(right)
        return _step(logic.compared(EQUAL), *sides)

    def _membership(self, left: ast.expr, right: ast.expr) -> Program:
        if not isinstance(right, ast.List | ast.Tuple | ast.Constant):
            raise InputError("After 'in' comes a list: channel in ['wire', 'crypto'].")
        members = [right] if isinstance(right, ast.Constant) else right.elts
        literals: list[Any] = [m.value for m in members if isinstance(m, ast.Constant)]
        kinds = set(map(type, literals)) if len(literals) == len(members) else None
        if kinds == {str}:
            return self._on_text(left, partial(_among_texts, literals))
        if kinds == {float}:
            _require_exact(*members)
            if _SPLIT_IN_LIST.search(self.text):
                raise InputError(f"{_THOUSANDS} Put a space after each comma between numbers.")
            return _step(logic.among_numbers(literals), self.number(left))
        if not _is_plain(left):
            raise InputError("Before 'in', put one name, or else list only numbers or only text.")
        tests = [self._comparison(ast.Eq(), (left, member)) for member in members]
        return _fold(logic.OR, tests or [np.array([False])])

    def _text_comparison(self, compare: Comparison, left: ast.expr, right: ast.expr) -> Program:
        if not (isinstance(right, ast.Constant) and isinstance(text := right.value, str)):
            if isinstance(left, ast.Constant) and isinstance(left.value, str):
                return self._text_comparison(compare.mirrored, right, left)
            raise InputError("Compare a choice between texts with one 'quoted' text.")
        return self._on_text(left, partial(_compared_with_text, compare, text))

    def _on_text(self, node: ast.expr, test: Callable[[str | Column], Program]) -> Program:
        """A test of text. For `a if c else b` it tests each branch, so no text is ever built."""
        match node:
            case ast.Constant(str(text)):
                return test(text)
            case ast.Name(name) if name not in self.assumptions:
                return test(Column(name, "text"))
            case ast.IfExp(condition, body, orelse):
                branches = self._on_text(body, test), self._on_text(orelse, test)
                return _step(logic.CHOICE, self.truth(condition), *branches)
        raise InputError("A number cannot be compared with text. Remove the quotes.")


def _among_texts(members: list[str], subject: str | Column) -> Program:
    if isinstance(subject, str):
        return np.array([subject.lower() in map(str.lower, members)])
    days = {member: date_in(member, ordered=False) for member in members}
    tests = [_compared_with_date(EQUAL, d, subject) for d in days.values() if d is not None]
    if texts := [member for member, day in days.items() if day is None]:
        seeks = tuple(TextTest(subject.name, text, ordered=False) for text in texts)
        tests.append(Step(among_texts(texts), (subject,), seeks=seeks))
    return _fold(logic.OR, tests)


def _compared_with_text(compare: Comparison, text: str, subject: str | Column) -> Program:
    if compare == EQUAL:
        return _among_texts([text], subject)
    date = date_in(text, ordered=True)
    if isinstance(subject, str):
        if date is not None and (other := date_in(subject, ordered=True)) is not None:
            return compared_dates(compare).on_columns(np.array([other]), np.array([date]))
        return np.array([compare.test(subject.lower(), text.lower())])
    if date is not None:
        return _compared_with_date(compare, date, subject)
    seeks = (TextTest(subject.name, text, ordered=True),)
    return Step(ordered_text(compare, text), (subject,), seeks=seeks)


def _compared_with_date(compare: Comparison, date: np.datetime64, subject: Column) -> Program:
    column = Column(subject.name, "date" if is_day(date) else "time")
    return _step(compared_with_date(compare, date), column)


def _compared_columns(compare: Comparison, left: str, right: str) -> Program:
    """As dates if they hold dates. Otherwise == compares text, and the others numbers."""
    usual = SAME_TEXT if compare == EQUAL else logic.compared(compare)
    on_dates = compared_dates(compare)

    def on_columns(a: Any, b: Any) -> Values:
        if holds_dates(a) or holds_dates(b):
            return on_dates.on_columns(as_dates(a, left), as_dates(b, right))
        return usual.on_columns(a, b)

    kind: Kind = "text" if compare == EQUAL else "number"
    columns = Column(left, kind, or_dates=True), Column(right, kind, or_dates=True)
    return _step(replace(usual, on_columns=on_columns, on_dates=on_dates), *columns)


def _looked_up(table: str, key: str | Column) -> Program:
    """Its other forms need the table's entries, which `Term.of` puts in."""
    numbers, seeks = Column(table, "lookup"), (Lookup(table, key),)
    function = partial(look_up, keys=key) if isinstance(key, str) else look_up
    arguments = (numbers,) if isinstance(key, str) else (numbers, key)
    return Step(Operation(function, function, sql=()), arguments, seeks=seeks)


@lru_cache(maxsize=64)
def _lookup_keys(text: str) -> frozenset[str]:
    """The columns that a formula puts in brackets. They are text, also to `blank`."""
    keys = (node.slice for node in ast.walk(parse(text)) if isinstance(node, ast.Subscript))
    return frozenset(key.id for key in keys if isinstance(key, ast.Name))


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_text(node.body) or _is_text(node.orelse)
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_plain(node: ast.expr) -> bool:
    """Whether it holds no comparison. One that is compiled twice must not, or work would double
    at every level of nesting."""
    return not any(isinstance(part, ast.Compare) for part in ast.walk(node))


def _require_exact(*nodes: ast.expr) -> None:
    for node in nodes:
        match node:
            case ast.Constant(float(value)) if value >= _LARGEST_EXACT_INTEGER:
                raise InputError("A number this long cannot be matched exactly. Put it in quotes.")


def _misplaced(node: ast.expr) -> InputError:
    match node:
        case ast.Constant(text):
            return InputError(
                f"The text {quoted(text)} can only be compared with something. "
                "For a column whose name has spaces, use `backticks`."
            )
        case ast.Tuple():
            return InputError(f"The formula has a stray comma or empty brackets. {_THOUSANDS}")
        case ast.List():
            return InputError("A list can only follow 'in'.")
    return InputError(
        "A formula may only use arithmetic, comparisons, and, or, not, in [...], a if c else b, "
        f"lookup[key] and the functions {', '.join(_FUNCTIONS)}."
    )

"""A condition on cases as a column, a comparison and a value, for those who write no formulas."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from planner.core.errors import InputError, quoted
from planner.core.formula import parse_number, quote_name
from planner.core.formula.syntax import parse
from planner.service.pages.fields.field import Field, Typed, chosen
from planner.service.pages.fields.names import as_typed
from planner.service.pages.fields.quantities import plain_amount

_COMPARISONS = {
    ">=": (ast.GtE, "is at least"),
    ">": (ast.Gt, "is above"),
    "<=": (ast.LtE, "is at most"),
    "<": (ast.Lt, "is below"),
    "==": (ast.Eq, "is"),
    "!=": (ast.NotEq, "is not"),
    "in": (ast.In, "is one of"),
    "not in": (ast.NotIn, "is none of"),
}
_SIGNS = {node: sign for sign, (node, _) in _COMPARISONS.items()}
_WORDS = {sign: words for sign, (_, words) in _COMPARISONS.items()}
_MOST_CLAUSES = 2


class Clause(NamedTuple):
    column: str = ""
    sign: str = ">="
    value: str = ""

    def formula(self) -> str:
        """What was typed becomes a number or quoted text, and never part of the formula."""
        if "`" in self.column:
            raise InputError(f"No condition can name the column {quoted(self.column)}. Rename it.")
        if not self.value:
            raise InputError(f"Type a value after “{self.column} {_WORDS[self.sign]}”.")
        if self.sign in ("in", "not in"):
            listed = filter(None, map(str.strip, self.value.split(",")))
            value = f"[{', '.join(map(_in_quotes, listed))}]"
        elif self.sign in ("==", "!=") or re.fullmatch(r"\d{4}-\d\d-\d\d", self.value):
            value = _in_quotes(self.value)
        elif parse_number(value := plain_amount(self.value, self.column)) is None:
            raise InputError(
                f"“{self.column} {_WORDS[self.sign]}” needs a number such as 1500.50, or a date "
                f"such as 2027-01-31. {quoted(value)} is neither."
            )
        return f"{quote_name(self.column)} {self.sign} {value}"


@dataclass(frozen=True)
class Condition:
    name: str
    label: str
    formula: str
    """Blank for every case."""
    columns: Sequence[str]

    @cached_property
    def clauses(self) -> list[list[Field]]:
        """Empty where they cannot say what the formula does. It is then shown as it was written."""
        if (found := _clauses(self.formula) if self.formula else []) is None:
            return []
        rows = enumerate(found + [Clause()] * (_MOST_CLAUSES - len(found)))
        return [self._fields(f"{self.name}.{at}", clause, at == 0) for at, clause in rows]

    @property
    def as_formula(self) -> Field:
        hint = "A formula. Empty it for every case."
        return Field(self.name, self.label, as_typed(self.name, self.formula), hint, optional=True)

    def is_changed(self, typed: Typed) -> bool:
        fields = [field for row in self.clauses for field in row] or [self.as_formula]
        return any(field.is_changed(typed) for field in fields)

    def read(self, typed: Typed) -> str | None:
        if not self.clauses:
            return self.as_formula.text(typed) or None
        clauses = (
            Clause(column.text(typed), chosen(sign, typed), value.text(typed))
            for column, sign, value in self.clauses
        )
        # The form hides all that follows a clause with no column.
        return " and ".join(map(Clause.formula, takewhile(attrgetter("column"), clauses))) or None

    def _fields(self, name: str, clause: Clause, is_first: bool) -> list[Field]:
        usable = {each: each for each in (*self.columns, clause.column) if each}
        columns = {"": "(every case)" if is_first else "(nothing more)"} | usable
        label = self.label if is_first else "And where"
        return [
            Field(f"{name}.column", label, clause.column, optional=True, choices=columns),
            Field(f"{name}.sign", "Comparison", clause.sign, choices=_WORDS),
            Field(f"{name}.value", "Value", clause.value, optional=True),
        ]


def _in_quotes(text: str) -> str:
    mark = '"' if "'" in text else "'"
    if mark in text:
        raise InputError(f"{text} has both kinds of quotation mark, which no condition can match.")
    return mark + text + mark


def _clauses(formula: str) -> list[Clause] | None:
    """None unless they would be written back as the very same formula."""
    tree = parse(formula)
    parts = tree.values if isinstance(tree, ast.BoolOp) else [tree]
    clauses = [clause for part in parts if (clause := _clause(part))]
    try:
        written = parse(" and ".join(clause.formula() for clause in clauses))
    except InputError:
        return None
    is_same = ast.dump(written) == ast.dump(tree)
    return clauses if is_same and len(clauses) <= _MOST_CLAUSES else None


def _clause(tree: ast.expr) -> Clause | None:
    match tree:
        case ast.Compare(ast.Name(column), [comparison], [value]):
            given = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
            shown = as_typed("", [each.value for each in given if isinstance(each, ast.Constant)])
            return Clause(column, _SIGNS[type(comparison)], shown)
    return None

"""A tape as one SQL query. sqlglot builds it, so names and text are quoted and never parsed.

The guards of `arithmetic.py` repeat their arguments, which would double the SQL at every level. So
repeated values get names, in a chain of common table expressions that each add some columns.
"""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from planner.core.formula.operation import Sql, sql_number
from planner.core.formula.tape import Tape
from planner.core.formula.text import SIGMAS

DIALECTS = ("postgres", "sqlite", "duckdb")
"""sqlglot writes many more, but translates only syntax. Engines differ in what it then means: in
infinity, overflow, trimming, the comparison of text and the zone of a time."""

_LARGEST_UNNAMED = 16
"""Nodes of an expression. SQLite's parser refuses deep nesting."""
_INFINITY = dict.fromkeys(("postgres", "duckdb"), "CAST('Infinity' AS DOUBLE PRECISION)")
_INFINITY["sqlite"] = "9e999"
_NULL = "CAST(NULL AS DOUBLE PRECISION)"
_SOURCE = "source"
_ODD_CAPITALS = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}\N{LATIN CAPITAL LETTER SHARP S}"
"""Those that are not the `upper` of their own `lower`."""


class Fragment(NamedTuple):
    expression: Any
    stage: int = 0
    """The last link of the chain that it reads. 0 is the table itself."""


class Query:
    def __init__(self, dialect: str, tape: Tape) -> None:
        self.dialect, self.tape = dialect, tape
        self._named: dict[Any, Fragment] = {}
        self._stages: dict[int, list[Any]] = {}
        self._letters = sorted(
            {letter for each, _ in tape.steps for text in each.texts for letter in text}
        )

    def column(self, name: str) -> Fragment:
        """With its table, or SQLite would take a missing column's name for text."""
        return self._name(Fragment(exp.column(name, _SOURCE, quoted=True)), even_if_plain=True)

    def composed(self, text: Fragment) -> Fragment:
        """With accents joined to the letters that the formulas use, as in a file that was read."""
        letters = {each for letter in self._letters for each in (letter, letter.upper())}
        pairs = {unicodedata.normalize("NFD", letter): letter for letter in sorted(letters)}
        return self._replaced(text, pairs)

    def results(self, columns: Sequence[Fragment]) -> list[Fragment]:
        values = [*(self._constant(each.item()) for each in self.tape.constants), *columns]
        for operation, arguments in self.tape.steps:
            sql = operation.dialects.get(self.dialect, operation.sql)
            values.append(self.apply(sql, *(values[at] for at in arguments), texts=operation.texts))
        return [values[at] for at in self.tape.results]

    def apply(self, sql: Sql, *arguments: Fragment, texts: Sequence[str] = ()) -> Fragment:
        steps, values = (sql,) if isinstance(sql, str) else sql, list(arguments)
        for step in steps:
            for at, value in enumerate(values):
                uses = "".join(steps).count(f"{{{at}}}")
                if uses > 1 or len(list(value.expression.walk())) > _LARGEST_UNNAMED:
                    values[at] = self._name(value)
            values.append(self._filled(step, values, texts))
        return values[-1]

    def select(self, outputs: Mapping[str, Fragment], table: Sequence[str]) -> str:
        """`table` is its name, after any catalog and schema."""
        parts = [exp.to_identifier(part, quoted=True) for part in reversed(table)]
        source: Any = exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))
        source = exp.alias_(source, _SOURCE, table=True, quoted=True)
        query = exp.select(
            *(exp.alias_(each.expression, name, quoted=True) for name, each in outputs.items())
        )
        for stage, columns in sorted(self._stages.items()):
            link = exp.select(*([exp.Star()] if stage > 1 else []), *columns).from_(source)
            # An OFFSET keeps these engines from putting each value back in place of its name.
            if self.dialect in ("postgres", "sqlite"):
                link = link.offset(0) if self.dialect == "postgres" else link.limit(-1).offset(0)
            source = exp.to_table(f"rule_step_{stage}")
            query = query.with_(source.name, as_=link, copy=False)
        return str(query.from_(source, copy=False).sql(self.dialect, pretty=True)) + ";\n"

    def _filled(self, step: str, values: list[Fragment], texts: Sequence[str]) -> Fragment:
        stages = [0]

        def fill(node: Any) -> Any:
            if isinstance(node, exp.Nullif) and node.expression.name == "nan":
                if self.dialect == "sqlite":  # It has no NaN.
                    return exp.paren(node.this.transform(fill))
            elif isinstance(node, exp.Lower) and isinstance(node.this, exp.Placeholder):
                lowered = self._lower(value_of(node.this.name))
                stages.append(lowered.stage)
                return lowered.expression.copy()
            elif isinstance(node, exp.Placeholder):
                value, stage = value_of(node.name)
                stages.append(stage)
                is_bound = isinstance(value, exp.Func | exp.Column | exp.Paren | exp.Literal)
                is_bound &= not isinstance(value, exp.Binary) and not value.name.startswith("-")
                return value.copy() if is_bound else exp.paren(value)
            return node

        def value_of(name: str) -> Fragment:
            if name in ("inf", "nan"):
                return Fragment(_parsed(self._special(name)))
            at = int(name[1:])
            return values[at] if name[0] == "a" else Fragment(exp.Literal.string(texts[at]))

        template = _parsed(step.format(*(f":a{at}" for at in range(len(values)))))
        return Fragment(template.transform(fill), max(stages))

    def _special(self, name: str) -> str:
        return "CAST('NaN' AS DOUBLE PRECISION)" if name == "nan" else _INFINITY[self.dialect]

    def _constant(self, value: float) -> Fragment:
        if isinstance(value, bool):
            return Fragment(exp.Boolean(this=value))
        if math.isnan(value):
            return Fragment(_parsed(_NULL))
        if math.isinf(value):
            return Fragment(_parsed("-" * (value < 0) + self._special("inf")))
        text = sql_number(value)
        is_double = self.dialect in ("sqlite", "duckdb")
        return Fragment(_parsed(text if is_double else f"CAST({text} AS DOUBLE PRECISION)"))

    def _lower(self, text: Fragment) -> Fragment:
        """SQLite lowers only ASCII, and no engine knows that a final sigma has its own form."""
        if isinstance(text.expression, exp.Literal):
            return Fragment(exp.Literal.string(text.expression.name.replace(*SIGMAS)))
        small = [letter for letter in self._letters if not letter.isascii()]
        pairs = {each.upper(): each for each in small if each.upper().lower() == each}
        pairs |= {big: big.lower() for big in _ODD_CAPITALS if big.lower()[-1] in small}
        if set(SIGMAS).intersection(small):
            pairs |= dict.fromkeys((SIGMAS[0].upper(), SIGMAS[0]), SIGMAS[1])
        replaced = self._replaced(text, pairs)
        return replaced._replace(expression=exp.Lower(this=replaced.expression.copy()))

    def _replaced(self, text: Fragment, pairs: Mapping[str, str]) -> Fragment:
        for old, new in pairs.items():
            if old != new:
                text = self.apply("REPLACE({0}, :t0, :t1)", text, texts=(old, new))
        return text

    def _name(self, value: Fragment, even_if_plain: bool = False) -> Fragment:
        expression, stage = value
        is_plain = isinstance(expression, exp.Column) or not expression.find(exp.Column)
        if is_plain and not even_if_plain:
            return value
        if (key := expression.sql()) not in self._named:
            name = f"v{len(self._named) + 1}"
            self._stages.setdefault(stage + 1, []).append(exp.alias_(expression, name))
            self._named[key] = Fragment(exp.column(name), stage + 1)
        return self._named[key]


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> Any:
    return sqlglot.parse_one(sql, read="postgres")

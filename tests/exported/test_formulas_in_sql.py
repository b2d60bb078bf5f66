"""A formula gives the same on a column, on one case and in each database."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest

from planner.core.formula import Formula
from planner.core.formula.sql import Query
from planner.core.formula.tape import Tape
from planner.core.formula.term import Term

USUAL = [None, 0.0, 1.0, -1.0, 2.0, -7.0, 3.0, 0.1, -0.3, 0.5, 1234.56]
EXTREME = [1e308, -1e308, 1e-200, 1e200, 5e-324, 710.0, -746.0]
TEXTS = ["", "wire", "WIRE", "O'Brien", 'a"b', "a\\", "%_", "{0}", ":t0", "'; --", "Zoo", "São"]
TEXTS += ["SÃO", "ΟΔΟΣ", "οδος", "İl", "STRAẞE", "straße", "742", "0742", "742.0", "-07.50", "7."]
TABLE = {"wire": 2.0, "o'brien": 0.1, "são": 3.0, "742": 5.0, "-7.5": 6.0, "7": 7.0}
TIMES = [None, "2027-01-31", "2027-01-31T12:00", "2027-02-01T00:00:01", "1969-12-31T23:00"]


def literal(text):
    return f'"{text}"' if "'" in text else f"'{text}'"


def check(engine, formulas, rows):
    tape = Tape(
        [
            Term.of(
                Formula(text).program("number", frozenset()),
                Term,
                lambda _: TABLE,
                lambda name: name in ("d", "e"),
            ).program
            for text in formulas
        ]
    )

    def column(of):
        cells = [row[of.name] for row in rows]
        if of.kind == "lookup":
            return TABLE
        if of.name in ("d", "e"):
            return np.array(cells, "datetime64[s]")
        return pd.Categorical(cells) if of.kind == "text" else np.array(cells, dtype=float)

    def stored(name, cell):
        is_time = name in ("d", "e") and cell
        return float(np.datetime64(cell, "s").astype(int)) if is_time else cell

    def read(of):
        return TABLE if of.kind == "lookup" else column(of)

    wanted = [
        np.broadcast_to(Formula(text).evaluate("number", read), len(rows)) for text in formulas
    ]
    cells = [{"id": at} | {k: stored(k, v) for k, v in row.items()} for at, row in enumerate(rows)]
    engine.load(cells)
    query = Query(engine.dialect, tape)
    results = query.results([query.column(each.name) for each in tape.columns])
    outputs = {"id": query.column("id")} | {f"f{at}": each for at, each in enumerate(results)}
    in_sql = engine.run(query.select(outputs, ["cases"]))
    for at, row in enumerate(cells):
        alone = tape.on_case(
            [math.nan if row[c.name] is None else row[c.name] for c in tape.columns]
        )
        for text, values, one, sql in zip(formulas, wanted, alone, in_sql[at], strict=True):
            if math.isnan(values[at]):
                assert math.isnan(one) and sql is None, (text, rows[at], one, sql)
            else:
                same = (each is not None and math.isclose(each, values[at]) for each in (one, sql))
                assert all(same), (text, rows[at], values[at], one, sql)


def pairs(values, names):
    return [dict(zip(names, two, strict=True)) for two in itertools.product(values, repeat=2)]


def test_arithmetic_at_its_edges(engine):
    formulas = [f"a {sign} b" for sign in ("+", "-", "*", "/", "**", "<", "!= +")]
    formulas += [f"{name}(a)" for name in ("log", "log1p", "exp", "sqrt", "abs", "blank")]
    formulas += [f"a / 0 {sign} b" for sign in ("+", "*", "/")] + ["a / 0 - b / 0", "1 / -a"]
    formulas += ["min(a, b)", "max(a, b)", "clip(a, b, 2)", "a ** (b / 0)", "a * 1e-300"]
    formulas += ["1e308 + a", "1e-300 / a", "0 ** a", "(0 - 2) ** a", "a ** 1e300", "- -a"]
    check(engine, formulas, pairs(USUAL + EXTREME, "ab"))


def test_whole_division_rounds_as_python_does(engine):
    formulas = ["a // b", "a % b", "a % 0.1", "a // 0.1", "a % 0", "a // 0", "a % (b / 0)"]
    check(engine, formulas, pairs([*USUAL, 1e9 + 0.01, -1e12], "ab"))


def test_text_in_any_letter_case_and_with_any_quotes(engine):
    formulas = [f"s {sign} {literal(text)}" for text in TEXTS[::2] for sign in ("==", "<")]
    formulas += [f"s == {literal(text)}" for text in TEXTS[1::2]]
    rows = [{"s": s, "t": t} for s, t in zip(TEXTS * 2, TEXTS + TEXTS[1:] + TEXTS[:1], strict=True)]
    check(engine, [*formulas, "rate[s]", "rate['WIRE'] * rate[t]", "s == t"], rows)


def test_dates(engine):
    formulas = ["d == e", "d < e", "d >= e", "blank(d)", "d > '2027-01-31 11:00'"]
    check(engine, [*formulas, "d != '2027-01-31 12:00'"], pairs(TIMES, "de"))


def number(draw, depth):
    if not depth:
        return draw.choice(["a", "b", "a", "b", "0", "2", "0.1", "-3", "rate[s]"])
    x, y = (number(draw, draw.randrange(depth)) for _ in "xy")
    return draw.choice(
        [
            *(f"({x} {sign} {y})" for sign in "+-*/"),
            f"({x} ** {draw.choice(['a', '2', '-1'])})",
            f"(clip({x}, -99, 99) {draw.choice(['%', '//'])} {draw.choice(['b', '3', '-2'])})",
            f"{draw.choice(['log', 'exp', 'sqrt', 'abs', '-'])}({x})",
            f"{draw.choice(['min', 'max'])}({x}, {y}, 1)",
            f"({x} if {truth(draw, depth - 1)} else {y})",
            f"({truth(draw, depth - 1)})",
        ]
    )


def truth(draw, depth):
    if not depth:
        return draw.choice(
            ["a > b", "a in [1, 2]", "blank(b)", f"s == {literal(draw.choice(TEXTS))}"]
        )
    x, y = truth(draw, depth - 1), truth(draw, depth - 1)
    return draw.choice([f"({x} and {y})", f"({x} or not {y})", f"{number(draw, depth)} <= a"])


@pytest.mark.parametrize("seed", range(2))
def test_random_formulas(engine, seed):
    draw = random.Random(seed)
    rows = [row | {"s": draw.choice(TEXTS)} for row in draw.sample(pairs(USUAL, "ab"), 60)]
    check(engine, [number(draw, 3) for _ in range(25)], rows)

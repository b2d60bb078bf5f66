import math
import pickle
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.cases import Column
from planner.core.errors import InputError
from planner.core.formula import Formula, quote_name
from planner.core.formula.syntax import MAX_DEPTH, MAX_LENGTH

NAN = math.nan
NUMBERS = {
    "amount": [10, 200, NAN],
    "vip": [1, 0, 0],
    "Claim Amount": [1, 2, 3],
    "class": [4, 5, 6],
    "µ": [7, 8, 9],
}
TEXTS = {
    "channel": ["wire", "card", ""],
    "amount": ["10", "200", ""],
    "other": ["10.00", "20", ""],
    "date": ["2027-01-04", "2027-01-05", ""],
    "note": ["5% `x`", "a\\b", "it's"],
}


def read(column):
    if column.kind == "date":
        return np.array(TEXTS["date"], dtype="datetime64[D]")
    if column.kind == "text":
        return pd.Categorical(TEXTS.get(column.name, ["a", "b", ""]))
    return np.array(NUMBERS.get(column.name, [0, 1, NAN]), dtype=float)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5%", 0.05),
        ("7 %", 0.07),
        ("1e3", 1000),
        ("010", 10),
        ("1_000", 1000),
        ("200 * 5% - 1", 9),
        ("5% if true else 1", 0.05),
        ("7 % 4", 3),
        ("7%4", 3),
        ("7 // 2 + 2 ** 3", 11),
        ("-2 ** 2", -4),
        ("min(3, 1, 2) + MAX(1, 2) + clip(9, 0,100) + abs(-1)", 13),
        ("sqrt(9) + log(exp(2)) + log1p(0)", 5),
        ("(1 < 2) + (2 < 3)", 2),
        ("1 +\n 2", 3),
        ("9 ** 9 ** 9", math.inf),
    ],
)
def test_constants_mean_what_their_author_meant(text, expected):
    assert Formula(text).constant == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`Claim Amount` + class + µ", [12, 15, 18]),
        ("channel == 'Wire'", [1, 0, 0]),
        ("channel not in ['CARD', 'atm']", [1, 0, 1]),
        ("amount > 100", [0, 1, NAN]),
        ("amount != 10", [0, 1, NAN]),
        ("not amount > 100", [1, 0, NAN]),
        ("5 < amount <= 10", [1, 0, NAN]),
        ("amount in [10, 11]", [1, 0, NAN]),
        ("amount not in (-1, 200)", [1, 0, NAN]),
        ("min(amount, 50)", [10, 50, NAN]),
        ("vip and amount > 5", [1, 0, 0]),
        ("amount > 5 AND vip", [1, 0, 0]),
        ("not vip or amount > 50", [0, 1, 1]),
        ("vip or amount > 500", [1, 0, NAN]),
        ("vip == true", [1, 0, 0]),
        ("amount if vip else 1", [10, 1, 1]),
        ("1 if amount > 50 else 2", [2, 1, NAN]),
        ("3 if amount > 50 else 3", [3, 3, 3]),
        ("0 if amount == '' else amount", [10, 200, 0]),
        ("0 if blank(amount) else amount", [10, 200, 0]),
        ("not blank(amount) and amount > 50", [0, 1, 0]),
        ("channel == 'wire'", [1, 0, 0]),
        ("'wire' != channel", [0, 1, 1]),
        ("channel in ['wire', 'crypto']", [1, 0, 0]),
        ("channel in ('card')", [0, 1, 0]),
        ("channel in []", [0]),
        ("""note in ['5% `x`', 'a\\b', "it's"]""", [1, 1, 1]),
        ("date >= '2027-01-05'", [0, 1, NAN]),
        ("'2027-01-05' > date", [1, 0, NAN]),
        ("amount == other", [1, 0, 1]),
        ("('card' if vip else channel) == 'card'", [1, 1, 0]),
        ("'b' > ('a' if vip else 'c')", [1, 0, 0]),
    ],
)
def test_columns_and_blanks(text, expected):
    np.testing.assert_array_equal(Formula(text).evaluate("number", read), expected)


def test_context_decides_how_a_column_is_read():
    formula = Formula("vip and channel == 'wire' and amount > fee and tier == top and a == b")
    assert formula.columns("flag", ["fee", "top"]) == [
        Column("vip", "flag"),
        Column("channel", "text"),
        Column("amount", "number"),
        Column("tier", "number"),
        Column("a", "text", or_dates=True),
        Column("b", "text", or_dates=True),
    ]
    assert Formula("vip").columns("number") == [Column("vip", "number")]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("__import__('os')", "no function '__import__'"),
        ("amount.__class__", "no attributes"),
        ("open('x', 'w')", "no function"),
        ("min(*amount)", "Write min"),
        ("min(**amount)", "may only use"),
        ("(amount + 1)[0]", "may only use"),
        ("[x for x in amount]", "cannot be read"),
        ("lambda: 1", "cannot have ':'"),
        ("f'{amount}'", "cannot have|cannot be read"),
        ("sqr(2)", "Did you mean 'sqrt'"),
        ("a = 1", "Compare with =="),
        ("a & b", "Write 'and'"),
        ("2 ^ 3", r"Write \*\*"),
        ("$5", "plain number"),
        ("1,500", "thousands"),
        ("min(amount, 1,500)", "thousands"),
        ("Claim Amount", "backticks"),
        ("'wire'", "only be compared"),
        ("amount + 1 == 'x'", "cannot be compared with text"),
        ("'x' in channel", "comes a list"),
        ("1 and vip", "not a condition"),
        ("id == 1234567890123456789", "in quotes"),
        ("1e999", "too large"),
        (" ", "empty"),
        ("1\0", "cannot have"),
        pytest.param("1" * (MAX_LENGTH + 1), "characters", id="long"),
        pytest.param("1" + "+1" * (MAX_DEPTH + 1), "deep", id="deep"),
        pytest.param("1" + "+1" * 9000, "deep", id="deeper than Python"),
        pytest.param("-" * 19_000 + "1", "deep", id="signs"),
        pytest.param("(" * 5000 + "1" + ")" * 5000, "brackets", id="brackets"),
        pytest.param("(1 < " * 40 + "a" + " < 2)" * 40, "Split", id="doubling chain"),
        pytest.param("(" * 40 + "a" + " in [b, c])" * 40, "one name", id="doubling list"),
    ],
)
def test_refusals_say_what_to_do(text, advice):
    with pytest.raises(InputError, match=advice):
        Formula(text)


@pytest.mark.slow
def test_the_deepest_and_widest_formula_runs():
    levels = MAX_DEPTH - 2
    formula = Formula(("max(" + "1," * 90) * levels + "amount" + ")" * levels)
    np.testing.assert_array_equal(formula.evaluate("number", read), NUMBERS["amount"])


def test_a_formula_is_a_value():
    formula = Formula("amount + 1")
    assert {formula, pickle.loads(pickle.dumps(formula))} == {Formula("amount + 1")}
    assert formula.names == {"amount"}
    assert Formula(1) != Formula(True)


@pytest.mark.parametrize("name", ["amount", "Claim Amount", "IF", "3ds", "a.b", "größe"])
def test_any_name_can_be_written(name):
    assert Formula(quote_name(name)).names == {name}


def random_formula(random, depth):
    if depth == 0:
        return random.choice(["x", "(-y)", "2", "0.5"])
    shape = random.choice(
        [
            "({} + {} * {} - {})",
            "min({}, max({}, {}, 1), {})",
            "({} if {} + 0 != {} else {})",
            "({} if not {} < 1 and {} >= 0 else {})",
            "({} if {} > 0 or {} <= 1 else {})",
        ]
    )
    return shape.format(*(random_formula(random, random.randrange(depth)) for _ in range(4)))


def test_agrees_with_python_and_a_known_result_never_depends_on_a_blank():
    columns = {"x": np.array([2.0, -1, 0.5, NAN]), "y": np.array([-2.0, 3, 0, 1])}
    for text in (random_formula(Random(seed), 3) for seed in range(150)):
        results = Formula(text).evaluate("number", lambda column: columns[column.name])
        for x, y, result in zip(*columns.values(), np.broadcast_to(results, 4), strict=True):
            if not (math.isnan(x) and math.isnan(result)):
                for filled in [-7, 0.5, 9] if math.isnan(x) else [x]:
                    assert result == eval(text, {"x": filled, "y": y}), text


PIECES = (
    "amount vip channel 1 5% 0 1e3 'a' '' `a` ( ( ) ) [ ] , + - * ** / // % < == != in not and or "
    "if else min( clip( log( true ' ` . \\ é"
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_is_a_formula_or_bad_input(text):
    try:
        values = Formula(text).evaluate("number", read)
    except InputError as error:
        assert str(error)
    else:
        assert values.dtype == np.float64
        assert values.shape in [(1,), (3,)]

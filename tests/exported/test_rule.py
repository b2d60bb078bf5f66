"""An exported rule decides as the replayed policy does: in Python, and in each database."""

import json
import math
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.scope import Scope
from planner.core.timetable import Timetable
from planner.files.case_file import load_cases
from planner.live.dispatcher import Dispatcher
from planner.live.stream import Stream

STORED = Path(__file__).parents[1] / "data" / "rule_format_1"
SCENARIO = {
    "columns": {"date": "paid at", "id": "Order"},
    "timezone": "Europe/Paris",
    "assumptions": {"fee": 15},
    "lookups": {"rate": {"EUR": 1, "usd": 0.9}},
    "costs": {
        "miss": "amount * rate[currency] + fee",
        "review": "2 if weekday == 'sun' else 1",
        "false_alarm": "1 + (hour < 9)",
        "false_block": 30,
        "expiry": 3,
    },
    "auto_block": "not vip and due > `paid at`",
    "handling_minutes": "25 + log1p(amount)",
    "deadline": {"minutes": 120},
    "analysts": [
        {"name": "day", "shift": "08:00-16:00", "catch_rate": 0.9, "false_block_rate": 0.01},
        {"name": "wire", "shift": "14:00-22:00", "speed": 1.5, "handles": "channel == 'wire'"},
    ],
    "rules": [
        {"where": 'channel == "l\'été" and amount > 300', "review": "all"},
        {"where": "amount < 10", "review": "none"},
        {"where": "vip", "at_most": 1},
    ],
}
VARIANTS = {
    "stated": {"probability": "score"},
    "segments": {"calibration": {"by": "channel"}},
    "escalation": {
        "probability": "score",
        "analysts": [
            SCENARIO["analysts"][0] | {"escalates": {"to": "wire", "share": 0.3, "minutes": 10}},
            SCENARIO["analysts"][1],
        ],
        "rules": [*SCENARIO["rules"], {"where": "150 < amount < 200", "at_most": 0}],
    },
    "credit": {"lower_is_riskier": True, "columns": SCENARIO["columns"] | {"score": "points"}},
}


@cache
def history():
    """Eight days, across the night on which the clocks go forward."""
    draw, size = np.random.default_rng(0), 1200
    score = draw.beta(0.5, 2, size)
    time = pd.Timestamp("2027-03-24") + pd.to_timedelta(draw.integers(0, 8 * 86400, size), "s")
    return pd.DataFrame(
        {
            "Order": [f"o{n:04}" for n in range(size)],
            "paid at": time.strftime("%Y-%m-%dT%H:%M:%S") + draw.choice(["Z", "-05:30"], size),
            "due": (time + pd.to_timedelta(draw.integers(-1, 5, size), "D")).strftime("%Y-%m-%d"),
            "score": score,
            "points": -(np.exp(30 * score).round(2)),
            "Amount": draw.lognormal(4, 1.3, size).round(2),
            "currency": draw.choice(["eur", "USD"], size),
            "channel": draw.choice(["wire", "WIRE", "card", "L'ÉTÉ"], size),
            "vip": draw.random(size) < 0.3,
            "label": 1 * (draw.random(size) < np.where(score > 0.3, 0.7, 0.03)),
        }
    )


@cache
def exported(variant):
    return planner.rule(history(), SCENARIO | VARIANTS[variant]).rule


def cases_with_blanks():
    rows = history().drop(columns="label").head(150).to_dict("records")
    for at, name in enumerate([name for name in rows[0] if name != "Order"] * 5):
        rows[at][name] = None
    for row in rows[-20:]:
        row["paid at"] = row["paid at"][:19]  # Local times.
    rows[-1]["currency"], rows[-2]["Amount"] = "GBP", -50.0
    rows[-3] |= {"channel": " l'e\N{COMBINING ACUTE ACCENT}té ", "Amount": 400.0}
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_it_decides_as_the_policy_that_is_replayed(variant, tmp_path):
    (tmp_path / "rule.json").write_text(json.dumps(exported(variant).to_dict()))
    decided = planner.load_rule(tmp_path).decide(history())
    known = exported(variant)._definition
    cases = load_cases(history(), known.scenario).data
    stated = Scope(cases, known.scenario).probability()
    probability = known.calibrator.probability(cases) if known.calibrator else stated
    stream = Stream.of(cases, Timetable(known.scenario), probability)
    dispatcher, rows = Dispatcher(stream.timetable, known.prices), decided.set_index("Order")
    rows = rows.to_dict("index")
    for case in stream.arrivals(np.arange(len(stream))):
        answer, row = dispatcher.answer(case), rows[case.id]
        assert row["action"] == answer.action
        if row["reason"] == "worth_review":
            assert row["priority"] == -answer.place.order
    assert set(decided.reason) == {"required", "forbidden", "worth_review", "not_worth_review"}
    assert set(decided.action) == {"pass", "review", "block"}


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_mapping_a_table_and_sql_agree(engine, variant):
    rule, rows, name = exported(variant), cases_with_blanks(), "x'; DROP TABLE \"y"
    engine.load(rows, name)
    in_sql = engine.run(rule.sql(name, engine.dialect))
    table = rule.decide(pd.DataFrame(rows)).to_dict("records")
    assert len(in_sql) == len(rows)
    for row, of_table in zip(rows, table, strict=True):
        alone = rule.decide(row)
        priority = pytest.approx(alone.priority, rel=1e-9)
        assert of_table == {**alone, "Order": row["Order"], "priority": priority}
        assert in_sql[row["Order"]] == [alone.action, priority]


def test_sql_reads_columns_of_a_database_s_own_types(engine):
    rule, rows = exported("stated"), history().head(60).to_dict("records")
    types = {"paid at": "TIMESTAMP WITH TIME ZONE", "due": "DATE", "Amount": "NUMERIC(12, 2)"}
    engine.load(rows, **types, vip="BOOLEAN")
    in_sql = engine.run(rule.sql(dialect=engine.dialect))
    assert [in_sql[row["Order"]][0] for row in rows] == [rule.decide(row).action for row in rows]


HARMLESS = {"paid at": "2027-03-29 03:00", "due": "2027-04-01", "score": 0.0001, "Amount": 20}
HARMLESS |= {"currency": "EUR", "channel": "card", "vip": False}


@pytest.mark.parametrize(
    "fault",
    [{"score": None}, {"score": 1.5}, {"Amount": math.nan}, {"Amount": "n/a"}, {"currency": "?"}],
)
def test_a_case_that_cannot_be_costed_is_held_even_at_night(fault):
    assert exported("stated").decide(HARMLESS).action == "pass"
    decision = exported("stated").decide(HARMLESS | fault)
    assert dict(decision) == {"action": "review", "priority": 0, "reason": "incomplete"}


def test_a_held_case_always_has_a_priority():
    minutes = {"ana": 5, "bo": "5 + 0 * points"}
    team = [{"name": name, "minutes": 900, "handling_minutes": of} for name, of in minutes.items()]
    scenario = {"probability": "score", "costs": {"miss": 100}, "analysts": team}
    rule = planner.rule(history().head(20), scenario | {"columns": {"id": "Order"}}).rule
    assert rule.decide({"score": 0.9, "points": 1}).priority == pytest.approx(90 / 5)
    assert rule.decide({"score": 0.9, "points": None}).reason == "incomplete"


def test_a_required_case_is_held_whatever_else_is_blank():
    case = HARMLESS | {"channel": "l'été", "Amount": 301, "score": None, "paid at": None}
    assert exported("stated").decide(case).reason == "required"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({k: v for k, v in HARMLESS.items() if k != "Amount"}, "has no 'Amount'"),
        (HARMLESS | {"Amount": "lots"}, "'lots' is not a number"),
        (HARMLESS | {"paid at": "2027-03-29"}, "no time of day"),
    ],
)
def test_a_case_that_cannot_be_read_is_refused(case, message):
    with pytest.raises(planner.InputError, match=message):
        exported("stated").decide(case)


def test_a_table_keeps_its_index_and_a_rule_pickles():
    rows = history().iloc[[7, 3, 3]]
    decided = pickle.loads(pickle.dumps(exported("stated"))).decide(rows)
    assert decided.index.tolist() == [7, 3, 3]
    assert decided.Order.tolist() == ["o0007", "o0003", "o0003"]


def test_a_stored_rule_still_decides_as_it_did():
    decided = planner.load_rule(STORED).decide(STORED / "decided.csv")
    then = pd.read_csv(STORED / "decided.csv")
    pd.testing.assert_frame_equal(decided, then[decided.columns], check_dtype=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "per_minute": 0}, "has format 2.*Upgrade"),
        ({"per_review": [1]}, "damaged .per_review"),
        ({"per_minute": {}}, "lacks 'day'"),
        ({"calibration": None}, "lacks 'calibration'"),
        ({"scenario": {"costs": 3}}, "damaged"),
        ({"format_version": "x"}, "is no rule"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(change, message, tmp_path):
    data = json.loads((STORED / "rule.json").read_text()) | change
    (tmp_path / "rule.json").write_text(json.dumps(data))
    with pytest.raises(planner.InputError, match=message):
        planner.load_rule(tmp_path / "rule.json")

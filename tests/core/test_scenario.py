import datetime
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.cases import Column
from planner.core.errors import InputError
from planner.core.scenario import Analyst, Scenario, Sweep
from planner.core.scenario.draft import walk
from planner.files.scenario_file import load_scenario

EVERYTHING = {
    "name": "everything",
    "currency": "USD",
    "columns": {"id": "ref"},
    "probability": "score",
    "assumptions": {
        "fee": {"value": 15, "range": (10, 40), "owner": "finance", "effective": "2027-01-01"},
        "recovery": np.float32(0.5),
    },
    "costs": {"miss": "amount + fee", "effectiveness": "90%", "false_block": np.int64(20)},
    "auto_block": "online",
    "handling_minutes": 4,
    "capacity": {"cases": 400},
    "analysts": (
        {"name": "tier 1.5", "count": 2, "cases": {"Monday": 60}, "handles": "channel == 'wire'"},
        {"name": "tier 1", "minutes": 420, "days_off": [datetime.date(2027, 1, 11)]},
    ),
    "rules": [{"where": "amount > 9", "review": "all"}, {"name": "cap", "at_most": 5}],
    "thresholds": np.array([0.5, 0.7]),
    "backlog": {"days": 3},
    "bundle": {"by": "customer"},
    "audit": {"share": 0.02},
    "sensitivity": {"assumptions.fee": "10:40:4", "costs.review": [0, 1, 2]},
    "input": {"decimal": ","},
}
SCENARIO = load_scenario(EVERYTHING)


def problems(data, overrides=None):
    with pytest.raises(InputError) as error:
        load_scenario(data, overrides)
    return error.value.problems


def test_survives_json_and_pickle():
    assert load_scenario(json.loads(json.dumps(SCENARIO.resolved()))) == SCENARIO
    assert pickle.loads(pickle.dumps(SCENARIO)) == SCENARIO
    assert SCENARIO.resolved()["costs"]["false_block"] == 20
    assert SCENARIO.override({"name": "other"}).columns.model_fields_set == {"id"}


def test_short_forms():
    assert SCENARIO.sensitivity["assumptions.fee"] == Sweep(low=10, high=40, points=4)
    assert [rule.name for rule in SCENARIO.rules] == ["rule 1", "cap"]
    assert [analyst.names for analyst in SCENARIO.analysts] == [
        ("tier 1.5-1", "tier 1.5-2"),
        ("tier 1",),
    ]
    assert Analyst(name="a", count=0).names == ()
    assert load_scenario({"auto_block": False, "capacity": {}}) == Scenario()


def test_needs_every_column_but_no_assumption():
    assert SCENARIO.needs() == {
        Column("score", "number"): "probability",
        Column("online", "flag"): "auto_block",
        Column("amount", "number"): "costs.miss",
        Column("channel", "text"): "analysts.tier 1.5.handles",
        Column("customer", "key"): "bundle.by",
    }


@pytest.mark.parametrize(
    ("path", "before"),
    [
        ("assumptions.fee", 15),
        ("assumptions.fee.value", 15),
        ("costs.miss", None),
        ("costs.review", 0),
        ("costs.effectiveness", 0.9),
        ("capacity.minutes", None),
        ("capacity.cases.fri", 400),
        ("analysts.tier 1.5.count", 2),
        ("analysts.tier 1.5.cases.monday", 60),
        ("analysts.tier 1.5.cases.sun", 0),
        ("analysts.tier 1.count", 1),
        ("analysts.tier 1.speed", 1),
        ("rules.cap.at_most", 5),
    ],
)
def test_a_number_is_read_and_set_by_one_path(path, before):
    assert SCENARIO.number_at(path) == before
    after = 2 if before == 1 else 1
    assert SCENARIO.override({path: after}).number_at(path) == after
    assert SCENARIO.number_at(path) == before


def test_an_override_changes_nothing_else():
    changed = SCENARIO.override({"assumptions.fee": 99, "capacity.cases.fri": 1})
    assert changed.assumptions["fee"].range == (10, 40)
    assert changed.capacity.cases["thu"] == 400
    fee = dict(SCENARIO.assumptions["fee"])
    assert changed.override({"assumptions.fee": fee, "capacity.cases": 400}) == SCENARIO


def test_overrides_remove_add_and_replace():
    changed = SCENARIO.override(
        {"rules.rule 1": None, "audit": None, "analysts.temp": {"cases": 5}, "thresholds": 0.1}
    )
    assert [rule.name for rule in changed.rules] == ["cap"]
    assert (changed.audit, changed.analysts[2].name, changed.thresholds) == (None, "temp", (0.1,))
    assert len(SCENARIO.override({"analysts": [{"name": "only"}]}).analysts) == 1


@pytest.mark.parametrize(
    ("path", "value", "advice"),
    [
        ("cost.miss", 1, "Did you mean 'costs'"),
        ("costs.mis", None, "Did you mean 'miss'"),
        ("miss", 1, "as in costs.miss"),
        ("assumptions.feee", 1, "Did you mean 'fee'"),
        ("analysts.tier 2.count", 1, "Did you mean 'tier 1'"),
        ("analysts.tier 1.sped", 1, "Did you mean 'speed'"),
        ("rules.cup", None, "Did you mean 'cap'"),
        ("costs.miss", -1, "0 or more"),
        ("costs.miss", True, "not true or false"),
        ("costs.miss", float("nan"), "finite"),
        ("costs.miss", "1 / 0", "finite"),
        ("costs.miss", "amount * label", "uses the label"),
        ("bundle.by", "label", "uses the label"),
        ("costs.effectiveness", 90, "from 0 to 1"),
        ("costs.false_block", None, "needs costs.false_block"),
        ("handling_minutes", None, "needs handling_minutes"),
        ("auto_block", "amount + 1", "not a condition"),
        ("auto_block", "fee == 'x'", "cannot be compared with text"),
        ("capacity.cases", {"mondy": 1}, "Did you mean 'mon'"),
        ("capacity.minutes", "8:30", "several ways"),
        ("analysts.tier 1.count", 1.5, "whole number"),
        ("analysts.tier 1.count", 10**12, "the most is 1,000"),
        ("analysts.tier 1.speed", 0, "above 0"),
        ("analysts.tier 1.name", "tier 1.5-2", "2 analysts have this name"),
        ("analysts.tier 1.days_off", "2027-02-30", "no such date"),
        ("rules.cap.name", "rule 1", "2 rules have this name"),
        ("rules.cap.at_least", 6, "above at_most"),
        ("rules.cap.review", "all", "Give either"),
        ("rules.cap.at_most", None, "Give either"),
        ("assumptions.fee.range", [2, 1], "lower end first"),
        ("sensitivity.costs.miss", "1:2", "low:high:points"),
        ("input.encoding", "hex", "text encoding"),
    ],
)
def test_a_bad_setting_is_one_problem_with_its_remedy(path, value, advice):
    (problem,) = problems(SCENARIO, {path: value})
    assert advice in problem


def test_conflicts_are_listed_beside_other_problems():
    found = problems({"costs": {"mis": 1}, "auto_block": True, "capacity": {"minutes": 60}})
    assert [problem.split()[0] for problem in found] == [
        "costs.mis",
        "capacity.minutes:",
        "auto_block:",
    ]


def test_a_mapping_that_contains_itself_is_refused():
    data = {}
    data["costs"] = data
    assert "nested" in problems(data)[0]


PATHS = [path for path, _ in walk(SCENARIO.resolved())]
KEYS = st.sampled_from(sorted({path.rpartition(".")[2] for path in PATHS})) | st.integers(0, 1)
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.dates(), st.text(), KEYS),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=6,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.just(EVERYTHING) | st.dictionaries(st.sampled_from(list(EVERYTHING)), VALUES, max_size=2),
    st.dictionaries(st.sampled_from(PATHS) | st.text(max_size=5), VALUES, max_size=2),
)
def test_any_data_is_a_scenario_or_bad_input(data, overrides):
    try:
        scenario = load_scenario(data, overrides)
    except InputError as error:
        assert error.problems
    else:
        assert load_scenario(json.loads(json.dumps(scenario.resolved()))) == scenario

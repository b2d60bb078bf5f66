"""Lookups, bounds and overrides, from the scenario to the result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.arrays import is_share
from planner.core.errors import InputError
from planner.core.scope import Scope
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario
from planner.report.assumptions import assumptions

RATES = {"lookups.rate": {"USD": 1, "jpy": 0.0067}, "costs.miss": "amount * rate[currency]"}
FEE = {"value": 15, "unit": "USD", "source": "contract", "owner": "Ann", "effective": "2027-01-01"}


def miss(formula, table, keys):
    scenario = load_scenario({"lookups": {"rate": table}, "costs": {"miss": formula}})
    frame = pd.DataFrame({"case_id": list("abc")[: len(keys)], "score": 1, "key": keys})
    scope = Scope(load_cases(frame, scenario).data, scenario)
    return scope.number(scenario.costs.miss, "costs.miss").tolist()


def test_a_lookup_converts_yen_and_is_stored_with_the_run(fault):
    fault("currency-column")
    plan = planner.plan("cases.csv", "scenario.yaml", overrides=RATES)
    assert plan.queue["case_id"].tolist() == ["b"]
    assert plan.summary["expected_saving"] == 0.5 * 5000 - 2
    tables = next(iter(assumptions([planner.load_scenario(plan.summary["scenario"])]).values()))
    assert ["rate", "jpy", "0.0067"] in tables[1].rows
    plan.save("run")
    again = planner.replan("run", overrides={"lookups.rate.JPY": 1})
    assert again.queue["case_id"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("formula", "table", "keys", "expected"),
    [
        ("RATE[key]", {"usd": 1, "JPY": 2}, ["Jpy", "USD"], [2, 1]),
        ("rate[key]", {742: 1, 1.5: 2, 0: 3}, ["0742", "1.50", "0"], [1, 2, 3]),
        ("rate[key]", {"10": 1, "100": 2}, [100.0, 10.0], [2, 1]),
        ("rate[key] / rate['b'] + rate[1]", {"a": 6, "b": 2, 1: 1}, ["a"], [4]),
        ("9 if blank(key) else rate[key]", {"a": 1}, ["a", ""], [1, 9]),
        ("9 if blank(rate[key]) else rate[key]", {"a": 1}, ["a", "z", ""], [1, 9, 9]),
    ],
)
def test_keys_match_however_they_are_spelt(formula, table, keys, expected):
    assert miss(formula, table, keys) == expected


@pytest.mark.parametrize(
    ("formula", "table", "message"),
    [
        ("rate[key]", {"USD": 1}, r"row 1 .*lookups.rate has no key 'GBP'"),
        ("rates[key]", {"USD": 1}, "no lookup 'rates'. Did you mean 'rate'"),
        ("rate['EUR']", {"USD": 1}, "no key 'EUR'"),
        ("rate[key]", {"USD": 1, "usd": 2}, "the same key"),
        ("rate[key + 1]", {"USD": 1}, "a column or 'quoted' text"),
    ],
)
def test_a_faulty_lookup_stops(formula, table, message):
    with pytest.raises(InputError, match=message):
        miss(formula, table, ["USD", "GBP"])


def test_extends_and_set_change_one_key(tmp_path):
    Path(tmp_path, "base.yaml").write_text("lookups: {rate: {USD: 1, JPY: 2, 1.5: 3, MON: 4}}")
    child = {"extends": tmp_path / "base.yaml", "lookups": {"rate": {"jpy": 5, "usd": None}}}
    scenario = load_scenario(child, {"lookups.rate.1.50": 6, "lookups.rate.EUR": 7})
    assert scenario.lookups == {"rate": {"JPY": 5, "1.5": 6, "MON": 4, "EUR": 7}}
    assert scenario.number_at("lookups.rate.mon") == 4
    with pytest.raises(InputError, match="Did you mean 'rate'"):
        scenario.override({"lookups.rat.JPY": 1})


def test_rounding_error_is_allowed_for(fault):
    fault("just-over-one")
    plan = planner.plan("cases.csv", "scenario.yaml")
    assert (plan.queue["case_id"].tolist(), plan.summary["expected_saving"]) == (["a"], 98)
    assert miss("key - 0.9 - 0.1", {}, [1]) == [0]
    assert load_scenario({"audit": {"share": 1 + 2e-16}}).audit.share == 1
    assert is_share(np.array([-1e-17, np.nextafter(np.float32(1), 2)]))
    assert not is_share(np.array([-1e-9, 1e-9]))
    with pytest.raises(InputError, match="from 0 to 1"):
        planner.plan("cases.csv", "scenario.yaml", overrides={"probability": "score + 0.0001"})


@pytest.mark.parametrize(
    ("overrides", "source", "owner"),
    [
        ({"assumptions.fee": 40}, "overridden", None),
        ({"assumptions.fee.value": 40}, "overridden", None),
        ({"assumptions": {"fee": {"value": 40, "owner": "Bo"}}}, "overridden", "Bo"),
        ({"assumptions.fee.source": "quote", "assumptions.fee": 40}, "quote", None),
        ({"assumptions.fee": "15.0"}, "contract", "Ann"),
        ({"assumptions.fee.range": [1, 50]}, "contract", "Ann"),
    ],
)
def test_nobody_vouches_for_a_value_that_they_did_not_give(overrides, source, owner):
    data = {"assumptions": {"fee": FEE}}
    for scenario in load_scenario(data, overrides), load_scenario(data).override(overrides):
        fee = scenario.assumptions["fee"]
        assert (fee.source, fee.owner, fee.unit) == (source, owner, "USD")
        assert (fee.effective is None) == (fee.value == 40)


@pytest.mark.parametrize("path", ["capacity.cases", "capacity.cases.fri", "backlog.days"])
def test_a_percentage_is_no_quantity(path):
    with pytest.raises(InputError, match="without %"):
        load_scenario(None, {path: "80%"})


def test_a_sweep_turns_one_key_of_a_lookup(fault):
    fault("currency-column")
    vary = {"lookups.rate.JPY": "0.25:1:2"}
    runs = planner.sensitivity("cases.csv", "scenario.yaml", overrides=RATES, vary=vary)
    assert runs.tables["runs"]["expected_saving"].tolist() == [0.5 * 5000 - 2, 0.5 * 10000 - 2]


def test_only_a_share_is_swept_in_percent():
    sweeps = load_scenario({"sensitivity": {"costs.effectiveness": "50%:100%:3"}}).sensitivity
    assert sweeps["costs.effectiveness"].low == 0.5
    with pytest.raises(InputError, match=r"sensitivity\.capacity\.cases: .*without %"):
        load_scenario({"sensitivity": {"capacity.cases": "80%:120%:5"}})

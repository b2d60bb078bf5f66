import pandas as pd
import pytest

import planner
from planner.files.case_file import load_cases, load_stored

CASES = pd.DataFrame({"case_id": ["a", "b", "c"], "score": 0.5, "amount": [10_000, 5_000, 10]})


def scenario(miss="amount", **settings):
    return planner.load_scenario({"probability": "score", "costs": {"miss": miss}, **settings})


def test_yen_do_not_count_as_dollars(fault):
    fault("currency-column")
    with pytest.raises(planner.InputError, match=r"rate\[currency\].*input\.one_currency: true"):
        planner.plan("cases.csv", "scenario.yaml")
    rates = {"costs.miss": "amount * rate[currency]", "lookups.rate": {"USD": 1, "JPY": 0.0067}}
    for overrides, saving in ((rates, 2_498), ({"input.one_currency": True}, 4_998)):
        result = planner.plan("cases.csv", "scenario.yaml", overrides=overrides)
        assert result.summary["expected_saving"] == saving


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("unit", ["JPY", "usd", ""]),
        ("unit", ["€", "£", "€"]),
        ("unit", ["JPY", "USD", "BTC"]),
        ("Txn Currency Code", [392, 840, 840]),
        ("Währung", ["Yen", "Euro", "Euro"]),
    ],
)
def test_a_column_is_known_by_its_name_or_its_values(name, values):
    with pytest.raises(planner.InputError, match="several currencies"):
        load_cases(CASES.assign(**{name: values}), scenario())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("currency", ["USD", "usd ", "N/A"]),
        ("currency", ["EUR", "€", ""]),
        ("country", ["CHE", "USA", "DEU"]),
        ("is_foreign_currency", ["yes", "no", "no"]),
        ("amount_in_local_currency", [12, 50, 7]),
        ("currency_rate", [1, 2, 150]),
        ("recur", ["weekly", "monthly", "weekly"]),
    ],
)
def test_ordinary_columns_pass(name, values):
    assert load_cases(CASES.assign(**{name: values}), scenario()).data.warnings == ()


def test_it_stops_only_where_costs_would_mix_them():
    mixed = CASES.assign(currency=["JPY", "USD", "USD"])
    for miss in (100, "100 * score"):
        assert load_cases(mixed, scenario(miss)).data.warnings == ()
    ruled = scenario(rules=[{"where": "currency == 'JPY'", "review": "all"}])
    assert "several currencies" in load_cases(mixed, ruled).data.warnings[0]
    assert len(load_stored(mixed, scenario())) == 3


def test_new_cases_in_another_currency_stop(saved):
    run = saved(planner.plan(CASES[:2].assign(currency="USD"), scenario()))
    with pytest.raises(planner.InputError, match="several currencies"):
        planner.replan(run, cases=CASES[2:].assign(currency="JPY"))

import numpy as np
import pandas as pd
import pytest

from planner.core.errors import InputError
from planner.core.formula import Formula
from planner.core.scope import Scope
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario


@pytest.fixture
def scope(tmp_path):
    (tmp_path / "cases.csv").write_text(
        "case_id,score,amount\nd,0.1,\nc,0.2,\nb,0.3,-5\na,0.4,20\n"
    )
    (tmp_path / "card.yaml").write_text("assumptions: {fee: 2}\ncosts:\n  miss: amount + fee\n")
    scenario = load_scenario(tmp_path / "card.yaml")
    return Scope(load_cases(tmp_path / "cases.csv", scenario).data, scenario)


def test_a_constant_has_one_value_and_is_shared(scope):
    first = scope.number(Formula("fee * 3"), "costs.review")
    assert first.tolist() == [6]
    assert scope.number(Formula("fee * 3"), "costs.false_alarm") is first
    assert scope.condition(Formula(True), "auto_block").tolist() == [True]


def test_an_error_names_the_first_row_its_cell_the_formula_and_the_rest(scope):
    with pytest.raises(InputError) as error:
        scope.number(scope.scenario.costs.miss, "costs.miss")
    parts = ["cases.csv, row 2 (case 'd')", "card.yaml, line 3", "'amount' is blank", "2 more rows"]
    assert [part for part in parts if part not in str(error.value)] == []


def test_only_cases_that_need_a_value_must_have_one(scope):
    miss, only_a = scope.scenario.costs.miss, np.array([True, False, False, False])
    values = scope.number(miss, "costs.miss", low=1, where=only_a)
    assert values.tolist() == [22, 1, 1, 1]
    assert scope.number(miss, "costs.miss", low=1, where=np.array([False])) is values
    with pytest.raises(InputError, match=r"row 4 .* is -3 where 'amount' is -5, 'fee' is 2"):
        scope.number(miss, "costs.miss", low=1, where=np.roll(only_a, 1))


@pytest.mark.parametrize(("text", "high"), [("fee", 1), ("fee / 0", np.inf), ("log(-fee)", 1)])
def test_a_bad_constant_blames_the_scenario(scope, text, high):
    with pytest.raises(InputError, match=r"^probability = .*Correct the scenario"):
        scope.number(Formula(text), "probability", high=high)


def test_a_blank_is_never_silently_false(scope):
    with pytest.raises(InputError, match="'amount' is blank"):
        scope.condition(Formula("amount > 0"), "auto_block")
    assert not scope.condition(Formula("amount > 0 and fee > 5"), "auto_block").any()


def test_no_cases_give_no_values():
    scenario = load_scenario({"costs": {"miss": "amount"}, "auto_block": False})
    cases = load_cases(pd.DataFrame({"case_id": [], "score": [], "amount": []}), scenario).data
    assert Scope(cases, scenario).number(scenario.costs.miss, "costs.miss").shape == (0,)


def test_a_result_cannot_be_used_to_change_the_cases(scope):
    only_a = Scope(scope.cases.take(np.array([0])), scope.scenario)
    with pytest.raises(ValueError, match="read-only"):
        only_a.number(Formula("amount"), "costs.miss")[0] = 0

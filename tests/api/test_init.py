import pandas as pd
import pytest
from typer.testing import CliRunner

import planner
from planner import examples
from planner.cli import app

EXPORT = """\
Alerts export

Customer No;Alert Ref;Created At;Risk Score;Fraud Amount;Claim Amount (€);Est. minutes;Is Fraud
7;A-1;31.01.2027 08:00;910;100;1.200,50;12;yes
7;A-2;31.01.2027 09:00;35;0;-80,25;8;no
8;A-3;31.01.2027 09:30;420;0;n/a;;
"""


def test_an_unfamiliar_export_is_planned_as_drafted(tmp_path):
    (tmp_path / "export.csv").write_text(EXPORT, encoding="utf-8")
    result = planner.init(tmp_path / "export.csv")
    assert result.summary["roles"] == {
        "id": "Alert Ref",
        "date": "Created At",
        "score": "Risk Score",
        "label": "Is Fraud",
        "amount": "Claim Amount (€)",
        "minutes": "Est. minutes",
    }
    result.save(tmp_path / "draft", report=False)
    assert planner.plan(tmp_path / "export.csv", tmp_path / "draft").summary["reviews"] == 3


def test_standard_output_is_the_scenario(tmp_path):
    printed = CliRunner().invoke(app, ["init", str(examples.CARD_CASES)])
    (tmp_path / "s.yaml").write_text(printed.stdout, encoding="utf-8")
    assert planner.plan(examples.CARD_CASES, tmp_path / "s.yaml", gap=0.01).summary["reviews"] > 0


def test_every_invented_number_is_marked():
    summary = planner.init(examples.CARD_HISTORY).summary
    assert [item["setting"].partition(":")[0] for item in summary["replace"]] == [
        *("probability", "value", "review", "false_alarm", "effectiveness"),
        *("handling_minutes", "count", "minutes", "thresholds"),
    ]
    assert summary["plan_with"].endswith("--date 2027-01-10")
    assert summary["scenario"]["costs"]["miss"] == "amount + loss_per_case"


@pytest.mark.parametrize("name", ["null", "a: b #c", "{a}", 'it\'s "x"', "=1+1", "a\u2028b", "ß😀"])
def test_any_header_stays_text(name):
    frame = pd.DataFrame({name: ["x", "y"], "m": [0.5, 0.2], f"{name} amount": [5, 9]})
    scenario = planner.load_scenario(planner.init(frame).summary["scenario"])
    assert (scenario.columns.id, scenario.columns.score) == (name, "m")
    assert scenario.costs.miss.names == {f"{name} amount", "loss_per_case"}


def test_the_user_settles_what_cannot_be_guessed():
    frame = pd.DataFrame({"id": [1], "z": [7.0], "date": ["03/04/2027"], "loss_per_case": [0]})
    with pytest.raises(planner.InputError, match=r"--set columns\.score=NAME"):
        planner.init(frame)
    with pytest.raises(planner.InputError, match=r"input\.date_order"):
        planner.init(frame, overrides={"columns.score": "z"})
    settled = planner.init(frame, overrides={"columns.score": "z", "input.date_order": "day_first"})
    assert planner.plan(frame, settled.summary["scenario"]).summary["date"] == "2027-04-03"
    with pytest.raises(planner.InputError, match="Edit the draft"):
        planner.init(frame, overrides={"costs.miss": 1})


def test_the_customers_own_id_and_score_are_passed_over():
    names = ["customer_id", "credit_score", "order_id", "fraud_score"]
    frame = pd.DataFrame([[1, 700, 8, 0.5], [2, 650, 9, 0.2]], columns=names)
    assert planner.init(frame).summary["roles"] == {"score": "fraud_score", "id": "order_id"}


def test_a_blank_score_is_reported_and_no_other_column_stands_in():
    frame = pd.DataFrame({"id": [1, 2], "model_score": [0.4, None], "discount": [0.1, 0.2]})
    with pytest.raises(planner.InputError, match="row 1, column 'model_score': a blank"):
        planner.init(frame)

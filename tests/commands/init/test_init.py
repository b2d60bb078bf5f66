import shlex
from pathlib import Path

import numpy as np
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
    stated = {"probability": "score / 1000"}
    assert planner.plan(tmp_path / "export.csv", tmp_path / "draft", overrides=stated).reviews == 3


def test_standard_output_is_the_scenario(tmp_path):
    printed = CliRunner().invoke(app, ["init", str(examples.CARD_CASES)])
    (tmp_path / "s.yaml").write_text(printed.stdout, encoding="utf-8")
    assert planner.plan(examples.CARD_CASES, tmp_path / "s.yaml", gap=0.01).summary["reviews"] > 0


def test_every_invented_number_is_marked():
    summary = planner.init(examples.CARD_HISTORY).summary
    assert [item["setting"].partition(":")[0] for item in summary["replace"]] == [
        *("value", "review", "false_alarm", "effectiveness"),
        *("handling_minutes", "count", "minutes", "thresholds"),
    ]
    assert summary["plan_with"].endswith(f"--date 2027-01-10 --history {examples.CARD_HISTORY}")
    assert summary["scenario"]["costs"]["miss"] == "amount + loss_per_case"


@pytest.mark.parametrize("name", ["null", "a: b #c", "{a}", 'it\'s "x"', "=1+1", "a\u2028b", "ß😀"])
def test_any_header_stays_text(name):
    frame = pd.DataFrame({name: ["x", "y"], "m": [0.5, 0.2], f"{name} amount": [5, 9]})
    scenario = planner.load_scenario(planner.init(frame).summary["scenario"])
    assert (scenario.columns.id, scenario.columns.score) == (name, "m")
    assert scenario.costs.miss.names == {f"{name} amount", "loss_per_case"}


def test_the_user_settles_what_cannot_be_guessed():
    frame = pd.DataFrame({"id": [1], "z": [7.0], "date": ["03/04/2027"], "loss_per_case": [0]})
    with pytest.raises(planner.InputError, match=r"overrides=\{'columns\.score': 'NAME'\}"):
        planner.init(frame)
    with pytest.raises(planner.InputError, match=r"input\.date_order"):
        planner.init(frame, overrides={"columns.score": "z"})
    settled = planner.init(frame, overrides={"columns.score": "z", "input.date_order": "day_first"})
    planned = planner.plan(frame, settled.scenario, overrides={"probability": 0.5})
    assert planned.summary["date"] == "2027-04-03"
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


def test_days_amounts_and_labels_are_found_in_another_language(fault):
    fault("init-ignores-days")
    summary = planner.init("cases.csv").summary
    roles = {"id": "Pedido", "date": "Dia", "amount": "Valor", "score": "score", "label": "CBK"}
    assert summary["roles"] == roles
    assert summary["scenario"]["labels"] == {
        "positive": ["Sim"],
        "negative": ["Não"],
        "unknown": [],
    }
    with pytest.raises(planner.InputError, match="several days"):
        planner.plan("cases.csv", summary["scenario"])


def test_values_alone_are_enough_and_the_rest_is_listed():
    frame = pd.DataFrame(
        {
            "a": [48213, 45190, 45377],
            "b": ["1961-02-03", "1990-12-01", "1985-06-30"],
            "c": ["11.05.2027", "13.05.2027", "13.05.2027"],
            "d": [34, 61, 28],
            "e": [12, 900, 80],
            "f": [0.1, 0.7, 0.2],
            "g": ["нет", "да", "нет"],
            "h": ["web", "shop", "web"],
        }
    )
    summary = planner.init(frame).summary
    assert summary["roles"] == {"id": "a", "date": "c", "amount": "e", "score": "f", "label": "g"}
    assert summary["unused_columns"] == ["b", "d", "h"]
    assert "# Columns left unused: b, d, h.\n" in summary["draft"]


def test_words_that_it_cannot_tell_apart_are_left_to_the_user():
    frame = pd.DataFrame({"id": [1, 2], "score": 0.5, "target": ["approved", "declined"]})
    summary = planner.init(frame).summary
    labels = {"positive": [], "negative": [], "unknown": ["approved", "declined"]}
    assert summary["scenario"]["labels"] == labels
    assert summary["replace"][0]["setting"] == "unknown: [approved, declined]"


def test_of_two_nameless_flags_neither_is_the_label():
    frame = pd.DataFrame({"id": ["a", "b"], "score": 0.5, "vip": [0, 1], "abroad": [1, 0]})
    assert planner.init(frame).summary["unused_columns"] == ["vip", "abroad"]


def test_dates_that_read_two_ways_are_not_passed_over():
    frame = pd.DataFrame({"id": [1, 2], "score": 0.5, "Dia": ["03/04/2027", "04/04/2027"]})
    with pytest.raises(planner.InputError, match=r"input\.date_order"):
        planner.init(frame)


@pytest.mark.parametrize(
    ("name", "drafted"),
    [
        ("word-labels", "positive: [fraud]\n  negative: [ok]\n  unknown: [unkn]\n"),
        ("no-id", "id: row  # This numbers"),
        ("currency-column", "rate: {JPY: 1, USD: 1}  # REPLACE"),
        ("repeated-header", "date: Created"),
        ("footer", "unused: none."),
        ("just-over-one", "probability: score "),
    ],
)
def test_the_draft_runs_as_written(fault, name, drafted):
    fault(name)
    result = planner.init("cases.csv")
    assert drafted in result.summary["draft"]
    result.save("out", report=False)
    assert planner.plan("cases.csv", "out", overrides={"probability": 0.5}).reviews >= 2


@pytest.mark.parametrize("amount", ["amount", "amount_usd"])
def test_untidy_currencies_still_run(amount):
    frame = pd.DataFrame({"score": 0.5, amount: 100, "ccy": ["usd", "USD", "€", "N/A", ""]})
    scenario = planner.init(frame).summary["scenario"]
    assert scenario["input"]["one_currency"] == (amount == "amount_usd")
    assert planner.plan(frame, scenario).summary["reviews"] == 5


def test_a_falling_score_is_drafted_as_one():
    frame = pd.DataFrame({"id": ["risky", "safe"], "score": [0.1, 0.99]})
    scenario = planner.init(frame, overrides={"lower_is_riskier": True}).summary["scenario"]
    assert planner.plan(frame, scenario).tables["queue"]["id"].tolist() == ["risky"]


@pytest.mark.parametrize("console", ["ascii", "cp1252", "cp437", "utf-16", "utf-8"])
def test_the_printed_draft_reads_back_from_any_console(console, tmp_path):
    file = tmp_path / "données.csv"
    file.write_text(
        "Номер,score,сумма é,結果,😀\nx,0.9,50,Sim,1\ny,0.1,9,Não,7\n", encoding="utf-8"
    )
    printed = CliRunner(charset=console).invoke(app, ["init", str(file)])
    (tmp_path / "s.yaml").write_bytes(printed.stdout_bytes)
    scenario = planner.load_scenario(tmp_path / "s.yaml")
    assert scenario.resolved() == planner.init(file).summary["scenario"]
    assert (scenario.columns.label, scenario.labels.negative) == ("結果", ("Não",))


def portuguese_export(days, scale):
    random = np.random.default_rng(0)
    score = random.beta(1, 4, 600)
    times = pd.Timestamp("2027-01-13") + pd.to_timedelta(np.arange(600) * 143 * days, "s")
    columns = {
        "Hora": times.strftime("%H:%M:%S"),
        "Data": times.strftime("%d/%m/%Y"),
        "Valor": random.uniform(5, 900, 600).round(2),
        "Pontuação": (score * scale).round(3),
        "Estornado": np.where(random.random(600) < score, "Sim", "Não"),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("days", "scale", "dropped", "command", "probability"),
    [
        (4, 1, [], "plan", None),
        (4, 1000, [], "plan", None),
        (1, 1, [], "thresholds", None),
        (4, 1, ["Estornado"], "plan", "score"),
        (1, 1000, ["Estornado"], "feasibility", None),
    ],
)
def test_two_commands_give_an_answer(
    tmp_path, monkeypatch, days, scale, dropped, command, probability
):
    monkeypatch.chdir(tmp_path)
    export = portuguese_export(days, scale).drop(columns=dropped)
    export.to_csv("o meu.csv", sep=";", decimal=",", index=False)
    said = CliRunner().invoke(app, ["init", "o meu.csv", "-o", "my draft", "--no-report"]).stdout
    [words] = [shlex.split(line) for line in said.splitlines() if line.startswith("  planner ")]
    assert shlex.join(words) in Path("my draft/scenario.yaml").read_text(encoding="utf-8")
    draft = planner.load_scenario("my draft").resolved()
    assert (words[1], draft.get("probability")) == (command, probability)
    assert draft["columns"].items() >= {"id": "row", "date": "Data", "time": "Hora"}.items()
    answered = CliRunner().invoke(app, words[1:])
    assert answered.exit_code == 0
    assert answered.stdout.startswith(f"Only a trial, with {8 + bool(probability)} placeholders")


def test_a_placeholder_counts_until_it_is_changed_or_overridden(tmp_path):
    cases = pd.DataFrame({"id": [1, 2], "score": 0.5, "amount": 90, "ccy": ["EUR", "NOK"]})
    drafted = planner.init(cases)
    made_up = set(drafted.placeholders_left)
    assert len(made_up) == len(drafted.placeholders) == 10

    def settled(text, overrides=None):
        (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
        return made_up - set(planner.load_scenario(tmp_path / "s.yaml", overrides).placeholders)

    assert settled(drafted.draft) == set()
    assert settled(drafted.draft.replace("  review: 1 ", "  review: 3 ")) == {"costs.review"}
    assert settled(drafted.draft.replace("  costs.review: 1\n", "")) == {"costs.review"}
    assert settled(drafted.draft, {"lookups.rate.NOK": 0.1}) == {"lookups.rate"}
    same = {"costs.effectiveness": 1, "assumptions.loss_per_case": 15}
    assert settled(drafted.draft, same) == {
        "costs.effectiveness",
        "assumptions.loss_per_case.value",
    }

    planner.plan(cases, drafted.scenario, overrides=same).save(tmp_path / "run", report=False)
    revised = planner.replan(tmp_path / "run")
    assert len(revised.summary["placeholders_left"]) == 8
    assert "Only a trial, with 8 placeholders left." in revised._repr_html_()
    own = planner.plan(cases, drafted.scenario, overrides={"placeholders": None})
    assert own.page.answer.startswith("Review 2 of 2")


@pytest.mark.parametrize(
    ("side", "values"),
    [("Selbstbehalt Betrag", [300, 500, 300]), ("fee_amount", [2.5, 3.5, 2.5]), ("total", [9] * 3)],
)
def test_a_fee_is_not_taken_for_the_loss_and_the_choice_is_a_placeholder(side, values):
    frame = pd.DataFrame({"score": [0.1, 0.7, 0.2], side: values, "Kaufpreis": [12.5, 900, 80]})
    result = planner.init(frame)
    assert result.roles["amount"] == "Kaufpreis"
    assert "costs.miss" in result.scenario.placeholders
    assert any(side in each.needs for each in result.placeholders)


def test_a_column_called_amount_needs_no_check():
    frame = pd.DataFrame({"score": [0.1, 0.7], "amount": [12.5, 900], "balance": [40.5, 7000]})
    assert "costs.miss" not in planner.init(frame).scenario.placeholders


@pytest.mark.parametrize(
    ("bad", "good"),
    [("Betrug", "kein Betrug"), ("不正あり", "不正なし"), ("Fraude", "Não é fraude")],
)
def test_a_negated_verdict_is_a_negative(bad, good):
    result = planner.init(pd.DataFrame({"score": [0.1, 0.7, 0.2], "x": [good, bad, good]}))
    labels = result.scenario.labels
    assert (list(labels.positive), list(labels.negative)) == ([bad], [good])


def test_results_name_a_label_word_that_was_left_unknown():
    frame = pd.DataFrame({"score": [0.1, 0.7, 0.2], "x": ["Settled", "Chargeback", "Settled"]})
    first = planner.thresholds(frame, planner.init(frame).scenario).page.blocks[0]
    assert first.text.startswith("Cases labelled 'Settled' count as unknown.")


@pytest.mark.parametrize("names", [["proba_0", "proba_1"], ["p_legit", "p_bad"], ["0", "1"]])
def test_the_chance_of_the_negative_class_is_not_the_score(names):
    frame = pd.DataFrame([[0.9, 0.1], [0.25, 0.75]], columns=names)
    assert planner.init(frame).roles["score"] == names[1]


@pytest.mark.parametrize(
    ("days", "amounts"),
    [
        (["2027年1月31日", "2027年03月02日"], ["1,200円", "35円"]),
        (["2027년 1월 31일", "2027년 3월 2일"], ["1,200원", "35원"]),
        (["31 de enero de 2027", "2 de marzo de 2027"], ["1200", "35"]),
        (["31-ene-27", "02-mar-27"], ["1.200,00 TL", "35,00 TL"]),
        (["31 janv. 2027", "2 mars 2027"], ["1 200 Ft", "35 Ft"]),
        (["31. Januar 2027", "2. Mrz 2027"], ["1200 lei", "35 lei"]),
    ],
)
def test_dates_and_money_are_found_in_other_languages(days, amounts):
    frame = pd.DataFrame({"a": days, "b": [0.5, 0.25], "c": amounts})
    scenario = planner.init(frame).summary["scenario"]
    for day, amount in [("2027-01-31", 1200), ("2027-03-02", 35)]:
        assert planner.plan(frame, scenario, date=day).queue["c"].tolist() == [amount]

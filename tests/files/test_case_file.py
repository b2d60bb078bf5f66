import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.cases import Column
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_cases, load_history
from planner.files.tables import read_table
from planner.files.writers import write_parquet

CASES = """Case ID;Date;Score;Amount;Channel;Label
9;14.01.2027 09:30;0,5;1.234;wire;yes
10;15.01.2027 10:00;0,25;80,5;card;
007;14.01.2027 23:59;0,75;;card;no
"""
AMOUNT = Column("amount", "number")


def scenario(miss="amount", **settings):
    return Scenario.model_validate({"costs": {"miss": miss}, **settings})


@pytest.fixture
def file(tmp_path):
    def file(text=CASES):
        (tmp_path / "cases.csv").write_text(text, encoding="utf-8")
        return tmp_path / "cases.csv"

    return file


def test_cases_are_sorted_by_id_as_text_with_their_own_values(file):
    history = load_history(file(), scenario(), extra=[Column("channel", "text")]).data
    cases = history.cases
    assert (cases.id_column, list(cases.ids)) == ("Case ID", ["007", "10", "9"])
    assert cases.score.tolist() == [0.75, 0.25, 0.5]
    assert cases.dates.astype(str).tolist() == ["2027-01-14", "2027-01-15", "2027-01-14"]
    assert list(cases.columns[Column("channel", "text")]) == ["card", "card", "wire"]
    np.testing.assert_equal(cases.columns[AMOUNT], [np.nan, 80.5, 1234])
    np.testing.assert_equal(history.labels, [0, np.nan, 1])
    assert cases.locate(0).endswith("cases.csv, row 4 (case '007')")
    assert history.weights is None


def test_every_scenario_has_its_columns(file):
    by_date = scenario("1 if date >= '2027-01-15' else 2")
    cases = load_cases(read_table(file()), scenario(), by_date).data
    assert cases.columns[Column("date", "date")].tolist() == cases.dates.tolist()
    assert AMOUNT in cases.columns
    with pytest.raises(InputError, match="need the same `columns`"):
        load_cases(file(), scenario(), scenario(columns={"score": "amount"}))


def test_unordered_histories_keep_the_files_order_and_need_no_ids(file):
    cases = load_history(file(), scenario(), ordered=False).data.cases
    assert list(cases.ids) == ["9", "10", "007"]
    cases = load_history(file("score,label\n0.9,1\n0.1,0\n"), scenario(5), ordered=False).data.cases
    assert (list(cases.ids), cases.score.tolist()) == (["2", "3"], [0.9, 0.1])


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("007", "9", "row 4, column 'Case ID': the id '9' is also in row 2"),
        ("007", " ", "row 4, column 'Case ID': a blank is no id"),
        ("007", "Total", "row 4, column 'Case ID': 'Total' is not a case"),
        ("0,25", "", "row 3, column 'Score': a blank is no score"),
        ("15.01.2027 10:00", "", "row 3, column 'Date': a blank is no date"),
        ("15.01.2027 10:00", "9999-12-31", "row 3, column 'Date': .* is not a day on which"),
        ("yes", "perhaps", "row 2, column 'Label': .* does not say what 'perhaps' means"),
        ("Score", "Scores", r"no column 'score' .*columns\.score.* Did you mean 'Scores'"),
        ("Label", "Fraud", r"no column 'label' .*columns\.label"),
    ],
)
def test_bad_rows_and_columns(file, old, new, message, ordered):
    with pytest.raises(InputError, match=message):
        load_history(file(CASES.replace(old, new)), scenario(), ordered=ordered)


def test_all_wrong_names_are_listed_at_once(file):
    wrong = scenario("amout + fees", assumptions={"fee": 1, "channel": 2})
    with pytest.raises(InputError) as caught:
        load_cases(file(), wrong)
    clash, first, second = caught.value.problems
    assert "'channel' is both a column and an assumption" in clash
    assert "'amout' (used by costs.miss). Did you mean 'Amount'?" in first + second
    assert "'fees' (used by costs.miss). Did you mean 'fee'?" in first + second


def test_no_policy_sees_a_label(file):
    assert "Label" not in load_cases(file(), scenario()).data.cells
    with pytest.raises(InputError, match="known only after a review"):
        load_cases(file(), scenario("100 * LABEL"))
    with pytest.raises(InputError, match="known only after a review"):
        load_cases(file(), scenario(columns={"score": "Label"}))
    with pytest.raises(InputError, match="known only after a review"):
        load_history(file(CASES.replace("Amount", "outcome")), scenario("outcome"))


def test_optional_columns(file):
    path = file("case_id,p\nB,0.2\nA,0.4\n")
    history = load_history(path, scenario(5, probability="p / 2"), need_labels=False).data
    assert (history.cases.score.tolist(), history.cases.dates) == ([0.2, 0.1], None)
    assert np.isnan(history.labels).tolist() == [True, True]
    for role in "score", "date":
        with pytest.raises(InputError, match=f"no column '{role}'"):
            load_cases(path, scenario(5, probability="p", columns={role: role}))


def test_a_formula_may_call_the_score_column_score(file):
    renamed = scenario(5, probability="score", columns={"score": "risk"})
    cases = load_cases(file("case_id,risk\nA,0.4\n"), renamed).data
    assert cases.columns[Column("score", "number")].tolist() == [0.4]


def test_a_header_alone_is_no_cases(file):
    history = load_history(file(CASES.splitlines()[0]), scenario("amount * (channel == 'x')")).data
    assert (len(history.cases), len(history.labels), history.cases.by_day) == (0, 0, {})


def test_weights():
    frame = pd.DataFrame({"case_id": list("cba"), "score": 0.5, "label": [1, 0, None]})
    history = load_history(frame.assign(inclusion_probability=[1, 0.25, 0]), scenario(5)).data
    assert history.weights.tolist() == [0, 4, 1]
    assert list(history.cases.cells) == ["case_id", "score"]
    for bad in 1.5, None:
        with pytest.raises(InputError, match="is no probability"):
            load_history(frame.assign(inclusion_probability=[1, bad, 0]), scenario(5))


@pytest.mark.parametrize("miss", ["amount", "0 if amount == '' else amount"])
@pytest.mark.parametrize("settings", [{}, {"decimal": ",", "date_order": "day_first"}])
def test_stored_cells_give_the_same_cases_one_row_at_a_time(file, tmp_path, miss, settings):
    used = scenario(miss, input=settings)
    cases = load_cases(file(), used).data
    for case, position in enumerate(cases.positions):
        write_parquet(cases.cells.iloc[[position]], tmp_path / "cases.parquet")
        again = load_cases(tmp_path / "cases.parquet", used).data
        assert (again.ids[0], again.dates[0]) == (cases.ids[case], cases.dates[case])
        for column, values in cases.columns.items():
            np.testing.assert_equal(again.columns[column][0], values[case])


def test_text_is_the_same_however_its_accents_are_stored():
    frame = pd.DataFrame({"case_id": [1, 2], "score": 0.5, "shop": ["caf\u00e9", "cafe\u0301"]})
    cases = load_cases(frame, scenario("5 * (shop == 'café')")).data
    assert list(cases.columns[Column("shop", "text")]) == ["caf\u00e9", "caf\u00e9"]


def test_a_dataframe_is_hashed_on_the_columns_used_and_stays_the_users():
    frame = pd.DataFrame({"case_id": ["A"], "score": 0.5, "amount": "$3", "label": 1, "note": "x"})
    before = frame.copy()
    cases, digest = load_cases(frame, scenario())
    pd.testing.assert_frame_equal(frame, before)
    assert load_cases(frame.assign(note="y", label=0), scenario()).digest == digest
    assert load_cases(frame.assign(amount="$4"), scenario()).digest != digest
    labelled = [load_history(frame.assign(label=label), scenario()).digest for label in (0, 1)]
    assert labelled[0] != labelled[1]
    frame.loc[0, "score"] = 0.9
    assert (cases.score[0], cases.cells["score"].iloc[0]) == (0.5, 0.5)


@pytest.mark.parametrize("name", ["Dia", "createdAt", "alert_date", "timestamp"])
def test_several_days_of_arrivals_are_one_day_only_if_that_is_stated(name):
    days = ["2027-01-04", "2027-01-05"]
    frame = pd.DataFrame({"case_id": ["a", "b"], "score": 0.5, "start": days, name: days})
    given = {"probability": "score", "costs": {"miss": 100}, "capacity": {"cases": 5}}
    with pytest.raises(planner.InputError, match=rf"columns\.date.*{name}.*input\.one_day"):
        planner.plan(frame, given)
    assert planner.plan(frame, given, overrides={"columns.date": name}, date=days[1]).cases == 1
    together = planner.plan(frame, given, overrides={"input.one_day": True})
    assert (together.cases, list(together.warnings)) == (2, [])


def test_days_in_a_column_of_another_name_are_pointed_out():
    frame = pd.DataFrame({"case_id": ["a", "b"], "score": 0.5, "amount": [40_000, 45_000]})
    days = ["03/04/2027", "04/04/2027 09:30"]
    for name in "start_date", "customer_created_at":
        (warning,) = load_cases(frame.assign(**{name: days})).data.warnings
        assert f"'{name}' holds several dates" in warning
    for others in (
        {"Dia": days[0]},
        {"due": days},
        {"Dia": days, "date": "2027-04-04"},
        {"nascimento": ["1950-01-01", "1999-05-05"]},
    ):
        assert load_cases(frame.assign(**others)).data.warnings == ()


def test_a_probability_that_stands_in_for_the_score_rises_with_risk():
    falling = scenario(lower_is_riskier=True, probability="p")
    frame = pd.DataFrame({"case_id": ["a"], "p": 0.2, "amount": 5})
    assert load_cases(frame, falling).data.risk.tolist() == [0.2]
    assert load_cases(frame.assign(score=700), falling).data.risk.tolist() == [-700]

import pandas as pd
import pytest

import planner
from planner.files.case_file import load_cases, load_history, load_stored
from planner.files.id_column import may_be_among, stored_cells

SETTINGS = {
    "columns": {"id": "row"},
    "probability": "score",
    "costs": {"miss": "amount", "review": 2},
    "capacity": {"cases": 1},
}
NUMBERED = planner.load_scenario(SETTINGS)
DAYS = pd.DataFrame(
    {"date": ["2027-01-11"] * 9 + ["2027-01-12"] * 3, "score": 0.5, "amount": range(10, 22)}
)


def reviewed(result):
    return result.tables["queue"].iloc[:, 2].tolist()


def test_the_errors_name_the_way_out(fault):
    fault("no-id")
    for overrides in ({}, {"columns.id": "customer"}):
        with pytest.raises(planner.InputError, match=r"columns\.id: row"):
            planner.plan("cases.csv", "scenario.yaml", overrides=overrides)
    result = planner.plan("cases.csv", "scenario.yaml", overrides={"columns.id": "row"})
    assert result.tables["decisions"]["row"].tolist() == ["1", "2", "3"]
    assert (reviewed(result), result.summary["expected_saving"]) == (["1"], 88)


def test_a_real_column_wins():
    cases = load_cases(DAYS.head(2).assign(Row=["x", "y"]), NUMBERED).data
    assert (list(cases.ids), cases.numbered) == (["x", "y"], False)


def test_a_saved_run_keeps_its_numbers(saved):
    run = saved(planner.plan(DAYS, NUMBERED, date="2027-01-12"))
    again = planner.replan(run, overrides={"capacity.cases": 2})
    assert again.tables["decisions"]["row"].tolist() == ["10", "11", "12"]
    assert reviewed(again) == ["12", "11"]
    assert planner.results(run, outcomes={"12": 1}).summary["realised_saving"] == 19


def test_numbers_are_never_matched_across_files(saved):
    first = saved(planner.plan(DAYS.head(9), NUMBERED))
    second = saved(planner.plan(DAYS, NUMBERED, date="2027-01-12"))
    for command in (
        lambda: planner.plan(DAYS.tail(3), carry=first, overrides={"backlog.days": 2}),
        lambda: planner.replan(first, cases=DAYS.head(1)),
        lambda: planner.results([first, second], outcomes={"3": 1}),
        lambda: planner.results(second, outcomes={"12": 1}, history=DAYS.assign(label=0)),
    ):
        with pytest.raises(planner.InputError, match="only numbers the rows"):
            command()


def test_a_history_loses_only_the_open_cases():
    frame = pd.DataFrame({"score": [0.1, 0.2, 0.3], "amount": 5, "label": [0, 1, 0]})
    past = load_history(frame, NUMBERED).data.cases
    same, other = (load_cases(rows, NUMBERED).data for rows in (frame[:2], frame[1:]))
    assert may_be_among(past, same).tolist() == [True, True, False]
    assert not may_be_among(past, other).any()


def test_rounded_keys_stop_but_a_stored_run_with_them_opens(fault):
    fault("rounded-keys")
    for overrides in ({}, {"columns.id": "card", "bundle.by": "case_id"}):
        with pytest.raises(planner.InputError, match=r"4\.12346E\+15' has lost digits"):
            planner.plan("cases.csv", "scenario.yaml", overrides=overrides)
    cells = stored_cells(load_cases("cases.csv").data)
    assert len(load_stored(cells, planner.load_scenario("scenario.yaml"))) == 4


def test_a_marker_of_a_blank_joins_no_bundle_and_stays_text_in_formulas(fault):
    fault("null-bundle-key")
    result = planner.plan("cases.csv", "scenario.yaml")
    assert (sorted(reviewed(result)), result.summary["expected_saving"]) == (["big", "x"], 81_048)
    rule = [{"where": "customer == 'NULL'", "at_least": 3}]
    assert (
        planner.plan("cases.csv", "scenario.yaml", overrides={"rules": rule}).summary["reviews"]
        == 4
    )

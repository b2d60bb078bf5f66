"""Lists of finished reviews and of outcomes, as teams keep them."""

import pandas as pd
import pytest

import planner

SCENARIO = {"probability": "score", "costs": {"miss": "amount", "review": 1}}


@pytest.fixture(scope="module")
def run():
    cases = {"case_id": ["a", "b"], "score": 0.5, "amount": [2000, 300], "date": "2027-01-05"}
    return planner.plan(pd.DataFrame(cases | {"payment_status": "pending"}), SCENARIO)


def listed(**columns):
    return pd.DataFrame({"case_id": ["a", "b"], **columns})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Status", ["Closed", "Open"]),
        ("review_status", ["done", "In progress"]),
        ("verdict", ["fraud", ""]),
        ("completed", [True, False]),
        ("reviewedAt", ["2027-01-05 10:00", None]),
    ],
)
def test_a_review_marked_open_under_another_name_is_not_closed(run, name, cells):
    with pytest.raises(planner.InputError, match=f"row 1, column '{name}'.* not finished"):
        planner.replan(run, done=listed(**{name: cells}))
    said = listed(**{name: cells}, done=["yes", "no"])
    assert planner.replan(run, done=said).summary["done"] == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"status": "closed"},
        {"verdict": ["yes", "no"]},
        {"payment_status": "pending"},
        {"resolution_notes": ["rang the customer", ""]},
    ],
)
def test_other_columns_leave_a_list_finished(run, columns):
    assert planner.replan(run, done=listed(**columns)).summary["done"] == 2


def test_one_file_gives_its_verdicts_as_outcomes_and_its_labels_as_labels(run):
    both = listed(outcome=[0, 0], label=[1, 0])
    assert planner.results(run, outcomes=both).summary["realised_saving"] == -2
    assert planner.results(run, outcomes=both, labels=both).summary["realised_saving"] == 2000 - 2


def test_labels_without_their_column_are_asked_for_it(run):
    with pytest.raises(planner.InputError, match="no column 'label'"):
        planner.results(run, labels=listed(label_date="2027-01-20"))


def test_a_mistyped_year_does_not_become_the_day_of_reporting(run):
    labels = pd.DataFrame({"case_id": ["a"], "label": 1, "label_date": "2072-01-20"})
    options = {"labels": labels, "done": "all", "overrides": {"labels.mature_after": 40}}
    with pytest.raises(planner.InputError, match=r"row 0: .*2072-01-20.*as_of"):
        planner.results(run, **options)
    assert planner.results(run, as_of="2027-01-25", **options).summary["unknown"] == 2

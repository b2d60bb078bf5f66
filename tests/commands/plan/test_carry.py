"""No case is lost between one run and the next."""

import json
from pathlib import Path

import pandas as pd
import pytest

import planner
from tests.histories import MONEY, simulated
from tests.small_days import FRI, MON, PLAIN, THU, TUE, WED, cases, listing, queues

LARGE = PLAIN | {"rules": [{"name": "large", "where": "amount > 5000", "review": "all"}]}


def decided(result):
    return set(result.decisions["case_id"])


def as_released(folder):
    """Without the list of ids seen, which the first version did not keep."""
    hashes = json.loads((folder / "hashes.json").read_text())
    del hashes["seen.parquet"]
    (folder / "hashes.json").write_text(json.dumps(hashes))
    (folder / "seen.parquet").unlink()
    return folder


class TestArrivals:
    @pytest.mark.parametrize("backlog", [{"days": 5}, {"days": 0}, None])
    def test_a_late_row_is_taken_in_whatever_the_backlog(self, fault, saved, backlog):
        fault("late-row")
        friday = saved(planner.plan("friday.csv", "scenario.yaml"))
        monday = planner.plan(
            "monday.csv", carry=friday, done="done.csv", overrides={"backlog": backlog}
        )
        assert set(queues(monday)) == {"late", "mon"}
        left_out = {"done": 2, "already_seen": 2}
        assert monday.summary["rows"] == {"read": 6, "decided": 2, "left_out": left_out}

    @pytest.mark.parametrize("date", ["2027-01-11", None])
    def test_the_weekends_arrivals_are_taken_in(self, fault, saved, date):
        fault("weekend-arrival")
        friday = saved(planner.plan("friday.csv", "scenario.yaml"))
        monday = planner.plan("monday.csv", carry=friday, done="done.csv", date=date)
        assert set(queues(monday)) == {"sat", "mon"}

    def test_an_export_that_grew_only_by_a_late_row_starts_the_next_day(self, saved):
        folder = saved(planner.plan(cases({"a": 9}, date=TUE), PLAIN))
        later = planner.plan(cases({"a": 9, "b": 9}, date=[TUE, MON]), carry=folder, done="all")
        assert (later.summary["date"], decided(later)) == (WED, {"b"})

    def test_without_dates_a_repeat_is_known_by_its_values(self, saved):
        first = saved(planner.plan(cases({"a": 9}), PLAIN))
        second = saved(planner.plan(cases({"a": 9, "b": 8}), carry=first, done="all"))
        assert decided(planner.plan(cases({"a": 9, "c": 7}), carry=second, done="all")) == {"c"}
        with pytest.raises(planner.InputError, match=r"'a'.*other values"):
            planner.plan(cases({"a": 70}), carry=second, done="all")

    def test_a_passed_case_that_returns_as_mandatory_is_named(self, saved):
        folder = saved(planner.plan(cases({"a": 0}, date=MON), LARGE))
        later = planner.plan(cases({"a": 9000, "b": 1}, date=[MON, TUE]), carry=folder)
        assert later.summary["required_left_out"] == {"already_seen": ["a"]}

    def test_a_blank_in_another_days_row_stops_nothing(self):
        rows = cases({"a": None, "b": 1, "c": 1}, date=[MON, MON, TUE])
        summary = planner.plan(rows, LARGE, date=TUE).summary
        assert summary["required_left_out"] == {"earlier_day": ["a"]}


class TestFolderWithoutMemory:
    def test_a_late_row_is_taken_in(self, fault, saved):
        fault("late-row")
        friday = as_released(saved(planner.plan("friday.csv", "scenario.yaml")))
        assert decided(planner.plan("monday.csv", carry=friday, done="all")) == {"late", "mon"}

    def test_a_growing_export_reopens_nothing_then_or_later(self, saved):
        week = cases({"m": 9000, "t": 9, "w": 9, "h": 9, "f": 9}, date=[MON, TUE, WED, THU, FRI])
        folder = saved(planner.plan(week[:1], LARGE))
        for days in (2, 3):
            folder = saved(planner.plan(week[:days], carry=folder, done="all"))
        folder = saved(planner.replan(as_released(folder)))
        thursday = planner.plan(week[:4], carry=folder, done="all")
        assert decided(thursday) == {"h"}
        assert thursday.summary["required_left_out"] == {"earlier_day": ["m"]}
        friday = planner.plan(week, carry=saved(thursday), done="all")
        assert (decided(friday), friday.summary["required_left_out"]) == ({"f"}, {})


class TestDone:
    @pytest.fixture
    def monday(self, fault):
        fault("not-done")
        planner.plan("monday.csv", "scenario.yaml", xlsx=True).save("mon", report=False)

    @staticmethod
    def still_open(done, **options):
        carried = planner.plan("tuesday.csv", carry="mon", done=done, **options)
        replanned = planner.replan("mon", done=done, **options)
        assert set(queues(carried)) - {"t"} == set(queues(replanned))
        return set(queues(replanned))

    @pytest.mark.slow
    def test_only_an_outcome_closes_a_review(self, monday):
        assert self.still_open("done.csv") == {"big", "b"}
        for words in (["In progress", "", "0"], ["awaiting customer", "TBD", "yes"]):
            assert self.still_open(listing(["big", "b", "c"], outcome=words)) == {"big", "b"}
            assert self.still_open(listing(["big", "b", "c"], done=[*words[:2], 1])) == {"big", "b"}

    def test_a_word_of_unknown_meaning_stops_until_labels_gives_it_one(self, monday):
        done = listing(["big", "b"], outcome=["fraud", "escalated"])
        with pytest.raises(planner.InputError, match="labels: "):
            self.still_open(done)
        labels = {"labels": {"positive": ["fraud"], "unknown": ["escalated"]}}
        assert self.still_open(done, overrides=labels) == {"b", "c"}

    @pytest.mark.parametrize("name", ["queue.csv", "queue.xlsx", "decisions.csv"])
    def test_an_untouched_queue_stops(self, monday, name):
        with pytest.raises(planner.InputError, match="done='all'"):
            planner.plan("tuesday.csv", carry="mon", done=Path("mon", name))
        with pytest.raises(planner.InputError, match="done='all'"):
            planner.replan("mon", done=Path("mon", name))

    def test_all_or_a_list_or_a_cut_queue_says_what_is_done(self, monday):
        assert self.still_open("all") == set()
        assert self.still_open(["big"]) == {"b", "c"}
        assert self.still_open(pd.read_csv("mon/queue.csv")[:1]) == {"b", "c"}

    def test_one_analysts_untouched_part_stops(self, saved):
        team = {"analysts": [{"name": "ana", "cases": 1}, {"name": "ben", "cases": 1}]}
        plan = planner.plan(cases({"a": 9, "b": 8}), PLAIN | team)
        with pytest.raises(planner.InputError, match="done='all'"):
            planner.replan(saved(plan), done=plan.queue.query("analyst == 'ana'"))


def test_the_calibration_is_kept_until_the_scenario_states_another_probability(saved):
    history = simulated()
    today, tomorrow = (cases({day: 1000}, date=day) for day in (MON, TUE))
    first = planner.plan(today, MONEY | {"probability": "score"}, history=history)
    folder = saved(first)
    kept = planner.plan(tomorrow, carry=folder, done="all")
    assert kept.decisions["probability"][0] == first.decisions["probability"][0] != 0.5
    assert "is kept" in kept.summary["warnings"][0]
    stated = planner.plan(tomorrow, carry=folder, done="all", overrides={"probability": 0.25})
    assert stated.decisions["probability"][0] == 0.25
    assert "is not used" in stated.summary["warnings"][0]
    with pytest.raises(planner.InputError, match="`history`"):
        planner.plan(tomorrow, carry=folder, overrides={"lower_is_riskier": True})
    with pytest.raises(planner.InputError, match="`history`"):
        planner.replan(folder, overrides={"lower_is_riskier": True})


@pytest.mark.parametrize(
    ("first", "second", "scenario", "message"),
    [
        ({"currency": "USD"}, {"currency": "JPY"}, {}, "several currencies"),
        ({}, {}, {"columns": {"id": "row"}}, "ids that hold from one file to the next"),
    ],
)
def test_files_that_cannot_be_joined_stop(saved, first, second, scenario, message):
    folder = saved(planner.plan(cases({"a": 9}, **first), PLAIN | scenario))
    with pytest.raises(planner.InputError, match=message):
        planner.plan(cases({"b": 9}, **second), carry=folder)
    with pytest.raises(planner.InputError, match=message):
        planner.replan(folder, cases=cases({"b": 9}, **second))

import itertools

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import planner
from planner.files.case_file import load_history
from tests.small_days import FRI, MON, PLAIN, THU, TUE, WED, cases, column, listing

TEAM = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 10},
    "analysts": [{"name": "ana", "cases": 1}, {"name": "ben", "cases": 1, "catch_rate": 0.5}],
}
MONDAY = cases({"a": 800, "b": 600, "c": 400, "d": 200}, date=MON)
TUESDAY = cases({"e": 1000, "f": 100}, date=TUE)


def figures(summary, *names):
    return tuple(summary[name] for name in names)


def labels_of(history):
    return {case: label for case, label in column(history, "label").items() if not pd.isna(label)}


@pytest.fixture
def monday(saved):
    """ana has a, and ben has b."""
    return saved(planner.plan(MONDAY, TEAM, xlsx=True))


@pytest.mark.parametrize(
    "outcomes",
    [{"a": 1, "b": 0}, pd.Series({"a": True, "b": False}), listing("ab", outcome="", label=[1, 0])],
    ids=["mapping", "series", "labels joined to an untouched queue"],
)
def test_outcomes_come_in_several_shapes(monday, outcomes):
    summary = planner.results(monday, outcomes=outcomes).summary
    assert figures(summary, "unknown", "realised_saving") == (0, 790 - 10)


def test_a_run_that_is_left_out_of_the_week_is_pointed_out(monday, saved):
    tuesday = saved(planner.plan(TUESDAY, carry=monday, done=["a"]))
    wednesday = saved(planner.plan(cases({"g": 900}, date=WED), carry=tuesday, done=["b"]))

    def gaps(*runs):
        return planner.results(runs, outcomes={"b": 1}).summary["run_missing_before"]

    assert gaps(monday, wednesday) == [WED]
    assert gaps(monday, tuesday, wednesday) == gaps(tuesday, wednesday) == []


def test_a_scenario_file_can_value_a_review_that_nobody_is_named_for(monday, saved):
    noon = saved(planner.replan(monday, done=["d"]))
    dearer = TEAM | {"costs": {"miss": "amount", "review": 30}}
    assert planner.results(noon, dearer, outcomes={"d": 1}).summary["realised_saving"] == 170


def test_a_filled_in_queue_is_an_outcomes_file(monday):
    queue = pd.read_csv(monday / "queue.csv").assign(outcome=["yes", ""])
    queue.to_csv(monday / "queue.csv", index=False)
    found = planner.results(monday, outcomes=monday / "queue.csv")
    assert figures(found.summary, "planned", "done", "unknown", "unfinished") == (2, 1, 1, 0)
    assert figures(found.summary, "planned_saving", "forecast_saving") == (390 + 140, 390)
    assert figures(found.summary, "forecast_low", "realised_saving", "forecast_high") == (
        -10,
        790,
        790,
    )
    assert found.summary["within_range"]
    assert labels_of(found.history) == {"a": 1}
    assert list(found.history["inclusion_probability"]) == [1, 1, 0, 0]
    assert found.figures


def test_so_is_a_filled_in_workbook(monday, tmp_path):
    blank = CalamineWorkbook.from_path(monday / "queue.xlsx")
    with xlsxwriter.Workbook(tmp_path / "filled.xlsx") as book:
        for name, outcome in {"ana": 0, "ben": 1}.items():
            header, row = blank.get_sheet_by_name(name, load_merged_cells=False).to_python()
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, header)
            sheet.write_row(1, 0, [*row[:-1], outcome])
    found = planner.results(monday, outcomes=tmp_path / "filled.xlsx")
    assert (list(found.analysts["done"]), found.realised_saving) == ([1, 1], -10 + 290)


def test_the_outcomes_may_say_who_reviewed_and_what_was_left_undone(monday):
    outcomes = listing("abc", outcome=1, analyst=["ben", "ben", "ana"], done=[None, "no", None])
    found = planner.results(monday, outcomes=outcomes)
    assert (list(found.analysts["done"]), found.realised_saving) == ([1, 1], 390 + 390)
    assert "realised_saving" not in found.analysts
    assert figures(found.summary, "done", "unfinished", "still_open") == (2, 1, 1)


def test_a_full_label_file_credits_only_the_reviews(monday):
    found = planner.results(monday, outcomes=MONDAY.assign(label=[0, 1, 1, 0]), done="all")
    assert figures(found.summary, "realised_saving", "done", "positives_missed") == (280, 2, 1)
    assert list(found.history["inclusion_probability"]) == [1] * 4
    assert load_history(found.history).data.weights is None


def test_positives_that_only_complaints_brought_to_light_get_no_weight(monday):
    found = planner.results(monday, outcomes=listing("abc", outcome=[0, 1, 1]))
    assert labels_of(found.history) == {"a": 0, "b": 1, "c": 1}
    assert list(found.history["inclusion_probability"]) == [1, 1, 0, 0]


def test_a_carried_case_counts_once_on_the_day_that_it_was_done(monday, saved):
    tuesday = saved(planner.plan(TUESDAY, carry=monday, done=listing("a")))
    outcomes = [listing("ab", outcome=[1, None]), listing("be", outcome=[1, 0])]
    found = planner.results([tuesday, monday, monday], outcomes=outcomes)
    days = found.days[["day", "planned", "done", "unfinished", "realised_saving"]]
    assert days.to_numpy().tolist() == [[MON, 2, 1, 1, 790], [TUE, 2, 2, 0, 280]]
    assert sorted(found.history["case_id"]) == list("abcdef")


@pytest.mark.parametrize("replanned", [False, True])
def test_what_the_next_day_was_told_decides_what_was_done(saved, replanned):
    first = saved(planner.plan(MONDAY, TEAM | {"backlog": {"days": 0}}))
    second = saved(planner.plan(TUESDAY, carry=first, done=listing("bd", analyst=[None, "ana"])))
    second = saved(planner.replan(second)) if replanned else second
    found = planner.results([first, second], outcomes=listing("abc", outcome=1))
    monday = found.summary["by_day"][0]
    assert figures(monday, "done", "unknown", "unfinished", "expired") == (2, 1, 1, 2)
    assert monday["realised_saving"] == 290


def test_a_replan_stands_in_for_its_plan(monday, saved):
    noon = saved(planner.replan(monday, done=listing("b"), absent="ana"))
    later = saved(planner.replan(noon))
    for folders in ([monday, noon], [later, monday, noon], [monday, later]):
        summary = planner.results(folders, outcomes=MONDAY.assign(label=1)).summary
        assert figures(summary, "days", "cases", "planned", "realised_saving") == (1, 4, 1, 290)


def test_the_same_decisions_can_be_valued_at_other_costs(monday):
    found = planner.results(
        monday, outcomes=listing("ab", outcome=1), overrides={"costs.review": 0}
    )
    assert found.summary["realised_saving"] == 800 + 300


def test_the_range_is_a_little_wider_than_that_of_independent_cases(saved):
    rng = np.random.default_rng(0)
    day = cases(dict(enumerate(rng.lognormal(5, 1, 12))), score=rng.uniform(0.1, 0.6, 12), label=0)
    summary = planner.results(saved(planner.plan(day, PLAIN)), outcomes=day).summary
    worlds = np.array(list(itertools.product([0, 1], repeat=12)))
    chances = np.where(worlds, day["score"], 1 - day["score"]).prod(axis=1)
    totals = worlds @ day["amount"]
    assert 0.01 < chances[totals < summary["forecast_low"]].sum() < 0.025
    assert 0.01 < chances[totals > summary["forecast_high"]].sum() < 0.025
    assert not summary["within_range"]


class TestAgainstTheRule:
    """The plan reviews `large`, and a threshold of 0.5 reviews `likely`."""

    day = cases({"large": 1000, "likely": 100}, score=[0.4, 0.9], date=MON)
    scenario = PLAIN | {"costs": {"miss": "amount", "review": 10}, "capacity": {"cases": 1}}

    @pytest.mark.parametrize(
        ("labels", "expected"),
        [
            ([1, None], (990, 900, 1000, "better")),
            ([0, None], (-10, -100, 0, "not_proven")),
            ([0, 1], (-100, -100, -100, "worse")),
            ([None, None], (0, -100, 1000, "not_proven")),
        ],
    )
    def test_unknown_outcomes_are_bounded(self, saved, labels, expected):
        folder = saved(planner.plan(self.day, self.scenario))
        summary = planner.results(folder, labels=self.day.assign(label=labels), done="all").summary
        versus = summary["versus"]["threshold_0.5"]
        assert figures(versus, "known_difference", "low", "high", "verdict") == expected

    def test_the_rule_may_come_later_to_what_the_plan_finished(self, saved):
        scenario = self.scenario | {"thresholds": [0.3], "backlog": {"days": 1, "decay": 0.5}}
        first = planner.plan(self.day, scenario)
        folders = [saved(first)]
        folders.append(saved(planner.plan(cases({}), carry=folders[0], done="all")))
        summary = planner.results(folders, outcomes=self.day.assign(label=1)).summary
        assert summary["versus"]["threshold_0.3"]["known_difference"] == (1000 + 50) - (100 + 500)

    def test_the_rule_has_the_time_of_an_analyst_who_left_at_noon(self, saved):
        scenario = self.scenario | {"capacity": None, "analysts": [{"name": "ana", "cases": 2}]}
        folder = saved(planner.plan(self.day, scenario))
        noon = saved(planner.replan(folder, done=listing(["large"]), absent="ana"))
        summary = planner.results(noon, outcomes=self.day.assign(label=1)).summary
        assert summary["versus"]["threshold_0.5"]["known_difference"] == 1000 - 100


class TestHistory:
    def test_it_is_taken_as_it_is_with_its_weights(self, saved):
        day = cases(
            {f"c{n:02}": 1000 - n for n in range(50)}, date=MON, label=[1, 1, 0] * 16 + [1, 1]
        )
        plan = planner.plan(day, PLAIN | {"capacity": {"cases": 10}, "audit": {"share": 0.2}})
        complaint = day[day["label"].eq(1) & ~day["case_id"].isin(plan.queue["case_id"])][:1]
        outcomes = [day[day["case_id"].isin(plan.queue["case_id"])], complaint]
        found = planner.results(saved(plan), outcomes=outcomes)
        file = saved(found) / "history.csv"
        history = load_history(file).data
        assert sorted(history.weights[~np.isnan(history.labels)]) == [0, *[1] * 8, 21, 21]
        audit = found.summary["audit"]
        assert audit["estimated_positives"] == 21 * audit["positives"]
        assert planner.plan(TUESDAY, PLAIN, history=file).summary["calibration"]["weighted"]

    def test_it_continues_an_earlier_one_week_after_week(self, monday, saved):
        old = cases(
            {"x": 5, "y": 6, "d": 200}, date=["2027-01-04"] * 2 + [MON], label=[0, None, None]
        )
        old = old.rename(columns={"amount": "Amount"})
        verdicts = listing("ay", outcome=1, analyst="ana")
        first = planner.results(monday, outcomes=verdicts, history=old)
        assert first.summary["unmatched_outcomes"] == 0
        second = planner.results(
            saved(planner.plan(TUESDAY, TEAM)),
            outcomes=listing("be", outcome=0),
            history=saved(first) / "history.csv",
        )
        assert sorted(second.history["case_id"]) == list("abcdefxy")
        assert labels_of(second.history) == {"x": 0, "y": 1, "a": 1, "b": 0, "e": 0}
        plan = planner.plan(cases({"z": 1}, date=WED), TEAM, history=saved(second) / "history.csv")
        assert figures(plan.summary["calibration"], "cases", "positives") == (5, 2)

    def test_an_undated_day_takes_its_date_from_the_next(self, saved):
        first = saved(planner.plan(MONDAY.drop(columns="date"), TEAM))
        second = saved(planner.plan(TUESDAY.assign(date=FRI), carry=first, done=listing("a")))
        history = planner.results([first, second], outcomes=listing("a", outcome=1)).history
        assert sorted(history["date"].astype(str)) == [THU] * 4 + [FRI] * 2

    def test_it_reads_back_under_the_formats_of_the_case_file(self, saved, tmp_path):
        text = "Nr;Tag;score;amount\nä;11.01.2027;0,5;1.234,5\n=b;11.01.2027;0,125;20\n"
        (tmp_path / "fälle.csv").write_text(text, encoding="cp1252")
        scenario = PLAIN | {
            "handling_minutes": 7.5,
            "columns": {"id": "Nr", "date": "Tag", "label": "Betrug"},
            "input": {"decimal": ",", "date_order": "day_first", "encoding": "cp1252"},
        }
        folder = saved(planner.plan(tmp_path / "fälle.csv", scenario))
        queue = folder / "queue.csv"
        queue.write_bytes(queue.read_bytes().replace(b",\n", b",1\n"))
        assert planner.replan(folder, done=queue).summary["done"] == 2
        outcomes = pd.DataFrame({"Nr": ["ä", "=b"], "Betrug": [1, 0]})
        file = saved(planner.results(folder, outcomes=outcomes)) / "history.csv"
        again = planner.plan(file, scenario)
        assert dict(zip(*again.queue[["Nr", "expected_saving"]].T.to_numpy(), strict=True)) == {
            "ä": 617.25,
            "=b": 2.5,
        }


def test_an_empty_day_and_no_outcomes_are_no_error(saved):
    found = planner.results(saved(planner.plan(cases({}), TEAM)), outcomes=listing("", outcome=[]))
    assert figures(found.summary, "cases", "realised_saving") == (0, 0)
    found.save(saved(found))


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (listing("z", outcome=1), "nor any other id"),
        (listing("a"), "no column 'outcome'"),
        (listing("a", outcome="perhaps"), "'perhaps'"),
        (listing("a", outcome=1, analyst="anna"), "'anna' is not an analyst.*'ana'"),
        ([listing("a", outcome=1), listing("a", outcome=0)], "outcome of 'a' differs"),
        ([], "one file with `outcomes`"),
    ],
)
def test_bad_outcomes_are_named(monday, outcomes, message):
    with pytest.raises(planner.InputError, match=message):
        planner.results(monday, outcomes=outcomes)


def test_outcomes_of_other_cases_are_counted_and_left_out(monday):
    summary = planner.results(monday, outcomes=listing("axy", outcome=1)).summary
    assert figures(summary, "unmatched_outcomes", "realised_saving") == (2, 790)
    assert summary["unmatched_examples"] == ["x", "y"]


@pytest.mark.parametrize(
    ("day", "scenario", "message"),
    [
        (MONDAY, PLAIN, "two plans for the same day"),
        (MONDAY.assign(date=TUE), TEAM, "cases of different dates"),
        (TUESDAY, TEAM | {"currency": "EUR"}, "different currencies"),
    ],
)
def test_runs_that_cannot_be_added_up_are_refused(monday, saved, day, scenario, message):
    with pytest.raises(planner.InputError, match=message):
        planner.results(
            [monday, saved(planner.plan(day, scenario))], outcomes=listing("a", outcome=1)
        )

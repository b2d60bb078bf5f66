import datetime
from pathlib import Path

import pandas as pd
import pytest

import planner
from tests.small_days import MON, PLAIN, TUE, WED, cases

TEAM = PLAIN | {"analysts": [{"name": "ana", "cases": 1}], "thresholds": 0.5}


def day(date):
    return cases({f"{date} a": 800, f"{date} b": 600, f"{date} c": 40}, date=date)


def rows(result, *columns):
    return result.changes[list(columns)].to_numpy().tolist()


def test_each_change_is_listed_with_who_made_it_and_what_it_did(saved, monkeypatch):
    monkeypatch.setenv("PLANNER_AUTHOR", "kim")
    more = {"analysts.ana.cases": 2, "thresholds": 0.7}
    started = datetime.datetime.now(datetime.UTC)
    runs = [
        planner.plan(day(WED), TEAM, overrides=more | {"costs.review": 350}, author="lee"),
        planner.plan(day(MON), TEAM),
        planner.plan(day(TUE), TEAM, overrides=more, note="Ana is back"),
    ]
    log = planner.changes(map(saved, runs))
    assert rows(log, "path", "from", "to", "author", "added", "dropped", "saving_change") == [
        ["analysts.ana.cases", "1", "2", "kim", 1, 0, 300],
        ["thresholds", "0.5", "0.7", "kim", 1, 0, 300],
        ["costs.review", "0", "350", "lee", 0, 1, 50 - 700],
    ]
    assert [change.note for change in log.entries] == ["Ana is back", "Ana is back", None]
    assert started <= log.entries[0].at == runs[2].created_at
    assert "Ana is back" in (saved(log) / "changes.csv").read_text()
    assert "Ana is back" in str(log.page.blocks)


def test_a_new_calibration_counts_and_a_repeated_one_does_not():
    def history(positives):
        labelled = cases(dict.fromkeys(range(200), 1), date="2027-01-01", label=0)
        labelled.loc[200 - positives :, "label"] = 1
        labelled.loc[::20, "label"] = 1
        return labelled.assign(score=labelled.index / 200)

    fits = {MON: 50, TUE: 50, WED: 120}
    runs = [planner.plan(day(date), TEAM, history=history(n)) for date, n in fits.items()]
    (change,) = planner.changes(runs).entries
    assert (change.path, str(change.day)) == ("calibration", WED)
    assert change.saving_before == pytest.approx(runs[1].expected_saving)
    assert change.saving_after == pytest.approx(runs[2].expected_saving)


def test_following_the_schedule_is_no_change_and_the_switch_is():
    arms = {"experiment": {"arms": ["top_value", "threshold_0.9"], "start": MON, "days": 2}}
    runs = [planner.plan(day(date), TEAM | arms) for date in (MON, TUE)]
    runs.append(planner.plan(day(WED), TEAM | arms, policy="optimal"))
    assert {run.arm for run in runs} == {"top_value", "threshold_0.9", None}
    assert rows(planner.changes(runs), "path", "from", "to") == [
        ["policy", "top_value or threshold_0.9", "optimal"]
    ]
    assert planner.changes(runs[:2]).changes.columns[:6].tolist() == [
        *("path", "from", "to", "author", "note", "at")
    ]


def test_a_setting_that_cannot_plan_the_new_day_is_listed_without_an_effect():
    renamed = planner.plan(
        day(TUE).rename(columns={"amount": "value"}), TEAM, overrides={"costs.miss": "value"}
    )
    log = planner.changes([planner.plan(day(MON), TEAM), renamed])
    assert [(of.path, of.saving_change) for of in log.entries] == [("costs.miss", None)]
    assert "No effect" in log.warnings[0]


def test_runs_that_differ_only_in_their_making_count_as_one(saved):
    first, second = (planner.plan(day(MON), TEAM, author=name) for name in ("kim", "lee"))
    pd.testing.assert_frame_equal(first.decisions, second.decisions)
    tuesday = planner.plan(day(TUE), carry=second, done="all")
    result = planner.results([saved(first), saved(second), tuesday], outcomes={f"{MON} a": 1})
    assert (result.day_count, result.realised_saving, result.run_missing_before) == (2, 800, [])
    assert planner.load_run(saved(second)).author == "lee"


@pytest.mark.slow
def test_a_run_of_format_1_opens_with_no_author_or_time():
    summaries = (Path(__file__).parents[2] / "data" / "format_1").rglob("state.parquet")
    folder = min(file.parent for file in summaries)
    old = planner.load_run(folder)
    assert (old.author, old.created_at, old.note) == (None, None, None)
    noon = planner.replan(folder, overrides={"costs.review": 1.25}, author="kim")
    assert rows(planner.changes([noon, folder]), "path", "to", "author") == [
        ["costs.review", "1.25", "kim"]
    ]

"""A result and its folder are the same run."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest

import planner
from planner import examples
from tests.small_days import MON, PLAIN, TUE, cases, listing

ROOT = Path(__file__).parents[3]
RELEASED = ROOT / "tests" / "data" / "format_1"
DAY = cases({"=a": 800, "007": 600, "c": 400}, date=MON)
TWO = PLAIN | {"capacity": {"cases": 2}}


def figures(result):
    return {
        key: value for key, value in result.summary.items() if key not in ("seconds", "created_at")
    }


def assert_same_tables(one, other):
    assert list(one.tables) == list(other.tables)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(
            table.reset_index(drop=True), other.tables[name].reset_index(drop=True), obj=name
        )


@pytest.fixture(scope="module")
def busy_day():
    """With a calibration, a backlog, an audit and a day carried in."""
    week = examples.CARD_WEEK
    return planner.plan(
        week / "thu.csv", carry=RELEASED / "replan", overrides={"backlog.days": 5}, gap=0.01
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "follow",
    [
        lambda run: planner.replan(run, absent=["senior"], gap=0.01),
        lambda run: planner.plan(examples.CARD_WEEK / "fri.csv", carry=run, done="all", gap=0.01),
    ],
)
def test_later_commands_cannot_tell_them_apart(busy_day, saved, follow):
    direct, by_folder = follow(busy_day), follow(saved(busy_day))
    assert figures(direct) | {"warnings": []} == figures(by_folder) | {"warnings": []}
    assert len(direct.warnings) == len(by_folder.warnings)
    assert_same_tables(direct, by_folder)


def test_a_lineage_runs_through_results_and_folders(saved):
    first = planner.plan(DAY, TWO)
    noon = planner.replan(first, done=["=a"])
    outcomes = listing(["=a", "007"], outcome=1)
    for runs in [saved(first), noon], [first, saved(noon)], [planner.load_run(saved(first)), noon]:
        assert planner.results(runs, outcomes=outcomes).summary["realised_saving"] == 1400
    assert figures(planner.explain(noon, "c")) == figures(planner.explain(saved(noon), "c"))


def test_a_run_is_not_saved_over_the_one_it_came_from(saved):
    first = planner.plan(DAY, TWO)
    with pytest.raises(planner.InputError, match="never altered"):
        planner.plan(cases({"z": 1}, date=TUE), carry=first).save(saved(first))


def test_another_commands_result_is_no_run():
    with pytest.raises(planner.InputError, match="a result of `explain`"):
        planner.replan(planner.explain(planner.plan(DAY, TWO), "c"))


def test_a_loaded_run_is_the_result_that_was_saved(busy_day, saved):
    noon = planner.replan(planner.plan(DAY, TWO), overrides={"capacity.cases": 0})
    for result in busy_day, noon:
        loaded = planner.load_run(saved(result))
        assert type(loaded) is type(result)
        assert (loaded.summary, loaded.page.blocks) == (result.summary, result.page.blocks)
        assert (loaded.date, loaded.versus) == (result.date, result.versus)
        assert_same_tables(loaded, result)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plan", "replan"])
def test_a_released_folder_loads_and_saves_as_the_same_run(name, tmp_path):
    stored = json.loads((RELEASED / name / "summary.json").read_text())
    loaded = planner.load_run(RELEASED / name)
    assert (loaded.command, loaded.expected_saving) == (name, stored["expected_saving"])
    decided = pd.read_csv(RELEASED / name / "decisions.csv")
    pd.testing.assert_frame_equal(loaded.decisions, decided, check_dtype=False)
    loaded.save(tmp_path / "copy")
    lineages = [planner.replan(run).replaces for run in (RELEASED / name, tmp_path / "copy")]
    assert lineages[0] == lineages[1]


def test_results_pickle_even_after_they_were_shown(busy_day):
    first = planner.plan(DAY, TWO)
    checked = planner.check(first.queue, TWO, cases=DAY)
    for result in busy_day, planner.replan(first), checked, planner.explain(first, "c"):
        shown = repr(result)
        copy = pickle.loads(pickle.dumps(result))
        assert (repr(copy), copy.summary) == (shown, result.summary)
        assert_same_tables(copy, result)


def test_a_further_column_is_checked_as_a_new_files_would_be():
    first = planner.plan(DAY.assign(card=["4.11111E+15", "4.11111E+15", "5.5E+15"]), TWO)
    with pytest.raises(planner.InputError, match=r"card.*4\.11111E\+15"):
        planner.replan(first, overrides={"bundle.by": "card"})
    mixed = planner.plan(DAY.assign(currency=["USD", "JPY", "USD"]), TWO | {"costs": {"miss": 9}})
    with pytest.raises(planner.InputError, match="currenc"):
        planner.replan(mixed, overrides={"costs.miss": "amount"})

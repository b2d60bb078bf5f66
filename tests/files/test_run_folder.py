import json
import math
from pathlib import Path

import pandas as pd
import pytest

import planner
from planner import examples
from tests.small_days import MON, PLAIN, cases, listing, queues

DAY = cases({"a": 800, "b": 600, "c": 400}, date=MON)
SCENARIO = PLAIN | {"capacity": {"cases": 2}}
READERS = {
    "replan": planner.replan,
    "explain": lambda folder: planner.explain(folder, "a"),
    "carry": lambda folder: planner.plan(cases({"z": 1}), SCENARIO, carry=folder),
    "results": lambda folder: planner.results(folder, outcomes=listing("a", outcome=1)),
}


@pytest.fixture
def folder(saved):
    return saved(planner.plan(DAY, SCENARIO))


def edit(folder, change):
    summary = json.loads((folder / "summary.json").read_text())
    (folder / "summary.json").write_text(json.dumps(change(summary)))


@pytest.mark.parametrize("reader", READERS)
def test_a_newer_format_is_refused_whatever_it_holds(folder, reader):
    edit(folder, lambda _: {"format_version": 2})
    with pytest.raises(planner.InputError, match=r"format 2, which is newer.*Upgrade"):
        READERS[reader](folder)


@pytest.mark.parametrize("name", ["summary.json", "hashes.json", "cases.parquet", "state.parquet"])
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:200]),
        lambda file: file.write_bytes(b"\xff\xfe" + file.read_bytes()),
        lambda file: (file.unlink(), file.mkdir()),
    ],
)
def test_a_damaged_file_is_named(folder, name, damage):
    damage(folder / name)
    with pytest.raises(planner.InputError, match=f"(is damaged|is not a run folder).*{name}"):
        planner.replan(folder)


@pytest.mark.slow
@pytest.mark.parametrize("value", [None, "text"])
def test_no_edit_of_the_summary_changes_a_result_or_crashes(folder, value):
    whole = (folder / "summary.json").read_text()
    refused = set()
    for key in json.loads(whole):
        (folder / "summary.json").write_text(json.dumps(json.loads(whole) | {key: value}))
        try:
            assert planner.replan(folder).summary["expected_saving"] == 700
        except planner.InputError:
            refused.add(key)
    assert refused >= {
        "format_version",
        "command",
        "scenario",
        "limits",
        "expected_saving",
    }


def test_edited_costs_are_noticed(folder):
    edit(folder, lambda summary: summary | {"scenario": SCENARIO | {"costs": {"miss": 1}}})
    with pytest.raises(planner.InputError, match="do not give the saving"):
        planner.replan(folder)


def test_the_tables_are_the_users_to_edit_or_delete(folder):
    for table in folder.glob("*.csv"):
        table.unlink()
    assert planner.replan(folder).summary["kept"] == 2


def test_other_folders_are_refused(folder, saved, tmp_path):
    with pytest.raises(planner.InputError, match="written by `results`"):
        planner.replan(saved(READERS["results"](folder)))
    for path in (tmp_path / "nowhere", folder / "queue.csv"):
        with pytest.raises(planner.InputError, match="is not a run folder"):
            planner.replan(path)


class TestFormatOne:
    """Stored by the first version, with every feature in use. Never write these folders again."""

    plan, replan = (
        Path(__file__).parents[1] / "data" / "format_1" / name for name in ("plan", "replan")
    )

    @pytest.mark.slow
    @pytest.mark.parametrize("folder", [plan, replan])
    def test_it_can_be_explained_replanned_and_carried(self, folder):
        stored = pd.read_csv(folder / "decisions.csv")
        queued = stored.query("action == 'review' and reason != 'done'").set_index("case_id")
        assert planner.explain(folder, queued.index[0]).summary["action"] == "review"
        assert (
            queues(planner.replan(folder, stability=1)).items()
            >= queued["analyst"].to_dict().items()
        )
        later = planner.plan(
            examples.CARD_WEEK / "thu.csv", carry=folder, overrides={"backlog.days": 5}, gap=0.01
        )
        assert later.summary["carry"]["unfinished"] == len(queued)

    def test_it_gives_the_results_that_it_planned(self):
        stored = pd.read_csv(self.replan / "decisions.csv")
        found = planner.results(
            [self.plan, self.replan], outcomes=examples.CARD_WEEK / "outcomes.csv", done="all"
        )
        assert found.summary["planned"] == (stored["action"] == "review").sum()
        assert math.isclose(found.summary["forecast_saving"], stored["expected_saving"].sum())
        assert sorted(found.history["case_id"]) == sorted(stored["case_id"])

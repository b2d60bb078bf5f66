import itertools
import random

import pandas as pd
import pytest

import planner
from benchmarks.week import noons
from benchmarks.workloads import Draw
from tests.oracle import Oracle, assignment_of
from tests.random_days import random_day
from tests.small_days import MON, PLAIN, TUE, cases, column, listing, queues

DAY = cases({"a": 800, "b": 600, "c": 400, "d": 200, "e": 100, "f": 50}, kind=list("xyxyxy"))
PAIR = PLAIN | {
    "handling_minutes": 10,
    "analysts": [
        {"name": "ana", "minutes": 20, "catch_rate": "1 if kind == 'x' else 0.9"},
        {"name": "ben", "minutes": 20, "catch_rate": "1 if kind == 'y' else 0.9"},
    ],
}


@pytest.fixture
def morning(saved):
    plan = planner.plan(DAY, PAIR)
    assert queues(plan) == {"a": "ana", "c": "ana", "b": "ben", "d": "ben"}
    return saved(plan)


def every_plan(oracle, done, absent):
    items = [item for item in oracle.items if item[0] not in done]
    choices = [[None, *(who for who in oracle.able(item) if who != absent)] for item in items]
    for analysts in itertools.product(*choices):
        pairs = zip(items, analysts, strict=True)
        plan = done | {case: who for item, who in pairs if who for case in item}
        if oracle.fits(plan):
            yield plan


@pytest.mark.parametrize("seed", range(40))
def test_as_many_stay_as_the_allowance_permits(seed, saved):
    rng = random.Random(seed)
    day, scenario = random_day(seed)
    early = day if "bundle" in scenario else day[:4]
    first = planner.plan(early, scenario)
    before, oracle = assignment_of(first), Oracle(day, scenario)
    finished = [item for item in oracle.items if item[0] in before and rng.random() < 0.3]
    done = {case: before[case] for item in finished for case in item}
    absent = rng.choice([None, *oracle.people]) if scenario["analysts"] else None
    stability, fee = rng.choice([0, 0.01, 0.1, 0.5]), rng.choice([15, 200])
    oracle.names["fee"] = fee

    noon = planner.replan(
        saved(first),
        done=listing(done),
        cases=day.drop(early.index),
        absent=absent,
        stability=stability,
        overrides={"assumptions.fee": fee},
    )

    def kept(plan):
        return sum(plan.get(case) == who for case, who in before.items() if case not in done)

    plans = list(every_plan(oracle, done, absent))
    closest = oracle.closest(plans, done.keys())
    savings = [(plan, oracle.total_saving(plan)) for plan in closest]
    fresh = max(saving for _, saving in savings)
    done_saving = sum(oracle.saving(case, "review", who) for case, who in done.items())
    floor = fresh - stability * abs(fresh - done_saving) - 1e-9
    most_kept, best = max((kept(plan), saving) for plan, saving in savings if saving >= floor)
    after, summary = assignment_of(noon), noon.summary
    assert after in closest
    short = oracle.shortfall(after)
    assert (summary["shortfall"], summary["kept"], kept(after)) == (short, *[most_kept] * 2)
    assert summary["open_saving"] == pytest.approx(best - done_saving)
    assert summary["stability_cost"] == pytest.approx(fresh - best, abs=1e-6)
    assert summary["status"] == ("short" if short else "optimal")
    left = {case for case, who in before.items() if after.get(case) != who}
    assert summary["moved"] == sum(before[case] != absent for case in left)
    queue_changes = noon.changes.query("change in ['reassigned', 'dropped', 'added']")
    assert sorted(queue_changes["case_id"]) == sorted(left | (after.keys() - before.keys()))


@pytest.mark.slow
def test_most_of_a_desk_stays_in_place_for_under_one_percent():
    new = Draw(1).generated("desk", 250).cases
    arrivals = new.assign(case_id="new " + new["case_id"])
    found = pd.DataFrame(noons(Draw(0).generated("desk"), arrivals))
    assert found["moved"].median() <= 0.1
    assert found["loss"].max() <= 0.01


def test_with_no_news_nothing_changes(saved):
    desk = Draw(0).generated("desk")
    first = planner.plan(desk.cases, desk.scenario)
    noon = planner.replan(saved(first), done=first.queue.query("position <= 5"))
    assert noon.summary["moved"] == 0
    assert noon.summary["expected_saving"] >= first.summary["expected_saving"] * (1 - 1e-12)
    assert noon.summary["status"] in ("optimal", "within_gap")


def test_every_change_has_its_reason(morning):
    arrival = cases({"new": 2000}, kind="x")
    noon = planner.replan(morning, cases=arrival, absent="ben")
    assert noon.changes.fillna("").drop(columns="reason").to_numpy().tolist() == [
        ["b", "dropped", "ben", ""],
        ["c", "dropped", "ana", ""],
        ["d", "dropped", "ben", ""],
        ["new", "added", "", "ana"],
    ]
    reasons = column(noon.changes, "reason")
    assert reasons["b"].startswith("Its analyst is away.")
    assert "saves more on other cases" in reasons["c"]
    assert reasons["new"].startswith("It has just arrived.")
    assert (noon.summary["moved"], noon.summary["kept"]) == (1, 1)


def test_a_new_block_is_a_change(morning):
    noon = planner.replan(morning, overrides={"auto_block": True, "costs.false_block": 70})
    assert column(noon.changes, "change") == {"e": "blocked"}


def test_done_work_keeps_its_analyst_and_the_time_that_it_took(morning):
    done = listing(["a", "f"], analyst=[None, "ben"], minutes=[25, None])
    noon = planner.replan(morning, done=done)
    assert queues(noon) == {"b": "ben"}
    assert column(noon.decisions, "minutes") == {"a": 25, "b": 10, "c": 0, "d": 0, "e": 0, "f": 10}
    assert noon.summary["done_saving"] == 400 + 25
    assert column(noon.changes, "reason")["c"].startswith("Its analyst's queue no longer fits")


def test_a_review_by_someone_else_frees_the_analyst_who_had_it(morning):
    noon = planner.replan(morning, done=listing("a", analyst="BEN"))
    assert assignment_of(noon) == {"a": "ben", "b": "ben", "c": "ana", "d": "ana"}


def test_an_unqueued_review_that_names_nobody_is_charged_to_nobody(morning, saved):
    noon = planner.replan(morning, done=listing("af"))
    assert queues(noon) == {"c": "ana", "b": "ben", "d": "ben"}
    assert assignment_of(noon)["f"] == "unrecorded"
    assert "Nobody is named for 1" in noon.summary["warnings"][0]
    for scenario in (None, PAIR):
        later = planner.replan(saved(noon), scenario, done=listing("e"))
        assert assignment_of(later) == assignment_of(noon) | {"e": "unrecorded"}
    named = planner.replan(saved(noon), done=listing("f", analyst="ben"))
    assert assignment_of(named)["f"] == "ben"
    assert not named.summary["warnings"]


def test_in_a_partly_filled_queue_the_rows_with_an_outcome_are_done(morning):
    queue = pd.read_csv(morning / "queue.csv")
    queue.loc[queue["case_id"] == "b", "outcome"] = 0
    assert set(queues(planner.replan(morning, done=queue))) == {"a", "c", "d"}


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        ("50%", {"c": "ana", "b": "ben"}),
        (0.4, {}),
        (["ana=0"], {"b": "ben", "c": "ben"}),
        ({"ana": 20}, {"c": "ana", "e": "ana", "b": "ben", "d": "ben"}),
        (["0", "ben=10"], {"b": "ben"}),
    ],
)
def test_only_the_time_that_is_left_is_planned(morning, saved, left, expected):
    noon = planner.replan(morning, done=listing("a"), left=left)
    assert queues(noon) == expected
    assert queues(planner.replan(saved(noon))) == expected


def test_half_a_day_of_five_cases_is_two(saved):
    first = planner.plan(DAY, PLAIN | {"capacity": {"cases": 5}})
    noon = planner.replan(saved(first), done=listing("f"), left="50%")
    assert queues(noon) == {"a": "team", "b": "team"}


def test_a_replan_can_be_replanned_and_remembers_everything(morning, saved):
    arrival = cases({"new": 500}, kind="x")
    noon = planner.replan(morning, done=listing("b"), cases=arrival, absent="ben")
    later = planner.replan(saved(noon), done=listing("ab"))
    assert assignment_of(later) == {"a": "ana", "b": "ben", "new": "ana"}
    assert (later.summary["done"], later.summary["moved"]) == (2, 0)
    assert later.summary["absent"] == ["ben"]


def test_no_earlier_run_of_the_day_is_altered(morning, saved):
    contents = {file.name: file.read_bytes() for file in morning.iterdir()}
    noon = planner.replan(morning, absent="ben")
    for result in (noon, planner.replan(saved(noon))):
        with pytest.raises(planner.InputError, match="never altered"):
            result.save(morning)
    assert contents == {file.name: file.read_bytes() for file in morning.iterdir()}


def test_the_folder_is_enough_once_the_inputs_are_gone(tmp_path, saved):
    DAY.assign(spare=range(6)).to_csv(tmp_path / "cases.csv", index=False)
    (tmp_path / "team.csv").write_text("name,cases\nana,2\n")
    (tmp_path / "day.yaml").write_text(
        "probability: score\ncosts: {miss: amount}\nanalysts: team.csv"
    )
    folder = saved(planner.plan(tmp_path / "cases.csv", tmp_path / "day.yaml"))
    for name in ("cases.csv", "team.csv", "day.yaml"):
        (tmp_path / name).unlink()
    moved = folder.rename(tmp_path / "elsewhere")
    assert set(queues(planner.replan(moved, overrides={"costs.miss": "spare"}))) == {"e", "f"}


def test_arrivals_may_spell_and_type_their_columns_differently(saved, tmp_path):
    folder = saved(planner.plan(DAY.assign(date=MON, ref=range(6)), PAIR))
    (tmp_path / "new.csv").write_text("Case ID,Score,Amount,Kind,ref,note\n007,0.5,9000,x,A7,hi\n")
    noon = planner.replan(folder, cases=tmp_path / "new.csv")
    assert queues(planner.replan(saved(noon)))["007"] == "ana"


def test_an_analyst_who_is_removed_hands_over_their_queue(morning):
    noon = planner.replan(morning, overrides={"analysts.ana": None})
    assert (queues(noon), noon.summary["moved"]) == ({"a": "ben", "b": "ben"}, 1)


def done_by(result):
    decisions = result.decisions
    return column(decisions[decisions["reason"] == "done"], "analyst")


@pytest.mark.parametrize(
    "done", [["a", "d"], {"a", "d"}, pd.Series(["a", "d"]), pd.DataFrame(["a", "d"])]
)
def test_done_may_be_just_the_ids(morning, done):
    assert done_by(planner.replan(morning, done=done)) == {"a": "ana", "d": "ben"}


@pytest.mark.parametrize("text", ["a\nd\n", "\na\r\n\r\nd", "ID\na\nd\n"])
def test_a_file_of_ids_needs_no_header(morning, tmp_path, text):
    (file := tmp_path / "done.txt").write_text(text)
    assert done_by(planner.replan(morning, done=file)) == {"a": "ana", "d": "ben"}


def test_a_mistyped_first_id_is_not_taken_for_a_header(morning, tmp_path):
    (file := tmp_path / "done.txt").write_text("z\nd\n")
    with pytest.raises(planner.InputError, match="starts with 'z'"):
        planner.replan(morning, done=file)


def test_done_work_stays_with_an_analyst_who_is_removed(morning, saved):
    done = listing("c", analyst="ana")
    noon = planner.replan(morning, done=done, overrides={"analysts.ana": None})
    assert noon.summary["warnings"][0].startswith("No longer working: ana.")
    for result in (noon, planner.replan(saved(noon))):
        assert (done_by(result), queues(result)) == ({"c": "ana"}, {"a": "ben", "b": "ben"})
        assert result.summary["done_saving"] == 200


def test_a_pool_can_be_split_into_analysts_after_work_is_done(saved):
    pool = saved(planner.plan(DAY, PLAIN | {"capacity": {"cases": 3}}))
    noon = planner.replan(pool, PAIR, done=["a"])
    assert (done_by(noon), sorted(queues(noon))) == ({"a": "unrecorded"}, list("bcde"))


def test_an_absent_analyst_can_be_removed_later(morning, saved):
    noon = saved(planner.replan(morning, absent="ana"))
    later = planner.replan(noon, overrides={"analysts.ana": None})
    assert (queues(later), later.summary["absent"]) == ({"a": "ben", "b": "ben"}, [])


def test_time_left_may_name_a_role(saved):
    team = PAIR | {"analysts": [{"name": "junior", "count": 3, "minutes": 20}]}
    noon = planner.replan(saved(planner.plan(DAY, team)), left="junior=10", absent="junior-2")
    assert sorted(queues(noon)) == ["a", "b"]


def test_a_share_of_an_unlimited_day_is_warned_of(saved):
    noon = planner.replan(saved(planner.plan(DAY, PLAIN)), left="50%")
    assert noon.summary["warnings"][0].startswith("`left` changes nothing")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"done": listing(["z"])}, "'z' is not among the day's cases"),
        ({"done": listing("aa")}, "'a' is listed twice"),
        ({"done": listing("a", analyst="anna")}, "'anna' is not an analyst.*'ana'"),
        ({"done": listing("a", minutes=-1)}, "is negative"),
        ({"done": pd.DataFrame({"ref": ["a"], "minutes": 3})}, "no column 'case_id'"),
        ({"done": listing("a"), "overrides": {"analysts.ana.count": 2}}, "no longer one person"),
        ({"overrides": {"analysts.cy.minutes": 9}}, "together: analysts.cy={minutes: ...}"),
        ({"left": "ana=50%"}, "give minutes"),
        ({"absent": "anna"}, "no analyst is called 'anna'"),
        ({"cases": DAY[:2].assign(amount=1)}, "with other values. So are 1 more"),
        ({"cases": cases({"z": 1}, kind="x", date=TUE)}, "Start a new day"),
        ({"left": "anna=5"}, "no analyst is called 'anna'"),
        ({"left": "ben=5", "absent": "ben"}, "absent or off today"),
        ({"left": "ben=5", "overrides": {"analysts.ben.minutes": None}}, "no limit in minutes"),
        ({"left": "50"}, "out of range"),
        ({"left": "ana=soon"}, "not a number"),
        ({"stability": -1}, "`stability`"),
        ({"overrides": {"costs.miss": "amont"}}, "no column 'amont'"),
    ],
)
def test_bad_input_is_named(saved, options, message):
    folder = saved(planner.plan(DAY.assign(date=MON), PAIR))
    with pytest.raises(planner.InputError, match=message):
        planner.replan(folder, **options)

"""Queues from elsewhere, judged against the plain-Python checker and on paper."""

import random

import pandas as pd
import pytest

import planner
from benchmarks.workloads import Draw
from tests.oracle import Oracle
from tests.random_days import random_day

CASES = pd.DataFrame(
    {
        "case_id": list("abcdef"),
        "score": 0.5,
        "amount": [600, 500, 400, 300, 200, 100],
        "kind": ["wire", "card", "card", "card", "card", "staff"],
        "customer": ["", "", "", "k", "k", ""],
    }
)
SCENARIO = {
    "probability": "score",
    "costs": {"miss": "amount", "false_block": 1000},
    "handling_minutes": 10,
    "analysts": [
        {"name": "ana", "minutes": 20},
        {"name": "ben", "cases": 2, "handles": "kind == 'card'", "catch_rate": 0.5},
    ],
}


def check(columns, changes=None, **options):
    return planner.check(pd.DataFrame(columns), SCENARIO | (changes or {}), cases=CASES, **options)


@pytest.mark.parametrize("table", ["queue", "decisions"])
@pytest.mark.parametrize("seed", range(6))
def test_a_saved_plan_checks_out(tmp_path, seed, table):
    cases, scenario = random_day(seed, size=10)
    planned = planner.plan(cases, scenario)
    planned.save(tmp_path / "run", report=False)
    summary = planner.check(tmp_path / "run" / f"{table}.csv", scenario, cases=cases).summary
    assert summary["feasible"] == planned.summary["rules_met"]
    assert summary["expected_saving"] == planned.summary["expected_saving"]
    assert summary["gives_up"] == 0


@pytest.mark.parametrize("seed", range(40))
def test_a_random_queue_is_judged_as_the_checker_judges_it(seed):
    cases, scenario = random_day(seed)
    oracle, rng = Oracle(cases, scenario), random.Random(seed)
    listed = rng.sample(list(oracle.cases), rng.randint(0, 3)) if oracle.people else []
    queue = {case: rng.choice(list(oracle.people)) for case in listed}
    frame = pd.DataFrame(queue.items(), columns=["case_id", "analyst"])
    summary = planner.check(frame, scenario, cases=cases).summary
    assert summary["feasible"] == (oracle.fits(queue) and not oracle.shortfall(queue))
    if oracle.fits(queue):
        assert summary["expected_saving"] == pytest.approx(oracle.total_saving(queue))
        gives_up = oracle.best()[1] - oracle.total_saving(queue)
        assert summary["gives_up"] == pytest.approx(gives_up, abs=1e-7)


def test_an_edited_queue_says_what_it_gives_up_and_where():
    result = check({"case_id": list("abce"), "analyst": ["ana", "ANA", "ben", "ben"]})
    assert (result.summary["expected_saving"], result.summary["gives_up"]) == (700, 25)
    assert result.differences.to_numpy().tolist() == [
        ["d", "pass", "review", 75],
        ["e", "review", "pass", -50],
    ]
    assert result.analysts["stops_because"].tolist() == ["full", "full"]


def test_an_analyst_with_room_for_a_worthwhile_case_is_shown():
    result = check({"case_id": ["a"], "analyst": ["ana"]})
    assert set(result.analysts["stops_because"]) == {"another case would fit"}


@pytest.mark.parametrize(
    ("analysts", "saving"),
    [(None, 300 + 250 + 75 + 50), ([None, "ben", None, None], 300 + 125 + 150 + 50)],
)
def test_reviews_that_name_no_analyst_are_shared_out_as_well_as_can_be(analysts, saving):
    summary = check({"case_id": list("abde"), "analyst": analysts}).summary
    # ana takes a and one more at full saving; ben saves half on the other two.
    assert (summary["feasible"], summary["expected_saving"]) == (True, saving)


@pytest.mark.parametrize(
    ("columns", "changes", "name", "amount"),
    [
        ({"case_id": list("abc"), "analyst": "ana"}, {}, "ana minutes", 10),
        ({"case_id": list("bcd"), "analyst": "ben"}, {}, "ben cases", 1),
        ({"case_id": list("ab")}, {"capacity": {"cases": 1}}, "unassigned", 1),
        (
            {"case_id": list("ab"), "analyst": "ana"},
            {"capacity": {"cases": 1}},
            "capacity cases",
            1,
        ),
        ({"case_id": ["a"], "analyst": "ben"}, {}, "handles", 1),
        ({"case_id": ["a"], "action": "block"}, {}, "auto_block", 1),
        ({"case_id": ["d"], "analyst": "ana"}, {"bundle": {"by": "customer"}}, "bundle", 2),
        ({"case_id": ["a"]}, {"rules": [{"name": "floor", "at_least": 3}]}, "floor", 2),
        ({"case_id": list("ab")}, {"rules": [{"name": "cap", "at_most": 1}]}, "cap", 1),
        (
            {"case_id": ["f"]},
            {"rules": [{"name": "staff", "where": "kind == 'staff'", "review": "none"}]},
            "staff",
            1,
        ),
    ],
)
def test_each_kind_of_violation_is_named(columns, changes, name, amount):
    result = check(columns, changes)
    assert result.violations[["name", "amount"]].to_numpy().tolist() == [[name, amount]]
    assert result.page.answer == "This queue breaks 1 limit."


def test_a_review_by_someone_absent_is_a_violation():
    result = check({"case_id": ["a"], "analyst": "ana"}, absent="ana")
    assert "handles" in result.violations["name"].tolist()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"case_id": ["z"]}, "not among the day's cases"),
        ({"case_id": ["a", "a"]}, "listed twice"),
        ({"case_id": ["a"], "analyst": "anna"}, "Did you mean 'ana'"),
        ({"case_id": ["a"], "action": "escalate"}, "pass, review or block"),
        ({"ticket": ["a"]}, "case_id"),
    ],
)
def test_a_queue_that_cannot_be_read_is_refused(columns, message):
    with pytest.raises(planner.InputError, match=message):
        check(columns)


@pytest.fixture
def desk():
    """Six shifts, each cut into forty cases without a tenth of a minute to spare."""
    rng = random.Random(0)
    tenths = [[rng.randint(30, 200) for _ in range(40)] for _ in range(6)]
    rows = [(each / 10, (k + n % 2) % 6) for k in range(6) for n, each in enumerate(tenths[k])]
    rng.shuffle(rows)
    cases = pd.DataFrame(rows, columns=["effort", "kind"]).assign(score=0.5, amount=100)
    # The planner would rather review these, so its own plan is no help.
    cases = pd.concat([cases, cases.assign(amount=900)], ignore_index=True)
    cases["case_id"] = [f"c{number:03}" for number in range(len(cases))]
    analysts = [
        {"name": f"a{k}", "minutes": sum(own) / 10, "handles": f"kind in [{k}, {(k + 1) % 6}]"}
        for k, own in enumerate(tenths)
    ]
    return cases, SCENARIO | {"handling_minutes": "effort", "analysts": analysts}


class TestAFullDayGivenOnlyByIds:
    def test_an_assignment_is_found_without_a_hint(self, desk):
        cases, scenario = desk
        summary = planner.check(cases[["case_id"]][:240], scenario, cases=cases).summary
        assert (summary["verdict"], summary["reviews"]) == ("feasible", 240)
        assert summary["expected_saving"] == 240 * 50

    def test_a_search_that_runs_out_of_time_finds_no_violation(self, desk):
        cases, scenario = desk
        rule = {"name": "small", "where": "amount == 100", "at_least": 240}
        scenario = scenario | {"rules": [rule]}
        result = planner.check(cases[["case_id"]][:240], scenario, cases=cases, time_limit=1e-6)
        summary = result.summary
        assert (summary["verdict"], summary["feasible"]) == ("not_proven", None)
        assert (summary["violations"], summary["reviews"] + summary["not_proven"]) == ([], 240)
        assert result.page.answer.startswith("Not proven")

    @pytest.mark.parametrize("seed", range(2))
    def test_the_planners_own_queue_is_found_in_any_order_and_in_part(self, seed):
        desk = Draw(seed).generated("desk")
        plan = planner.plan(desk.cases, desk.scenario)
        ids = plan.queue[["case_id"]].sample(frac=1, random_state=seed)
        whole, part = (
            planner.check(each, desk.scenario, cases=desk.cases).summary for each in (ids, ids[3:])
        )
        assert (whole["feasible"], whole["gives_up"]) == (True, 0)
        assert (part["feasible"], part["reviews"]) == (True, len(ids) - 3)

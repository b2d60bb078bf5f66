"""The outcome `escalated`, through replans, carried days, saved runs and results."""

import pytest

import planner
from tests.core.test_escalation import UP, loads, team
from tests.small_days import MON, TUE, WED, cases, column, listing, queues

SCENARIO = team({"minutes": 40}, {"minutes": 30, "review_cost": 1})
AMOUNTS = {"a": 100, "b": 90, "c": 80, "d": 70, "x": 900, "y": 800, "z": 700}
UP_WENT_A = listing(["a"], outcome="Escalated", minutes=12)


@pytest.fixture(scope="module")
def morning():
    result = planner.plan(cases(AMOUNTS, date=MON), SCENARIO)
    assert queues(result) == dict.fromkeys("abc", "junior") | dict.fromkeys("xyz", "senior")
    return result


def senior_queue(result):
    return result.queue.loc[result.queue["analyst"] == "senior", "case_id"].tolist()


def test_a_replan_books_the_junior_and_puts_the_case_first_for_the_senior(morning, tmp_path):
    noon = planner.replan(morning, done=UP_WENT_A)
    assert senior_queue(noon) == ["a", "x", "y"]
    assert column(noon.queue, "reason")["a"] == "escalated"
    assert column(noon.queue, "minutes")["a"] == 15
    assert column(noon.queue, "expected_saving")["a"] == 50 - 1
    assert loads(noon, "minutes") == {"junior": 22, "senior": 35}
    assert noon.summary["done"] == 0
    noon.save(tmp_path / "noon")
    again = planner.replan(tmp_path / "noon", done=UP_WENT_A)
    assert queues(again) == queues(noon)
    assert loads(again, "minutes") == loads(noon, "minutes")
    last = planner.replan(tmp_path / "noon", done=["a"])
    assert senior_queue(last) == ["x", "y"]
    assert loads(last, "minutes") == loads(noon, "minutes")


@pytest.mark.parametrize(
    "done",
    [
        listing(["a", "a"], analyst=["senior", "junior"]),
        listing(["a", "a"], outcome=["escalated", "fraud"]),
    ],
)
def test_a_case_may_be_listed_for_a_junior_and_then_a_senior(morning, done):
    noon = planner.replan(morning, done=done, overrides={"labels.positive": ["fraud"]})
    assert column(noon.decisions, "analyst")["a"] == "senior"
    assert noon.summary["done_saving"] == 49
    assert loads(noon, "minutes") == {"junior": 20, "senior": 35}


def test_time_kept_for_a_review_is_released_when_it_is_done(morning):
    noon = planner.replan(morning, done=["a", "b", "c"])
    assert senior_queue(noon) == ["x", "y", "z", "d"]
    assert noon.summary["done_saving"] == pytest.approx(270 / 4 - 3)


def test_a_chain_goes_on_to_the_next_role(morning):
    lead = {"name": "lead", "minutes": 20, "handles": "amount < 0"}
    changes = {"analysts.lead": lead, "analysts.senior.escalates": UP | {"to": "lead"}}
    done = listing(["a", "a"], analyst=["senior", "junior"], outcome="escalated")
    noon = planner.replan(morning, done=done, overrides=changes)
    assert queues(noon)["a"] == "lead"
    assert senior_queue(noon) == ["x", "y"]


def test_one_who_cannot_escalate_is_refused(morning):
    with pytest.raises(planner.InputError, match="'senior', who has no role to escalate to"):
        planner.replan(morning, done=listing(["x"], outcome="escalated"))


@pytest.mark.slow
@pytest.mark.parametrize("backlog", [None, {"days": 0}])
def test_it_is_carried_until_the_role_is_in(backlog, tmp_path):
    monday = planner.plan(cases(AMOUNTS, date=MON), SCENARIO | {"backlog": backlog})
    new = cases({"t": 2000}, date=TUE)
    tuesday = planner.plan(new, carry=monday, done=UP_WENT_A, absent=["senior"])
    assert column(tuesday.decisions, "reason")["a"] == "overflow"
    tuesday.save(tmp_path / "tue")
    wednesday = planner.plan(cases({"w": 3000}, date=WED), carry=tmp_path / "tue", done="all")
    assert senior_queue(wednesday) == ["a", "w"]
    outcomes = listing(["a"], outcome=1, analyst="senior")
    week = planner.results([monday, tuesday, wednesday], outcomes=outcomes)
    events = week.log.table().query("case_id == 'a' and event in ['escalated', 'finished']")
    assert events[["event", "analyst", "minutes"]].to_numpy().tolist() == [
        ["escalated", "junior", 12],
        ["finished", "senior", 15],
    ]
    assert week.summary["realised_saving"] == 99


def test_results_count_an_escalation_as_neither_done_nor_unfinished(morning):
    outcomes = listing("abbc", outcome=["escalated", "escalated", "1", "1"])
    summary = planner.results([morning], outcomes=outcomes, done="all").summary
    counts = [summary[key] for key in ("escalated", "done", "unfinished", "still_open")]
    assert counts == [2, 5, 0, 1]
    assert summary["realised_saving"] == (90 - 1) + (40 - 1)


@pytest.mark.parametrize("policy", ["optimal", "top_value"])
def test_it_comes_before_other_required_work(morning, policy):
    # Four of the required cases would fill the senior's day, and save far more.
    rules = {"rules": [{"review": "all"}], "analysts.junior.handles": "amount <= 100"}
    more = cases({"v": 600, "w": 500}, date=MON)
    noon = planner.replan(morning, done=UP_WENT_A, cases=more, overrides=rules, policy=policy)
    assert senior_queue(noon) == ["a", "x", "y"]


def test_simple_policies_give_the_juniors_their_cases_first():
    """If the senior took the top two, there would be no time for any junior's escalation."""
    junior = {"name": "jo", "minutes": 60, "escalates": {"to": "sam", "share": 0.2, "minutes": 15}}
    team = {"handling_minutes": 10, "analysts": [junior, {"name": "sam", "minutes": 28}]}
    stated = team | {"probability": "score", "costs": {"miss": "amount", "review": 1}}
    day = cases({f"c{at}": 100 - at for at in range(9)})
    run = planner.plan(day, stated, policy="top_value")
    assert queues(run) == {f"c{at}": "jo" for at in range(6)} | {"c6": "sam"}
    alone = planner.plan(day, stated, absent=["sam"])
    assert "each jo decides alone" in str(alone.page.blocks)

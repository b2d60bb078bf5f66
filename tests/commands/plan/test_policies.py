"""Any policy's queue as a run. Every score is 0.5, so a review saves half its amount."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples
from tests.small_days import MON, PLAIN, TUE, cases, column, queues

DAY = cases({"a": 800, "b": 600, "c": 400, "d": 200}, date=MON, tip=[0, 1, 2, 3])
TWO = PLAIN | {"capacity": {"cases": 2}}
PAIR = PLAIN | {"analysts": [{"name": "ana", "cases": 1}, {"name": "bo", "cases": 1}]}


class Smallest:
    """A user's own policy: each analyst takes one of the smallest amounts."""

    def decide(self, problem):
        ids = problem.table.sort_values("amount")["case_id"]
        return planner.Plan.from_reviews(problem, dict(zip(ids, problem.analysts, strict=False)))


def by_tip(table):
    return table["tip"]


@pytest.mark.parametrize(
    "policy", ["tip", "1000 - amount", by_tip, lambda t: t.sort_values("tip")["tip"][::-1]]
)
def test_priorities_decide_the_queue_and_its_order(policy):
    result = planner.plan(DAY, TWO, policy=policy)
    assert result.queue["case_id"].tolist() == ["d", "c"]
    assert (result.expected_saving, result.saving_bound) == (300, 700)
    assert (result.status, result.gap) == ("heuristic", pytest.approx(4 / 7))
    assert result.reasons == {"chosen": 2, "not_chosen": 2}
    assert result.versus["top_value"].plan_gain == -400


def test_no_case_at_or_below_zero_is_taken():
    assert set(queues(planner.plan(DAY, PLAIN, policy="tip - 1"))) == {"c", "d"}


@pytest.mark.parametrize("name", ["top_value", "top_score", "threshold_0.5"])
def test_a_named_policy_gives_what_its_baseline_promised(name):
    promised, result = planner.plan(DAY, TWO).versus[name], planner.plan(DAY, TWO, policy=name)
    assert (result.policy, result.expected_saving) == (name, promised.expected_saving)
    assert "optimal" not in str(result.page.blocks) + result.status


def test_rules_come_before_priorities():
    scenario = TWO | {"rules": [{"name": "large", "where": "amount > 700", "review": "all"}]}
    assert planner.plan(DAY, scenario, policy="tip").queue["case_id"].tolist() == ["a", "d"]


def test_the_bound_holds_for_a_plan_that_skips_a_rule():
    class Largest:
        def decide(self, problem):
            return planner.Plan([0, -1, -1, -1])

    scenario = TWO | {"rules": [{"name": "small", "where": "amount < 500", "review": "all"}]}
    result = planner.plan(DAY, scenario, policy=Largest())
    assert (result.rules_met, result.shortfall, result.saving_bound) == pytest.approx(
        (False, 2, 700)
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_bound_is_the_best_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)
    amounts, minutes = random.integers(1, 900, 7), random.integers(1, 9, 7)
    day = cases(dict(zip("abcdefg", amounts, strict=True)), time=minutes, tip=random.normal(size=7))
    scenario = PLAIN | {"handling_minutes": "time", "capacity": {"minutes": 15}}
    picks = np.array(list(itertools.product([0, 1], repeat=7)))
    result = planner.plan(day, scenario, policy="tip", gap=0)
    assert result.saving_bound == pytest.approx((picks[picks @ minutes <= 15] @ amounts).max() / 2)
    assert result.minutes <= 15


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("label * amount", "reads the label"),
        ("top_valu", "no column 'top_valu'(?s:.*)top_value"),
        ("amount +", "is no formula"),
        ("oldest_first", "backlog"),
        (3, "is no policy"),
        (Smallest, "is a class"),
        (lambda table: [1, 2], "each of the 4 open cases"),
        (lambda table: table["case_id"], "not numbers"),
        (lambda table: [1, np.nan, 1, 1], "case 'b'.* has no priority"),
    ],
)
def test_what_is_no_policy_is_refused(policy, message):
    with pytest.raises(planner.InputError, match=message):
        planner.plan(DAY.assign(label=1), TWO, policy=policy)


def test_a_function_gets_numbers_and_no_label_or_other_day(tmp_path):
    seen = []
    rows = pd.concat([DAY, cases({"z": 5}, date=TUE, tip=9)]).assign(label=1)
    rows.to_csv(tmp_path / "cases.csv", index=False)
    planner.plan(tmp_path / "cases.csv", TWO, date=MON, policy=lambda t: seen.append(t) or t["tip"])
    assert "label" not in seen[0]
    assert seen[0]["tip"].tolist() == [0, 1, 2, 3]


def test_a_policy_cannot_change_what_it_is_judged_on():
    class Vandal:
        def decide(self, problem):
            for array in problem.probability, problem.costs.miss, problem.cases.score:
                array.flags.writeable = True
                array *= 2
            return planner.Plan([0, 0, -1, -1], [False] * 4)

    result = planner.plan(DAY, TWO, policy=Vandal())
    assert (result.expected_saving, result.cost_of_passing) == (700, 1000)


def test_a_plan_that_does_not_fit_is_refused():
    class Greedy:
        def decide(self, problem):
            return planner.Plan.from_reviews(problem, dict.fromkeys("abc", "team"))

    with pytest.raises(planner.InputError, match=r"'Greedy'.*uses 3 against the limit of 2"):
        planner.plan(DAY, TWO, policy=Greedy())


def test_a_users_policy_is_planned_and_backtested():
    result = planner.plan(DAY, PAIR, policy=Smallest())
    assert (result.policy, queues(result)) == ("Smallest", {"d": "ana", "c": "bo"})
    days = [
        DAY.assign(date=day, case_id=DAY["case_id"] + day, label=[1, 0, 1, 0]) for day in (MON, TUE)
    ]
    found = planner.backtest(pd.concat(days), PAIR, start=TUE, policies={"mine": Smallest()})
    assert found.summary["policies"]["mine"]["realised_saving"] == 400  # Only c is positive.


@pytest.mark.parametrize("from_folder", [False, True])
def test_a_replan_follows_the_same_formula(saved, from_folder):
    first = planner.plan(DAY, TWO, policy="tip")
    arrivals = cases({"e": 10}, date=MON, tip=9)
    noon = planner.replan(saved(first) if from_folder else first, done=["d"], cases=arrivals)
    assert (noon.policy, noon.expected_saving) == ("tip", 105)
    assert column(noon.changes, "change") == {"c": "dropped", "e": "added"}
    assert set(queues(planner.replan(noon, policy="optimal"))) == {"a"}


def test_a_replan_leaves_a_policys_reviews_with_their_analysts():
    team = PLAIN | {"analysts": [{"name": "ana", "cases": 2}, {"name": "bo", "cases": 2}]}
    first = planner.plan(DAY, team, policy="tip")
    assert queues(first) == {"d": "ana", "c": "ana", "b": "bo"}
    noon = planner.replan(first, cases=cases({"e": 10}, date=MON, tip=9))
    assert queues(noon) == queues(first) | {"e": "bo"}


def test_a_result_keeps_its_function_and_a_folder_keeps_its_choice(saved):
    first = planner.plan(DAY, PAIR, policy=lambda table: table["tip"])
    arrivals = cases({"e": 10}, date=MON, tip=9)
    assert set(queues(planner.replan(first, cases=arrivals))) == {"d", "e"}
    for run in saved(first), pickle.loads(pickle.dumps(first)):
        assert queues(planner.replan(run)) == queues(first)
        assert "none is added" in planner.replan(run).warnings[0]
        with pytest.raises(planner.InputError, match="code that a saved run does not hold"):
            planner.replan(run, cases=arrivals)
        assert set(queues(planner.replan(run, cases=arrivals, policy=by_tip))) == {"d", "e"}


def test_it_is_explained_and_carried_without_claims_about_the_best(saved):
    folder = saved(planner.plan(DAY, TWO, policy="tip"))
    why = planner.explain(folder, "a")
    assert (why.policy, why.reason, why.turns_at) == ("tip", "not_chosen", None)
    assert planner.explain(folder, "b", overrides={"capacity.cases": 3}).reason == "chosen"
    arrivals = cases({"e": 900}, date=TUE, tip=1)
    kept = planner.plan(arrivals, carry=folder)
    assert (kept.policy, set(queues(kept))) == ("tip", {"c", "d"})
    assert set(queues(planner.plan(arrivals, carry=folder, policy="optimal"))) == {"c", "e"}


def test_a_policy_in_code_is_carried_by_a_result_and_asked_for_by_a_folder(saved):
    first, arrivals = planner.plan(DAY, TWO, policy=by_tip), cases({"e": 900}, date=TUE, tip=1)
    assert set(queues(planner.plan(arrivals, carry=first))) == {"c", "d"}
    with pytest.raises(planner.InputError, match="code that a saved run does not hold"):
        planner.plan(arrivals, carry=saved(first))


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["threshold_0.2", "score * amount", lambda t: t["amount"] - 50])
def test_with_an_audit_a_backlog_and_blocks(saved, policy):
    scenario = planner.load_run(Path(__file__).parents[2] / "data/format_1/plan").scenario
    week = examples.CARD_WEEK
    settings = {"overrides": {"probability": "score"}, "gap": 0.01}
    first = planner.plan(week / "thu.csv", scenario, policy=policy, **settings)
    noon = planner.replan(saved(first), done=first.queue["case_id"][:2], gap=0.01)
    for result in first, noon:
        assert result.evaluation.fits
        assert result.objective.value <= result.saving_bound
        assert result.audit is not None
    assert noon.kept == noon.open_before

"""Timed plans with escalation, and with a policy, against arithmetic and brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

import planner


def scenario(senior_shift="09:00-10:00", deadline=60):
    escalates = {"to": "senior", "share": 0.5, "minutes": 20}
    return {
        "probability": "score",
        "costs": {"miss": "amount", "review": 1},
        "handling_minutes": 20,
        "deadline": {"minutes": deadline},
        "analysts": [
            {"name": "junior", "shift": "09:00-10:00", "catch_rate": 0.6, "escalates": escalates},
            {"name": "senior", "shift": senior_shift},
        ],
    }


def cases(amounts, minutes=0):
    times = pd.Timestamp("2027-01-04 09:00") + pd.to_timedelta(minutes, unit="min")
    ids = list("abcdef"[: len(amounts)])
    return pd.DataFrame({"case_id": ids, "date": times, "score": 0.5, "amount": amounts})


def test_the_senior_keeps_time_for_what_the_junior_hands_on():
    plan = planner.plan(cases([1000, 900, 800, 700, 600]), scenario())
    # Two junior reviews end by 09:40, and are expected to take 20 of the senior's 60 minutes.
    assert plan.expected_saving == pytest.approx(499 + 449 + (320 - 1.5) + (280 - 1.5))
    assert plan.analysts["reserved_minutes"].tolist() == [0, 20]


def test_a_junior_decides_alone_where_the_senior_comes_too_late():
    plan = planner.plan(cases([1000, 900, 800, 700]), scenario("14:00-15:00"))
    assert plan.expected_saving == pytest.approx(299 + 269 + 239)
    assert plan.analysts["reserved_minutes"].tolist() == [0, 0]


def best_by_brute_force(amounts, arrivals):
    def fits(own, last_end):
        end = 0
        for case in sorted(own, key=arrivals.__getitem__):
            end = max(end, arrivals[case]) + 20
            if end > last_end(case):
                return False
        return True

    best = 0
    for who in itertools.product("js-", repeat=len(amounts)):
        junior, senior = ([at for at, each in enumerate(who) if each == role] for role in "js")
        shared = [case for case in junior if arrivals[case] + 20 <= 40]
        in_time = fits(senior, lambda _: 60) and fits(
            junior, lambda c, s=shared: 60 - 20 * (c in s)
        )
        if in_time and 20 * len(senior) + 10 * len(shared) <= 60:
            saving = sum(0.5 * amounts[case] - 1 for case in senior) + sum(
                0.4 * amounts[case] - 1.5 if case in shared else 0.3 * amounts[case] - 1
                for case in junior
            )
            best = max(best, saving)
    return best


@pytest.mark.parametrize("seed", range(6))
def test_a_small_day_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    amounts, arrivals = random.integers(10, 1000, 6), random.integers(0, 9, 6) * 5
    plan = planner.plan(cases(amounts, arrivals), scenario(), gap=0)
    best = best_by_brute_force(amounts, arrivals)
    assert plan.expected_saving == pytest.approx(best)
    assert plan.saving_bound >= best - 1e-6


def test_a_replan_gives_an_escalated_case_to_the_senior_in_time(tmp_path):
    plan = planner.plan(cases([1000, 900, 800, 700]), scenario())
    first = plan.queue[plan.queue["analyst"] == "junior"]["case_id"].iloc[0]
    done = pd.DataFrame({"case_id": [first], "outcome": ["escalated"]})
    later = planner.replan(plan, done=done, now="09:20")
    row = later.queue.set_index("case_id").loc[first]
    assert (row["analyst"], row["reason"]) == ("senior", "escalated")
    assert pd.Timestamp("2027-01-04 09:20") <= row["start"] <= pd.Timestamp("2027-01-04 09:40")
    later.save(tmp_path / "run")
    assert planner.load_run(tmp_path / "run").expected_saving == later.expected_saving
    assert planner.replan(plan, done=done, now="09:45").timing.expired == [first]


def test_an_escalated_case_that_expires_still_bears_its_juniors_review():
    costs = {"costs": {"miss": "amount", "review": 7, "expiry": 3}}
    plan = planner.plan(cases([1000]), scenario() | costs)
    done = pd.DataFrame({"case_id": ["a"], "analyst": "junior", "outcome": "escalated"})
    assert planner.replan(plan, done=done, now="09:20").expected_saving == 500 - 7 - 7
    late = planner.replan(plan, done=done, now="09:45")
    assert late.expected_saving == late.saving_bound == -7 - 3
    assert late.decisions["expected_saving"].tolist() == [-10]


@pytest.mark.parametrize("policy", ["amount - 850", lambda table: table["amount"] - 850])
def test_a_policy_decides_on_arrival_and_its_replan_keeps_to_it(policy, tmp_path):
    alone = scenario() | {"analysts": [{"name": "ana", "shift": "09:00-10:00"}]}
    plan = planner.plan(cases([900, 1000, 800], [0, 5, 10]), alone, policy=policy)
    assert plan.queue["case_id"].tolist() == ["a", "b"]
    plan.save(tmp_path / "run")
    later = planner.replan(tmp_path / "run", done=["a"])
    assert later.queue["case_id"].tolist() == ["b"]
    assert later.expected_saving == pytest.approx(449 + 499)


def test_live_keeps_a_seniors_minutes_for_the_cases_that_need_them():
    day = pd.DataFrame({"hour": range(9, 17), "amount": [100] * 3 + [5000] * 2 + [100] * 3})
    history = day.merge(pd.DataFrame({"day": pd.date_range("2027-01-04", periods=8)}), how="cross")
    history = history.assign(
        case_id=history.index,
        date=history["day"] + pd.to_timedelta(history["hour"], unit="h"),
        score=0.5,
        label=1,
    )
    analysts = [
        {"name": "junior", "shift": "09:00-18:00", "catch_rate": 0.6},
        {"name": "senior", "shift": "09:00-18:00", "minutes": 40},
    ]
    columns = ["case_id", "date", "score", "amount", "label"]
    result = planner.backtest(history[columns], scenario() | {"analysts": analysts})
    saving = result.policies.set_index("policy").loc["live", "forecast_saving"]
    assert saving == pytest.approx(4 * (6 * 29 + 2 * 2499))

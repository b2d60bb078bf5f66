"""Plans with `escalates`, against arithmetic on paper and brute force."""

import itertools
import random

import pytest

import planner
from tests.small_days import PLAIN, cases, listing, queues

UP = {"to": "senior", "share": "20%", "minutes": 15}


def team(senior=(), junior=(), **more):
    junior = {"name": "junior", "minutes": 50, "catch_rate": 0.5, "escalates": UP, **dict(junior)}
    senior = {"name": "senior", "minutes": 19, **dict(senior)}
    return PLAIN | {"handling_minutes": 10, "analysts": [junior, senior], **more}


def day(count=8):
    return cases({f"c{k}": 100 for k in range(count)})


def loads(result, name):
    return dict(zip(result.analysts["analyst"], result.analysts[name], strict=True))


def test_the_plan_keeps_the_senior_time_that_is_worth_keeping():
    # A junior's review saves 50 * (0.8 * 0.5 + 0.2) = 30 for 3 of the senior's minutes.
    result = planner.plan(day(), team())
    assert loads(result, "reviews") == {"junior": 5, "senior": 0}
    assert loads(result, "reserved_minutes") == {"junior": 0, "senior": pytest.approx(15)}
    assert result.expected_saving == pytest.approx(150) == result.saving_bound
    assert loads(result, "stops_because")["senior"] == "time is kept for escalations"


@pytest.mark.parametrize(
    ("scenario", "absent"), [(team(), ["senior"]), (team({"handles": "amount > 100"}), [])]
)
def test_with_no_senior_to_turn_to_the_junior_decides_alone(scenario, absent):
    result = planner.plan(day(), scenario, absent=absent)
    assert result.expected_saving == pytest.approx(5 * 25)
    assert not result.analysts["reserved_minutes"].any()


def test_check_holds_a_queue_to_the_same_limit():
    queue = listing(["c0", "c1", "c2", "c3", "c4"], analyst=["senior", *["junior"] * 4])
    checked = planner.check(queue, team(), cases=day())
    assert "senior minutes with escalations: 22 minutes" in str(checked.summary)


@pytest.mark.parametrize(
    ("senior", "message"),
    [
        ({"escalates": UP | {"to": "junior"}}, "cycle: junior to senior to junior"),
        ({"escalates": UP}, "cycle: senior to senior"),
        ({"escalates": UP | {"to": "juniour"}}, "no role 'juniour'.*'junior'"),
        ({"escalates": {"to": "junior", "share": 0.1}}, "escalates.minutes"),
    ],
)
def test_a_faulty_escalation_is_refused(senior, message):
    with pytest.raises(planner.InputError, match=message):
        planner.load_scenario(team(senior))


def random_day(seed):
    draw = random.Random(seed)
    frame = cases({f"c{k}": draw.randint(20, 300) for k in range(5)})
    frame["effort"] = [draw.randint(4, 14) for _ in range(5)]
    frame["doubt"] = [draw.choice([0, 0.15, 0.4, 1]) for _ in range(5)]
    roles = [
        {
            "name": name,
            "speed": draw.choice([1, 1.25]),
            "catch_rate": draw.uniform(0.5, 1),
            "false_block_rate": draw.uniform(0, 0.2),
            "review_cost": draw.randint(0, 9),
            "handles": draw.choice(["True", "True", "amount > 80"]),
            "minutes": draw.choice([None, 12, 20, 30]),
            "cases": draw.choice([None, None, 0, 1, 2]),
        }
        for name in ("junior", "senior", "lead")
    ]
    roles[0]["escalates"] = {"to": "senior", "share": "doubt", "minutes": "effort + 3"}
    if seed % 2:
        roles[1]["escalates"] = {"to": "lead", "share": "0.5", "minutes": "9"}
    else:
        roles[1:] = [roles[1] | {"count": 2}]
    costs = {"miss": "amount", "false_block": 30}
    capacity = {"minutes": draw.choice([None, None, 35])}
    given = {"costs": costs, "handling_minutes": "effort", "analysts": roles, "capacity": capacity}
    return frame, PLAIN | given


def saving_if_it_fits(frame, scenario, names):
    """Follows each review up its chain, in plain Python. `names` has None for a passed case."""
    roles = {role["name"]: role for role in scenario["analysts"]}
    used, saving = {}, 0.0

    def spend(who, minutes, reviews):
        before = used.get(who, (0, 0))
        used[who] = before[0] + minutes, before[1] + reviews

    def takes(role, row):
        return role["cases"] != 0 and eval(role["handles"], row)

    for row, name in zip(frame, names, strict=True):
        if name is None:
            continue
        role, weight = roles[name.partition("-")[0]], 1.0
        if not takes(role, row):
            return None
        minutes = row["effort"] / role["speed"]
        spend((role["name"], name), minutes, 1)
        while role:
            spend(role["name"], weight * minutes, weight)
            spend("team", weight * minutes, 0)
            up = role.get("escalates")
            share = eval(up["share"], row) if up and takes(roles[up["to"]], row) else 0
            verdict = 0.5 * (row["amount"] * role["catch_rate"] - 30 * role["false_block_rate"])
            saving += weight * ((1 - share) * verdict - role["review_cost"])
            role, weight = roles[up["to"]] if share else None, weight * share
            minutes = share and eval(up["minutes"], row)
    for who, uses in used.items():
        owner = scenario["capacity"] if who == "team" else roles[who if who in roles else who[0]]
        people = owner.get("count", 1) if who in roles else 1
        for use, unit in zip(uses, ("minutes", "cases"), strict=True):
            if owner.get(unit) is not None and use > people * owner[unit] + 1e-9:
                return None
    return saving


@pytest.mark.parametrize("seed", range(14))
def test_small_days_match_brute_force(seed):
    frame, scenario = random_day(seed)
    rows, result = frame.to_dict("records"), planner.plan(frame, scenario, gap=0)
    every = itertools.product([None, *result.analysts["analyst"]], repeat=len(rows))
    savings = (saving_if_it_fits(rows, scenario, names) for names in every)
    best = max(saving for saving in savings if saving is not None)
    assert result.expected_saving == pytest.approx(best)
    assert result.saving_bound >= best - 1e-9
    for policy in "top_score", "value_per_minute":
        simple = planner.plan(frame, scenario, policy=policy)
        names = [queues(simple).get(row["case_id"]) for row in rows]
        assert saving_if_it_fits(rows, scenario, names) == pytest.approx(simple.expected_saving)


def test_a_roster_file_may_give_the_escalation(tmp_path):
    roster = tmp_path / "roster.csv"
    roster.write_text(
        "name,minutes,Escalates to,escalates_share,escalates_minutes\n"
        "junior,50,senior,20%,15\nsenior,19,,,\n"
    )
    result = planner.plan(day(), team() | {"analysts": str(roster)})
    assert loads(result, "reserved_minutes")["senior"] == pytest.approx(15)


def test_a_threshold_is_feasible_only_if_its_escalations_fit():
    # The junior has time for all five, and the senior for two escalations and nothing else.
    def feasible(count):
        scenario = team({"minutes": 6})
        return planner.feasibility(day(count), scenario, threshold=0.5).summary["feasible"]

    assert feasible(2) and not feasible(5)

"""Every command under `classes`, against arithmetic done here on the classes one by one."""

import itertools
import re
import sqlite3
import zipfile

import numpy as np
import pandas as pd
import pytest

import planner
from planner import InputError

STOPS = {"stolen": 0.9, "friendly": 0.2}
CLASSES = {
    "stolen": {"probability": "p_stolen", "miss": "amount + 15", "effectiveness": 0.9},
    "friendly": {"probability": "p_friendly", "miss": "amount / 2", "effectiveness": 0.2},
}
UNSTATED = {name: each | {"probability": None} for name, each in CLASSES.items()}
COSTS = {"review": 2, "false_alarm": 1, "false_block": 60}
DAILY = {"classes": CLASSES, "costs": COSTS, "capacity": {"cases": 8}, "thresholds": [0.3]}
BLOCKING = DAILY | {"auto_block": "amount < 60"}
TIMED = BLOCKING | {
    "capacity": None,
    "deadline": {"minutes": 120},
    "handling_minutes": 30,
    "analysts": [{"name": "ann", "shift": "09:00-15:00"}],
}
LAST = "2027-03-08"


def history(days=8, a_day=40, seed=0):
    """The higher the score, the likelier a positive is to be a stolen card."""
    random, size = np.random.default_rng(seed), days * a_day
    score = random.beta(1, 2, size)
    stolen, lot = score * (0.1 + 0.8 * score), random.random(size)
    minutes = np.arange(size) // a_day * 1440 + random.integers(480, 960, size)
    return pd.DataFrame(
        {
            "case_id": [f"c{number:05}" for number in range(size)],
            "date": pd.Timestamp("2027-03-01") + pd.to_timedelta(minutes, "min"),
            "score": score,
            "p_stolen": stolen,
            "p_friendly": score - stolen,
            "amount": random.lognormal(4, 0.8, size).round(),
            "channel": random.choice(["web", "shop"], size),
            "label": np.select([lot < stolen, lot < score], ["stolen", "friendly"], "0"),
        }
    )


CASES = history()
TODAY = CASES[CASES["date"] >= LAST]


def loss(case, label):
    return {"stolen": case.amount + 15, "friendly": case.amount / 2, "0": 0}[label]


def saving(case, action, label, catch_rate=1):
    if action == "review":
        return -3 if label == "0" else loss(case, label) * STOPS[label] * catch_rate - 2
    return (loss(case, label) or -60) if action == "block" else 0


def expected(case, action, catch_rate=1):
    chances = {"stolen": case.p_stolen, "friendly": case.p_friendly, "0": 1 - case.score}
    return sum(p * saving(case, action, label, catch_rate) for label, p in chances.items())


def acted_on(decisions):
    return list(decisions[["case_id", "action"]].merge(CASES).itertuples())


def realised(decisions):
    return sum(saving(case, case.action, case.label) for case in acted_on(decisions))


@pytest.mark.parametrize("seed", range(8))
def test_a_plan_matches_brute_force(seed):
    cases = history(1, 6, seed)
    analysts = [{"name": "a", "cases": 1}, {"name": "b", "cases": 2, "catch_rate": 0.6}]
    options = [
        {
            "a": expected(case, "review"),
            "b": expected(case, "review", 0.6),
            "": max(0, expected(case, "block") * (case.amount < 60)),
        }
        for case in cases.itertuples()
    ]
    best = max(
        sum(option[who] for option, who in zip(options, choice, strict=True))
        for choice in itertools.product(["a", "b", ""], repeat=6)
        if choice.count("a") <= 1 and choice.count("b") <= 2
    )
    plan = planner.plan(cases, BLOCKING | {"capacity": None, "analysts": analysts}, gap=0)
    assert plan.summary["expected_saving"] == pytest.approx(best)


@pytest.mark.parametrize("scenario", [BLOCKING, TIMED])
def test_a_saved_run_is_explained_replanned_and_reported_by_class(scenario, tmp_path):
    plan = planner.plan(TODAY, scenario)
    cases = acted_on(plan.decisions)
    assert plan.summary["expected_saving"] == pytest.approx(
        sum(expected(case, case.action) for case in cases)
    )
    plan.save(run := tmp_path / "run")
    case = next(case for case in cases if case.action == "review")
    stolen = planner.explain(run, case.case_id).classes["stolen"]
    assert (stolen.probability, stolen.miss) == pytest.approx((case.p_stolen, case.amount + 15))
    done = pd.DataFrame({"case_id": [case.case_id], "outcome": ["friendly"]})
    now = {"now": f"{LAST} 12:00"} if "deadline" in scenario else {}
    assert planner.replan(run, done=done, **now).summary["expected_saving"] > 0

    report = planner.results([run], labels=TODAY[["case_id", "label"]], done="all")
    assert report.summary["realised_saving"] == pytest.approx(realised(plan.decisions))
    assert report.losses.at_stake == pytest.approx(sum(loss(each, each.label) for each in cases))
    assert report.history["label"].tolist() == TODAY["label"].tolist()


def test_an_unknown_outcome_may_be_of_the_dearest_class():
    plan = planner.plan(TODAY, DAILY)
    first, *others = acted_on(plan.decisions.query("action == 'review'"))
    summary = planner.results(plan, outcomes={first.case_id: "0"}, done="all").summary
    most = sum(saving(case, "review", "stolen") for case in others)
    assert summary["most_saving"] == pytest.approx(most - 3)


def test_what_proved_true_corrects_the_class_of_a_verdict():
    plan = planner.plan(TODAY, DAILY)
    case = acted_on(plan.decisions.query("action == 'review'"))[0]
    report = planner.results(
        plan, outcomes={case.case_id: "stolen"}, labels={case.case_id: "Friendly"}
    )
    assert report.summary["realised_saving"] == pytest.approx(saving(case, "review", "friendly"))
    assert report.log.table().query("event == 'labelled'")["class"].tolist() == ["friendly"]


@pytest.mark.parametrize("classes", [CLASSES, UNSTATED])
@pytest.mark.parametrize("scenario", [BLOCKING, BLOCKING | {"backlog": {"days": 1}}, TIMED])
def test_a_backtest_realises_the_class_that_the_label_names(scenario, classes):
    result = planner.backtest(CASES, scenario | {"classes": classes}, start="2027-03-06")
    for policy, made in result.decisions.groupby("policy"):
        cases = made.merge(CASES.drop(columns="date")).to_dict("records")
        by_table = sum(c.get(f"saving_if_{c['label']}", c["saving_if_negative"]) for c in cases)
        assert result.summary["policies"][policy]["realised_saving"] == pytest.approx(by_table)
        if "expired" not in set(made["action"]):
            assert by_table == pytest.approx(realised(made))


def test_hindsight_knows_the_class_and_a_lead_is_the_difference():
    result = planner.backtest(CASES, DAILY, start=LAST)
    gains = sorted(max(0, saving(case, "review", case.label)) for case in TODAY.itertuples())
    savings = {name: of["realised_saving"] for name, of in result.summary["policies"].items()}
    assert savings["hindsight"] == pytest.approx(sum(gains[-8:]))
    for name, lead in result.versus.items():
        assert lead.difference == pytest.approx(savings["optimal"] - savings[name])


def cost_at(threshold):
    return sum(
        loss(case, case.label) - saving(case, "review", case.label) * (case.score >= threshold)
        for case in CASES.itertuples()
    )


@pytest.mark.slow
@pytest.mark.parametrize("classes", [CLASSES, UNSTATED])
def test_thresholds_count_any_class_and_cost_each_as_its_own(classes):
    scenario = DAILY | {"classes": classes}
    cheapest = min(map(cost_at, CASES["score"]))
    best = planner.thresholds(CASES, scenario).best
    assert best.cost == pytest.approx(cheapest)
    assert best.tp == (CASES.query("score >= @best.threshold")["label"] != "0").sum()
    plain = {"name": "plain", "costs": {"miss": 50}}
    compared = planner.compare(CASES, [plain, scenario | {"name": "own", "capacity": None}])
    assert compared.scanned.thresholds["own"].cost == pytest.approx(cheapest)
    vary = {"classes.friendly.effectiveness": (0.2, 1, 2)}
    swept = planner.sensitivity(TODAY if classes is CLASSES else CASES, scenario, vary=vary)
    costs = [point.cheapest.cost for point in swept.points]
    assert costs[0] > costs[1]
    assert classes is CLASSES or costs[0] == pytest.approx(cheapest)


def test_feasibility_values_alerts_by_label_or_else_by_probability():
    alerts = list(CASES.query("score >= 0.3").itertuples())
    by_label = planner.feasibility(CASES, DAILY, threshold=0.3).summary
    assert 8 * by_label["saving_per_day"] == pytest.approx(cost_at(2) - cost_at(0.3))
    by_chance = planner.feasibility(CASES.drop(columns="label"), DAILY, threshold=0.3).summary
    assert 8 * by_chance["saving_per_day"] == pytest.approx(
        sum(expected(case, "review") for case in alerts)
    )


@pytest.mark.slow
@pytest.mark.parametrize("classes", [CLASSES, UNSTATED])
def test_calibration_finds_each_class_s_probability(classes, tmp_path):
    past = history(7, 1500, seed=1).assign(case_id=lambda cases: "h" + cases["case_id"])
    wrong = {"p_stolen": lambda cases: cases["p_stolen"] / 3}
    scenario = DAILY | {"classes": classes}
    found = planner.calibrate(past.assign(**wrong), scenario)
    assert found.classes["stolen"].after.verdict == "no_fault_found"
    assert classes is UNSTATED or found.classes["stolen"].before.verdict == "too_low"
    plan = planner.plan(TODAY.assign(**wrong), scenario, history=past.assign(**wrong))
    plan.save(tmp_path / "run")
    for case in TODAY.head(4).itertuples():
        own = planner.explain(tmp_path / "run", case.case_id).classes
        assert own["stolen"].probability == pytest.approx(case.p_stolen, abs=0.04)
        assert own["friendly"].probability == pytest.approx(case.p_friendly, abs=0.04)


@pytest.mark.slow
def test_stated_probabilities_calibrate_a_class_that_the_score_does_not_rank(tmp_path):
    random, past = np.random.default_rng(0), history(8, 500)
    stolen, friendly = past["score"] / 3, random.beta(0.5, 2, len(past)) * 0.6
    lot = random.random(len(past))
    label = np.select([lot < stolen, lot < stolen + friendly], ["stolen", "friendly"], "0")
    past = past.assign(p_stolen=stolen / 2, p_friendly=friendly * 1.3, label=label)
    fitted = planner.calibrate(past, DAILY).calibrator
    predicted = fitted.predict(past)
    assert np.abs(predicted - stolen - friendly).mean() < 0.03
    today = past.tail(50).drop(columns="label")
    planner.plan(today, DAILY, calibrator=fitted).save(tmp_path / "run")
    decisions = planner.replan(tmp_path / "run").decisions.sort_values("case_id")
    assert decisions["probability"].to_numpy() == pytest.approx(predicted[-50:])

    timed = planner.load_scenario(TIMED, {"auto_block": None})
    fitted = planner.calibrate(past[past["date"] < "2027-03-05"], timed).calibrator
    planner.rule(past, timed, calibrator=fitted).save(tmp_path / "rule")
    rule, ratios = planner.load_rule(tmp_path / "rule"), []
    plan = planner.plan(today, timed, calibrator=fitted).decisions.set_index("case_id")
    for case in today.to_dict("records"):
        decision, planned = rule.decide(case), plan.loc[case["case_id"]]
        if decision.action == planned["action"] == "review":
            gain = planned["expected_saving"] + 1 - planned["probability"]
            ratios.append(30 * decision.priority / gain)
    assert ratios
    assert ratios == pytest.approx([1] * len(ratios))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [CLASSES, UNSTATED])
def test_a_rule_ranks_by_the_sum_over_the_classes(classes, tmp_path):
    scenario = TIMED | {"classes": classes, "auto_block": None, "calibration": {"by": "channel"}}
    result = planner.rule(CASES, scenario)
    result.save(tmp_path / "rule")
    rule = planner.load_rule(tmp_path / "rule")
    database = sqlite3.connect(":memory:")
    CASES.to_sql("cases", database)
    in_sql = {key: rest for key, *rest in database.execute(rule.sql("cases", "sqlite"))}
    database.close()
    calibrator = planner.calibrate(CASES[CASES["date"] < str(result.split.first_day)], scenario)
    given = {"calibrator": calibrator.calibrator} if classes is UNSTATED else {}
    plan = planner.plan(TODAY, scenario, **given).decisions.set_index("case_id")
    ratios = []
    for case in TODAY.to_dict("records"):
        decision = rule.decide(case)
        assert in_sql[case["case_id"]] == [decision.action, pytest.approx(decision.priority)]
        planned = plan.loc[case["case_id"]]
        if decision.action == planned["action"] == "review":
            gain = planned["expected_saving"] + 1 - planned["probability"]
            ratios.append(30 * decision.priority / gain)
    assert len(ratios) > 3
    assert ratios == pytest.approx([1] * len(ratios))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probability": "score"}, "its own probability"),
        ({"costs": {"miss": 5}}, "its own miss"),
        ({"costs": {"effectiveness": 1}}, "its own effectiveness"),
        ({"labels": {"positive": ["fraud"]}}, "a class's name"),
        ({"labels": {"negative": ["Friendly"]}}, "another meaning"),
        ({"classes": {}}, "lists no class"),
        ({"classes": CLASSES | {"other": {"miss": 1}}}, "every class, or to none"),
        ({"classes": UNSTATED}, "a `probability` for each class"),
    ],
)
def test_a_scenario_that_cannot_be_meant_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        planner.plan(TODAY, DAILY | change)


def test_probabilities_above_1_in_sum_are_refused_with_their_row():
    cases = history(1, 3).assign(p_stolen=[0.5, 0.7, 0.1], p_friendly=0.5)
    with pytest.raises(InputError, match=r"row \d.*'c00001'.*sum of the classes.* is 1\.2"):
        planner.plan(cases, DAILY)


@pytest.mark.parametrize("label", ["1", "yes", "stolne"])
def test_a_positive_label_must_name_its_class(label):
    message = rf"row \d+.*'{label}' names no class.*friendly, stolen"
    with pytest.raises(InputError, match=message):
        planner.thresholds(CASES.replace({"label": {"stolen": label}}), DAILY)
    with pytest.raises(InputError, match=message):
        planner.results(planner.plan(TODAY, DAILY), outcomes={TODAY["case_id"].iloc[0]: label})


def test_the_workbook_offers_the_outcomes_that_results_read_back(saved):
    run = planner.plan(history(days=1).drop(columns="label"), DAILY, xlsx=True)
    with zipfile.ZipFile(saved(run) / "queue.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    words = re.search('<formula1>"(.*)"</formula1>', sheet)[1].split(",")
    assert words == ["friendly", "stolen", "no"]
    outcomes = dict(zip(run.queue["case_id"], words, strict=False))
    assert planner.results(run, outcomes=outcomes).positives_caught == 2

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import planner
from planner import InputError, examples

BANK = Path(__file__).parents[2] / "data" / "bank_15000.csv"
CASES = pd.DataFrame(
    {"case_id": ["a", "b", "c"], "score": [0.8, 0.4, 0.1], "amount": [10, 200, 500]}
)
# A review saves score * (amount + fee) * recovery - 4: with no fee, 4, 76 and 46.
SCENARIO = {
    "probability": "score",
    "assumptions": {
        "fee": {"value": 0, "range": [0, 400]},
        "recovery": {"value": 1, "range": [0.2, 1]},
        "unranged": 4,
    },
    "costs": {"miss": "(amount + fee) * recovery", "review": "unranged"},
    "capacity": {"cases": 1},
}


def break_evens(result, path):
    rows = result.summary["break_evens"]
    return {(row["kind"], row["side"]): row["value"] for row in rows if row["path"] == path}


def test_the_tornado_ranks_by_regret_and_not_by_swing():
    scenario = SCENARIO | {"assumptions": SCENARIO["assumptions"].copy()}
    scenario["assumptions"]["recovery"] = {"value": 1, "range": [0.2, 10]}
    fee, recovery = planner.sensitivity(CASES, scenario).summary["tornado"]
    assert (fee["path"], fee["matters"], fee["regret_at"]) == ("assumptions.fee", True, 400)
    assert (fee["regret"], fee["swing"]) == pytest.approx((328 - 240, 328 - 80))
    # a, at 0.8 * (10 + fee), passes b at a fee of 180, and the values tried are 50 apart.
    assert (fee["matters_from"], fee["regret_from"]) == pytest.approx((200, 168 - 160))
    assert (recovery["regret"], recovery["matters"]) == (0, False)
    assert recovery["swing"] == pytest.approx(800 - 16)


def test_break_evens_of_the_queue_on_paper():
    result = planner.sensitivity(CASES, SCENARIO)
    # Threshold 0.5 reviews a, and the plan b: 0.8 * (10 + fee) = 0.4 * (200 + fee).
    assert break_evens(result, "assumptions.fee") == pytest.approx(
        {("plan_stops_beating_rule", "above"): 180}
    )
    at_default = break_evens(result, "costs.effectiveness")
    assert at_default["reviewing_stops_paying", "below"] == pytest.approx(4 / 80)


def test_todays_reviews_stop_paying_before_the_last_review_does():
    scenario = SCENARIO | {"capacity": {"cases": 2}}
    result = planner.sensitivity(CASES, scenario, vary={"costs.review": (0, 100, 2)})
    found = break_evens(result, "costs.review")
    assert found["queue_stops_paying", "above"] == pytest.approx((80 + 50) / 2)
    assert found["reviewing_stops_paying", "above"] == pytest.approx(80)


def test_break_evens_of_the_threshold_on_paper():
    cases = pd.DataFrame({"case_id": list("abcd"), "score": [9, 7, 5, 3], "label": [0, 1, 0, 0]})
    cases = pd.concat([cases, pd.DataFrame({"case_id": ["e"], "score": [2], "label": [1]})])
    scenario = {"costs": {"miss": 15, "false_alarm": 10}}
    result = planner.sensitivity(cases, scenario, vary={"costs.miss": (1, 100, 3)})
    assert break_evens(result, "costs.miss") == pytest.approx(
        {
            ("best_threshold_changes", "below"): 10,
            ("best_threshold_changes", "above"): 20,
            ("flagging_stops_paying", "below"): 10,
        }
    )
    assert [run["threshold"] for run in result.summary["runs"]] == [None, 0, 0]
    assert result.summary["plans_skipped"]
    assert result.summary["runs"][0]["expected_saving"] is None


def test_capacity_can_be_varied_and_a_queue_that_does_not_fit_has_no_regret():
    result = planner.sensitivity(CASES, SCENARIO, vary=["capacity.cases=0:3:4"])
    runs = result.summary["runs"]
    assert [run["values"] for run in runs] == [{"capacity.cases": n} for n in range(4)]
    assert [run["reviews"] for run in runs] == [0, 1, 2, 3]
    assert [run["expected_saving"] for run in runs] == pytest.approx([0, 76, 122, 126])
    assert [run["regret"] for run in runs] == pytest.approx([None, 0, 46, 50])


def test_a_scenario_can_hold_its_sweeps_and_vary_replaces_them():
    scenario = SCENARIO | {"sensitivity": {"costs.review": "0:1:3"}}
    runs = planner.sensitivity(CASES, scenario).runs
    assert runs["costs.review"].tolist() == [0, 0.5, 1]
    assert len(planner.sensitivity(CASES, scenario, vary={"costs.miss": (1, 2, 2)}).runs) == 2


def test_with_nothing_to_vary_the_effectiveness_is():
    result = planner.sensitivity(CASES, {"probability": "score", "costs": {"miss": 10}})
    assert result.runs["expected_saving"].tolist() == pytest.approx(np.linspace(0, 13, 9))


def test_a_longer_backlog_opens_more_cases():
    cases = CASES.assign(date=["2027-01-06", "2027-01-05", "2027-01-04"])
    scenario = SCENARIO | {"backlog": {"days": 0}, "capacity": {"cases": 3}}
    for run in planner.sensitivity(cases, scenario, vary=["backlog.days=0:2:3"]).summary["runs"]:
        alone = planner.plan(cases, scenario, overrides=run["values"]).summary
        assert run["expected_saving"] == pytest.approx(alone["expected_saving"])


TEAM = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 1},
    "analysts": [
        {"name": "senior", "cases": 20, "catch_rate": 0.95},
        {"name": "junior", "count": 2, "cases": 30, "catch_rate": 0.8, "handles": "amount < 300"},
    ],
}
GRID = {"analysts.junior.count": (1, 3, 3), "costs.false_alarm": (0, 60, 9)}


@pytest.fixture(scope="module")
def swept():
    return planner.sensitivity(examples.CARD_CASES, TEAM, vary=GRID)


@pytest.mark.slow
def test_points_agree_with_separate_plans(swept):
    for run in swept.summary["runs"][::3]:
        alone = planner.plan(examples.CARD_CASES, TEAM, overrides=run["values"]).summary
        assert run["expected_saving"] == pytest.approx(alone["expected_saving"], rel=0.0005)
        assert run["saving_bound"] >= alone["expected_saving"] - 1e-6


@pytest.mark.slow
def test_jobs_change_no_result(swept):
    spread = planner.sensitivity(examples.CARD_CASES, TEAM, vary=GRID, jobs=2)
    assert spread.summary["runs"] == swept.summary["runs"]


@pytest.mark.slow
def test_a_cluster_changes_no_result(swept, cluster):
    spread = planner.sensitivity(examples.CARD_CASES, TEAM, vary=GRID, cluster=cluster)
    assert spread.summary["runs"] == swept.summary["runs"]


@pytest.mark.parametrize("miss", ["loss", "loss * amount / 50"])
@pytest.mark.parametrize("seed", range(3))
def test_each_point_has_the_cheapest_of_all_thresholds(seed, miss):
    rng = np.random.default_rng(seed)
    score = rng.integers(1, 30, 80)
    label = (rng.random(80) < score / 40).astype(float)
    label[:5] = np.nan
    amount = 50 * rng.integers(1, 4, 80)
    cases = pd.DataFrame({"case_id": range(80), "score": score, "label": label, "amount": amount})
    scenario = {"assumptions": {"loss": 9}, "costs": {"miss": miss, "review": 1}}
    vary = {"assumptions.loss": (0, 12, 7), "costs.false_alarm": (0, 6, 4)}

    for run in planner.sensitivity(cases, scenario, vary=vary).summary["runs"]:
        loss, alarm = run["values"].values()
        missed = (label == 1) * loss * (1 if miss == "loss" else amount / 50)
        reviewed = (label == 1) + (label == 0) * (1 + alarm)
        totals = [
            (np.where(score >= cut, reviewed, missed).sum(), (score >= cut).sum())
            for cut in range(31)
        ]
        assert (run["cost"], run["flagged"]) == min(totals)
        if run["threshold"] is not None:
            assert (score >= run["threshold"]).sum() == run["flagged"]


def test_the_classic_surfaces_need_no_scenario(tmp_path):
    vary = {"costs.false_alarm": (1, 100, 12), "costs.miss": (100, 2000, 20)}
    result = planner.sensitivity(BANK, vary=vary)
    point = result.runs.set_index(list(vary)).loc[10, 500]
    assert (point["flagged"], point["cost"]) == (1824, 42_940)
    kinds = "threshold_heat_map", "threshold_surface", "cost_heat_map", "cost_surface", "tornado"
    assert set(kinds) <= set(result.figures)
    result.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 240


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"costs.miss": (1, 2, 500), "costs.review": (1, 2, 500)}, "500 x 500 = 250,000 points"),
        ({"costs.miss": (1, 2, 10**12)}, "1000000000000.*10,000 points"),
        ({"costs.mis": (1, 2, 3)}, "Did you mean"),
        ({"assumptions.fees": (1, 2, 3)}, "Did you mean 'fee'"),
        ({"costs.effectiveness": (0, 2, 3)}, "cannot be varied to 2"),
        ({"assumptions.fee": (-900, 0, 3)}, "must be a number, 0 or more"),
        ({"costs.miss": (2, 1, 3)}, "lower end first"),
        ({"name": (1, 2, 3)}, "not a number"),
        (["costs.miss=1:2"], "low:high:points"),
        (["capacity.cases=100%:300%:3"], "without %"),
        (["costs.miss"], "path=low:high:points"),
        (["costs.miss=1:2:3", "costs.miss=1:2:4"], "twice"),
    ],
)
def test_bad_sweeps(vary, message):
    with pytest.raises(InputError, match=message):
        planner.sensitivity(CASES, SCENARIO, vary=vary)


def labelled(seed):
    rng = np.random.default_rng(seed)
    score = rng.random(300).round(3)
    label = (rng.random(300) < score**2) * 1
    return pd.DataFrame({"case_id": range(300), "score": score, "label": label})


@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_is_cheapest_over_the_whole_stretch_that_is_stated(seed):
    cases, scenario = labelled(seed), {"costs": {"miss": 30, "false_alarm": 10}}
    result = planner.sensitivity(cases, scenario, vary={"costs.miss": (1, 900, 3)})
    table = next(b for b in result.page.blocks if getattr(b, "title", "") == "Break-evens")
    rows = [row for row in table.rows if row[0] == "costs.miss" and "threshold is" in row[3]]
    assert len(rows) == 2
    for _, _, stretch, claim in rows:
        for miss in np.linspace(*map(float, stretch.split(" to ")), 7):
            cuts = np.array([float(claim.split()[-1]), *cases.score, 2])[:, None]
            flagged, label = cases.score.to_numpy() >= cuts, cases.label.to_numpy()
            costs = np.where(flagged, 10 * (1 - label), miss * label).sum(axis=1)
            assert costs[0] == pytest.approx(costs.min())


@pytest.mark.parametrize(("today", "stretches"), [(0, [(40, 60)]), (50, [(40, 60), (60, 40)])])
def test_a_queue_that_pays_again_further_on_is_not_said_to_lose_there(today, stretches):
    scenario = {
        "probability": 1,
        "assumptions": {"x": {"value": today, "range": [0, 100]}},
        "costs": {"miss": "(x - 50) * (x - 50) + 1", "review": 101},
        "rules": [{"name": "every case", "review": "all"}],
    }
    rows = planner.sensitivity(CASES, scenario).break_evens
    rows = rows[(rows.path == "assumptions.x") & (rows.kind == "queue_stops_paying")]
    assert list(zip(rows.value, rows.until, strict=True)) == stretches


def test_a_falling_score_gives_the_mirror_image():
    cases, vary = labelled(0), {"costs.miss": (1, 90, 4)}
    scenario = {"costs": {"miss": 30, "false_alarm": 10}, "capacity": {"cases": 20}}
    mirrored = cases.assign(score=-cases.score)
    with pytest.raises(InputError, match="lower_is_riskier: true"):
        planner.sensitivity(mirrored, scenario, vary=vary)
    rising = planner.sensitivity(
        cases, scenario | {"probability": "score", "thresholds": [0.4]}, vary=vary
    )
    turned = {"probability": "-score", "thresholds": [-0.4], "lower_is_riskier": True}
    falling = planner.sensitivity(mirrored, scenario | turned, vary=vary)
    for name in "runs", "break_evens":
        table = falling.tables[name]
        pd.testing.assert_frame_equal(table.assign(threshold=-table.threshold), rising.tables[name])


def test_a_lookup_can_be_varied():
    scenario = {"lookups": {"loss": {"x": 30}}, "costs": {"miss": "loss[kind]", "false_alarm": 10}}
    cases = labelled(0).assign(kind="x")
    by_lookup = planner.sensitivity(cases, scenario, vary={"lookups.loss.x": (1, 90, 4)})
    direct = planner.sensitivity(cases, scenario, vary={"costs.miss": (1, 90, 4)})
    assert by_lookup.runs.cost.tolist() == pytest.approx(direct.runs.cost.tolist())


def test_todays_queue_still_fits_where_a_longer_shift_cuts_a_bundle_elsewhere():
    cases = pd.DataFrame({"case_id": list("abcd"), "score": [0.9, 0.8, 0.7, 0.6], "card": "x"})
    scenario = {
        "probability": "score",
        "costs": {"miss": 100},
        "handling_minutes": 10,
        "capacity": {"minutes": 20},
        "bundle": {"by": "card"},
    }
    result = planner.sensitivity(cases, scenario, vary={"capacity.minutes": (20, 30, 2)})
    # Twenty minutes review a and b. Thirty add c, which saves 70.
    assert [point.plan.regret for point in result.points] == pytest.approx([0, 70])
    assert result.bars[0].always_fits


def test_rows_of_other_days_are_counted():
    cases = CASES.assign(date=["2027-01-04", "2027-01-04", "2027-01-05"])
    rows = planner.sensitivity(cases, SCENARIO, date="2027-01-04").rows
    assert (rows.read, rows.decided, rows.left_out) == (3, 2, {"later_day": 1})

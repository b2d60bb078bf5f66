"""What the decisions saved, and what may be concluded from that."""

import numpy as np
import pytest

import planner
from tests.histories import STATED, simulated, table

ONE_A_DAY = STATED | {"capacity": {"cases": 1}}
ROWS = [
    ("past", 1, 0.6, 50, 1),
    ("a", 2, 0.9, 20, 1),
    ("b", 2, 0.5, 300, 1),
    ("c", 2, 0.1, 900, 1),
    ("d", 3, 0.7, 40, 1),
    ("e", 3, 0.4, 200, 0),
]


def text_of(result):
    return " ".join(getattr(block, "text", "") for block in result.page.blocks)


def test_figures_match_arithmetic_on_paper():
    result = planner.backtest(table(ROWS), ONE_A_DAY)
    policies, lead = result.summary["policies"], result.summary["versus"]["tuned_threshold"]
    assert {name: policy["realised_saving"] for name, policy in policies.items()} == {
        "optimal": 295 - 5,
        "tuned_threshold": 15 + 35,
        "threshold_0.5": 15 + 35,
        "top_score": 15 + 35,
        "top_miss_cost": 895 - 5,
        "top_value": 295 - 5,
        "value_per_minute": 295 - 5,
        "hindsight": 895 + 35,
    }
    plan = policies["optimal"]
    assert plan["forecast_saving"] == pytest.approx(145 + 75)
    assert (plan["reviews"], plan["positives_caught"], plan["money_caught"]) == (2, 1, 300)
    assert plan["share_of_hindsight"] == pytest.approx(240 / 880)
    assert policies["threshold_0.5"]["overflow"] == 1
    assert (lead["difference"], lead["verdict"]) == (240, "not_proven")
    assert (lead["carried_by"], lead["without_largest_two"]) == (["b"], -55)
    assert "One case carries" in text_of(result)


def test_identical_policies_differ_by_exactly_nothing():
    lead = planner.backtest(simulated(), STATED).summary["versus"]["top_value"]
    assert (lead["difference"], lead["low"], lead["high"]) == (0, 0, 0)
    assert (lead["verdict"], lead["carried_by"]) == ("not_proven", [])


def test_a_blank_label_is_unknown_and_bounds_the_saving():
    history = table(ROWS)
    result = planner.backtest(
        history.assign(label=history.label.mask(history.case_id == "b")), ONE_A_DAY
    )
    plan = result.summary["policies"]["optimal"]
    assert (plan["realised_saving"], plan["least_saving"], plan["most_saving"]) == (-5, -10, 290)
    assert plan["unknown_share"] == 0.5
    lead = result.versus["tuned_threshold"]
    assert (lead.difference, lead.least_difference, lead.most_difference) == (-55, -60, 240)
    assert "anywhere from -60 to +240" in result.page.answer
    assert "55" not in result.page.answer


def test_labels_kept_only_for_the_old_rule_give_no_false_verdict():
    history = simulated(days=40, per_day=100)
    reviewed = history.groupby("date").score.rank(ascending=False) <= 5
    truth, partial = (
        planner.backtest(rows, STATED).summary["versus"]["top_score"]
        for rows in (history, history.assign(label=history.label.where(reviewed)))
    )
    assert truth["difference"] > 0 > partial["difference"]
    assert partial["low"] < truth["difference"] < partial["high"]
    assert partial["verdict"] == "not_proven"


def test_weights_count_outcomes_and_never_capacity():
    history = table(ROWS).assign(
        label=[1, 1, 1, None, 1, None], inclusion_probability=[1, 1, 0.25, 0.25, 1, 0]
    )
    policies = planner.backtest(history, ONE_A_DAY).summary["policies"]
    plan = policies["optimal"]
    assert (plan["realised_saving"], plan["positives_caught"], plan["reviews"]) == (4 * 295, 4, 2)
    assert (plan["unknown"], plan["most_saving"]) == (1, 4 * 295 + 195)
    assert policies["top_miss_cost"]["unknown"] == 1
    assert "hindsight" not in policies


def test_weights_tune_the_threshold():
    history = table(
        [("a", 1, 0.9, 50, 1), ("b", 1, 0.2, 20, 1), ("c", 1, 0.2, 9, 0), ("d", 2, 0.5, 9, 1)]
    )
    weighted = history.assign(inclusion_probability=[1, 1, 0.1, 1])
    fits = (planner.backtest(rows, STATED).summary["fits"] for rows in (history, weighted))
    assert [fit["tuned_threshold"] for [fit] in fits] == [0.2, 0.9]


def test_an_overconfident_score_is_said_to_overshoot():
    history = simulated(days=30, per_day=200)
    honest, inflated = (
        planner.backtest(rows, STATED)
        for rows in (history, history.assign(score=history.score**0.2))
    )
    assert not honest.summary["forecast"]["beyond_chance"]
    assert inflated.summary["forecast"]["beyond_chance"]
    assert "overshoots" in text_of(inflated)


def test_group_rates_match_a_count_of_the_decisions():
    history = simulated()
    result = planner.backtest(history, STATED, by="region")
    reviewed = result.decisions.query("policy == 'optimal'").case_id
    tested = history[history.date >= "2026-03-06"]
    for row in result.groups.query("policy == 'optimal'").itertuples():
        group = tested[tested.region == row.group]
        flagged, positive = group.case_id.isin(reviewed), group.label == 1
        assert (row.cases, row.reviews, row.positives) == (
            len(group),
            flagged.sum(),
            positive.sum(),
        )
        assert row.false_positive_rate == pytest.approx(flagged[~positive].mean())
        assert row.false_negative_rate == pytest.approx(1 - flagged[positive].mean())
        assert row.review_rate_low < flagged.mean() < row.review_rate_high
    assert set(result.groups.group) == {"north", "south"}


def test_a_run_is_saved_with_its_charts_and_causal_assumptions(tmp_path):
    scenario = STATED | {"assumptions": {"recovery": {"value": 0.5, "causal": True}, "fee": 1}}
    result = planner.backtest(table(ROWS), scenario, overrides={"costs.effectiveness": "recovery"})
    result.save(tmp_path / "run")
    plan = result.summary["policies"]["optimal"]
    assert (plan["money_caught"], plan["realised_saving"]) == (1260, 630 - 25)
    assert [*result.summary["causal_assumptions"]] == [
        "costs.effectiveness",
        "assumptions.recovery",
    ]
    assert set(result.figures) == {"cumulative_saving", "differences"}
    assert (tmp_path / "run/decisions.csv").exists()


def outside(shared, name, miss, review, cases, overrides):
    scenario = {"costs": {"miss": miss, "review": review}, "capacity": {"cases": cases}}
    path = shared / f"data/cases/{name}.csv.gz"
    return planner.backtest(path, scenario, overrides=overrides).summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "savings", "verdict"),
    [
        (("handbook_cards", "amount", 5, 30), [126_240, 71_424, 112_864, 142_358], "better"),
        (("handbook_cards", "amount", 5, 100), [157_983, 154_941, 112_432, 182_342], "better"),
        (
            ("customs", "0.1 * amount", 20_000, 10),
            [217_711_629, 25_467_762, 192_426_901, 247_833_251],
            "better",
        ),
        (
            ("insurance_claims", "amount", 1_000, 3),
            [2_433_890, 2_236_970, 1_458_110, 3_749_000],
            "not_proven",
        ),
    ],
)
def test_savings_on_outside_data(shared, run, savings, verdict):
    summary = outside(shared, *run, {"probability": "score"})
    names = "optimal", "top_score", "top_miss_cost", "hindsight"
    assert [round(summary["policies"][name]["realised_saving"]) for name in names] == savings
    assert summary["versus"]["tuned_threshold"]["verdict"] == verdict


@pytest.mark.slow
def test_calibration_rescues_a_badly_scaled_score(shared):
    summary = outside(shared, "handbook_cards", "amount", 5, 100, {"columns.score": "raw_score"})
    plan, tuned = (summary["policies"][name] for name in ("optimal", "tuned_threshold"))
    assert plan["realised_saving"] >= tuned["realised_saving"] == pytest.approx(157_938, abs=0.5)


@pytest.mark.slow
def test_an_audit_sample_estimates_the_missed_positives_without_bias():
    history = simulated(days=2, per_day=400)
    chance = np.where(history.score >= 0.5, 1, 0.2)
    rng = np.random.default_rng(0)

    def missed(rows):
        summary = planner.backtest(rows, STATED | {"capacity": None}).summary
        return summary["policies"]["threshold_0.5"]["positives_missed"]

    samples = [
        history.assign(label=history.label.where(rng.random(len(history)) < chance))
        for _ in range(30)
    ]
    truth = history.query("date == '2026-03-03' and score < 0.5").label.sum()
    estimates = [missed(sample.assign(inclusion_probability=chance)) for sample in samples]
    assert abs(np.mean(estimates) - truth) < 3 * np.std(estimates) / np.sqrt(len(estimates))
    assert missed(samples[0]) < truth / 2

"""What a backtest may say with the labels that teams really have."""

import pandas as pd
import pytest

import planner
from benchmarks import evidence
from benchmarks.worlds import LABELLINGS, World
from tests.histories import MONEY, STATED, simulated, table


def backtest(labelling, seed=0, **world):
    world = World(LABELLINGS[labelling], **{"days": 20, **world})
    return planner.backtest(world.draw(seed).history, world.scenario | {"probability": "score"})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["audit_1", "audit_5, late, Pareto, bursts"])
def test_intervals_hold_under_a_thin_audit(name):
    found = evidence.measured(evidence.SETTINGS[name], runs=6)
    assert found.covered["tuned_threshold"] == 1
    assert found.covered.mean() >= 0.92
    assert not found.false.any()


def test_an_audit_that_nobody_finished_leaves_its_cases_unknown():
    result = backtest("audit_unfinished")
    assert result.unknown_labels == 10 * (500 - 20)
    assert result.versus["tuned_threshold"].interval.verdict == "not_proven"
    assert result.versus["tuned_threshold"].more_days is None


def test_chargebacks_give_a_range_that_holds_the_lead_on_full_labels():
    full, partial = (backtest(name) for name in ("all", "reviewed_half_chargebacks"))
    for name in "top_score", "top_miss_cost":
        lead = partial.versus[name]
        assert lead.least_difference < full.versus[name].difference < lead.most_difference
    assert "anywhere from" in partial.page.answer
    assert "it saved" not in partial.page.answer
    assert partial.forecast.realised == pytest.approx(backtest("reviewed").forecast.realised, 0.1)


def test_positives_alone_tune_no_threshold():
    with pytest.raises(planner.InputError, match=r"labels\.mature_after"):
        backtest("chargebacks_only")


@pytest.mark.parametrize(("charged_on", "tuned"), [("2026-03-02", 0.2), ("2026-03-03", 0.9)])
def test_the_threshold_is_tuned_on_the_labels_that_had_arrived(charged_on, tuned):
    rows = [("a", 1, 0.9, 50, 1), ("b", 1, 0.2, 90, 1), ("c", 1, 0.2, 9, 0), ("d", 3, 0.5, 9, 1)]
    history = table(rows).assign(on=["2026-03-01", charged_on, None, "2026-03-03"])
    scenario = STATED | {"columns": {"label_date": "on"}, "labels": {"mature_after": 1}}
    assert planner.backtest(history, scenario).fits[0].tuned_threshold == tuned


def test_a_chargeback_that_came_later_changes_no_fit():
    history = simulated(days=10, per_day=40)
    history["on"] = (pd.to_datetime(history.date) + pd.Timedelta(days=2)).where(history.label == 1)
    pending = history.on >= "2026-03-08"
    without = history.assign(label=history.label.mask(pending, 0), on=history.on.mask(pending))
    scenario = MONEY | {"columns": {"label_date": "on"}, "labels": {"mature_after": 2}}
    first, second = (
        planner.backtest(rows, scenario, refit=1).summary["fits"] for rows in (history, without)
    )
    assert first[1]["date"] == "2026-03-08"
    assert first[:2] == second[:2]
    assert first[2] != second[2]


def test_more_days_at_the_same_pace_give_the_verdict():
    def result(days):
        rows = [("past", 1, 0.6, 50, 1)]
        for day in range(2, 2 + days):
            rows += [(f"a{day}", day, 0.9, 100, 1), (f"b{day}", day, 0.7, 250, 1)]
        return planner.backtest(
            table(rows), STATED | {"capacity": {"cases": 1}}, start="2026-03-02"
        )

    leads = {days: result(days).versus["tuned_threshold"] for days in (4, 20)}
    assert leads[4].interval.verdict == "not_proven"
    assert f"about {leads[4].more_days} more days" in result(4).page.answer
    needed = 4 + leads[4].more_days
    assert result(needed // 2 + 1).versus["tuned_threshold"].interval.verdict == "not_proven"
    assert result(needed * 3 // 2).versus["tuned_threshold"].interval.verdict == "better"
    assert leads[20].more_days is None

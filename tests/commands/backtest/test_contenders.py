"""Users' own policies, scores and calibrators, in the same replay as ours."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import planner
from planner.cli.app import app
from tests.histories import MONEY, STATED, simulated

HISTORY = simulated(days=6, per_day=40)
TESTED = HISTORY[HISTORY.date >= "2026-03-05"]


def saving_of_top_five(priority):
    top = TESTED[priority.groupby(TESTED.date).rank(ascending=False) <= 5]
    return (top.label * top.amount - 5).sum()


class SmallestFirst:
    def decide(self, problem):
        smallest = problem.table.nsmallest(5, "amount").case_id
        return planner.Plan.from_reviews(problem, dict.fromkeys(smallest, problem.analysts[0]))


def test_a_formula_a_function_and_a_policy_match_arithmetic():
    policies = {
        "formula": "score * sqrt(amount)",
        "function": lambda cases: cases.score**2 * cases.amount,
        "object": SmallestFirst(),
    }
    result = planner.backtest(HISTORY, STATED, policies=policies)
    expected = {
        "formula": saving_of_top_five(TESTED.score * TESTED.amount**0.5),
        "function": saving_of_top_five(TESTED.score**2 * TESTED.amount),
        "object": saving_of_top_five(-TESTED.amount),
    }
    plan = result.scores["optimal"].realised_saving
    for name, saving in expected.items():
        assert result.scores[name].realised_saving == pytest.approx(saving)
        assert result.versus[name].difference == pytest.approx(plan - saving)


def test_a_copy_of_one_of_ours_has_its_interval():
    versus = planner.backtest(HISTORY, MONEY, refit=1, policies={"copy": "score"}).summary["versus"]
    assert versus["copy"] == versus["top_score"]


def test_the_command_line_takes_formulas_on_columns_that_the_scenario_does_not_use(tmp_path):
    HISTORY.to_csv(path := tmp_path / "history.csv", index=False)
    settings = "probability=score", "costs.miss=100", "capacity.cases=5"
    words = ["backtest", str(path), "--json", *(f"--set={each}" for each in settings)]
    ran = CliRunner().invoke(app, [*words, "--policy", "south = amount * (region == 'south')"])
    south = TESTED[TESTED.region == "south"].sort_values("amount").groupby("date").tail(5)
    assert json.loads(ran.stdout)["policies"]["south"]["realised_saving"] == 100 * south.label.sum()


@pytest.mark.parametrize("backlog", [{}, {"backlog": {"days": 2}}])
def test_no_policy_sees_a_label_or_a_later_arrival(backlog):
    history = HISTORY.assign(charged_on=HISTORY.date.where(HISTORY.label == 1))
    scenario = STATED | backlog | {"columns": {"label_date": "charged_on"}}
    days = []

    class Spy:
        def decide(self, problem):
            for table in problem.table, problem.cases.cells:
                assert set(table.columns) == {"case_id", "date", "score", "amount", "region"}
                assert table.date.max().date() == problem.day
            days.append(problem.day.day)
            return planner.plan_by_priority(problem, np.zeros(len(problem)))

    planner.backtest(history, scenario, policies={"spy": Spy()})
    assert days == [5, 6, 7]


@pytest.mark.parametrize("scenario", [MONEY, STATED, MONEY | {"backlog": {"days": 1}}])
def test_each_score_is_calibrated_and_planned_as_it_would_be_alone(scenario):
    noise = np.random.default_rng(1).normal(0, 15, len(HISTORY))
    history = HISTORY.assign(challenger=100 * HISTORY.score + noise)
    both = planner.backtest(history, scenario, score=["score", "challenger"], refit=2)
    for policy, column in ("optimal", "score"), ("optimal_challenger", "challenger"):
        changes = {"columns.score": column, "probability": None}
        alone = planner.backtest(history, scenario, overrides=changes, refit=2)
        assert both.scores[policy].realised_saving == alone.scores["optimal"].realised_saving
        assert both.scores[policy].forecast_saving == alone.scores["optimal"].forecast_saving
    assert both.versus["optimal_challenger"].difference != 0


class BaseRate:
    """It forecasts the share of positives that it was fitted on."""

    classes_ = np.array([0, 1])

    def fit(self, features, labels, sample_weight=None):
        self.rate = np.average(labels, weights=sample_weight)
        return self

    def predict_proba(self, features):
        return np.tile([1 - self.rate, self.rate], (len(features), 1))


@pytest.mark.parametrize("scenario", [MONEY, STATED])
def test_a_calibrator_is_refitted_on_each_days_past(scenario):
    made = planner.backtest(HISTORY, scenario, calibrator=BaseRate(), refit=1).decisions
    by_day = made[made.policy == "optimal"].groupby("date").probability.max()
    past = [HISTORY.label[HISTORY.date < str(day.date())].mean() for day in by_day.index]
    assert by_day.tolist() == pytest.approx(past)
    assert len(past) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policies": {"top_score": "amount"}}, "built in"),
        ({"policies": {"optimal_amount": "amount"}, "score": ["score", "amount"]}, "built in"),
        ({"policies": {"mine": "label"}}, "only after a review"),
        ({"policies": {"mine": "amout"}}, "Did you mean 'amount'"),
        ({"policies": {"mine": 3}}, "is no policy"),
        ({"policies": ["amount >= 100"]}, "give each policy a name"),
        ({"policies": len}, "give each policy a name"),
        ({"policies": ["a=amount", "a=score"]}, "given twice"),
        ({"score": ["score", "label"]}, "only after a review"),
        ({"score": ["score", "score"]}, "given twice"),
        ({"score": ["score", "patchy"]}, "'patchy' is blank"),
        ({"score": ["score", "backwards"]}, "backwards.*lower score is riskier"),
    ],
)
def test_bad_entries_are_refused(options, message):
    history = simulated(per_day=100)
    history = history.assign(patchy=history.score.shift(), backwards=-history.score)
    with pytest.raises(planner.InputError, match=message):
        planner.backtest(history, STATED, **options)


def test_a_fitted_calibrator_serves_only_the_score_that_it_was_fitted_on():
    fitted = planner.backtest(HISTORY, MONEY).fits[0].calibration
    assert planner.backtest(HISTORY, STATED, calibrator=fitted).fits[0].calibration == fitted
    with pytest.raises(planner.InputError, match="amount"):
        planner.backtest(HISTORY, STATED, calibrator=fitted, score=["score", "amount"])

"""A fitted calibrator, segments, users' own estimators, and the stop on a rough forecast."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import planner
from benchmarks.labels import forecast_and_truth
from benchmarks.worlds import LABELLINGS, RARE, World
from planner import InputError
from tests.histories import MONEY, simulated

HISTORY = simulated(days=10, per_day=400)
TODAY = simulated(days=1, seed=1).drop(columns="label")
TODAY = TODAY.assign(date="2026-03-12", case_id="n" + TODAY.case_id)
BY_REGION = MONEY | {"calibration": {"by": "region"}}
USES_AMOUNT = MONEY | {"calibration": {"uses": ["amount"]}}
SAMPLED = HISTORY.assign(inclusion_probability=np.where(HISTORY.label, 1, 0.5))


def probabilities(result):
    return result.decisions.set_index("case_id").probability[TODAY.case_id].to_numpy()


def rescaled(rows):
    """The south's model scores from -500 to 500."""
    return rows.assign(score=rows.score.where(rows.region == "north", 1000 * rows.score**0.5 - 500))


def test_a_fitted_calibrator_plans_as_its_history_does(tmp_path):
    fitted = planner.calibrate(HISTORY, MONEY).calibrator
    expected = probabilities(planner.plan(TODAY, MONEY, history=HISTORY))
    TODAY[["score"]].to_csv(tmp_path / "scores.csv", index=False)
    assert fitted.predict(tmp_path / "scores.csv") == pytest.approx(expected)
    assert probabilities(planner.plan(TODAY, MONEY, calibrator=fitted)) == pytest.approx(expected)
    with pytest.raises(InputError, match=r"another `columns\.score`"):
        planner.plan(TODAY, MONEY | {"columns": {"score": "amount"}}, calibrator=fitted)
    with pytest.raises(InputError, match="would be judged on"):
        planner.calibrate(HISTORY, MONEY, calibrator=fitted)


def test_segments_on_different_scales_each_get_their_true_probability(tmp_path):
    result = planner.plan(rescaled(TODAY), BY_REGION, history=rescaled(HISTORY))
    pooled = planner.plan(rescaled(TODAY), MONEY, history=rescaled(HISTORY))
    errors = [np.abs(probabilities(each) - TODAY.score).mean() for each in (result, pooled)]
    assert errors[0] < 0.025 < 0.05 < errors[1]
    result.save(tmp_path / "run", report=False)
    assert probabilities(planner.replan(tmp_path / "run")) == pytest.approx(probabilities(result))


def test_small_and_unseen_segments_lean_on_the_pooled_fit():
    lucky = HISTORY.head(4).assign(case_id=list("abcd"), region="west", score=0.1, label=1)
    fitted = planner.calibrate(pd.concat([HISTORY, lucky]), BY_REGION).calibrator
    asked = pd.DataFrame({"score": 0.1, "region": ["west", "east", None]})
    assert fitted.predict(asked) == pytest.approx(0.1, abs=0.025)


def test_a_segment_without_positives_does_not_borrow_the_others_rate():
    clean = HISTORY.assign(label=HISTORY.label.where(HISTORY.region == "north", 0))
    fitted = planner.calibrate(clean, BY_REGION).calibrator
    asked = pd.DataFrame({"score": 0.5, "region": ["north", "south"]})
    assert fitted.predict(asked) == pytest.approx([0.5, 0], abs=0.05)


def test_an_estimator_is_cloned_and_fitted_on_its_columns_with_weights():
    own, columns = make_pipeline(StandardScaler(), LogisticRegression()), ["score", "amount"]
    result = planner.plan(TODAY, USES_AMOUNT, history=SAMPLED, calibrator=own)
    assert not hasattr(own[-1], "coef_")
    weights = 1 / SAMPLED.inclusion_probability
    own.fit(SAMPLED[columns], SAMPLED.label, logisticregression__sample_weight=weights)
    assert probabilities(result) == pytest.approx(own.predict_proba(TODAY[columns])[:, 1])


def test_a_regressor_answers_beyond_the_scores_that_it_saw():
    fitted = planner.calibrate(HISTORY, MONEY, calibrator=IsotonicRegression()).calibrator
    expected = IsotonicRegression(out_of_bounds="clip").fit(HISTORY.score, HISTORY.label)
    scores = [-1, 0.3, 2]
    assert fitted.predict(pd.DataFrame({"score": scores})) == pytest.approx(
        expected.predict(scores)
    )


def test_a_run_with_an_estimator_reopens_and_asks_for_it_when_cases_arrive(tmp_path):
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    own, run = make_pipeline(encoder, LogisticRegression()), tmp_path / "run"
    scenario = MONEY | {
        "calibration": {"uses": ["region", "amount"]},
        "backlog": {"days": 2},
    }
    TODAY.to_csv(tmp_path / "today.csv", index=False)
    result = planner.plan(tmp_path / "today.csv", scenario, history=HISTORY, calibrator=own)
    result.save(run, report=False)
    assert {file.suffix for file in run.iterdir()} <= {".json", ".csv", ".parquet", ".sha256", ""}
    assert probabilities(planner.replan(run)) == pytest.approx(probabilities(result))
    assert planner.explain(run, TODAY.case_id[0]).page.answer
    tomorrow = TODAY.assign(date="2026-03-13", case_id="m" + TODAY.case_id, score=TODAY.score / 2)
    with pytest.raises(InputError, match=r"your own Pipeline.*calibrator="):
        planner.plan(tomorrow, scenario, carry=run, done="all")


@pytest.mark.parametrize(
    ("own", "history", "message"),
    [
        (LinearRegression(), HISTORY.assign(label=HISTORY.score > 0.3), "which is no probability"),
        (LinearSVC(), HISTORY, "no `predict_proba`"),
        (KNeighborsClassifier(), SAMPLED, "takes no `sample_weight`"),
        (LogisticRegression, HISTORY, "an object with `fit`"),
        ("isotonic", HISTORY, "an object with `fit`"),
        (LogisticRegression(), None, "must be fitted on labelled cases"),
    ],
)
def test_an_estimator_that_cannot_serve_is_refused(own, history, message):
    with pytest.raises(InputError, match=message):
        planner.plan(TODAY, MONEY, history=history, calibrator=own)


@pytest.mark.parametrize("labelling", ["reviewed", "audit_1"])
def test_partial_labels_give_a_near_forecast(labelling):
    forecast, truth = forecast_and_truth(World(LABELLINGS[labelling]), seed=11)
    assert 1 / 1.5 < forecast / truth < 1.5


def test_few_reviewed_positives_stop_a_plan_and_a_small_history_warns():
    world = World(LABELLINGS["reviewed"], log_odds=RARE, days=10)
    history = world.draw(0).history
    with pytest.raises(InputError, match="cannot support a firm forecast"):
        planner.plan(TODAY, MONEY, history=history)
    small = planner.plan(TODAY, MONEY, history=HISTORY.head(25))
    assert any("firm forecast" in warning for warning in small.summary["warnings"])

"""An exported rule on one case, beside a logistic regression on one row."""

from functools import partial
from pathlib import Path

import pandas as pd

import planner
from benchmarks.bench import Bench, microseconds, print_header, print_row

_ROOT = Path(__file__).parents[1]
_RULES: dict[str, dict[str, object]] = {
    "stated": {},
    "calibrated": {"probability": None},
    "segments": {"probability": None, "calibration.by": "shipping"},
}


def run(bench: Bench) -> None:
    from sklearn.linear_model import LogisticRegression

    history = pd.read_csv(_ROOT / "planner/examples/orders.csv.gz")
    features, case = history[["score", "amount"]].to_numpy(), history.iloc[0].to_dict()
    # A bare array is scikit-learn's quickest input.
    model, row = LogisticRegression().fit(features, history.label), features[:1]
    print_header("One case, in microseconds", "rule", "decide", "predict_proba", "ratio")
    for name in bench.chosen(_RULES):
        scenario = _ROOT / "scenarios/orders_live.yaml"
        rule = planner.rule(history, scenario, overrides=_RULES[name]).rule
        ours, theirs = microseconds(partial(rule.decide, case), partial(model.predict_proba, row))
        print_row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}")

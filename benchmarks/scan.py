"""How long does the threshold scan take on a million rows, in sorts of the scores?"""

import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from planner.core.arrays import Floats

Answer = TypeVar("Answer")

_ROWS, _REPEATS = 1_000_000, 5
_MISS, _FALSE_ALARM = 160, 8
_CONSTANT = {"costs": {"miss": _MISS, "false_alarm": _FALSE_ALARM}}
_BY_ROW = {"costs": {"miss": "amount", "review": 1, "false_alarm": _FALSE_ALARM}}
_MINUTES = {"handling_minutes": "4 + log1p(amount)", "capacity": {"minutes": 5000}}
_SCENARIOS: dict[str, dict[str, Any]] = {
    "constant costs": _CONSTANT,
    "row costs": _BY_ROW,
    "minutes": _BY_ROW | _MINUTES,
}


def run(bench: Bench) -> None:
    history = _history()
    score, label = history["score"].to_numpy(), history["label"].to_numpy()
    argsort, _ = _timed(lambda: np.argsort(score))
    title = f"The scan of {_ROWS:,} rows (targets: 3 argsorts, and 30 for the whole call)"
    print_header(title, "tool", "ms", "argsorts", "cost of its threshold")

    def show(name: str, seconds: float, cost: float | None = None) -> None:
        spent = f"{1000 * seconds:,.0f}", f"{seconds / argsort:.1f}"
        print_row(name, *spent, "" if cost is None else f"{cost:,.0f}")

    def cost_of(flagged: Any) -> float:
        return float(np.where(flagged, _FALSE_ALARM * (1 - label), _MISS * label).sum())

    show("np.argsort", argsort)
    for name in bench.chosen(_SCENARIOS):
        scan, call, threshold = _ours(history, _SCENARIOS[name])
        comparable = _SCENARIOS[name] is _CONSTANT
        show(f"planner, {name}: scan", scan, cost_of(score >= threshold) if comparable else None)
        show(f"planner, {name}: whole call", call)
    for name in bench.chosen(_PEERS) if bench.peers else ():
        module, prepare = _PEERS[name]
        if find_spec(module) is None:
            print_row(name, "not installed", "", "")
        else:
            seconds, threshold = _timed(prepare(label, score))
            show(name, seconds, cost_of(score >= threshold))
    print("\nEach peer finds one threshold, priced at the constant costs. Times are medians.")


def _history() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    label = (rng.random(_ROWS) < 0.02).astype(int)
    return pd.DataFrame(
        {
            "case_id": [f"C{number:07}" for number in rng.permutation(_ROWS)],
            "date": np.datetime64("2026-01-01") + rng.integers(30, size=_ROWS),
            "score": 1 / (1 + np.exp(3 - 2 * label - rng.normal(size=_ROWS))),
            "amount": rng.lognormal(4, 1, _ROWS),
            "label": label,
        }
    )


def _timed(work: Callable[[], Answer]) -> tuple[float, Answer]:
    """After one run that is not timed, for imports and compilation."""
    answer, seconds = work(), []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), answer


def _ours(history: pd.DataFrame, scenario: dict[str, Any]) -> tuple[float, float, float]:
    summaries = []
    call, _ = _timed(lambda: summaries.append(planner.thresholds(history, scenario).summary))
    scan = statistics.median(summary["seconds"]["scan"] for summary in summaries[1:])
    return scan, call, summaries[0]["best"]["threshold"]


def _empulse(label: Floats, score: Floats) -> Callable[[], float]:
    from empulse.metrics import CostMatrix, Metric, MinCost

    metric = Metric(CostMatrix().add_fn_cost("miss").add_fp_cost("false_alarm"), MinCost())
    return lambda: metric.optimal_threshold(label, score, miss=_MISS, false_alarm=_FALSE_ALARM)


def _optimal_cutoffs(label: Floats, score: Floats) -> Callable[[], float]:
    """Its best F1. Version 0.6 ignores `utility` here, and is far slower on a metric of ours."""
    from optimal_cutoffs import get_optimal_threshold

    return lambda: get_optimal_threshold(label, score, "f1").threshold


def _scikit_learn(label: Floats, score: Floats) -> Callable[[], float]:
    """On its default grid of 100 thresholds, with the scores given and so no model to fit."""
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import TunedThresholdClassifierCV

    class Scored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        def fit(self, scores: Floats, labels: Floats) -> Self:
            self.classes_ = np.array([0, 1])
            return self

        def decision_function(self, scores: Floats) -> Floats:
            return scores[:, 0]

    def saving(truth: Floats, flagged: Floats) -> float:
        return float(flagged @ (_MISS * truth - _FALSE_ALARM * (1 - truth)))

    model = Scored().fit(score[:, None], label)
    tuner = TunedThresholdClassifierCV(model, scoring=make_scorer(saving), cv="prefit", refit=False)
    return lambda: tuner.fit(score[:, None], label).best_threshold_


_PEERS = {
    "empulse": ("empulse", _empulse),
    "optimal-classification-cutoffs, for F1": ("optimal_cutoffs", _optimal_cutoffs),
    "TunedThresholdClassifierCV": ("sklearn", _scikit_learn),
}

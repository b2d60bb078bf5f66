"""Can the scores be multiplied by money? They are checked on cases that the fit has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from planner.calibration import Calibrator, HistoryWindow, label_weights
from planner.calibration.curves import log_loss
from planner.core.arrays import Bools, Floats, Ints, is_share
from planner.core.cases import Cases, History
from planner.core.costs import Saving
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.summary import Summary, summarised
from planner.policies.simple import thresholds_in_use
from planner.replay.holdout import Holdout
from planner.replay.intervals import NOTABLE_MISS, Interval, Unseen, weighted_share

# Finer towards the risky end, where a plan spends.
_BIN_QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999)
_FEWEST_IN_A_BIN = 30
_TOP_SHARE, _COSTLY_SHARE = 0.01, 0.05
_MOST_PERIODS = 60
_NEVER_CERTAIN = 1e-15
_FORECAST_IS = {"better": "too_low", "worse": "too_high", "not_proven": "no_fault_found"}


@dataclass(frozen=True)
class Labelled:
    """Cases whose outcome is known, with two forecasts of it. Each array is (cases,)."""

    case: Ints
    day: Ints
    score: Floats
    positive: Floats
    weight: Floats
    miss: Floats | None
    forecasts: Mapping[str, Floats]
    """`after` calibration, and `before` it where the score can be read as a probability."""

    def where(self, kept: Bools) -> Self:
        return type(self)(
            self.case[kept],
            self.day[kept],
            self.score[kept],
            self.positive[kept],
            self.weight[kept],
            None if self.miss is None else self.miss[kept],
            {name: forecast[kept] for name, forecast in self.forecasts.items()},
        )

    def highest(self, values: Floats, share: float) -> Self:
        """The cases in the top `share` of these values, or enough of them to judge by."""
        share = min(0.5, max(share, _FEWEST_IN_A_BIN / len(values)))
        return self.where(values >= self.quantiles(values, np.array(1 - share)))

    def quantiles(self, values: Floats, shares: Floats) -> Floats:
        return np.quantile(values, shares, weights=self.weight, method="inverted_cdf")

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weight))

    def rates(self, group: Ints) -> pd.DataFrame:
        """Observed and forecast shares of positives. Groups are numbered from 0, with no gaps."""
        observed, low, high = weighted_share(group, self.positive, self.weight)
        forecasts = {
            name: weighted_share(group, forecast, self.weight)[0]
            for name, forecast in self.forecasts.items()
        }
        counts = {"cases": np.bincount(group), "positives": np.bincount(group, self.positive)}
        shares = {"observed": observed, "low": low, "high": high}
        return pd.DataFrame(counts | shares | forecasts).astype({"positives": int})


def calibrate(
    history: History, scenario: Scenario, holdout: Holdout, window: HistoryWindow
) -> Findings:
    earlier = holdout.known_days(holdout.first_test, history.cases, window)
    seconds: Seconds = {}
    with timed(seconds, "fit"):
        # A stated base rate is today's, and not that of the days that are checked.
        trial = replace(window, base_rate=None).calibrate(
            history.take(holdout.cases_of(earlier)), scenario
        )
        final = window.calibrate(window.before(None, history), scenario)
    labelled = _labelled(history, scenario, holdout, trial)
    tested = labelled.where(labelled.day >= holdout.first_test)
    if not len(tested.case):
        raise InputError(
            f"{history.cases.source} has no labels among the cases to check on. Fill in the "
            f"column {scenario.columns.label!r}, or choose an earlier {parameter('start')}."
        )
    checks = {name: _check(part, holdout) for name, part in _parts(tested, history.cases).items()}
    losses = _losses(tested, holdout)
    in_use = thresholds_in_use(scenario, history.cases.score).values()
    summary = {
        "verdict": _verdict(losses, checks["all"]),
        **summarised(holdout.split),
        **losses,
        "checks": checks,
        "thresholds": [
            {"threshold": cut_off, "probability": final.of_scores(np.array([cut_off])).item()}
            for cut_off in in_use
        ],
        "unknown_labels": len(history.labels) - len(labelled.case),
        "checked_calibration": trial.to_dict(),
        "calibration": final.to_dict(),
        "seconds": seconds,
    }
    tables = {
        "reliability": _reliability(tested, history.cases.lower_is_riskier),
        "curve": _curve(history.cases.score, final),
    }
    if holdout.seed is None:
        tables["drift"] = _drift(labelled, holdout)
    return Findings(summary, tables)


def _labelled(
    history: History, scenario: Scenario, holdout: Holdout, calibration: Calibrator
) -> Labelled:
    cases, weights = history.cases, label_weights(history)
    scope, day = Scope(cases, scenario), np.empty(len(cases), dtype=np.intp)
    for position, arrivals in enumerate(holdout.days):
        day[arrivals.cases] = position
    forecasts = {}
    if (stated := scope.probability()) is not None:
        forecasts["before"] = stated
    elif is_share(cases.score) and not cases.lower_is_riskier:
        forecasts["before"] = np.clip(cases.score, 0, 1)
    forecasts["after"] = calibration.probability(cases)
    miss = None
    if scenario.costs.miss is not None:
        miss = np.broadcast_to(scope.number(scenario.costs.miss, "costs.miss"), len(cases))
    every = np.arange(len(cases)), day, cases.score, history.labels, weights
    return Labelled(*every, miss, forecasts).where(weights > 0)


def _parts(tested: Labelled, cases: Cases) -> dict[str, Labelled]:
    """A fit that is right on average may still be wrong where the plan spends."""
    parts = {"all": tested, "top_scores": tested.highest(cases.as_risk(tested.score), _TOP_SHARE)}
    if tested.miss is not None and np.ptp(tested.miss) > 0:
        parts["top_value"] = tested.highest(tested.forecasts["after"] * tested.miss, _TOP_SHARE)
        parts["costly"] = tested.highest(tested.miss, _COSTLY_SHARE)
    return parts


def _check(part: Labelled, holdout: Holdout) -> Summary:
    def total(stake: Floats) -> Summary:
        realised = float((stake * part.positive).sum())
        figures: Summary = {"realised": realised}
        for name, forecast in part.forecasts.items():
            error = Saving(stake * (1 - forecast), -stake * forecast)
            unseen = Unseen.of(error, forecast, part.positive)
            surplus = holdout.interval(part.day, error.weighted(part.positive), unseen)
            expected = float((stake * forecast).sum())
            is_close = abs(expected - realised) <= NOTABLE_MISS * expected
            figures[name] = {
                "forecast": expected,
                "low": surplus.low,
                "high": surplus.high,
                "verdict": _FORECAST_IS["not_proven" if is_close else surplus.verdict],
            }
        return figures

    return {
        "cases": len(part.case),
        "positives": total(part.weight),
        "money": None if part.miss is None else total(part.weight * part.miss),
    }


def _losses(tested: Labelled, holdout: Holdout) -> Summary:
    brier: Summary = {"before": None}
    log: Summary = {"before": None}
    by_case, gain = {}, Interval()
    for name, forecast in tested.forecasts.items():
        clipped = np.clip(forecast, _NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
        by_case[name] = log_loss(clipped, tested.positive)
        brier[name] = tested.mean((forecast - tested.positive) ** 2)
        log[name] = tested.mean(by_case[name])
    if "before" in by_case:
        lowered = (by_case["before"] - by_case["after"]) * tested.weight / tested.weight.sum()
        gain = holdout.interval(tested.day, lowered, Unseen())
    return {"brier": brier, "log_loss": log | {"gain": summarised(gain)}}


def _verdict(losses: Summary, overall: Summary) -> str:
    if losses["log_loss"]["before"] is None:
        return "not_probabilities"
    positives = overall["positives"]
    # Where the calibrated forecast misses too, the fault is drift, which a fit does not mend.
    mended = positives["before"]["verdict"] != positives["after"]["verdict"] == "no_fault_found"
    if mended or losses["log_loss"]["gain"]["verdict"] == "better":
        return "needs_calibration"
    return "no_gain_proven"


def _reliability(tested: Labelled, lower_is_riskier: bool) -> pd.DataFrame:
    shares = np.array(_BIN_QUANTILES)
    shares = shares[(1 - shares) * len(tested.case) >= _FEWEST_IN_A_BIN]
    shares = 1 - shares if lower_is_riskier else shares
    starts = np.unique(np.append(tested.quantiles(tested.score, shares), tested.score.min()))
    table = tested.rates(np.searchsorted(starts, tested.score, side="right") - 1)
    table.insert(0, "scores_from", starts)
    return table


def _drift(labelled: Labelled, holdout: Holdout) -> pd.DataFrame:
    """By day or, in a long history, by runs of days. None spans the first test day."""
    run = -(-len(holdout.days) // _MOST_PERIODS)
    periods, group = np.unique((labelled.day - holdout.first_test) // run, return_inverse=True)
    dates = [holdout.days[max(0, holdout.first_test + run * period)].date for period in periods]
    table = labelled.rates(group)
    table.insert(0, "date", np.array(dates, dtype="datetime64[s]"))
    table.insert(1, "tested", periods >= 0)
    return table


def _curve(score: Floats, calibration: Calibrator) -> pd.DataFrame:
    """The calibration as a look-up table, over the range of the scores and where they crowd."""
    steps = np.linspace(0, 1, 101)
    points = np.union1d(np.quantile(score, steps), score.min() + steps * np.ptp(score))
    return pd.DataFrame({"score": points, "probability": calibration.of_scores(points)})

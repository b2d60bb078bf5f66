"""Rates by score and by day, and the calibration as a look-up table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.calibration import Calibrator
from planner.calibration.inputs import segments_of
from planner.commands.calibrate.result import ThresholdChance
from planner.core.arrays import Floats
from planner.core.cases import Cases
from planner.replay.holdout import Holdout
from planner.replay.intervals import design_effect_of_shares
from planner.replay.reliability.evidence import FEWEST_TO_JUDGE, Evidence

# Finer towards the risky end, where a plan spends.
_BIN_QUANTILES = np.array([0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999])
_MOST_PERIODS = 60
_MOST_SEGMENTS = 8


def reliability(tested: Evidence, lower_is_riskier: bool) -> pd.DataFrame:
    labelled = tested.where(tested.outcomes.weight > 0)
    score, weight = labelled.score, labelled.outcomes.weight
    shares = _BIN_QUANTILES[(1 - _BIN_QUANTILES) * len(score) >= FEWEST_TO_JUDGE]
    shares = np.append(1 - shares if lower_is_riskier else shares, 0)
    starts = np.unique(np.quantile(score, shares, weights=weight, method="inverted_cdf"))
    group = starts.searchsorted(score, side="right") - 1
    day = labelled.day - labelled.day.min()
    effect = design_effect_of_shares(group, labelled.outcomes.positive, weight, day)
    table = labelled.rates(group, effect)
    table.insert(0, "scores_from", starts)
    return table


def drift(evidence: Evidence, holdout: Holdout) -> pd.DataFrame:
    """By day or, in a long history, by runs of days. None spans the first test day."""
    labelled = evidence.where(evidence.outcomes.weight > 0)
    run = -(-len(holdout.days) // _MOST_PERIODS)
    periods, group = np.unique((labelled.day - holdout.first_test) // run, return_inverse=True)
    dates = [holdout.days[max(0, holdout.first_test + run * period)].date for period in periods]
    # Bursts make neighbouring periods differ by more than independent cases would. Drift does not.
    forecast, weight = labelled.forecasts["after"], labelled.outcomes.weight
    steps = np.diff(np.bincount(group, weight * (labelled.outcomes.positive - forecast)))
    independent = np.bincount(group, weight**2 * forecast * (1 - forecast))
    effect = float(steps @ steps) / (float((independent[1:] + independent[:-1]).sum()) or 1)
    table = labelled.rates(group, max(1.0, effect))
    table.insert(0, "date", np.array(dates, dtype="datetime64[s]"))
    table.insert(1, "tested", periods >= 0)
    return table


def curve(cases: Cases, calibrator: Calibrator) -> pd.DataFrame:
    """Over the range of the scores, and where they crowd."""
    steps, parts = np.linspace(0, 1, 101), []
    for name, members in _largest_segments(cases, calibrator):
        score = members.score
        points = np.union1d(np.quantile(score, steps), score.min() + steps * np.ptp(score))
        part = {"score": points, "probability": _chances(points, members, calibrator, name)}
        parts.append(pd.DataFrame(part if name is None else {"segment": name, **part}))
    return pd.concat(parts, ignore_index=True)


def threshold_chances(
    thresholds: Sequence[float], cases: Cases, calibrator: Calibrator
) -> list[ThresholdChance]:
    return [
        ThresholdChance(at, _chances(np.array([at]), members, calibrator, name).item(), name)
        for name, members in _largest_segments(cases, calibrator)
        for at in thresholds
    ]


def _largest_segments(cases: Cases, calibrator: Calibrator) -> Iterator[tuple[str | None, Cases]]:
    segments = sorted(segments_of(cases, calibrator.by).items(), key=lambda item: -len(item[1]))
    if not segments:
        yield None, cases
    for name, members in segments[:_MOST_SEGMENTS]:
        yield name, cases.take(members)


def _chances(scores: Floats, cases: Cases, calibrator: Calibrator, segment: str | None) -> Floats:
    """A user's estimator gets its other columns from the case with the next higher score."""
    if calibrator.estimator is None:
        return calibrator.of_scores(scores, segment or "")
    order = np.argsort(cases.score)
    nearest = order[cases.score[order].searchsorted(scores).clip(max=len(order) - 1)]
    within = scores.clip(cases.score.min(), cases.score.max())
    return calibrator.probability(replace(cases.take(nearest), score=within))

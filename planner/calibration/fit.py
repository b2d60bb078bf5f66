"""Fit a calibrator on a history's fair sample, choosing each curve by its held-out loss."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from planner.calibration.calibrator import Calibrator, Segment
from planner.calibration.curves import (
    CONTRADICTION,
    Curve,
    Points,
    expit,
    fit_isotonic,
    fit_logistic,
    log_loss,
)
from planner.calibration.estimator import FittedEstimator
from planner.calibration.inputs import Inputs, kinds_of, segments_of
from planner.calibration.scale import Scale
from planner.core.arrays import Floats
from planner.core.cases import Cases, History
from planner.core.classes import NO_CLASS
from planner.core.scenario import Scenario

# The first is taken unless another is shown to be better.
METHODS: dict[str, Callable[[Points], Curve]] = {"logistic": fit_logistic, "isotonic": fit_isotonic}
FOLDS = 5
_MANY_POSITIVES = 200
_HALF_TRUSTED = 30
"""A segment with this many labelled cases gets at most half of its own curve."""
_PARAMETERS = 2
"""Of a logistic curve. Each lowers the log loss of the cases that it was fitted on by about 1."""


class _Fitted(NamedTuple):
    method: str
    held_out_loss: dict[str, float]
    scale: Scale
    curve: Curve


def fit(history: History, scenario: Scenario, estimator: Any = None) -> Calibrator:
    """The fair sample must hold a positive and a negative."""
    known = history.known
    used = np.flatnonzero(known.in_sample)
    cases = history.cases if len(used) == len(history.cases) else history.cases.take(used)
    labels, weights, by = known.labels[used], known.weights[used], scenario.calibration.by
    blank = Calibrator(
        method=type(estimator).__name__,
        cases=len(used),
        positives=int(labels.sum()),
        unlabelled=len(history.cases) - len(used),
        weighted=known.is_weighted,
        first_date=None if cases.dates is None else str(cases.dates.min()),
        last_date=None if cases.dates is None else str(cases.dates.max()),
        fitted_rate=float(np.average(labels, weights=weights)),
        base_rate=None,
        held_out_loss={},
        scale=None,
        curve=None,
        lower_is_riskier=cases.lower_is_riskier,
        by=by,
        scenario=scenario,
    )
    if estimator is None:
        fitted = _with_curves(blank, cases, labels, weights, known.is_representative)
    else:
        uses = kinds_of(cases, scenario.calibration.uses, scenario.input)
        inputs = Inputs.of(cases, uses, by, scenario.input)
        own = FittedEstimator.fit(estimator, inputs, labels, weights)
        fitted = replace(blank, uses=uses, estimator=own)
    if scenario.classes is None or history.classes is None:
        return fitted
    classes = np.where(labels == 1, history.classes[used], NO_CLASS)
    return fitted.with_classes(cases, classes, weights)


def _with_curves(
    blank: Calibrator, cases: Cases, labels: Floats, weights: Floats, representative: bool
) -> Calibrator:
    pooled = replace(blank, **_best_curve(cases, labels, weights, representative)._asdict())
    segments = {
        name: _segment(
            cases.take(members), labels[members], weights[members], pooled, representative
        )
        for name, members in segments_of(cases, blank.by).items()
    }
    return replace(pooled, segments=segments or None)


def _segment(
    cases: Cases, labels: Floats, weights: Floats, pooled: Calibrator, representative: bool
) -> Segment:
    """Its own curve and the pooled one are averaged by their Akaike weights."""
    method, _, scale, curve = _best_curve(cases, labels, weights, representative)
    own = curve.probability(cases.as_risk(scale(cases.score)))
    lowered = log_loss(pooled.of_scores(cases.score), labels) - log_loss(own, labels)
    # Unequal weights tell as much as Kish's smaller count of equal ones.
    evidence = lowered @ weights * weights.sum() / (weights @ weights) - _PARAMETERS
    share = float(expit(evidence)) / (1 + (_HALF_TRUSTED / len(labels)) ** 2)
    return Segment(method, len(labels), int(labels.sum()), share, scale, curve)


def _best_curve(cases: Cases, labels: Floats, weights: Floats, representative: bool) -> _Fitted:
    scale = Scale.of(cases.score)
    x = cases.as_risk(scale(cases.score))
    order = np.argsort(x, kind="stable")
    points = Points(x[order], labels[order], weights[order])
    steadier = points.stabilised()
    method, losses, curve = _cross_validated(steadier)
    if steadier is not points and abs(points.misfit(curve.probability(points.x))) > CONTRADICTION:
        method, losses, curve = _cross_validated(points)
    if method == "isotonic" and not representative:
        # Its lowest step would give every unlabelled score the rate of the reviewed ones above it.
        curve = curve.sloping_below(fit_logistic(steadier).slope)
    return _Fitted(method, losses, scale, curve)


def _cross_validated(points: Points) -> tuple[str, dict[str, float], Curve]:
    held_out, method = _held_out_forecasts(points), next(iter(METHODS))
    by_case = {name: log_loss(forecast, points.labels) for name, forecast in held_out.items()}
    # On few positives, a freer curve is often ahead by luck. It must lead by a standard error.
    margin = float(points.labels.sum() < _MANY_POSITIVES)
    for name, loss in by_case.items():
        lead = (by_case[method] - loss) * points.weights
        if lead.sum() > margin * np.sqrt(lead @ lead):
            method = name
    curve = METHODS[method](points)
    if held_out and points.is_weighted:
        # Where negatives are thinly sampled, a fit is too high in the gaps between them.
        # Only cases that it has not seen can show by how much.
        curve = curve.shifted(points.shift_to_match(held_out[method]))
    return method, {name: points.mean(loss) for name, loss in by_case.items()}, curve


def _held_out_forecasts(points: Points) -> dict[str, Floats]:
    """Each method's, over seeded folds, each with its share of the positives."""
    positives = points.labels.sum()
    if min(positives, len(points.labels) - positives) < FOLDS:
        return {}
    shuffled = np.random.default_rng(0).permutation(len(points.labels))
    dealt = shuffled[np.argsort(points.labels[shuffled] == 1, kind="stable")]
    forecasts = {method: np.empty(len(dealt)) for method in METHODS}
    for fold in range(FOLDS):
        held = np.zeros(len(dealt), dtype=bool)
        held[dealt[fold::FOLDS]] = True
        fitting = points.where(~held)
        for method, fit in METHODS.items():
            forecasts[method][held] = fit(fitting).probability(points.x[held])
    return forecasts

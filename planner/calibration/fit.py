"""A fitted calibration, as plain data, and the choice of its method by held-out loss."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from planner.calibration.curves import Curve, Sample, fit_isotonic, fit_logistic, log_loss, logit
from planner.calibration.scale import Scale
from planner.calibration.weights import label_weights
from planner.core.arrays import Floats
from planner.core.cases import History
from planner.core.errors import InputError, parameter

# On a tie the first is taken.
METHODS: dict[str, Callable[[Sample], Curve]] = {"logistic": fit_logistic, "isotonic": fit_isotonic}
FOLDS = 5


@dataclass(frozen=True)
class Calibration:
    method: str
    cases: int
    """The labelled cases that it was fitted on."""
    positives: int
    unlabelled: int
    """Cases of the same days that were left out, for want of a label or of a weight."""
    weighted: bool
    first_date: str | None
    last_date: str | None
    fitted_rate: float
    """The share of positives in the history."""
    base_rate: float | None
    """The share that the curve was shifted to."""
    held_out_loss: dict[str, float]
    """Each method's cross-validated log loss. Empty where the labels are too few."""
    scale: Scale
    curve: Curve
    lower_is_riskier: bool = False
    """If so, the curve rises along minus the scaled score."""

    @classmethod
    def fit(cls, history: History, base_rate: float | None = None) -> Self:
        """The history must have a positive and a negative that carry weight."""
        weights = label_weights(history)
        used = np.flatnonzero(weights)
        score, dates = history.cases.score[used], history.cases.dates
        scale = Scale.of(score)
        x = history.cases.as_risk(scale(score))
        order = np.argsort(x, kind="stable")
        sample = Sample(x[order], history.labels[used[order]], weights[used[order]])
        held_out = _held_out_forecasts(sample)
        losses = {name: sample.mean(log_loss(p, sample.labels)) for name, p in held_out.items()}
        method = min(METHODS, key=lambda name: losses.get(name, 0.0))
        curve, rate = METHODS[method](sample), sample.mean(sample.labels)
        if held_out and sample.is_weighted:
            # Where negatives are thinly sampled, a fit is too high in the gaps between them.
            # Only cases that it has not seen can show by how much.
            curve = curve.shifted(sample.shift_to_match(held_out[method]))
        if base_rate is not None:
            curve = curve.shifted(float(logit(base_rate) - logit(rate)))
        return cls(
            method,
            cases=len(used),
            positives=int(sample.labels.sum()),
            unlabelled=len(weights) - len(used),
            weighted=history.weights is not None,
            first_date=None if dates is None else str(dates[used].min()),
            last_date=None if dates is None else str(dates[used].max()),
            fitted_rate=rate,
            base_rate=base_rate,
            held_out_loss=losses,
            scale=scale,
            curve=curve,
            lower_is_riskier=history.cases.lower_is_riskier,
        )

    def probability(self, score: Floats) -> Floats:
        """Rises with the risk, and is never 0 or 1."""
        x = self.scale(score)
        return self.curve.probability(-x if self.lower_is_riskier else x)

    def to_dict(self) -> dict[str, Any]:
        curve = self.curve
        points = {"slope": curve.slope, "knots": list(curve.knots), "levels": list(curve.levels)}
        return asdict(self) | {"curve": points}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        try:
            return TypeAdapter(cls).validate_python(saved)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, ("calibration", *fault["loc"])))
            raise InputError(
                f"The saved calibration is damaged ({where}: {fault['msg']}). Plan again with "
                f"{parameter('history')}."
            ) from None


def _held_out_forecasts(sample: Sample) -> dict[str, Floats]:
    """Each method's, over seeded folds, each with its share of the positives."""
    positives = sample.labels.sum()
    if min(positives, len(sample.labels) - positives) < FOLDS:
        return {}
    shuffled = np.random.default_rng(0).permutation(len(sample.labels))
    dealt = shuffled[np.argsort(sample.labels[shuffled] == 1, kind="stable")]
    forecasts = {method: np.empty(len(dealt)) for method in METHODS}
    for fold in range(FOLDS):
        held = np.zeros(len(dealt), dtype=bool)
        held[dealt[fold::FOLDS]] = True
        fitting = sample.where(~held)
        for method, fit in METHODS.items():
            forecasts[method][held] = fit(fitting).probability(sample.x[held])
    return forecasts

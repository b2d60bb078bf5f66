"""A fitted calibration, as plain data, and the choice of its method by held-out loss."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from planner.calibration.curves import Curve, Sample, fit_isotonic, fit_logistic, log_loss, logit
from planner.core.arrays import Floats, is_share
from planner.core.cases import History
from planner.core.errors import InputError

# On a tie the first is taken.
METHODS: dict[str, Callable[[Sample], Curve]] = {"logistic": fit_logistic, "isotonic": fit_isotonic}
FOLDS = 5


@dataclass(frozen=True)
class Scale:
    """Takes a score in 0..1 to its logit, and any other to standard units."""

    logit: bool
    offset: float
    """For a logit, the margin that keeps 0 and 1 finite. Otherwise the mean score."""
    spread: float = 1.0

    def __post_init__(self) -> None:
        finite = math.isfinite(self.offset) and math.isfinite(self.spread)
        if not finite or self.spread <= 0 or (self.logit and self.offset <= 0):
            raise ValueError("the scale must be finite and rising")

    @classmethod
    def of(cls, score: Floats) -> Self:
        if not is_share(score):
            size = np.abs(score).max()  # Squares of the scores themselves could overflow.
            scaled = score / size
            return cls(False, float(size * scaled.mean()), float(size * scaled.std()) or 1.0)
        to_end = np.minimum(score, 1 - score)
        # A score of 0 or 1 was rounded, so it belongs next to its neighbours and not far beyond.
        margin = 0.0 if to_end.all() else to_end.min(where=to_end > 0, initial=0.01) / 2
        return cls(True, max(float(margin), 1e-15))

    def __call__(self, score: Floats) -> Floats:
        if not self.logit:
            return (score - self.offset) / self.spread
        inside = np.clip(score, 0, 1)
        # Later scores may stray outside 0..1, and still keep their order.
        return np.log((inside + self.offset) / (1 - inside + self.offset)) + (score - inside)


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

    @classmethod
    def fit(cls, history: History, base_rate: float | None = None) -> Self:
        """The history must have a positive and a negative that carry weight."""
        weights = label_weights(history)
        used = np.flatnonzero(weights)
        score, dates = history.cases.score[used], history.cases.dates
        scale = Scale.of(score)
        x = scale(score)
        order = np.argsort(x, kind="stable")
        sample = Sample(x[order], history.labels[used[order]], weights[used[order]])
        losses = _held_out_losses(sample)
        method = min(METHODS, key=lambda name: losses.get(name, 0.0))
        curve, rate = METHODS[method](sample), sample.mean(sample.labels)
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
        )

    def probability(self, score: Floats) -> Floats:
        """Rises with the score, and is never 0 or 1."""
        return self.curve.probability(self.scale(score))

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
                f"The saved calibration is damaged ({where}: {fault['msg']}). "
                "Plan again with --history FILE."
            ) from None


def label_weights(history: History) -> Floats:
    """How many cases each label stands for: none where it is unknown."""
    return np.where(
        np.isnan(history.labels), 0.0, 1 if history.weights is None else history.weights
    )


def _held_out_losses(sample: Sample) -> dict[str, float]:
    """Log loss over seeded folds, each with its share of the positives."""
    positives = sample.labels.sum()
    if min(positives, len(sample.labels) - positives) < FOLDS:
        return {}
    shuffled = np.random.default_rng(0).permutation(len(sample.labels))
    dealt = shuffled[np.argsort(sample.labels[shuffled] == 1, kind="stable")]
    losses = {method: np.empty(len(dealt)) for method in METHODS}
    for fold in range(FOLDS):
        held = np.zeros(len(dealt), dtype=bool)
        held[dealt[fold::FOLDS]] = True
        fitting, testing = sample.where(~held), sample.where(held)
        for method, fit in METHODS.items():
            losses[method][held] = log_loss(fit(fitting).probability(testing.x), testing.labels)
    return {method: sample.mean(loss) for method, loss in losses.items()}

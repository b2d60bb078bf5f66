"""A user's own calibrator, in the style of scikit-learn, which is itself never imported."""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from planner.calibration.inputs import Inputs
from planner.core.arrays import Floats, Ints
from planner.core.errors import InputError, parameter

_FEWEST_OF_A_LABEL = 20
"""A segment with fewer positives or negatives gets the estimator that was fitted on all."""
_ROUNDING = 1e-9
_SEGMENT, _ESTIMATE = "(segment)", "(estimate)"


def check_estimator(estimator: Any) -> None:
    predicts = hasattr(estimator, "predict_proba") or hasattr(estimator, "predict")
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and predicts):
        raise InputError(
            f"{parameter('calibrator')}: give the `calibrator` of a result of `calibrate`, or an "
            "object with `fit` and either `predict_proba` or `predict`, such as "
            "LogisticRegression()."
        )


@dataclass(frozen=True)
class _Clone:
    """A fitted copy. The user's own object is never changed."""

    model: Any
    lowest: float
    highest: float
    """Of the scores that it was fitted on."""

    @classmethod
    def fit(cls, estimator: Any, features: pd.DataFrame, labels: Floats, weights: Floats) -> Self:
        with _blaming(estimator, "could not be fitted"):
            clone = getattr(estimator, "__sklearn_clone__", None)
            model = clone() if clone else copy.deepcopy(estimator)
            weighting = {_weight_parameter(model): weights} if np.ptp(weights) else {}
            model.fit(features, labels.astype(np.int64), **weighting)
        return cls(model, float(features.score.min()), float(features.score.max()))

    def probability(self, features: pd.DataFrame) -> Floats:
        estimate = self._predict(features)
        if (blank := np.isnan(estimate)).any():
            # IsotonicRegression gives NaN beyond the scores that it has seen.
            nearest = features.score.clip(self.lowest, self.highest)
            estimate[blank] = self._predict(features.assign(score=nearest)[blank])
        return estimate

    def _predict(self, features: pd.DataFrame) -> Floats:
        model = self.model
        gives_chances = hasattr(model, "predict_proba")
        with _blaming(model, "could not predict"):
            if not gives_chances and hasattr(model, "classes_"):
                raise TypeError("it gives classes, and has no `predict_proba`")
            predict = model.predict_proba if gives_chances else model.predict
            output = np.array(predict(features), dtype=float)
            if gives_chances and output.shape == (len(features), 2):
                return output[:, list(getattr(model, "classes_", (0, 1))).index(1)]
            if output.shape not in ((len(features),), (len(features), 1)):
                raise ValueError(f"it gave the shape {output.shape} for {len(features):,} cases")
        return output.ravel()


@dataclass(frozen=True)
class FittedEstimator:
    pooled: _Clone
    segments: Mapping[str, _Clone]

    @classmethod
    def fit(cls, estimator: Any, inputs: Inputs, labels: Floats, weights: Floats) -> Self:
        def on(cases: Ints) -> _Clone:
            return _Clone.fit(estimator, inputs.features.take(cases), labels[cases], weights[cases])

        segments = {
            name: on(cases)
            for name, cases in inputs.segments.items()
            if _FEWEST_OF_A_LABEL <= labels[cases].sum() <= len(cases) - _FEWEST_OF_A_LABEL
        }
        fitted = cls(on(np.arange(len(labels))), segments)
        if inputs.cases.lower_is_riskier and not np.ptp(fitted.probability(inputs)):
            raise InputError(
                f"{parameter('calibrator')}: {type(estimator).__name__} gives every case the same "
                "probability. A lower score is riskier here, so let it fall with the score, as "
                "with `increasing=False`."
            )
        return fitted

    def probability(self, inputs: Inputs) -> Floats:
        features, estimate = inputs.features, np.empty(len(inputs.features))
        pooled = np.ones(len(features), dtype=bool)
        for name in inputs.segments.keys() & self.segments:
            cases = inputs.segments[name]
            estimate[cases] = self.segments[name].probability(features.take(cases))
            pooled[cases] = False
        if pooled.any():
            estimate[pooled] = self.pooled.probability(features[pooled])
        if len(wrong := np.flatnonzero(~(np.abs(estimate - 0.5) <= 0.5 + _ROUNDING))):
            raise InputError(
                f"{inputs.cases.locate(wrong[0])}: {type(self.pooled.model).__name__} gave "
                f"{estimate[wrong[0]]:g}, which is no probability. Use a {parameter('calibrator')} "
                "whose output lies from 0 to 1."
            )
        return np.clip(estimate, 0, 1)


@dataclass(frozen=True)
class Answers:
    """What an estimator gave for a run's cases. Unlike a pickle, it is safe to open anywhere."""

    method: str
    table: pd.DataFrame | None

    @staticmethod
    def table_of(estimator: "FittedEstimator | Answers", inputs: Sequence[Inputs]) -> pd.DataFrame:
        parts = [_keys(each).assign(**{_ESTIMATE: estimator.probability(each)}) for each in inputs]
        table = pd.concat(parts, ignore_index=True)
        return table.drop_duplicates(list(table.columns[:-1]), ignore_index=True)

    def probability(self, inputs: Inputs) -> Floats:
        keys, estimate = _keys(inputs), np.full(len(inputs.features), np.nan)
        if self.table is not None:
            estimate = keys.merge(self.table, how="left", on=list(keys))[_ESTIMATE].to_numpy(float)
        if len(new := np.flatnonzero(np.isnan(estimate))):
            raise InputError(
                f"{inputs.cases.locate(new[0])} has no probability. The run was calibrated by "
                f"your own {self.method}, and a folder keeps only its answers for the run's cases. "
                "In Python, pass it again: `calibrator=planner.calibrate(history, scenario, "
                f"calibrator={self.method}(...)).calibrator`."
            )
        return estimate


def _keys(inputs: Inputs) -> pd.DataFrame:
    """All that an estimate depends on."""
    segment = np.full(len(inputs.features), "", dtype=object)
    for name, cases in inputs.segments.items():
        segment[cases] = name
    return inputs.features.assign(**{_SEGMENT: pd.array(segment, dtype="str")})


def _weight_parameter(model: Any) -> str:
    """A pipeline hands `step__name` to that step's `fit`."""
    if steps := getattr(model, "steps", None):
        name, last = steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    taken = inspect.signature(model.fit).parameters
    if "sample_weight" in taken or any(each.kind is each.VAR_KEYWORD for each in taken.values()):
        return "sample_weight"
    raise TypeError("the labels have unequal weights, and its `fit` takes no `sample_weight`")


@contextmanager
def _blaming(model: Any, failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(
            f"{parameter('calibrator')}: {type(model).__name__} {failure}: "
            f"{str(error).rstrip('.')}. It is given a table of `score` and the columns of "
            "`calibration.uses`."
        ) from error

"""A fitted calibration: it gives cases their probabilities, and is saved as plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from planner.calibration.class_mix import ClassMix
from planner.calibration.curves import Curve, expit, logit
from planner.calibration.estimator import Answers
from planner.calibration.inputs import ColumnKind, Inputs, segments_of
from planner.calibration.scale import Scale
from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases
from planner.core.classes import NO_CLASS, Forecast, added
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.sources import TableSource
from planner.core.summary import HIDDEN, IF_SET, Summary, summarised
from planner.files.case_file import load_history


@dataclass(frozen=True)
class Segment:
    """The curve for one value of `calibration.by`."""

    method: str
    cases: int
    positives: int
    share: float
    """Of its own curve in its log-odds. The pooled curve has the rest."""
    scale: Scale
    curve: Curve


@dataclass(frozen=True)
class Calibrator:
    """Gives cases their probabilities. `calibrate` fits one, and `plan(calibrator=...)` uses it."""

    method: str
    """`logistic`, `isotonic`, or the class of your own estimator."""
    cases: int
    """The labelled cases that it was fitted on."""
    positives: int
    unlabelled: int
    """Cases of the same days that were left out, as no part of a fair sample of labels."""
    weighted: bool
    """Whether labels counted for one over their `inclusion_probability`."""
    first_date: str | None
    last_date: str | None
    fitted_rate: float
    """The share of positives in the history."""
    base_rate: float | None
    """The share that the probabilities were shifted to."""
    held_out_loss: dict[str, float]
    """Each method's cross-validated log loss. Empty where the labels are too few."""
    scale: Scale | None
    """The axis of `curve`."""
    curve: Curve | None
    """Fitted on all segments together. None for your own estimator."""
    lower_is_riskier: bool = False
    """If so, each curve rises along minus the scaled score."""
    by: str | None = field(default=None, metadata=IF_SET)
    """The column whose values are calibrated apart."""
    segments: dict[str, Segment] | None = field(default=None, metadata=IF_SET)
    """By the value of that column. Any other value gets the pooled curve."""
    uses: dict[str, ColumnKind] | None = field(default=None, metadata=IF_SET)
    """The columns that your own estimator is given after the score."""
    classes: ClassMix | None = field(default=None, metadata=IF_SET)
    """With `classes`, how the chance of a positive is split among them."""
    estimator: Any = field(default=None, metadata=HIDDEN, repr=False, compare=False)
    """Your own, fitted. In a run that was read from its folder, the answers that it gave."""
    scenario: Scenario | None = field(default=None, metadata=HIDDEN, repr=False, compare=False)
    """Says which column is the score, and how a file is written."""

    def predict(self, cases: TableSource) -> Floats:
        """The probability that each case is positive, in the order of the rows.

        Args:
            cases: A path or a table, with the score and the columns that `calibration` names.
                Where `classes` state probabilities, it needs the columns that a plan would.
        """
        fitted = self._scenario
        reading = Scenario().model_copy(
            update={
                "columns": fitted.columns,
                "input": fitted.input,
                "labels": fitted.label_words,
                "calibration": fitted.calibration,
            }
        )
        if self.classes and self.classes.correction:
            reading = fitted
        read = load_history(cases, reading, need_labels=False, ordered=False).data
        return self.probability(read.cases)

    def probability(self, cases: Cases) -> Floats:
        """`predict`, for cases that have been read."""
        if self.estimator is not None:
            estimate: Floats = self.estimator.probability(self._inputs(cases))
            if self.base_rate is None:
                return estimate
            with np.errstate(divide="ignore"):
                return expit(logit(estimate) + self._shift)
        is_corrected = self.classes is not None and self.classes.correction is not None
        stated = _stated(cases, self._scenario) if is_corrected else []
        return self._by_segment(cases, stated, lambda *known: [self.chance(*known)])[:, 0]

    def forecast(self, cases: Cases, scenario: Scenario) -> Forecast:
        """`probability`, split among the scenario's classes if it has any."""
        if scenario.classes is None:
            return self.probability(cases)
        self._check_classes(scenario)
        assert self.classes is not None
        stated = _stated(cases, scenario)
        shares = self._by_segment(cases, stated, self.classes.shares)
        if self.estimator is not None:
            return self.probability(cases)[:, None] * shares
        return self._by_segment(cases, stated, lambda *known: [self.chance(*known)]) * shares

    def with_classes(self, cases: Cases, classes: Ints, weights: Floats) -> Self:
        """Having learned the classes from a fair sample, in which a negative has NO_CLASS."""
        scenario, at = self._scenario, np.flatnonzero(classes != NO_CLASS)
        stated, segments = _stated(cases, scenario), segments_of(cases.take(at), self.by)
        of_positives = cases.score[at], [each[at] for each in stated], classes[at], weights[at]
        mix = ClassMix.fit(scenario.class_names, *of_positives, segments)
        if stated and self.estimator is None:
            evidence = self._by_segment(cases, stated, replace(self, classes=mix)._evidence)
            mix = mix.corrected(evidence, 1.0 * (classes != NO_CLASS), weights)
        return replace(self, classes=mix)

    def chance(self, score: Floats, stated: Sequence[Floats], segment: str) -> Floats:
        """`of_scores`, with what the classes' `stated` probabilities add to it."""
        if self.classes is None or self.classes.correction is None:
            return self.of_scores(score, segment)
        terms = zip(self.classes.correction, self._evidence(score, stated, segment), strict=True)
        return expit(added(weight * term for weight, term in terms) + self._shift)

    def of_scores(self, score: Floats, segment: str = "") -> Floats:
        """Along a segment's curve, or the pooled one. It rises with risk, and is never 0 or 1."""
        return expit(self._log_odds(score, segment))

    def _log_odds(self, score: Floats, segment: str) -> Floats:
        assert self.scale is not None
        assert self.curve is not None
        sign = -1 if self.lower_is_riskier else 1
        log_odds = self.curve.log_odds(sign * self.scale(score))
        if own := (self.segments or {}).get(segment):
            log_odds += own.share * (own.curve.log_odds(sign * own.scale(score)) - log_odds)
        return log_odds

    def _evidence(self, score: Floats, stated: Sequence[Floats], segment: str) -> list[Floats]:
        """At the base rate of the history."""
        assert self.classes is not None
        log_odds = self._log_odds(score, segment) - self._shift
        return self.classes.evidence(log_odds, score, stated, segment)

    @property
    def _shift(self) -> float:
        """Of the log-odds, from the history's base rate to the stated one."""
        return float(logit(self.base_rate) - logit(self.fitted_rate)) if self.base_rate else 0.0

    def _by_segment(
        self,
        cases: Cases,
        stated: Sequence[Floats],
        columns: Callable[[Floats, Sequence[Floats], str], list[Floats]],
    ) -> Floats:
        """(cases, columns) From each case's score, stated probabilities and segment."""

        def of(members: Ints | slice, segment: str) -> Floats:
            found = columns(cases.score[members], [each[members] for each in stated], segment)
            return np.column_stack(np.broadcast_arrays(*found))

        table = of(slice(None), "")
        for name, members in segments_of(cases, self.by).items():
            table[members] = of(members, name)
        return table

    def at_base_rate(self, rate: float | None) -> Self:
        """With all odds multiplied by those of `rate` over those of the rate that it had."""
        if rate is None:
            return self
        shift = float(logit(rate) - logit(self.base_rate or self.fitted_rate))
        segments = self.segments and {
            name: replace(segment, curve=segment.curve.shifted(shift))
            for name, segment in self.segments.items()
        }
        curve = self.curve and self.curve.shifted(shift)
        return replace(self, base_rate=rate, curve=curve, segments=segments)

    def check_suits(self, scenario: Scenario) -> None:
        """A calibration holds only for the score that it was fitted on."""
        fitted, wanted = (
            (each.columns.score, each.lower_is_riskier) for each in (self._scenario, scenario)
        )
        if fitted != wanted:
            raise InputError(
                "The probabilities were calibrated with another `columns.score` or "
                f"`lower_is_riskier` ({quoted(fitted[0])} and {str(fitted[1]).lower()}). Leave "
                f"those as they were, or plan with {parameter('history')} to fit them anew."
            )

        if scenario.classes:
            self._check_classes(scenario)

    def _check_classes(self, scenario: Scenario) -> None:
        mix, is_stated = self.classes, scenario.stated_probability is not None
        if not mix or tuple(mix.names) != scenario.class_names or mix.uses_stated > is_stated:
            raise InputError(
                "The probabilities were not calibrated for these `classes`. Leave those as they "
                f"were, or plan with {parameter('history')} to fit them anew."
            )

    def answers(self, *cases: Cases) -> pd.DataFrame | None:
        """What a run stores in place of a user's estimator. None where `to_dict` is enough."""
        if self.estimator is None:
            return None
        return Answers.table_of(self.estimator, [self._inputs(each) for each in cases])

    def to_dict(self) -> Summary:
        """As in `summary.json`."""
        return dict(summarised(self))

    @classmethod
    def from_dict(
        cls,
        saved: Mapping[str, Any],
        scenario: Scenario | None = None,
        answers: pd.DataFrame | None = None,
    ) -> Self:
        """From `to_dict`, with the scenario that it was fitted under."""
        try:
            read = TypeAdapter(cls).validate_python({**saved, "estimator": None, "scenario": None})
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, ("calibration", *fault["loc"])))
            raise _damaged(f"{where}: {fault['msg']}") from None
        if read.uses is not None:
            return replace(read, scenario=scenario, estimator=Answers(read.method, answers))
        if read.curve is None or read.scale is None:
            raise _damaged("it has no curve")
        return replace(read, scenario=scenario)

    @property
    def _scenario(self) -> Scenario:
        return self.scenario or Scenario(lower_is_riskier=self.lower_is_riskier)

    def _inputs(self, cases: Cases) -> Inputs:
        return Inputs.of(cases, self.uses or {}, self.by, self._scenario.input)


def _stated(cases: Cases, scenario: Scenario) -> list[Floats]:
    forecast = Scope(cases, scenario).forecast()
    return [] if forecast is None else list(forecast.T)


def _damaged(fault: str) -> InputError:
    return InputError(
        f"The saved calibration is damaged ({fault}). Plan again with {parameter('history')}."
    )

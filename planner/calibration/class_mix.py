"""Which class a positive is of: a multinomial logistic regression on the labelled positives.

The calibration of the score gives the chance of a positive, and this splits it. So the classes'
probabilities never add up to more than 1, and a rare class borrows the others' positives.

The score may rank only some of the classes. So stated probabilities also correct the chance of a
positive, as the upper level of a nested logit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.calibration.curves import expit, log_loss
from planner.calibration.scale import Scale
from planner.core.arrays import Floats, Ints
from planner.core.classes import added, shares_of

_LEAST_SHARE = 1e-6
"""A stated share of 0 can still be proved wrong by the labels."""
_LOOSE, _FIRM, _RIGID = 0.1, 1.0, 1e9
"""Ridge penalties. A class that no label names keeps a small share."""
_MOST_STEPS, _CONVERGED = 100, 1e-9
_LARGEST_EXPONENT = 100.0
_UNCORRECTED = np.array([0.0, 1.0, 0.0, 0.0])


@dataclass(frozen=True)
class ClassMix:
    """A class's log-odds are a line in the score, plus a multiple of its log stated share."""

    names: list[str]
    positives: list[int]
    """The labelled cases of each class that it was fitted on."""
    uses_stated: bool
    """Whether it reads the probabilities that the scenario states."""
    scale: Scale
    low: float
    high: float
    """Of the positives' scaled scores. The mix stays level beyond them."""
    coefficients: list[float]
    """Each class's intercept, then each one's slope, then the multiple."""
    segments: dict[str, list[float]]
    """The coefficients for each value of `calibration.by`."""
    correction: list[float] | None = None
    """The weights of `evidence` in the log-odds of a positive. None where the labels do not show
    that the stated probabilities add anything to the score."""

    @classmethod
    def fit(
        cls,
        names: Sequence[str],
        score: Floats,
        stated: Sequence[Floats],
        classes: Ints,
        weights: Floats,
        segments: Mapping[str, Ints],
    ) -> Self:
        """All the cases are positives. A segment's coefficients are drawn to the pooled ones."""
        count, scale = len(names), Scale.of(score)
        positives, scaled = np.bincount(classes, minlength=count).tolist(), scale(score)
        span = float(scaled.min()), float(scaled.max())
        blank = cls(list(names), positives, bool(stated), scale, *span, [], {})
        x, logs = blank._inputs(score, stated)
        design = np.zeros((len(score), count, 2 * count + 1))
        for at, log in enumerate(logs):
            design[:, at, at], design[:, at, count + at], design[:, at, -1] = 1, x, log
        weights = weights / weights.mean()
        as_stated = np.append(np.zeros(2 * count), 1.0)
        penalty = np.repeat([_LOOSE, _FIRM], [count, count + 1])
        pooled = _ridge(design, classes, weights, as_stated, penalty)
        firm = np.full(len(pooled), _FIRM)
        own = {
            name: _ridge(design[cases], classes[cases], weights[cases], pooled, firm).tolist()
            for name, cases in segments.items()
        }
        return replace(blank, coefficients=pooled.tolist(), segments=own)

    def shares(self, score: Floats, stated: Sequence[Floats], segment: str = "") -> list[Floats]:
        """Each class's chance, given that the case is positive."""
        odds = self._odds(score, stated, segment)
        total = added(odds)
        return [each / total for each in odds]

    def evidence(
        self, log_odds: Floats, score: Floats, stated: Sequence[Floats], segment: str
    ) -> list[Floats]:
        """A constant, the score's `log_odds`, the stated ones, and the classes' inclusive value."""
        of_any = np.clip(added(stated), _LEAST_SHARE, 1 - _LEAST_SHARE)
        inclusive = np.log(added(self._odds(score, stated, segment)))
        return [np.ones(1), log_odds, np.log(of_any / (1 - of_any)), inclusive]

    def corrected(self, evidence: Floats, labels: Floats, weights: Floats) -> Self:
        """`evidence` is (cases, terms). The correction must earn its terms by Akaike's measure."""
        # Unequal weights tell as much as Kish's smaller count of equal ones.
        weights = weights * weights.sum() / (weights @ weights)
        design = np.stack([np.zeros_like(evidence), evidence], axis=1)
        outcome, penalty = labels.astype(np.intp), np.array([0.0, _FIRM, _FIRM, _FIRM])
        found = _ridge(design, outcome, weights, _UNCORRECTED, penalty)
        if found[1] > 1:
            # The curve was fitted on these labels, so more of it would only sharpen its noise.
            penalty[1] = _RIGID
            found = _ridge(design, outcome, weights, _UNCORRECTED, penalty)
        before, after = (log_loss(expit(evidence @ of), labels) for of in (_UNCORRECTED, found))
        is_earned = (before - after) @ weights > len(found)
        return replace(self, correction=found.tolist()) if is_earned else self

    def _odds(self, score: Floats, stated: Sequence[Floats], segment: str) -> list[Floats]:
        *lines, multiple = self.segments.get(segment, self.coefficients)
        x, logs = self._inputs(score, stated)
        log_odds = (
            lines[at] + lines[len(logs) + at] * x + multiple * log for at, log in enumerate(logs)
        )
        return [np.exp(np.clip(each, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)) for each in log_odds]

    def _inputs(self, score: Floats, stated: Sequence[Floats]) -> tuple[Floats, list[Floats]]:
        """The score on a scale from -2 to 2, and the log of each stated share."""
        middle, quarter = (self.low + self.high) / 2, (self.high - self.low) / 4 or 1.0
        x = (np.clip(self.scale(score), self.low, self.high) - middle) / quarter
        if not self.uses_stated:
            return x, [np.zeros(1)] * len(self.names)
        return x, [np.log(np.maximum(share, _LEAST_SHARE)) for share in shares_of(stated)]


def _ridge(
    design: Floats, classes: Ints, weights: Floats, prior: Floats, penalty: Floats
) -> Floats:
    """Newton's method, with each step halved until it lowers the penalised log loss."""
    cases = np.arange(len(classes))

    def log_shares(coefficients: Floats) -> Floats:
        log_odds = design @ coefficients
        return np.asarray(log_odds - np.logaddexp.reduce(log_odds, axis=1, keepdims=True))

    def loss(coefficients: Floats) -> float:
        fit = weights @ log_shares(coefficients)[cases, classes]
        return float(penalty @ (coefficients - prior) ** 2 / 2 - fit)

    found = prior
    for _ in range(_MOST_STEPS):
        shares = np.exp(log_shares(found))
        centred = design - np.einsum("ik,ikp->ip", shares, design)[:, None]
        gradient = penalty * (found - prior) - weights @ centred[cases, classes]
        spread = (centred * np.sqrt(weights[:, None] * shares)[..., None]).reshape(-1, len(found))
        step, before = np.linalg.solve(spread.T @ spread + np.diag(penalty), gradient), loss(found)
        while abs(step).max() > _CONVERGED and loss(found - step) > before:
            step /= 2
        if abs(step).max() <= _CONVERGED:
            break
        found = found - step
    return found

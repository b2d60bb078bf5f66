"""Simulated histories whose truth is known, under each way in which teams come by labels.

The score is always the true probability, so any error in a figure comes from the labels.

    world = World(LABELLINGS["audit_1"], amounts="pareto", delay=10)
    history, truth = world.draw(seed=0)
    planner.backtest(history, world.scenario)
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from planner.core.arrays import Bools, Floats

FIRST_DAY = np.datetime64("2026-03-02")
REVIEW_COST = 5
CASES_A_CARD = 4
USUAL, RARE = -5.2, -7.4
"""Median log-odds, which make about 2.3% and 0.3% of the cases positive."""


@dataclass(frozen=True)
class Labelling:
    """Which cases get a label."""

    reviewed_by: Literal["score", "value"] | None = None
    """The top of each day by score, or by score times amount, gets a verdict."""
    chargebacks: float = 0.0
    """The share of the other positives that come to light."""
    zeros: bool = False
    """Whether a case with no chargeback so far is written as 0, and not left blank."""
    audit: int = 0
    """Passed cases drawn at random each day. The file then has `inclusion_probability`."""
    finished: float = 1.0
    """The share of the audit that was worked."""
    strays: int = 0
    """Passed negatives of the last day that somebody happened to label."""


LABELLINGS = {
    "all": Labelling(chargebacks=1, zeros=True),
    "reviewed": Labelling("score"),
    "reviewed_by_value": Labelling("value"),
    "reviewed_half_chargebacks": Labelling("score", chargebacks=0.5),
    "reviewed_all_chargebacks": Labelling("score", chargebacks=1),
    "by_value_half_chargebacks": Labelling("value", chargebacks=0.5),
    "chargebacks_only": Labelling(chargebacks=1),
    "audit_1": Labelling("score", audit=1),
    "audit_5": Labelling("score", audit=5),
    "audit_5_half_chargebacks": Labelling("score", chargebacks=0.5, audit=5),
    "audit_unfinished": Labelling("score", audit=5, finished=0),
    "audit_half_finished": Labelling("score", audit=5, finished=0.5),
    "stray_negative": Labelling("score", chargebacks=1, strays=1),
}


class Draw(NamedTuple):
    history: pd.DataFrame
    """The file as the team would export it on its last day, in order of id and of date."""
    truth: pd.DataFrame
    """The same rows with every true `label`, and whether each was `reviewed` or `audited`."""


@dataclass(frozen=True)
class World:
    labelling: Labelling = LABELLINGS["all"]
    days: int = 40
    cases_a_day: int = 500
    reviews_a_day: int = 20
    amounts: Literal["lognormal", "pareto"] = "lognormal"
    log_odds: float = USUAL
    bursts: bool = False
    """Whether the cases of a day, and those of a card, tend to be positive together."""
    delay: int = 0
    """The most days that a chargeback takes. Above 0, the file has `label_date`."""

    @property
    def scenario(self) -> dict[str, Any]:
        """What the team can truthfully state. Add `probability: score` to skip calibration."""
        stated: dict[str, Any] = {
            "costs": {"miss": "amount", "review": REVIEW_COST},
            "capacity": {"cases": self.reviews_a_day},
        }
        if self.delay:
            stated["columns"] = {"label_date": "label_date"}
            if self.labelling.chargebacks == 1:
                stated["labels"] = {"mature_after": self.delay}
        return stated

    def draw(self, seed: int) -> Draw:
        """One seed gives the same cases and the same truth under every labelling."""
        rng = np.random.default_rng(seed)
        truth = self._cases(rng)
        truth["reviewed"] = self._reviewed(truth)
        truth["audited"] = self._top(rng.random(len(truth)) - truth.reviewed, self.labelling.audit)
        history = truth.drop(columns=["reviewed", "audited"]).assign(**self._labels(truth, rng))
        return Draw(history, truth)

    def _cases(self, rng: np.random.Generator) -> pd.DataFrame:
        size = self.days * self.cases_a_day
        day, card = np.arange(size) // self.cases_a_day, np.arange(size) // CASES_A_CARD

        def normal(by_day: float, by_card: float) -> Floats:
            """Standard normal, with these shares of its variance in common: a Gaussian copula."""
            parts = rng.standard_normal((3, size))
            shares = np.array([by_day, by_card, 1 - by_day - by_card] if self.bursts else [0, 0, 1])
            return np.asarray(np.sqrt(shares) @ [parts[0, day], parts[1, card], parts[2]])

        score = expit(self.log_odds + 1.8 * normal(0, 0.7))
        positive = normal(0.05, 0.6) < ndtri(score)
        heavy = self.amounts == "pareto"
        amount = 40 * (1 + rng.pareto(1.5, size)) if heavy else rng.lognormal(4, 1.3, size)
        return pd.DataFrame(
            {
                "case_id": [f"c{number:07}" for number in range(size)],
                "date": FIRST_DAY + day,
                "card": card,
                "score": score,
                "amount": amount.round(2),
                "label": 1.0 * positive,
            }
        )

    def _reviewed(self, truth: pd.DataFrame) -> Bools:
        by = self.labelling.reviewed_by
        priority = truth.score * truth.amount if by == "value" else truth.score
        return self._top(priority, self.reviews_a_day if by else 0)

    def _top(self, priority: Any, count: int) -> Bools:
        by_day = -np.asarray(priority).reshape(self.days, self.cases_a_day)
        return np.asarray(by_day.argsort().argsort() < count).ravel()

    def _labels(self, truth: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
        how, size = self.labelling, len(truth)
        dates, positive = truth.date.to_numpy("datetime64[D]"), truth.label.to_numpy() == 1
        reviewed, last = truth.reviewed.to_numpy(), dates[-1]
        judged = reviewed | (truth.audited.to_numpy() & (rng.random(size) < how.finished))
        charged_on = dates + rng.integers(0, self.delay, size, endpoint=True)
        charged = positive & (rng.random(size) < how.chargebacks) & (charged_on <= last)
        passed_negatives = np.flatnonzero(~judged & ~positive & (dates == last))
        judged[rng.choice(passed_negatives, how.strays, replace=False)] = True
        otherwise = 0.0 if how.zeros else np.nan
        columns = {"label": np.select([judged, charged], [1.0 * positive, 1.0], otherwise)}
        if self.delay:
            never = np.datetime64("NaT", "D")
            columns["label_date"] = np.select([judged, charged], [dates, charged_on], never)
        if how.audit:
            # As `results` writes it: a label that no review explains has the probability 0.
            chance = how.audit / (self.cases_a_day - self.reviews_a_day)
            columns["inclusion_probability"] = np.select(
                [reviewed, charged & ~judged], [1.0, 0.0], chance
            )
        return columns

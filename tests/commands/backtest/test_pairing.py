"""Verdicts between two policies that are truly equal."""

import numpy as np
import pytest

from planner.calibration import HistoryWindow
from planner.replay.holdout import Holdout
from planner.replay.log import Action
from planner.replay.scoring import Outcomes, Scorer
from tests.histories import loaded, simulated

PER_DAY, REVIEWS = 40, 5


def alike(rng, shape):
    """Each policy picks at random among heavy-tailed amounts, on days with runs of luck."""
    amount = 1 + rng.pareto(1.3, shape)
    rate = 0.2 + 0.15 * np.sin(np.arange(shape[0])[:, None] / 2 + rng.uniform(0, 6))
    return amount, np.broadcast_to(rate, shape), rng.random(shape), rng.random(shape)


def lopsided(rng, shape):
    """Every case is worth the same, so one policy wins little and often, the other seldom."""
    amount = 1 + rng.pareto(1.1, shape)
    return amount, 0.5 / amount, amount, -amount


@pytest.mark.slow
@pytest.mark.parametrize("days", [10, 60])
@pytest.mark.parametrize("world", [alike, lopsided])
def test_at_most_5_percent_of_200_histories_get_a_verdict(world, days):
    cases = loaded(simulated(days + 1, PER_DAY)).cases
    holdout = Holdout.by_date(cases, cases.dates.min().item().replace(day=3), HistoryWindow())
    grid = np.array([day.cases for day in holdout.test_days])
    rng, wrong = np.random.default_rng(days), 0
    for _ in range(200):
        amount, probability, *rankings = world(rng, grid.shape)
        labels = np.zeros(len(cases))
        labels[grid] = rng.random(grid.shape) < probability
        policies = []
        for ranking in rankings:
            day = np.arange(days).repeat(REVIEWS)
            top = day, np.argsort(-ranking, axis=1)[:, :REVIEWS].ravel()
            nothing = np.zeros_like(day)
            review = (
                nothing,
                nothing,
                nothing + 1,
                probability[top],
                amount[top],
                amount[top],
                nothing,
            )
            policies.append(Action(grid[top], holdout.times[day + 1], *review))
        ones = np.ones(len(cases))
        outcomes = Outcomes(labels, ones, 0 * ones, ones, ones)
        lead = Scorer(cases.ids, outcomes, holdout.by_day).lead(*policies)
        wrong += lead.interval.verdict != "not_proven"
    assert wrong <= 10


def test_savings_that_differ_only_by_floating_point_error_are_level():
    cases = loaded(simulated(11, PER_DAY)).cases
    holdout = Holdout.by_date(cases, cases.dates.min().item().replace(day=3), HistoryWindow())
    chosen = np.concatenate([day.cases for day in holdout.test_days])
    times, ones = holdout.times[1:11].repeat(PER_DAY), np.ones(len(cases))
    each, nothing = ones[chosen], np.zeros_like(chosen)

    def reviews(saving):
        return Action(
            chosen, times, nothing, nothing, nothing + 1, each, each, saving * each, nothing
        )

    scorer = Scorer(cases.ids, Outcomes(ones, ones, 0 * ones, ones, ones), holdout.by_day)
    lead = scorer.lead(reviews(0.1 + 0.2), reviews(0.3))
    assert (lead.difference, lead.interval.verdict) == (0, "not_proven")
    assert scorer.lead(reviews(0.3001), reviews(0.3)).interval.verdict == "better"
    swapped = np.resize([0.1, 0.2, -0.3, 0], len(chosen))
    assert scorer.lead(reviews(swapped), reviews(0)).difference == 0

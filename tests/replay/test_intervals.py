import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binomtest, chi2

from planner.core.costs import Saving
from planner.replay.intervals import Interval, Surprise, Unseen, weighted_share, wilson


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (3, 10), (10, 10), (71, 200)])
def test_wilson_matches_scipy(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson(np.array(hits / count), np.array(count)) == pytest.approx(tuple(expected))


def test_a_weighted_share_counts_its_effective_cases():
    group, happened = np.array([0, 0, 1]), np.array([True, False, True])
    share, low, high = weighted_share(group, happened, np.array([1.0, 3.0, 0.0]))
    assert share[0] == 0.25
    assert (low[0], high[0]) == pytest.approx(np.array(wilson(0.25, 16 / 10)))
    assert np.isnan(share[1])
    assert (low[1], high[1]) == (0, 1)


@pytest.mark.parametrize("events", [1, 4, 30, 5000])
def test_equal_events_have_the_exact_poisson_interval(events):
    interval = Interval.of_total(np.full(events, 7.0), Unseen(up=Surprise(7, 1)))
    exact = chi2.ppf([0.025, 0.975], [2 * events, 2 * events + 2]) / 2
    assert (interval.low, interval.high) == pytest.approx(7 * exact, rel=max(0.03 / events, 0.001))
    assert Interval.of_total(np.full(events, -7.0), Unseen()).verdict == "worse"


@pytest.mark.parametrize("size", [3, 40, 1500])
def test_the_saddlepoint_matches_drawing_the_weights(size):
    rng = np.random.default_rng(size)
    values = rng.lognormal(5, 0.8, size) * rng.choice([1, 1, -1], size)
    draws, one_more = min(100_000, 6_000_000 // size), Surprise(1000, 1)
    totals = rng.standard_exponential((draws, len(values))) @ values
    extra = 1000 * rng.standard_exponential(draws)
    drawn = np.quantile(totals - extra, 0.025), np.quantile(totals + extra, 0.975)
    interval = Interval.of_total(values, Unseen(one_more, one_more))
    assert (interval.low, interval.high) == pytest.approx(drawn, abs=0.12 * totals.std())


def test_one_day_or_no_difference_proves_nothing():
    assert Interval.of_total(np.ones(9), Unseen(), np.array([9.0])) == Interval(None, None)
    assert Interval.of_total(np.zeros(0), Unseen(), np.zeros(5)) == Interval(0, 0)
    assert Interval(None, None).verdict == Interval(0, 0).verdict == "not_proven"


def test_a_large_case_that_missed_widens_only_the_upper_end():
    saving = Saving(np.array([100.0, 0]), np.array([0.0, 0]))
    unseen = Unseen.of(saving, np.array([0.5, 0.5]), np.zeros(2))
    plain, wary = (Interval.of_total(np.full(10, -1.0), each) for each in (Unseen(), unseen))
    assert wary.low == plain.low
    assert plain.high < 0 < 100 < wary.high


def test_a_lead_that_came_in_one_burst_proves_less_than_a_steady_one():
    values, unseen = np.ones(20), Unseen(down=Surprise(1, 1))
    steady, burst = np.full(10, 2.0), np.append(20.0, np.zeros(9))
    assert Interval.of_total(values, unseen, steady).verdict == "better"
    assert Interval.of_total(values, unseen, burst).verdict == "not_proven"


def heavy_tails(rng, days):
    stake = rng.pareto(1.3, 10 * days) * np.tile([1, -1], 5 * days)
    chance = np.full(len(stake), 0.3)
    label = 1.0 * (rng.random(len(stake)) < chance)
    return verdict(
        (stake * label).reshape(days, 10), Unseen.of(Saving(stake, 0 * stake), chance, label)
    )


def runs_of_similar_days(rng, days):
    daily = lfilter([1], [1, -0.5], rng.standard_t(3, days + 20))[20:]
    return verdict(daily[:, None] + rng.normal(0, 2, (days, 10)), Unseen())


def verdict(by_day_and_case, unseen):
    return Interval.of_total(by_day_and_case.ravel(), unseen, by_day_and_case.sum(axis=1)).verdict


@pytest.mark.slow
@pytest.mark.parametrize("days", [10, 60])
@pytest.mark.parametrize("differences", [heavy_tails, runs_of_similar_days])
def test_equal_policies_seldom_get_a_verdict(differences, days):
    rng = np.random.default_rng(days)
    verdicts = [differences(rng, days) for _ in range(800)]
    assert verdicts.count("not_proven") >= 0.92 * 800


def test_a_real_lead_is_usually_found():
    rng = np.random.default_rng(0)
    verdicts = [verdict(rng.normal(0.5, 1, (60, 1)), Unseen()) for _ in range(200)]
    assert verdicts.count("better") >= 0.85 * 200


def test_vanishing_probabilities_do_not_underflow():
    tiny = np.full(3, 1e-150)
    assert Surprise.among(tiny, tiny**2).size == pytest.approx(1e-150, abs=0)

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binomtest, ttest_1samp

from planner.replay.intervals import Interval, unseen_variance, weighted_share, wilson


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


def test_without_echo_or_skew_the_interval_is_students():
    daily = np.array([1.0, 5, 2, 4, 1, 5, 2, 4])
    interval, student = Interval.of_total(daily), ttest_1samp(daily, 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx((8 * student.low, 8 * student.high))
    assert interval.verdict == "better"
    assert Interval.of_total(-daily).verdict == "worse"


def test_one_day_or_no_difference_proves_nothing():
    assert Interval.of_total(np.array([9.0])) == Interval(None, None)
    assert Interval.of_total(np.zeros(5)) == Interval(0, 0)
    assert Interval(None, None).verdict == Interval(0, 0).verdict == "not_proven"


def test_a_large_case_that_missed_widens_only_the_upper_end():
    variance = unseen_variance(np.array([100.0]), np.array([0.5]), np.array([0.0]))
    interval = Interval.of_total(np.full(10, -1.0), variance)
    assert interval.low == -10
    assert interval.high > -10 + 2.262 * 50


def heavy_tails(rng, days):
    return rng.pareto(1.3, (days, 5)).sum(axis=1) - rng.pareto(1.3, (days, 5)).sum(axis=1)


def runs_of_similar_days(rng, days):
    return lfilter([1], [1, -0.5], rng.standard_t(3, days + 20))[20:]


@pytest.mark.parametrize("days", [10, 60])
@pytest.mark.parametrize("differences", [heavy_tails, runs_of_similar_days])
def test_equal_policies_seldom_get_a_verdict(differences, days):
    rng = np.random.default_rng(days)
    verdicts = [Interval.of_total(differences(rng, days)).verdict for _ in range(500)]
    assert verdicts.count("not_proven") >= 0.92 * 500


def test_a_real_lead_is_usually_found():
    rng = np.random.default_rng(0)
    verdicts = [Interval.of_total(rng.normal(0.5, 1, 60)).verdict for _ in range(200)]
    assert verdicts.count("better") >= 0.85 * 200

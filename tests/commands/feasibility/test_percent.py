"""A percent is a share of something, and never a small count."""

import pandas as pd
import pytest

import planner
from tests.histories import MONEY, STATED, simulated


def test_a_volume_of_140_percent(fault):
    fault("percent-volume")
    options = {"overrides": {"capacity.cases": 5}, "threshold": 0.5, "volume": "140%"}
    summary = planner.feasibility("cases.csv", **options).summary
    assert (summary["feasible"], summary["alerts_per_day"]) == (False, pytest.approx(7))


def test_the_percent_is_of_the_mean_day():
    cases = simulated(days=3, per_day=20)
    relative, absolute = (planner.thresholds(cases, MONEY, volume=v) for v in ("150%", 30))
    pd.testing.assert_frame_equal(relative.cutoffs, absolute.cutoffs)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (planner.feasibility, {"precision": 0.5, "recall": 0.5, "base_rate": 0.1}),
        (planner.thresholds, {"counts": ["1,2,3,4"]}),
    ],
)
def test_a_percent_of_no_file_stops(command, options):
    with pytest.raises(planner.InputError, match=r"140% is a share.*no file"):
        command(volume="140%", **options)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (planner.thresholds, {"beta": "50%"}),
        (planner.thresholds, {"counts": ["100%,0,0,100%"]}),
        (planner.plan, {"time_limit": "50%"}),
        (planner.backtest, {"refit": "200%"}),
    ],
)
def test_a_figure_that_is_no_share_takes_no_percent(command, options):
    with pytest.raises(planner.InputError, match="no % sign"):
        command(simulated(days=1), STATED, **options)


def test_a_threshold_is_a_percent_only_of_scores_that_are_shares():
    shares = pd.DataFrame({"score": [0.95, 0.4], "label": [1, 0]})
    assert planner.feasibility(shares, threshold="90%").summary["alerts_per_day"] == 1
    points = shares.assign(score=[95, 40])
    with pytest.raises(planner.InputError, match="from 40 to 95"):
        planner.feasibility(points, threshold="90%")
    with pytest.raises(planner.InputError, match="from 40 to 95"):
        planner.thresholds(points, at="10%:90%:9")

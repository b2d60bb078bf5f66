from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from planner.live.bound import foresight_bound
from planner.replay.clock import work
from planner.replay.tuning import Tuner
from tests.live.test_clock import EVERYTHING, halves, smooth, stream_of

JUNIORS = {"name": "junior", "count": 2, "catch_rate": 0.6, "review_cost": 1}
UP = {"escalates": {"to": "senior", "share": 0.3, "minutes": 7}}


def stream_with(**senior):
    return smooth(0, 6, 250, analysts=[JUNIORS | UP, {"name": "senior", **senior}])


def test_the_stated_share_goes_to_the_senior_first():
    stream = stream_with()
    worked = work(stream, EVERYTHING)
    up, reviews = worked.escalations, worked.reviews
    assert set(up.analyst) == {0, 1}
    assert len(up.arrival) / (worked.attempts.analyst < 2).sum() == pytest.approx(0.3, abs=0.05)
    again = reviews.where(np.isin(reviews.arrival, up.arrival))
    assert set(again.analyst) == {2} and set(again.minutes) == {7}
    handed_on = dict(zip(up.arrival, up.end, strict=True))
    own = reviews.where((reviews.analyst == 2) & ~np.isin(reviews.arrival, up.arrival))
    for arrival, start in zip(again.arrival, again.start, strict=True):
        assert handed_on[arrival] <= start
        assert not ((handed_on[arrival] <= own.start) & (own.start < start)).any()
    miss = stream.terms.costs.miss[stream.case[again.arrival]]
    assert worked.payoffs.if_positive[again.arrival] == pytest.approx(miss - 1)
    events = worked.log("all").table()["event"].value_counts()
    assert events["escalated"] == len(up.arrival)
    assert events["held"] == events["finished"] + events.get("expired", 0)


def test_later_arrivals_change_no_escalation():
    stream = stream_with()
    early = halves(stream)[0]
    part, whole = (work(each, EVERYTHING).escalations for each in (early, stream))
    before = [each.arrival[each.end < early.time[-1]].tolist() for each in (part, whole)]
    assert before[0] == before[1] != []


def test_nothing_is_escalated_while_no_senior_is_in():
    up = work(stream_with(shift="09:00-17:00"), EVERYTHING).escalations
    hours = up.end % 86_400 / 3600
    assert 9 <= hours.min() < hours.max() < 17


@pytest.mark.slow
def test_the_tuned_policy_stays_under_the_bound():
    early, late = halves(stream_with(minutes=400))
    worked = work(late, Tuner(early).live())
    assert len(worked.escalated)
    assert 0 < worked.expected_saving <= foresight_bound(late)


def test_nothing_is_escalated_that_no_senior_could_finish():
    stream = stream_with(shift="09:00-17:00")
    up = work(stream, EVERYTHING).escalations
    assert (up.end + 7 * 60 <= stream.due[up.arrival]).all()
    assert (up.end % 86_400 + 7 * 60 <= 17 * 3600).all()


@pytest.mark.parametrize(("deadline", "saving"), [(90, 2 * 500), (30, 500 + 0.6 * 500)])
def test_a_junior_leaves_a_large_case_to_a_senior_who_has_time_for_it(deadline, saving):
    day = pd.DataFrame({"case_id": [*"ab"], "date": ["2027-01-04 09:00", "2027-01-04 09:01"]})
    scenario = {
        "costs": {"miss": 1000},
        "handling_minutes": 20,
        "deadline": {"minutes": deadline},
        "analysts": [{"name": "junior", "catch_rate": 0.6}, {"name": "senior"}],
    }
    stream = stream_of(day.assign(score=0.5), scenario)
    live = replace(Tuner(stream).untuned_live(), load=10)
    assert work(stream, live).expected_saving == pytest.approx(saving)


def test_juniors_whose_escalations_would_swamp_the_senior_still_add_to_the_saving():
    juniors = JUNIORS | {"escalates": {"to": "senior", "share": 0.4, "minutes": 25}}
    savings = []
    for team in [{"name": "senior"}], [juniors, {"name": "senior"}]:
        early, late = halves(smooth(0, 4, 700, analysts=team, handling_minutes=8))
        savings.append(work(late, Tuner(early).untuned_live()).expected_saving)
    assert savings[1] > savings[0]

"""The service's results, beside sums on paper."""

import datetime

import pytest

from planner.core.randomisation import arm_on
from tests.service.support import DAILY, LIVE, case, work_all

either = pytest.mark.parametrize("base", [DAILY, LIVE], ids=["daily", "deadline"])
CLASSES = {
    "stolen": {"probability": "score / 2", "miss": "amount"},
    "friendly": {"probability": "score / 2", "miss": "amount", "effectiveness": 0.1},
}


@pytest.fixture
def database(sqlite):
    return sqlite


def label(service, **labels):
    service.label([{"case_id": key, "label": value} for key, value in labels.items()], "shop")


@either
@pytest.mark.parametrize("days_later", [0, 1])
def test_the_threshold_gets_the_same_work(start, clock, base, days_later):
    service = start(base | {"thresholds": [0.6]})
    service.intake([case(1, 1000), case(2, 30, score=0.9), case(3, 20, score=0.8)])
    assert service.outcome(service.next("ana").case_id, "ana", "positive").case_id == "c1"
    clock.wait(days=days_later)
    unknown = service.results().versus["threshold_0.6"]
    assert (unknown.low, unknown.high, unknown.unknown_cases) == (999 - 29, 999 + 1, 1)
    label(service, c2=1, c3=1)
    assert service.results().versus["threshold_0.6"].known_difference == 999 - 29


@either
def test_the_same_reviews_tie_though_the_costs_changed_that_day(start, clock, base):
    service = start(base | {"thresholds": [0.1]})
    service.intake([case(1, 1000), case(2, 500), case(3, 20, score=0.8)])
    service.outcome(service.next("ana").case_id, "ana", "positive")
    clock.wait(minutes=1)
    dearer = {"thresholds": [0.1], "costs": {"miss": "2 * amount", "review": 5}}
    service.change_scenario(base | dearer, "lead", "Dearer.")
    lead = service.results().versus["threshold_0.1"]
    assert (lead.low, lead.high) == (0, 0)


def test_a_backlogs_review_counts_at_what_is_left_of_it(start, clock):
    service = start(DAILY | {"backlog": {"days": 3, "decay": 0.5}, "thresholds": [0.6]})
    service.intake([case(1, 1000), case(2, 30, score=0.9)])
    clock.wait(days=1)
    service.outcome(service.next("ana").case_id, "ana", "positive")
    label(service, c2=1)
    result = service.results()
    assert (result.realised_saving, result.still_open) == (500 - 1, 1)
    assert result.versus["threshold_0.6"].known_difference == 500 - 15


@either
def test_a_positive_counts_by_its_class(start, base):
    team = {"analysts": [{"name": "ana"}], "probability": None, "costs": {"review": 1}}
    service = start(base | team | {"classes": CLASSES})
    service.intake([case(1, 1000), case(2, 200)])
    assert len(work_all(service, "ana", "positive")) == 2
    assert service.results().realised_saving == pytest.approx(0.55 * 1200 - 2)
    label(service, c1="friendly", c2="stolen")
    result = service.results()
    assert result.realised_saving == pytest.approx(100 + 200 - 2)
    assert result.versus["threshold_0.5"].known_difference == 0


@either
def test_the_arms_differ_by_what_each_saves_in_a_day(start, clock, base):
    design = {"arms": ["optimal", "age < 30"], "start": "2027-01-11", "days": 4}
    service = start(base | {"analysts": [{"name": "ana"}], "experiment": design})
    for day in range(4):
        service.intake([case(f"{day}old", 100, age=60), case(f"{day}new", 1, age=2)])
        assert len(work_all(service, "ana", "positive")) == 1
        assert not service.results().experiment.is_over
        clock.wait(days=1)
    days = (datetime.date(2027, 1, 11 + day) for day in range(4))
    assert [arm_on(day, service.scenario()) for day in days].count("optimal") == 2
    found = service.results().experiment
    assert (found.is_over, found.days, found.difference.pairs) == (True, 4, 2)
    assert found.difference.estimate == pytest.approx((100 - 1) - (1 - 1))
    assert found.better_arm == "optimal"


@either
def test_a_holdout_is_measured_by_the_losses_that_labels_bring(start, clock, base):
    roomy = {"analysts": [{"name": "ana"}], "handling_minutes": 0.1}
    service = start(base | roomy | {"experiment": {"holdout": 0.4}})
    ids = [answer.case_id for answer in service.intake([case(n) for n in range(20)])]
    reviewed = work_all(service, "ana", "positive")
    clock.wait(days=1)
    assert service.results().experiment.effectiveness.estimate is None
    lost = [{"case_id": key, "label": 1, "loss": 25 if key in reviewed else 100} for key in ids]
    assert service.label(lost, "shop").changed == 20
    assert service.label([{"case_id": ids[0], "label": 1}], "shop").changed == 0
    measured = service.results().experiment.effectiveness
    assert (measured.held_out, measured.compared_with) == (20 - len(reviewed), len(reviewed))
    assert measured.estimate == pytest.approx(0.75)


def test_a_case_with_no_chargeback_is_negative_once_it_is_mature(start, clock):
    service = start(DAILY | {"thresholds": [0.6], "labels": {"mature_after": 2}})
    service.intake([case(1, 1000), case(2, 1, score=0.9)])
    work_all(service, "ana")
    label(service, c1=1)
    clock.wait(days=1)
    assert service.results().versus["threshold_0.6"].unknown_cases == 1
    clock.wait(days=1)
    lead = service.results().versus["threshold_0.6"]
    assert (lead.unknown_cases, lead.known_difference) == (0, 999 + 1)


def test_under_a_deadline_the_threshold_cannot_wait_for_a_later_case(start, clock):
    hurried = {"deadline": {"minutes": 10}, "analysts": [{"name": "ana"}], "thresholds": [0.6]}
    service = start(LIVE | hurried | {"costs": {"miss": "amount", "review": 1, "expiry": 3}})
    service.intake([case(1, 30, score=0.7)])
    work_all(service, "ana", "positive")
    clock.wait(minutes=1)
    service.intake([case(2, 1000, score=0.9)])  # Her first review takes until it is too late.
    clock.wait(minutes=30)
    label(service, c2=1)
    result = service.results()
    assert result.baselines["threshold_0.6"].actions.if_positive.tolist() == [29, -3]

"""What labels may be used for, against worlds whose truth is known and files worked on paper."""

import datetime
import itertools

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks.labels import FACTOR, forecast_and_truth
from benchmarks.worlds import LABELLINGS, World
from planner.core.labelling import Timing, known_labels
from planner.core.labelling.ranking import ReviewOrder
from planner.files.case_file import load_history
from tests.histories import MONEY, table

NAN = np.nan


def loaded(frame, scenario=MONEY):
    return load_history(frame, planner.load_scenario(scenario)).data


def drawn(name, seed=0, **settings):
    world = World(LABELLINGS[name], **{"days": 20} | settings)
    history, truth = world.draw(seed)
    return loaded(history, world.scenario).known, truth


def march(day):
    return datetime.date(2026, 3, day)


def same(first, second):
    return np.array_equal(first, second, equal_nan=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kept", "representative"),
    [
        (lambda cases, luck: luck < 2, True),
        (lambda cases, luck: luck < 0.97, True),
        (lambda cases, luck: luck < 0.5, True),
        (lambda cases, luck: luck < 0.1, True),
        (lambda cases, luck: cases.date < "2026-03-09", True),
        (lambda cases, luck: cases.reviewed, False),
        (lambda cases, luck: cases.reviewed | (luck < 0.5), False),
        (lambda cases, luck: cases.reviewed | (cases.date < "2026-03-07"), False),
        (lambda cases, luck: cases.reviewed & (luck < 0.8), False),
        (lambda cases, luck: cases.reviewed | (luck < 0.02), False),
        (lambda cases, luck: cases.score * cases.amount > 8, False),
        (lambda cases, luck: cases.score.between(0.05, 0.4), False),
    ],
)
def test_labels_that_do_not_depend_on_the_outcome_are_all_kept(kept, representative, seed):
    cases = World(LABELLINGS["reviewed"], days=10).draw(seed).truth
    labelled = np.asarray(kept(cases, np.random.default_rng(seed + 9).random(len(cases))))
    known = loaded(cases.assign(label=cases.label.where(labelled))).known
    assert same(known.weights, labelled)
    assert same(known.unknown, ~labelled)
    assert known.is_representative == representative
    assert (known.account == "") == known.is_complete == labelled.all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name", ["reviewed_half_chargebacks", "by_value_half_chargebacks", "stray_negative"]
)
def test_chargebacks_on_passed_cases_are_known_but_no_sample(name, seed):
    known, truth = drawn(name, seed)
    assert same(known.weights, truth.reviewed)
    assert same(known.counts, ~np.isnan(known.labels))
    low, high = known.total(1.0)
    assert low == np.nansum(known.labels) <= truth.label.sum() <= high
    assert truth.score[known.in_sample].min() >= truth.score[truth.reviewed].min()
    assert not known.is_representative


def test_reviews_that_vary_in_number_lose_only_the_end_of_each_band():
    cases = World(days=20).draw(0).truth
    reviewed = cases.score > 0.12
    known = loaded(cases.assign(label=cases.label.where(reviewed | (cases.label == 1)))).known
    assert not (known.in_sample & ~reviewed).any()
    assert (
        list((reviewed & ~known.in_sample & (cases.label == 0)).groupby(cases.date).sum())
        == [1] * 20
    )


def test_the_band_is_unbiased_over_every_way_that_a_day_can_fall():
    # Four of six cases are reviewed, and every positive is charged back.
    chance, excess = np.array([0.7, 0.5, 0.4, 0.3, 0.2, 0.1]), 0.0
    for outcome in map(np.array, itertools.product([0.0, 1.0], repeat=6)):
        labels = np.append(np.where((np.arange(6) < 4) | (outcome == 1), outcome, NAN), NAN)
        inner = ReviewOrder.of(-np.arange(7.0), np.zeros(7, int), labels).band.inner[:6]
        excess += np.where(outcome, chance, 1 - chance).prod() * (outcome - chance)[inner].sum()
    assert excess == pytest.approx(0, abs=1e-12)


def test_the_band_is_the_best_run_of_each_day():
    rng = np.random.default_rng(0)
    for _ in range(100):
        labels = rng.choice([0, 1, NAN], (3, 7))
        gains = (labels == 0) * 1 - np.isnan(labels)
        best = [max(day[a:b].sum() for a in range(8) for b in range(a, 8)) for day in gains]
        band = ReviewOrder.of(-np.arange(21.0), np.arange(3).repeat(7), labels.ravel()).band
        assert list((gains * band.whole.reshape(3, 7)).sum(axis=1)) == best


@pytest.mark.parametrize("strays", [0, 1, 5, 9, 20])
def test_chargebacks_alone_are_no_sample_and_the_plan_says_what_to_add(strays):
    history, truth = World(LABELLINGS["chargebacks_only"], days=10).draw(0)
    history.loc[truth[truth.label == 0].sample(strays, random_state=0).index, "label"] = 0
    today = truth.tail(50).assign(date="2026-04-01")
    with pytest.raises(planner.InputError, match=r"labels\.mature_after"):
        planner.plan(today, MONEY, history=history)


def test_recent_days_that_have_only_their_positives_are_left_out():
    cases = World(days=12).draw(0).truth
    settled = cases.date < "2026-03-11"
    known = loaded(cases.assign(label=cases.label.where(settled | (cases.label == 1)))).known
    assert same(known.in_sample, settled)
    assert known.is_representative


def test_the_order_of_the_rows_makes_no_difference():
    history = (
        World(LABELLINGS["reviewed_half_chargebacks"], days=8).draw(0).history.round({"score": 2})
    )
    by_label = history.sort_values("label")
    assert same(loaded(history).known.weights, loaded(by_label).known.weights)


@pytest.mark.parametrize(
    ("name", "finished"), [("audit_5", 1), ("audit_half_finished", 0.5), ("audit_unfinished", 0)]
)
def test_an_audit_stands_for_the_passed_cases_as_far_as_it_was_finished(name, finished):
    known, truth = drawn(name)
    worked = (truth.audited & known.in_sample).sum()
    assert worked == pytest.approx(100 * finished, abs=12)
    assert known.unknown.sum() == pytest.approx((100 - worked) * 96, rel=0.01)
    assert known.counts.sum() == pytest.approx(400 + worked * 96)
    assert (known.if_drawn > 1).any() == (finished > 0)
    assert known.is_representative == (finished == 1)


def test_an_audit_drawn_by_the_toss_of_a_coin_is_not_taken_for_unfinished():
    cases = World(days=20).draw(0).truth
    for seed in range(5):
        chosen = np.random.default_rng(seed).random(len(cases)) < 0.01
        history = cases.assign(label=cases.label.where(chosen), inclusion_probability=0.01)
        assert not loaded(history).known.unknown.any()


def test_a_chargeback_that_the_audit_stands_for_is_not_counted_twice():
    known, truth = drawn("audit_5_half_chargebacks")
    assert known.set_aside.sum() > 30
    assert same(known.counts, truth.reviewed + truth.audited * (1 / (5 / 480)))


def test_chargebacks_written_with_the_chance_of_the_audit_do_not_take_its_weight():
    history, truth = World(LABELLINGS["audit_5_half_chargebacks"], days=20).draw(0)
    chances = history.inclusion_probability.replace(0, 5 / 480)
    assert same(loaded(history.assign(inclusion_probability=chances)).known.weights, truth.reviewed)


DATED = table(
    [
        ("early", 1, 0.9, 10, 1, "2026-03-03"),
        ("late", 1, 0.8, 10, 1, "2026-03-15"),
        ("quiet", 1, 0.7, 10, None, None),
        ("young-blank", 15, 0.6, 10, None, None),
        ("young-positive", 15, 0.5, 10, 1, "2026-03-16"),
        ("young-zero", 15, 0.4, 10, 0, None),
    ],
    "case_id date score amount label charged_on",
)
TEN_DAYS = MONEY | {"labels": {"mature_after": 10}}
WITH_DATES = TEN_DAYS | {"columns": {"label_date": "charged_on"}}


@pytest.mark.parametrize(
    ("scenario", "day", "labels", "sampled"),
    [
        (WITH_DATES, 3, [NAN] * 6, 0),
        (WITH_DATES, 4, [1, NAN, NAN, NAN, NAN, NAN], 0),
        (WITH_DATES, 11, [1, NAN, NAN, NAN, NAN, NAN], 0),
        (WITH_DATES, 12, [1, 0, 0, NAN, NAN, NAN], 3),
        (WITH_DATES, 16, [1, 1, 0, NAN, NAN, NAN], 3),
        (WITH_DATES, None, [1, 1, 0, NAN, 1, NAN], 3),
        (WITH_DATES, 26, [1, 1, 0, 0, 1, 0], 6),
        (TEN_DAYS, 11, [NAN] * 6, 0),
        (TEN_DAYS, 12, [1, 1, 0, NAN, NAN, NAN], 3),
        (TEN_DAYS, None, [1, 1, 0, NAN, 1, NAN], 3),
    ],
)
def test_each_morning_has_the_labels_that_had_come(scenario, day, labels, sampled):
    history = loaded(DATED, scenario)
    known = (history if day is None else history.on(march(day))).known
    assert same(known.labels, labels)
    assert same(known.weights, np.arange(6) < sampled)


@pytest.mark.parametrize("name", ["all", "chargebacks_only", "reviewed_half_chargebacks"])
@pytest.mark.parametrize("stated", [True, False])
def test_a_later_export_read_on_an_earlier_day_is_the_export_of_that_day(name, stated):
    world = World(LABELLINGS[name], days=24, cases_a_day=200, delay=8)
    later, scenario = world.draw(0).history, world.scenario if stated else MONEY
    then = later[later.date <= "2026-03-17"]
    pending = then.label_date > "2026-03-17"
    export = then.assign(
        label=then.label.mask(pending, 0 if name == "all" else NAN),
        label_date=then.label_date.mask(pending),
    )
    rewound = loaded(later, scenario).take(np.arange(len(then))).on(march(18)).known
    assert pending.any()
    assert same(rewound.labels, loaded(export, scenario).known.labels)
    assert same(rewound.weights, loaded(export, scenario).known.weights)


def test_a_zero_is_not_trusted_for_as_long_as_the_dated_positives_took():
    history, truth = World(days=30, delay=10).draw(0)
    known = loaded(history).known
    assert same(known.in_sample, truth.date <= "2026-03-21")
    assert same(known.labels[known.in_sample], truth.label[known.in_sample])


@pytest.mark.parametrize(("days", "needed"), [(8, True), (12, True), (20, False)])
def test_dated_verdicts_on_young_cases_serve_until_enough_are_mature(days, needed):
    known, truth = drawn("reviewed_all_chargebacks", days=days, delay=10)
    young = truth.date > truth.date.max() - np.timedelta64(10, "D")
    assert same(known.in_sample, ~young | (truth.reviewed & needed))
    assert known.is_representative != needed
    assert same(known.labels[known.in_sample], truth.label[known.in_sample])


@pytest.mark.parametrize(
    ("frame", "scenario", "message"),
    [
        (
            DATED,
            WITH_DATES | {"rules": [{"where": "charged_on > date", "review": "all"}]},
            "label's date",
        ),
        (DATED, WITH_DATES | {"calibration": {"by": "charged_on"}}, "label's date"),
        (DATED, MONEY | {"calibration": {"uses": ["label"]}}, "uses the label"),
        (DATED, MONEY | {"calibration": {"uses": ["amont"]}}, "no column 'amont'"),
        (DATED, MONEY | {"labels": {"mature_after": -1}}, "mature_after"),
        (DATED.drop(columns="charged_on"), WITH_DATES, "no column 'charged_on'"),
        (DATED.drop(columns="date"), TEN_DAYS, "needs the day of each case"),
        (DATED.assign(charged_on="2026-03-02"), WITH_DATES, "row 5.*before the day of its case"),
        (DATED.assign(charged_on="9999-12-31"), WITH_DATES, "not a day on which a label"),
    ],
)
def test_timing_that_cannot_be_right_is_refused(frame, scenario, message):
    with pytest.raises(planner.InputError, match=message):
        loaded(frame, scenario)


def test_no_policy_can_see_when_a_label_came():
    assert "charged_on" not in loaded(DATED, WITH_DATES).cases.cells
    named = DATED.rename(columns={"charged_on": "label_date"})
    with pytest.raises(planner.InputError, match="known only after a review"):
        loaded(named, MONEY | {"rules": [{"where": "label_date > date", "review": "all"}]})


def test_a_history_with_no_cases_or_no_labels_reads():
    history = loaded(DATED.assign(label=pd.NA, charged_on=None), WITH_DATES | {"labels": {}})
    assert history.known.total(1.0) == (0, 6)
    assert history.take(np.arange(0)).known.total(1.0) == (0, 0)


def test_any_small_file_accounts_for_each_case_once():
    rng = np.random.default_rng(0)
    for _ in range(400):
        size = rng.integers(1, 60)
        dates = np.datetime64("2026-03-01") + rng.integers(0, rng.integers(1, 9), size)
        labels = rng.choice([0, 1, NAN], size, p=rng.dirichlet([0.5] * 3))
        stated = rng.choice([0.0, 1.0, 4.0], size) if rng.random() < 0.4 else None
        came = np.where(rng.random(size) < 0.5, dates + 2, np.datetime64("NaT", "D"))
        timing = Timing.of(dates, came, [None, 0, 3][rng.integers(3)]) if size % 2 else None
        risk, amount = rng.normal(size=size).round(rng.integers(3)), rng.choice([0, 9, NAN], size)
        known = known_labels(labels, stated, timing, dates, risk, [amount])
        blank = np.isnan(known.labels)
        assert not (known.weights[blank].any() or known.counts[blank].any())
        assert not known.unknown[~blank].any()
        assert same(known.labels == 1, labels == 1)
        assert same(known.counts[known.in_sample], known.weights[known.in_sample])
        if stated is None:
            assert (known.counts + known.unknown == 1).all()


@pytest.mark.parametrize(
    ("name", "delay"),
    [
        ("reviewed_half_chargebacks", 0),
        ("stray_negative", 0),
        ("all", 20),
        ("chargebacks_only", 20),
    ],
)
def test_the_forecast_is_near_the_truth(name, delay):
    for seed in range(2):
        forecast, truth = forecast_and_truth(World(LABELLINGS[name], delay=delay), seed)
        assert 1 / FACTOR < forecast / truth < FACTOR

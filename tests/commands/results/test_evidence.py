"""What `results` may claim from the labels and reports that teams really have."""

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks import reporting
from planner.files.case_file import load_history
from planner.files.scenario_file import load_scenario
from planner.replay.log import Expired
from planner.replay.reporting import Reporter
from tests.capacity.test_verdict import random_days
from tests.small_days import FRI, MON, PLAIN, TUE, WED, cases, column, listing

TWO = PLAIN | {"costs": {"miss": "amount", "review": 10}, "capacity": {"cases": 2}}
DAY = cases({"a": 800, "b": 600, "c": 400, "d": 10}, date=MON)
LATE = {"labels.mature_after": 30}


def pair(savings):
    return savings.realised_saving, savings.forecast_saving


@pytest.fixture
def monday(saved):
    """a and b are queued."""
    return saved(planner.plan(DAY, TWO))


@pytest.fixture
def faulty(fault, saved):
    def plan(name):
        fault(name)
        return saved(planner.plan("cases.csv", "scenario.yaml"))

    return plan


class TestChargebacksOnly:
    def test_positives_alone_are_set_against_no_forecast(self, faulty):
        run = faulty("chargebacks-only")
        for given in {"outcomes": "outcomes.csv"}, {"labels": "outcomes.csv", "done": "all"}:
            found = planner.results(run, **given)
            assert pair(found) == (990, None)
            assert "490" not in found.page.answer
            assert found.versus["threshold_0.5"].verdict == "not_proven"

    def test_maturity_gives_the_negatives(self, faulty):
        run = faulty("chargebacks-only")
        for given in {"outcomes": "outcomes.csv"}, {"labels": "outcomes.csv", "done": "all"}:
            found = planner.results(run, overrides=LATE, as_of="2027-02-03", **given)
            assert pair(found) == pair(found.final) == (980, 980)
            early = planner.results(run, overrides=LATE, as_of="2027-02-02", **given)
            assert (early.final.known, pair(early.provisional)) == (0, (990, None))

    def test_reviews_reported_only_when_positive_are_no_fair_part_of_the_queue(self, faulty):
        run, labels = faulty("chargebacks-only"), listing(map(str, range(20)), label=[1, 0] * 10)
        found = planner.results(run, outcomes="outcomes.csv", labels=labels)
        assert (pair(found), pair(found.with_unreported)) == ((990, None), (980, 980))


class TestWhatWasReported:
    def test_labels_given_as_outcomes_show_no_review_either(self, monday):
        labels = listing("abcd", outcome=[1, 0, 1, 0])
        found = planner.results(monday, outcomes=labels)
        assert (found.done, found.unreported, found.realised_saving) == (0, 2, 0)
        assert "do not show that a review was made" in found.warnings[0]
        worked = planner.results(monday, outcomes=labels, done="all")
        assert (worked.realised_saving, worked.warnings) == (800 - 2 * 10, ())

    def test_labels_do_not_show_that_a_review_was_made(self, monday):
        found = planner.results(monday, labels=DAY.assign(label=1))
        assert (found.done, found.unreported, found.realised_saving) == (0, 2, 0)
        assert found.unreported_saving == 790 + 590
        for done, saving in ("all", 790 + 590), (["b"], 590):
            found = planner.results(monday, labels=DAY.assign(label=1), done=done)
            assert found.realised_saving == found.final.realised_saving == saving

    def test_a_label_wins_from_the_day_that_it_comes(self, monday):
        verdicts, labels = listing("ab", outcome=0), listing("a", label=1, label_date=FRI)
        before = planner.results(monday, outcomes=verdicts, labels=labels, as_of=WED)
        after = planner.results(monday, outcomes=verdicts, labels=labels)
        assert (pair(before), before.overturned) == ((-20, 680), 0)
        assert (pair(after), after.overturned, after.final.known) == ((780, 680), 1, 0)

    def test_verdicts_alone_never_make_a_passed_case_negative(self, monday):
        verdicts = listing("abc", outcome=[1, 0, 1])
        found = planner.results(monday, outcomes=verdicts, overrides=LATE, as_of="2028-01-01")
        assert (found.final.known, found.losses.unknown_cases) == (0, 1)

    def test_a_chargeback_on_a_review_with_no_verdict_stays_out_of_the_comparison(self, saved):
        run = saved(planner.plan(DAY, TWO | {"capacity": {"cases": 3}}))
        found = planner.results(run, outcomes={"b": 0}, labels={"a": 1}, done="all")
        assert (pair(found), pair(found.fair_sample)) == ((780, None), (-10, 290))
        assert (found.least_saving, found.most_saving) == (780 - 10, 780 + 390)

    @pytest.mark.parametrize(
        ("given", "message"),
        [
            ({"labels": {"a": 1}, "as_of": "2027-01-01"}, "is before 2027-01-11"),
            ({"labels": listing("a", label=1, label_date="2027-01-01")}, "dated before its case"),
            ({"labels": {"z": 0}}, "any other id in the labels"),
            ({"labels": {"a": 1}, "done": ["z"]}, "'z' is not among"),
        ],
    )
    def test_bad_input_is_named(self, monday, given, message):
        with pytest.raises(planner.InputError, match=message):
            planner.results(monday, **given)


class TestTheBaselineIsHeldToTheWorkDone:
    def test_the_same_queue_cannot_lose(self, faulty):
        found = planner.results(faulty("same-queue-loses"), outcomes="outcomes.csv")
        versus = found.versus["threshold_0.5"]
        assert (versus.low, versus.high, versus.verdict) == (0, 0, "not_proven")
        assert "threshold 0.5" in found.page.answer

    @pytest.mark.parametrize("seed", range(4))
    @pytest.mark.parametrize(
        "team",
        [
            {},
            {"capacity": {"minutes": 500}, "handling_minutes": "1 + amount / 100"},
            {"analysts": [{"name": "a", "count": 2, "cases": 9}], "audit": {"share": 0.1}},
        ],
    )
    def test_nor_can_it_whichever_part_was_worked_or_carried(self, saved, team, seed):
        rng, runs, made = np.random.default_rng(seed), [], []
        for date in MON, TUE:
            day = cases({f"{date}-{n}": rng.uniform(50, 900) for n in range(6)}, date=date)
            carry = {"carry": runs[-1], "done": made} if runs else {}
            runs.append(saved(plan := planner.plan(day, PLAIN | team, **carry)))
            made = list(rng.choice(plan.queue["case_id"], 3, replace=False))
        found = planner.results(runs, outcomes=listing(made, outcome=0))
        assert found.done == 6
        assert found.versus["threshold_0.5"].unknown_cases == 0
        assert found.versus["threshold_0.5"].known_difference == 0

    def test_another_queue_gets_as_many_reviews(self, saved):
        day = DAY.assign(score=[0.3, 0.3, 0.5, 0.9], label=1)
        day = day.assign(amount=[800, 700, 400, 20])
        found = planner.results(saved(planner.plan(day, TWO)), labels=day, done=["b"])
        assert found.versus["threshold_0.5"].known_difference == 700 - 20

    def test_scenarios_may_differ_from_run_to_run(self, monday, saved):
        day = cases({"e": 100, "f": 900}, date=TUE, fee=[2000, 0], score=[0.4, 0.5])
        scenario = PLAIN | {"costs": {"miss": "amount + fee"}, "capacity": {"cases": 1}}
        runs = [monday, saved(planner.plan(day, scenario))]
        found = planner.results(runs, labels=listing("abcdef", label=1), done="all")
        assert found.versus["threshold_0.5"].known_difference == 2100 - 900


@pytest.mark.slow
@pytest.mark.parametrize("backlog", [None, {"days": 1, "decay": 0.2}])
def test_it_agrees_with_a_backtest_of_the_same_days(saved, backlog):
    rng, dates = np.random.default_rng(1), pd.date_range(MON, FRI)
    history = cases({f"c{n:03}": rng.lognormal(4, 1) for n in range(150)}, date=dates.repeat(30))
    history = history.assign(score=rng.random(150), label=lambda h: 1 * (rng.random(150) < h.score))
    scenario, runs = TWO | {"capacity": {"cases": 8}, "backlog": backlog}, []
    for date in dates[1:]:
        carry = {"carry": runs[-1], "done": "all"} if runs else {}
        runs.append(saved(planner.plan(history[history.date == date], scenario, **carry)))
    found = planner.results(runs, labels=history, done="all")
    tested = planner.backtest(history, scenario, start=TUE)
    assert found.realised_saving - found.versus["threshold_0.5"].known_difference == pytest.approx(
        tested.scores["threshold_0.5"].realised_saving
    )
    again = Reporter(found.log, dates[1:].to_numpy("M8[s]")).statement(found.baselines)
    assert (pair(again), again.versus) == (pair(found), found.versus)


class TestFriday:
    team = TWO | {
        "capacity": None,
        "handling_minutes": 10,
        "analysts": [{"name": "ana", "minutes": 10, "speed": 2, "daily_cost": 300}],
    }

    def test_real_minutes_imply_a_speed(self, saved):
        run = saved(planner.plan(DAY, self.team))
        found = planner.results(run, outcomes=listing("ab", outcome=0, minutes=[5, 20]))
        assert (found.real_minutes, found.planned_minutes, found.speed) == (25, 10, 0.8)
        assert list(found.analysts["speed"]) == [0.8]
        queue = pd.read_csv(run / "queue.csv").assign(outcome=0)
        assert planner.results(run, outcomes=queue).speed is None

    def test_losses_and_wages(self, saved):
        run = saved(planner.plan(DAY, self.team))
        found = planner.results(run, labels=DAY.assign(label=[1, 0, 1, None]), done="all")
        losses = found.losses
        assert (losses.at_stake, losses.missed, losses.total, found.wages) == (1200, 400, 420, 300)
        assert (losses.unknown_cases, losses.expected_on_unknown) == (1, 5)

    def test_a_case_expires_only_if_a_review_would_have_paid(self, saved):
        run = saved(planner.plan(DAY, TWO | {"backlog": {"days": 0}}))
        assert planner.results(run, outcomes=listing("ab", outcome=0)).expired == 1


class TestHistory:
    day = cases({f"c{n:03}": 1000 - n for n in range(200)}, date=MON, score=0.1)
    day = day.assign(label=1 * (np.arange(200) % 6 == 0))

    def planned(self, saved, share):
        plan = planner.plan(
            self.day, PLAIN | {"capacity": {"cases": 20}, "audit": {"share": share}}
        )
        is_drawn = plan.queue["reason"] == "audit"
        return (
            saved(plan),
            list(plan.queue["case_id"][~is_drawn]),
            list(plan.queue["case_id"][is_drawn]),
        )

    def labels(self, ids):
        return self.day[self.day["case_id"].isin(ids)]

    def test_one_passed_negative_does_not_make_chargebacks_a_sample(self, saved):
        run, queue, _ = self.planned(saved, 0)
        known = self.labels([*queue, "c199", *self.day["case_id"][self.day["label"] == 1]])
        for given in {"outcomes": known}, {"outcomes": self.labels(queue), "labels": known}:
            chance = column(planner.results(run, **given).history, "inclusion_probability")
            assert {case for case in chance if chance[case]} == set(queue)

    @pytest.mark.parametrize("finished", [0, 2, 4])
    def test_an_unfinished_audit_reads_back_as_unknown(self, saved, finished):
        run, queue, drawn = self.planned(saved, 0.2)
        found = planner.results(run, outcomes=self.labels(queue + drawn[:finished]))
        unknown = load_history(found.history).data.known.unknown.sum()
        assert (found.audit.unknown, unknown) == (4 - finished, 184 * (4 - finished) / 4)

    def test_a_thin_audit_says_that_it_cannot_tell(self, saved):
        run, queue, drawn = self.planned(saved, 0.1)
        found = planner.results(run, outcomes=listing(queue + drawn, outcome=0))
        assert (found.audit.sampled, found.audit.positives) == (2, 0)
        assert found.audit.low <= 31 <= found.audit.high
        assert "cannot tell" in str(found.page.blocks)

    def test_it_keeps_its_evidence_and_dates_week_after_week(self, monday, saved):
        chargebacks = listing("bc", label=1, label_date=[WED, "2027-02-01"])
        given = {"labels": chargebacks, "overrides": LATE}
        first = planner.results(monday, outcomes=listing("ab", outcome=0), as_of=FRI, **given)
        next_run = saved(planner.plan(cases({"e": 900}, date="2027-02-15"), TWO))
        second = planner.results(
            next_run, outcomes={"e": 0}, history=saved(first) / "history.csv", **given
        )
        at_once = planner.results([monday, next_run], outcomes=listing("abe", outcome=0), **given)
        pd.testing.assert_frame_equal(second.history, at_once.history, check_dtype=False)
        past = load_history(saved(second) / "history.csv", load_scenario(TWO, LATE)).data
        np.testing.assert_array_equal(past.known.labels, [0, 1, 1, 0, 0])
        np.testing.assert_array_equal(
            past.as_of(np.datetime64(FRI)).known.labels[:4], [0, 1, np.nan, np.nan]
        )


@pytest.mark.slow
def test_the_ranges_hold_in_bursts():
    held = reporting.measured(reporting.WORLDS["Pareto amounts, bursts"], runs=4)
    assert (held.mean() >= 0.92).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_threshold_does_what_it_does_in_a_backtest_and_in_feasibility(seed):
    history, scenario = random_days(seed)
    tested, runs = planner.backtest(history, scenario, start="2026-03-02"), []
    for date in tested.days["date"].drop_duplicates().astype(str):
        carry = {"carry": runs[-1], "done": "all"} if runs and "backlog" in scenario else {}
        runs.append(planner.plan(history[history.date == date], scenario, date=date, **carry))
    log = planner.results(runs, labels=history, done="all").baselines["threshold_0.5"]
    same = tested.logs["threshold_0.5"]
    assert list(log.ids[log.actions.case]) == list(same.ids[same.actions.case])
    if log.events(Expired).wanted.any():
        assert not planner.feasibility(history, scenario).feasible

import datetime
import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

import planner
from benchmarks import experiments
from benchmarks.worlds import World
from planner import examples
from planner.core.randomisation import Rota, ScheduledDay, arm_on
from planner.replay.experiment.arms import SKEW_ALLOWANCE, ArmComparison, Blocks, paired_interval
from planner.replay.log import Action
from tests.small_days import MON, PLAIN, TUE, cases, column

ARMS = ["optimal", "threshold_0.5"]
DATES = [datetime.date.fromisoformat(MON) + datetime.timedelta(days=day) for day in range(60)]
BACKLOG, DEADLINE = {"backlog": {"days": 2}}, {"deadline": {"minutes": 60}, "handling_minutes": 1}


def scenario(reviews=1, more=(), **experiment):
    design = {"start": MON, "seed": 1} | experiment
    return PLAIN | {"capacity": {"cases": reviews}, "experiment": design} | dict(more)


def two_cases(date):
    """The plan takes the large case, and the threshold the likely one."""
    day = cases({f"large {date}": 1000, f"likely {date}": 100}, date=f"{date} 09:00")
    return day.assign(score=[0.4, 0.9])


def many(count=60, date=MON):
    return cases({f"{date} {at}": 100 + at for at in range(count)}, date=f"{date} 09:00")


def held(run):
    return {case for case, why in column(run.decisions, "reason").items() if why == "held_out"}


@pytest.mark.parametrize("days", [14, 20, 24, 28])
def test_the_arms_are_balanced_by_weekday_and_differ_by_seed(days):
    rotas = set()
    for seed in range(8):
        stated = planner.load_scenario(scenario(arms=ARMS, days=days, seed=seed))
        arms = [arm_on(date, stated) for date in DATES[: days + 1]]
        assert Counter(arms) == {ARMS[0]: days // 2, ARMS[1]: days // 2, None: 1}
        for weekday in range(7):
            own = arms[weekday:days:7]
            assert abs(own.count(ARMS[0]) - own.count(ARMS[1])) == len(own) % 2
        rotas.add(tuple(arms))
    assert len(rotas) > 5


def test_a_backlog_gives_each_arm_whole_weeks():
    stated = planner.load_scenario(scenario(more=BACKLOG, arms=ARMS, days=28))
    weeks = np.array([arm_on(date, stated) for date in DATES[:28]]).reshape(4, 7)
    assert (weeks == weeks[:, :1]).all()
    assert sorted(weeks[:2, 0]) == sorted(weeks[2:, 0]) == ARMS


@pytest.mark.parametrize(
    ("minutes", "washout"),
    [
        (360, 0),
        (361, 1),
        ("60 if amount > 9 else 180", 0),
        ("60 if amount > 9 else 2880", 2),
        ("amount * 60", 7),
    ],
)
def test_a_deadline_that_can_run_overnight_keeps_the_arms_apart(minutes, washout):
    stated = planner.load_scenario(scenario(more={"deadline": {"minutes": minutes}}, arms=ARMS))
    assert Rota.of(stated.experiment, stated).washout == washout


def test_the_interval_holds_the_leads_that_no_toss_of_the_coins_rejects():
    differences = np.random.default_rng(0).pareto(1.5, 8)
    signs = np.array(list(itertools.product([1, -1], repeat=8)))

    def is_rejected(lead):
        totals, seen = signs @ (differences - lead), (differences - lead).sum()
        return min(np.mean(totals >= seen - 1e-12), np.mean(totals <= seen + 1e-12)) <= 0.025

    low, high = paired_interval(differences)
    leads = low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6
    assert list(map(is_rejected, leads)) == [True, False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, DEADLINE], ids=["daily", "deadline"])
def test_results_give_the_lead_of_the_arms_that_the_plans_followed(more):
    stated = scenario(more=more, arms=ARMS, days=14)
    runs = [planner.plan(two_cases(date), stated) for date in DATES[:14]]
    for run in runs:
        taken = "large" if run.arm == "optimal" else "likely"
        assert list(run.queue["case_id"]) == [f"{taken} {run.date}"]
    labels = {case: 1 for run in runs for case in run.decisions["case_id"]}
    found = planner.results(runs, labels=labels, done="all").summary["experiment"]
    second = 0.4 * 0.6 * 1000**2 + 0.9 * 0.1 * 100**2
    third = 0.4 * 0.6 * 0.2 * 1000**3 + 0.9 * 0.1 * 0.8 * 100**3
    assert [found["difference"][key] for key in ("estimate", "low", "high")] == pytest.approx(
        [900, 900, 900 + SKEW_ALLOWANCE * third / second / 7]
    )
    assert found["better_arm"] == "optimal"


def test_no_verdict_comes_early_or_from_unknown_outcomes():
    stated = scenario(arms=ARMS, days=14)
    runs = [planner.plan(two_cases(date), stated) for date in DATES[:14]]
    labels = {case: 1 for run in runs for case in run.decisions["case_id"]}
    early = planner.results(runs[:13], labels=labels, done="all").experiment.difference
    assert (early.pairs, early.verdict, early.low) == (6, "not_proven", pytest.approx(900))
    likely = {case: 1 for case in labels if case.startswith("likely")}
    unsure = planner.results(runs, labels=likely, done="all").experiment.difference
    figures = unsure.estimate, unsure.low, unsure.unknown
    assert figures == pytest.approx((400 - 100, 0 - 100, 7))
    assert (
        unsure.high == planner.results(runs, labels=labels, done="all").experiment.difference.high
    )


@pytest.mark.slow
def test_the_first_days_of_a_block_do_not_count():
    stated, runs = scenario(more=BACKLOG, arms=["top_value", "threshold_0.5"], days=14), [None]
    for date in DATES[:14]:
        runs.append(planner.plan(two_cases(date), stated, carry=runs[-1], done=runs[-1] and "all"))
    labels = {case: 1 for run in runs[1:] for case in run.decisions["case_id"]}
    lead = planner.results(runs[1:], labels=labels, done="all").experiment.difference
    assert (lead.days, lead.pairs, lead.estimate) == (10, 1, pytest.approx(900))


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, BACKLOG, DEADLINE], ids=["daily", "backlog", "deadline"])
def test_held_out_cases_are_never_required_and_never_come_back(more, saved):
    rules = {"rules": [{"where": "amount < 110", "review": "all"}]}
    stated = scenario(40, more | rules, holdout="40%")
    morning = planner.plan(many(), stated)
    usual = planner.plan(many(), stated, overrides={"experiment": None})
    left_out = held(morning)
    assert left_out == set(usual.queue["case_id"]) - set(morning.queue["case_id"])
    assert len(left_out) > 5
    assert min(column(many(), "amount")[case] for case in left_out) >= 110
    assert morning.holdout.cost == pytest.approx(usual.objective.value - morning.objective.value)
    noon = planner.replan(saved(morning), done=list(morning.queue["case_id"][:5]))
    assert held(noon) == left_out
    again = pd.concat([many(), many(5, TUE)])
    later = planner.plan(again, carry=saved(noon), done="all", overrides={"experiment": None})
    assert not left_out & set(later.decisions["case_id"])


def test_a_holdout_keeps_minimums_and_bundles_whole():
    more = {"rules": [{"at_least": 30}], "bundle": {"by": "card"}}
    run = planner.plan(many().assign(card=np.arange(60) // 2), scenario(40, more, holdout="60%"))
    assert run.rules_met
    assert held(run)
    assert set(Counter(int(case.split()[1]) // 2 for case in held(run)).values()) == {2}


def test_effectiveness_comes_from_the_losses_and_allows_for_the_catch_rate():
    team = {"analysts": [{"name": "ana", "cases": 400, "catch_rate": 0.8}]}
    day = many(400).assign(amount=100)
    run = planner.plan(day, scenario(400, team, holdout="25%"))
    labels = day.assign(label=1, loss=np.where(day["case_id"].isin(held(run)), 100, 60))
    result = planner.results(run, labels=labels, done="all")
    measured = result.experiment.effectiveness
    assert measured.estimate == pytest.approx(0.4 / 0.8)
    assert 0.25 < measured.low < 0.5 < measured.high < 0.7
    assert result.experiment.adopt == "costs: {effectiveness: 0.50}"
    assert result.experiment.adopt in str(result.page.blocks)
    blind = planner.results(run, labels=labels.drop(columns="loss")).experiment.effectiveness
    assert (blind.estimate, blind.low, blind.high) == (None, 0, 1)
    with pytest.raises(planner.InputError, match="negative"):
        planner.results(run, labels=labels.assign(loss=-1))


def test_the_headline_counts_the_money_really_lost_with_or_without_an_experiment():
    day = many(4).assign(amount=[100, 200, 300, 400])
    run = planner.plan(day, PLAIN | {"costs": {"miss": "amount", "review": 5}})
    labels = day.assign(label=[1, 1, 1, 0], loss=[100, 50, None, None])
    result = planner.results(run, labels=labels, done="all")
    assert (result.realised_saving, result.measured_saving) == (600 - 20, 0 + 150 + 300 - 20)
    assert result.losses.total == 150 + 20
    assert "saved 430" in result.page.answer
    unmeasured = planner.results(run, labels=labels.drop(columns="loss"), done="all")
    assert unmeasured.measured_saving is None


def test_a_holdout_that_cannot_tell_offers_nothing_to_adopt():
    run = planner.plan(many(12), scenario(12, holdout="25%"))
    labels = many(12).assign(label=1, loss=np.where(many(12)["case_id"].isin(held(run)), 100, 80))
    found = planner.results(run, labels=labels, done="all").experiment
    assert (found.effectiveness.estimate, found.adopt) == (pytest.approx(0.2), None)


def test_each_class_gets_its_own_effectiveness_to_adopt():
    classes = {name: {"probability": 0.4, "miss": "amount"} for name in ("on", "stolen")}
    stated = {"classes": classes, "experiment": {"holdout": "50%"}}
    day = many(400).assign(amount=100)
    run = planner.plan(day, stated)
    is_held = day["case_id"].isin(held(run))
    is_stolen = day.groupby(is_held).cumcount() < is_held.map(is_held.value_counts()) / 2
    loss = np.where(is_held, 100, np.where(is_stolen, 10, 80))
    labels = day.assign(label=np.where(is_stolen, "stolen", "on"), loss=loss)
    found = planner.results(run, labels=labels, done="all").experiment
    adopted = yaml.safe_load(found.adopt)["classes"]
    for name, stops in ("on", 0.2), ("stolen", 0.9):
        assert found.classes[name].low < stops < found.classes[name].high
        assert adopted[name] == {"effectiveness": pytest.approx(stops, abs=0.011)}


def fortnights(runs, chances, forecasts, stakes, *, every_label):
    """Each day has ten cases for each arm and ten for neither. The figures are for those three."""
    random, size = np.random.default_rng(0), 30 * 14
    arrival, by = np.array(DATES[:14], "datetime64[s]").repeat(30), np.arange(size) % 3
    columns = np.zeros(size, int), *np.ones((2, size)), np.array(forecasts)[by], np.ones(size)
    every = Action(np.arange(size), arrival, *columns, np.array(stakes)[by], np.zeros(size))
    replays = [every.where(by == arm) for arm in (0, 1)]
    for coins in random.integers(2, size=(runs, 7)):
        arms = np.append(coins, 1 - coins)
        slots = [ScheduledDay(arm, day, day % 7, True) for day, arm in enumerate(arms)]
        is_made, label = by == arms.repeat(30), 1.0 * (random.random(size) < np.array(chances)[by])
        label = np.where(is_made | every_label, label, np.nan)
        comparison = ArmComparison(
            Blocks(arrival[::30].astype("M8[D]"), np.arange(14)), replays, label, arrival
        )
        yield comparison.difference(every.where(is_made), slots, None, is_over=True)


@pytest.mark.slow
@pytest.mark.parametrize(("every_label", "share"), [(False, 1), (True, 0.5)])
def test_labels_on_passed_cases_halve_the_variance_and_wrong_forecasts_add_no_bias(
    every_label, share
):
    found = fortnights(300, [0.5, 0.3, 0.1], [0.9] * 3, [1.0] * 3, every_label=every_label)
    estimates = np.array([each.estimate for each in found])
    assert estimates.mean() == pytest.approx(10 * (0.5 - 0.3), abs=0.15)
    assert estimates.var() == pytest.approx(share * 10 * (0.5 * 0.5 + 0.3 * 0.7) / 7, rel=0.25)


def test_an_arm_of_rare_large_catches_is_not_called_worse_than_its_equal():
    chances = [0.02, 0.5, 0.1]
    found = fortnights(300, chances, chances, [50.0, 2.0, 1.0], every_label=False)
    assert np.mean([each.verdict != "not_proven" for each in found]) <= 0.06


def test_results_name_missing_days_and_changed_settings_and_give_no_early_verdict():
    stated = scenario(arms=ARMS, days=14)
    runs = [planner.plan(two_cases(date), stated) for date in (DATES[0], DATES[8])]
    runs.append(planner.plan(two_cases(DATES[9]), stated, overrides={"costs.review": 1}))
    labels = {case: 1 for run in runs for case in run.decisions["case_id"]}
    result = planner.results(runs, labels=labels, done="all", overrides={"experiment.days": 10})
    changed, missing, ignored = result.warnings
    assert f"costs.review changed on {DATES[9]}" in changed
    assert f"no run for {DATES[1]}, {DATES[2]}, {DATES[7]}." in missing
    assert "as it was planned" in ignored
    assert "Against" not in result.page.answer


def test_the_day_after_an_experiment_follows_no_untested_policy_unasked():
    stated = scenario(arms=ARMS, days=1)
    runs = [planner.plan(two_cases(date), stated, author="ana") for date in (MON, TUE)]
    assert (runs[1].policy, runs[1].arm) == ("optimal", None)
    assert "are over" in runs[1].warnings[0]
    assert planner.changes(runs).entries[0].author == "the experiment's schedule"
    stated = scenario(arms=["top_score", "threshold_0.5"], days=1)
    with pytest.raises(planner.InputError, match="nothing says which policy"):
        planner.plan(two_cases(TUE), stated)
    assert not planner.plan(two_cases(TUE), stated, policy="top_score").warnings


@pytest.mark.parametrize("change", [{"experiment.seed": 2}, {"backlog.days": 1}])
def test_an_experiment_may_not_change_midway(change):
    stated = scenario(arms=ARMS, days=14)
    monday = planner.plan(two_cases(MON), stated)
    tuesday = planner.plan(two_cases(TUE), stated, overrides=change)
    for attempt in (
        lambda: planner.plan(two_cases(TUE), carry=monday, overrides=change),
        lambda: planner.replan(monday, overrides=change),
        lambda: planner.results([monday, tuesday], labels={f"large {MON}": 1}),
    ):
        with pytest.raises(planner.InputError, match="changed midway"):
            attempt()


@pytest.mark.parametrize(
    ("stated", "options", "message"),
    [
        (scenario(), {}, "Give arms"),
        (scenario(arms=["optimal"]), {}, "two policies"),
        (scenario(arms=ARMS, start=None), {}, "experiment.start"),
        (scenario(holdout=1), {}, "100%"),
        (scenario(arms=ARMS), {"policy": "top_value"}, "the experiment gives"),
    ],
)
def test_a_faulty_experiment_is_refused(stated, options, message):
    with pytest.raises(planner.InputError, match=message):
        planner.plan(two_cases(MON), stated, **options)


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, BACKLOG, DEADLINE], ids=["daily", "backlog", "deadline"])
def test_the_forecast_gives_the_cost_and_the_schedule_that_plans_follow(more):
    history = pd.concat(map(two_cases, DATES[:20]))
    history["label"] = np.arange(40) % 5 != 0
    history["label"] &= (history["score"] > 0.5) | (np.arange(40) % 4 == 0)
    stated = scenario(more=more, arms=["score * amount", "threshold_0.5"], days=28)
    result = planner.experiment(history, stated)
    assert result.expected_cost == pytest.approx(14 * (400 - 90))
    adopted = planner.load_scenario(stated)
    assert list(result.schedule["arm"]) == [arm_on(date, adopted) for date in DATES[:28]]
    assert result.days_needed >= 14
    assert f"{result.days_needed} days" in result.page.answer


@pytest.mark.slow
def test_equal_arms_seldom_get_a_verdict():
    for name in "28 days", "backlog, 28 days":
        setting = experiments.EQUAL[name]._replace(world=World(days=28, cases_a_day=60))
        verdicts = Counter(each.verdict for each in experiments.experiments(setting, 0, 150))
        assert verdicts["not_proven"] >= 0.92 * 150


@pytest.mark.slow
def test_the_days_needed_find_the_gain_about_four_times_in_five():
    setting = experiments.Setting(World(), ("score * amount", "threshold_0.3"))
    history = replace(setting.world, days=30).draw(0).history
    sized = planner.experiment(history, setting.scenario())
    later = setting._replace(world=replace(setting.world, days=sized.days_needed))
    verdicts = Counter(each.verdict for each in experiments.experiments(later, 1, 150))
    assert 0.7 <= verdicts["better"] / 150 <= 0.9
    assert sized.days_needed < sized.forecast.plain_days_needed


def test_the_effectiveness_interval_covers_under_heavy_tails():
    losses = experiments.Losses(0.6, 600, tail=1.5)
    measured = [experiments.holdout(losses, seed) for seed in range(60)]
    assert np.mean([each.low <= 0.6 <= each.high for each in measured]) >= 0.92
    assert np.median([each.high - each.low for each in measured]) < 0.95


@pytest.mark.slow
def test_under_a_deadline_our_arm_is_the_live_policy():
    result = planner.experiment(examples.ORDERS, examples.LIVE_SCENARIO)
    assert result.arms == ("live", "threshold_0.1")


@pytest.mark.slow
def test_a_zone_that_is_ahead_of_utc_sizes_the_same_experiment():
    history = pd.concat(map(two_cases, DATES[:20])).assign(label=np.arange(40) % 3 != 0)
    stated = scenario(more=DEADLINE, arms=["score * amount", "threshold_0.5"], days=28)
    plain, ahead = (
        planner.experiment(history, stated | zone)
        for zone in ({}, {"timezone": "Pacific/Auckland"})
    )
    assert (ahead.days_needed, ahead.expected_cost) == (plain.days_needed, plain.expected_cost)

"""Do experiments keep their error rates and their power, in worlds whose truth is known?

A world's days are replayed once. Its labels, its undone work and the coins are then drawn afresh
for each experiment.
"""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import FIRST_DAY, World
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.randomisation import Rota, arm_on, held_out
from planner.files.case_file import load_history
from planner.policies.choice import chosen_policy
from planner.replay.experiment.arms import ArmComparison, Blocks, Difference
from planner.replay.experiment.effectiveness import Effectiveness, HoldoutTrial
from planner.replay.log import Action
from planner.replay.replay import Epoch, Replay
from planner.solver.model import Settings

FIRST_SEED = 10_000
"""The methods were developed on lower seeds."""
_HISTORY_DAYS, _REDRAWS = 60, 25


class Setting(NamedTuple):
    world: World
    arms: tuple[str, str]
    backlog: int = 0
    done: float = 1.0
    """The share of the queued reviews that are made."""
    outcomes_only: bool = False
    """Whether only the reviewed cases get a label."""

    def scenario(self, **experiment: Any) -> planner.Scenario:
        waits = {"backlog": {"days": self.backlog}} if self.backlog else {}
        design = {"arms": self.arms, "start": str(FIRST_DAY), **experiment}
        stated = {"probability": "score", "experiment": design, **waits}
        return planner.load_scenario(self.world.scenario | stated)


_USUAL, _SAME = World(days=28), ("score * amount", "score * amount")
_PARETO, _CLOSE = replace(_USUAL, amounts="pareto"), ("optimal", "threshold_0.2")
EQUAL = {
    "28 days": Setting(_USUAL, _SAME, done=0.8),
    "14 days, Pareto": Setting(replace(_PARETO, days=14), _SAME, done=0.8),
    "28 days, outcomes only": Setting(_USUAL, _SAME, done=0.8, outcomes_only=True),
    "backlog, 28 days": Setting(_USUAL, _SAME, backlog=2, done=0.8),
    "backlog, 84 days, Pareto": Setting(replace(_PARETO, days=84), _SAME, backlog=2, done=0.8),
}
UNEQUAL = {
    "threshold_0.5": Setting(_USUAL, ("optimal", "threshold_0.5")),
    "threshold_0.2": Setting(_USUAL, _CLOSE),
    "ranking by score": Setting(_USUAL, ("optimal", "score")),
    "threshold_0.3, Pareto": Setting(_PARETO, ("optimal", "threshold_0.3")),
    "backlog": Setting(_USUAL, ("score * amount", "threshold_0.3"), backlog=2),
    "threshold_0.2, outcomes only": Setting(_USUAL, _CLOSE, outcomes_only=True),
    "threshold_0.2, 10% undone": Setting(_USUAL, _CLOSE, done=0.9),
}


@dataclass(frozen=True)
class _DaysArm:
    def decide(self, problem: Problem) -> Plan:
        arm = arm_on(problem.day, problem.scenario)
        return chosen_policy(arm, problem.scenario, Settings()).policy.decide(problem)


def experiments(setting: Setting, seed: int, count: int = _REDRAWS) -> Iterator[Difference]:
    days, random = setting.world.days, np.random.default_rng(seed)
    scenario = setting.scenario(days=days, seed=seed)
    cases = load_history(setting.world.draw(seed).history, scenario).data.cases
    assert cases.dates is not None
    dates = [datetime.date.fromisoformat(str(FIRST_DAY + day)) for day in range(days)]
    arrivals = zip(dates, cases.by_day.values(), strict=True)
    epochs = [Epoch(np.datetime64(date, "s"), on, scenario) for date, on in arrivals]
    replay = Replay(cases, epochs)
    traces = replay.run({arm: chosen_policy(arm, scenario, Settings())[1] for arm in setting.arms})
    replays = [traces[arm].log.actions for arm in setting.arms]
    # Where each day's work depends on the day before, the coins cannot be tossed again.
    is_tied = setting.backlog and len(traces) > 1
    tied = replay.run({"arm": _DaysArm()})["arm"].log.actions if is_tied else None
    for coins in random.integers(2**31, size=count).tolist():
        design = setting.scenario(days=days, seed=seed if is_tied else coins).experiment
        assert design is not None
        slots = {date: slot for date in dates if (slot := Rota.of(design, scenario).slot(date))}
        arm_of_day = np.array([slot.arm for slot in slots.values()])
        work = tied or Action.joined(
            [
                each.where(arm_of_day[(each.time.astype("M8[D]") - FIRST_DAY).astype(int)] == arm)
                for arm, each in enumerate(replays)
            ]
        )
        work = work.where(random.random(len(work)) < setting.done)
        label = (random.random(len(cases)) < cases.score).astype(float)
        if setting.outcomes_only:
            label[np.isin(np.arange(len(cases)), work.case, invert=True)] = np.nan
        comparison = ArmComparison(Blocks.of(slots), replays, label, cases.dates)
        yield comparison.difference(work, list(slots.values()), None, is_over=True)


def power(setting: Setting, seed: int) -> tuple[int, int, float]:
    """The days needed, those of a plain comparison, and how often new days then find the gain."""
    history = replace(setting.world, days=_HISTORY_DAYS).draw(seed).history
    sized = planner.experiment(history, setting.scenario())
    assert sized.forecast
    days, plain = sized.days_needed, sized.forecast.plain_days_needed
    if setting.outcomes_only:
        days = sized.forecast.days_needed_on_outcomes
    elif setting.done < 1:
        days = sized.forecast.days_needed_if_undone
    assert days and plain
    later = setting._replace(world=replace(setting.world, days=days))
    found = [each.verdict == "better" for each in experiments(later, seed + 1_000_000)]
    return days, plain, float(np.mean(found))


class Losses(NamedTuple):
    effectiveness: float
    reviews: int
    tail: float | None = None
    """Of Pareto losses. None for lognormal ones."""
    all_or_nothing: bool = True
    foreseen: bool = True
    """Whether the scenario knows each case's loss, and not just their mean."""


HOLDOUTS = {
    "lognormal, 0.6": Losses(0.6, 3_000),
    "Pareto 1.5, 0.6": Losses(0.6, 3_000, 1.5),
    "Pareto 1.2, 0.9": Losses(0.9, 3_000, 1.2),
    "Pareto 1.5, 0.3, few": Losses(0.3, 600, 1.5),
    "Pareto 1.5, 0.6, many": Losses(0.6, 20_000, 1.5),
    "Pareto 1.5, 0.6, partial": Losses(0.6, 3_000, 1.5, all_or_nothing=False),
    "Pareto 1.2, 0.6, unforeseen": Losses(0.6, 3_000, 1.2, all_or_nothing=False, foreseen=False),
}


def holdout(losses: Losses, seed: int) -> Effectiveness:
    random, size = np.random.default_rng(seed), losses.reviews
    scenario = planner.load_scenario({"experiment": {"holdout": "5%", "seed": seed}})
    held, probability = held_out(map(str, range(size)), None, scenario), random.beta(2, 4, size)
    amount = random.lognormal(4, 1.5, size)
    if losses.tail:
        amount = 40 * (1 + random.pareto(losses.tail, size))
    stopped = np.full(size, losses.effectiveness)
    if losses.all_or_nothing:
        stopped = 1.0 * (random.random(size) < stopped)
    loss = amount * (random.random(size) < probability) * (1 - stopped * ~held)
    miss = amount if losses.foreseen else np.full(size, amount.mean())
    return HoldoutTrial(
        held, np.arange(size), loss, probability, miss, (~held).astype(float)
    ).effectiveness()


def run(bench: Bench) -> None:
    first = bench.first_seed or FIRST_SEED
    seeds = range(first, first + (bench.seeds or 40))
    runs = len(seeds) * _REDRAWS
    print_header(f"equal arms: {runs:,} experiments", "setting", "with a verdict")
    for name in bench.chosen(EQUAL):
        found = [of.verdict != "not_proven" for s in seeds for of in experiments(EQUAL[name], s)]
        print_row(name, f"{np.mean(found):.1%}")
    columns = "setting", "days needed, median", "plain comparison", "gain found"
    print_header(f"unequal arms: {runs:,} experiments", *columns)
    for name in bench.chosen(UNEQUAL):
        days, plain, share = np.array([power(UNEQUAL[name], seed) for seed in seeds]).T
        print_row(name, f"{np.median(days):.0f}", f"{np.median(plain):.0f}", f"{share.mean():.0%}")
    print_header(f"a holdout of 5%: {runs:,} experiments", "losses", "covered", "median width")
    for name in bench.chosen(HOLDOUTS):
        truth = HOLDOUTS[name].effectiveness
        measured = [holdout(HOLDOUTS[name], seed) for seed in range(first, first + runs)]
        low, high = np.array([(each.low, each.high) for each in measured]).T
        covered = np.mean((low <= truth) & (truth <= high))
        print_row(name, f"{covered:.1%}", f"{np.median(high - low):.2f}")

"""The ceiling: the plan made with the labels in hand. No other policy sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planner.commands.backtest.acts import Acts, Workday
from planner.commands.backtest.pairing import Pairing
from planner.commands.backtest.replay import Morning, Replay
from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.optimal import optimal


def hindsight(
    replay: Replay, labels: Floats, days: Sequence[tuple[Morning, list[Workday]]]
) -> Iterator[Workday]:
    """Each day comes with the other policies' work, which the ceiling must not fall below.

    A case with no label can add nothing to a realised saving, so it is given no chance of one.
    With a backlog it does its best for each day in turn, which is not proven best for them all.
    """
    workday = None
    for morning, others in days:
        cases = replay.open_cases(morning, workday)
        problem = replace(replay.problem(morning, cases), probability=np.nan_to_num(labels[cases]))
        best = optimal(problem, replay.settings)
        if problem.aging is None and best.gap > 0:
            best = best.no_worse_than(_same_reviews(problem, cases, day.acts) for day in others)
        workday = replay.workday(morning, cases, best.evaluation, gap=best.gap)
        yield workday


def best_walk(pairing: Pairing, *walks: list[Workday]) -> list[Workday]:
    """With a backlog, the best on each day can lose overall to a policy that looked ahead."""

    def merit(days: list[Workday]) -> tuple[float, float]:
        record = pairing.record(Acts.joined(day.acts for day in days))
        return -sum(day.shortfall for day in days), float(record.realised.sum())

    return max(walks, key=merit)


def _same_reviews(problem: Problem, cases: Ints, acts: Acts) -> Evaluation:
    analyst_of = np.full(len(cases), NOBODY)
    analyst_of[np.searchsorted(cases, acts.case)] = acts.analyst
    by_item = problem.items.combine(np.maximum, analyst_of)
    return Evaluation(problem, Plan.reviewing(problem, by_item))

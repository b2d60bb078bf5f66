"""A run's day under a deadline, and how a policy would decide it on arrival."""

from collections.abc import Callable
from functools import partial

import numpy as np

from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.live.adapting import on_arrival
from planner.policies.choice import Chosen
from planner.replay.day import Day
from planner.scheduling.timed import TimedDay


def on_arrivals(arm: Chosen, timed: TimedDay) -> Evaluation:
    """The day as the arm would decide it case by case."""
    if arm.is_live:
        return timed.baselines()["live"]
    return timed.following(partial(on_arrival, arm.name, arm.policy))


def timed_day(
    day: Day, prepare: Callable[[Problem], Problem] | None = None, earlier: Plan | None = None
) -> TimedDay:
    problem = day.as_given()
    if day.scenario.bundle:
        problem = problem.sampling_alone(np.ones(len(problem), dtype=bool))
    return TimedDay(day, prepare(problem) if prepare else problem, earlier).with_work_under_way()

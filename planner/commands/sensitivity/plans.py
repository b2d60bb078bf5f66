"""The day planned again, or the arrivals replayed, at each point of a sweep."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.commands.figures import LiveTotals, ProvenTotals
from planner.commands.sensitivity.result import LiveAtPoint, PlanAtPoint
from planner.core.arrays import NOBODY
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.scenario import Scenario
from planner.policies.optimal import Optimum
from planner.policies.recommended import recommended
from planner.policies.transfer import fitting, no_worse_than
from planner.replay.day import Day, choose_day
from planner.replay.mistaken import LiveUnder, Regret, actions
from planner.solver.model import Settings

CHUNK = 25
"""Points that pass a warm start from one to the next."""


@dataclass(frozen=True)
class Replanner:
    day: Day
    cases: Cases
    """The whole file, of which a longer backlog opens more."""
    today: Optimum
    """Under the scenario as written."""
    settings: Settings

    def plan(self, points: Sequence[Mapping[str, float]]) -> Iterator[PlanAtPoint]:
        optimum, queue = self.today, _chosen(self.today.evaluation)
        for point in points:
            day = self._day_under(self.day.scenario.override(point))
            same_cases = day.cases is self.day.cases
            # A bundle that is cut elsewhere than today would make today's queue a misfit.
            problem = day.as_given().split_like([queue.problem] if same_cases else [])
            optimum = recommended(day.looking_ahead(problem), self.settings, optimum)
            kept = fitting(queue, optimum.evaluation) if same_cases else None
            if kept and kept.beats(optimum.evaluation):
                optimum = no_worse_than(optimum, [kept])
            yield _row(optimum, kept)

    def _day_under(self, scenario: Scenario) -> Day:
        day = replace(self.day, scenario=scenario)
        if scenario.backlog is None:
            return day
        cases = self.cases.take(choose_day(self.cases, scenario, day.date)[1])
        if np.array_equal(cases.positions, day.cases.positions):
            return day
        if day.calibration is not None:
            raise InputError(
                f"This sweep changes which cases are open, and so which of {parameter('history')} "
                "may calibrate the score. State `probability` in the scenario, or run `plan` for "
                "each value."
            )
        return replace(day, cases=cases)


def replayed(arrivals: Day, points: Sequence[Mapping[str, float]]) -> Iterator[LiveAtPoint]:
    today = LiveUnder(arrivals)
    for point in points:
        true = LiveUnder(replace(arrivals, scenario=arrivals.scenario.override(point)))
        own, kept = true.worked, true.going_by(today)
        regret = Regret.of(own, kept)
        yield LiveAtPoint(
            **vars(LiveTotals.of_replay(own)),
            regret=regret.amount,
            regret_margin=regret.margin,
            changed=int(np.count_nonzero(actions(own) != actions(kept))),
        )


def _row(optimum: Optimum, kept: Evaluation | None) -> PlanAtPoint:
    """`kept` is today's queue at this point, where it fits."""
    best = _chosen(optimum.evaluation)
    return PlanAtPoint(
        **vars(ProvenTotals.of_optimum(optimum)),
        regret=None if kept is None else max(0.0, best.objective - kept.objective),
        changed=None if kept is None else _changed(best.plan, kept.plan),
    )


def _changed(one: Plan, other: Plan) -> int:
    return int(np.count_nonzero(one.actions != other.actions))


def _chosen(evaluation: Evaluation) -> Evaluation:
    """Without an audit's sample, which differs by chance and is no ground for regret."""
    if (sample := evaluation.plan.sample) is None:
        return evaluation
    analyst_of = np.where(sample.drawn, NOBODY, evaluation.plan.analyst_of)
    return Evaluation(evaluation.problem, Plan(analyst_of, evaluation.plan.blocked))

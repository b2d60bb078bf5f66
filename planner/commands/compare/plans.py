"""Each scenario's plan, the regret between them, and the robust queue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from planner.commands.compare.actions import actions_table
from planner.commands.compare.regret import ScenarioOptima
from planner.commands.compare.result import (
    CompareResult,
    PlanComparison,
    RobustQueue,
    RobustStatus,
    ScenarioPlan,
)
from planner.commands.figures import DayFacts, ProvenTotals
from planner.commands.plan.study import plan_day
from planner.core.arrays import Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.core.progress import Seconds, counted, timed
from planner.core.summary import frame, frame_by
from planner.policies.optimal import Optimum, optimal
from planner.policies.robust import Robust, host_of, robust
from planner.policies.simple import best_gain
from planner.policies.transfer import fitting, misfit, transferred
from planner.replay.day import Day
from planner.runs import loads
from planner.runs.decisions import Decisions
from planner.solver.model import CLOSED_GAP, Settings


def with_plans(result: CompareResult, day: Day, settings: Settings) -> CompareResult:
    """An audit's random sample is left out, because no cost decides it."""
    seconds: Seconds = {}
    with timed(seconds, "solve"):
        days = [replace(day, scenario=scenario) for scenario in result.scenarios.values()]
        bundled = [each.as_given() for each in days if each.scenario.bundle]
        runs = [
            plan_day(each, settings, partial(Problem.split_like, others=bundled), optimal)
            for each in counted(days, len(days), "Planning scenario")
        ]
        optima, found = _robust(ScenarioOptima.of([run.optimum for run in runs]), settings)

    bests = dict(zip(optima.names, optima.bests, strict=True))
    plans = {
        name: _plan_row(optimum, optima) for name, optimum in zip(bests, optima.each, strict=True)
    }
    regret = {name: optima.regrets(best) for name, best in bests.items()}
    misfits = {
        name: {true: misfit(transferred(made, best.problem), best) for true, best in bests.items()}
        for name, made in bests.items()
    }
    own = {name: best.plan.actions for name, best in bests.items()}
    cases = actions_table(
        day.cases, own, found.evaluation.plan.actions if found.evaluation else None
    )
    looks_ahead = any(best.problem.waiting_value is not None for best in bests.values())
    planned = PlanComparison(
        **vars(DayFacts.of(day)),
        cases=len(day.cases),
        objective="saving_today_and_later" if looks_ahead else "expected_saving",
        plans=plans,
        misfits=misfits,
        reviewed_by_all=int((cases["scenarios_reviewing"] == len(bests)).sum()),
        depend_on_scenario=int(cases["depends_on_scenario"].sum()),
    )
    pairs = [(a, b, regret[a][b], misfits[a][b]) for a in bests for b in bests]
    result = replace(
        result,
        plans_skipped=False,
        rules_met=not any(best.shortfall for best in bests.values()),
        planned=planned,
        regrets=regret,
        robust=_robust_queue(found, optima, settings),
        plans=frame_by("scenario", plans),
        regret=pd.DataFrame(
            pairs, columns=["planned_under", "true_scenario", "regret", "does_not_fit"]
        ),
        cases=cases,
        seconds=seconds,
    )
    if found.evaluation is None:
        return result
    gains = [best_gain(run.problem) for run in runs]
    return _with_queue(result, found.evaluation, optima.bests, gains)


def _robust(optima: ScenarioOptima, settings: Settings) -> tuple[ScenarioOptima, Robust]:
    """The minimax regret queue, and the optima, in which it replaces any plan that it beats."""
    found = Robust(None, bound=0.0)
    if min(map(optima.worst, optima.bests)) > 0:
        found = robust(optima.bests, settings)
    searched = [found.evaluation] if found.evaluation else []
    optima = ScenarioOptima.of(optima.each, searched)
    queue = min([*optima.bests, *searched], key=optima.worst)
    if (worst := optima.worst(queue)) == math.inf:
        return optima, replace(found, evaluation=None)
    hosted = transferred(queue, host_of([best.problem for best in optima.bests]))
    return optima, replace(found, evaluation=hosted, bound=min(max(0.0, found.bound), worst))


def _plan_row(optimum: Optimum, optima: ScenarioOptima) -> ScenarioPlan:
    worst = optima.worst(optimum.evaluation)
    return ScenarioPlan(
        **vars(ProvenTotals.of_optimum(optimum)),
        expected_cost=optimum.evaluation.expected_cost,
        max_regret=worst if worst < math.inf else None,
    )


def _robust_queue(found: Robust, optima: ScenarioOptima, settings: Settings) -> RobustQueue:
    if (queue := found.evaluation) is None:
        return RobustQueue("none_fits" if found.bound == math.inf else "none_found")
    worst = optima.worst(queue)
    scale = max(worst, *(abs(best.objective) for best in optima.bests))
    gap = (worst - found.bound) / scale if scale else 0.0
    status: RobustStatus = "time_limit" if found.cut_short else "stalled"
    if gap <= max(CLOSED_GAP, settings.gap):
        status = "optimal" if gap <= CLOSED_GAP else "within_gap"
    savings = (tried.expected_saving for tried in _under(queue, optima.bests))
    return RobustQueue(
        status=status,
        max_regret=worst,
        regret_bound=found.bound,
        gap=gap,
        reviews=len(queue.reviewed),
        blocked=int(queue.plan.blocked.sum()),
        regret=optima.regrets(queue),
        expected_saving=dict(zip(optima.names, savings, strict=True)),
        written_under=queue.problem.scenario.name,
    )


def _under(queue: Evaluation, bests: Sequence[Evaluation]) -> list[Evaluation]:
    return [tried for best in bests if (tried := fitting(queue, best))]


@dataclass(frozen=True)
class _RobustDecisions(Decisions):
    under_each: Sequence[Decisions]

    @cached_property
    def reasons(self) -> Ints:
        """The first that applies under any scenario."""
        return np.min([decisions.reasons for decisions in self.under_each], axis=0)


def _with_queue(
    result: CompareResult, queue: Evaluation, bests: Sequence[Evaluation], gains: Sequence[Floats]
) -> CompareResult:
    under_each = list(map(Decisions, _under(queue, bests), gains))
    host = next(each for each in under_each if each.evaluation.problem is queue.problem)
    decisions = _RobustDecisions(queue, host.best_gain, under_each)
    analysts = frame(loads.analyst_rows(queue, decisions.worth_reviewing), loads.AnalystLoad)
    return replace(
        result,
        decisions=decisions.table(),
        queue=decisions.queue(),
        # Another scenario's limit may be what stops an analyst.
        analysts=analysts.drop(columns="stops_because"),
    )

"""Plan a day, and set out what was found."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.commands.figures import DayFacts, ProvenTotals
from planner.commands.plan.result import (
    AuditTotals,
    Baseline,
    HoldoutTotals,
    Objective,
    PlanResult,
    SplitBundles,
)
from planner.core.arrays import net_total
from planner.core.errors import InputError, parameter
from planner.core.evaluation import Evaluation
from planner.core.plan import Withheld
from planner.core.problem import Problem
from planner.core.randomisation import arm_on
from planner.core.scenario import Scenario
from planner.policies.baselines import baselines_beside
from planner.policies.choice import OPTIMAL, Chosen
from planner.policies.optimal import Optimum, optimal
from planner.policies.recommended import recommended
from planner.policies.simple import baselines as simple_policies
from planner.policies.simple import baselines_on, best_gain, thresholds_in_use
from planner.policies.withholding import withholding
from planner.replay.day import Day
from planner.runs import loads
from planner.runs.decisions import Decisions
from planner.solver.model import Settings

_KEYS_LISTED = 5

_FOR_THE_FORECAST = _FOR_THE_AUDITS_COST = 1 / 3
"""Of the time limit, at most."""


@dataclass(frozen=True)
class Run:
    day: Day
    optimum: Optimum
    baselines: Mapping[str, Evaluation]
    seconds: float
    held: Collection[str] = ()
    """The baselines that had to leave in place the same queued reviews as the plan."""
    holdout_cost: float = 0.0
    cut_short: Sequence[str] = ()
    """Warnings of what there was no time for."""

    @property
    def evaluation(self) -> Evaluation:
        return self.optimum.evaluation

    @property
    def problem(self) -> Problem:
        return self.evaluation.problem

    def with_holdout(self, earlier: Withheld | None = None) -> Self:
        """`earlier` is the draw of the run that is replanned."""
        rest = withholding(self.optimum, earlier)
        cost = self.evaluation.objective - rest.evaluation.objective
        return replace(self, optimum=rest, holdout_cost=cost)

    def result(self, chosen: Chosen | None = None) -> PlanResult:
        """`chosen` is the policy that made the plan, unless that is the optimal one."""
        evaluation, optimum = self.evaluation, self.optimum
        decisions = Decisions(evaluation, best_gain(self.problem), by_policy=chosen is not None)
        versus = {name: self._baseline(name) for name in self.baselines}
        totals = ProvenTotals.of_optimum(optimum)
        has_prices = not (chosen or evaluation.plan.schedule)
        looks_ahead = self.problem.waiting_value is not None
        return PlanResult(
            **vars(replace(totals, status="heuristic") if chosen else totals),
            **vars(DayFacts.of(self.day)),
            scenario=self.day.scenario,
            policy=chosen.name if chosen else OPTIMAL,
            policy_in_code=chosen is not None and chosen.text is None,
            arm=arm_on(self.day.date, self.day.scenario),
            rules_met=not evaluation.shortfall,
            rules_cannot_be_met=optimum.cannot_meet_rules if evaluation.shortfall else None,
            cut_short_by=optimum.cut_short_by,
            cases=len(self.problem),
            minutes=float(evaluation.minutes.sum()),
            expected_cost=evaluation.expected_cost,
            cost_of_passing=evaluation.cost_of_passing,
            objective=Objective(
                "saving_today_and_later" if looks_ahead else "expected_saving",
                evaluation.objective,
                optimum.given,
            ),
            solver=optimum.settings.solver,
            seconds={"solve": self.seconds},
            versus=versus,
            best_baseline=min(
                versus,
                key=lambda name: (
                    self.baselines[name].distance(evaluation),
                    versus[name].plan_gain,
                ),
            ),
            loads=loads.analyst_rows(evaluation, decisions.worth_reviewing),
            # The solver's prices say what more room would add to the best plan, not to a policy's.
            limit_uses=loads.limit_rows(
                evaluation, optimum.solution.prices if has_prices else None
            ),
            reasons=decisions.reason_counts(),
            left_over=decisions.backlog_totals(),
            audit=self._audit(chosen),
            holdout=evaluation.plan.withheld
            and HoldoutTotals(int(evaluation.plan.is_held_out.sum()), self.holdout_cost),
            split_bundles=self._split_bundles(),
            warnings=self._warnings(),
            evaluation=evaluation,
            day=self.day,
            chosen=chosen,
        )

    def _baseline(self, name: str) -> Baseline:
        baseline, problem = self.baselines[name], self.problem
        gain = net_total([self.evaluation.objective, self.holdout_cost, -baseline.objective])
        later = baseline.objective - baseline.expected_saving
        row = Baseline(
            expected_saving=baseline.expected_saving,
            reviews=len(baseline.reviewed),
            shortfall=int(baseline.shortfall),
            plan_gain=gain,
            plan_gain_share=gain / baseline.objective if baseline.objective > 0 else None,
            expected_later=None if problem.waiting_value is None else later,
            keeps_queues=name in self.held if self.held else None,
        )
        if (threshold := self._thresholds.get(name)) is None:
            return row
        alerts = problem.alerts(threshold)
        overflow = baseline.overflow(alerts)
        return replace(row, threshold=threshold, alerts=int(alerts.sum()), overflow=overflow)

    @cached_property
    def _thresholds(self) -> dict[str, float]:
        return thresholds_in_use(self.problem.scenario, self.problem.cases.score)

    def _audit(self, chosen: Chosen | None) -> AuditTotals | None:
        plan = self.evaluation.plan
        if (sample := plan.sample) is None:
            return None
        assert sample.rest is not None
        unaudited = replace(self.problem, part_of=sample.rest.part_of)
        if chosen:
            without = Evaluation(unaudited, chosen.policy.decide(unaudited))
        else:
            settings = replace(self.optimum.settings, until=self.optimum.due)
            without = optimal(unaudited, settings, self.optimum).evaluation
        cost = without.objective - self.evaluation.objective - self.optimum.given_up
        return self._audit_at(max(0.0, cost - self.holdout_cost))

    def _audit_at(self, cost: float) -> AuditTotals:
        plan, sample = self.evaluation.plan, self.evaluation.plan.sample
        assert sample is not None
        passed = ~plan.blocked & ~plan.is_held_out & (~plan.is_reviewed | sample.drawn)
        if self.problem.aging is not None:
            passed &= self.problem.aging.days_left == 0
        return AuditTotals(
            sampled=int(sample.drawn.sum()),
            covered=int(np.count_nonzero(passed & (sample.inclusion > 0))),
            not_covered=int(np.count_nonzero(passed & (sample.inclusion == 0))),
            minutes=float(self.evaluation.minutes[sample.drawn[self.evaluation.reviewed]].sum()),
            cost=cost,
        )

    def _split_bundles(self) -> SplitBundles | None:
        problem = self.problem
        if not len(cases := np.flatnonzero(problem.oversize)):
            return None
        keys = problem.bundle_keys[cases].unique()
        return SplitBundles(
            bundles=len(keys),
            cases=len(cases),
            reviewed=int(self.evaluation.plan.is_reviewed[cases].sum()),
            first_keys=keys[:_KEYS_LISTED].tolist(),
        )

    def _warnings(self) -> list[str]:
        problem = self.problem
        costs = problem.costs.miss, problem.costs.false_alarm, problem.team.review_cost.rows
        warnings = list(self.cut_short)
        if len(problem) and not any(cost.any() for cost in costs):
            warnings.append("Every cost is zero, so all plans tie.")
        if len(problem) and not problem.team.roster.anyone_works:
            warnings.append("Nobody is on shift on this day.")
        return warnings


def plan_day(
    day: Day,
    settings: Settings,
    prepare: Callable[[Problem], Problem] | None = None,
    decide: Callable[[Problem, Settings], Optimum] = recommended,
) -> Run:
    """`prepare` adds what an earlier run leaves behind: done work, and reviews still queued."""
    refuse_a_deadline(day.scenario)
    started = time.perf_counter()
    problem = day.as_given()
    if prepare:
        problem = prepare(problem).with_bundles_that_fit()
    now, due = time.monotonic(), settings.deadline_from_now()
    problem = day.looking_ahead(problem, forecast_due := now + _FOR_THE_FORECAST * (due - now))
    is_late = problem.aging is not None and time.monotonic() > forecast_due
    cut_short = ["The time limit cut the backlog's forecast short."] * is_late
    # The simple policies go first, so that the deadline and Ctrl-C leave nothing long to be done.
    prepared, has_audit = time.perf_counter(), problem.scenario.audit is not None
    simple = None if problem.queued or has_audit else baselines_on(problem, due)
    started += time.perf_counter() - prepared
    kept_back = has_audit * _FOR_THE_AUDITS_COST * max(0.0, due - time.monotonic())
    optimum = decide(problem, replace(settings, until=due - kept_back))
    optimum = optimum if optimum.solution.interrupted else replace(optimum, due=due)
    solved = time.perf_counter()
    held: Collection[str] = ()
    if optimum.given:
        baselines, held = baselines_beside(optimum)
    elif simple is not None and optimum.evaluation.problem is problem:
        baselines = simple
    else:
        baselines = baselines_on(optimum.evaluation.problem, optimum.due)
    if lacking := [n for n in simple_policies(day.scenario, day.cases.score) if n not in baselines]:
        cut_short.append(f"There was no time left to compare with {', '.join(lacking)}.")
    best = optimum.no_worse_than(baselines.values())
    # The simple policies count as solving only if one of them gave the plan.
    ended = solved if best.evaluation is optimum.evaluation else time.perf_counter()
    return Run(day, best, baselines, ended - started, held, cut_short=cut_short)


def refuse_a_deadline(scenario: Scenario) -> None:
    if scenario.deadline:
        raise InputError(
            "This works with whole days, with no clock, and the scenario has a `deadline`. "
            "Use `plan` or `backtest` on each scenario, or set the deadline aside with "
            f"{parameter('overrides', {'deadline': None})}."
        )

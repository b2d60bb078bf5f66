"""Plan a day, and set out what was found."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from planner.commands.plan import loads
from planner.commands.plan.decisions import Decisions
from planner.core.evaluation import Evaluation
from planner.core.findings import Findings, LazyTables
from planner.core.problem import Problem
from planner.core.summary import Summary, summarised
from planner.policies.baselines import baselines_beside
from planner.policies.optimal import Optimum, optimal
from planner.policies.recommended import recommended
from planner.policies.simple import baselines_on, best_gain, thresholds_in_use
from planner.replay.day import Day
from planner.solver.model import Settings

_LANDSCAPE_POINTS = 3_000
_KEYS_LISTED = 5


@dataclass(frozen=True)
class Run:
    day: Day
    optimum: Optimum
    baselines: Mapping[str, Evaluation]
    seconds: float
    held: Collection[str] = ()
    """The baselines that had to leave in place the same queued reviews as the plan."""

    @property
    def evaluation(self) -> Evaluation:
        return self.optimum.evaluation

    @property
    def problem(self) -> Problem:
        return self.evaluation.problem

    def findings(self) -> Findings:
        decisions = Decisions(self.evaluation, best_gain(self.problem))
        limits = loads.limit_rows(self.evaluation, self.optimum.solution.prices)
        analysts = loads.analyst_rows(self.evaluation, decisions.worth_reviewing)
        baselines = self._baseline_rows()
        summary = {
            **self._outcome(),
            "baselines": baselines,
            "best_baseline": min(
                baselines,
                key=lambda name: (
                    self.baselines[name].distance(self.evaluation),
                    baselines[name]["plan_gain"],
                ),
            ),
            "analysts": summarised(analysts),
            "limits": summarised(limits),
            "reasons": decisions.reason_counts(),
            "backlog": decisions.backlog_summary(),
            "audit": self._audit(),
            "split_bundles": self._split_bundles(),
            "warnings": self._warnings(),
            **self.day.summary(),
        }
        policies = [{"policy": name} | row for name, row in baselines.items()]
        tables: dict[str, Callable[[], pd.DataFrame]] = {
            "decisions": decisions.table,
            "queue": decisions.queue,
            "analysts": partial(pd.DataFrame, analysts),
            "baselines": partial(pd.DataFrame, policies),
            "limits": partial(pd.DataFrame, limits, columns=loads.LIMIT_COLUMNS),
        }
        if self.problem.aging is not None:
            tables["backlog"] = decisions.backlog
        return Findings(summary, LazyTables(tables), LazyTables({"landscape": self._landscape}))

    @property
    def _thresholds(self) -> dict[str, float]:
        return thresholds_in_use(self.problem.scenario, self.problem.cases.score)

    def _outcome(self) -> Summary:
        evaluation, optimum = self.evaluation, self.optimum
        looks_ahead = self.problem.waiting_value is not None
        return {
            **optimum.summary(),
            "rules_met": not evaluation.shortfall,
            "cases": len(self.problem),
            "minutes": float(evaluation.minutes.sum()),
            "expected_cost": evaluation.expected_cost,
            "cost_of_passing": evaluation.cost_of_passing,
            "objective": {
                "name": "saving_today_and_later" if looks_ahead else "expected_saving",
                "value": evaluation.objective,
                "given": list(optimum.given),
            },
            "solver": optimum.settings.solver,
            "seconds": {"solve": self.seconds},
        }

    def _baseline_rows(self) -> dict[str, Summary]:
        thresholds = self._thresholds
        rows: dict[str, Summary] = {}
        for name, rival in self.baselines.items():
            gain = self.evaluation.objective - rival.objective
            rows[name] = {
                "expected_saving": rival.expected_saving,
                "reviews": len(rival.reviewed),
                "shortfall": int(rival.shortfall),
                "plan_gain": gain,
                "plan_gain_share": gain / rival.objective if rival.objective > 0 else None,
            }
            if self.problem.waiting_value is not None:
                rows[name]["expected_later"] = rival.objective - rival.expected_saving
            if self.held:
                rows[name]["keeps_queues"] = name in self.held
            if name in thresholds:
                alerts = self.problem.alerts(thresholds[name])
                rows[name] |= {
                    "threshold": thresholds[name],
                    "alerts": int(alerts.sum()),
                    "overflow": rival.overflow(alerts),
                }
        return rows

    def _audit(self) -> Summary | None:
        plan = self.evaluation.plan
        if (sample := plan.sample) is None:
            return None
        assert sample.rest is not None
        unaudited = replace(self.problem, part_of=sample.rest.part_of)
        without = optimal(unaudited, self.optimum.settings, self.optimum).evaluation
        passed = ~plan.blocked & (~plan.is_reviewed | sample.drawn)
        if self.problem.aging is not None:
            passed &= self.problem.aging.days_left == 0
        return {
            "sampled": int(sample.drawn.sum()),
            "covered": int(np.count_nonzero(passed & (sample.inclusion > 0))),
            "not_covered": int(np.count_nonzero(passed & (sample.inclusion == 0))),
            "minutes": float(self.evaluation.minutes[sample.drawn[self.evaluation.reviewed]].sum()),
            "cost": max(0.0, without.objective - self.evaluation.objective - self.optimum.given_up),
        }

    def _split_bundles(self) -> Summary | None:
        problem = self.problem
        if not len(cases := np.flatnonzero(problem.oversize)):
            return None
        keys = problem.bundle_keys[cases].unique()
        return {
            "bundles": len(keys),
            "cases": len(cases),
            "reviewed": int(self.evaluation.plan.is_reviewed[cases].sum()),
            "first_keys": keys[:_KEYS_LISTED].tolist(),
        }

    def _warnings(self) -> list[str]:
        problem = self.problem
        costs = problem.costs.miss, problem.costs.false_alarm, problem.team.review_cost.rows
        warnings = []
        if len(problem) and not any(cost.any() for cost in costs):
            warnings.append("Every cost is zero, so all plans tie.")
        if len(problem) and not problem.team.roster.anyone_works:
            warnings.append("Nobody is on shift on this day.")
        return warnings

    def _landscape(self) -> pd.DataFrame:
        """Reviews, alerts and an even sample of the other cases, for the chart."""
        problem, reviewed = self.problem, self.evaluation.plan.is_reviewed
        threshold = next(iter(self._thresholds.values()), None)
        flagged = np.zeros_like(reviewed) if threshold is None else problem.alerts(threshold)
        groups = map(np.flatnonzero, (reviewed, flagged & ~reviewed, ~flagged & ~reviewed))
        shown = np.concatenate([each[:: 1 + 3 * len(each) // _LANDSCAPE_POINTS] for each in groups])
        columns = {
            "probability": problem.probability,
            "miss": np.broadcast_to(problem.costs.miss, len(problem)),
            "score": problem.cases.score,
            "reviewed": reviewed,
            "flagged": flagged,
        }
        return pd.DataFrame({name: values[shown] for name, values in columns.items()})


def plan_day(
    day: Day,
    settings: Settings,
    prepare: Callable[[Problem], Problem] | None = None,
    decide: Callable[[Problem, Settings], Optimum] = recommended,
) -> Run:
    """`prepare` adds what an earlier run leaves behind: done work, and reviews still queued."""
    started = time.perf_counter()
    problem = day.as_given()
    if prepare:
        problem = prepare(problem).with_bundles_that_fit()
    problem = day.looking_ahead(problem)
    optimum = decide(problem, settings)
    solved = time.perf_counter()
    baselines, held = (
        baselines_beside(optimum)
        if optimum.given
        else (baselines_on(optimum.evaluation.problem), ())
    )
    best = optimum.no_worse_than(baselines.values())
    # The simple policies count as solving only if one of them gave the plan.
    ended = solved if best.evaluation is optimum.evaluation else time.perf_counter()
    return Run(day, best, baselines, ended - started, held)

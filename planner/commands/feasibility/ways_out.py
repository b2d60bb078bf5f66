"""What a team can do about a threshold that it cannot work, and what each way would save."""

import math
from dataclasses import dataclass

import numpy as np

from planner.capacity.crew import Crew, whole_below
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.workload import Workload
from planner.commands.feasibility.outcomes import DailyOutcomes
from planner.core.arrays import EVERY, Floats, Ints
from planner.core.costs import CostTable
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.core.progress import counted
from planner.core.scenario import Capacity, Scenario
from planner.core.scope import Scope
from planner.core.summary import Summary
from planner.policies.optimal import optimal
from planner.policies.simple import Threshold
from planner.replay.day import Day
from planner.solver.model import Settings


@dataclass(frozen=True)
class Alerts:
    """A threshold's alerts, with all that it takes to price a change to them."""

    workload: Workload
    ranking: Ranking
    reviews: Reviews
    cutoff: int
    outcomes: DailyOutcomes | None
    table: CostTable | None

    @property
    def cases(self) -> Ints:
        return self.ranking.alerts(self.cutoff)

    @property
    def by_day(self) -> Floats:
        workload, cases = self.workload, self.cases
        day, size = workload.day_of[cases], workload.work(cases).size
        return np.bincount(day, size, len(workload.days)).astype(float)

    def figures(self, cases: Ints) -> Summary:
        """Of a day on which these cases are flagged."""
        unknown = dict.fromkeys(("caught_per_day", "precision", "recall", "saving_per_day"))
        known = self.outcomes.of_flagging(cases, self.table) if self.outcomes else unknown
        return {"alerts_per_day": self.workload.a_day(cases), **known}

    def raised_to(self, cutoff: int) -> Summary:
        dropped = self.figures(self.cases[self.ranking.flagged[cutoff] :])
        return {
            "threshold": self.ranking.threshold(cutoff),
            **self.figures(self.ranking.alerts(cutoff)),
            "reviews_per_day": self.reviews.workload.a_day(self.reviews.at(cutoff)),
            "positives_lost_per_day": dropped["caught_per_day"],
            "saving_lost_per_day": dropped["saving_per_day"],
        }

    def tiered(self, scope: Scope) -> Summary | None:
        """Block the fewest top alerts that let the rest fit, within what `auto_block` allows.

        With no `auto_block`, it shows what allowing it for every case would do. A block meets no
        rule, so the reviews that rules require stay.
        """
        scenario, reviews, outcomes = scope.scenario, self.reviews, self.outcomes
        allowed = np.ones(len(scope.cases), dtype=bool)
        if scenario.auto_block is not None:
            allowed &= scope.condition(scenario.auto_block, "auto_block")
        asked, ends = reviews.at(self.cutoff), reviews.ranking.flagged

        def blocking(cutoff: int, ranks: Ints) -> Ints:
            in_tier = (ends[0] <= ranks) & (ranks < ends[cutoff])
            return ranks[~(in_tier & allowed[reviews.cases[ranks]])]

        if (cutoff := reviews.workload.least_relief(asked, blocking, self.cutoff)) is None:
            return None
        cases, sizes = self.cases, self.workload.work(self.cases).size
        required = np.zeros(len(allowed))
        required[reviews.cases[: ends[0]]] = reviews.workload.work(reviews.at(0)).size
        in_tier = np.arange(len(cases)) < self.ranking.flagged[cutoff]
        blocked = in_tier * allowed[cases] * (1 - required[cases] / sizes)
        days = len(self.workload.days)
        tiers = self.figures(cases) | {
            "block_threshold": self.ranking.threshold(cutoff),
            "alerts_per_day": float(sizes @ (1 - blocked)) / days,
            "reviews_per_day": reviews.workload.a_day(
                asked[blocking(cutoff, np.arange(len(asked)))]
            ),
            "blocked_per_day": float(sizes @ blocked) / days,
            "false_blocks_per_day": outcomes and float(outcomes.negative[cases] @ blocked),
            "saving_per_day": None,
        }
        if outcomes and self.table and scenario.costs.false_block is not None:
            by_review = outcomes.saving(cases, self.table.of_review(EVERY), 1 - blocked)
            by_block = outcomes.saving(cases, self.table.of_block(EVERY), blocked)
            tiers["saving_per_day"] = by_review + by_block
        return tiers


def ranked_better(workload: Workload, day: Day, threshold: float, positions: range) -> Summary:
    """The optimal plan beside the threshold worked from the top, each on a day's own arrivals.

    Both are under the whole scenario, with its rules and its analysts' accuracy.
    """
    scale, figures = workload.sizes.item(), []
    for position in counted(positions, len(positions), "Planning day"):
        own, date = np.flatnonzero(workload.day_of == position), workload.days[position]
        cases = day.cases.take(own[day.cases.ids[own].argsort()])
        scenario = day.scenario.model_copy(update={"backlog": None, "audit": None})
        if scale != 1:
            scenario = _for_sample(scenario, Crew.on(date, scenario), scale)
        problem = Problem.of(cases, scenario, day.probability(cases), date)
        rule = Evaluation(problem, Threshold(threshold).decide(problem))
        plan = optimal(problem, Settings()).no_worse_than([rule]).evaluation
        figures.append((len(plan.reviewed), plan.expected_saving, rule.expected_saving))
    reviews, saving, of_rule = (scale * np.mean(figures, axis=0)).tolist()
    return {
        "days": len(figures),
        "alerts_per_day": reviews,
        "expected_saving_per_day": saving,
        "threshold_expected_saving_per_day": of_rule,
        "gain_per_day": saving - of_rule,
    }


def _for_sample(scenario: Scenario, crew: Crew, scale: float) -> Scenario:
    """Capacity and rules cut to the sample's size, with each role's people pooled into one."""

    def limits(minutes: float, cases: float) -> dict[str, float | None]:
        cut = {"minutes": minutes / scale, "cases": float(whole_below(np.array(cases / scale)))}
        return {unit: limit if math.isfinite(limit) else None for unit, limit in cut.items()}

    analysts = tuple(
        role.model_copy(update={"count": None, "days_off": (), **limits(*pooled)})
        for role, pooled in zip(scenario.analysts, crew.by_role.T.tolist(), strict=False)
    )
    rules = tuple(rule.for_sample(scale) for rule in scenario.rules)
    capacity = Capacity.model_validate(limits(crew.team.minutes, crew.team.cases))
    return scenario.model_copy(update={"analysts": analysts, "rules": rules, "capacity": capacity})

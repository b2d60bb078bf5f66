"""What a team can do about a threshold that it cannot work, and what each way would save."""

import math
from dataclasses import dataclass, replace

import numpy as np

from planner.capacity.roles import RoleCapacity, whole_below
from planner.capacity.verdict import Alerts, Feasibility
from planner.capacity.workload import Workload
from planner.commands.feasibility.outcomes import DailyOutcomes
from planner.commands.feasibility.result import AutoBlock, Flagging, RaiseThreshold, RankBetter
from planner.core.arrays import EVERY, Ints
from planner.core.costs import CostTable
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.core.progress import counted
from planner.core.scenario import Capacity, Scenario
from planner.policies.optimal import optimal
from planner.policies.simple import Threshold
from planner.replay.day import Day
from planner.solver.model import Settings


@dataclass(frozen=True)
class Flagged:
    """A threshold's alerts, with all that it takes to price a change to them."""

    workload: Workload
    """With an entry for each case."""
    check: Feasibility
    cutoff: int
    outcomes: DailyOutcomes | None
    table: CostTable | None

    @property
    def cases(self) -> Ints:
        return self.check.ranking.alerts(self.cutoff)

    def figures(self, cases: Ints) -> Flagging:
        """Of a day on which these cases are flagged."""
        a_day = self.workload.a_day(cases)
        if self.outcomes is None:
            return Flagging(alerts_per_day=a_day)
        return self.outcomes.of_flagging(cases, a_day, self.table)

    def reviews_a_day(self, alerts: Alerts) -> float:
        return self.check.workload.a_day(self.check.entries(alerts))

    def raised_to(self, cutoff: int) -> RaiseThreshold:
        ranking = self.check.ranking
        dropped = self.figures(self.cases[ranking.flagged[cutoff] :])
        return RaiseThreshold(
            threshold=ranking.threshold(cutoff),
            **vars(self.figures(ranking.alerts(cutoff))),
            reviews_per_day=self.reviews_a_day(Alerts(cutoff)),
            positives_lost_per_day=dropped.caught_per_day,
            saving_lost_per_day=dropped.saving_per_day,
        )

    def tiered(self) -> AutoBlock | None:
        """Block the fewest top alerts that let the rest fit, within what `auto_block` allows.

        With no `auto_block`, it shows what allowing it for every case would do. A block meets no
        rule, so the reviews that rules require stay.
        """
        check, reviews, outcomes = self.check, self.check.reviews, self.outcomes
        scenario, allowed = check.scope.scenario, np.ones(len(check.scope.cases), dtype=bool)
        if scenario.auto_block is not None:
            allowed &= check.scope.condition(scenario.auto_block, "auto_block")
        asked, ends = reviews.at(self.cutoff), reviews.ranking.flagged

        def unblocked(cutoff: int, ranks: Ints) -> Ints:
            in_tier = (ends[0] <= ranks) & (ranks < ends[cutoff])
            return ranks[~(in_tier & allowed[reviews.cases[ranks]])]

        def blocking(cutoff: int) -> Alerts:
            in_tier = np.zeros(len(allowed), dtype=bool)
            in_tier[check.ranking.alerts(cutoff)] = True
            return Alerts(self.cutoff, in_tier & allowed)

        guess: int | None = 0
        if scenario.deadline is None:
            guess = reviews.workload.least_mitigation(asked, unblocked, self.cutoff)
        if guess is None or (cutoff := check.confirmed(blocking, guess, self.cutoff)) is None:
            return None
        cases, sizes = self.cases, self.workload.size(self.cases)
        required = np.zeros(len(allowed))
        required[reviews.cases[: ends[0]]] = reviews.workload.size(reviews.at(0))
        in_tier = np.arange(len(cases)) < check.ranking.flagged[cutoff]
        blocked = in_tier * allowed[cases] * (1 - required[cases] / sizes)
        days, saving, wrongly = len(self.workload.days), None, None
        if outcomes and not outcomes.is_open(cases[blocked > 0]):
            wrongly = float(outcomes.negative[cases] @ blocked)
        is_priced = scenario.costs.false_block is not None
        if outcomes and self.table and is_priced and not outcomes.is_open(cases):
            saving = outcomes.saving(cases, self.table.of_review(EVERY), 1 - blocked)
            saving += outcomes.saving(cases, self.table.of_block(EVERY), blocked)
        left = float(sizes @ (1 - blocked)) / days
        return AutoBlock(
            **vars(replace(self.figures(cases), alerts_per_day=left, saving_per_day=saving)),
            block_threshold=check.ranking.threshold(cutoff),
            reviews_per_day=self.reviews_a_day(blocking(cutoff)),
            blocked_per_day=float(sizes @ blocked) / days,
            false_blocks_per_day=wrongly,
        )


def ranked_better(workload: Workload, day: Day, threshold: float, positions: range) -> RankBetter:
    """The optimal plan beside the threshold worked from the top, each on a day's own arrivals.

    Both are under the whole scenario, with its rules and its analysts' accuracy.
    """
    scale, figures = workload.sizes.item(), []
    for position in counted(positions, len(positions), "Planning day"):
        own, date = np.flatnonzero(workload.day_of == position), workload.days[position]
        cases = day.cases.take(own[day.cases.ids[own].argsort()])
        scenario = day.scenario.model_copy(update={"backlog": None, "audit": None})
        if scale != 1:
            scenario = _for_sample(scenario, RoleCapacity.on(date, scenario), scale)
        problem = Problem.of(cases, scenario, day.probability(cases), date)
        rule = Evaluation(problem, Threshold(threshold).decide(problem))
        plan = optimal(problem, Settings()).no_worse_than([rule]).evaluation
        figures.append((len(plan.reviewed), plan.expected_saving, rule.expected_saving))
    reviews, saving, of_rule = (scale * np.mean(figures, axis=0)).tolist()
    return RankBetter(len(figures), reviews, saving, of_rule, saving - of_rule)


def _for_sample(scenario: Scenario, staff: RoleCapacity, scale: float) -> Scenario:
    """Capacity and rules cut to the sample's size, with each role's people pooled into one."""

    def limits(minutes: float, cases: float) -> dict[str, float | None]:
        cut = {"minutes": minutes / scale, "cases": float(whole_below(np.array(cases / scale)))}
        return {unit: limit if math.isfinite(limit) else None for unit, limit in cut.items()}

    analysts = tuple(
        role.model_copy(update={"count": None, "days_off": (), **limits(*pooled)})
        for role, pooled in zip(scenario.analysts, staff.by_role.T.tolist(), strict=False)
    )
    rules = tuple(rule.for_sample(scale) for rule in scenario.rules)
    capacity = Capacity.model_validate(limits(staff.team.minutes, staff.team.cases))
    return scenario.model_copy(update={"analysts": analysts, "rules": rules, "capacity": capacity})

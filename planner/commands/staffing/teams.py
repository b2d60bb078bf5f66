"""The same day, planned afresh for other teams."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from planner.capacity.teams import changed, with_capacity, with_counts
from planner.commands.staffing.ceiling import LagrangianBound
from planner.core.progress import Seconds, log, timed
from planner.core.roster import check_absent
from planner.core.scenario import Scenario
from planner.policies.recommended import recommended
from planner.policies.simple import baselines_on
from planner.replay.day import Day
from planner.solver.model import CLOSED_GAP, Settings

HeadCounts = tuple[int, ...]
"""By role."""

OVERTIME = 60.0


class TeamOutcome(NamedTuple):
    saving: float
    bound: float | None
    """Proven. None where a backlog or an audit gives up some of today's saving on purpose."""
    reviews: int
    shortfall: float
    distance: tuple[float, float]
    """From the rules: the share of required work given up, and then the `at_least` shortfall."""
    ceiling: LagrangianBound | None
    """None where there is no `bound`."""


@dataclass
class TeamPlanner:
    day: Day
    settings: Settings
    tried: dict[HeadCounts, TeamOutcome] = field(default_factory=dict)
    seconds: Seconds = field(default_factory=dict)

    @property
    def current(self) -> HeadCounts:
        return tuple(len(role.names) for role in self.day.scenario.analysts)

    def plan(self, scenario: Scenario) -> TeamOutcome:
        with timed(self.seconds, "solve"):
            problem = replace(self.day, scenario=scenario).problem()
            optimum = recommended(problem, self.settings)
            plain = problem.waiting_value is None and not optimum.given
            if plain:
                optimum = optimum.no_worse_than(baselines_on(problem).values())
        plan = optimum.evaluation
        proven = plan.objective if optimum.gap <= CLOSED_GAP else optimum.bound
        bound, ceiling = (proven, LagrangianBound.of(optimum)) if plain else (None, None)
        distance, reviews = (plan.work_given_up, plan.quota_shortfall), len(plan.reviewed)
        return TeamOutcome(plan.expected_saving, bound, reviews, plan.shortfall, distance, ceiling)

    def outcome(self, counts: HeadCounts) -> TeamOutcome:
        """The best plan known for a team, which can always work a smaller team's plan."""
        if counts not in self.tried:
            log.info("Planning for team %d", len(self.tried) + 1)
            self.tried[counts] = self.plan(with_counts(self.day.scenario, counts))
        smaller = (outcome for other, outcome in self.tried.items() if _is_within(other, counts))
        return at_least(self.tried[counts], *smaller)

    def with_overtime(self, role: int | None) -> TeamOutcome:
        """One person of a role, or else the team as a whole, works an hour more."""
        scenario = with_capacity(self.day.scenario, minutes=lambda limit: limit + OVERTIME)
        if role is not None:
            roles = list(scenario.analysts)
            usual = roles[role]
            longer = changed(usual.minutes, lambda limit: limit + OVERTIME)
            roles[role : role + 1] = (
                usual.model_copy(update={"count": 1, "minutes": longer, "name": usual.name + "+"}),
                usual.model_copy(update={"count": len(usual.names) - 1}),
            )
            scenario = scenario.model_copy(update={"analysts": tuple(roles)})
        return at_least(self.plan(scenario), self.outcome(self.current))


def without_absent(day: Day) -> Day:
    """Those who are away are taken off the team, since other teams have other names."""
    check_absent(day.absent, day.scenario)
    counts = tuple(
        0 if role.name in day.absent else len(set(role.names).difference(day.absent))
        for role in day.scenario.analysts
    )
    return replace(day, scenario=with_counts(day.scenario, counts), absent=())


def _is_within(counts: HeadCounts, larger: HeadCounts) -> bool:
    return all(count <= most for count, most in zip(counts, larger, strict=True))


def at_least(own: TeamOutcome, *workable: TeamOutcome) -> TeamOutcome:
    """A search that stops within its gap can be behind a plan made for less capacity."""
    if own.bound is None:
        return own
    best = min(own, *workable, key=lambda outcome: (outcome.distance, -outcome.saving))
    return best._replace(bound=max(own.bound, best.saving))

"""The same cases, planned afresh for other teams."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import le

from planner.capacity.teams import changed, with_capacity, with_counts
from planner.commands.staffing.period import StaffedPeriod, TeamOutcome
from planner.core.progress import Seconds, log, timed
from planner.core.roster import check_absent
from planner.core.scenario import Scenario
from planner.replay.day import Day

HeadCounts = tuple[int, ...]
"""By role."""

OVERTIME = 60.0


@dataclass
class TeamPlanner:
    period: StaffedPeriod
    tried: dict[HeadCounts, TeamOutcome] = field(default_factory=dict)
    seconds: Seconds = field(default_factory=dict)

    @property
    def scenario(self) -> Scenario:
        return self.period.whole.scenario

    @cached_property
    def current(self) -> HeadCounts:
        return tuple(len(role.names) for role in self.scenario.analysts)

    def plan(self, scenario: Scenario) -> TeamOutcome:
        with timed(self.seconds, "solve"):
            return self.period.outcome(scenario)

    def outcome(self, counts: HeadCounts) -> TeamOutcome:
        """The best plan known for a team, which can always work a smaller team's plan."""
        if counts not in self.tried:
            log.info("Planning for team %d", len(self.tried) + 1)
            self.tried[counts] = self.plan(with_counts(self.scenario, counts))
        own = self.tried[counts]
        # The best of many replays is the luckiest, so without a proof only today's team counts.
        others = self.tried if own.bound is not None else {self.current} & self.tried.keys()
        return at_least(own, *(self.tried[team] for team in others if all(map(le, team, counts))))

    def with_more(self, scenario: Scenario) -> TeamOutcome:
        """`scenario` has today's team, and something more."""
        return at_least(self.plan(scenario), self.outcome(self.current))

    def with_overtime(self, role: int | None) -> TeamOutcome:
        """One person of a role, or else the team as a whole, works an hour more."""
        scenario = with_capacity(self.scenario, minutes=lambda limit: limit + OVERTIME)
        if role is not None:
            roles = list(scenario.analysts)
            usual = roles[role]
            longer = changed(usual.minutes, lambda limit: limit + OVERTIME)
            roles[role : role + 1] = (
                usual.model_copy(update={"count": 1, "minutes": longer, "name": usual.name + "+"}),
                usual.model_copy(update={"count": len(usual.names) - 1}),
            )
            scenario = scenario.model_copy(update={"analysts": tuple(roles)})
        return self.with_more(scenario)


def without_absent(day: Day) -> Day:
    """Those who are away are taken off the team, since other teams have other names."""
    check_absent(day.absent, day.scenario)
    counts = tuple(
        0 if role.name in day.absent else len(set(role.names).difference(day.absent))
        for role in day.scenario.analysts
    )
    return replace(day, scenario=with_counts(day.scenario, counts), absent=())


def at_least(own: TeamOutcome, *workable: TeamOutcome) -> TeamOutcome:
    """A search that stops within its gap, or a replay, can be behind one with less capacity."""
    if own.bound is None:
        ahead = (each for each in workable if each.distance <= own.distance)
        return max([own, *ahead], key=lambda each: each.saving)._replace(by_day=own.by_day)
    best = min(own, *workable, key=lambda outcome: (outcome.distance, -outcome.saving))
    return best._replace(bound=max(own.bound, best.saving))

"""The team whose saving most exceeds its wages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

from planner.commands.staffing.ceiling import lowest_at
from planner.commands.staffing.teams import HeadCounts, TeamPlanner
from planner.core.scenario.sections import MAX_PEOPLE
from planner.solver.model import CLOSED_GAP

FEW_ROLES = 4
"""Up to this many, swaps between every pair of roles are tried."""

_PARTS = 4
"""The first steps are of one such part of a usual role."""


@dataclass(frozen=True)
class TeamSearch:
    teams: TeamPlanner
    wages: Mapping[int, float]
    """A person's daily cost, for each role whose head count may change."""

    def payroll(self, counts: HeadCounts) -> float:
        return sum(wage * counts[role] for role, wage in self.wages.items())

    @property
    def gave_up(self) -> bool:
        return len(self.teams.tried) >= self.teams.period.most_teams

    def best(self) -> HeadCounts:
        """From the best team tried so far, change it while any hire, release or swap pays."""
        current = self.teams.current
        fixed = [role for role in range(len(current)) if role not in self.wages]
        starts = [team for team in self.teams.tried if all(team[r] == current[r] for r in fixed)]
        best = max(starts, key=self.merit)
        # Where no bound rules teams out, a large one is changed by several people at a time first.
        step = 1 if self.teams.outcome(best).ceiling else sum(best) // (_PARTS * len(self.wages))
        while step > 1:
            best, step = self._climb(best, step), step // 2
        return self._climb(best, 1)

    def _climb(self, best: HeadCounts, step: int) -> HeadCounts:
        settled = None
        while best != settled:
            while len(self.wages) > FEW_ROLES and (team := self._leap(best)):
                best = team
            settled = best
            for move in self._moves(with_swaps=step == 1):
                stride = step
                while self._beats(team := moved(best, move, stride), best):
                    best, stride = team, 2 * stride
        return best

    def _leap(self, best: HeadCounts) -> HeadCounts | None:
        """Make many changes at once: those for which the shadow price is furthest from the wage."""
        if (ceiling := self.teams.outcome(best).ceiling) is None:
            return None
        worth = ceiling.per_head.tolist()
        net = {role: worth[role] - wage for role, wage in self.wages.items() if best[role]}
        roles = sorted(net, key=lambda role: -abs(net[role]))
        while len(roles) > 1:
            team = moved(best, {role: 1 if net[role] > 0 else -1 for role in roles})
            if self._beats(team, best):
                return team
            roles = roles[: len(roles) // 2]
        return None

    def _moves(self, *, with_swaps: bool) -> Iterator[dict[int, int]]:
        for role in self.wages:
            yield from ({role: 1}, {role: -1})
        if with_swaps and len(self.wages) <= FEW_ROLES:
            for hired, released in permutations(self.wages, 2):
                for more, fewer in (1, 1), (1, 2), (2, 1):
                    yield {hired: more, released: -fewer}

    def merit(self, counts: HeadCounts) -> tuple[float, float, float, int]:
        """The rules come before money. Of equal teams, the smaller is better."""
        outcome = self.teams.outcome(counts)
        work, quotas = outcome.distance
        return -work, -quotas, outcome.saving - self.payroll(counts), -sum(counts)

    def _beats(self, team: HeadCounts, best: HeadCounts) -> bool:
        if min(team) < 0 or sum(team) > MAX_PEOPLE:
            return False
        if team not in self.teams.tried and (self.gave_up or self._is_ruled_out(team, best)):
            return False
        return self.merit(team) > self.merit(best)

    def _is_ruled_out(self, team: HeadCounts, best: HeadCounts) -> bool:
        """Whether it cannot lead by more than the plan for `best` may itself be short."""
        known = self.teams.outcome(best)
        if any(known.distance) or known.bound is None:
            return False
        doubt = min(known.bound - known.saving, self.teams.period.settings.gap * abs(known.saving))
        needed = known.saving + doubt - self.payroll(best) + self.payroll(team)
        ceilings = [each.ceiling for each in self.teams.tried.values() if each.ceiling]
        # Rounding must not rule out a team that ties.
        return lowest_at(ceilings, team) < needed * (1 - CLOSED_GAP)


def moved(counts: HeadCounts, move: Mapping[int, int], times: int = 1) -> HeadCounts:
    return tuple(count + times * move.get(role, 0) for role, count in enumerate(counts))

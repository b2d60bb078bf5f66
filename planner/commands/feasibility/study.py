"""Can the team work this threshold? If not, what then?"""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from planner.calibration import Calibrator, HistoryWindow, calibrate_before, check_direction
from planner.capacity.by_clock import ClockFeasibility, feasibility_of
from planner.capacity.load import FULL
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.scan import FairLabels
from planner.capacity.teams import days_worked, with_roles
from planner.capacity.verdict import Alerts, Feasibility
from planner.capacity.workload import Fit, Workload, days_of
from planner.commands.feasibility.days import by_day
from planner.commands.feasibility.hours import decided_live, hours_table, reachable_only
from planner.commands.feasibility.outcomes import DailyOutcomes
from planner.commands.feasibility.result import (
    AddAnalysts,
    AlertBacklog,
    FeasibilityResult,
    WaysOut,
)
from planner.commands.feasibility.team import (
    SmallestTeam,
    capacity_that_fits,
    has_personal_limits,
    smallest_team,
    smallest_team_by_clock,
)
from planner.commands.feasibility.ways_out import Flagged, ranked_better
from planner.commands.thresholds import caveats
from planner.commands.thresholds.counts import (
    CAPACITY_KEYS,
    COST_KEYS,
    require_constant,
    stand_in,
    varying,
)
from planner.core.cases import History
from planner.core.classes import classes_in
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.intake.seen import among
from planner.replay.day import Day

_MOST_PLANNED_DAYS, _FEWEST_PLANNED_DAYS = 14, 2
_PAIRS_TO_PLAN = 5_000_000
"""Of a case and an analyst. A large team's days are slow to plan, and vary less."""
_NOT_THE_LOWEST = (
    "A threshold that flags a few more than the lowest feasible one may fit too: no way to share "
    "out its alerts was found, and none was ruled out."
)


@dataclass(frozen=True)
class Production:
    """How the cases to come differ from the sample, and what it takes to cope with them."""

    volume: float | None = None
    growth: float | None = None
    base_rate: float | None = None
    fit: Fit = 1.0
    date: datetime.date | None = None
    """Whose roster applies where there are no dates."""

    def grown(self, a_day: float) -> float:
        return a_day * (1 + (self.growth or 0))


def check_threshold(
    sample: History,
    scenario: Scenario,
    threshold: float,
    production: Production,
    past: History | None,
    window: HistoryWindow,
) -> FeasibilityResult:
    """`past` holds labelled cases to calibrate the score on."""
    check_direction(sample, scenario)
    cases, (volume, base_rate) = sample.cases, (production.volume, production.base_rate)
    if production.growth:
        volume = production.grown(volume or len(cases) / len(days_of(cases)[0]))
        production = replace(production, volume=volume)
    workload = Workload.of(cases, scenario, volume, production.fit, production.date)
    planned, calibration = _planned_days(workload, sample, past), window.fitted
    if calibration is not None:
        calibration.check_suits(scenario)
    elif past is not None:
        calibration = _calibration(past, window, sample, workload, planned, scenario)
    day = Day(cases, scenario, calibration=calibration)
    outcomes = DailyOutcomes.of(sample, day, workload.sizes.item() / len(workload.days), base_rate)
    if outcomes and outcomes.sizes is not None:
        workload = workload.reweighted(outcomes.sizes)
    scope = Scope(cases, scenario)
    ranking = Ranking.of(cases.score, lower_is_riskier=cases.lower_is_riskier)
    table = _costs(scope, sample, day, outcomes) if scenario.has_costs else None
    seconds: Seconds = {}
    with timed(seconds, "scan"):
        check = feasibility_of(Reviews.of(workload, ranking, scope), ranking, scope)
        flagged = Flagged(workload, check, ranking.cutoff(threshold), outcomes, table)
        result, deepest = _verdict(flagged, production), check.deepest()
        ways, notes = result.mitigations, list(caveats.left_out(scenario))
        deepest = max(deepest, flagged.cutoff) if result.feasible else deepest
        if ways:
            tighter = deepest if deepest < flagged.cutoff else check.deepest_before(flagged.cutoff)
            deepest = deepest if scenario.deadline else tighter
            raised = flagged.raised_to(tighter) if tighter >= 0 else None
            ways = replace(ways, raise_threshold=raised, auto_block=flagged.tiered())
            if isinstance(check, ClockFeasibility):
                ways = replace(ways, reachable_only=reachable_only(flagged, check))
    if ways and table and day.has_probabilities and base_rate is None:
        with timed(seconds, "solve"):
            better = (
                decided_live(flagged, day, planned)
                if scenario.deadline
                else ranked_better(workload, day, threshold, planned)
            )
            ways = replace(ways, rank_better=better)
    elif ways:
        notes.append(
            "The optimal plan was not priced. It needs costs.miss, probabilities (from "
            f"`probability` or {parameter('history')}) and no {parameter('base_rate')}."
        )
    notes += [_NOT_THE_LOWEST] * check.is_in_doubt(deepest + 1)
    warnings = [*result.warnings, *caveats.about_rules(check.reviews, any_fits=deepest >= 0)]
    if result.basis == "labels":
        warnings += caveats.about_labels(FairLabels.of(sample))
    return replace(
        result,
        threshold=threshold,
        cases=len(cases),
        lowest_feasible_threshold=ranking.threshold(max(deepest, 0)),
        rules_fit=deepest >= 0,
        calibration=calibration,
        mitigations=ways,
        notes=notes,
        warnings=warnings,
        seconds=seconds,
    )


def _costs(scope: Scope, sample: History, day: Day, outcomes: DailyOutcomes | None) -> CostTable:
    """A case's class is known from whatever says that it is positive."""
    if day.scenario.classes and outcomes and outcomes.basis == "probabilities":
        return CostTable.of(day.scenario, scope, classes_in(day.probability(day.cases)))
    return CostTable.of_history(day.scenario, scope, sample)


def check_figures(
    scenario: Scenario, precision: float, recall: float, production: Production
) -> FeasibilityResult:
    """From a vendor's figures. One stand-in case carries all of a day's alerts."""
    volume, base_rate = production.volume, production.base_rate
    if volume is None or base_rate is None:
        raise InputError(
            f"{parameter('precision')} and {parameter('recall')} also need "
            f"{parameter('base_rate')} and {parameter('volume')}."
        )
    if scenario.deadline:
        raise InputError(
            "Whether a deadline is met depends on when alerts arrive, which these figures do not "
            "say. Give a file of cases, or remove `deadline` to check the day's total alone."
        )
    production = replace(production, volume=(volume := production.grown(volume)))
    caught = volume * base_rate * recall
    false_alarms = caught / precision - caught
    if false_alarms > volume * (1 - base_rate) * FULL:
        raise InputError(
            f"A precision of {precision:g} at a recall of {recall:g} takes more false alarms than "
            f"there are negative cases at a base rate of {base_rate:g}. Check the figures."
        )
    require_constant(scenario, CAPACITY_KEYS)
    case, table = stand_in(), None
    if scenario.costs.miss is not None and not varying(scenario, COST_KEYS):
        table = CostTable.of(scenario, Scope(case, scenario))
    size = np.array([caught + false_alarms])
    workload = Workload.of(case, scenario, None, production.fit, production.date).reweighted(size)
    workload = replace(workload, is_figures=True)
    outcomes = DailyOutcomes("figures", np.array([caught]), np.array([false_alarms]))
    ranking = Ranking.of(case.score)
    check = Feasibility(Reviews(workload, ranking, ranking.order), ranking, Scope(case, scenario))
    result = _verdict(Flagged(workload, check, int(caught > 0), outcomes, table), production)
    notes, warnings = list(caveats.left_out(scenario, has_cases=False)), list(result.warnings)
    if scenario.rules:
        warnings.append(
            "The rules need cases, so the reviews that they require or forbid are not counted. "
            "Give a file for that."
        )
    if (ways := result.mitigations) and ways.add_analysts:
        ways = replace(ways, add_analysts=replace(ways.add_analysts, recall=recall))
    if ways:
        notes.append("The other ways out depend on the scores. Give a file for those.")
    stated = replace(result, precision=precision, recall=recall)
    return replace(stated, mitigations=ways, notes=notes, warnings=warnings)


def _planned_days(workload: Workload, sample: History, past: History | None) -> range:
    """The latest. Where the history holds the same cases, half the days are left to learn from."""
    days = len(workload.days)
    overlaps = past is not None and among(past.cases.ids, sample.cases.ids).any()
    affordable = days * _PAIRS_TO_PLAN // (len(sample.cases) * max(1, int(workload.roster.sum())))
    most = min(max(affordable, _FEWEST_PLANNED_DAYS), _MOST_PLANNED_DAYS)
    return range(days // 2 if overlaps else 0, days)[-most:]


def _calibration(
    past: History,
    window: HistoryWindow,
    sample: History,
    workload: Workload,
    planned: range,
    scenario: Scenario,
) -> Calibrator:
    """On no case of the days that are planned."""
    ids = sample.cases.ids[workload.day_of >= planned.start]
    earlier = past.take(np.flatnonzero(~among(past.cases.ids, ids)))
    return calibrate_before(workload.days[planned.start], earlier, window, scenario)


def _verdict(flagged: Flagged, production: Production) -> FeasibilityResult:
    check, alerts = flagged.check, Alerts(flagged.cutoff)
    workload, reviews, figures = (
        check.workload,
        check.entries(alerts),
        flagged.figures(flagged.cases),
    )
    service = check.service(alerts) if isinstance(check, ClockFeasibility) else None
    days, lost = by_day(flagged, service)
    loads = days["load"].to_numpy()
    mean_load = float(loads[0]) if len(loads) == 1 else workload.mean_load(reviews)
    enough_days = bool(np.count_nonzero(lost) <= workload.days_to_spare)
    feasible = bool(mean_load <= FULL) if workload.fit == "average" else enough_days
    by_heads, team = has_personal_limits(workload), None
    if service is not None:
        feasible = service.fits
        team = smallest_team_by_clock(service, workload.roster) if by_heads else None
    elif by_heads:
        team = smallest_team(check, alerts, loads, feasible=feasible)
    analysts = int(workload.roster.sum()) if workload.scenario.analysts else None
    needed = sum(team.people.values()) if team else None
    reviews_a_day, added = float(days["reviews"].mean()), None
    if not feasible and team and needed is not None:
        added = AddAnalysts(
            **vars(figures),
            reviews_per_day=reviews_a_day,
            team=team.people,
            analysts=needed,
            added=needed - (analysts or 0),
            shifts={role.name: role.shift for role in team.new_roles if role.shift} or None,
            wages_per_day=_wages(workload, team),
        )
    elif not feasible and not by_heads and (more := capacity_that_fits(check, alerts)):
        added = AddAnalysts(**vars(figures), reviews_per_day=reviews_a_day, capacity=more)
    staffed = loads[np.isfinite(loads)]
    worst = int(np.lexsort((days["overloaded"], loads))[-1])
    result = FeasibilityResult(
        scenario=workload.scenario,
        feasible=feasible,
        lower_is_riskier=workload.scenario.lower_is_riskier,
        fit=workload.fit,
        fit_meaning=workload.meaning,
        volume=production.volume,
        growth=production.growth,
        base_rate=production.base_rate,
        basis=flagged.outcomes.basis if flagged.outcomes else None,
        **vars(figures),
        day_count=len(days),
        reviews_per_day=reviews_a_day,
        required_per_day=flagged.reviews_a_day(Alerts(0)),
        minutes_per_day=float(days["minutes"].mean()) or None,
        capacity=workload.capacity(),
        overloaded_days=int(days["overloaded"].sum()),
        overloaded_share=float(days["overloaded"].mean()),
        unproven_days=int((~days["proven"]).sum()),
        unstaffed_days=len(days) - len(staffed),
        highest_load=float(loads[worst]) if len(staffed) == len(days) else None,
        highest_staffed_load=float(staffed.max()) if len(staffed) else None,
        mean_load=round(mean_load, 12) if np.isfinite(mean_load) else None,
        worst_day=workload.days[worst],
        backlog=AlertBacklog(
            final=float(days["backlog"].iloc[-1]),
            highest=float(days["backlog"].max()),
            expired=None if workload.may_wait is None else float(lost.sum()),
        ),
        analysts=analysts,
        analysts_needed=needed,
        team_needed=team.people if team else None,
        team_proven=team.proven if team else None,
        mitigations=None if feasible else WaysOut(add_analysts=added),
        days=days.assign(load=days["load"].replace(np.inf, np.nan)),
    )
    if service is not None:
        result = replace(
            result,
            service_level=workload.scenario.service_level,
            in_time=service.in_time,
            held=int(service.asked.sum()),
            expired=int(service.lost.sum()),
            unreachable=int(service.unreachable.sum()),
            hours=hours_table(service),
        )
    return replace(result, warnings=tuple(_warnings(workload, result)))


def _wages(workload: Workload, team: SmallestTeam) -> float | None:
    """What the added people cost on the mean day. None unless each has a `daily_cost`."""
    scenario, wages = with_roles(workload.scenario, *team.new_roles), 0.0
    today = [*workload.roster.tolist(), *(0 for _ in team.new_roles)]
    shares = days_worked(scenario, workload.days).tolist()
    for role, people, share_of_days in zip(scenario.analysts, today, shares, strict=True):
        if added := team.people[role.name] - people:
            if role.daily_cost is None:
                return None
            wages += added * role.daily_cost * share_of_days
    return wages


def _warnings(workload: Workload, result: FeasibilityResult) -> Iterator[str]:
    scenario = workload.scenario
    if not workload.is_limited:
        yield "The scenario sets no capacity and no analysts, so any threshold is feasible."
    if scenario.deadline and not scenario.analysts:
        yield "The scenario names no analysts, so any number of reviews can go on at once."
    elif scenario.deadline and result.analysts_needed is None:
        yield "No team was found that would do. Some alerts may be too long, or nobody's to handle."
    elif result.unstaffed_days and not scenario.deadline:
        yield (
            f"On {result.unstaffed_days} of {result.day_count} days, nobody on shift handles "
            "some of the alerts. More people on the same shifts would not mend that."
        )
    elif has_personal_limits(workload) and result.analysts_needed is None:
        yield "Some alerts take longer than anyone's shift, so no head count is enough."
    if result.expired and scenario.service_level is None and workload.fit in (1, "average"):
        yield (
            "One late alert is enough to fail this test. To allow a few, set "
            "`deadline.service_level`, as to 95%."
        )
    if result.unproven_days:
        yield (
            f"On {result.unproven_days} of the overloaded days the alerts fit in total, but "
            "no way to share them out was found. It is not proven that there is none."
        )
    if scenario.capacity and result.analysts_needed and not result.feasible:
        yield "The head count assumes that the team's own limit, `capacity`, rises to match."
    yield from _backlog_warnings(workload, result)


def _backlog_warnings(workload: Workload, result: FeasibilityResult) -> Iterator[str]:
    if workload.scenario.backlog and workload.may_wait is None:
        yield "One day stands for every day here, so a backlog cannot absorb an overload."
    elif workload.may_wait is not None and result.feasible and (result.mean_load or 0) > 1:
        yield "More alerts arrive than the team works. If that goes on, some will expire."

"""Can the team work this threshold? If not, what then?"""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.calibration import Calibrator, HistoryWindow, calibrate_before, check_direction
from planner.capacity.load import FULL
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.workload import Fit, Workload
from planner.commands.feasibility.days import day_summary, day_table
from planner.commands.feasibility.outcomes import DailyOutcomes
from planner.commands.feasibility.team import capacity_that_fits, has_personal_limits, smallest_team
from planner.commands.feasibility.ways_out import Alerts, ranked_better
from planner.commands.thresholds import caveats
from planner.commands.thresholds.stand_in import (
    CAPACITY_KEYS,
    COST_KEYS,
    require_constant,
    stand_in,
    varying,
)
from planner.core.cases import History
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.summary import Summary
from planner.replay.day import Day

WAYS = ("raise_threshold", "auto_block", "rank_better", "add_analysts")

_MOST_PLANNED_DAYS = 14


@dataclass(frozen=True)
class Production:
    """How the cases to come differ from the sample, and what it takes to cope with them."""

    volume: float | None = None
    base_rate: float | None = None
    fit: Fit = 1.0
    date: datetime.date | None = None
    """Whose roster applies where there are no dates."""


def check_threshold(
    sample: History,
    scenario: Scenario,
    threshold: float,
    production: Production,
    past: History | None,
    window: HistoryWindow,
) -> Findings:
    """`past` holds labelled cases to calibrate the score on."""
    check_direction(sample, scenario)
    cases, (volume, base_rate) = sample.cases, (production.volume, production.base_rate)
    workload = Workload.of(cases, scenario, volume, production.fit, production.date)
    planned = _planned_days(workload, sample, past)
    calibration = (
        None if past is None else _calibration(past, window, sample, workload, planned, scenario)
    )
    day = Day(cases, scenario, calibration=calibration)
    outcomes = DailyOutcomes.of(sample, day, workload.sizes.item() / len(workload.days), base_rate)
    if outcomes and outcomes.sizes is not None:
        workload = workload.reweighted(outcomes.sizes)
    scope = Scope(cases, scenario)
    ranking = Ranking.of(cases.score, lower_is_riskier=cases.lower_is_riskier)
    table = None if scenario.costs.miss is None else CostTable.of(scenario, scope)
    seconds: Seconds = {}
    with timed(seconds, "scan"):
        reviews = Reviews.of(workload, ranking, scope)
        alerts = Alerts(workload, ranking, reviews, ranking.cutoff(threshold), outcomes, table)
        summary, days = _verdict(alerts, production)
        deepest = reviews.deepest()
    if summary["feasible"]:
        deepest = max(deepest, alerts.cutoff)
    else:
        deepest = min(deepest, alerts.cutoff - 1)
        if deepest >= 0:
            summary["ways_out"]["raise_threshold"] = alerts.raised_to(deepest)
        with timed(seconds, "scan"):
            summary["ways_out"]["auto_block"] = alerts.tiered(scope)
        if table and day.has_probabilities and base_rate is None:
            with timed(seconds, "solve"):
                summary["ways_out"]["rank_better"] = ranked_better(
                    workload, day, threshold, planned
                )
        else:
            summary["notes"].append(
                "The optimal plan was not priced. It needs costs.miss, probabilities (from "
                f"`probability` or {parameter('history')}) and no {parameter('base_rate')}."
            )
    summary |= {
        "threshold": threshold,
        "cases": len(cases),
        "lowest_feasible_threshold": ranking.threshold(max(deepest, 0)),
        "rules_fit": deepest >= 0,
        "calibration": day.calibration and day.calibration.to_dict(),
        "seconds": seconds,
    }
    summary["warnings"] += caveats.about_rules(reviews, deepest)
    if outcomes and outcomes.basis == "labels":
        summary["warnings"] += caveats.about_labels(sample)
    return _findings(summary, days)


def check_figures(
    scenario: Scenario, precision: float, recall: float, production: Production
) -> Findings:
    """From a vendor's figures. One stand-in case carries all of a day's alerts."""
    volume, base_rate = production.volume, production.base_rate
    if volume is None or base_rate is None:
        raise InputError(
            f"{parameter('precision')} and {parameter('recall')} also need "
            f"{parameter('base_rate')} and {parameter('volume')}."
        )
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
    outcomes = DailyOutcomes("figures", np.array([caught]), np.array([false_alarms]))
    ranking = Ranking.of(case.score)
    reviews = Reviews(workload, ranking, ranking.order)
    alerts = Alerts(workload, ranking, reviews, int(caught > 0), outcomes, table)
    summary, days = _verdict(alerts, production)
    summary |= {"threshold": None, "cases": None, "lowest_feasible_threshold": None}
    summary |= {"precision": precision, "recall": recall, "rules_fit": None}
    summary["notes"] = list(caveats.left_out(scenario, has_cases=False))
    if scenario.rules:
        summary["warnings"].append(
            "The rules need cases, so the reviews that they require or forbid are not counted. "
            "Give a file for that."
        )
    if add := summary["ways_out"].get("add_analysts"):
        add["recall"] = recall
    if not summary["feasible"]:
        summary["notes"].append("The other ways out depend on the scores. Give a file for those.")
    return _findings(summary, days)


def _planned_days(workload: Workload, sample: History, past: History | None) -> range:
    """The latest. Where the history holds the same cases, half the days are left to learn from."""
    days = len(workload.days)
    overlaps = past is not None and past.cases.ids.isin(sample.cases.ids).any()
    return range(days // 2 if overlaps else 0, days)[-_MOST_PLANNED_DAYS:]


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
    earlier = past.take(np.flatnonzero(~past.cases.ids.isin(ids)))
    return calibrate_before(workload.days[planned.start], earlier, window, scenario)


def _verdict(alerts: Alerts, production: Production) -> tuple[Summary, pd.DataFrame]:
    workload, reviews = alerts.reviews.workload, alerts.reviews.at(alerts.cutoff)
    days, feasible = day_table(workload, reviews, alerts.by_day), workload.fits(reviews)
    figures = alerts.figures(alerts.cases)
    by_heads, team = has_personal_limits(workload), None
    if by_heads:
        team = smallest_team(workload, reviews, days["load"].to_numpy(), feasible=feasible)
    summary = {
        "feasible": feasible,
        "lower_is_riskier": workload.scenario.lower_is_riskier,
        "fit": workload.fit,
        "fit_meaning": workload.meaning,
        "volume": production.volume,
        "base_rate": production.base_rate,
        "basis": alerts.outcomes and alerts.outcomes.basis,
        **figures,
        **day_summary(workload, reviews, days),
        "required_per_day": workload.a_day(alerts.reviews.at(0)),
        "analysts": int(workload.roster.sum()) if workload.scenario.analysts else None,
        "analysts_needed": team and sum(team.people.values()),
        "team_needed": team and team.people,
        "team_proven": team and team.proven,
        "ways_out": {},
        "notes": list(caveats.left_out(workload.scenario)),
    }
    if not feasible:
        more = None if by_heads else capacity_that_fits(workload, reviews)
        if team:
            needed = summary["analysts_needed"]
            more = {"team": team.people, "analysts": needed, "added": needed - summary["analysts"]}
        added = more and figures | more | {
            "reviews_per_day": summary["reviews_per_day"],
            "wages_per_day": team and _wages(workload, team.people),
        }
        summary["ways_out"] = dict.fromkeys(WAYS) | {"add_analysts": added}
    summary["warnings"] = list(_warnings(workload, summary))
    return summary, days


def _wages(workload: Workload, team: dict[str, int]) -> float | None:
    """What the added people cost on the mean day. None unless each has a `daily_cost`."""
    works = np.mean([workload.one_each(day).people > 0 for day in workload.days], axis=0)
    wages = 0.0
    for role, share_of_days in zip(workload.scenario.analysts, works.tolist(), strict=True):
        if added := team[role.name] - len(role.names):
            if role.daily_cost is None:
                return None
            wages += added * role.daily_cost * share_of_days
    return wages


def _warnings(workload: Workload, summary: Summary) -> Iterator[str]:
    scenario = workload.scenario
    if not workload.is_limited:
        yield "The scenario sets no capacity and no analysts, so any threshold is feasible."
    if summary["unstaffed_days"]:
        yield (
            f"On {summary['unstaffed_days']} of {summary['days']} days, nobody on shift handles "
            "some of the alerts. Their load has no finite value, and more people on the same "
            "shifts would not mend it."
        )
    elif has_personal_limits(workload) and summary["analysts_needed"] is None:
        yield "Some alerts take longer than anyone's shift, so no head count is enough."
    if summary["unproven_days"]:
        yield (
            f"On {summary['unproven_days']} of the overloaded days the alerts fit in total, but "
            "no way to share them out was found. It is not proven that there is none."
        )
    if scenario.capacity and summary["analysts_needed"] and not summary["feasible"]:
        yield "The head count assumes that the team's own limit, `capacity`, rises to match."
    if scenario.backlog and workload.may_wait is None:
        yield "One day stands for every day here, so a backlog cannot absorb an overload."
    elif workload.may_wait is not None and summary["feasible"] and (summary["mean_load"] or 0) > 1:
        yield "More alerts arrive than the team works. If that goes on, some will expire."


def _findings(summary: Summary, days: pd.DataFrame) -> Findings:
    tables = {"days": days.assign(load=days["load"].replace(np.inf, np.nan))}
    if ways := summary["ways_out"]:
        rows = [{"way": name} | way for name, way in ways.items() if way]
        tables["ways_out"] = pd.json_normalize(rows) if rows else pd.DataFrame(columns=["way"])
    return Findings(summary, tables)

"""Alerts against capacity, day by day, and the team that the worst day would need."""

import math
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from planner.core.arrays import Floats, Ints
from planner.core.findings import Summary
from planner.studies.capacity.crew import Crew, Work, whole_above
from planner.studies.capacity.load import load
from planner.studies.capacity.packing import can_assign
from planner.studies.capacity.workload import Workload, last_true


def day_table(workload: Workload, alerts: Ints) -> pd.DataFrame:
    """`load` is infinite where nobody on shift handles one of the day's alerts."""
    waiting, expired = {}, np.zeros(len(workload.days))
    for evening in workload.evenings(alerts):
        waiting[evening.day] = evening.waiting
        np.add.at(expired, workload.day_of[evening.expired], evening.expired_size)
    rows = []
    for day, own in zip(workload.days, workload.by_day(alerts), strict=True):
        work, crew = workload.work(own), workload.crew(day)
        fits = workload.can_assign(day, own)
        minutes, cases = np.where(np.isfinite(crew.allowance), crew.allowance, np.nan)
        rows.append(
            {
                "date": day and day.isoformat(),
                "alerts": float(work.size.sum()),
                "minutes": float(_least_minutes(work) @ work.size),
                "capacity_cases": cases,
                "capacity_minutes": minutes,
                "load": round(load(work, crew), 12),
                "overloaded": not fits,
                "proven": fits is not None,
                "backlog": waiting[day],
            }
        )
    table = pd.DataFrame(rows)
    return table if workload.may_wait is None else table.assign(expired=expired)


def _least_minutes(work: Work) -> Floats:
    """With the quickest role that handles each alert or, where none does, the slowest role."""
    return np.where(work.able, work.minutes, work.minutes.max(axis=0)).min(axis=0)


def day_summary(workload: Workload, alerts: Ints, days: pd.DataFrame) -> Summary:
    loads = days["load"].to_numpy()
    worst = int(np.lexsort((days["overloaded"], loads))[-1])
    staffed, mean_load = loads[np.isfinite(loads)], workload.mean_load(alerts)
    day = workload.days[worst]
    return {
        "days": len(days),
        "alerts_per_day": float(days["alerts"].mean()),
        "minutes_per_day": float(days["minutes"].mean()) or None,
        "capacity": workload.capacity(),
        "overloaded_days": int(days["overloaded"].sum()),
        "overloaded_share": float(days["overloaded"].mean()),
        "unproven_days": int((~days["proven"]).sum()),
        "unstaffed_days": len(days) - len(staffed),
        "highest_load": float(loads[worst]) if len(staffed) == len(days) else None,
        "highest_staffed_load": float(staffed.max()) if len(staffed) else None,
        "mean_load": round(mean_load, 12) if math.isfinite(mean_load) else None,
        "worst_day": day and day.isoformat(),
        "analysts": int(workload.crew(day).people.sum()) if workload.scenario.analysts else None,
        "analysts_needed": _head_count(workload, day, workload.by_day(alerts)[worst]),
        "backlog": {
            "final": float(days["backlog"].iloc[-1]),
            "highest": float(days["backlog"].max()),
            "expired": float(days["expired"].sum()) if "expired" in days else None,
        },
    }


def _head_count(workload: Workload, day: date | None, alerts: Ints) -> int | None:
    """At the mix of those on shift. None with no roster, or where no number of them would do."""
    if not workload.scenario.analysts:
        return None
    if not len(alerts):
        return 0
    crew = workload.crew(day).grown(1)
    work, heads = crew.within_reach(workload.work(alerts)), crew.people.sum()
    counted = crew.in_whole_reviews(work) if workload.whole and crew.has_personal_limits else crew
    if not math.isfinite(share := load(work, counted)):
        return None
    least = max(1, int(whole_above(share * heads)))

    def too_few(extra: int) -> bool:
        larger = crew.grown((least + extra - 1) / heads)
        fits = can_assign(work, larger, whole=workload.whole)
        return fits is False or (fits is None and _is_same(larger, crew))

    # Whole reviews leave gaps at the ends of shifts, which can take more people than the load says.
    return least + last_true(too_few, most=len(work))


def _is_same(crew: Crew, other: Crew) -> bool:
    return bool(np.array_equal(crew.people, other.people))


def team_that_fits(workload: Workload, alerts: Ints) -> Summary | None:
    """The least growth of the whole team that makes the alerts feasible. None: no growth does."""
    crews = [workload.crew(day) for day in workload.days]
    by_heads = any(crew.has_personal_limits for crew in crews)
    roster = {role.name: len(role.names) for role in workload.scenario.analysts}
    limits = {unit: limit for unit, limit in workload.capacity().items() if limit}
    # One step is one more person or, with no personal limits, one more case or minute a day.
    steps = sum(roster.values()) if by_heads else min(limits.values(), default=0)

    def grown(extra: int, kept: Ints) -> tuple[Workload, Ints]:
        return replace(workload, growth=1 + extra / steps), kept

    total = workload.work(alerts)
    ample = int(total.size.sum() + total.minutes.max(axis=0) @ total.size + 1) * int(steps + 1)
    if not steps or (extra := workload.least_relief(alerts, grown, ample)) is None:
        return None
    factor = 1 + extra / steps
    if not by_heads:
        return {"capacity": {unit: factor * limit for unit, limit in limits.items()}}
    team = {name: int(whole_above(np.array(factor * count))) for name, count in roster.items()}
    return {"team": team, "analysts": sum(team.values()), "added": sum(team.values()) - steps}

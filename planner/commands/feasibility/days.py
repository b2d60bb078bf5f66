"""Reviews against capacity, day by day."""

import math

import numpy as np
import pandas as pd

from planner.capacity.load import load
from planner.capacity.workload import Workload
from planner.core.arrays import Floats, Ints, pick
from planner.core.summary import Summary


def day_table(workload: Workload, reviews: Ints, alerts: Floats) -> pd.DataFrame:
    """`alerts` counts each day's. `load` is infinite where nobody on shift handles a review."""
    waiting, expired = {}, np.zeros(len(workload.days))
    for evening in workload.evenings(reviews):
        waiting[evening.day] = evening.waiting
        np.add.at(expired, workload.day_of[evening.expired], evening.expired_size)
    rows = []
    for position, own in enumerate(workload.by_day(reviews)):
        day, allowance = workload.days[position], workload.allowances[position]
        work, crew = workload.work(own), workload.crew(day)
        fits = workload.can_assign(day, own)
        minutes, cases = np.where(np.isfinite(allowance), allowance, np.nan)
        rows.append(
            {
                "date": day and day.isoformat(),
                "alerts": float(alerts[position]),
                "reviews": float(work.size.sum()),
                "minutes": float((pick(workload.minutes, own) * work.size).sum()),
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


def day_summary(workload: Workload, reviews: Ints, days: pd.DataFrame) -> Summary:
    loads = days["load"].to_numpy()
    worst = int(np.lexsort((days["overloaded"], loads))[-1])
    staffed, mean_load = loads[np.isfinite(loads)], workload.mean_load(reviews)
    day = workload.days[worst]
    return {
        "days": len(days),
        "alerts_per_day": float(days["alerts"].mean()),
        "reviews_per_day": float(days["reviews"].mean()),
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
        "backlog": {
            "final": float(days["backlog"].iloc[-1]),
            "highest": float(days["backlog"].max()),
            "expired": float(days["expired"].sum()) if "expired" in days else None,
        },
    }

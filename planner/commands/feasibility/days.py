"""Reviews against capacity, day by day."""

import numpy as np
import pandas as pd

from planner.capacity.by_clock import ServedAlerts
from planner.capacity.load import FULL
from planner.capacity.verdict import Alerts
from planner.commands.feasibility.ways_out import Flagged
from planner.core.arrays import Floats, pick


def by_day(flagged: Flagged, service: ServedAlerts | None) -> tuple[pd.DataFrame, Floats]:
    """The table, and the reviews that are lost of each day's arrivals.

    `load` is infinite where nobody on shift handles a review. `service` is the replay by the clock.
    """
    check, alerts, every = flagged.check, Alerts(flagged.cutoff), flagged.workload
    workload, cases = check.workload, flagged.cases
    reviews = workload.by_day(check.entries(alerts))
    sizes = list(map(workload.size, reviews))
    if service is None:
        fits = list(map(workload.can_assign, workload.days, reviews))
        waiting, lost = check.backlog(alerts, fits)
    else:
        numbers = np.array(workload.days, "datetime64[D]").view(np.int64)
        arrived = numbers.searchsorted(service.worked.stream.day[service.lost])
        waiting, lost = np.zeros(len(sizes)), np.bincount(arrived, None, len(sizes)).astype(float)
        fits = (lost == 0).tolist()
    overloaded = lost > 0 if workload.may_wait is None else np.array([not each for each in fits])
    minutes, most = np.where(np.isfinite(workload.allowances), workload.allowances, np.nan).T
    loads = np.array(list(map(workload.load, workload.days, reviews)))
    table = pd.DataFrame(
        {
            "date": [day and day.isoformat() for day in workload.days],
            "alerts": 1.0 * np.bincount(every.day_of[cases], every.size(cases), len(sizes)),
            "reviews": [float(own.sum()) for own in sizes],
            "minutes": [
                float((pick(workload.minutes, entries) * own).sum())
                for entries, own in zip(reviews, sizes, strict=True)
            ],
            "capacity_cases": most,
            "capacity_minutes": minutes,
            "load": [round(each, 12) for each in loads.tolist()],
            "overloaded": overloaded,
            "proven": ~overloaded | (loads > FULL) | [each is not None for each in fits],
            "backlog": waiting,
        }
    )
    can_expire = workload.may_wait is not None or service is not None
    return table.assign(expired=lost) if can_expire else table, lost

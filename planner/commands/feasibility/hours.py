"""Under a deadline: alerts hour by hour, and the ways out that depend on the hour."""

from dataclasses import replace

import numpy as np
import pandas as pd

from planner.capacity.by_clock import ClockFeasibility, ServedAlerts
from planner.capacity.growth import scaled
from planner.capacity.verdict import Alerts
from planner.commands.feasibility.result import RankBetter, ReachableOnly
from planner.commands.feasibility.ways_out import Flagged
from planner.core.times import day_number
from planner.core.timetable import Timetable
from planner.live.policy import LiveThreshold
from planner.live.stream import Stream
from planner.replay.clock import work
from planner.replay.day import Day
from planner.replay.hours import by_hour
from planner.replay.tuning import Tuner, audit_rate


def hours_table(service: ServedAlerts) -> pd.DataFrame:
    """Counts are for the whole file, by the local hour of arrival.

    `load` is the work that arrives in an hour over the time that the team has in it.
    """
    stream, mean_day = service.worked.stream, by_hour(service.worked)
    hour, days = stream.hour % 24, len(np.unique(stream.day))
    counted = {"alerts": service.asked, "expired": service.lost}
    counts = {name: np.bincount(hour[each], minlength=24) for name, each in counted.items()}
    handled = service.asked & np.isfinite(stream.minutes)
    minutes = np.bincount(hour[handled], stream.minutes[handled], 24)
    staffed = 60 * days * mean_day["analysts"]
    return pd.DataFrame(
        {
            "hour": mean_day["hour"],
            **counts,
            "wait_minutes": mean_day["wait_minutes"],
            "load": minutes / staffed.where(staffed > 0),
            "unreachable": np.bincount(hour[service.unreachable], minlength=24),
            "arrivals": np.bincount(hour, minlength=24),
            "waiting_minutes": mean_day["waiting_minutes"],
            "analysts": mean_day["analysts"],
        }
    )


def reachable_only(flagged: Flagged, check: ClockFeasibility) -> ReachableOnly | None:
    """None where a shift can reach every alert. A required case is held all the same."""
    stream, original = check.arrivals
    passed = np.zeros(len(check.scope.cases), dtype=bool)
    passed[original[~stream.reachable & ~stream.required]] = True
    alerts, cases = Alerts(flagged.cutoff, passed), flagged.cases
    if not passed[cases].any():
        return None
    service, dropped = check.service(alerts), flagged.figures(cases[passed[cases]])
    return ReachableOnly(
        **vars(flagged.figures(cases[~passed[cases]])),
        reviews_per_day=flagged.reviews_a_day(alerts),
        in_time=service.in_time,
        feasible=service.fits,
        positives_lost_per_day=dropped.caught_per_day,
    )


def decided_live(flagged: Flagged, day: Day, positions: range) -> RankBetter | None:
    """The policy `live` beside the threshold worked from the top, on the latest days.

    It learns from at least the first half of the days, so it needs two.
    """
    dates, scenario = flagged.workload.days, day.scenario
    if not (first := max(positions.start, len(dates) // 2)) or (start := dates[first]) is None:
        return None
    cases, _ = scaled(day.cases, scenario, flagged.workload.sizes)
    stream = Stream.of(cases, Timetable(scenario), day.probability(cases))
    stream = replace(stream, audit_rate=audit_rate(stream))
    is_later = stream.day >= day_number(start)
    if is_later.all():
        return None
    later, days = stream.take(is_later), len(dates) - first
    live = work(later, Tuner(stream.take(~is_later)).live())
    rule = work(later, LiveThreshold(float(flagged.check.ranking.lowest[flagged.cutoff]), "score"))
    saving, of_rule = live.expected_saving / days, rule.expected_saving / days
    return RankBetter(days, len(live.reviews.arrival) / days, saving, of_rule, saving - of_rule)

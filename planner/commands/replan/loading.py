"""The saved day, with what has changed since it was planned."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from planner.calibration import Calibrator
from planner.commands.arguments import listed
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.roster import people_and_roles
from planner.files.id_column import require_own_ids
from planner.files.joining import in_one_currency, with_arrivals
from planner.intake.sorting import Intake, Sorted
from planner.intake.stray_dates import latest_day
from planner.replay.day import Day
from planner.runs.arrivals import Arrivals
from planner.runs.resumed import with_leavers
from planner.runs.saved import SavedRun, changed_day


def with_todays_team(
    earlier: SavedRun, day: Day, absent: Iterable[str] | None, reports_work: bool
) -> Day:
    """Whoever was away stays away, and whoever may have done work stays on the roster."""
    if reports_work or len(earlier.evaluation.problem.done.cases):
        everyone = with_leavers(day.scenario, earlier.day.scenario, earlier.day.roster.shifts)
        day = changed_day(day, everyone, None)
    still_away = [name for name in day.absent if name in people_and_roles(day.scenario)]
    return replace(day, absent=tuple(dict.fromkeys([*still_away, *map(str, listed(absent))])))


def with_calibrator(day: Day, calibrator: object) -> Day:
    if calibrator is None:
        return day
    if not isinstance(calibrator, Calibrator):
        raise InputError(
            f"{parameter('calibrator')}: a replan has no history to fit on. Pass the `calibrator` "
            "of a result of `plan` or `calibrate`."
        )
    calibrator.check_suits(day.scenario)
    return replace(day, calibration=calibrator)


def origins(earlier: SavedRun) -> dict[str, str]:
    """Every run that this one stems from. As inputs, none of them can be saved over."""
    before = {f"plan {number}": each for number, each in enumerate(earlier.lineage[:-1], start=1)}
    carried = {"carry": earlier.carried_from} if earlier.carried_from else {}
    return {"run": earlier.digest, **before, **carried}


def with_new_cases(earlier: SavedRun, day: Day, rows: Cases) -> Day:
    cases = day.cases
    require_own_ids(parameter("cases"), cases, rows)
    arrivals = Arrivals.after(earlier, cases, rows, day.scenario, same_day=True)
    day = replace(
        _joined(day, arrivals.unseen), seen=arrivals.seen_without(cases.ids, cases.ids[:0])
    )
    kept = Sorted(cases, {}, np.zeros(len(cases), dtype=bool))
    intake = Intake.of(day.cases, [kept, arrivals.sorted(day.date)])
    return day.after(intake).warning(*rows.warnings, *arrivals.warnings())


def _joined(day: Day, arrivals: Cases) -> Day:
    if not len(arrivals):
        return day
    cases, today = day.cases, day.date
    if arrivals.dates is not None:
        today = today or latest_day(arrivals, day.scenario)
        if today < (latest := arrivals.dates.max().item()):
            raise InputError(
                f"{arrivals.locate(int(arrivals.dates.argmax()))} is dated {latest}, after the "
                f"{today} of this run. Start a new day with `plan`, and carry this run into it."
            )
    if today is not None:
        column = day.scenario.columns.date
        cases, arrivals = cases.dated(today, column), arrivals.dated(today, column)
    joined = in_one_currency(with_arrivals(cases, arrivals), day.scenario)
    return replace(day, date=today, cases=joined)

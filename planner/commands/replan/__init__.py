"""It is noon and things changed: what now?"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np

from planner.commands import options
from planner.commands.arguments import (
    as_path,
    in_range,
    listed,
    solver_settings,
    watched,
)
from planner.commands.declaration import Option, command
from planner.commands.plan.arrivals import Arrivals
from planner.commands.plan.run_folder import load_run
from planner.commands.plan.saved import SavedRun
from planner.commands.plan.saved_run import changed_day, run_result, with_warnings
from planner.commands.replan.morning import with_leavers
from planner.commands.replan.page import replan_page
from planner.commands.replan.study import Replan
from planner.commands.replan.time_left import TimeLeft
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.roster import people_and_roles
from planner.core.sources import DoneSource, TableSource
from planner.files.case_file import load_cases
from planner.files.id_column import require_own_ids
from planner.files.joining import in_one_currency, with_arrivals
from planner.files.reported import load_done
from planner.intake.sorting import Intake, Sorted
from planner.intake.stray_dates import latest_day
from planner.replay.day import Day

Left = str | float | Mapping[str, float]


@command
def replan(
    run_dir: options.Run,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    done: Annotated[DoneSource | None, Option("The reviews that are finished.", "FILE|all")] = None,
    cases: Annotated[TableSource | None, Option("New arrivals.", "FILE")] = None,
    absent: options.Absent = None,
    left: Annotated[
        Left | Iterable[Left] | None,
        Option("How much of the day remains.", "SHARE|NAME=MINUTES", many=True),
    ] = None,
    stability: Annotated[
        float | str, Option("The loss allowed to keep reviews in place.", "SHARE")
    ] = defaults.STABILITY,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    xlsx: options.Workbook = False,
) -> Result:
    """It is noon and things changed: what now?

    Plan what a saved run leaves open. The tables are those of `plan`, and `changes`.

    `done` lists the finished reviews, or is "all" for the whole queue.
    `left` is a share of the day (0.5 or "50%"), or minutes by analyst ({"ana": 90} or "ana=90").
    """
    settings = watched(solver_settings(gap, time_limit))
    time_left, allowed_loss = _time_left(left), in_range(stability, "stability", high=1)
    earlier = load_run(as_path(run_dir, "run_dir")).data
    inputs, finished = _origins(earlier), None
    day = changed_day(earlier.day, scenario, overrides)
    if done is not None or len(earlier.evaluation.problem.done.cases):
        everyone = with_leavers(day.scenario, earlier.day.scenario, earlier.day.roster.shifts)
        day = changed_day(day, everyone, None)
    still_away = [name for name in day.absent if name in people_and_roles(day.scenario)]
    day = replace(day, absent=tuple(dict.fromkeys([*still_away, *map(str, listed(absent))])))
    if cases is not None:
        arrivals, inputs["cases"] = load_cases(cases, day.scenario)
        day = _with_arrivals(earlier, day, arrivals)
    if done is not None:
        finished, inputs["done"] = load_done(done, day.scenario, earlier, day)
    study = Replan(earlier, day, finished, time_left, allowed_loss)
    run = study.run(settings)
    findings = stamped(with_warnings(study.findings(run), day), "replan", run.day.scenario, inputs)
    return run_result(run, findings, replan_page, xlsx, earlier.handed_over)


def _origins(earlier: SavedRun) -> dict[str, str]:
    """Every run that this one stems from. As inputs, none of them can be saved over."""
    before = {f"plan {number}": each for number, each in enumerate(earlier.lineage[:-1], start=1)}
    carried = {"carry": earlier.carried_from} if earlier.carried_from else {}
    return {"run": earlier.digest, **before, **carried}


def _with_arrivals(earlier: SavedRun, day: Day, rows: Cases) -> Day:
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
                f"{today} of this run. Start a new day with `planner plan --carry`."
            )
    if today is not None:
        column = day.scenario.columns.date
        cases, arrivals = cases.dated(today, column), arrivals.dated(today, column)
    joined = in_one_currency(with_arrivals(cases, arrivals), day.scenario)
    return replace(day, date=today, cases=joined)


def _time_left(left: Left | Iterable[Left] | None) -> TimeLeft:
    share = None
    minutes: dict[str, float] = {}
    for part in listed(left):
        if isinstance(part, str) and "=" in part:
            name, _, amount = part.rpartition("=")
            minutes[name.strip()] = _minutes(amount)
        elif isinstance(part, Mapping):
            minutes |= {str(name): _minutes(amount) for name, amount in part.items()}
        else:
            share = in_range(part, f"{parameter('left')} (as in 50%, or NAME=MINUTES)", high=1)
    return TimeLeft(share, minutes)


def _minutes(amount: float | str) -> float:
    if "%" in str(amount):
        raise InputError(
            f"{parameter('left')}: {amount!r} is a share. After a name, give minutes, as in ana=90."
        )
    return in_range(amount, "left")

"""Run a design's sweeps, and rank what they show."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from planner.commands.plan.study import Run, plan_day
from planner.commands.sensitivity import break_evens
from planner.commands.sensitivity.design import Design, Dial, Grid, one_by_one, points
from planner.commands.sensitivity.plans import CHUNK, Replanner
from planner.commands.sensitivity.surface import Surface
from planner.core.cases import Cases, History
from planner.core.findings import Findings
from planner.core.parallel import Workers
from planner.core.progress import timed
from planner.core.scenario.causal import causal_assumptions
from planner.core.summary import Summary
from planner.replay.day import Day
from planner.solver.model import Settings

Columns = dict[str, list[Any]]
"""A grid's outcomes, each with a value for every point."""


def sensitivity(
    design: Design,
    cases: Cases,
    day: Day | None,
    history: History | None,
    settings: Settings,
    workers: Workers,
) -> Findings:
    """Plans need the probabilities of a `day`, and thresholds the labels of a `history`."""
    outcomes: dict[Grid, Columns] = {grid: {} for grid in (*design.runs, *design.lines)}
    summary: Summary = {"plans_skipped": day is None, "as_written": {}, "seconds": {}}
    crossings: list[Summary] = []
    if day is not None:
        with timed(summary["seconds"], "solve"):
            today = plan_day(day, settings)
            _replan(outcomes, Replanner(day, cases, today.optimum, settings), workers)
        summary["as_written"] |= _plan_as_written(today)
        summary |= {"rules_met": not today.evaluation.shortfall, **day.summary()}
        summary["statuses"] = dict(Counter(s for g in design.runs for s in outcomes[g]["status"]))
        queues = break_evens.Queues.of(today)
        crossings += [row for dial in design.with_effectiveness for row in queues.break_evens(dial)]
    if history is not None:
        with timed(summary["seconds"], "scan"):
            surface = Surface.of(history, design.scenario)
            for grid, columns in outcomes.items():
                columns |= surface.columns(points(grid))
        summary["as_written"] |= _threshold_as_written(surface)
        for dial in design.with_effectiveness:
            crossings += break_evens.of_thresholds(dial, surface)

    paths = [dial.path for dial in design.with_effectiveness]
    crossings.sort(key=lambda row: (paths.index(row["path"]), row["value"]))
    tornado = _tornado(design, outcomes, settings.gap)
    summary |= {
        "grid": {dial.path: list(dial.values) for dial in design.grid},
        "filled_in": dict(design.filled_in),
        "nothing_to_vary": design.nothing_to_vary,
        "tornado": tornado,
        "break_evens": crossings,
        "causal_assumptions": causal_assumptions(design.scenario),
        "runs": [run for grid in design.runs for run in _runs(grid, outcomes[grid])],
    }
    tables = {
        "runs": _runs_table(design.runs, outcomes),
        "tornado": pd.DataFrame(tornado),
        "break_evens": pd.DataFrame(crossings, columns=break_evens.COLUMNS),
    }
    return Findings(summary, tables)


def _replan(outcomes: Mapping[Grid, Columns], replanner: Replanner, workers: Workers) -> None:
    steps = {grid: list(one_by_one(points(grid))) for grid in outcomes}
    every_step = [point for own in steps.values() for point in own]
    rows = iter(workers.map(replanner.plan, every_step, CHUNK, "Point"))
    for grid, columns in outcomes.items():
        own = list(islice(rows, len(steps[grid])))
        columns |= {key: [row[key] for row in own] for key in own[0]}


def _plan_as_written(today: Run) -> Summary:
    return {
        "expected_saving": today.evaluation.expected_saving,
        "reviews": len(today.evaluation.reviewed),
        "shortfall": int(today.evaluation.shortfall),
    }


def _threshold_as_written(surface: Surface) -> Summary:
    cutoff, cost, cost_of_passing = surface.as_written
    return {
        "threshold": surface.scan.ranking.threshold(cutoff),
        "cost": cost,
        "threshold_saving": cost_of_passing - cost,
    }


def _runs(grid: Grid, columns: Columns) -> Iterable[Summary]:
    values = list(one_by_one(points(grid)))
    unplanned = [None] * len(values)
    columns = {"values": values, "expected_saving": unplanned, "reviews": unplanned, **columns}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _runs_table(grids: Sequence[Grid], outcomes: Mapping[Grid, Columns]) -> pd.DataFrame:
    """A path's cell is blank where it is left as written."""
    table = pd.concat([pd.DataFrame({**points(grid), **outcomes[grid]}) for grid in grids])
    paths = [dial.path for grid in grids for dial in grid]
    return table[[*paths, *outcomes[grids[0]]]].reset_index(drop=True)


def _tornado(design: Design, outcomes: Mapping[Grid, Columns], gap: float) -> list[Summary]:
    """Largest regret first. A queue that cannot be kept at all comes before any regret."""
    bars = [_bar(line[0], outcomes[line], gap) for line in design.lines]
    return sorted(bars, key=lambda bar: (bar["always_fits"], -(bar["regret"] or 0), -bar["swing"]))


def _bar(dial: Dial, columns: Columns, gap: float) -> Summary:
    """For today's queue where there are plans, and otherwise for today's cheapest threshold."""
    planned = "regret" in columns
    savings = columns["expected_saving" if planned else "threshold_saving"]
    regrets = columns["regret" if planned else "threshold_regret"]
    known = [
        (regret, value, saving)
        for regret, value, saving in zip(regrets, dial.values, savings, strict=True)
        if regret is not None
    ]
    regret, regret_at, _ = max(known, default=(None, None, None))
    noise = gap if planned else 0.0
    always_fits = len(known) == len(regrets)
    return {
        "path": dial.path,
        "current": dial.current,
        "low": dial.values[0],
        "high": dial.values[-1],
        "regret": regret,
        "regret_at": regret_at if regret else None,
        "always_fits": always_fits,
        "matters": not always_fits or any(lost > noise * abs(saved) for lost, _, saved in known),
        "saving_at_low": savings[0],
        "saving_at_high": savings[-1],
        "swing": max(savings) - min(savings),
    }

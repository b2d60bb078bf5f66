"""Run a design's sweeps, and rank what they show."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from planner.commands.compare.loading import StudyInputs
from planner.commands.figures import DayFacts, LiveTotals
from planner.commands.plan.study import plan_day
from planner.commands.sensitivity import break_evens
from planner.commands.sensitivity.design import (
    SweepAxis,
    SweepDesign,
    SweepGrid,
    one_by_one,
    points,
)
from planner.commands.sensitivity.plans import CHUNK, Replanner, replayed
from planner.commands.sensitivity.result import (
    AsWritten,
    BreakEven,
    LiveAtPoint,
    PlanAsWritten,
    PlanAtPoint,
    SensitivityResult,
    SweepPoint,
    ThresholdAsWritten,
    ThresholdAtPoint,
    TornadoBar,
)
from planner.commands.sensitivity.surface import ThresholdSweep
from planner.core.parallel import Workers
from planner.core.progress import Seconds, timed
from planner.core.scenario.causal import causal_assumptions
from planner.replay.mistaken import LiveUnder
from planner.solver.model import Settings

AtPoint = PlanAtPoint | LiveAtPoint
Steps = Sequence[Mapping[str, float]]


def sweep(
    design: SweepDesign, inputs: StudyInputs, settings: Settings, workers: Workers
) -> SensitivityResult:
    """Plans need the probabilities of a day, and thresholds the labels of a history."""
    day, axes = inputs.day, design.with_effectiveness
    steps = {grid: list(one_by_one(points(grid))) for grid in (*design.runs, *design.lines)}
    plans: dict[SweepGrid, list[AtPoint]] = {}
    thresholds: dict[SweepGrid, list[ThresholdAtPoint]] = {}
    crossings: list[BreakEven] = []
    seconds: Seconds = {}
    queue = cheapest = None
    if day is not None and day.scenario.deadline:
        with timed(seconds, "solve"):
            plans = _at_each(steps, partial(replayed, day), workers)
            live = LiveTotals.of_replay(LiveUnder(day).worked)
        queue = PlanAsWritten(live.expected_saving, live.reviews, live.shortfall)
    elif day is not None:
        with timed(seconds, "solve"):
            today = plan_day(day, settings)
            replanner = Replanner(day, inputs.cases, today.optimum, settings)
            plans = _at_each(steps, replanner.plan, workers)
        made, queues = today.evaluation, break_evens.TodaysQueues.of(today)
        queue = PlanAsWritten(made.expected_saving, len(made.reviewed), int(made.shortfall))
        crossings += [found for axis in axes for found in queues.break_evens(axis)]
    if inputs.history is not None:
        with timed(seconds, "scan"):
            surface = ThresholdSweep.of(inputs.history, design.scenario)
            columns = {grid: surface.columns(points(grid)) for grid in steps}
        thresholds = {grid: list(map(ThresholdAtPoint, *own)) for grid, own in columns.items()}
        cutoff, cost, of_passing = surface.as_written
        cheapest = ThresholdAsWritten(
            surface.scan.ranking.threshold(cutoff), cost, of_passing - cost
        )
        crossings += [found for axis in axes for found in break_evens.of_thresholds(axis, surface)]

    swept = {g: list(_points(steps[g], plans.get(g), thresholds.get(g))) for g in steps}
    listed = [point for grid in design.runs for point in swept[grid]]
    bars = [_bar(line[0], swept[line], settings.gap) for line in design.lines]
    paths = [axis.path for axis in axes]
    return SensitivityResult(
        scenario=design.scenario,
        as_written=AsWritten(queue, cheapest),
        # A queue that cannot be kept at all comes before any regret.
        bars=sorted(
            bars, key=lambda bar: (bar.always_fits, not bar.matters, -(bar.regret or 0), -bar.swing)
        ),
        crossings=sorted(crossings, key=lambda found: (paths.index(found.path), found.value)),
        points=listed,
        grid={axis.path: axis.values for axis in design.grid},
        filled_in=design.filled_in,
        nothing_to_vary=design.nothing_to_vary,
        causal_assumptions=causal_assumptions(design.scenario),
        plans_skipped=day is None,
        day=DayFacts.of(day) if day else None,
        rules_met=not queue.shortfall if queue else None,
        statuses=dict(Counter(of.plan.status for of in listed if isinstance(of.plan, PlanAtPoint)))
        or None,
        seconds=seconds,
    )


def _at_each(
    steps: Mapping[SweepGrid, Steps], decide: Callable[[Steps], Iterator[AtPoint]], workers: Workers
) -> dict[SweepGrid, list[AtPoint]]:
    every_step = [point for own in steps.values() for point in own]
    plans = iter(workers.map(decide, every_step, CHUNK, "Point"))
    return {grid: list(islice(plans, len(own))) for grid, own in steps.items()}


def _points(
    steps: Steps,
    plans: Sequence[AtPoint] | None,
    thresholds: Sequence[ThresholdAtPoint] | None,
) -> Iterator[SweepPoint]:
    for place, values in enumerate(steps):
        plan = plans[place] if plans else None
        saving, reviews = (plan.expected_saving, plan.reviews) if plan else (None, None)
        yield SweepPoint(values, saving, reviews, plan, thresholds[place] if thresholds else None)


def _bar(axis: SweepAxis, line: Sequence[SweepPoint], gap: float) -> TornadoBar:
    savings, regrets = zip(*map(_saving_and_regret, line), strict=True)
    known = [each for each in zip(regrets, axis.values, strict=True) if each[0] is not None]
    regret, regret_at = max(known, default=(None, None))
    always_fits = len(known) == len(line)
    clear = [
        (value, lost)
        for value, lost, at in zip(axis.values, regrets, line, strict=True)
        if lost is not None and lost > _noise(at, gap)
    ]
    nearest: tuple[float | None, float | None] = None, None
    if clear and (today := axis.current) is not None:
        nearest = min(clear, key=lambda each: (abs(each[0] - today), -each[1]))
    return TornadoBar(
        path=axis.path,
        current=axis.current,
        low=axis.values[0],
        high=axis.values[-1],
        regret=regret,
        regret_at=regret_at if regret else None,
        always_fits=always_fits,
        matters=not always_fits or bool(clear),
        matters_from=nearest[0],
        regret_from=nearest[1],
        saving_at_low=savings[0],
        saving_at_high=savings[-1],
        swing=max(savings) - min(savings),
    )


def _noise(point: SweepPoint, gap: float) -> float:
    """The regret that is too small to tell from none."""
    if (plan := point.plan) is None:
        return 0.0
    by_chance = plan.regret_margin if isinstance(plan, LiveAtPoint) else 0.0
    return max(gap * abs(plan.expected_saving), by_chance)


def _saving_and_regret(point: SweepPoint) -> tuple[float, float | None]:
    if point.plan:
        return point.plan.expected_saving, point.plan.regret
    assert point.cheapest is not None
    return point.cheapest.threshold_saving, point.cheapest.threshold_regret

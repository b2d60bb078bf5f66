"""Are `calibrate`'s verdicts and intervals true, in simulated worlds whose truth is known?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import LABELLINGS, RARE, World
from planner.commands.calibrate.result import CalibrateResult

FIRST_SEED = 10_000
_SEEDS = 40
_INTERVALS = "totals", "reliability", "drift"


def _worlds() -> Iterator[tuple[str, World]]:
    for name, labelling in LABELLINGS.items():
        if name != "chargebacks_only":  # It gives nothing to learn from until cases mature.
            yield name, World(labelling)
    yield "all, Pareto amounts", World(amounts="pareto")
    yield "all, few positives", World(log_odds=RARE)
    yield "all, bursts", World(bursts=True)
    for name in ("all", "chargebacks_only"):
        yield f"{name}, late", World(LABELLINGS[name], delay=10)
    hard = World(amounts="pareto", bursts=True, delay=10)
    for name in ("reviewed_half_chargebacks", "audit_5"):
        yield f"{name}, late, Pareto, bursts", replace(hard, labelling=LABELLINGS[name])


WORLDS = dict(_worlds())


def tally(world: World, seeds: range) -> Counter[str]:
    """Verdicts on the true probability and on twice that, and intervals that hold the truth."""
    counts: Counter[str] = Counter()
    for seed in seeds:
        history = world.draw(seed).history
        doubled = history.assign(score=(2 * history.score).clip(upper=1))
        try:
            true, inflated = (planner.calibrate(h, world.scenario) for h in (history, doubled))
        except planner.InputError:
            counts["stops"] += 1
            continue
        counts.update([f"true: {true.verdict}", f"doubled: {inflated.verdict}"])
        for kind, holds in zip(_INTERVALS, _coverage(true), strict=True):
            counts.update({kind: len(holds), f"{kind} covered": sum(holds)})
    return counts


def _coverage(result: CalibrateResult) -> Iterator[list[bool]]:
    """The score is the true probability, so its own forecasts are the truth."""
    totals = [total.before for c in result.checks.values() for total in (c.positives, c.stake)]
    if result.top_of_queue:
        totals.append(result.top_of_queue.total)
    yield [t.low <= 0 <= t.high for t in totals if t and t.low is not None and t.high is not None]
    for rates in result.reliability, result.drift:
        assert isinstance(rates, pd.DataFrame)
        yield np.asarray(rates.before.between(rates.low, rates.high)).tolist()


def table(bench: Bench) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + (bench.seeds or _SEEDS))
    verdicts = [
        "true: needs_calibration",
        "doubled: calibrated",
        "true: calibrated",
        "doubled: needs_calibration",
        "stops",
    ]
    title = f"`calibrate`: verdicts in {len(seeds)} histories, and the coverage of its intervals"
    print_header(title, "labels", *verdicts, *_INTERVALS)
    for name in bench.chosen(WORLDS):
        counts = tally(WORLDS[name], seeds)
        covered = (f"{counts[f'{kind} covered'] / (counts[kind] or 1):.0%}" for kind in _INTERVALS)
        print_row(f"`{name}`", *(counts[verdict] for verdict in verdicts), *covered)

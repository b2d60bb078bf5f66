"""Does a plan that learns from each kind of history forecast its saving well, or stop?"""

from dataclasses import replace

import numpy as np

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import LABELLINGS, RARE, REVIEW_COST, World

FACTOR = 1.5
_SEEDS = 20
_ONE_DAY = np.timedelta64(1, "D")
_WORLDS = {
    "plain": World(),
    "Pareto": World(amounts="pareto"),
    "bursts": World(bursts=True),
    "delays": World(delay=20),
    "few positives": World(log_odds=RARE),
}


def forecast_and_truth(world: World, seed: int) -> tuple[float, float] | None:
    """The next day's forecast, and what its queue saves on the true chances. None if it stops."""
    history = world.draw(seed).history
    today = replace(world, days=1).draw(seed + 1_000_000).truth[["case_id", "score", "amount"]]
    today = today.assign(case_id="new-" + today.case_id, date=history.date.max() + _ONE_DAY)
    try:
        plan = planner.plan(today, world.scenario, history=history)
    except planner.InputError:
        return None
    queued = today[today.case_id.isin(plan.queue["case_id"])]
    truth = (queued.score * queued.amount - REVIEW_COST).sum()
    return plan.summary["expected_saving"], float(truth)


def run(bench: Bench) -> None:
    seeds = range(bench.seeds or _SEEDS)
    title = f"Forecast over truth: the median, and how many of {len(seeds)} are off by {FACTOR}"
    print_header(title, "labels", *_WORLDS)
    for name in bench.chosen(LABELLINGS):
        worlds = (replace(world, labelling=LABELLINGS[name]) for world in _WORLDS.values())
        print_row(f"`{name}`", *(_cell(world, seeds) for world in worlds))


def _cell(world: World, seeds: range) -> str:
    planned = [pair for seed in seeds if (pair := forecast_and_truth(world, seed))]
    if not planned:
        return "stops"
    forecast, truth = np.array(planned).T
    ratio = np.divide(forecast, truth, out=np.where(forecast > 0, np.inf, 1.0), where=truth > 0)
    counts = {
        "high": np.count_nonzero(ratio > FACTOR),
        "low": np.count_nonzero(ratio < 1 / FACTOR),
        "stop": len(seeds) - len(planned),
    }
    return ", ".join([f"{np.median(ratio):.2f}", *(f"{n} {k}" for k, n in counts.items() if n)])

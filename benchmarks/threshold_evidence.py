"""Do the intervals of `thresholds` hold, in simulated worlds whose truth is known?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import LABELLINGS, RARE, REVIEW_COST, World

FIRST_SEED = 10_000
_MEAN_AMOUNT = {"lognormal": np.exp(4 + 1.3**2 / 2), "pareto": 120.0}
_NORMAL = ndtri((np.arange(100_000) + 0.5) / 100_000)
_FIGURES = ("recall", "precision", "alerts", "caught", "cost", "saving", "band")

_USUAL = World(days=15)
_HARD = replace(_USUAL, amounts="pareto", bursts=True)
WORLDS = {
    "all": _USUAL,
    "all, Pareto amounts": replace(_USUAL, amounts="pareto"),
    "all, few positives": replace(_USUAL, log_odds=RARE),
    "all, bursts": replace(_USUAL, bursts=True),
    "all, few positives, Pareto, bursts": replace(_HARD, log_odds=RARE),
    "all, late": replace(_USUAL, delay=5),
    **{
        name: replace(_USUAL, labelling=LABELLINGS[name])
        for name in ("audit_1", "audit_5", "audit_half_finished", "reviewed_half_chargebacks")
    },
    "audit_5, Pareto, bursts": replace(_HARD, labelling=LABELLINGS["audit_5"]),
}


def _claims(world: World, seed: int) -> Iterator[tuple[str, str, float, float, float]]:
    """Each interval's cut-off, figure and ends, and the truth for an endless file."""
    score, amount = expit(world.log_odds + 1.8 * _NORMAL), _MEAN_AMOUNT[world.amounts]
    volume, history = world.cases_a_day, world.draw(seed).history
    result = planner.thresholds(history, world.scenario, at=[0.02, 0.2], volume=volume)
    for name, row in {"low": result.at[0], "high": result.at[1], "best": result.best}.items():
        if row is None or not row.flagged or row.a_day is None:
            continue
        flagged = score >= row.threshold
        alerts, caught = volume * flagged.mean(), volume * (flagged * score).mean()
        saving, positives = caught * amount - REVIEW_COST * alerts, volume * score.mean()
        truth = {"alerts": alerts, "caught": caught, "saving": saving}
        truth["cost"] = positives * amount - saving
        for figure, (_, low, high) in row.a_day.by_name.items():
            yield name, figure, low, high, truth[figure]
        yield name, "recall", row.recall_low or 0, row.recall_high or 1, caught / positives
        yield name, "precision", row.precision_low or 0, row.precision_high or 1, caught / alerts
    if result.band and result.scan is not None:
        inside = result.scan.query("plausible").flagged
        cheapest = np.count_nonzero(history.score >= REVIEW_COST / amount)
        yield "best", "band", inside.min(), inside.max(), float(cheapest)


def measured(world: World, runs: int) -> pd.DataFrame:
    """By cut-off and figure, the share of runs `covered`, and the median `width` over the truth."""
    claims = [
        each for seed in range(FIRST_SEED, FIRST_SEED + runs) for each in _claims(world, seed)
    ]
    table = pd.DataFrame(claims, columns=["cutoff", "figure", "low", "high", "truth"])
    table["covered"] = table.truth.between(table.low, table.high)
    table["width"] = (table.high - table.low) / table.truth.abs()
    return table.groupby(["cutoff", "figure"]).agg({"covered": "mean", "width": "median"})


def table(bench: Bench) -> None:
    runs = bench.seeds or 200
    title = f"thresholds: least coverage at three cut-offs, in {runs} runs"
    print_header(title, "labels", *_FIGURES, "cost's width")
    for name, world in WORLDS.items():
        found = measured(world, runs)
        least = found.covered.groupby("figure").min()
        shares = [*map(least.get, _FIGURES), found.width["low", "cost"]]
        print_row(name, *("" if share is None else f"{share:.0%}" for share in shares))

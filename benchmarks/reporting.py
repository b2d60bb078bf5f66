"""Do the ranges and verdicts of `results` hold, in simulated weeks whose truth is known?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import FIRST_DAY, RARE, REVIEW_COST, World
from planner.replay.log import Assessed

FIRST_SEED = 10_000
"""The ranges were developed on lower seeds."""
DAYS, MATURE_AFTER, THRESHOLD = 5, 6, 0.1

WORLDS = {
    "usual": World(days=DAYS),
    "few positives": World(days=DAYS, log_odds=RARE),
    "bursts": World(days=DAYS, bursts=True),
    "Pareto amounts, bursts": World(days=DAYS, amounts="pareto", bursts=True),
}


class Claim(NamedTuple):
    labels: str
    figure: str
    holds: bool


def claims(world: World, seed: int) -> Iterator[Claim]:
    """One week is planned with an audit of two cases a day, and reported in each way."""
    truth = world.draw(seed).truth.drop(columns=["reviewed", "audited"])
    scenario = world.scenario | {
        "probability": "score",
        "thresholds": [THRESHOLD],
        "audit": {"share": 0.1, "seed": seed},
    }
    runs = [planner.plan(day.drop(columns="label"), scenario) for _, day in truth.groupby("date")]
    queued = truth.case_id.isin([case for run in runs for case in run.queue["case_id"]])
    for name, arguments in _ways(truth, queued, np.random.default_rng(seed)).items():
        result = planner.results(runs, **arguments)
        yield from (Claim(name, *check) for check in _checks(result, truth))


def _ways(
    truth: pd.DataFrame, queued: pd.Series, rng: np.random.Generator
) -> dict[str, dict[str, Any]]:
    labels = truth[["case_id", "label"]]
    delay = pd.to_timedelta(rng.integers(0, MATURE_AFTER, len(truth), endpoint=True), "D")
    chargebacks = labels.assign(label_date=truth.date + delay)[truth.label == 1]
    some = labels[queued & (rng.random(len(truth)) < 0.6)]
    late = {
        "labels": chargebacks,
        "overrides": {"labels.mature_after": MATURE_AFTER},
        "as_of": str(FIRST_DAY + MATURE_AFTER + 2),
    }
    return {
        "all": {"labels": labels, "done": "all"},
        "verdicts": {"outcomes": labels[queued]},
        "some verdicts, late chargebacks": {"outcomes": some, "done": "all", **late},
        "part of the queue worked": {"outcomes": some, **late},
    }


def _checks(result: Any, truth: pd.DataFrame) -> Iterator[tuple[str, bool]]:
    parts = {"week": [result.fair_sample], "day": [row.savings for row in result.by_day]}
    for figure, savings in parts.items():
        yield from (
            (figure, s.within_range) for s in savings if s.known and s.forecast_low is not None
        )
    covered = result.log.events(Assessed)
    positives = truth.label.to_numpy()[covered.case[covered.audit_chance > 0]].sum()
    yield "audit", result.audit.low <= positives <= result.audit.high
    for name, versus in result.versus.items():
        ours, theirs = (
            truth.iloc[log.actions.case] for log in (result.log, result.baselines[name])
        )
        expected, realised = (
            (ours[by] * ours.amount - REVIEW_COST).sum()
            - (theirs[by] * theirs.amount - REVIEW_COST).sum()
            for by in ("score", "label")
        )
        yield "lead", versus.expected.low - 1e-6 <= expected <= versus.expected.high + 1e-6
        verdicts = (versus.expected.verdict, expected), (versus.verdict, realised)
        yield "verdict", all(said != ("worse" if lead > 0 else "better") for said, lead in verdicts)


def measured(world: World, runs: int) -> pd.DataFrame:
    """The share of claims that held, by way of labelling and figure."""
    found = pd.DataFrame(claim for run in range(runs) for claim in claims(world, FIRST_SEED + run))
    return found.groupby(["labels", "figure"], sort=False).holds.mean().unstack(sort=False)


def table(bench: Bench) -> None:
    runs = bench.seeds or 100
    figures = ["week", "day", "audit", "lead"]
    covered = (f"{figure} covered" for figure in figures)
    print_header(f"results: {runs} weeks", "world", "labels", *covered, "false verdicts")
    for name in bench.chosen(WORLDS):
        for labels, held in measured(WORLDS[name], runs).iterrows():
            shares = *held[figures], 1 - held["verdict"]
            print_row(name, labels, *(f"{share:.0%}" for share in shares))

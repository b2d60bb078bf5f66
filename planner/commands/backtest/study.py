"""The backtest from end to end: learn, decide, and only then look at the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from planner.calibration import HistoryWindow
from planner.commands.backtest import tables
from planner.commands.backtest.acts import Acts, Workday
from planner.commands.backtest.groups import group_rates
from planner.commands.backtest.hindsight import best_walk, hindsight
from planner.commands.backtest.learning import learn
from planner.commands.backtest.outcomes import Outcomes
from planner.commands.backtest.pairing import Pairing
from planner.commands.backtest.replay import HINDSIGHT, OPTIMAL, TUNED, Morning, Replay
from planner.core.cases import Column, History
from planner.core.errors import InputError
from planner.core.findings import Findings, Summary
from planner.core.parallel import Workers
from planner.core.scenario import Scenario
from planner.core.scenario.causal import causal_assumptions
from planner.core.stopwatch import Seconds, timed
from planner.policies.simple import thresholds_in_use
from planner.replay.holdout import Holdout
from planner.solver.model import Settings


@dataclass(frozen=True)
class Trial:
    """How a history is walked through."""

    holdout: Holdout
    window: HistoryWindow
    refit: int | None = None
    """Learn again every so many days."""
    by: Column | None = None


def backtest(
    history: History, scenario: Scenario, trial: Trial, settings: Settings, workers: Workers
) -> Findings:
    holdout, cases = trial.holdout, history.cases
    pairing = Pairing(cases, Outcomes.of(history), holdout)
    tested = pairing.outcomes.at(holdout.test_cases)
    if not tested.weight.any():
        raise InputError(
            f"{cases.source} has no labels among the cases to test on. Fill in the column "
            f"{scenario.columns.label!r}, or choose an earlier --from."
        )
    # Settled once, or the default threshold would come and go with each day's range of scores.
    thresholds = tuple(thresholds_in_use(scenario, cases.score).values())
    replay = Replay(
        cases, scenario.model_copy(update={"thresholds": thresholds}), holdout, settings
    )
    seconds: Seconds = {}
    with timed(seconds, "fit"):
        mornings, fits = learn(replay, history, trial.window, trial.refit, workers)
    with timed(seconds, "solve"):
        workdays = _workdays(replay, mornings, history, workers)
    if HINDSIGHT in workdays and scenario.backlog:
        workdays[HINDSIGHT] = best_walk(pairing, workdays[HINDSIGHT], *workdays.values())
    acts = {name: Acts.joined(day.acts for day in made) for name, made in workdays.items()}
    policies = _policies(pairing, workdays, acts)
    versus = {
        name: pairing.versus(acts[OPTIMAL], made) for name, made in acts.items() if name != OPTIMAL
    }
    summary = {
        **holdout.summary(),
        "policies": policies,
        "versus": versus,
        "forecast": pairing.against_forecast(acts[OPTIMAL]),
        "test_positives": int(np.count_nonzero(tested.weight * tested.positive)),
        "unknown_labels": int(tested.unknown.sum()),
        "weighted": history.weights is not None,
        "probabilities": "calibration" if scenario.probability is None else "scenario",
        "label_delay": trial.window.label_delay,
        "refit": trial.refit,
        "fits": fits,
        "causal_assumptions": causal_assumptions(scenario),
        "by": trial.by and trial.by.name,
        "seconds": seconds,
    }
    found = {
        "policies": pd.DataFrame([{"policy": name, **row} for name, row in policies.items()]),
        "days": tables.daily(pairing, workdays),
        "decisions": tables.decisions(pairing, scenario, acts),
    }
    if trial.by:
        found["groups"] = group_rates(pairing, trial.by, acts)
    return Findings(summary, found)


def _workdays(
    replay: Replay, mornings: Sequence[Morning], history: History, workers: Workers
) -> dict[str, list[Workday]]:
    days = workers.map(replay.workdays, mornings, replay.chunk_size, "Day")
    workdays = {name: [day[name] for day in days] for name in days[0]}
    if history.weights is None:
        steps = [(morning, [*day.values()]) for morning, day in zip(mornings, days, strict=True)]
        work = partial(hindsight, replay, history.labels)
        workdays[HINDSIGHT] = workers.map(work, steps, replay.chunk_size, "Hindsight on day")
    return workdays


def _policies(
    pairing: Pairing, workdays: Mapping[str, Sequence[Workday]], acts: Mapping[str, Acts]
) -> dict[str, Summary]:
    figures = {name: pairing.record(made).summary() for name, made in acts.items()}
    positive, weight, _ = pairing.outcomes.at(pairing.holdout.test_cases)
    positives = float((weight * positive).sum())
    start = figures[TUNED]["realised_saving"]
    room = figures[HINDSIGHT]["realised_saving"] - start if HINDSIGHT in figures else 0.0
    for name, days in workdays.items():
        gained = figures[name]["realised_saving"] - start
        figures[name] |= {
            "positives_missed": max(0.0, positives - figures[name]["positives_caught"]),
            "overflow": sum(day.overflow for day in days),
            "shortfall": int(sum(day.shortfall for day in days)),
            "left_open": len(days[-1].carried),
            "largest_gap": max((day.gap for day in days if day.gap is not None), default=None),
            "share_of_hindsight": gained / room if room > 0 else None,
        }
    return figures

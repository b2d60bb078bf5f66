"""From a rehearsal on a history, to the length, cost and schedule of an experiment."""

import datetime
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.commands.experiment.result import UNDONE, ArmsForecast, ExperimentResult
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.randomisation import WEEK, Rota
from planner.core.scenario import WEEKDAYS, Scenario
from planner.core.scenario.experiment import Experiment
from planner.policies.choice import LIVE, OPTIMAL
from planner.policies.simple import thresholds_in_use
from planner.replay.experiment.rehearsal import Rehearsal
from planner.replay.log import Action

_LONGEST_PROPOSED = 52 * WEEK


def default_experiment(scenario: Scenario, cases: Cases) -> Experiment:
    for threshold in thresholds_in_use(scenario, cases.score):
        return Experiment(arms=(LIVE if scenario.deadline else OPTIMAL, threshold))
    raise InputError(
        "There is no threshold to test the plan against. Set `thresholds`, or name two policies "
        "in experiment.arms."
    )


def sized(rehearsal: Rehearsal) -> ExperimentResult:
    design, learner = rehearsal.design, rehearsal.learner
    check_direction(learner.history, learner.scenario)
    for_holdout = rehearsal.holdout_days() if design.holdout else None
    needed = rehearsal.days_needed(rehearsal.power) if design.arms else for_holdout
    start = design.start or rehearsal.dates[-1] + datetime.timedelta(days=1)
    days = design.days or min(needed or _LONGEST_PROPOSED, _LONGEST_PROPOSED)
    proposed = design.model_copy(update={"start": start, "days": days})
    settings = proposed.model_dump(mode="json", exclude_defaults=True).items()
    line = ", ".join(f"{key}: {json.dumps(of, ensure_ascii=False)}" for key, of in settings)
    return ExperimentResult(
        scenario=learner.scenario,
        arms=design.arms,
        holdout=design.holdout,
        days_needed=needed,
        holdout_days_needed=for_holdout,
        start=start,
        days=days,
        block_days=rehearsal.rota.block_days,
        expected_cost=rehearsal.daily_cost * days,
        daily_cost=rehearsal.daily_cost,
        scenario_line=f"experiment: {{{line}}}",
        forecast=_forecast(rehearsal, needed, days) if design.arms else None,
        split=learner.holdout.split,
        schedule=_table(replace(rehearsal.rota, experiment=proposed), start, days),
    )


def _forecast(rehearsal: Rehearsal, needed: int | None, days: int) -> ArmsForecast:
    lead, power, comparison = rehearsal.lead, rehearsal.power, rehearsal.comparison
    plain, on_outcomes = replace(comparison, replays=[Action(), Action()]), needed
    if comparison.labelled_anyway.any():
        unlabelled = replace(comparison, label=np.full(len(comparison.label), np.nan))
        on_outcomes = rehearsal.days_needed(replace(power, comparison=unlabelled))
    more = math.inf if lead.more_days is None else lead.more_days / rehearsal.working_share
    return ArmsForecast(
        daily_gain=rehearsal.gain,
        power=rehearsal.chance_in(days),
        plain_days_needed=rehearsal.days_needed(replace(power, comparison=plain)),
        days_needed_on_outcomes=on_outcomes,
        days_needed_if_undone=rehearsal.days_needed(replace(power, undone=UNDONE)),
        replay=lead,
        replay_is_sooner=lead.interval.verdict != "not_proven" or more < (needed or math.inf),
    )


def _table(rota: Rota, start: datetime.date, days: int) -> pd.DataFrame:
    rows, arms = [], rota.experiment.arms
    for date in (start + datetime.timedelta(days=offset) for offset in range(days)):
        slot = rota.slot(date)
        place = (
            (arms[slot.arm], slot.block + 1, slot.counts) if arms and slot else (None, None, True)
        )
        rows.append((date.isoformat(), WEEKDAYS[date.weekday()], *place))
    return pd.DataFrame(rows, columns=["date", "weekday", "arm", "block", "counts"])

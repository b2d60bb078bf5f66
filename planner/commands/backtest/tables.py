"""The backtest day by day, case by case, and group by group."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Column, History
from planner.replay.intervals import weighted_share
from planner.replay.log import Action, Arrived, Events, Expired, Times, shown
from planner.replay.replay import Trace
from planner.replay.scoring import Outcomes, Scorer


def days(scorer: Scorer, traces: Mapping[str, Trace]) -> pd.DataFrame:
    """A row for each policy and day that was worked."""
    frames = []
    for policy, trace in traces.items():
        log, times = trace.log, trace.times
        each_day = np.split(np.arange(len(log.actions)), log.actions.time.searchsorted(times[1:]))
        scores = pd.DataFrame(vars(scorer.scored(log.actions.where(of)).score()) for of in each_day)
        expired = log.events(Expired)
        columns = {
            "policy": policy,
            "date": shown(times),
            "cases": _count_at(times, log.events(Arrived)),
            **scores,
            "overflow": _count_at(times, expired.where(expired.wanted)),
            "left_open": trace.left_open,
            "cumulative_saving": scores["realised_saving"].cumsum(),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _count_at(times: Times, events: Events) -> Ints:
    return np.diff(events.time.searchsorted(times, side="right"), prepend=0)


def decisions(id_column: str, traces: Mapping[str, Trace]) -> pd.DataFrame:
    """Every policy's reviews and blocks, without their labels. Other cases were passed."""
    logs = [trace.log for trace in traces.values()]
    every = Action.joined([log.actions for log in logs])
    table = pd.DataFrame(
        {
            "policy": pd.Index(traces).repeat([len(log.actions) for log in logs]),
            "date": shown(every.time),
            "action": pd.Index(["block", "review"])[every.is_review.astype(np.intp)],
            # A block's analyst is -1, which picks the blank at the end.
            "analyst": pd.Index([*logs[0].analysts, ""])[every.analyst],
            "probability": every.probability,
            "saving_if_positive": every.if_positive,
            "saving_if_negative": every.if_negative,
        }
    )
    table.insert(2, id_column, logs[0].ids[every.case], allow_duplicates=True)
    return table


def groups(
    history: History, tested: Ints, by: Column, actions: Mapping[str, Action]
) -> pd.DataFrame:
    """A row for each policy and group. An error is a negative acted on, or a positive passed."""
    keys = cast(pd.Categorical, history.cases.columns[by])[tested].remove_unused_categories()
    group: Ints = keys.codes.astype(np.intp)
    positive, weight, unknown = Outcomes.of(history).at(tested)

    def count(cases: Bools) -> Ints:
        return np.bincount(group, cases).astype(np.intp)

    def rate(name: str, happened: Bools, among: Floats) -> dict[str, Floats]:
        share, low, high = weighted_share(group, happened, among)
        return {name: share, f"{name}_low": low, f"{name}_high": high}

    positives, negatives = weight * positive, weight * (1 - positive)
    counts = {
        "group": keys.categories,
        "cases": np.bincount(group),
        "positives": count(positives > 0),
        "negatives": count(negatives > 0),
        "unknown": count(unknown),
    }
    frames = []
    for policy, made in actions.items():
        acted = np.isin(tested, made.case)
        reviewed = np.isin(tested, made.case[made.is_review])
        columns = {
            "reviews": count(reviewed),
            "blocks": count(acted & ~reviewed),
            "false_positives": count(acted & (negatives > 0)),
            "false_negatives": count(~acted & (positives > 0)),
            **rate("review_rate", reviewed, np.ones(len(tested))),
            **rate("false_positive_rate", acted, negatives),
            **rate("false_negative_rate", ~acted, positives),
        }
        frames.append(pd.DataFrame({"policy": policy, **counts, **columns}))
    return pd.concat(frames, ignore_index=True)

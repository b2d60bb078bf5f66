"""The backtest day by day, case by case, and group by group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Cases, Column
from planner.core.classes import saving_columns
from planner.core.times import DAY, as_times, in_zone
from planner.replay.clock import Worked
from planner.replay.holdout import Holdout
from planner.replay.intervals import design_effect_of_shares, weighted_share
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


def decisions(id_column: str, traces: Mapping[str, Trace], classes: Sequence[str]) -> pd.DataFrame:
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
            **saving_columns(classes, every.if_positive, every.by_class),
        }
    )
    table.insert(2, id_column, logs[0].ids[every.case], allow_duplicates=True)
    return table


def timed_decisions(id_column: str, worked: Mapping[str, Worked]) -> pd.DataFrame:
    """Every policy's reviews, blocks and expiries, in order of arrival. Other cases were passed."""
    frames = []
    for policy, each in worked.items():
        stream, reviews = each.stream, each.reviews
        at, zone = np.flatnonzero(each.held | stream.blocks), stream.scenario.timezone
        done, analyst = at.searchsorted(reviews.arrival), np.full(len(at), -1)
        start, end = np.full((2, len(at)), np.datetime64("NaT", "s"))
        analyst[done], start[done], end[done] = (
            reviews.analyst,
            as_times(reviews.start),
            as_times(reviews.end),
        )
        columns = {
            "policy": policy,
            "date": as_times(stream.day[at] * DAY),
            "action": pd.Index(["block", "review", "expired"])[
                1 * each.held[at] + each.expired[at]
            ],
            "analyst": pd.Index([*stream.timetable.names, ""])[analyst],
            "probability": stream.terms.probability[stream.case[at]],
            "saving_if_positive": each.payoffs.if_positive[at],
            "saving_if_negative": each.payoffs.if_negative[at],
            **saving_columns(
                stream.scenario.class_names, each.payoffs.if_positive[at], each.by_class[at]
            ),
            "arrived": in_zone(as_times(stream.time[at]), zone),
            "start": in_zone(start, zone),
            "end": in_zone(end, zone),
            "due": in_zone(as_times(stream.due[at]), zone),
        }
        frames.append(pd.DataFrame(columns))
        ids = stream.terms.cases.ids[stream.case[at]]
        frames[-1].insert(2, id_column, ids, allow_duplicates=True)
    return pd.concat(frames, ignore_index=True)


def groups(
    cases: Cases, holdout: Holdout, outcomes: Outcomes, by: Column, actions: Mapping[str, Action]
) -> pd.DataFrame:
    """A row for each policy and group. An error is a negative acted on, or a positive passed."""
    tested = holdout.test_cases
    keys = cast(pd.Categorical, cases.columns[by])[tested].remove_unused_categories()
    day = np.zeros(len(tested), np.intp)
    if cases.dates is not None:
        day = np.unique(cases.dates[tested], return_inverse=True)[1]
    of = _Groups(keys.codes.astype(np.intp), day, outcomes.at(tested))
    positive, negative = of.outcomes.label == 1, of.outcomes.label == 0
    counts = {
        "group": keys.categories,
        "cases": np.bincount(of.group),
        "positives": of.count(positive),
        "negatives": of.count(negative),
        "unknown": of.count(of.outcomes.unknown),
    }
    frames = []
    for policy, made in actions.items():
        acted = np.isin(tested, made.case[~made.is_expiry])
        reviewed = np.isin(tested, made.case[made.is_review])
        columns: dict[str, Ints | Floats] = {
            "reviews": of.count(reviewed),
            "blocks": of.count(acted & ~reviewed),
            "false_positives": of.count(acted & negative),
            "false_negatives": of.count(~acted & positive),
        }
        rates = {
            "review_rate": of.share(reviewed),
            "false_positive_rate": of.rate(acted, among=negative),
            "false_negative_rate": of.rate(~acted, among=positive),
        }
        for name, (share, low, high) in rates.items():
            columns |= {name: share, f"{name}_low": low, f"{name}_high": high}
        frames.append(pd.DataFrame({"policy": policy, **counts, **columns}))
    return pd.concat(frames, ignore_index=True)


@dataclass(frozen=True)
class _Groups:
    """Its arrays are (test cases,), and what its methods return is (groups,)."""

    group: Ints
    day: Ints
    outcomes: Outcomes

    def count(self, cases: Bools | Floats) -> Ints:
        return np.bincount(self.group, cases).round().astype(np.intp)

    def share(self, happened: Bools) -> tuple[Floats, Floats, Floats]:
        """Of all the cases, with its interval."""
        ones = np.ones(len(happened))
        effect = design_effect_of_shares(self.group, happened, ones, self.day)
        return weighted_share(self.group, happened, ones, effect)

    def rate(self, happened: Bools, among: Bools) -> tuple[Floats, Floats, Floats]:
        """Of the cases with one label, with an interval that holds whatever the unknown are."""
        group, outcomes = self.group, self.outcomes
        weight = outcomes.weight * among
        effect = design_effect_of_shares(group, happened, weight, self.day)
        share, low, high = weighted_share(group, happened, weight, effect)
        if outcomes.unknown.any() or outcomes.undrawn.any():
            low = weighted_share(group, happened, weight + self._doubt(~happened), effect)[1]
            high = weighted_share(group, happened, weight + self._doubt(happened), effect)[2]
        # Labels that came to light because they were positive bound a rate, but estimate none.
        is_biased = self.count((outcomes.weight > 0) & (outcomes.sample_weight == 0)) > 0
        share[is_biased & (np.bincount(group, outcomes.unknown) > 0)] = np.nan
        return share, low, high

    def _doubt(self, cases: Bools) -> Floats:
        """(test cases,) The weight that these may lack: the unknown, and a further draw a group."""
        doubt = self.outcomes.unknown * cases
        undrawn = np.flatnonzero(cases & self.outcomes.undrawn)
        undrawn = undrawn[np.argsort(-self.outcomes.weight_if_drawn[undrawn])]
        heaviest = undrawn[np.unique(self.group[undrawn], return_index=True)[1]]
        doubt[heaviest] += self.outcomes.weight_if_drawn[heaviest]
        return doubt

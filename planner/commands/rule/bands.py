"""The rule as a few steps of score and amount, for an engine that has no arithmetic."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, cast

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats
from planner.core.cases import Cases, Column
from planner.core.scenario import WEEKDAYS
from planner.core.scope import Scope
from planner.core.times import HOURS_IN_A_WEEK
from planner.live.own import ByPriority
from planner.live.price_rule import PriceRule
from planner.live.stream import Arrival, Stream
from planner.replay.clock import Worked, work
from planner.replay.tuning import keeps_service_level

_AMOUNT_STEPS = 5
_REVIEW_STEPS = 2
"""Of score, in each step of amount. They differ only in their priority."""
_CHARGES = 12
"""Tried for a service level. Each lets in 70% of the cases that the last did."""


@dataclass(frozen=True)
class _Band:
    """Each range has its lower end, and not its upper."""

    amounts: tuple[float, float]
    risks: tuple[float, float]
    action: str
    priority: float = 0.0


@dataclass(frozen=True)
class Bands:
    amount: Column | None
    """The first number that `costs.miss` reads, if it reads any."""
    bands: list[_Band]
    hours: Bools
    """(168,) Those of the week in which a band of `review` holds. In the others it passes."""

    @classmethod
    def of(cls, earlier: Stream, rule: PriceRule) -> Self:
        """To keep a service level, they hold only in hours that a shift can reach, and less."""
        worth, hours = _worth_of_holding(earlier, rule), np.ones(HOURS_IN_A_WEEK, dtype=bool)
        if earlier.scenario.service_level is None or not (worth > 0).any():
            return cls._gaining_most(earlier, rule, worth, hours)
        # Only part of the first and the last of those hours may be within reach.
        priced = np.min(rule.per_minute, axis=0) < math.inf
        hours = priced & np.roll(priced, 1) & np.roll(priced, -1)
        charges = np.quantile(worth[worth > 0], 1 - 0.7 ** np.arange(1, _CHARGES))
        for charge in 0.0, *charges, worth.max():
            bands = cls._gaining_most(earlier, rule, (worth - charge) * hours[earlier.hour], hours)
            if keeps_service_level(bands.worked(earlier)):
                break
        return bands

    @classmethod
    def _gaining_most(cls, earlier: Stream, rule: PriceRule, worth: Floats, hours: Bools) -> Self:
        """In each step of amount, the cut-offs that would have held the most `worth`."""
        amount = _amount_column(earlier)
        amounts = _amounts(earlier, amount)
        blocking, blocks = _worth_of_blocking(earlier), earlier.blocks.any()
        wanted = amounts[(worth > 0) | (blocking > 0)]
        shares = np.arange(1, _AMOUNT_STEPS) / _AMOUNT_STEPS
        inner: Iterable[float] = np.quantile(wanted, shares) if amount and len(wanted) else []
        edges = [-math.inf, *sorted({_rounded(each, 2) for each in inner}), math.inf]
        handled, priority = earlier.minutes < math.inf, np.zeros(len(earlier))
        priority[handled] = rule.priority(cast(Arrival, earlier.take(handled)))  # All at once.
        bands = []
        for step in pairwise(edges):
            inside = _inside(amounts, step) & ~(earlier.required | earlier.forbidden)
            risk = earlier.risk[inside]
            low, high = _cut_offs(risk, worth[inside], blocking[inside] if blocks else None)
            held = np.sort(risk[_inside(risk, (low, high))])
            cuts = sorted({low, *held[:: max(1, -(-len(held) // _REVIEW_STEPS))].tolist(), high})
            bands.append(_Band(step, (-math.inf, low), "pass"))
            for risks in pairwise(cuts):
                own = np.maximum(priority[inside][_inside(risk, risks)], 0)
                bands.append(_Band(step, risks, "review", _rounded(own.mean(), 3)))
            if high < math.inf:
                bands.append(_Band(step, (high, math.inf), "block"))
        return cls(amount, bands, hours)

    def worked(self, stream: Stream) -> Worked:
        """A replay in which the bands decide, within the scenario's rules and `auto_block`."""
        amounts, priority = _amounts(stream, self.amount), np.zeros(len(stream))
        action = np.full(len(stream), "pass", dtype=object)
        for band in self.bands:
            inside = _inside(amounts, band.amounts) & _inside(stream.risk, band.risks)
            action[inside], priority[inside] = band.action, band.priority
        blocks = np.zeros(len(stream))
        blocks[stream.case] = (action == "block") & _may_block(stream)
        stream = replace(stream, terms=replace(stream.terms, unreviewed=blocks))
        held = (action == "review") & self.hours[stream.hour]
        return work(stream, ByPriority(held * (1 + priority)))

    def table(self, cases: Cases) -> pd.DataFrame:
        """An open end is blank. A band has its `from`, the less risky end, and not its `to`."""
        rows = [
            (*band.amounts, *map(cases.as_risk, band.risks), band.action, band.priority)
            for band in self.bands
        ]
        names = ["amount_from", "amount_to", "score_from", "score_to", "action", "priority"]
        table = pd.DataFrame(rows, columns=names).replace([-math.inf, math.inf], math.nan)
        if not self.hours.all():
            table["hours"] = np.where(table["action"] == "review", _written(self.hours), "")
        return table


def _written(hours: Bools) -> str:
    """Such as `07:00-21:00` or, where days differ, `mon 07:00-21:00; tue 09:00-12:00`."""

    def spans(day: Bools) -> str:
        edges = np.flatnonzero(np.diff(day, prepend=False, append=False)).reshape(-1, 2)
        return ", ".join(f"{start:02}:00-{end:02}:00" for start, end in edges)

    days = dict(zip(WEEKDAYS, map(spans, hours.reshape(7, 24)), strict=True))
    if len(set(days.values())) == 1:
        return days[WEEKDAYS[0]]
    return "; ".join(f"{day} {own}" for day, own in days.items() if own)


def _cut_offs(risk: Floats, holding: Floats, blocking: Floats | None) -> tuple[float, float]:
    """The risks from which to hold and to block, for the most worth in all. Ties do less."""
    negated, group = np.unique(-np.append(risk, math.inf), return_inverse=True)

    def from_the_top(worth: Floats) -> Floats:
        return np.cumsum(np.bincount(group, np.append(worth, 0)))

    held = from_the_top(holding)
    # What the top cases add by being blocked and not held.
    swapped = np.zeros(len(held)) if blocking is None else from_the_top(blocking) - held
    low = int(np.argmax(held + np.maximum.accumulate(swapped)))
    return float(-negated[low]), float(-negated[np.argmax(swapped[: low + 1])])


def _worth_of_holding(stream: Stream, rule: PriceRule) -> Floats:
    """Over passing, after the price of its time. A case that nobody would reach only loses."""
    minutes = np.where(stream.reachable, stream.minutes, 1)
    price = np.min(rule.per_minute, axis=0)[stream.hour] * minutes
    price += np.array(rule.per_review)[stream.hour // 24] + stream.covered @ rule.surcharges
    unreviewed = stream.terms.unreviewed[stream.case]
    reached = stream.reachable & (price < math.inf)
    return np.where(reached, stream.gain + unreviewed - price, -stream.loss - rule.penalty)


def _worth_of_blocking(stream: Stream) -> Floats:
    terms = stream.terms
    saving = terms.costs.of_block(stream.case).weighted(terms.probability[stream.case])
    return np.where(_may_block(stream), saving, 0.0)


def _may_block(stream: Stream) -> Bools:
    if (condition := stream.scenario.auto_block) is None:
        return np.zeros(len(stream), dtype=bool)
    allowed = Scope(stream.terms.cases, stream.scenario).condition(condition, "auto_block")
    return np.broadcast_to(allowed, len(stream.terms.cases))[stream.case]


def _amount_column(stream: Stream) -> Column | None:
    scenario = stream.scenario
    uses = (use for use in scenario.formulas() if use.path.endswith(".miss"))
    read = (each for use in uses for each in use.formula.columns("number", scenario.assumptions))
    numbers = (each for each in read if each == Column(each.name, "number"))
    return next((each for each in numbers if each.name not in ("score", "hour", "weekday")), None)


def _amounts(stream: Stream, column: Column | None) -> Floats:
    """A blank counts as 0."""
    if column is None:
        return np.zeros(len(stream))
    return np.nan_to_num(np.asarray(stream.terms.cases.columns[column]))[stream.case]


def _inside(values: Floats, span: tuple[float, float]) -> Bools:
    return (values >= span[0]) & (values < span[1])


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")

"""A ceiling on the expected saving of any policy, even one that knows every arrival.

Time is cut into slots, and a review may be shared out among slots and analysts. That linear program
gives a price for each slot and limit, and the ceiling is the Lagrangian dual at those prices. So it
holds whatever the solver's tolerances, and whether or not the solver finished.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.core.arrays import Floats, Ints
from planner.core.cases import Column
from planner.core.times import MINUTE
from planner.core.timetable import Timetable
from planner.live.reach import days_touched
from planner.live.stream import Stream, counted_rules
from planner.solver.highs import shadow_prices
from planner.solver.program import Program

_SLOT_MINUTES = (1, 5, 15, 60, 240, 1440)
_SLOTS_TO_A_DEADLINE = 5
_MOST_OPTIONS = 150_000
"""Pairs of a case and a crew. Beyond this, the team is one crew that is the best at each case."""


def foresight_bound(stream: Stream, actual: Floats | None = None) -> float:
    """It ignores the service level, required reviews and the audit, which can only lower a saving.

    `actual` is what reviews really took at speed 1, by case.
    """
    blocks = float(stream.terms.unreviewed[stream.case].sum())
    # After the rest of its bundle, a case may fit a gap that is too short for it alone.
    is_possible = stream.reachable | (stream.scenario.bundle is not None)
    # An escalation is credited to its junior, and takes none of the senior's time.
    may_gain = (stream.gain > 0) | bool(stream.terms.routes)
    wanted = stream.take(may_gain & is_possible & ~stream.forbidden)
    if not len(wanted):
        return blocks
    crews, days = _crews(wanted), days_touched(wanted.time, wanted.due)
    shares = _bundled_shares(stream)[wanted.case]
    every = (_Ways.of(wanted, crews, at, days, shares, actual) for at in range(len(crews)))
    options = _Ways(*map(np.concatenate, zip(*every, strict=True)))
    if not len(options.gain):
        return blocks
    relaxation = _Relaxation(wanted, crews, options)
    relaxation.add_limits()
    if not stream.timetable.is_pool:
        relaxation.add_slots(days)
    return blocks + relaxation.bound()


def _crews(stream: Stream) -> list[list[int]]:
    """Analysts whose time can be added up."""
    timetable = stream.timetable
    crews: dict[object, list[int]] = {}
    for position, crew in enumerate(timetable.crews):
        role = timetable.roles[crew[0]]
        is_limited = role.minutes is not None or role.cases is not None
        key = timetable.kind_of[crew[0]], position if is_limited else None
        crews.setdefault(key, []).extend(crew)
    if len(crews) * len(stream) > _MOST_OPTIONS:
        return [list(range(len(timetable.names)))]
    return list(crews.values())


def _bundled_shares(stream: Stream) -> Floats:
    """(cases,) The least share of its minutes that each can take."""
    cases, bundle = stream.terms.cases, stream.scenario.bundle
    if bundle is None:
        return np.ones(len(cases))
    keys = pd.Series(cases.columns[Column(bundle.by, "key")])
    return np.where(keys.duplicated(keep=False) & (keys != ""), bundle.extra_minutes, 1.0)


def _stretches(timetable: Timetable, crew: list[int], days: list[int]) -> Floats:
    return np.concatenate([timetable.stretches(analyst, days) for analyst in crew])


class _Ways(NamedTuple):
    """Ways to review a case: by some crew, in the shift of some day. Each array is (options,)."""

    arrival: Ints
    crew: Ints
    day: Ints
    gain: Floats
    minutes: Floats

    @classmethod
    def of(
        cls,
        stream: Stream,
        crews: list[list[int]],
        crew: int,
        days: list[int],
        shares: Floats,
        actual: Floats | None,
    ) -> Self:
        timetable, terms, cases = stream.timetable, stream.terms, stream.case
        gain, minutes = np.full(len(cases), -np.inf), np.full(len(cases), np.inf)
        for kind in {timetable.kind_of[analyst] for analyst in crews[crew]}:
            gain = np.maximum(gain, terms.gain(kind, cases, at_best=True))
            minutes = np.minimum(minutes, terms.minutes(kind, cases))
            if actual is not None:
                minutes = np.fmin(minutes, actual[cases] / timetable.kinds[kind].speed)
        arrival, day = np.flatnonzero(gain > 0), np.zeros(int((gain > 0).sum()), dtype=np.intp)
        if timetable.has_limits:
            start, closes, _, of_day = _stretches(timetable, crews[crew], days).T
            worked = np.unique(of_day).astype(np.intp)
            meeting = [
                arrival[
                    (stream.time[arrival] < closes[of_day == each].max())
                    & (stream.due[arrival] >= start[of_day == each].min())
                ]
                for each in worked
            ]
            arrival = np.concatenate([arrival[:0], *meeting])
            day = worked.repeat([len(each) for each in meeting])
        least = minutes[arrival] * shares[arrival]
        return cls(arrival, np.full(len(arrival), crew), day, gain[arrival], least)


@dataclass
class _Relaxation:
    """Its first columns are the options. The rest are the minutes that flow into each slot."""

    stream: Stream
    crews: list[list[int]]
    options: _Ways
    entries: list[tuple[Ints, Ints, Floats]] = field(default_factory=list)
    """Rows, columns and coefficients."""
    uppers: Floats = field(default_factory=lambda: np.zeros(0))
    limit_rows: int = 0
    window_of: Ints | None = None
    """By option. Options share a window if they have the same crew, first slot and last slot."""
    flows: tuple[Ints, Ints] = (np.zeros(0, np.intp), np.zeros(0, np.intp))
    """The window of each, and the row of its slot."""
    slot_rows: slice = field(default_factory=lambda: slice(0))

    def add_limits(self) -> None:
        timetable, options = self.stream.timetable, self.options
        if not timetable.has_limits:
            return
        days, day = np.unique(options.day, return_inverse=True)
        rosters = [timetable.roster(each) for each in days.tolist()]
        ones = np.ones(len(day))
        for unit, use in (("minutes", options.minutes), ("cases", ones)):
            self._add(day, use, [getattr(roster.team, unit) for roster in rosters])
            own = [
                sum(
                    getattr(each.allowance, unit)
                    for a in crew
                    if (each := roster.shifts[a]).present
                )
                for crew in self.crews
                for roster in rosters
            ]
            self._add(options.crew * len(days) + day, use, own)
        for at, rule in enumerate(counted_rules(self.stream.scenario)):
            if rule.at_most is not None:
                self._add(
                    day, ones * self.stream.covered[options.arrival, at], [rule.at_most] * len(days)
                )
        self.limit_rows = len(self.uppers)

    def add_slots(self, days: list[int]) -> None:
        stream, options = self.stream, self.options
        most = float((stream.due - stream.time).mean()) / MINUTE / _SLOTS_TO_A_DEADLINE
        width = MINUTE * max((each for each in _SLOT_MINUTES if each <= most), default=1)
        first = (stream.time // width).astype(np.intp)
        last = np.maximum(np.ceil(stream.due / width).astype(np.intp) - 1, first)
        spans = np.column_stack([options.crew, first[options.arrival], last[options.arrival]])
        windows, self.window_of = np.unique(spans, axis=0, return_inverse=True)
        lengths = windows[:, 2] - windows[:, 1] + 1
        window = np.arange(len(windows)).repeat(lengths)
        slot = windows[window, 1] + np.arange(len(window)) - (lengths.cumsum() - lengths)[window]
        slots, row = np.unique(
            np.column_stack([windows[window, 0], slot]), axis=0, return_inverse=True
        )
        staffed = np.zeros(len(slots))
        for at, crew in enumerate(self.crews):
            start, closes, *_ = _stretches(stream.timetable, crew, days).T
            edges = slots[slots[:, 0] == at, 1] * float(width)
            before, after = (_passed(start, t) - _passed(closes, t) for t in (edges, edges + width))
            staffed[slots[:, 0] == at] = (after - before) / MINUTE

        columns, ones = len(options.gain) + np.arange(len(window)), np.ones(len(window))
        self.slot_rows = slice(len(self.uppers), len(self.uppers) + len(slots))
        self.flows = window, self.slot_rows.start + row
        self._add(row, ones, staffed, columns)
        self.entries.append((len(self.uppers) + window, columns, -ones))
        self._add(self.window_of, options.minutes, np.zeros(len(windows)))

    def bound(self) -> float:
        options = self.options
        choices = np.bincount(options.arrival)
        self._add(options.arrival, np.ones(len(options.gain)), np.where(choices > 1, 1, math.inf))
        rows, columns, coefficients = map(np.concatenate, zip(*self.entries, strict=True))
        prices = np.maximum(self._shadow_prices(rows, columns, coefficients), 0.0)

        limits = rows < self.limit_rows
        charges = prices[rows[limits]] * coefficients[limits]
        net = options.gain - np.bincount(columns[limits], charges, len(options.gain))
        if self.window_of is not None:
            cheapest = np.full(self.window_of.max() + 1, math.inf)
            np.minimum.at(cheapest, self.flows[0], prices[self.flows[1]])
            net -= options.minutes * cheapest[self.window_of]
        best = np.zeros(len(choices))
        np.maximum.at(best, options.arrival, net)
        priced = slice(max(self.limit_rows, self.slot_rows.stop))
        return float(best.sum() + prices[priced] @ self.uppers[priced])

    def _add(
        self, row: Ints, use: Floats, uppers: NDArray[Any] | list[Any], columns: Ints | None = None
    ) -> None:
        """New rows, in each of which some columns have a use. Those with no limit are left out."""
        limits = np.asarray(uppers, dtype=float)
        is_finite = limits < math.inf
        kept = np.flatnonzero(is_finite[row] & (use != 0))
        place = len(self.uppers) + np.cumsum(is_finite) - 1
        self.entries.append(
            (place[row[kept]], kept if columns is None else columns[kept], use[kept])
        )
        self.uppers = np.append(self.uppers, limits[is_finite])

    def _shadow_prices(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        gain, flows, order = self.options.gain, len(self.flows[0]), np.argsort(rows, kind="stable")
        unit = float(gain.mean())
        program = Program(
            binaries=0,
            objective=np.append(gain / unit, np.zeros(flows)),
            lower=np.zeros(len(gain) + flows),
            upper=np.append(np.ones(len(gain)), np.full(flows, math.inf)),
            row_lower=np.full(len(self.uppers), -math.inf),
            row_upper=self.uppers,
            starts=rows[order].searchsorted(np.arange(len(self.uppers) + 1)),
            columns=columns[order].astype(np.intp),
            coefficients=coefficients[order],
        )
        prices = shadow_prices(program, math.inf) if len(self.uppers) else None
        return np.zeros(len(self.uppers)) if prices is None else prices * unit


def _passed(moments: Floats, times: Floats) -> Floats:
    """For each time, the seconds since each of the moments before it, added up."""
    moments = np.sort(moments)
    count = moments.searchsorted(times)
    return count * times - np.append(0.0, moments.cumsum())[count]

"""The state of one solve. A plan, a bound and prices are always in hand, in case it is cut."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.solver.bounds import Assignment, Bounds, assess
from planner.solver.model import Model, Settings, Solution, Status
from planner.solver.packing.pack import Packing
from planner.solver.pricing.penalty import high_penalty
from planner.solver.pricing.relax import Relaxation
from planner.solver.pricing.scan import with_shut_rows_priced
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices


class SearchState:
    """The state of one solve, which every step reads and improves."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.deadline = settings.deadline_from_now()
        self.model, self.settings = model, settings
        self.rows = Rows.of(model)
        self.prices = Prices(np.zeros(len(self.rows.room)), high_penalty(model))
        nothing = assess(model, np.full(len(model.ceiling), NOBODY))
        self.bounds = Bounds(nothing, bound=float(np.maximum(model.ceiling, 0.0).sum()))

    def offer(self, analyst_of: Ints) -> None:
        """Check a plan against the limits as given, and keep it if it is the best yet."""
        choice = assess(self.model, analyst_of)
        if choice.gain > -math.inf:
            self.bounds = self.bounds.improved(choice)

    def prove(self, relaxation: Relaxation) -> None:
        self.improve(bound=relaxation.bound_at(self.bounds.incumbent.shortfall))

    def learn_from(self, looser: Self) -> None:
        """Take the bound of a model with looser caps, where this one's plan meets every floor."""
        self.bounds = replace(
            self.bounds, cut_short=self.bounds.cut_short or looser.bounds.cut_short
        )
        self.improve(bound=looser.bounds.bound)

    def improve(self, choice: Assignment | None = None, bound: float = math.inf) -> None:
        self.bounds = self.bounds.improved(choice, bound)
        self._report(self.bounds)

    def follow(self, packings: Iterator[Packing], proof: Relaxation, gap: float) -> Packing | None:
        """Take better and better packings until one is within `gap`, or time is up."""
        if (best := next(packings, None)) is None:
            return None
        try:
            while not self.may_stop(gap, self._supposing(best, proof)):
                if (better := next(packings, None)) is None:
                    break
                best = better
        finally:
            self.offer(best.analyst_of)
            self.prove(proof)
        return best

    def may_stop(self, gap: float, bounds: Bounds | None = None) -> bool:
        """Whether `gap` is met or time is up. It also reports progress."""
        bounds = bounds or self.bounds
        self._report(bounds)
        if time.monotonic() > self.deadline:
            self.bounds = replace(self.bounds, cut_short=True)
        return self.bounds.cut_short or self.is_hopeless or bounds.settled(self.model, gap)

    @property
    def is_hopeless(self) -> bool:
        """Whether only a plan that meets every floor is wanted, and there is none."""
        return self.settings.all_or_nothing and self.bounds.least_shortfall > 0

    def solution(self) -> Solution:
        choice, prices = self.bounds.incumbent, np.zeros(len(self.model.limits))
        of_row = with_shut_rows_priced(self.model, self.rows, self.prices).of_row
        np.add.at(prices, self.rows.limit, self.rows.sign * of_row)
        found = Solution(choice.analyst_of, choice.gain, self.bounds.bound, self._status(), prices)
        is_impossible = self.bounds.least_shortfall > 0
        return replace(found, cut_short=self.bounds.cut_short, cannot_meet_floors=is_impossible)

    def _report(self, bounds: Bounds) -> None:
        if self.settings.progress:
            base = self.model.base
            self.settings.progress(base + bounds.incumbent.gain, base + bounds.bound)

    def _supposing(self, packing: Packing, relaxation: Relaxation) -> Bounds:
        """Going by a packing's own figures. The full check waits for the last one."""
        choice = replace(self.bounds.incumbent, gain=packing.gain, shortfall=packing.shortfall)
        bounds = self.bounds.improved(choice)
        return bounds.improved(bound=relaxation.bound_at(bounds.incumbent.shortfall))

    def _status(self) -> Status:
        bounds = self.bounds
        if bounds.incumbent.shortfall:
            return "short" if bounds.shortfall_is_least or self.is_hopeless else "time_limit"
        if bounds.settled(self.model, 0.0):
            return "optimal"
        if bounds.settled(self.model, self.settings.gap):
            return "within_gap"
        return "time_limit" if bounds.cut_short else "stalled"

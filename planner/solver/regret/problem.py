"""The minimax regret problem: one plan for several models, any of which may be the true one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from planner.core.arrays import Bools, Floats, Grid, Ints
from planner.core.limit import Limit
from planner.solver.bounds import assess
from planner.solver.model import Model


@dataclass(frozen=True)
class Candidate:
    analyst_of: Ints
    """(items,)"""
    blocked: Bools
    """(blocks,)"""
    regrets: Floats
    """(models,)"""
    fits: bool
    """Whether it keeps the limits of every model."""

    @property
    def worst(self) -> float:
        return float(self.regrets.max()) if self.fits else math.inf


@dataclass(frozen=True)
class RegretProblem:
    """The models share their items, analysts and eligibility. Their gains are over passing.

    A block is a further choice, open where its item is not taken. It cannot be folded into the
    gains, because the models may disagree on whether it pays.
    """

    models: Sequence[Model]
    targets: Floats
    """(models,) The gain at which each has no regret."""
    shortfalls: Floats
    """(models,) How far each falls short of its floors even when it is planned alone."""
    block_items: Ints
    """(blocks,)"""
    block_gains: Floats
    """(models, blocks)"""

    def measure(self, analyst_of: Ints, blocked: Bools) -> Candidate:
        choices = [assess(model, analyst_of) for model in self.models]
        gains = np.array([choice.gain for choice in choices]) + self.block_gains @ blocked
        fits = all(
            choice.fits and choice.shortfall <= allowed
            for choice, allowed in zip(choices, self.shortfalls, strict=True)
        )
        return Candidate(analyst_of, blocked, self.targets - gains, fits)

    @property
    def shortfall(self) -> float:
        return float(self.shortfalls.sum())

    @cached_property
    def counted(self) -> tuple[Limit, ...]:
        """Every model's limits on cases. Each keeps its own floors where shortfalls add up."""
        limits = [
            limit for model in self.models for limit in model.limits if limit.counts is not None
        ]
        floors = [replace(limit, upper=math.inf) for limit in limits if limit.lower > 0]
        caps = [replace(limit, lower=0.0) for limit in limits if limit.upper < math.inf]
        return (*_tightest(caps), *(floors if self.shortfall else _tightest(floors)))

    @cached_property
    def timings(self) -> list[Model]:
        """A model for each distinct set of handling times, with only its limits on minutes."""
        timings: list[Model] = []
        for model in self.models:
            timed = tuple(limit for limit in model.limits if limit.counts is None)
            twins = [place for place, other in enumerate(timings) if _same_times(model, other)]
            if twins:
                timings[twins[0]] = replace(
                    model, limits=_tightest([*timings[twins[0]].limits, *timed])
                )
            elif timed:
                timings.append(replace(model, limits=timed))
        return timings or [replace(self.models[0], limits=())]

    def slowest_timing(self) -> Model:
        """What fits it fits every timing."""
        timings = self.timings
        return replace(
            timings[0],
            effort=across(np.maximum, [timing.effort for timing in timings]),
            speed=np.min([timing.speed for timing in timings], axis=0),
            limits=_tightest(limit for timing in timings for limit in timing.limits),
        )

    def blend(self, weights: Floats, timing: Model) -> Model:
        """The weighted mean of the models, with the blocks that pay on average folded in.

        Weights are above 0, because 0 times the -inf of an ineligible option is no number.
        """
        terms = list(zip(weights.tolist(), self.models, strict=True))
        paying = np.maximum(weights @ self.block_gains, 0.0)
        forgone = np.bincount(self.block_items, paying, len(timing.ceiling)).astype(float)

        def gain(analysts: Ints, items: Ints) -> Floats:
            gains = (weight * model.gain(analysts, items) for weight, model in terms)
            return sum(gains, -forgone[items])

        return replace(
            timing,
            gain=gain,
            ceiling=sum((weight * model.ceiling for weight, model in terms), -forgone),
            limits=(*timing.limits, *self.counted),
            base=float(paying.sum()),
        )

    def hopeful(self, model: Model) -> Model:
        """`model`, with each option at the most that it gains under any of the models."""
        return replace(
            model,
            gain=lambda analysts, items: reduce(
                np.maximum, (each.gain(analysts, items) for each in self.models)
            ),
            ceiling=np.max([each.ceiling for each in self.models], axis=0),
        )


def across(how: np.ufunc, grids: Sequence[Grid]) -> Grid:
    """Several grids reduced to one, cell by cell."""
    kinds, row_of = np.unique([grid.row_of for grid in grids], axis=1, return_inverse=True)
    rows = (grid.rows[rows] for grid, rows in zip(grids, kinds, strict=True))
    return Grid(reduce(how, rows), row_of)


def _same_times(one: Model, other: Model) -> bool:
    same_effort = across(np.equal, [one.effort, other.effort]).rows.all()
    return bool(same_effort and np.array_equal(one.speed, other.speed))


def _tightest(limits: Iterable[Limit]) -> tuple[Limit, ...]:
    """One limit for each thing that is measured. Equal counts become one array object."""
    arrays: dict[bytes | None, Ints | None] = {}
    merged: dict[object, Limit] = {}
    for limit in limits:
        content = None if limit.counts is None else limit.counts.astype(np.int64).tobytes()
        known = merged.get(key := (content, limit.analyst, limit.pool), limit)
        merged[key] = replace(
            known,
            lower=max(known.lower, limit.lower),
            upper=min(known.upper, limit.upper),
            counts=arrays.setdefault(content, limit.counts),
        )
    return tuple(merged.values())

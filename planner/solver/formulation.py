"""The integer program, written out as arrays. Every general solver and export starts from here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.errors import InputError, parameter
from planner.core.limit import Limit
from planner.solver.bounds import FEW_OPTIONS, assess, uses
from planner.solver.model import Model

MOST_OPTIONS = 2_000_000
"""PuLP needs about a kilobyte for each."""

_BLOCK = 250_000


@dataclass(frozen=True)
class Options:
    """Some pairs of an analyst and an item. Each array is (options,)."""

    analysts: Ints
    items: Ints
    gain: Floats
    minutes: Floats

    @classmethod
    def of(cls, model: Model, analysts: Ints, items: Ints) -> Self:
        return cls(analysts, items, model.gain(analysts, items), model.minutes(analysts, items))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.analysts for part in parts]),
            np.concatenate([part.items for part in parts]),
            np.concatenate([part.gain for part in parts]),
            np.concatenate([part.minutes for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, which: Ints | Bools) -> Self:
        return type(self)(
            self.analysts[which], self.items[which], self.gain[which], self.minutes[which]
        )

    def use(self, limit: Limit) -> Floats:
        """What each option adds to a limit."""
        return limit.needs(self.analysts, self.items, self.minutes).astype(float, copy=False)

    def chosen_in(self, analyst_of: Ints) -> Bools:
        return analyst_of[self.items] == self.analysts


def worthwhile_items(model: Model) -> Ints:
    """Those that someone may gain on, or that a floor counts."""
    worthwhile = model.ceiling > 0
    for limit in model.limits:
        if limit.lower > 0:
            worthwhile[slice(None) if limit.counts is None else limit.counted] = True
    return np.flatnonzero(worthwhile)


def option_blocks(model: Model) -> Iterator[Options]:
    """The options that could matter, a few items at a time, by item and then by analyst.

    An option matters if it gains or a floor counts it, and it does not break a limit by itself.
    """
    everyone = np.arange(len(model.speed))
    candidates = worthwhile_items(model)
    for items in np.array_split(candidates, 1 + len(candidates) * len(everyone) // _BLOCK):
        gain = model.gain(everyone[:, None], items)
        gain = np.broadcast_to(gain, (len(everyone), len(items)))
        minutes = np.broadcast_to(model.minutes(everyone[:, None], items), gain.shape)
        wanted, fits = gain > 0, gain > -math.inf
        for limit in model.limits:
            who = slice(None) if limit.analyst is None else limit.analyst
            use = minutes[who] if limit.counts is None else limit.counts[items]
            if limit.pool is not None:
                use = limit.pool.needs(everyone[:, None], items, use)
            fits[who] &= use <= limit.allowed
            if limit.lower > 0:
                wanted[who] |= use > 0
        places, analysts = np.nonzero((wanted & fits).T)
        yield Options(analysts, items[places], gain[analysts, places], minutes[analysts, places])


def has_few_options(model: Model) -> bool:
    if np.count_nonzero(model.ceiling > 0) > FEW_OPTIONS:
        return False
    return all(count <= FEW_OPTIONS for count in accumulate(map(len, option_blocks(model))))


def useful_options(model: Model) -> Options:
    """Every option that could matter. Too many to write out is an `InputError`."""
    blocks: list[Options] = []
    for block in option_blocks(model):
        blocks.append(block)
        if sum(map(len, blocks)) > MOST_OPTIONS:
            raise InputError(
                f"The full model has more than {MOST_OPTIONS:,} pairs of a case and an analyst, "
                "which is too many to export or to give to a general solver. Use fewer cases, or "
                f"{parameter('solver', 'auto')} without {parameter('export')}."
            )
    return Options.joined(blocks)


@dataclass(frozen=True)
class Column:
    """A continuous variable."""

    name: str
    lower: float = 0.0
    upper: float = math.inf


@dataclass(frozen=True)
class Row:
    """`lower <= coefficients @ x[columns] <= upper`."""

    name: str
    columns: Ints
    coefficients: Floats
    lower: float = -math.inf
    upper: float = math.inf
    leeway: float = 0.0
    """How far past `upper` still keeps the limit. A general solver's tolerance is wider."""


@dataclass(frozen=True)
class Formulation:
    """Maximise `constant + objective @ x` under `rows`, with at most one option for an item.

    `x` has a binary for each option, and then the continuous columns.
    """

    model: Model
    options: Options
    required: Bools
    """(options,) True where the option's item must be taken by someone."""
    held: Ints
    """(items,) Decisions made already. The rows hold what they leave of each limit."""
    continuous: tuple[Column, ...]
    rows: tuple[Row, ...]
    objective: Floats
    """(width,)"""
    constant: float

    @property
    def width(self) -> int:
        return len(self.options) + len(self.continuous)

    def with_column(self, column: Column) -> Self:
        """With one more continuous column, whose index is the present `width`."""
        objective = np.append(self.objective, 0.0)
        return replace(self, continuous=(*self.continuous, column), objective=objective)

    def with_rows(self, *rows: Row) -> Self:
        return replace(self, rows=(*self.rows, *rows))

    def maximising(self, objective: Floats) -> Self:
        return replace(self, objective=objective, constant=0.0)

    def minimising_shortfall(self) -> Self:
        """For one made with a shortfall allowed. The objective is the shortfall's negative."""
        return self.maximising(np.where(np.arange(self.width) < len(self.options), 0.0, -1.0))

    def plan(self, taken: Bools) -> Ints:
        """The analyst of each item, given which options are taken."""
        analyst_of = self.held.copy()
        analyst_of[self.options.items[taken]] = self.options.analysts[taken]
        return analyst_of


def formulate(
    model: Model, options: Options | None = None, shortfall: float = 0.0, held: Ints | None = None
) -> Formulation:
    """The most gain from `options` among plans that fall short by at most `shortfall` in all.

    `held` gives the analyst of items that are decided already, and have no options.
    """
    options = useful_options(model) if options is None else options
    held = np.full(len(model.ceiling), NOBODY) if held is None else held
    required = np.zeros(len(options), dtype=bool)
    rows: list[Row] = []
    shortfalls: list[Column] = []
    for limit, used in zip(model.limits, uses(model, held), strict=True):
        use = options.use(limit)
        columns = np.flatnonzero(use)
        if limit.upper < math.inf:
            room = max(0.0, limit.upper - used)
            leeway = limit.allowed - used - room
            rows.append(Row(limit.name, columns, use[columns], upper=room, leeway=leeway))
        if not (need := limit.shortfall(used)):
            continue
        if shortfall:
            columns = np.append(columns, len(options) + len(shortfalls))
            rows.append(Row(limit.name, columns, np.append(use[use != 0], 1.0), lower=need))
            shortfalls.append(Column(f"shortfall of {limit.name}", upper=need))
        elif _needs_every_item(limit, options.items[columns], need):
            required[columns] = True
        else:
            rows.append(Row(limit.name, columns, use[columns], lower=need))
    if shortfalls:
        columns = len(options) + np.arange(len(shortfalls))
        rows.append(Row("total shortfall", columns, np.ones(len(columns)), upper=shortfall))
    objective = np.append(options.gain, np.zeros(len(shortfalls)))
    constant = assess(model, held).gain
    return Formulation(
        model, options, required, held, tuple(shortfalls), tuple(rows), objective, constant
    )


def _needs_every_item(floor: Limit, items: Ints, need: float) -> bool:
    """Solvers do far better with "each of these" than with "as many as there are"."""
    if floor.counts is None or floor.analyst is not None:
        return False
    return bool(floor.counts[np.unique(items)].sum() == need)

"""The solver on its own: a generalised assignment problem from plain arrays, all checked."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planner.core import defaults
from planner.core.arrays import Floats, Grid
from planner.core.errors import InputError
from planner.core.limit import Limit
from planner.core.roster import Allowance
from planner.core.scenario.values import LARGEST
from planner.solver.model import Model, Settings, Solution
from planner.solver.solve import solve


@dataclass(frozen=True)
class Quota:
    """A limit on how many of some items are assigned, to anyone."""

    items: ArrayLike
    """(items,) True for those that count."""
    at_least: int = 0
    """Met if capacity allows. Otherwise it is missed by as little as possible."""
    at_most: float = math.inf
    """Never exceeded."""


def assign(
    gain: ArrayLike,
    minutes: ArrayLike = 0.0,
    *,
    minute_limits: ArrayLike = math.inf,
    item_limits: ArrayLike = math.inf,
    team_minutes: float = math.inf,
    team_items: float = math.inf,
    quotas: Sequence[Quota] = (),
    gap: float = defaults.GAP,
    time_limit: float | None = None,
) -> Solution:
    """Give each item to at most one analyst, for the most gain within every limit.

    Args:
        gain: (analysts, items) What each pair gains, and -inf where it is not allowed.
        minutes: How long each item takes: one number, (items,) or (analysts, items).
        minute_limits: The minutes that each analyst has: one number, or (analysts,).
        item_limits: The items that each analyst may take: one number, or (analysts,).
        team_minutes: The minutes that all of them have together.
        team_items: The items that all of them may take together.
        quotas: Limits on groups of items.
        gap: Stop when proven this close to the best.
        time_limit: Search this long. By default 30 seconds, or until the search stalls.

    Returns:
        Each item's analyst, with a proven bound. Its prices follow the finite limits: each
        analyst's minutes and items in turn, then the team's, and then the quotas.
    """
    gains = _numbers("gain", gain, low=-LARGEST, infinity=-math.inf)
    if gains.ndim != 2 or not len(gains):
        raise InputError(f"gain has the shape {gains.shape}. Give a row for each analyst.")
    analysts, items = gains.shape
    times = np.atleast_2d(_numbers("minutes", minutes, (analysts, items)))
    each = np.ones(items, dtype=np.intp)
    own = zip(
        _limits("minute_limits", minute_limits, analysts),
        _limits("item_limits", item_limits, analysts),
        strict=True,
    )
    limits = [
        limit
        for analyst, most in enumerate(own)
        for limit in Allowance(*most).limits(f"analyst {analyst}", analyst, each)
    ]
    team = Allowance(*_limits("team_minutes", team_minutes), *_limits("team_items", team_items))
    limits += [*team.limits("team", None, each), *_quota_limits(quotas, items)]
    if not times.any() and any(limit.counts is None for limit in limits):
        raise InputError("A limit on minutes needs `minutes`, the time that each item takes.")
    model = Model(
        gain=lambda who, what: gains[who, what],
        ceiling=gains.max(axis=0),
        eligible=Grid(np.isfinite(gains), np.arange(analysts)),
        effort=Grid(times, np.arange(analysts) % len(times)),
        speed=np.ones(analysts),
        limits=tuple(limits),
    )
    seconds = None if time_limit is None else _numbers("time_limit", time_limit, ()).item()
    return solve(model, Settings(gap=_numbers("gap", gap, ()).item(), time_limit=seconds))


def _quota_limits(quotas: Sequence[Quota], items: int) -> Iterator[Limit]:
    for position, quota in enumerate(quotas):
        name = f"quotas[{position}]"
        if not isinstance(quota, Quota):
            raise InputError(f"{name} is a {type(quota).__name__}. Give a planner.Quota.")
        counted = np.asarray(quota.items)
        if counted.shape != (items,) or counted.dtype != bool:
            raise InputError(f"{name}.items: give True or False for each of the {items:,} items.")
        fewest = math.ceil(_numbers(f"{name}.at_least", quota.at_least, ()).item())
        [most] = _limits(f"{name}.at_most", quota.at_most)
        if fewest > min(most, counted.sum()):
            raise InputError(
                f"{name}.at_least, {fewest:,}, is above its at_most or its number of items."
            )
        yield Limit(name, fewest, most, counted.astype(np.intp), kind="rule")


def _limits(name: str, given: ArrayLike, count: int = 1) -> list[float]:
    return np.broadcast_to(_numbers(name, given, (count,), infinity=math.inf), count).tolist()


def _numbers(
    name: str,
    given: ArrayLike,
    shape: tuple[int, ...] | None = None,
    low: float = 0.0,
    infinity: float = math.nan,
) -> Floats:
    """An array that broadcasts to `shape`. Each value is `low` or more, or else is `infinity`."""
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} is no array of numbers. Give rows of equal length.") from None
    try:
        np.broadcast_to(values, values.shape if shape is None else shape)
    except ValueError:
        raise InputError(f"{name} has the shape {values.shape}, and must fit {shape}.") from None
    valid = ((values >= low) & (values <= LARGEST)) | (values == infinity)
    if not valid.all():
        place = np.argwhere(~valid)[0].tolist()
        wanted = "a finite number" if low else "a finite number, 0 or more"
        also = "" if math.isnan(infinity) else f", or {infinity}"
        raise InputError(f"{name}{place or ''} is {values[*place]:g}. Give {wanted}{also}.")
    return values

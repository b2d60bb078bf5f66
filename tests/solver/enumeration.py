"""Small models, and their answers by trying every plan."""

import itertools
import math
import time
from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY, Grid
from planner.core.limit import Limit
from planner.solver.bounds import Bounds, assess
from planner.solver.model import GradedGain, Model


def soon():
    return time.monotonic() + 60


def table_model(gain, effort, limits, speed=None):
    """From (analysts, items) gains, -inf where not allowed, and efforts that broadcast to them."""
    gain = np.atleast_2d(np.array(gain, dtype=float))
    everyone = np.arange(len(gain))
    return Model(
        gain=lambda analysts, items: gain[analysts, items],
        ceiling=gain.max(axis=0),
        eligible=Grid(np.isfinite(gain), everyone),
        effort=Grid(np.broadcast_to(np.array(effort, dtype=float), gain.shape), everyone),
        speed=np.ones(len(gain)) if speed is None else speed,
        limits=tuple(limits),
    )


def worked_knapsack(scale=1.0):
    """The best is items 0, 1, 2, 4, 6 and 7, for 10,000,250 times the scale."""
    gains = np.array([1e7, 101, 90, 86, 15, 11, 33, 11]) * scale
    return table_model(gains, [51, 14, 9, 52, 6, 34, 9, 21], [Limit("minutes", upper=123)])


def random_model(seed):
    """Up to 3 analysts and 7 items, with losses, ties, skills, caps, and floors that may fail."""
    rng = np.random.default_rng(seed)
    analysts, items = rng.integers(1, 4), rng.integers(1, 8)
    gain = rng.normal(4, 5, (analysts, items)).round(rng.choice([0, 3]))
    gain *= rng.choice([1, 1, 1e-9, 1e7])
    gain[rng.random(gain.shape) < 0.2] = -math.inf
    effort = rng.uniform(0, 9, items).round(rng.choice([0, 1, 9]))
    ones = np.ones(items, dtype=np.intp)
    limits = []
    for owner in (*range(analysts), None):
        if rng.random() < (0.3 if owner is None else 0.8):
            limits.append(Limit(f"minutes {owner}", upper=rng.integers(0, 20), analyst=owner))
        if rng.random() < 0.25:
            limits.append(Limit(f"cases {owner}", 0, rng.integers(0, 4), ones, owner))
    for rule in range(rng.integers(0, 4)):
        counts = (rng.random(items) < 0.5) * rng.choice([ones, rng.integers(1, 3, items)])
        total = int(counts.sum())
        lower, upper = [(total, math.inf), (min(total, 2), math.inf), (0, 2)][rng.integers(3)]
        limits.append(Limit(f"rule {rule}", lower, upper, counts, kind="rule"))
    return table_model(gain, effort, limits, speed=rng.choice([0.8, 1.0, 1.25], analysts))


def best_by_enumeration(model):
    """The least shortfall, and the most gain with it."""
    items = np.arange(len(model.ceiling))
    plans = np.array(list(itertools.product(range(NOBODY, len(model.speed)), repeat=len(items))))
    taken, analysts = plans != NOBODY, np.maximum(plans, 0)
    gain = np.where(taken, model.gain(analysts, items), 0.0).sum(axis=1)
    allowed, shortfall = np.isfinite(gain), np.zeros(len(plans))
    for limit in model.limits:
        amounts = model.minutes(analysts, items) if limit.counts is None else limit.counts
        use = (amounts * (taken if limit.analyst is None else plans == limit.analyst)).sum(axis=1)
        allowed &= use <= limit.upper * (1 + 1e-12)
        shortfall += np.maximum(limit.lower - use, 0)
    least = shortfall[allowed].min()
    return least, gain[allowed & (shortfall == least)].max()


def from_nothing(model):
    """The empty plan, with nothing proven."""
    return Bounds(assess(model, np.full(len(model.ceiling), NOBODY)), math.inf)


def crowded_model(seed, analysts, items, minutes):
    """Too large to enumerate: short shifts, in which whole cases never quite fit."""
    rng = np.random.default_rng(seed)
    effort = rng.uniform(5, 20, items).round(1)
    gain = effort * rng.uniform(1, 2, items) * rng.uniform(0.8, 1, (analysts, items))
    shifts = [Limit(f"minutes {k}", upper=minutes + k, analyst=k) for k in range(analysts)]
    return table_model(gain, effort, shifts)


def team_of_roles(seed):
    """A `random_model` with few handling times, in which some analysts are copies of the first."""
    model, rng = random_model(seed), np.random.default_rng([seed, 1])
    team, items = len(model.speed), len(model.ceiling)
    role = np.arange(team) * (np.arange(team) > rng.integers(1, 3))
    gain = model.gain(np.arange(team)[:, None], np.arange(items))[role]
    limits = [limit for limit in model.limits if limit.analyst is None]
    for analyst, first in enumerate(role):
        limits += [replace(each, analyst=analyst) for each in model.limits if each.analyst == first]
    eligible = Grid(np.isfinite(gain), role)
    return Model(
        gain=GradedGain(role, lambda analysts, items: gain[analysts, items], eligible),
        ceiling=gain.max(axis=0),
        eligible=eligible,
        effort=Grid(rng.choice([0, 2.5, 4, 4, 7.3, 7.3], (1, items)), np.zeros(team, dtype=int)),
        speed=model.speed[role],
        limits=tuple(limits),
    )

"""The search, step by step. docs/solver.md follows this file."""

import math
import time
from dataclasses import replace
from itertools import islice

import numpy as np

from planner.core import defaults
from planner.core.arrays import NOBODY
from planner.solver.blas import one_blas_thread
from planner.solver.bounds import Assignment, assess
from planner.solver.branch import branch_on_counts
from planner.solver.closing.search import close
from planner.solver.general import solve_general
from planner.solver.model import Model, Settings, Solution, relative_gap
from planner.solver.packing.flow import exchanges, is_flow
from planner.solver.packing.halving import halvings
from planner.solver.packing.pack import Packer, Packing, first_packing, greedy_plan
from planner.solver.packing.repack import repackings
from planner.solver.packing.ties import earliest_among_equals
from planner.solver.patterns.mix import solve_by_patterns
from planner.solver.patterns.tables import Patterns
from planner.solver.pricing.near import around_plan
from planner.solver.pricing.penalty import least_shortfall, prices_between, relax_short
from planner.solver.pricing.pooling import Pools, relax_pooled
from planner.solver.pricing.relax import Relaxation, aims_at_optimum
from planner.solver.pricing.scan import scan
from planner.solver.pricing.screen import screen
from planner.solver.shortlist import Prices, usual_size
from planner.solver.sorting import solve_by_sorting
from planner.solver.state import SearchState
from planner.solver.warm import adopt
from planner.solver.waste import forced_waste

_NOISE = 0.01
"""Cases of shortfall in a fractional plan that may be only its inexactness."""

_MOST_ROLES = 12
"""With more, the pooled model is about as hard as the true one."""

_QUICK_TRIES = 10
"""Re-packs that often meet the gap, before any time goes to a tighter bound."""

_WASTEFUL = 4
"""A re-packed group is taken to waste at most as much as this many usual analysts."""

_WIDE, _PAYS = 0.004, 0.1
"""While the gap is so wide, re-packing starts afresh each time it has closed this share of it."""

_FAR = 0.02
"""A search cut short with a wider gap may not yet have beaten a greedy plan."""

_FINISHING = 1.3e-6
"""Seconds an item, kept back from the deadline to pack and check a plan."""

_LAST_CHANCE = 0.3
"""Seconds past the deadline. Any later, and a greedy plan would not be ready within a second."""


@one_blas_thread()
def solve(model: Model, settings: Settings, start: Solution | None = None) -> Solution:
    """The best plan found, with a proven bound.

    `start` solves a similar model with the same items. Its plan and prices are reused where they
    still fit, and are returned as they are if they still prove the gap.
    """
    model.check_ceiling()
    if settings.solver == "auto" and (solution := solve_by_sorting(model)):
        return solution
    best = SearchState(model, settings)
    try:
        _search_and_tighten(best, start)
    except KeyboardInterrupt:
        best.bounds = replace(best.bounds, cut_short=True)
    interrupted = best.bounds.cut_short and time.monotonic() < best.deadline
    if best.bounds.cut_short:
        if interrupted and not settings.interruptible:
            raise KeyboardInterrupt
        in_time = time.monotonic() < best.deadline + _LAST_CHANCE
        if in_time and not best.bounds.settled(model, _FAR):
            best.offer(greedy_plan(model, best.rows, best.prices.penalty))
    return replace(best.solution(), interrupted=interrupted)


def _search_and_tighten(best: SearchState, start: Solution | None) -> None:
    """Aim at the default gap first: the prices for a tighter one can take all the time there is."""
    asked, penalty = best.settings, best.prices.penalty
    if asked.gap < defaults.GAP and asked.solver == "auto":
        best.settings = replace(asked, gap=defaults.GAP)
        try:
            _search(best, start)
        finally:
            best.settings = asked
        if best.may_stop(asked.gap):
            return
        best.prices, start = replace(best.prices, penalty=penalty), None
    _search(best, start)


def _search(best: SearchState, start: Solution | None) -> None:
    model, rows, settings = best.model, best.rows, best.settings
    auto = settings.solver == "auto"
    # Limits on counts alone are solved exactly, so a start must be exact to be kept.
    gap = settings.gap if any(slot.counts is None for slot in rows.slots) else 0.0
    items = adopt(best, start, gap) if start else None
    if items is not None and best.bounds.settled(model, gap):
        close(best)
        return

    items = screen(model, rows) if items is None else items
    deadline = best.deadline = best.deadline - _FINISHING * len(items)
    relaxation = relax_pooled(model, rows, items, best.prices, settings.gap, deadline, best.prove)
    # Prices that the deadline left half worked out do not replace earlier ones.
    if time.monotonic() < deadline or not best.prices.of_row.any():
        best.prices = relaxation.prices
    if relaxation.shortfall > _NOISE:
        least = least_shortfall(model, rows, relaxation.prices, deadline)
        best.bounds = replace(best.bounds, least_shortfall=least)
    if best.is_hopeless:
        return

    if auto:
        _pack(best, relaxation)
        _solve_by_role(best, relaxation)
        branch_on_counts(best, relaxation)
        if best.bounds.incumbent.shortfall and not (best.bounds.cut_short or best.is_hopeless):
            _pack_for_gain(best, relaxation)
        shortfall = best.bounds.incumbent.shortfall
        close(best)
        if best.bounds.incumbent.shortfall < shortfall:  # That was bought with no eye to gain.
            _repack(best, relaxation, best.prices, settings.gap)
    else:
        best.offer(greedy_plan(model, rows, best.prices.penalty))
        best.prove(relaxation)
        best.bounds = solve_general(model, best.bounds, settings, deadline)
    best.prove(relaxation)
    if best.bounds.cut_short:
        return
    choice = earliest_among_equals(model, relaxation.options, best.bounds.incumbent)
    best.bounds = replace(best.bounds, incumbent=choice)


def _pack(best: SearchState, relaxation: Relaxation) -> None:
    flow = aims_at_optimum(best.rows) and is_flow(relaxation.options)
    gap = 0.0 if flow else _fair_gap(best, relaxation)
    best.prove(relaxation)
    if best.bounds.least_shortfall and not flow:
        gap = math.inf  # These prices serve to find the least shortfall, and not to weigh gains.
    elif best.bounds.settled(best.model, gap):
        return
    packer = Packer(relaxation.options, relaxation.prices)
    packing = first_packing(packer, relaxation.shares)
    best.follow(exchanges(packer, packing) if flow else iter([packing]), relaxation, gap)
    if flow:
        return
    if packer.touches[:, :-1].any() and not best.may_stop(gap):
        halved = halvings(packer, packing, relaxation.shares, best.deadline)
        packing = best.follow(halved, relaxation, gap) or packing
    if gap < math.inf:
        _cut_by_patterns(best, relaxation, gap)
    if _lacks_required(packing) and not best.bounds.least_shortfall:
        packing = _fit_required(best, relaxation.prices, packing, gap)
    if packing.shortfall > best.bounds.incumbent.shortfall:
        # A plan that was given to start from meets the floors. Mending this one may gain far more.
        _repack(best, relaxation, relaxation.prices, gap, assess(best.model, packing.analyst_of))
    while True:
        open_gap = best.bounds.bound - best.bounds.incumbent.gain
        _repack(best, relaxation, relaxation.prices, gap)
        has_paid = best.bounds.bound - best.bounds.incumbent.gain < (1 - _PAYS) * open_gap
        if not has_paid or best.may_stop(max(gap, _WIDE)):
            return


def _lacks_required(packing: Packing) -> bool:
    options = packing.options
    return bool(options.required @ options.by_item(packing.taken) < options.rows.demanded)


def _fit_required(best: SearchState, prices: Prices, packing: Packing, gap: float) -> Packing:
    """Weigh what is left out by its length squared: short items find room where a long one cannot.

    Counted in cases, such an exchange would seem to lead further from the rules.
    """
    model, plan = best.model, packing.analyst_of
    if best.may_stop(gap):
        return packing
    length = model.least_effort / (usual_size(model.least_effort) or 1.0)
    weight = np.ceil(64 * length**2 + 1) / 64  # Such fractions add up with no rounding error.
    rows = replace(best.rows, required=best.rows.required * weight)
    options = around_plan(model, rows, prices, np.flatnonzero(rows.required), plan, best.deadline)
    packer = Packer(options, prices)
    for mended in repackings(packer, packer.measure(options.chosen_in(plan))):
        if not mended.shortfall:
            best.offer(mended.analyst_of)
            return mended
        if best.may_stop(gap):
            break
    return packing


def _cut_by_patterns(best: SearchState, relaxation: Relaxation, gap: float) -> None:
    if best.may_stop(gap) or (patterns := Patterns.of(best.model, best.rows)) is None:
        return
    choice, prices = best.bounds.incumbent, relaxation.prices
    if found := solve_by_patterns(
        patterns, prices, choice.analyst_of, gap / 5 * abs(choice.gain), best.deadline
    ):
        bound, plan = found
        best.offer(plan)
        best.improve(bound=bound + prices.penalty * best.bounds.incumbent.shortfall)
        if (rounded := assess(best.model, plan)).fits and rounded.shortfall:
            _repack(best, relaxation, prices, gap, rounded)


def _solve_by_role(best: SearchState, relaxation: Relaxation) -> None:
    """Pool the limits of those who are alike, but keep items whole: a better bound, and a plan."""
    model, gap = best.model, best.settings.gap
    if best.may_stop(gap) or best.bounds.incumbent.shortfall:
        return
    if (pools := Pools.of(model, best.rows)) is None or len(pools.heads) > _MOST_ROLES:
        return
    settings = Settings(max(gap, defaults.GAP) / 4, until=best.deadline, closing_gap=math.inf)
    pooled = SearchState(pools.model(), settings)
    pooled.offer(np.append(pools.pool, NOBODY)[best.bounds.incumbent.analyst_of])
    _search(pooled, None)
    best.learn_from(pooled)
    choice = pooled.bounds.incumbent
    if not best.may_stop(gap) and (offers := pools.offers(choice.analyst_of)):
        dealt = first_packing(Packer(offers, relaxation.prices), np.zeros(len(offers)))
        _repack(best, relaxation, relaxation.prices, gap, assess(model, dealt.analyst_of))
    # No bound from the pooled model can fall below its own plan.
    lead = max(relative_gap(best.bounds.incumbent.gain, choice.gain), 0.0)
    if not best.may_stop(max(gap, best.settings.closing_gap)) and lead <= gap:
        pooled.settings = replace(settings, gap=gap - lead, closing_gap=0.0)
        close(pooled)
        best.learn_from(pooled)


def _pack_for_gain(best: SearchState, severe: Relaxation) -> None:
    """The high penalty found the least shortfall. Lower ones are needed to tell gains apart."""
    gap, shortfall = _fair_gap(best, severe), best.bounds.incumbent.shortfall
    mild = relax_short(best.model, severe, shortfall, gap, best.deadline)
    best.prices = mild.prices
    best.prove(mild)
    for prices in prices_between(mild.prices, severe.prices):
        _repack(best, mild, prices, gap)


def _repack(
    best: SearchState,
    relaxation: Relaxation,
    prices: Prices,
    gap: float,
    start: Assignment | None = None,
) -> None:
    """Improve a plan, by default the best, on a shortlist drawn up afresh around break-even."""
    if best.may_stop(gap):
        return
    model, rows, incumbent = best.model, best.rows, start or best.bounds.incumbent
    found, plan = scan(model, rows, prices, best.deadline), incumbent.analyst_of
    items = found.best(3 * len(relaxation.options.items))
    options = around_plan(model, rows, prices, items, plan, best.deadline)
    # A group wins back no more than it wastes, so options that lose more only slow each try.
    waste = found.bound + prices.penalty * incumbent.shortfall - incumbent.gain
    most = waste * min(1.0, _WASTEFUL / len(model.speed))
    options = options.only((options.reduced_costs(prices)[0] <= most) | options.chosen_in(plan))
    packer = Packer(options, prices)
    tries = repackings(packer, packer.measure(options.chosen_in(plan)))
    best.follow(islice(tries, _QUICK_TRIES), relaxation, gap)
    if gap < math.inf and not best.may_stop(gap) and best.bounds.settled(model, _FAR):
        choice = best.bounds.incumbent
        forced = forced_waste(model, rows, prices, found, choice.analyst_of, gap * abs(choice.gain))
        best.improve(bound=found.bound - forced + prices.penalty * choice.shortfall)
    best.follow(tries, relaxation, gap)


def _fair_gap(best: SearchState, relaxation: Relaxation) -> float:
    """The gap asked for, less the tolerance that one item would bring if it outweighs the rest."""
    gains = np.abs(relaxation.options.gain * relaxation.shares)
    largest, total = float(gains.max(initial=0.0)), float(gains.sum())
    return best.settings.gap * (1 - largest / total if 2 * largest > total else 1)

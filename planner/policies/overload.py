"""Where `review: all` cannot be met: do nearly as much required work as fits, and save most.

The solver counts shortfall in cases, which would favour the shortest. So those rules give way to
one floor on required work that can be met, and the solver is asked again.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from planner.core import defaults
from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.problem import Problem
from planner.core.work import on_cases, required_work
from planner.policies.modelling import as_model, exceeds_capacity, holding
from planner.policies.walk import walk
from planner.solver.bounds import assess
from planner.solver.formulation import option_blocks
from planner.solver.model import Model, Settings, Solution, Status
from planner.solver.solve import solve

ENOUGH_PERCENT = 99
"""Of the most work that fits. The rest is what lets savings choose among the required cases."""

_WORK_GAP = 0.002


class Eased(NamedTuple):
    solution: Solution
    """Its prices are those of the problem's own limits."""
    work_floor: Limit | None
    """None where the `review: all` rules stand as they are."""


def solve_easing(
    problem: Problem, model: Model, settings: Settings, start: Solution | None = None
) -> Eased:
    """Solve a model that has the problem's items and limits, easing `review: all` if need be."""
    if not len(demanded := _demanded(problem, model)):
        return Eased(solve(model, settings, start), None)
    stages = _Stages(settings, settings.deadline_from_now())
    if not (is_impossible := exceeds_capacity(model, demanded)):
        strict = _meeting_the_rules(model, stages, start)
        if not assess(model, strict.analyst_of).shortfall:
            return Eased(strict, None)
        is_impossible = strict.status == "short"

    floor, busiest, is_enough = _escalated_first(problem, model, stages)
    # Until the others' shortfall is known, that of the plan to start from must do.
    lacking = assess(_without_mandates(problem, model), busiest.analyst_of).shortfall
    held_to = eased(problem, model, floor, lacking)
    found = stages.solve(held_to, busiest)
    is_closest = found.status == "short" or not assess(held_to, found.analyst_of).shortfall
    found = topped_up(problem, model, replace(found, prices=found.prices[: len(model.limits)]))
    if found.gap > settings.gap:  # The search may not have got past the plan that it started from.
        found = _adding(model, found, model.ceiling > 0, model.ceiling, at_a_loss=False)
    if assess(model, found.analyst_of).shortfall:
        proven = is_impossible and is_enough and is_closest
        status: Status = "short" if proven else "time_limit"
        found = replace(found, status=status, cannot_meet_floors=is_impossible)
    return Eased(found, floor)


def eased(problem: Problem, model: Model, floor: Limit | None, lacking: float) -> Model:
    """The model with `floor` in place of the `review: all` rules.

    The floor is scaled so that to miss it at all is to fall more than `lacking` short. So a plan
    within that shortfall does the work, whatever other floors it misses.
    """
    if floor is None:
        return model
    counts = problem.items.combine(np.add, cast(Ints, floor.counts))
    if floor.demands_all:
        counts = np.sign(counts)
        lower = int(counts.sum())
    else:
        unit = int(np.gcd.reduce(counts)) or 1
        counts, lower = counts // unit, math.ceil(floor.lower / unit)
    firmness = int(lacking) + 1
    firm = replace(floor, lower=float(firmness * lower), counts=firmness * counts)
    return replace(model, limits=(*_without_mandates(problem, model).limits, firm))


def comparable_plans(best: Evaluation, model: Model | None = None) -> tuple[Model, float]:
    """The plans that come as close to the rules as `best`: a model, and the shortfall allowed."""
    problem, floor = best.problem, best.work_floor
    model = model or as_model(problem)
    if floor is None and best.shortfall and len(_demanded(problem, model)):
        # A run folder of 0.1.0 does not hold the floor.
        stages = _Stages(Settings(), Settings().deadline_from_now())
        floor = _escalated_first(problem, model, stages)[0]
    model = eased(problem, model, floor, best.quota_shortfall)
    return model, assess(model, best.analyst_of_item).shortfall


def topped_up(problem: Problem, model: Model, solution: Solution) -> Solution:
    """With any required items that fit in the room that is left, even at a loss."""
    return _adding(model, solution, required_work(problem) > 0, model.ceiling)


def with_postponed_that_fit(problem: Problem, model: Model, solution: Solution) -> Solution:
    """The same for the mandatory cases that could wait, those due first going first."""
    if problem.postponed is None or problem.aging is None or not problem.postponed.any():
        return solution
    days = np.where(problem.postponed, problem.aging.days_left, math.inf)
    soonest = problem.items.combine(np.minimum, days)
    return _adding(model, solution, soonest < math.inf, -soonest)


def _adding(
    model: Model, solution: Solution, wanted: Bools, priority: Floats, *, at_a_loss: bool = True
) -> Solution:
    analyst_of = solution.analyst_of
    rest = holding(model, np.flatnonzero(analyst_of != NOBODY), analyst_of)
    added = walk(replace(rest, limits=_caps(rest)), priority, wanted, at_a_loss=at_a_loss)
    choice = assess(model, np.maximum(analyst_of, added))
    return replace(solution, analyst_of=choice.analyst_of, gain=choice.gain)


@dataclass
class _Stages:
    """Solves that share one deadline. Ctrl-C leaves those that follow no time."""

    settings: Settings
    deadline: float
    interrupted: bool = False

    def solve(
        self,
        model: Model,
        start: Solution | None = None,
        share: float = 1.0,
        *,
        all_or_nothing: bool = False,
        settings: Settings | None = None,
    ) -> Solution:
        """`share` is of the time that is left."""
        now = time.monotonic()
        until = now + share * (self.deadline - now)
        asked = replace(settings or self.settings, until=until, all_or_nothing=all_or_nothing)
        solution = solve(model, asked, start)
        if solution.interrupted:
            self.deadline, self.interrupted = time.monotonic(), True
        return replace(solution, interrupted=self.interrupted)


def _meeting_the_rules(model: Model, stages: _Stages, start: Solution | None) -> Solution:
    """The best plan if the rules can be met. Until one is found, time is kept to ease them."""
    asked = stages.settings
    if asked.time_limit and asked.solver == "auto":
        usual = replace(asked, gap=max(asked.gap, defaults.GAP), time_limit=None)
        first = stages.solve(model, start, share=2 / 3, all_or_nothing=True, settings=usual)
        if first.interrupted or first.status == "short":
            return first
        if not assess(model, first.analyst_of).shortfall:
            return stages.solve(model, first, all_or_nothing=True)
    return stages.solve(model, start, share=2 / 3, all_or_nothing=True)


def _escalated_first(
    problem: Problem, model: Model, stages: _Stages
) -> tuple[Limit, Solution, bool]:
    """As `_work_floor`, in the room that as many escalated cases as fit leave."""
    if problem.escalated is None:
        return _work_floor(problem, model, stages)
    waiting = np.sign(required_work(problem)) * problem.items.combine(np.add, problem.escalated)
    exactly = replace(stages.settings, gap=0.0, solver="auto", progress=None)
    first = stages.solve(_for_work(model, waiting), share=1 / 4, settings=exactly).analyst_of
    taken = np.flatnonzero(first != NOBODY)
    floor, busiest, is_enough = _work_floor(problem, holding(model, taken, first), stages)
    # One escalated case outweighs all other work, so no amount of that makes up for it.
    counts = cast(Ints, floor.counts)
    weight = int(counts.sum()) + 1
    floor = replace(
        floor,
        lower=floor.lower + weight * len(taken),
        counts=counts + weight * on_cases(problem, waiting),
    )
    return floor, replace(busiest, analyst_of=np.maximum(busiest.analyst_of, first)), is_enough


def _work_floor(problem: Problem, model: Model, stages: _Stages) -> tuple[Limit, Solution, bool]:
    """The work to demand, a plan that does it, and whether it is proven to be enough.

    Savings and the choice of solver play no part, so scenarios with the same limits agree on it.
    """
    work = required_work(problem)
    possible = np.zeros(len(work), dtype=bool)
    for options in option_blocks(_for_work(model, work)):
        possible[options.items] = True
    work = work * possible
    floor = Limit("required work", float(work.sum()), counts=on_cases(problem, work), kind="rule")
    busy = _for_work(model, work)
    settings = replace(stages.settings, gap=_WORK_GAP, solver="auto", progress=None)

    # What nobody can take, or an `at_least` that cannot be met, is no reason to drop the rest.
    each = replace(floor, lower=float(possible.sum()), counts=possible)
    whole = replace(busy, limits=(*busy.limits, each))
    found = None
    if not exceeds_capacity(model, np.flatnonzero(work)):
        found = stages.solve(whole, share=1 / 2, all_or_nothing=True, settings=settings)
    if found is None or found.gain < floor.lower:
        found = stages.solve(busy, share=1 / 2, settings=settings)
    if found.gain < _enough_of(found.bound):
        # Where a shift holds only a few cases, the default effort may not come near enough.
        patient = replace(settings, gap=1 - ENOUGH_PERCENT / 100, time_limit=math.inf)
        found = stages.solve(busy, found, share=1 / 4, settings=patient)
    is_enough = found.gain >= _enough_of(found.bound)
    if found.gain < floor.lower:
        floor = replace(floor, lower=_enough_of(found.bound if is_enough else found.gain))
    return floor, replace(found, prices=np.zeros(0)), is_enough


def _enough_of(work: float) -> float:
    """Work is whole, so a bound on it rounds down, and a share of that rounds up."""
    return float(math.ceil(math.floor(work + 1e-6) * ENOUGH_PERCENT / 100))


def _for_work(model: Model, work: Ints) -> Model:
    """The model in which an item gains its work, and nothing is demanded."""
    return replace(model.gaining(work.astype(float)), limits=_caps(model))


def _caps(model: Model) -> tuple[Limit, ...]:
    return tuple(replace(limit, lower=0.0) for limit in model.limits)


def _demanded(problem: Problem, model: Model) -> Ints:
    """The items that `review: all` rules still ask for."""
    mandates = problem.mandates
    both = zip(problem.limits, model.limits, strict=True)
    items = [left.counted for limit, left in both if limit in mandates and left.demands_all]
    return np.unique(np.concatenate([np.zeros(0, dtype=np.intp), *items]))


def _without_mandates(problem: Problem, model: Model) -> Model:
    mandates = problem.mandates
    limits = (
        replace(left, lower=0.0) if limit in mandates else left
        for limit, left in zip(problem.limits, model.limits, strict=True)
    )
    return replace(model, limits=tuple(limits))

"""The order in which closing tries things."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import cycle

import numpy as np

from planner.core.arrays import NOBODY
from planner.solver.bounds import Assignment, Bounds, assess
from planner.solver.closing.branch_and_price import BranchAndPrice
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import Core, SortedChoices
from planner.solver.closing.decomposition import decompose, initial_multipliers
from planner.solver.closing.dive import FEW_ENOUGH_FOR_HIGHS
from planner.solver.closing.rebuild import Rebuilder
from planner.solver.closing.shortfall import reduce_shortfall
from planner.solver.formulation import has_few_options
from planner.solver.model import CLOSED_GAP
from planner.solver.state import SearchState

_EFFORTS = (1, 4, 16, 64, 256, 1024, 4096)

# These three are for one unit of effort.
_CHOICES_TO_DECOMPOSE = 20_000
_CHOICES_TO_BRANCH_ON = 400
_FILLS = 20_000

_SHORT_QUEUE, _MOST_TO_BRANCH_AND_PRICE = 5, 40
"""Reviews for each analyst, and analysts."""

_LONGER_QUEUE, _WIDE_GAP = 15, 0.004
"""Such queues take seconds to branch and price, which is worth it only to close such a gap."""

_MOST_TO_DECOMPOSE = 50
"""Analysts. For more, the default effort takes seconds and hardly moves the bound."""

_GROUPS = (3, 4, 3, 5)
"""How many analysts to rebuild at a time. Between these comes the whole team."""

_USUAL_GAP = 0.005
"""A wider gap says that the plan is poor, and not that prices have further to move."""


def close(best: SearchState) -> None:
    """Improve the plan and the bound. Any prices give a true bound; good ones save time."""
    closing = _Closing(best)
    with suppress(TimeoutError):
        closing.run()
    best.bounds = replace(best.bounds, cut_short=closing.budget.cut_short)


class _Closing:
    def __init__(self, best: SearchState) -> None:
        self.best, self.model, self.settings = best, best.model, best.settings
        patient = self.settings.time_limit is not None
        self.gap = max(self.settings.gap, 0.0 if patient else self.settings.closing_gap)
        thorough = patient or len(self.model.limits) == 1 or self.is_small
        self.budget = Budget(best.deadline, best.bounds.cut_short, thorough)
        self.rng = np.random.default_rng(0)

    def run(self) -> None:
        for effort in _EFFORTS:
            self.budget.renew(effort)
            if not (self.finished or self.bounds.shortfall_is_least):
                self.best.bounds = reduce_shortfall(
                    self.model, self.best.rows, self.bounds, self.budget
                )
            if not self.finished:
                self._raise_gain()
            if self.finished or not self.goes_on:
                break
        if self.bounds.settled(self.model, self.settings.gap) and not self.budget.cut_short:
            self._try_for_optimum()

    @property
    def bounds(self) -> Bounds:
        return self.best.bounds

    @property
    def incumbent(self) -> Assignment:
        return self.bounds.incumbent

    @property
    def finished(self) -> bool:
        settled = self.bounds.settled(self.model, self.gap)
        return settled or self.best.is_hopeless or self.budget.cut_short

    @property
    def goes_on(self) -> bool:
        """Whether to try again with more effort.

        By default the search gives up after its first round. It goes on if the user set a time
        limit, or if the plan misses a rule and nothing proves yet that every plan must.
        """
        may_yet_be_met = self.bounds.least_shortfall == 0 < self.incumbent.shortfall
        return self.settings.time_limit is not None or may_yet_be_met

    @property
    def allowance(self) -> float:
        """A bound this far above the plan's gain meets the gap, with a little to spare."""
        gap, gain = self.gap, self.incumbent.gain
        return 0.99 * gap / (1 + gap) * min(abs(gain), abs(self.model.base + gain))

    @cached_property
    def is_small(self) -> bool:
        return has_few_options(self.model)

    @cached_property
    def choices(self) -> SortedChoices:
        return SortedChoices.of(self.model, self.best.rows, self.best.prices, self.budget.deadline)

    def _core(self, most: int, forgone: float) -> Core:
        """Plans that beat ours by no more than `forgone` may lie outside it."""
        choice = self.incumbent
        return self.choices.core(choice.analyst_of, choice.shortfall, choice.gain + forgone, most)

    def _raise_gain(self) -> None:
        effort = self.budget.effort
        forgone = 0.0 if self.is_small else self.allowance / 2
        core = self._core(_CHOICES_TO_DECOMPOSE * effort, forgone)
        if self._pack_apart(core, tolerance=forgone / 5):
            return
        if core.formulation.width <= _CHOICES_TO_BRANCH_ON and effort == 1:
            self._branch(core)
        if not self.finished and (self.goes_on or len(self.model.speed) <= _MOST_TO_DECOMPOSE):
            self._decompose(core, forgone)

    def _decompose(self, core: Core, forgone: float) -> None:
        effort = self.budget.effort
        if self._has_queues_up_to(_SHORT_QUEUE) and core.formulation.width > FEW_ENOUGH_FOR_HIGHS:
            self._branch_and_price(core)
            if self.finished or not self.is_small:
                return
        rebuilder = self._solve_dual(core)
        # HiGHS is worth its time where it can finish a proof, or there are few knapsacks.
        few_knapsacks = rebuilder is None or rebuilder.parts.knapsacks <= min(_GROUPS)
        if rebuilder and effort > 1:
            self._rebuild(rebuilder)
        if self.finished:
            return
        if rebuilder and (narrowed := self._narrowed(rebuilder)):
            self._branch(narrowed)
        elif few_knapsacks:
            self._branch(self._core(_CHOICES_TO_BRANCH_ON * effort, forgone))
        is_wide = not (self.finished or self.bounds.settled(self.model, _WIDE_GAP))
        may_pay = is_wide and not core.shortfall and self._has_queues_up_to(_LONGER_QUEUE)
        if rebuilder and effort == 1 and may_pay:
            self._branch_and_price(self._core(_CHOICES_TO_DECOMPOSE, forgone), _WIDE_GAP)

    def _narrowed(self, rebuilder: Rebuilder) -> Core | None:
        """What the knapsack bound leaves open, if that is little enough to branch on."""
        to_beat = self.incumbent.gain + max(self.allowance / 2, rebuilder.core.rounded_off)
        core = rebuilder.core.narrowed(
            rebuilder.dual.bound_with, self.incumbent.analyst_of, to_beat
        )
        few = core.formulation.width <= _CHOICES_TO_BRANCH_ON * self.budget.effort
        return core if few else None

    def _pack_apart(self, core: Core, tolerance: float) -> bool:
        """Where nothing ties the analysts together, their knapsacks are the whole problem."""
        parts = decompose(core.formulation)
        if parts.priced.any():
            return False
        iterates = parts.solve(
            prices=np.zeros(len(parts.priced)),
            tolerance=max(core.rounded_off, tolerance),
            most_fills=_FILLS * self.budget.effort,
            deadline=self.budget.deadline,
        )
        self.best.improve(
            assess(self.model, core.formulation.plan(iterates.taken)), core.bound(iterates.bound)
        )
        return True

    def _has_queues_up_to(self, length: int) -> bool:
        """Whether whole queues are few enough to generate, and too lumpy for prices alone."""
        team, reviews = len(self.model.speed), np.count_nonzero(self.incumbent.analyst_of != NOBODY)
        return bool(1 < team <= _MOST_TO_BRANCH_AND_PRICE and reviews <= length * team)

    def _branch_and_price(self, core: Core, within: float = 0.0) -> None:
        """`within` is a share of the gain that may stay open, beyond the gap asked for."""
        whole, parts = core.formulation, decompose(core.formulation)
        if (prices := initial_multipliers(whole, parts, self.budget.deadline)) is None:
            return
        self.budget.renew(self.budget.effort)
        tree = BranchAndPrice(
            parts,
            self.budget,
            offer=lambda taken: self.best.improve(assess(self.model, whole.plan(taken))),
            enough=lambda: self._enough(core) + within * abs(self.incumbent.gain),
        )
        chosen = whole.options.chosen_in(self.incumbent.analyst_of)
        bound = min(self.bounds.bound, self.choices.bound_at(core.shortfall))
        self.best.improve(bound=core.bound(tree.search(chosen, prices, bound, self._gap_to(bound))))

    def _gap_to(self, bound: float) -> float:
        return min(bound - self.incumbent.gain, _USUAL_GAP * abs(bound) or math.inf)

    def _enough(self, core: Core) -> float:
        """A bound on the core that would end the search."""
        gain = self.incumbent.gain
        return gain + max(self.allowance, core.rounded_off, CLOSED_GAP / 2 * abs(gain))

    def _solve_dual(self, core: Core) -> Rebuilder | None:
        if core.formulation.width <= FEW_ENOUGH_FOR_HIGHS:
            return None
        bound = self.choices.bound_at(core.shortfall)
        rebuilder = Rebuilder.of(core, self._gap_to(bound), self.budget)
        if rebuilder is None:
            return None
        if rebuilder.improves_on(bound) or self.budget.effort > 1:
            rebuilder = rebuilder.with_lower_bound(self._enough(core))
        else:
            # Alone, each analyst can fill a shift exactly. Such knapsacks are slow and tell little.
            self.budget.work = 0.0
        self.best.improve(bound=core.bound(rebuilder.dual.bound))
        return rebuilder

    def _rebuild(self, rebuilder: Rebuilder) -> None:
        team = len(self.model.speed)
        for size in cycle((team, *_GROUPS)):
            if self.finished or self.budget.spent:
                return
            self.best.improve(rebuilder.rebuild(self.incumbent, size, self.rng))

    def _branch(self, core: Core) -> None:
        # HiGHS measures its gap on the open options alone.
        allowance, open_gain = self.allowance, abs(self.incumbent.gain - core.formulation.constant)
        gap = 0.9 * allowance / (open_gain + allowance) if allowance else 0.0
        result = self.budget.branch(core.formulation, self.incumbent.analyst_of, gap)
        self.best.improve(result.choice, core.bound(result.bound))

    def _try_for_optimum(self) -> None:
        """The gap is met. On a small problem, closing it altogether is worth a moment."""
        if not (self.is_small and self._matters(self.bounds.bound)):
            return
        core = self._core(_CHOICES_TO_BRANCH_ON, forgone=0.0)
        if self._pack_apart(core, tolerance=0.0):
            return
        # One limit that a whole team shares is a small enough problem to finish.
        search = self.budget.branch if len(self.model.limits) == 1 else self.budget.touch_up
        result = search(core.formulation, self.incumbent.analyst_of)
        self.best.improve(result.choice, core.bound(result.bound))

    def _matters(self, bound: float) -> bool:
        """Whether a gap is open by the measure of ordinary reviews, and not of one huge one."""
        items = np.flatnonzero(self.incumbent.analyst_of != NOBODY)
        gains = np.sort(np.abs(self.model.gain(self.incumbent.analyst_of[items], items)))
        ordinary = gains[(len(gains) - 1) // 2] * len(gains) if len(gains) else 0.0
        return bool(bound - self.incumbent.gain > CLOSED_GAP * min(ordinary, abs(bound)))

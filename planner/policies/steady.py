"""Replan without reshuffling: keep as many queued reviews in place as a small loss allows.

Each review that stays in place earns a bonus. The higher the bonus, the more stay and the more is
lost, so a short search finds the highest one that the allowance pays for.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from planner.core import defaults
from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.problem import Problem
from planner.policies.optimal import Optimum, optimal
from planner.policies.options import as_model, priced_gain
from planner.solver.formulation import Row, formulate
from planner.solver.mip import solve_mip
from planner.solver.model import Model, Settings, Solution
from planner.solver.solve import solve
from planner.solver.standing import FEW_OPTIONS, assess

_TRIES = 4
_WELL_SPENT = 0.6
"""The share of the allowance past which a further try would keep few more."""
_NODES = 2_000


def steady(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """The optimal plan, where no earlier one has queued anything."""
    fresh = optimal(problem, settings, start)
    if (queued := problem.queued) is None:
        return fresh
    model = as_model(problem)
    savings = fresh.evaluation.expected_savings
    allowance = queued.stability * abs(savings.sum() - savings[problem.done.cases].sum())
    # Measured from the bound, so that it holds against the true optimum and not only this one.
    least_gain = min(fresh.solution.gain, fresh.solution.bound - allowance)
    place_of = problem.items.combine(np.maximum, queued.analyst_of)
    search = _Search(model, place_of, fresh.solution, least_gain, settings)
    best = search.by_bonus()
    if len(place_of) * len(model.speed) <= FEW_OPTIONS:
        best = search.exactly(best)
    kept = Optimum.checked(problem, model, best, settings)
    given_up = max(0.0, fresh.solution.gain - best.gain)
    return replace(kept, given=("as many reviews left in place",), given_up=given_up)


@dataclass(frozen=True)
class _Search:
    model: Model
    place_of: Ints
    """(items,) The analyst whose queue held each item."""
    fresh: Solution
    least_gain: float
    settings: Settings

    def by_bonus(self) -> Solution:
        """Its bound is on plans that keep at least as many in place."""
        best, bonus = self.fresh, self._first_bonus()
        affordable, too_dear = 0.0, math.inf
        slack = self.fresh.gain - self.least_gain
        for _ in range(_TRIES):
            if self._kept(best.analyst_of) == len(self._keepable) or best.status == "time_limit":
                break
            trial = self._with_bonus(bonus, start=best)
            if not self._is_allowed(trial.analyst_of):
                too_dear = bonus
                bonus = math.sqrt(affordable * bonus) if affordable else bonus / 3
                continue
            best = max(best, trial, key=lambda found: self._kept(found.analyst_of))
            if self.fresh.gain - trial.gain >= _WELL_SPENT * slack:
                break
            affordable = bonus
            bonus = math.sqrt(bonus * too_dear) if too_dear < math.inf else 3 * bonus
        return best

    def exactly(self, best: Solution) -> Solution:
        """A bonus can step over the best trade. Few options allow a direct search for it."""
        deadline = time.monotonic() + (self.settings.time_limit or defaults.TIME_LIMIT)
        in_place = self._bonused(np.abs(self.model.gain(*self._queued_pairs)).sum() + 1)
        formulation = formulate(
            self.model,
            options=replace(
                (options := formulate(in_place).options),
                gain=self.model.gain(options.analysts, options.items),
            ),
            shortfall=assess(self.model, self.fresh.analyst_of).shortfall,
        )
        columns = np.arange(len(options))
        stays = options.chosen_in(self.place_of).astype(float)
        most_kept = formulation.with_rows(Row("gain", columns, options.gain, lower=self.least_gain))
        objective = np.pad(stays, (0, len(formulation.continuous)))
        found = solve_mip(most_kept.maximising(objective), deadline, nodes=_NODES).choice
        kept = max(self._kept(best.analyst_of), self._kept(found.analyst_of) if found else 0)
        result = solve_mip(
            formulation.with_rows(Row("kept", columns, stays, lower=kept)), deadline, nodes=_NODES
        )
        if not (choice := result.choice) or not self._is_allowed(choice.analyst_of):
            return best
        if self._kept(choice.analyst_of) < kept:
            return best
        bound = min(result.bound, self.fresh.bound)
        return replace(self.fresh, analyst_of=choice.analyst_of, gain=choice.gain, bound=bound)

    @property
    def _queued_pairs(self) -> tuple[Ints, Ints]:
        return self.place_of[self._keepable], self._keepable

    @property
    def _keepable(self) -> Ints:
        items = np.flatnonzero(self.place_of != NOBODY)
        return items[np.isfinite(self.model.gain(self.place_of[items], items))]

    def _kept(self, analyst_of: Ints) -> int:
        return int(np.count_nonzero((analyst_of == self.place_of) & (analyst_of != NOBODY)))

    def _is_allowed(self, analyst_of: Ints) -> bool:
        choice, fresh = assess(self.model, analyst_of), assess(self.model, self.fresh.analyst_of)
        rounding = 1e-12 * abs(self.least_gain)
        return choice.shortfall <= fresh.shortfall and choice.gain >= self.least_gain - rounding

    def _first_bonus(self) -> float:
        """The fresh prices tell roughly what each review loses by staying. Keep the cheapest."""
        analysts, items = self._queued_pairs
        everyone = np.arange(len(self.model.speed))[:, None]
        priced = priced_gain(self.model, self.fresh.prices, everyone, items)
        losses = np.sort(priced.max(axis=0, initial=0) - priced[analysts, np.arange(len(items))])
        affordable = losses[np.cumsum(losses) <= self.fresh.gain - self.least_gain]
        tie_breaker = max(self.settings.gap, 1e-9) * abs(self.fresh.gain) or 1e-9
        return max(float(affordable.max(initial=0)), tie_breaker)

    def _bonused(self, bonus: float) -> Model:
        def gain(analysts: Ints, items: Ints) -> Floats:
            return self.model.gain(analysts, items) + bonus * (analysts == self.place_of[items])

        ceiling = self.model.ceiling + bonus * (self.place_of != NOBODY)
        return replace(self.model, gain=gain, ceiling=ceiling)

    def _with_bonus(self, bonus: float, start: Solution) -> Solution:
        # Bonuses swell the total that the solver's gap is a share of.
        scale = abs(self.fresh.gain)
        gap = self.settings.gap * scale / (scale + bonus * len(self._keepable))
        found = solve(self._bonused(bonus), replace(self.settings, gap=gap, progress=None), start)
        earned = bonus * self._kept(found.analyst_of)
        return replace(
            found,
            gain=assess(self.model, found.analyst_of).gain,
            bound=min(found.bound - earned, self.fresh.bound),
            prices=self.fresh.prices,
        )

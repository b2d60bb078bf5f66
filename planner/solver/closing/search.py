"""The order in which closing tries things, and how much it spends on each."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import Losses
from planner.solver.closing.dive import dive
from planner.solver.closing.haggle import haggle
from planner.solver.closing.split import Split, split
from planner.solver.formulation import (
    Formulation,
    counted_by_floors,
    formulate,
    formulate_shortfall,
    has_few_options,
)
from planner.solver.model import CLOSED_GAP, Model, Settings
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.standing import Choice, Standing, assess

_WORK = 15e6
_NODES = 200
_KERNEL = 150
_CHOICES_PER_REVIEW = 10
_MOST_CHOICES = 5_000
_FILLS = 5_000
LOG = lambda *a: None


class Search:
    def __init__(
        self,
        model: Model,
        standing: Standing,
        rows: Rows,
        prices: Prices,
        settings: Settings,
        deadline: float,
    ) -> None:
        self.model, self.standing, self.settings = model, standing, settings
        self.rows, self.prices = rows, prices
        self.budget = Budget(deadline, interrupted=standing.cut_short)
        self.rng = np.random.default_rng(0)

    def run(self) -> None:
        effort = 1
        while not self.done:
            if self.unproven_shortfall:
                self.reduce_shortfall(effort)
            self.raise_gain(effort)
            if self.settings.time_limit is None:
                break
            effort *= 2
        if self.settled and not self.standing.settled(self.model, 0.0):
            if has_few_options(self.model) and not self.budget.cut_short:
                self.settings = replace(self.settings, gap=0.0)
                self.branch(_KERNEL * 2, _NODES, 1)

    @property
    def settled(self) -> bool:
        return self.standing.settled(self.model, self.settings.gap)

    @property
    def done(self) -> bool:
        return self.settled or self.budget.cut_short

    @property
    def unproven_shortfall(self) -> bool:
        return self.standing.choice.shortfall > self.standing.least_shortfall

    @cached_property
    def losses(self) -> Losses:
        items = np.flatnonzero((self.model.ceiling > 0) | counted_by_floors(self.model))
        return Losses.of(self.model, self.rows, self.prices, items)

    def offer(self, choice: Choice | None = None, bound: float = math.inf) -> None:
        self.standing = self.standing.improved(choice, bound)
        if self.settings.progress:
            base = self.model.base
            self.settings.progress(base + self.standing.choice.gain, base + self.standing.bound)

    def reduce_shortfall(self, effort: int) -> None:
        model, prices = self.model, self.prices
        indifferent = replace(
            model, gain=lambda a, i: np.where(np.isfinite(model.gain(a, i)), 0.0, -math.inf)
        )
        in_cases = Prices(prices.of_row / prices.penalty, 1.0)
        items = np.flatnonzero(counted_by_floors(model))
        losses = Losses.of(indifferent, self.rows, in_cases, items)
        self.standing = self.standing.short_by_at_least(-losses.bound)
        LOG("short", self.standing.choice.shortfall, -losses.bound)
        if self.unproven_shortfall:
            self.budget.work = _WORK * effort
            self.plunge(self.standing.least_shortfall, effort)
        if self.unproven_shortfall:
            choice = self.standing.choice
            count = min(losses.count_within(1 - choice.shortfall), _MOST_CHOICES * effort)
            core = losses.core(count, np.where(counted_by_floors(model), choice.analyst_of, NOBODY))
            options = core.options.of(model, core.options.analysts, core.options.items)
            formulation = formulate_shortfall(model, options, choice.shortfall, core.held)
            result = self.budget.solve(formulation, _NODES * effort, choice.analyst_of)
            self.offer(result.choice)
            self.standing = self.standing.short_by_at_least(-max(result.bound, core.outside))

    def core(self, most: int, shortfall: float) -> tuple[Formulation, float]:
        choice, allowance = self.standing.choice, self.prices.penalty * shortfall
        worth = choice.gain - allowance if shortfall == choice.shortfall else -math.inf
        core = self.losses.core(min(most, self.losses.count_within(worth)), choice.analyst_of)
        formulation = formulate(self.model, core.options, shortfall, core.held)
        return formulation, core.outside + allowance

    def proven(self, formulation: Formulation, inside: float, outside: float) -> float:
        if math.isfinite(inside) and _grain(formulation):
            constant = formulation.constant
            inside = constant + math.floor(inside - constant + 1e-6 + CLOSED_GAP * abs(inside))
        return max(inside, outside)

    def branch(self, most: int, nodes: int, effort: int) -> None:
        choice = self.standing.choice
        formulation, outside = self.core(most, choice.shortfall)
        if _single(formulation):
            parts, prices = split(formulation, self.budget.deadline)
            bids = parts.bids(prices, _FILLS * effort, self.budget.deadline, _grain(formulation))
            choice = assess(self.model, formulation.plan(bids.taken))
            self.offer(choice, self.proven(formulation, bids.bound, outside))
            return
        result = self.budget.solve(formulation, nodes, choice.analyst_of)
        self.offer(result.choice, self.proven(formulation, result.bound, outside))
        LOG("branch", formulation.width, nodes, result.bound, outside)

    def raise_gain(self, effort: int) -> None:
        self.budget.work = _WORK * effort
        self.plunge(self.standing.choice.shortfall, effort)
        if not self.done:
            self.branch(_KERNEL * effort, _NODES * effort, effort)

    def plunge(self, shortfall: float, effort: int) -> None:
        budget = self.budget
        reviews = np.count_nonzero(self.standing.choice.analyst_of != NOBODY)
        most = min(_CHOICES_PER_REVIEW * reviews + _KERNEL, _MOST_CHOICES) * effort
        formulation, outside = self.core(most, shortfall)
        if _single(formulation):
            return self.branch(most, 0, effort)
        if formulation.width <= 60 or not (found := split(formulation, budget.deadline)):
            return None
        parts, prices = found
        gap = min(self.standing.bound - self.standing.choice.gain, 1e-3 * abs(self.standing.bound))
        if shortfall < self.standing.choice.shortfall:
            gap = 1e-3 * abs(self.standing.bound)
        market = haggle(parts, prices, 100, 0.3 * gap, self.enough(shortfall, formulation), budget)
        if shortfall == self.standing.choice.shortfall:
            self.offer(bound=self.proven(formulation, market.bound, outside))
        LOG("root", formulation.width, market.bound, outside, budget.work)
        team = np.unique(parts.analyst)
        size = len(team)
        while not (self.done or budget.spent) and shortfall <= self.standing.choice.shortfall:
            chosen = formulation.options.chosen_in(self.standing.choice.analyst_of)
            group = self.group(parts, market.shares, chosen, size)
            kept = chosen & ~np.isin(parts.analyst, group)
            rest = parts.after(kept)
            rest = rest.only(np.isin(rest.analyst, group))
            stride = 0.01 * gap * size / len(team)
            end = dive(
                rest, market.prices, ROUNDS, stride, self.enough(shortfall, formulation), budget
            )
            if end is not None:
                kept[end[0]] = True
                last = formulate(
                    self.model,
                    formulation.options[np.array(end[1], dtype=np.intp)],
                    shortfall,
                    formulation.plan(kept),
                )
                result = budget.solve(last, _NODES)
                self.offer(result.choice)
            LOG("dive", size, len(rest), end and result.choice and result.choice.gain, budget.work)
            size = int(self.rng.integers(min(len(team), LO), min(len(team), HI) + 1))
        return None

    def enough(self, shortfall, formulation):
        choice = self.standing.choice
        if shortfall < choice.shortfall:
            return -math.inf
        return choice.gain + max(0.999 * _grain(formulation), CLOSED_GAP * abs(choice.gain))

    def group(self, parts: Split, shares: Floats, chosen: Bools, size: int) -> Ints:
        team = len(parts.room)
        wish = np.zeros((team, len(parts.required)))
        wish[parts.analyst, parts.item] = shares + 0.01
        have = np.zeros(wish.shape)
        have[parts.analyst, parts.item] = chosen
        link = wish @ have.T
        link = link + link.T + 1e-6
        np.fill_diagonal(link, 0)
        weight = link.sum(axis=1) * np.isin(np.arange(team), parts.analyst)
        group = []
        while len(group) < size:
            group.append(self.rng.choice(team, p=weight / weight.sum()))
            weight = link[group].sum(axis=0) * np.isin(np.arange(team), parts.analyst)
            weight[group] = 0
        return np.array(group)


ROUNDS, LO, HI = 25, 3, 6


def _single(formulation: Formulation) -> bool:
    items = formulation.options.items
    if formulation.continuous or formulation.required.any() or len(np.unique(items)) < len(items):
        return False
    binding = [r for r in formulation.rows if r.lower > 0 or r.coefficients.sum() > r.upper]
    return (
        len(items) > 0
        and len(binding) == 1
        and binding[0].lower < 0
        and len(set(formulation.options.analysts[binding[0].columns])) == 1
    )


def _grain(formulation: Formulation) -> float:
    gain = formulation.options.gain
    return float((gain == np.round(gain)).all())

"""The best mix of patterns, by column generation. It gives their prices, and rounds to a plan."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.highs import GrowingProgram
from planner.solver.patterns.tables import Patterns, shared_rows
from planner.solver.pricing.scan import profits, scan
from planner.solver.pricing.screen import largest
from planner.solver.rows import sums
from planner.solver.shortlist import Prices, usual_size

_MOST_REVIEWS, _MOST_OPTIONS = 6_000, 1_500_000
_MOST_ROUNDS = 30
_MOST_STEPS = 12_000
"""Of the simplex method. A mix that pays takes well under this, and others can take minutes."""

_NEW_PATTERNS, _NEW_MOVES = 6, 3
"""In a round: for a group, and for each length of each analyst."""

_WAITING = 100
"""Items of each length."""

_WHOLE = 1e-6


def solve_by_patterns(
    patterns: Patterns, prices: Prices, plan: Ints, tolerance: float, deadline: float
) -> tuple[float, Ints] | None:
    """A bound as `scan` gives it, and a plan. It starts from another plan and its prices."""
    held = np.flatnonzero(plan != NOBODY)
    found = scan(patterns.model, patterns.rows, prices, deadline)
    # A length with no item waiting could be given any price, however low.
    waiting = np.where(plan == NOBODY, patterns.model.ceiling, -math.inf)
    lengths = (np.flatnonzero(patterns.length == each) for each in range(len(patterns.example)))
    nearest = [items[largest(waiting[items], _WAITING)] for items in lengths]
    items = np.unique(np.concatenate([held, found.best(3 * len(held) // 2), *nearest]))
    if len(held) > _MOST_REVIEWS or len(items) * len(patterns.heads) > _MOST_OPTIONS:
        return None
    mix = _Mix(patterns, items, prices, plan)
    if (priced := mix.priced(tolerance, deadline)) is None:
        return None
    return patterns.bound(*priced, deadline), mix.rounded(tolerance, deadline)


class _Mix:
    """The linear program, whose columns are patterns and the moves of items away from a plan.

    Its rows are the model's, the items, the groups, and each group's lengths. An item's last
    choice, after the groups, is to be left out.
    """

    def __init__(self, patterns: Patterns, items: Ints, prices: Prices, plan: Ints) -> None:
        self.patterns, self.items, self.prices = patterns, items, prices
        model, rows, groups = patterns.model, patterns.rows, len(patterns.heads)
        self.length, self.lengths = patterns.length[items], len(patterns.example)
        self.item_row, self.group_row, self.length_row = accumulate(
            [len(rows.room), len(items), groups]
        )
        self.holder = np.append(patterns.group, groups)[plan[items]]
        self.worth = self._profits(np.zeros(len(rows.room)))
        self.move_at = np.full(self.worth.shape, -1)
        self.pattern_at: dict[tuple[int, int], int] = {}

        room = np.where(shared_rows(rows), rows.room, math.inf)
        sizes, nothing = np.bincount(patterns.group), np.zeros(groups * self.lengths)
        upper = np.concatenate([room, np.ones(len(items)), sizes, nothing])
        upper -= sums(*self._uses(self.holder, np.arange(len(items))), len(upper))
        unit = usual_size(model.ceiling[items].clip(0)) or 1.0
        self.program = GrowingProgram(upper, unit, _MOST_STEPS)
        # Any floor or length may be missed at a high price, so that there is always a solution.
        floors, lengths = np.flatnonzero(rows.sign < 0), np.arange(self.length_row, len(upper))
        for missed, cases in (floors, 1), (lengths, 1 + rows.required[items].max()):
            each = -np.ones(len(missed))
            self.program.add(cases * prices.penalty * each, np.arange(len(missed)), missed, each)
        profit = self._profits(prices.of_row)
        self._add_moves(profit - profit[self.holder, np.arange(len(items))], -math.inf)
        held = np.flatnonzero(plan != NOBODY)
        counts = np.zeros((len(model.speed), self.lengths))
        np.add.at(counts, (plan[held], patterns.length[held]), 1)
        for group, *count in np.unique(np.column_stack([patterns.group, counts]), axis=0).tolist():
            lacking = np.maximum(count - patterns.tables[int(group)], 0).sum(axis=1)
            self._add_patterns(int(group), -lacking)

    def priced(self, tolerance: float, deadline: float) -> tuple[Prices, Floats] | None:
        """The prices of the rows and of (groups, lengths) reviews, once little more can be won."""
        patterns, program, found = self.patterns, self.program, None
        highest = np.where(patterns.rows.sign < 0, self.prices.penalty, math.inf)
        for _ in range(_MOST_ROUNDS):
            if not program.solve(deadline):
                break
            duals, slight = np.maximum(program.prices, 0.0), 1e-6 * program.unit
            of_row = np.minimum(duals[: self.item_row], highest)
            of_review = duals[self.length_row :].reshape(-1, self.lengths)
            found = replace(self.prices, of_row=of_row), of_review
            lead = self._profits(of_row) if of_row.any() else self.worth.copy()
            lead[:-1] -= of_review[:, self.length]
            lead -= (
                lead[self.holder, np.arange(len(self.items))]
                + duals[self.item_row : self.group_row]
            )
            leads = [
                t @ of_review[g] - duals[self.group_row + g] for g, t in enumerate(patterns.tables)
            ]
            at_stake = np.array([each.max() for each in leads])[patterns.group].clip(0).sum()
            if at_stake + lead.max(axis=0).clip(0).sum() <= tolerance + slight:
                break
            self._add_moves(lead, slight)
            for group, each in enumerate(leads):
                self._add_patterns(group, np.where(each > slight, each, -math.inf))
        return found

    def rounded(self, tolerance: float, deadline: float) -> Ints:
        """Settle on whole patterns, some at a time, and deal out the items that fill them."""
        patterns, program = self.patterns, self.program
        while True:
            keys, columns = (
                np.array(list(self.pattern_at)),
                np.array(list(self.pattern_at.values())),
            )
            amounts, moved = program.amounts[columns], program.amounts[self.move_at] > 0.5
            whole = np.floor(amounts + _WHOLE)
            split = np.flatnonzero(amounts - whole > _WHOLE)
            split = split[np.argsort(whole[split] - amounts[split], kind="stable")]
            split = split[np.sort(np.unique(keys[split, 0], return_index=True)[1])]
            raised = split[: 1 + len(split) // 3]
            program.hold(columns[raised], whole[raised] + 1, math.inf)
            target = program.value - tolerance / 2
            if not len(raised) or not program.solve(deadline):
                break
            if program.value < target and self.priced(tolerance, deadline) is None:
                break
        plan, holder = np.full(len(patterns.length), NOBODY), self.holder.copy()
        groups, places = np.nonzero(moved & (self.move_at >= 0))
        holder[places] = groups
        for group, table in enumerate(patterns.tables):
            own = keys[:, 0] == group
            counts = table[keys[own, 1].repeat(whole[own].astype(np.intp))].astype(np.intp)
            members = np.flatnonzero(patterns.group == group)[: len(counts)]
            for length, count in enumerate(counts.T):
                items = self.items[(holder == group) & (self.length == length)][: count.sum()]
                plan[items] = members.repeat(count)[: len(items)]
        return plan

    def _profits(self, of_row: Floats) -> Floats:
        """(choices, items)"""
        model, rows, heads = self.patterns.model, self.patterns.rows, self.patterns.heads
        blocks = [profit for _, profit in profits(model, rows, of_row, self.items, heads)]
        return np.vstack([np.hstack(blocks), -self.prices.penalty * rows.required[self.items]])

    def _uses(self, choices: Ints, places: Ints) -> tuple[Ints, Floats]:
        """(uses, choices) The shared rows and the length that each choice uses, and by how much."""
        model, rows, heads = self.patterns.model, self.patterns.rows, self.patterns.heads
        groups = choices % len(heads)
        analysts, items = heads[groups], self.items[places]
        lengths = self.length_row + groups * self.lengths + self.length[places]
        row = np.array(np.broadcast_arrays(lengths, *rows.rows_of(analysts, items)))
        use = np.array(np.broadcast_arrays(np.ones(len(items)), *rows.uses(model, analysts, items)))
        use[1:] *= np.append(shared_rows(rows), 0.0)[row[1:]]
        return row, use * (choices < len(heads))

    def _add_moves(self, lead: Floats, least: float) -> None:
        """The best few to and from each length of each group, if they lead by over `least`."""
        everything = np.arange(len(self.items))
        is_open = (self.move_at < 0) & (lead > least)
        is_open[self.holder, everything] = False
        lead = np.where(is_open, lead, -math.inf)
        most = _NEW_MOVES * (1 + len(self.patterns.group) // len(self.patterns.heads))
        new = np.zeros(lead.shape, dtype=bool)
        for length in np.unique(self.length):
            places = np.flatnonzero(self.length == length)
            best = np.argpartition(-lead[:, places], min(most, len(places)) - 1)[:, :most]
            np.put_along_axis(new, places[best], values=True, axis=1)
        choice, lane = lead.argmax(axis=0), self.holder * self.lengths + self.length
        order = np.lexsort((-lead.max(axis=0), lane))
        order = order[everything - lane[order].searchsorted(lane[order]) < most]
        new[choice[order], order] = True
        choices, places = np.nonzero(new & is_open)
        (to_row, to), (from_row, away) = (
            self._uses(each, places) for each in (choices, self.holder[places])
        )
        # A rule counts an item alike whoever takes it.
        same = to_row == from_row
        row = np.vstack([to_row, from_row, self.item_row + places])
        use = np.vstack([to - away * same, -away * ~same, np.ones(len(places))])
        self.move_at[choices, places] = self.program.width + np.arange(len(places))
        gain = self.worth[choices, places] - self.worth[self.holder[places], places]
        self.program.add(gain, use.nonzero()[1], row[use != 0], use[use != 0])

    def _add_patterns(self, group: int, merit: Floats) -> None:
        """The few of most merit, if they are new and that is finite."""
        table = self.patterns.tables[group]
        best = np.argpartition(-merit, min(_NEW_PATTERNS, len(merit) - 1))[:_NEW_PATTERNS]
        new = [
            k for k in best[merit[best] > -math.inf].tolist() if (group, k) not in self.pattern_at
        ]
        if not new:
            return
        self.pattern_at |= {(group, k): self.program.width + n for n, k in enumerate(new)}
        use = np.column_stack([np.ones(len(new)), -table[new]])
        row = np.append(
            self.group_row + group, self.length_row + group * self.lengths + np.arange(self.lengths)
        )
        column, place = use.nonzero()
        self.program.add(np.zeros(len(new)), column, row[place], use[column, place])

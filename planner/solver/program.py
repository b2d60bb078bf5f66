"""A formulation as bare numbers: what a general solver is handed, and what it hands back."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.formulation import Formulation

_LARGEST_COST = 2.0**20
"""Solvers overlook differences below 1e-6, which is then a trillionth of the largest gain."""


@dataclass(frozen=True)
class Program:
    """Maximise `objective @ x` with `row_lower <= A x <= row_upper` and `lower <= x <= upper`.

    The first `binaries` columns are whole. `A` is stored row by row: the formulation's own rows,
    and then one for each item that has several options or must be taken.
    """

    binaries: int
    objective: Floats
    lower: Floats
    upper: Floats
    row_lower: Floats
    row_upper: Floats
    starts: Ints
    """(rows + 1,) Where each row begins in `columns` and `coefficients`."""
    columns: Ints
    coefficients: Floats

    @classmethod
    def of(cls, formulation: Formulation) -> Self:
        items, rows, continuous = (
            formulation.options.items,
            formulation.rows,
            formulation.continuous,
        )
        by_item = np.argsort(items, kind="stable")
        _, first, sizes = np.unique(items[by_item], return_index=True, return_counts=True)
        required = formulation.required[by_item[first]]
        has_row = required | (sizes > 1)
        members = by_item[np.repeat(has_row, sizes)]
        return cls(
            binaries=len(items),
            objective=formulation.objective,
            lower=np.append(np.zeros(len(items)), [column.lower for column in continuous]),
            upper=np.append(np.ones(len(items)), [column.upper for column in continuous]),
            row_lower=np.append(
                [row.lower for row in rows], np.where(required[has_row], 1.0, -math.inf)
            ),
            row_upper=np.append([row.upper for row in rows], np.ones(has_row.sum())),
            starts=np.cumsum(np.append([0, *(len(row.columns) for row in rows)], sizes[has_row])),
            columns=np.concatenate([*(row.columns for row in rows), members]),
            coefficients=np.concatenate([*(r.coefficients for r in rows), np.ones(len(members))]),
        )

    def scaled(self) -> tuple[Self, float, Floats]:
        """The same in numbers that suit a solver, with the objective's unit and each row's.

        Every factor is a power of two, so nothing is rounded. The binaries keep their meaning.
        """
        rows = np.repeat(np.arange(len(self.row_lower)), np.diff(self.starts))
        sizes, binary = np.abs(self.coefficients), self.columns < self.binaries
        row_unit = _units(rows[binary], sizes[binary], len(self.row_lower))
        column_unit = _units(
            self.columns[~binary], (sizes / row_unit[rows])[~binary], len(self.objective)
        )
        objective = self.objective / column_unit
        unit = float(_power_of_two(np.abs(objective).max(initial=0, keepdims=True))[0])
        unit /= _LARGEST_COST
        scaled = replace(
            self,
            objective=objective / unit,
            lower=self.lower * column_unit,
            upper=self.upper * column_unit,
            row_lower=self.row_lower / row_unit,
            row_upper=self.row_upper / row_unit,
            coefficients=self.coefficients / row_unit[rows] / column_unit[self.columns],
        )
        return scaled, unit, row_unit


def _units(groups: Ints, sizes: Floats, count: int) -> Floats:
    largest = np.zeros(count)
    np.maximum.at(largest, groups, sizes)
    return _power_of_two(largest)


def _power_of_two(sizes: Floats) -> Floats:
    """The largest that is not above each size, and 1 for a size of 0."""
    return np.where(sizes > 0, np.ldexp(0.5, np.frexp(sizes)[1]), 1.0)


@dataclass(frozen=True)
class Request:
    program: Program
    start: Floats | None
    """(binaries,) A solution to improve on."""
    gap: float
    nodes: int | None
    deadline: float
    """On the clock of `time.monotonic`, which all processes share."""


@dataclass(frozen=True)
class Answer:
    values: Floats | None = None
    """(binaries,) Nearly whole, and feasible only within the solver's tolerances."""
    bound: float = math.inf
    """On the objective. -inf where there is no solution."""
    interrupted: bool = False


Backend = Callable[[Request], Answer]

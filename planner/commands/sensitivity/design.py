"""The numbers to vary, and the values to try."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import Floats
from planner.core.errors import InputError
from planner.core.scenario import Scenario, Sweep
from planner.core.scenario.sections import MAX_SWEEP_POINTS

EFFECTIVENESS = "costs.effectiveness"
_POINTS_IN_A_RANGE = 9

Points = Mapping[str, Floats]
"""From each path that varies to its (points,) values."""


@dataclass(frozen=True)
class Dial:
    path: str
    """Dotted, as in an override."""
    values: tuple[float, ...]
    """Ascending."""
    current: float | None
    """None where the scenario leaves it unset, or has a formula that differs by case."""

    @classmethod
    def over(
        cls, scenario: Scenario, path: str, low: float, high: float, count: int = _POINTS_IN_A_RANGE
    ) -> Self:
        values = tuple(map(_tidy, np.linspace(low, high, count).tolist()))
        return cls(path, values, _current(scenario, path))

    @property
    def thinned(self) -> Self:
        step = math.ceil(len(self.values) / _POINTS_IN_A_RANGE)
        return replace(self, values=(*self.values[:-1:step], self.values[-1]))

    @property
    def assumption(self) -> str | None:
        """Its name, where it is a named assumption."""
        return assumption_at(self.path)


Grid = tuple[Dial, ...]
"""Every combination of its dials' values, with the last dial turning fastest."""


def points(grid: Grid) -> Points:
    mesh = np.meshgrid(*(dial.values for dial in grid), indexing="ij")
    return {dial.path: values.ravel() for dial, values in zip(grid, mesh, strict=True)}


def one_by_one(points: Points) -> Iterator[dict[str, float]]:
    for values in zip(*(column.tolist() for column in points.values()), strict=True):
        yield dict(zip(points, values, strict=True))


def assumption_at(path: str) -> str | None:
    section, _, name = path.partition(".")
    return name.removesuffix(".value") if section == "assumptions" else None


@dataclass(frozen=True)
class Design:
    scenario: Scenario
    """The one that every point is compared with."""
    grid: Grid
    ranges: tuple[Dial, ...]
    """Each is varied alone."""
    filled_in: Mapping[str, float]
    """The middles of the ranges, which stand in for the costs of a scenario that has none."""

    @classmethod
    def of(cls, scenario: Scenario, vary: Mapping[str, Sweep]) -> Self:
        """Without `vary`: the scenario's own sweeps, and every assumption that has a range."""
        sweeps = vary or scenario.sensitivity
        _check_size(sweeps)
        filled_in = {
            path: (sweep.low + sweep.high) / 2
            for path, sweep in sweeps.items()
            if scenario.costs.miss is None and path in ("costs.miss", "costs.false_alarm")
        }
        scenario = scenario.override(filled_in)
        grid = tuple(Dial.over(scenario, p, s.low, s.high, s.points) for p, s in sweeps.items())
        ranges = tuple(
            Dial.over(scenario, f"assumptions.{name}", *assumption.range)
            for name, assumption in ({} if vary else scenario.assumptions).items()
            if assumption.range and name not in map(assumption_at, sweeps)
        )
        for dial in *grid, *ranges:
            _check_values(scenario, dial)
        return cls(scenario, grid, ranges, filled_in)

    @property
    def nothing_to_vary(self) -> bool:
        return not self.dials

    @property
    def dials(self) -> tuple[Dial, ...]:
        return *self.grid, *self.ranges

    @property
    def runs(self) -> list[Grid]:
        """Those that are listed point by point."""
        return [self.grid] if self.grid else self.lines

    @property
    def lines(self) -> list[Grid]:
        """Each dial alone. For one of a larger grid, a few values give the tornado its bar."""
        own = self.grid if len(self.grid) == 1 else [dial.thinned for dial in self.grid]
        return [(dial,) for dial in (*own, *self.ranges) or self.with_effectiveness]

    @property
    def with_effectiveness(self) -> tuple[Dial, ...]:
        """Labels cannot confirm it, so its break-evens are sought even when nobody asks."""
        if any(dial.path == EFFECTIVENESS for dial in self.dials):
            return self.dials
        return *self.dials, Dial.over(self.scenario, EFFECTIVENESS, 0, 1)


def _check_size(sweeps: Mapping[str, Sweep]) -> None:
    counts = [sweep.points for sweep in sweeps.values()]
    if (size := math.prod(counts)) > MAX_SWEEP_POINTS:
        raise InputError(
            f"The grid has {' x '.join(map(str, counts))} = {size:,} points, and the most is "
            f"{MAX_SWEEP_POINTS:,}. Take fewer points, or vary fewer numbers at once."
        )


def _check_values(scenario: Scenario, dial: Dial) -> None:
    """The ends show a value out of range, and the second value a step that is not whole."""
    for value in dict.fromkeys((*dial.values[:2], dial.values[-1])):
        try:
            varied = scenario.override({dial.path: value})
        except InputError as error:
            lead = f"{dial.path} cannot be varied to {value:g}. "
            raise InputError(*(lead + problem for problem in error.problems)) from None
        if value and varied.number_at(dial.path) != value:
            raise InputError(
                f"{dial.path} is not a number of the scenario, so it cannot be varied."
            )


def _current(scenario: Scenario, path: str) -> float | None:
    assumptions = scenario.assumptions
    for where, formula, role in scenario.formulas():
        if where == path and formula.names.issubset(assumptions):
            values = formula.evaluate(
                role, lambda column: np.array([assumptions[column.name].value]), assumptions
            )
            return float(values[0])
    return scenario.number_at(path)


def _tidy(value: float) -> float:
    """0.3 for 0.30000000000000004."""
    short = float(f"{value:.10g}")
    return short if math.isclose(short, value, rel_tol=1e-15) else value

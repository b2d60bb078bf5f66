"""The numbers to vary, and the values to try."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import ValidationError

from planner.commands.arguments import is_percent, listed
from planner.core.arrays import Floats
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario, Sweep
from planner.core.scenario.causal import effectiveness_in
from planner.core.scenario.sections import MAX_SWEEP_POINTS

_POINTS_IN_A_RANGE = 9

Points = Mapping[str, Floats]
"""From each path that varies to its (points,) values."""


@dataclass(frozen=True)
class SweepAxis:
    """One number of the scenario, and the values to try."""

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


SweepGrid = tuple[SweepAxis, ...]
"""Every combination of its axes' values, with the last axis changing fastest."""


def points(grid: SweepGrid) -> Points:
    mesh = np.meshgrid(*(axis.values for axis in grid), indexing="ij")
    return {axis.path: values.ravel() for axis, values in zip(grid, mesh, strict=True)}


def one_by_one(points: Points) -> Iterator[dict[str, float]]:
    for values in zip(*(column.tolist() for column in points.values()), strict=True):
        yield dict(zip(points, values, strict=True))


def assumption_at(path: str) -> str | None:
    section, _, name = path.partition(".")
    return name.removesuffix(".value") if section == "assumptions" else None


@dataclass(frozen=True)
class SweepDesign:
    scenario: Scenario
    """The one that every point is compared with."""
    grid: SweepGrid
    ranges: tuple[SweepAxis, ...]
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
            if not scenario.has_costs and path in ("costs.miss", "costs.false_alarm")
        }
        scenario = scenario.override(filled_in)
        grid = tuple(
            SweepAxis.over(scenario, p, s.low, s.high, s.points) for p, s in sweeps.items()
        )
        ranges = tuple(
            SweepAxis.over(scenario, f"assumptions.{name}", *assumption.range)
            for name, assumption in ({} if vary else scenario.assumptions).items()
            if assumption.range and name not in map(assumption_at, sweeps)
        )
        for axis in *grid, *ranges:
            _check_values(scenario, axis)
        return cls(scenario, grid, ranges, filled_in)

    @property
    def nothing_to_vary(self) -> bool:
        return not self.axes

    @property
    def axes(self) -> tuple[SweepAxis, ...]:
        return *self.grid, *self.ranges

    @property
    def runs(self) -> list[SweepGrid]:
        """Those that are listed point by point."""
        return [self.grid] if self.grid else self.lines

    @property
    def lines(self) -> list[SweepGrid]:
        """Each axis alone. For one of a larger grid, a few values give the tornado its bar."""
        own = self.grid if len(self.grid) == 1 else [axis.thinned for axis in self.grid]
        return [(axis,) for axis in (*own, *self.ranges) or self.with_effectiveness]

    @property
    def with_effectiveness(self) -> tuple[SweepAxis, ...]:
        """Labels cannot confirm it, so its break-evens are sought even when nobody asks."""
        swept = {axis.path for axis in self.axes}
        paths = (path for path in effectiveness_in(self.scenario) if path not in swept)
        return *self.axes, *(SweepAxis.over(self.scenario, path, 0, 1) for path in paths)


def _check_size(sweeps: Mapping[str, Sweep]) -> None:
    counts = [sweep.points for sweep in sweeps.values()]
    if (size := math.prod(counts)) > MAX_SWEEP_POINTS:
        raise InputError(
            f"The grid has {' x '.join(map(str, counts))} = {size:,} points, and the most is "
            f"{MAX_SWEEP_POINTS:,}. Take fewer points, or vary fewer numbers at once."
        )


def _check_values(scenario: Scenario, axis: SweepAxis) -> None:
    """The ends show a value out of range, and the second value a step that is not whole."""
    for value in dict.fromkeys((*axis.values[:2], axis.values[-1])):
        try:
            varied = scenario.override({axis.path: value})
        except InputError as error:
            lead = f"{axis.path} cannot be varied to {value:g}. "
            raise InputError(*(lead + problem for problem in error.problems)) from None
        if value and varied.number_at(axis.path) != value:
            raise InputError(
                f"{axis.path} is not a number of the scenario, so it cannot be varied."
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


def read_sweeps(vary: object, scenario: Scenario) -> dict[str, Sweep]:
    """From a mapping of paths to ranges, or from texts such as `costs.miss=100:2000:40`."""
    given = vary.items() if isinstance(vary, Mapping) else map(_split, listed(vary))
    sweeps = {}
    for path, span in given:
        if path in sweeps:
            raise InputError(f"{parameter('vary')} {path} is given twice. Keep one.")
        try:
            sweeps[str(path)] = Sweep.model_validate(span)
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"{parameter('vary')} {path}={span}: {why}") from None
        _check_percentages(path, span, scenario)
    return sweeps


def _check_percentages(path: str, span: Sequence[float] | str, scenario: Scenario) -> None:
    """A sweep reads 80% as 0.8. Only the scenario knows whether the path is a share."""
    ends = span.split(":") if isinstance(span, str) else listed(span)
    for end in filter(is_percent, ends):
        try:
            scenario.override({path: end})
        except InputError as error:
            raise InputError(f"{parameter('vary')} {path}={span}: {error.problems[0]}") from None


def _split(text: object) -> tuple[str, str]:
    path, _, span = (part.strip() for part in str(text).partition("="))
    if not path or not span:
        raise InputError(
            f"{parameter('vary')} {quoted(text)}: write path=low:high:points, as in "
            "costs.miss=100:900:5."
        )
    return path, span

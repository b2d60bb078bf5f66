"""The tornado, the curves along each number, and the surfaces over two."""

import math
from collections.abc import Iterator

import pandas as pd

from planner.commands.sensitivity.result import SensitivityResult, TornadoBar
from planner.report import charts, grids
from planner.report.figure import GREY, Axis, Bars, Heading, Mark, Missing, Series
from planner.report.page import Block, Note
from planner.report.words import cut_off

_MOST_CURVES = 8
_OUTCOMES = {
    "expected_saving": ("Expected saving", "The day is planned again at each point."),
    "regret": ("What today's queue gives up", "What keeping it gives up, where it still fits."),
    "threshold": ("Cheapest threshold", "Where any is cheaper than flagging nothing."),
    "cost": ("Lowest cost", "At the cheapest threshold, over all the labelled cases."),
}
_BY_CLOCK = {
    "expected_saving": ("Expected saving", "`live` decides the arrivals again at each point."),
    "regret": ("What today's policy gives up", "By going on with today's costs."),
    "in_time": ("Reviewed in time", "The share of the held cases."),
}
_MISSING = {"regret": Missing("Does not fit"), "threshold": Missing("Flag nothing", GREY)}


def evidence(result: SensitivityResult) -> list[Block]:
    runs = result.runs
    blocks = list(_tornado(result))
    if len(result.grid) == 2:
        blocks += _surfaces(result, runs)
    elif len(result.grid) > 2:
        blocks.append(Note("A grid of three or more numbers is not drawn. It is in runs.csv."))
    else:
        swept = [bar for bar in result.bars if bar.path in runs]
        for bar in swept[:_MOST_CURVES]:
            blocks += _curves(result, bar, runs.dropna(subset=bar.path))
        if len(swept) > _MOST_CURVES:
            text = f"The curves are those of the first {_MOST_CURVES} of {len(swept)} numbers."
            blocks.append(Note(f"{text} All are in runs.csv."))
    return blocks


def name_of(path: str) -> str:
    return path.removeprefix("assumptions.")


def _outcomes(result: SensitivityResult) -> dict[str, tuple[str, str]]:
    return _OUTCOMES | _BY_CLOCK if result.scenario.deadline else _OUTCOMES


def _axis(result: SensitivityResult, outcome: str) -> Axis:
    label = _outcomes(result)[outcome][0]
    if outcome == "threshold":
        return Axis(label, "score")
    if outcome == "in_time":
        return Axis(label, "", "share")
    return Axis.money(label, result.currency)


def _swept_axis(result: SensitivityResult, path: str) -> Axis:
    section, _, name = path.partition(".")
    if (section == "costs" and name != "effectiveness") or path.endswith(".miss"):
        return Axis.money(path, result.currency)
    assumption = result.scenario.assumptions.get(name)
    return Axis(name_of(path), (assumption.unit or "") if assumption else "")


def _tornado(result: SensitivityResult) -> Iterator[Block]:
    bars, currency = result.bars, result.currency
    paths = [name_of(bar.path) for bar in bars]
    regrets = charts.bars(
        Heading(
            "regret",
            f"What keeping today's {result.decision} gives up",
            "The most that is given up within each number's range.",
        ),
        Axis("", "", "category"),
        Axis.money("Given up", currency),
        paths,
        [Bars("Given up", [bar.regret if bar.always_fits else None for bar in bars])],
        horizontal=True,
        missing=Missing("Does not always fit"),
    )
    if any(bar.regret or not bar.always_fits for bar in bars):
        yield regrets
    yield charts.tornado(
        Heading(
            "tornado",
            "Swing in saving",
            "A number that moves the total but not the best decision is not worth arguing over.",
        ),
        Axis.money("Saving", currency),
        paths,
        _saving_today(result),
        [
            Bars("Low end", [bar.saving_at_low for bar in bars]),
            Bars("High end", [bar.saving_at_high for bar in bars]),
        ],
    )


def _saving_today(result: SensitivityResult) -> float:
    if queue := result.as_written.plan:
        return queue.expected_saving
    assert result.as_written.cheapest is not None
    return result.as_written.cheapest.threshold_saving


def _curves(result: SensitivityResult, bar: TornadoBar, runs: pd.DataFrame) -> Iterator[Block]:
    path = bar.path
    marks = [] if bar.current is None else [Mark("Today", bar.current)]
    for outcome, (title, caption) in _outcomes(result).items():
        if outcome in runs and runs[outcome].nunique(dropna=False) > 1:
            yield charts.lines(
                Heading(f"{outcome} by {path}", f"{title}, by {name_of(path)}", caption),
                _swept_axis(result, path),
                _axis(result, outcome),
                [Series(title, runs[path], runs[outcome])],
                marks=marks,
            )


def _surfaces(result: SensitivityResult, runs: pd.DataFrame) -> Iterator[Block]:
    (down, rows), (along, columns) = result.grid.items()
    for outcome, (title, caption) in _outcomes(result).items():
        if outcome not in runs:
            continue
        axes = _swept_axis(result, along), _swept_axis(result, down), _axis(result, outcome)
        cells = runs[outcome].to_numpy(dtype=float).reshape(len(rows), len(columns))
        flat = Heading(f"{outcome}_heat_map", axes[2].title, caption)
        solid = Heading(f"{outcome}_surface", f"{title}, in 3D", "Drag to turn it.")
        in_full = (
            [[cut_off(None if math.isnan(cell) else cell) for cell in row] for row in cells]
            if outcome == "threshold"
            else None
        )
        yield grids.heat_map(
            flat, *axes, columns, rows, cells, text=in_full, missing=_MISSING.get(outcome)
        )
        yield grids.surface(solid, *axes, columns, rows, cells)

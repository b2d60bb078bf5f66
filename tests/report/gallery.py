"""A page with every kind of block and chart, labelled with whatever text a test chooses."""

import math
from dataclasses import dataclass, field

from planner.commands.result import Result
from planner.core.summary import HIDDEN
from planner.files.scenario_file import load_scenario
from planner.report import charts, grids
from planner.report.figure import Axis, Bars, Heading, Mark, Point, Series
from planner.report.page import Facts, Note, Page, Table

MARKUP = "</script><script>alert(1)</script><b>%{x}</b> $a$ &amp;"


def every_chart(text):
    def heading(name):
        return Heading(name, f"{name} {text}", text)

    x, y = Axis(text, text), Axis.money("Saving", "USD")
    names, days = Axis(text, "", "category"), Axis("Day", "", "date")
    labels = ["007", "1e3", text]
    dates = ["2027-01-04", "2027-01-05", "2027-01-06"]
    line = Series(text, [1, 2, 3], [2, math.nan, 5], band=([1, 2, 3], [3, 5, math.inf]))
    other = Series("Other", [1, 2, 3], [1, 2, 3], reference=True, labels=labels)
    bars = [Bars(text, [3, 1, -2]), Bars("Other", [1, None, 2])]
    cells = [[1, 2, None], [3000, 4, 5], [6, 7, 8]]
    marks = [Mark(text, 2), Mark("Level", 4, "y")]
    return [
        charts.lines(
            heading("lines"), x, y, [line, other], marks=marks, points=[Point(text, 3, 5)]
        ),
        charts.areas(heading("areas"), x, y, [line, other]),
        charts.scatter(heading("scatter"), Axis(text, "", "log"), y, [other, line], marks=marks),
        charts.bars(heading("days"), days, y, dates, bars, capacity=[4, 4, 2]),
        charts.bars(heading("rows"), names, y, labels, bars[:1], horizontal=True, highlight=text),
        charts.intervals(heading("intervals"), y, labels, [2, -2, 1], [1, -3, None], [3, -1, None]),
        charts.tornado(heading("tornado"), y, labels, 2, bars),
        grids.heat_map(heading("heat_map"), names, names, y, labels, labels, cells),
        grids.surface(heading("surface"), x, x, y, [1, 2, 3], [1, 2, 3], cells),
    ]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Showing(Result):
    page: Page = field(metadata=HIDDEN)


def result_of(page, scenario=None):
    scenario = load_scenario(scenario or {"costs": {"miss": 100}})
    return Showing(scenario=scenario, inputs={"cases": "ab" * 32}, page=page)


def gallery(text):
    blocks = [
        Facts([(text, text), ("Saving", "1,200 USD")]),
        Table(text, [text, "Cases"], [[text, "1"], ["007", "2"]]),
        Note(text, warning=True),
        Note(text),
    ]
    scenario = {
        "name": text,
        "currency": text,
        "costs": {"miss": "fee"},
        "assumptions": {"fee": {"value": 15, "source": text, "owner": text, "unit": text}},
        "analysts": [{"name": text, "cases": 3}],
    }
    return result_of(Page(text, text, blocks, lambda: every_chart(text)), scenario)

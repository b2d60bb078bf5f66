import json
import math

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from planner.report import charts
from planner.report.figure import BLUE, GREY, MUTED, RED, Axis, Bars, Heading, Mark, Series
from tests.report.gallery import MARKUP, every_chart

HEADING = Heading("name", "Title", "Caption")
MONEY = Axis.money("Saving", "USD")
NAMES = Axis("Policy", "", "category")


@pytest.mark.parametrize("chart", every_chart(MARKUP), ids=lambda chart: chart.name)
def test_a_figure_is_strict_json_that_plotly_accepts(chart):
    text = json.dumps(chart.figure, allow_nan=False)
    assert len(Figure(json.loads(text)).data) == len(chart.figure["data"]) > 0
    assert "<script" not in text
    assert "<b>" not in text


def test_whatever_is_not_finite_is_a_gap():
    series = Series("a", np.arange(4), [1, None, math.nan, -math.inf])
    [trace] = charts.lines(HEADING, MONEY, MONEY, [series]).figure["data"]
    assert (trace["x"], trace["y"]) == ([0, 1, 2, 3], [1, None, None, None])


@pytest.mark.parametrize(("currency", "title"), [("USD", "(USD)"), ("", "(currency units)")])
def test_money_always_has_a_unit(currency, title):
    assert Axis.money("Saving", currency).layout()["title"]["text"] == f"Saving {title}"


def test_dates_of_every_type_are_placed_alike():
    days = pd.Series(pd.to_datetime(["2027-01-04"]))
    for values in (days, days.dt.date, days.to_numpy(), ["2027-01-04"]):
        assert Axis("Day", "", "date").place(values) == ["2027-01-04"]


def test_names_that_look_like_numbers_stay_names():
    figure = charts.bars(HEADING, NAMES, MONEY, ["007", "7"], [Bars("a", [1, 2])]).figure
    assert figure["layout"]["xaxis"]["type"] == "category"
    assert figure["data"][0]["x"] == ["007", "7"]


def test_only_the_highlighted_bar_has_colour():
    chart = charts.bars(HEADING, NAMES, MONEY, ["a", "b"], [Bars("x", [1, 2])], highlight="b")
    assert chart.figure["data"][0]["marker"]["color"] == [GREY, BLUE]


def test_an_interval_has_colour_only_when_it_is_clear_of_zero():
    chart = charts.intervals(
        HEADING, MONEY, list("abcd"), [2, -2, 1, 5], [1, -3, 0, None], [3, -1, 2, None]
    )
    assert [trace["line"]["color"] for trace in chart.figure["data"]] == [BLUE, RED, MUTED, MUTED]


def test_a_tornado_bar_ends_at_its_outcome():
    chart = charts.tornado(HEADING, MONEY, ["fee"], 100, [Bars("low", [70]), Bars("high", [140])])
    assert [trace["base"] + trace["x"][0] for trace in chart.figure["data"]] == [70, 140]


def test_a_mark_on_a_log_axis_keeps_its_label_and_zero_is_left_out():
    marks = [Mark("today", 100), Mark("zero", 0)]
    layout = charts.scatter(HEADING, Axis("a", "", "log"), MONEY, [], marks=marks).figure["layout"]
    assert [shape["x0"] for shape in layout["shapes"]] == [100]
    assert [note["x"] for note in layout["annotations"]] == [2]

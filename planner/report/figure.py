"""What charts are made of: colours, axes, series and layout, as Plotly's JSON.

Figures are plain dicts, because Plotly's own classes take longer to load than a day takes to plan.
"""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from planner.report.page import Chart
from planner.report.words import number, percent

Json = dict[str, Any]
Values = Any
"""A list, an array or a pandas column. None, NaN and infinity are drawn as gaps."""

# Okabe and Ito's palette, which stays distinct under each common kind of colour blindness.
BLUE, RED, GREEN, SKY = "#0072b2", "#d55e00", "#009e73", "#56b4e9"
PALETTE = BLUE, RED, GREEN, "#e69f00", SKY, "#cc79a7"
INK, MUTED, GREY, GRID = "#1b2430", "#586473", "#9aa5b2", "#e9ecf0"

_FONT = '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'
_LABEL_WIDTH = 22
LINE_WIDTH = 42
"""The characters of a title or a legend that a phone has room for."""


@dataclass(frozen=True)
class Axis:
    label: str
    unit: str
    """Shown in brackets. Empty only for dates, names and pure numbers."""
    kind: Literal["linear", "log", "share", "count", "date", "category"] = "linear"
    """A `share` runs from 0 to 1 and reads as a percentage. A `count` has whole ticks."""
    span: tuple[float, float] | None = None
    """The range of a linear axis or a share, where the data should not set it."""

    @classmethod
    def money(cls, label: str, currency: str | None) -> Self:
        return cls(label, currency or "currency units")

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def place(self, values: Values) -> list[Any]:
        """The values as Plotly reads them on this axis."""
        if self.kind == "category":
            return [wrapped(str(value)) for value in values]
        if self.kind == "date":
            return [str(value)[:10] for value in values]
        return numbers(values)

    def spell(self, value: float | None) -> str:
        return percent(value) if self.kind == "share" else number(value)

    def layout(self, values: Values = ()) -> Json:
        """`values` are those drawn along it, which decide where ticks make sense."""
        numeric = self.kind not in ("date", "category")
        axis: Json = {
            # Left to guess, Plotly would read the name 007 as a number.
            "type": "linear" if self.kind in ("share", "count") else self.kind,
            "title": {
                "text": wrapped(self.title, LINE_WIDTH),
                "font": {"size": 12},
                "standoff": 10,
            },
            "automargin": True,
            "showgrid": numeric,
            "gridcolor": GRID,
            "zerolinecolor": GREY,
            "ticklabelstandoff": 4,
            # Slanted labels of several lines run into each other.
            "autotickangles": [0, 90],
        }
        if self.span:
            axis["range"] = list(self.span)
        return axis | self._ticks(values)

    def _ticks(self, values: Values) -> Json:
        few = 0 < len(values) <= 8
        match self.kind:
            case "share":
                return {"tickformat": ".4~%", "hoverformat": ".2~%"}
            case "date":
                days = {"tickvals": self.place(values)[:: 1 + len(values) // 7]} if few else {}
                return {"tickformat": "%-d %b<br>%Y", "hoverformat": "%a %-d %b %Y"} | days
            case "category":
                return {}
            case "log":
                # Over a few decades Plotly would label every digit, and 80 would touch 90.
                is_narrow = len(values) and max(values) < 1e4 * min(values)
                ticks = {"dtick": "D2"} if is_narrow else {"nticks": 7}
                return {"tickformat": ",~r", "hoverformat": ",.6~r"} | ticks
            case "count" if few:
                return {"tickformat": ",d", "tickvals": self.place(values)}
        return {"exponentformat": "B", "separatethousands": True, "hoverformat": ",.6~r"}


@dataclass(frozen=True)
class Heading:
    name: str
    """The chart's key in `Result.figures`."""
    title: str
    caption: str
    """What to see in it, in a sentence or two."""
    wide: bool = False

    def over(self, traces: Sequence[Json], layout: Json) -> Chart:
        return Chart(self.name, self.title, self.caption, _figure(traces, layout), self.wide)


@dataclass(frozen=True)
class Series:
    name: str
    x: Values
    y: Values
    band: tuple[Values, Values] | None = None
    """The low and high ends of an interval round a line."""
    reference: bool = False
    """Drawn in grey, as something to compare against."""
    labels: Sequence[str] | None = None
    """What a dot of a scatter says when it is pointed at."""
    colour: str | None = None


@dataclass(frozen=True)
class Bars:
    name: str
    values: Values
    colour: str | None = None


@dataclass(frozen=True)
class Missing:
    """What it means that a bar or cell has no figure. Left blank, it would look like the least."""

    label: str
    colour: str = RED


@dataclass(frozen=True)
class Mark:
    """A labelled line right across a chart, at a value of one axis."""

    label: str
    value: float | str
    axis: Literal["x", "y"] = "x"


@dataclass(frozen=True)
class Point:
    label: str
    x: float | str
    y: float


def literal(text: str) -> str:
    """Text that Plotly shows as typed. It would read tags, `%{templates}` and `$maths$`."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def pieces(text: str, width: int) -> list[str]:
    """Cut after each space, dot and underscore, and wherever a word would pass `width`."""
    return re.findall(rf"[^ ._]{{1,{width}}}[ ._]?|[ ._]", text)


def wrapped(text: str, width: int = _LABEL_WIDTH) -> str:
    """On lines of about `width` characters."""
    lines = [""]
    for piece in pieces(text, width):
        if lines[-1] and len(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "<br>".join(map(literal, lines))


def numbers(values: Values) -> list[Any]:
    """Nested lists of the same shape, with None for whatever is not finite: JSON has no NaN."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def _figure(traces: Sequence[Json], layout: Json) -> Json:
    shared = {
        "height": 340,
        "font": {"family": _FONT, "size": 12, "color": MUTED},
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
        | {"traceorder": "normal", "font": {"color": INK}},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
    }
    return {"data": list(traces), "layout": shared | layout}


def row_height(places: Sequence[Any], lines: int = 1) -> int:
    """In pixels, with room for the tallest of these labels and for at least `lines` lines."""
    return 10 + 16 * max([lines, *(str(place).count("<br>") + 1 for place in places)])


def row_layout(names: Axis, value: Axis, labels: Values, bars_each: int) -> Json:
    """The layout of a chart with a row for each label, read from the top."""
    places = names.place(labels)
    return {
        "xaxis": value.layout(),
        "yaxis": names.layout() | {"range": [len(places) - 0.5, -0.5], "title": None, "dtick": 1},
        "height": 110 + row_height(places, bars_each) * len(places),
    }


def mark_layout(marks: Sequence[Mark], x: Axis, y: Axis) -> Json:
    shapes, notes = [], []
    for position, mark in enumerate(marks):
        own, other, axis = ("x", "y", x) if mark.axis == "x" else ("y", "x", y)
        [at] = axis.place([mark.value])
        if at is None or (axis.kind == "log" and at <= 0):
            continue
        across = {f"{own}ref": own, f"{other}ref": "paper"}
        shapes.append(
            across
            | {"type": "line", f"{own}0": at, f"{own}1": at, f"{other}0": 0, f"{other}1": 1}
            | {"line": {"color": MUTED, "width": 1, "dash": "dash"}}
        )
        # Plotly places a shape by its value, but an annotation by its logarithm.
        notes.append(
            across
            | {own: math.log10(at) if axis.kind == "log" else at, other: 1, "showarrow": False}
            | {"text": wrapped(mark.label, LINE_WIDTH), "font": {"size": 11, "color": INK}}
            | {"bgcolor": "rgba(255,255,255,0.85)", "yanchor": "top" if own == "x" else "bottom"}
            | {"yshift": -18 * position if own == "x" else 0}
        )
    return {"shapes": shapes, "annotations": notes}


def titled(chart: Json, title: str) -> Json:
    """The figure as it stands alone, away from the report's headings."""
    layout = chart["layout"]
    heading = {"text": literal(title), "x": 0.01, "y": 0.97, "font": {"color": INK}}
    room = {"margin": layout["margin"] | {"t": 80}, "height": layout["height"] + 80}
    return chart | {"layout": layout | room | {"title": heading, "template": "none"}}

"""The kinds of chart that reports draw. They take plain text and arrays, and escape the text."""

from collections.abc import Sequence

from planner.report.figure import (
    BLUE,
    GREY,
    INK,
    LINE_WIDTH,
    MUTED,
    PALETTE,
    RED,
    Axis,
    Bars,
    Heading,
    Json,
    Mark,
    Missing,
    Point,
    Series,
    Values,
    literal,
    mark_layout,
    numbers,
    row_layout,
    translucent,
    wrapped,
)
from planner.report.page import Chart

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "diamond", "square", "x")
_MOST_MARKERS = 31

_STEPS = {"mode": "lines+markers", "line": {"shape": "hvh", "width": 1.5, "color": INK}}
"""Ticks over many narrow bars read better joined up."""


def lines(
    heading: Heading,
    x: Axis,
    y: Axis,
    series: Sequence[Series],
    *,
    marks: Sequence[Mark] = (),
    points: Sequence[Point] = (),
) -> Chart:
    traces: list[Json] = []
    for position, (one, colour) in enumerate(zip(series, _colours(series), strict=True)):
        if one.band:
            edge: Json = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
            edge |= {"type": "scatter", "x": x.place(one.x), "showlegend": False}
            fill = {"fill": "tonexty", "fillcolor": translucent(colour, 0.15)}
            traces += [
                edge | {"y": numbers(one.band[0])},
                edge | fill | {"y": numbers(one.band[1])},
            ]
        dash = "dot" if one.reference else _DASHES[position // len(PALETTE) % len(_DASHES)]
        dotted = len(one.x) <= _MOST_MARKERS and not one.reference
        traces.append(
            _trace(one, x, y)
            | {"mode": "lines+markers" if dotted or len(one.x) == 1 else "lines"}
            | {"line": {"color": colour, "width": 2, "dash": dash}}
            | {"marker": {"symbol": _SYMBOLS[position % len(_SYMBOLS)]}}
        )
    for position, point in enumerate(points):
        marker = {"symbol": _SYMBOLS[position % len(_SYMBOLS)] + "-open", "size": 11, "color": INK}
        traces.append(
            _trace(Series(point.label, [point.x], [point.y]), x, y)
            | {"mode": "markers", "marker": marker | {"line": {"width": 2}}, "cliponaxis": False}
        )
    return heading.over(traces, _plane(x, y, series, marks) | {"showlegend": len(traces) > 1})


def areas(heading: Heading, x: Axis, y: Axis, series: Sequence[Series]) -> Chart:
    """Series over the same x, stacked from the first upward."""
    traces = [
        _trace(one, x, y)
        | {"mode": "lines", "stackgroup": "all", "fillcolor": translucent(colour, 0.8)}
        | {"line": {"width": 0, "color": colour}}
        for one, colour in zip(series, _colours(series), strict=True)
    ]
    return heading.over(traces, _plane(x, y, series, marks=()) | {"hovermode": "x unified"})


def scatter(
    heading: Heading, x: Axis, y: Axis, series: Sequence[Series], *, marks: Sequence[Mark] = ()
) -> Chart:
    """Later series are drawn over earlier ones. A few thousand dots stay quick."""
    traces: list[Json] = []
    for position, (one, colour) in enumerate(zip(series, _colours(series), strict=True)):
        symbol = "circle" if one.reference else _SYMBOLS[-position % len(_SYMBOLS)]
        marker = {"color": colour, "size": 4 if one.reference else 8, "symbol": symbol}
        labels = {} if one.labels is None else {"hovertext": [*map(literal, one.labels)]}
        traces.append(
            _trace(one, x, y) | {"mode": "markers", "marker": marker | {"opacity": 0.8}} | labels
        )
    return heading.over(traces, _plane(x, y, series, marks) | {"height": 440})


def bars(
    heading: Heading,
    along: Axis,
    value: Axis,
    labels: Values,
    series: Sequence[Bars],
    *,
    horizontal: bool = False,
    capacity: Values = None,
    tick: str = "Capacity",
    highlight: str | None = None,
    missing: Missing | None = None,
) -> Chart:
    """A bar for each label and series. `capacity` has a limit for each label, marked as `tick`.

    With `highlight`, the bar of that label keeps its colour and the others turn grey. With
    `missing`, a label that the first series has no figure for gets a hatched bar, the longest.
    """
    base, length = "yx" if horizontal else "xy"
    places = along.place(labels)
    traces: list[Json] = []
    for position, one in enumerate(series):
        colour = one.colour or PALETTE[position % len(PALETTE)]
        shades = [colour if highlight in (None, label) else GREY for label in labels]
        trace: Json = {"type": "bar", "name": wrapped(one.name, LINE_WIDTH), base: places}
        trace |= {length: numbers(one.values), "orientation": "h" if horizontal else "v"}
        trace |= {"marker": {"color": colour if highlight is None else shades}}
        if len(series) == 1 and horizontal and capacity is None:
            texts = ["" if each is None else value.spell(each) for each in numbers(one.values)]
            trace |= {"text": texts, "textposition": "auto", "textangle": 0, "cliponaxis": False}
            trace |= {"constraintext": "none"}
            trace |= {"insidetextfont": {"color": ["white" if s == BLUE else INK for s in shades]}}
        traces.append(trace)
    layout: Json = {"barmode": "group" if len(series) > 1 else "overlay", "bargap": 0.3}
    amounts = numbers(series[0].values)
    if missing and None in amounts:
        reach = max(
            filter(None, [*amounts, *([] if capacity is None else numbers(capacity))]), default=1
        )
        hatched = {"color": missing.colour, "pattern": {"shape": "/", "solidity": 0.7, "size": 6}}
        traces.append(
            {"type": "bar", "name": literal(missing.label), "hoverinfo": f"{base}+name"}
            | {
                base: places,
                length: [None if each is not None else 1.15 * reach for each in amounts],
            }
            | {"orientation": "h" if horizontal else "v", "marker": hatched}
        )
    if capacity is not None:
        size = 20 if horizontal else max(3, min(24, 160 // max(len(places), 1)))
        line = {"symbol": "line-ns" if horizontal else "line-ew", "size": size}
        traces.append(
            {"type": "scatter", "mode": "markers", "name": tick, "cliponaxis": False}
            | (_STEPS if size < 10 else {})
            | {base: places, length: numbers(capacity)}
            | {"marker": line | {"line": {"width": 2, "color": INK}}}
        )
    if horizontal:
        return heading.over(traces, layout | row_layout(along, value, labels, len(series)))
    return heading.over(traces, layout | {"xaxis": along.layout(labels), "yaxis": value.layout()})


def intervals(
    heading: Heading, value: Axis, labels: Sequence[str], middle: Values, low: Values, high: Values
) -> Chart:
    """A difference for each label, coloured by the side of zero on which its interval lies."""
    names = Axis("", "", "category")
    traces: list[Json] = []
    rows = zip(names.place(labels), numbers(middle), numbers(low), numbers(high), strict=True)
    for place, centre, start, end in rows:
        known = start is not None and end is not None
        colour = BLUE if known and start > 0 else RED if known and end < 0 else MUTED
        dot = {"symbol": "circle-open" if colour == MUTED else "circle", "size": [0, 11, 0]}
        traces.append(
            {"type": "scatter", "mode": "lines+markers", "hoverinfo": "x+y"}
            | {"x": [start, centre, end], "y": [place] * 3, "line": {"color": colour, "width": 2}}
            | {"marker": dot | {"opacity": 1, "line": {"width": 2, "color": colour}}}
        )
    layout = row_layout(names, value, labels, 1)
    layout["xaxis"] |= {"rangemode": "tozero", "zerolinecolor": INK}
    return heading.over(traces, layout | {"showlegend": False})


def tornado(
    heading: Heading, value: Axis, labels: Sequence[str], centre: float, ends: Sequence[Bars]
) -> Chart:
    """Bars from `centre` to the outcome at each end of each label's range."""
    names = Axis("", "", "category")
    traces = [
        {"type": "bar", "orientation": "h", "name": literal(end.name), "base": centre}
        | {"x": [None if x is None else x - centre for x in numbers(end.values)]}
        | {"y": names.place(labels), "marker": {"color": end.colour or colour}}
        for end, colour in zip(ends, (RED, BLUE), strict=True)
    ]
    layout = row_layout(names, value, labels, 2) | mark_layout(
        [Mark("As written", centre)], value, names
    )
    # An empty half row at the top keeps the mark's label off the bars.
    layout["yaxis"]["range"] = [len(labels) - 0.5, -1]
    return heading.over(traces, layout | {"barmode": "group", "bargap": 0.3})


def _colours(series: Sequence[Series]) -> list[str]:
    colours, taken = [], 0
    for one in series:
        colours.append(one.colour or (GREY if one.reference else PALETTE[taken % len(PALETTE)]))
        taken += not one.reference
    return colours


def _trace(series: Series, x: Axis, y: Axis) -> Json:
    name = wrapped(series.name, LINE_WIDTH)
    return {"type": "scatter", "name": name, "x": x.place(series.x), "y": y.place(series.y)}


def _plane(x: Axis, y: Axis, series: Sequence[Series], marks: Sequence[Mark]) -> Json:
    along = max((one.x for one in series), key=len, default=())
    heights = [height for one in series for height in one.y] if y.kind == "log" else ()
    return {"xaxis": x.layout(along), "yaxis": y.layout(heights)} | mark_layout(marks, x, y)

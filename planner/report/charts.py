"""The kinds of chart that reports draw. They take plain text and arrays, and escape the text."""

from collections.abc import Sequence

from planner.report.figure import (
    BLUE,
    GREY,
    INK,
    MUTED,
    PALETTE,
    RED,
    Axis,
    Bars,
    Heading,
    Json,
    Mark,
    Point,
    Series,
    Values,
    literal,
    mark_layout,
    numbers,
    row_layout,
    translucent,
)
from planner.report.page import Chart
from planner.report.words import number, percent

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "diamond", "square", "x")
_BLUES = [[0, "#cfe4f3"], [0.5, "#5ea6d3"], [1, "#08386b"]]
_BLUES_UNDER_TEXT = [[0, "#f3f8fc"], [1, "#4f9fd1"]]
_CAMERA = {"eye": {"x": -1.6, "y": -1.6, "z": 0.6}, "center": {"x": 0, "y": 0, "z": -0.25}}
_MOST_MARKERS = 31
_MOST_CELL_LABELS = 64
_MOST_CELL_TICKS = 10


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
    highlight: str | None = None,
) -> Chart:
    """A bar for each label and series. `capacity` has a limit for each label, drawn as a tick.

    With `highlight`, the bar of that label keeps its colour and the others turn grey.
    """
    base, length = "yx" if horizontal else "xy"
    places = along.place(labels)
    traces: list[Json] = []
    for position, one in enumerate(series):
        colour = one.colour or PALETTE[position % len(PALETTE)]
        shades = [colour if highlight in (None, label) else GREY for label in labels]
        trace: Json = {"type": "bar", "name": literal(one.name), base: places}
        trace |= {length: numbers(one.values), "orientation": "h" if horizontal else "v"}
        trace |= {"marker": {"color": colour if highlight is None else shades}}
        if len(series) == 1 and horizontal and capacity is None:
            texts = [_spelt(amount, value) for amount in numbers(one.values)]
            trace |= {"text": texts, "textposition": "auto", "textangle": 0, "cliponaxis": False}
            trace |= {"insidetextfont": {"color": ["white" if s == BLUE else INK for s in shades]}}
        traces.append(trace)
    if capacity is not None:
        size = 20 if horizontal else max(3, min(24, 400 // max(len(places), 1)))
        tick = {"symbol": "line-ns" if horizontal else "line-ew", "size": size}
        traces.append(
            {"type": "scatter", "mode": "markers", "name": "Capacity", "cliponaxis": False}
            | {base: places, length: numbers(capacity)}
            | {"marker": tick | {"line": {"width": 2, "color": INK}}}
        )
    layout = {"barmode": "group", "bargap": 0.3}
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
    layout["yaxis"] |= {"autorange": False, "range": [len(labels) - 0.5, -1]}
    return heading.over(traces, layout | {"barmode": "group", "bargap": 0.3})


def heat_map(
    heading: Heading,
    x: Axis,
    y: Axis,
    z: Axis,
    columns: Values,
    rows: Values,
    cells: Values,
    *,
    text: Sequence[Sequence[str]] | None = None,
) -> Chart:
    """`cells` is (rows, columns). Each cell of a small map shows its `text`, or else its value."""
    values = numbers(cells)
    trace: Json = {"type": "heatmap", "x": x.place(columns), "y": y.place(rows), "z": values}
    trace |= {"xgap": 1, "ygap": 1, "hoverinfo": "x+y+text", "hoverongaps": True} | _scale(z)
    text = text or [[_spelt(value, z) for value in row] for row in values]
    trace["text"] = [[literal(cell) for cell in row] for row in text]
    if len(rows) * len(columns) <= _MOST_CELL_LABELS:
        trace |= {"texttemplate": "%{text}", "textfont": {"color": INK}}
        trace |= {"colorscale": _BLUES_UNDER_TEXT}
    downward = {"autorange": "reversed"} if y.kind == "category" else {}
    layout = {"xaxis": _cell_axis(x, columns), "yaxis": _cell_axis(y, rows) | downward}
    return heading.over([trace], layout | ({"height": 400} if len(rows) > 2 else {}))


def surface(
    heading: Heading, x: Axis, y: Axis, z: Axis, columns: Values, rows: Values, cells: Values
) -> Chart:
    """`cells` is (rows, columns). It needs WebGL, so give the same figures as a heat map too."""
    trace = {"type": "surface", "x": x.place(columns), "y": y.place(rows), "z": numbers(cells)}
    scene: Json = {"aspectmode": "cube", "camera": _CAMERA}
    for name, axis in (("xaxis", x), ("yaxis", y), ("zaxis", z)):
        # WebGL text reads a few tags but no entities, so a zero-width space defuses the tags.
        title = {"text": axis.title.replace("<", "<\u200b"), "font": {"size": 12}}
        scene[name] = {"title": title, "tickfont": {"size": 11}, "gridcolor": GREY, "nticks": 5}
    return heading.over(
        [trace | {"colorscale": _BLUES, "showscale": False}], {"scene": scene, "height": 400}
    )


def _colours(series: Sequence[Series]) -> list[str]:
    colours, taken = [], 0
    for one in series:
        colours.append(one.colour or (GREY if one.reference else PALETTE[taken % len(PALETTE)]))
        taken += not one.reference
    return colours


def _trace(series: Series, x: Axis, y: Axis) -> Json:
    name = literal(series.name)
    return {"type": "scatter", "name": name, "x": x.place(series.x), "y": y.place(series.y)}


def _plane(x: Axis, y: Axis, series: Sequence[Series], marks: Sequence[Mark]) -> Json:
    along = max((one.x for one in series), key=len, default=())
    return {"xaxis": x.layout(along), "yaxis": y.layout()} | mark_layout(marks, x, y)


def _cell_axis(axis: Axis, values: Values) -> Json:
    layout = axis.layout(values) | {"showgrid": False, "zeroline": False, "ticks": ""}
    if axis.kind == "linear" and len(values) <= _MOST_CELL_TICKS:
        layout |= {"tickvals": numbers(values), "ticktext": [number(value) for value in values]}
    return layout


def _scale(z: Axis) -> Json:
    title = {"text": literal(z.title), "side": "right", "font": {"size": 12}}
    return {"colorscale": _BLUES, "colorbar": {"title": title, "thickness": 10, "outlinewidth": 0}}


def _spelt(value: float | None, axis: Axis) -> str:
    return percent(value) if axis.kind == "share" else number(value)

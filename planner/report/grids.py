"""Charts of one figure over a grid of two others: heat maps and 3D surfaces."""

from collections.abc import Sequence

from planner.report.figure import (
    GREY,
    INK,
    LINE_WIDTH,
    Axis,
    Heading,
    Json,
    Missing,
    Values,
    literal,
    numbers,
    row_height,
    wrapped,
)
from planner.report.page import Chart
from planner.report.words import number

_BLUES = [[0, "#cfe4f3"], [0.5, "#5ea6d3"], [1, "#08386b"]]
_BLUES_UNDER_TEXT = [[0, "#f3f8fc"], [1, "#4f9fd1"]]
_CAMERA = {"eye": {"x": -1.7, "y": -1.7, "z": 0.7}, "center": {"x": 0, "y": 0, "z": -0.2}}
_MOST_CELL_LABELS = 144
_MOST_CELL_TICKS = 10
_LONGEST_3D_TITLE = 20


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
    missing: Missing | None = None,
) -> Chart:
    """`cells` is (rows, columns). Each cell of a small map shows its `text`, or else its value."""
    values = numbers(cells)
    grid: Json = {"type": "heatmap", "x": x.place(columns), "y": y.place(rows)}
    grid |= {"xgap": 1, "ygap": 1, "hoverongaps": False}
    shown = [
        ["" if value is None else literal(word) for value, word in zip(*row, strict=True)]
        for row in zip(values, text or [[*map(z.spell, row)] for row in values], strict=True)
    ]
    title = {"text": literal(z.title), "side": "right", "font": {"size": 12}}
    trace = grid | {"z": values, "text": shown, "hoverinfo": "x+y+text", "colorscale": _BLUES}
    trace["colorbar"] = {"title": title, "thickness": 10, "outlinewidth": 0}
    if len(rows) * len(columns) <= _MOST_CELL_LABELS:
        trace |= {"texttemplate": "%{text}", "textfont": {"color": INK, "size": 12}}
        trace |= {"colorscale": _BLUES_UNDER_TEXT}
    traces, layout = [trace], {"xaxis": _cell_axis(x, columns), "yaxis": _cell_axis(y, rows)}
    if missing and any(None in row for row in values):
        traces.append(
            grid
            | {"z": [[1 if value is None else None for value in row] for row in values]}
            | {"colorscale": [[0, missing.colour], [1, missing.colour]], "showscale": False}
            | {"name": literal(missing.label), "showlegend": True, "hoverinfo": "x+y+name"}
        )
    height = 400 if len(rows) > 2 else 340
    if y.kind == "category":
        layout["yaxis"] |= {"autorange": "reversed", "dtick": 1}
        height = max(340, 110 + row_height(grid["y"]) * len(rows))
    return heading.over(traces, layout | {"height": height, "showlegend": len(traces) > 1})


def surface(
    heading: Heading, x: Axis, y: Axis, z: Axis, columns: Values, rows: Values, cells: Values
) -> Chart:
    """`cells` is (rows, columns). It needs WebGL, so give the same figures as a heat map too."""
    trace = {"type": "surface", "x": x.place(columns), "y": y.place(rows), "z": numbers(cells)}
    titles = {"x": x.title, "y": y.title, "z": z.title}
    # A title inside the scene cannot wrap, so long ones give way to letters and a key.
    is_keyed = max(map(len, titles.values())) > _LONGEST_3D_TITLE
    scene: Json = {"aspectmode": "cube", "camera": _CAMERA}
    for letter, title in titles.items():
        # WebGL text reads a few tags but no entities, so a zero-width space defuses the tags.
        text = letter if is_keyed else title.replace("<", "<\u200b")
        scene[f"{letter}axis"] = {"title": {"text": text, "font": {"size": 13}}, "nticks": 5}
        scene[f"{letter}axis"] |= {"tickfont": {"size": 12}, "gridcolor": GREY}
    layout: Json = {"scene": scene, "height": 400}
    if is_keyed:
        key = "<br>".join(wrapped(": ".join(each), LINE_WIDTH) for each in titles.items())
        corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom"}
        layout["annotations"] = [corner | {"text": key, "align": "left", "showarrow": False}]
        layout["margin"] = {"l": 0, "r": 0, "b": 0, "t": row_height([key])}
    return heading.over([trace | {"colorscale": _BLUES, "showscale": False}], layout)


def _cell_axis(axis: Axis, values: Values) -> Json:
    layout = axis.layout(values) | {"showgrid": False, "zeroline": False, "ticks": ""}
    if axis.kind == "linear" and len(values) <= _MOST_CELL_TICKS:
        layout |= {"tickvals": numbers(values), "ticktext": [number(value) for value in values]}
    return layout

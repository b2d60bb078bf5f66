"use strict";

// Fits inside the margins of both A4 and US Letter.
const PRINT_WIDTH = 660;
const FIGURE_SIZES = [12, 10];
const LEGEND_ROOM = 50;
const TALLEST_LEGEND = 5000;
const CURSOR = { color: "#1b2430", width: 1.5 };
const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage", "resetViews"]],
  scrollZoom: false,
};

const plots = new Map([...document.querySelectorAll(".plot")].map((p) => [p.dataset.name, p]));

function dataIn(element) {
  return JSON.parse(element.querySelector("script").textContent);
}

async function draw(plot) {
  const { data, layout } = dataIn(plot.parentElement);
  // On a touch screen, a drag should scroll the page and not zoom a flat chart.
  if (matchMedia("(pointer: coarse)").matches && !layout.scene) layout.dragmode = false;
  // A legend that scrolls would hide series, so the chart grows to hold it.
  layout.legend.maxheight = TALLEST_LEGEND;
  plot.dataset.height = layout.height;
  await Plotly.newPlot(plot, data, { ...layout, ...sizeOf(plot) }, CONFIG);
  makeLegible(plot);
  new ResizeObserver(() => matchMedia("print").matches || fit(plot)).observe(plot);
}

function sizeOf(plot) {
  return { width: plot.clientWidth, height: plot.clientHeight };
}

function fit(plot, size = sizeOf(plot)) {
  if (!size.width || size.width === plot.layout.width) return;
  const legend = legendHeight(plot);
  Plotly.relayout(plot, size);
  // A legend that now takes fewer rows lies over the plot until it is drawn a second time.
  if (legendHeight(plot) !== legend) Plotly.redraw(plot);
  makeLegible(plot);
}

function legendHeight(plot) {
  return Number(plot.querySelector(".legend .bg")?.getAttribute("height") ?? 0);
}

// Nothing here waits for Plotly's promises, since a browser prints as soon as `fit` returns.
function makeLegible(plot) {
  const height = Number(plot.dataset.height) + Math.max(0, legendHeight(plot) - LEGEND_ROOM);
  if (!plot.layout.scene && height !== plot.layout.height) {
    plot.style.height = `${height}px`;
    Plotly.relayout(plot, { height });
  }
  if (plot.data[0]?.type === "heatmap" && plot.data[0].textfont) fitFigures(plot);
}

// A heat map shows its figures if they fit their cells, and otherwise the scale of its colours.
function fitFigures(plot) {
  const widest = (selector) =>
    Math.max(...[...plot.querySelectorAll(selector)].map((each) => each.getBBox().width));
  for (const size of FIGURE_SIZES) {
    Plotly.restyle(plot, { texttemplate: "%{text}", "textfont.size": size, showscale: false }, 0);
    if (widest(".heatmap-label") + 3 <= widest(".hm image") / plot.data[0].x.length) return;
  }
  Plotly.restyle(plot, { texttemplate: "", showscale: true }, 0);
}

// A line right across the chart, or a dot where there is a y.
function cursorAt(x, y) {
  if (y === null) return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: CURSOR };
  const size = { xsizemode: "pixel", ysizemode: "pixel", x0: -4, x1: 4, y0: -4, y1: 4 };
  return { type: "circle", xanchor: x, yanchor: y, ...size, line: CURSOR, fillcolor: CURSOR.color };
}

function moveCursors(cursors) {
  for (const [name, [x, y]] of Object.entries(cursors)) {
    const plot = plots.get(name);
    const shapes = (plot.layout.shapes ?? []).filter((shape) => shape.name !== "cursor");
    if (x !== null) shapes.push({ name: "cursor", ...cursorAt(x, y) });
    Plotly.relayout(plot, { shapes });
  }
}

// Every figure was worked out and formatted in Python. This only chooses which to show.
function connect(slider) {
  const stops = dataIn(slider);
  const [box, range] = slider.querySelectorAll("input");
  const fill = (selector, texts) =>
    slider.querySelectorAll(selector).forEach((cell, i) => (cell.textContent = texts[i]));
  let frame;
  function show(remark = "") {
    const stop = stops[range.valueAsNumber];
    range.setAttribute("aria-valuetext", stop.label);
    fill("output", [remark]);
    fill("dd", stop.facts);
    fill("td", stop.rows.flat());
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => moveCursors(stop.cursors));
  }
  range.addEventListener("input", () => {
    box.value = stops[range.valueAsNumber].label;
    show();
  });
  box.addEventListener("input", () => {
    const value = Number(box.value.trim() || NaN);
    if (!Number.isFinite(value)) {
      return show(`Type a number, such as 0.25. These figures are for ${stops[range.value].label}.`);
    }
    const distances = stops.map(({ covers: [low, high] }) => Math.max(low - value, value - high, 0));
    const least = Math.min(...distances);
    range.value = distances.indexOf(least);
    show(least ? `These figures are for ${stops[range.value].label}, the nearest in this report.` : "");
  });
  show();
}

const printed = [...plots.values()].filter((plot) => !plot.matches(".solid"));
addEventListener("beforeprint", () => printed.forEach((plot) => fit(plot, { width: PRINT_WIDTH })));
addEventListener("afterprint", () => printed.forEach((plot) => fit(plot)));

Promise.all([...plots.values()].map(draw)).then(() => {
  document.querySelectorAll(".slider").forEach(connect);
  document.body.classList.add("drawn");
});

"use strict";

// Fits inside the margins of both A4 and US Letter.
const PRINT_WIDTH = 660;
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
  // On a touch screen, a drag should scroll the page and not zoom the chart.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  await Plotly.newPlot(plot, data, { ...layout, ...sizeOf(plot) }, CONFIG);
  new ResizeObserver(() => matchMedia("print").matches || fit(plot)).observe(plot);
}

function sizeOf(plot) {
  return { width: plot.clientWidth, height: plot.clientHeight };
}

function fit(plot, size = sizeOf(plot)) {
  if (!size.width || size.width === plot.layout.width) return;
  // A legend that now takes fewer rows lies over the plot until it is drawn a second time.
  Plotly.relayout(plot, size).then(() => Plotly.redraw(plot));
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
  const input = slider.querySelector("input");
  const fill = (selector, texts) =>
    slider.querySelectorAll(selector).forEach((cell, i) => (cell.textContent = texts[i]));
  let frame;
  function show() {
    const stop = stops[input.valueAsNumber];
    input.setAttribute("aria-valuetext", stop.label);
    fill("output", [stop.label]);
    fill("dd", stop.facts);
    fill("td", stop.rows.flat());
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => moveCursors(stop.cursors));
  }
  input.addEventListener("input", show);
  show();
}

addEventListener("beforeprint", () => plots.forEach((plot) => fit(plot, { width: PRINT_WIDTH })));
addEventListener("afterprint", () => plots.forEach((plot) => fit(plot)));

Promise.all([...plots.values()].map(draw)).then(() => {
  document.querySelectorAll(".slider").forEach(connect);
  document.body.classList.add("drawn");
});

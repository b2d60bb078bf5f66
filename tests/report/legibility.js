// Lists what a reader could not read on the page as it is now laid out.
() => {
  const SMALLEST = 10;
  const SLACK = 2;
  const faults = [];
  const box = (element) => element.getBoundingClientRect();
  const isShown = (element) => element.checkVisibility() && element.textContent.trim();
  const all = (root, selector) => [...root.querySelectorAll(selector)].filter(isShown);
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  const overlap = (a, b) => Math.min(shared(a, b, "left", "right"), shared(a, b, "top", "bottom")) > SLACK;
  const sticksOut = (inner, outer, from, to) =>
    inner[from] < outer[from] - SLACK || inner[to] > outer[to] + SLACK;

  for (const element of all(document, "main :is(text, td, th, dt, dd, p, label, small, button, a)")) {
    // Plotly shrinks text by scaling it, as well as by its font.
    const { a, b } = element.getScreenCTM?.() ?? { a: 1, b: 0 };
    const size = parseFloat(getComputedStyle(element).fontSize) * Math.hypot(a, b);
    if (size < SMALLEST - 0.01) faults.push(`small: ${element.textContent}`);
  }
  for (const plot of all(document, ".plot")) {
    const labels = all(plot, "text").map((label) => [label.textContent, box(label)]);
    labels.forEach(([text, own], position) => {
      if (sticksOut(own, box(plot), "left", "right") || sticksOut(own, box(plot), "top", "bottom")) {
        faults.push(`cut off: ${text}, in ${plot.dataset.name}`);
      }
      for (const [other, theirs] of labels.slice(0, position)) {
        if (overlap(own, theirs)) faults.push(`overlap: ${other} and ${text}, in ${plot.dataset.name}`);
      }
    });
  }
  const fields = all(document, ".field, .choice, .note, .problem, .facts").map((field) => [field.textContent.trim(), box(field)]);
  fields.forEach(([text, own], position) => {
    if (sticksOut(own, box(document.body), "left", "right")) faults.push(`cut off: ${text}`);
    for (const [other, theirs] of fields.slice(0, position)) {
      if (overlap(own, theirs)) faults.push(`overlap: ${other} and ${text}`);
    }
  });
  for (const table of all(document, ".scroll")) {
    if (table.scrollWidth > table.clientWidth + SLACK) faults.push(`columns cut off: ${table.ariaLabel}`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  return faults;
}

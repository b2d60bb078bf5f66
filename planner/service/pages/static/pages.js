"use strict";

const NO_ANSWER = "The service did not answer. Check your connection, and try again.";

function on(name, handle) {
  document.addEventListener(name, handle);
}

// The place for a message that is nearest to the element that made the request.
function problemNear(element) {
  for (let around = element; around; around = around.parentElement) {
    const places = around.querySelectorAll(".problem[role=alert]");
    // A form of several steps is sent from its last.
    if (places.length) return places[around.matches("form") ? places.length - 1 : 0];
  }
}

// What a failed request would have replaced is greyed, so that nobody takes it for the answer.
function report({ elt, target }, message) {
  const place = problemNear(elt);
  if (message && target === document.body) document.querySelector("p.done")?.remove();
  if (message && elt.matches("[data-refreshes]")) message = `This page is out of date. ${message}`;
  if (place && place.textContent !== message) place.textContent = message;
  for (const input of document.querySelectorAll("[data-called]")) {
    if (message.includes(input.dataset.called)) input.ariaInvalid = "true";
    else if (elt.contains(input)) input.ariaInvalid = null;
  }
  if (target !== document.body) target.classList.toggle("stale", Boolean(message));
  if (message && target === document.body) place?.scrollIntoView({ block: "nearest" });
}

function messageOf(xhr) {
  if (xhr.status === 500) return "The service met a fault of its own. Its log says which.";
  const type = xhr.getResponseHeader("content-type") ?? "";
  if (type.startsWith("application/json")) return JSON.parse(xhr.responseText).detail;
  return type.startsWith("text/plain") ? xhr.responseText : NO_ANSWER;
}

on("htmx:responseError", ({ detail }) => report(detail, messageOf(detail.xhr)));
on("htmx:sendError", ({ detail }) => report(detail, NO_ANSWER));

let unfolded = [];
on("htmx:beforeSwap", ({ detail }) => {
  if (detail.isError) return;
  report({ elt: detail.requestConfig.elt, target: detail.target }, "");
  unfolded = [...document.querySelectorAll("details[id][open]")].map((each) => each.id);
});
on("htmx:afterSwap", () => {
  unfolded.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  for (const zone of document.querySelectorAll("#costs [name=timezone]")) {
    zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
});

on("htmx:beforeRequest", (event) => {
  const { elt } = event.detail;
  // A refresh waits for a hidden tab, and for someone who is typing in what it would replace.
  if (elt.matches("[data-refreshes]") && (document.hidden || elt.querySelector("input:focus"))) {
    event.preventDefault();
  }
  // The server hangs up on a body that is too large, and a browser may then not show why.
  const upload = elt.closest("form")?.querySelector("[data-most-bytes]");
  const most = Number(upload?.dataset.mostBytes);
  if (upload?.files[0]?.size > most) {
    event.preventDefault();
    report(event.detail, `The file is over ${most / 1e6} MB. Zip it, or send it in parts.`);
  }
});

// A key that is held down must not decide the next case too.
on("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!/^[a-z]$/i.test(event.key)) return;
  document.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
});

on("submit", (event) => {
  if (event.target.dataset.asks && !confirm(event.target.dataset.asks)) event.preventDefault();
});

on("input", ({ target }) => {
  if (!target.closest("#trial")) return;
  const earlier = document.getElementById("earlier");
  htmx.trigger(earlier.closest("form"), "htmx:abort");
  earlier.replaceChildren();
  const first = target.defaultValue ?? target.querySelector("[selected]").value;
  target.classList.toggle("edited", target.value !== first);
});

on("click", async ({ target }) => {
  if (target.matches("a[href^='/reports']:not([target]), .question .primary")) {
    document.body.classList.add("waiting");
  }
  if (!target.dataset.copies) return;
  const field = document.getElementById(target.dataset.copies);
  field.select();
  // The clipboard's own interface is missing over plain HTTP.
  if (navigator.clipboard) await navigator.clipboard.writeText(field.value);
  else document.execCommand("copy");
  target.textContent = "Copied";
});
addEventListener("pageshow", () => document.body.classList.remove("waiting"));

// Parts that several views share.

import { h, redraw } from "./dom.js";
import { count, percent } from "./format.js";
import { failure } from "./problems.js";

export function heading({ name, above, below, actions }) {
  return h(
    "header.heading",
    h("div", above && h("p.crumbs", above), h("h1.text", name), below && h("p.lede.text", below)),
    h("div.actions", actions),
  );
}

export function card(name, aside, ...body) {
  return h("section.card", { "aria-label": name }, h("header", h("h2", name), h("div.aside", aside)), body);
}

export function empty(name, text, tag = "h3") {
  return h("div.empty", h(tag, name), h("p", text));
}

export function loading() {
  return h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
}

/** A part of a view that loads, and may fail, by itself. */
export function later(draw) {
  const part = h("div");
  async function load() {
    redraw(part, loading());
    redraw(part, await draw().catch((error) => failure(error, load)));
  }
  load();
  return part;
}

/** Labelled figures, from `{ label: value }`; those with no value are left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl.facts",
    known.map(([label, value]) => h("div", h("dt", label), h("dd.text", value))),
  );
}

/** `columns` are `{ class: label }`, and each cell takes its column's class. */
export function table(name, columns, rows) {
  const head = Object.entries(columns).map(([column, label]) => h(`th.${column}`, { scope: "col" }, label));
  return h(`table.${name}`, h("thead", h("tr", head)), h("tbody", rows));
}

export function cells(contents) {
  return Object.entries(contents).map(([column, content]) => h(`td.${column}`, content));
}

export function pager(offset, size, total, turn) {
  const button = (label, to) => {
    const beyond = to < 0 || to >= total;
    const onclick = async ({ target }) => {
      if (beyond) return;
      const card = target.closest(".card");
      await turn(to);
      if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
    };
    return h("button", { "data-key": label, "aria-disabled": beyond, onclick }, label);
  };
  const range = `${count(offset + 1)}–${count(Math.min(offset + size, total))} of ${count(total)}`;
  return (
    total > size &&
    h("footer.pager", h("span", range), button("Previous", offset - size), button("Next", offset + size))
  );
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

/** `options` are `{ value: label }`. */
export function choice(attributes, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, Object.entries(options).map(option));
}

/** Text with a button that copies it. */
export function snippet(text) {
  const block = h("pre.text", { tabindex: 0 }, text);
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(block);
    // The clipboard is closed to a page that is served without TLS.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = copied ? "Copied" : "Selected";
  };
  return h("div.snippet", block, h("button.quiet", { type: "button", onclick }, "Copy"));
}

/** Counts over a period, as columns. `marked` are the parts of them to set off. */
export function trend(values, label, marked = []) {
  const most = Math.max(...values) || 1;
  const column = (value, i) =>
    h(
      "i",
      { style: { height: percent(value / most) } },
      marked[i] > 0 && h("b", { style: { height: percent(marked[i] / value) } }),
    );
  return h("div.trend", { role: "img", "aria-label": label }, values.map(column));
}

/** A share of 0..1. The figure is always written beside it. */
export function meter(share) {
  return h(
    "span.meter",
    { "aria-hidden": true },
    h(`i.${share < 0 ? "against" : ""}`, { style: { width: percent(Math.abs(share)) } }),
  );
}

/** Small details in a line, with dots between them. */
export function details(...parts) {
  return h(
    "p.details",
    parts.filter(Boolean).map((part) => h("span.text", part)),
  );
}

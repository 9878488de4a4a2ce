// A list that the server filters, with its filters in the address, and the controls that change them.

import { keep } from "../common/address.js";
import { h, redraw } from "../common/dom.js";
import { failure } from "../common/problems.js";
import { choice } from "../common/widgets.js";

const TYPING_MS = 200;
const PERIODS = {
  "": "All time",
  "1h": "Last hour",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};

/** `load` asks for what `filters` now say, and `draw` shows its answer. `size` is that of a page. */
export function filtered(signal, filters, size, load, draw) {
  const element = h("div");
  let [asked, drawn, latest] = [0, "", null];
  if (size) filters.offset = Math.max(0, Math.floor(filters.offset / size) * size) || null;

  /** Settles once the newest request is drawn, even if that one was made later. */
  const refresh = () => (latest = loadAndDraw());

  async function loadAndDraw() {
    const turn = ++asked;
    const answer = await load();
    if (turn !== asked) return latest;
    if (filters.offset && filters.offset >= answer.total) {
      filters.offset = Math.max(0, Math.ceil(answer.total / size) - 1) * size || null;
      return refresh();
    }
    // Drawing the same again would only drop the reader's selection of text.
    const content = JSON.stringify([filters, answer], (name, value) => (name === "period" ? null : value));
    if (content !== drawn) redraw(element, draw(answer));
    drawn = content;
  }

  async function change(changes) {
    if (signal.aborted) return;
    Object.assign(filters, changes, size ? { offset: changes.offset || null } : {});
    keep(filters);
    await refresh().catch((error) => {
      drawn = "";
      redraw(
        element,
        failure(error, () => change(changes)),
      );
    });
  }
  return { element, filters, refresh, change };
}

export function searchBox(list, name, label) {
  let typing;
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => list.change({ [name]: target.value.trim() }), TYPING_MS);
  };
  const value = list.filters[name];
  return h("input", {
    type: "search",
    value,
    maxlength: 512,
    placeholder: label,
    "aria-label": label,
    oninput,
  });
}

/** `options` are `{ value: label }`. A value that only the address has is added to them. */
export function selectBox(list, name, label, options) {
  const chosen = list.filters[name] ?? "";
  const onchange = ({ target }) => list.change({ [name]: target.value });
  const all = Object.hasOwn(options, chosen) ? options : { ...options, [chosen]: chosen };
  return choice({ "aria-label": label, onchange }, all, chosen);
}

/** The choice of a subject and of a period. */
export function scopeBoxes(list, subjects) {
  const names = Object.fromEntries([
    ["", "All subjects"],
    ...subjects.map(({ subject }) => [subject, subject]),
  ]);
  return [selectBox(list, "subject", "Subject", names), selectBox(list, "since", "Period", PERIODS)];
}

// A subject's memories: a list to search and sort, and one memory in full with its links.

import { reload } from "../common/address.js";
import { dialogButton } from "../common/dialog.js";
import { h } from "../common/dom.js";
import { filtered, searchBox, selectBox } from "../sessions/filters.js";
import { count, counted, fixed, signed, title } from "../common/format.js";
import { origin } from "./hits.js";
import { AXES } from "./mood.js";
import { cells, details, empty, facts, field, meter, pager, table } from "../common/widgets.js";

const PAGE = 10;
const MOST_LINKS = 8;
const ORDERS = { "": "Most vivid", newest: "Newest", oldest: "Oldest", linked: "Most linked" };
const KINDS = {
  "": "Any kind",
  message: "Messages",
  note: "Notes",
  fact: "Facts",
  fix: "Fixes",
  episode: "Episodes",
};
const EDITABLE = ["message", "note", "fact"];

/** `point` marks the selected one. */
export function memoryList({ source, params, signal }, select) {
  const { subject, text, kind, order, offset } = params;
  const filters = { text, kind, order, offset };
  let selected = params.memory;

  function row(memory) {
    const open = h(
      "button.memory.text",
      { "data-key": memory.id, onclick: () => select(memory.id) },
      h("span", memory.text),
    );
    const vivid = [h("span.figure", fixed(memory.vividness)), meter(memory.vividness)];
    const contents = { name: [origin(subject, memory), open], vivid, links: count(memory.linked) };
    return h("tr", { "aria-current": memory.id === selected ? "true" : null }, cells(contents));
  }

  const load = () =>
    source.searchMemories(subject, { ...filters, order: filters.order || "vivid", limit: PAGE });
  const list = filtered(signal, filters, PAGE, load, ({ memories, total }) => [
    total
      ? table("memories", { name: "Memory", vivid: "Vividness", links: "Links" }, memories.map(row))
      : empty("No memory holds that text", "Recall searches by meaning as well."),
    pager(filters.offset ?? 0, PAGE, total, (offset) => list.change({ offset })),
  ]);

  function point(id) {
    selected = id;
    for (const button of list.element.querySelectorAll("button.memory"))
      button.closest("tr").ariaCurrent = button.dataset.key === id ? "true" : null;
  }
  const controls = [
    searchBox(list, "text", "Find text"),
    selectBox(list, "kind", "Kind", KINDS),
    selectBox(list, "order", "Order", ORDERS),
  ];
  return { ...list, controls, point };
}

export function correctButton(source, subject, { id, kind, text }) {
  return (
    EDITABLE.includes(kind) &&
    dialogButton("button", "Correct", () => ({
      name: "Correct this memory",
      body: [
        h("p.muted", "Recall will use the new text. The old one is kept as a revision, until it is erased."),
        field("Text", h("textarea", { name: "text", required: true, rows: 6, autofocus: true }, text)),
      ],
      submit: (values) => source.correct(subject, id, values.text),
      done: reload,
    }))
  );
}

export function memoryDetail(subject, memory, select) {
  const affect = AXES.filter((axis) => memory.affect?.[axis] != null).map((axis) => [
    title(axis),
    signed(memory.affect[axis]),
  ]);
  const tie = ({ kind, strength, other }) =>
    h(
      "li",
      details(h("b", title(kind)), fixed(strength)),
      h("button.memory.text", { onclick: () => select(other.id) }, h("span", other.text)),
    );
  return h(
    "div.detail",
    origin(subject, memory),
    h("p.memory.text", { tabindex: 0 }, memory.text),
    facts({
      ...Object.fromEntries(affect),
      Vividness: fixed(memory.vividness),
      Importance: fixed(memory.importance),
      "Found useful": counted(memory.uses, "time"),
    }),
    h(
      "h3",
      memory.linked > MOST_LINKS
        ? `The strongest ${MOST_LINKS} of ${count(memory.linked)} links`
        : counted(memory.linked, "link"),
    ),
    h("ul.links", memory.ties.slice(0, MOST_LINKS).map(tie)),
  );
}

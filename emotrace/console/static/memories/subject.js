// A subject: its mood over time, its memories with a map of them by affect, and its contradictions.

import { back, keep, link } from "../common/address.js";
import { affectMap } from "./affect-map.js";
import { h, redraw } from "../common/dom.js";
import { eraseButton } from "./erase.js";
import { count, day, signed, title } from "../common/format.js";
import { correctButton, memoryDetail, memoryList } from "./memories.js";
import { AXES, moodChart } from "./mood.js";
import { failure } from "../common/problems.js";
import { card, details, empty, facts, heading } from "../common/widgets.js";

const MAPPED = 1500;
const NO_AFFECT = "Affect is read from messages and notes, while the emotional space is on.";

export async function subject({ source, params, signal }) {
  const name = params.subject;
  const all = h("a", { href: back("subjects") }, "Subjects");
  if (!name) return empty("No subject is named", ["Choose one under ", all], "h1");
  const state = await source.subject(name);
  const actions = [
    h("a.button", { href: link("fleet", { subject: name }) }, "Sessions"),
    ["troubles", "lessons", "cost"].map((view) =>
      h("a.button", { href: link(view, { subject: name }) }, title(view)),
    ),
    h("a.button", { href: link("recall", { subject: name }) }, "Recall"),
    eraseButton(source, name),
  ];
  const top = heading({ name, above: all, actions });
  if (!state.memories) {
    return h(
      "div.view",
      top,
      h("div.card", empty("No memories", "Nothing is remembered under this name, or it was erased.", "h2")),
    );
  }

  const list = memoryList({ source, params, signal }, select);
  const detail = h("div", { tabindex: -1 });
  const [{ memories, whole }] = await Promise.all([latest(source, state, MAPPED, signal), list.refresh()]);
  const map = affectMap(memories, select);
  let selected = params.memory;

  async function show() {
    const id = selected;
    let [memory, content] = [
      null,
      h("p.note", "Choose a memory in the list or on the map, to see its affect and links."),
    ];
    try {
      memory = id && (await source.memory(name, id));
    } catch (error) {
      content = failure(error, show);
    }
    if (id !== selected) return;
    map?.point(memory, memory ? memory.ties.map(({ other }) => other) : []);
    list.point(id);
    const buttons = memory && [
      correctButton(source, name, memory),
      eraseButton(source, name, { memory: id }),
    ];
    redraw(detail, card("Selected memory", buttons, memory ? memoryDetail(name, memory, select) : content));
  }

  async function select(id) {
    selected = id;
    keep({ memory: id });
    await show();
    detail.focus({ preventScroll: true });
    detail.querySelector(".details")?.scrollIntoView({ block: "nearest" });
  }

  await show();
  const body = [
    h(
      "div.columns.wide",
      card(
        "Mood over time",
        "Line: mood. Dots: affect at each memory",
        state.history.length ? moodChart(state.history) : empty("No mood yet", NO_AFFECT),
      ),
      card(
        "Map by affect",
        whole ? "Larger is more vivid" : `${count(memories.length)} recent ones; larger is more vivid`,
        map?.element ?? empty("Nothing to map", NO_AFFECT),
      ),
    ),
    h(
      "div.columns.wide",
      card("Memories", list.controls, list.element),
      h(
        "div.view",
        detail,
        card(
          "Contradictions",
          "Close in meaning, opposed in feeling",
          contradictions(state.contradictions, select),
        ),
      ),
    ),
  ];
  const mood = state.mood ? AXES.map((axis) => [`Mood: ${axis}`, signed(state.mood[axis])]) : [];
  const figures = {
    Memories: count(state.memories),
    "Latest emotion": state.emotion && title(state.emotion),
    ...Object.fromEntries(mood),
  };
  return h("div.view", top, facts(figures), body);
}

/** About `wanted` memories. Pages run oldest first, so the mood's even spread of times says where to begin. */
async function latest(source, { subject, history, memories: total }, wanted, signal) {
  const since = total > wanted ? history[Math.floor(history.length * (1 - wanted / total))]?.time : null;
  let [memories, cursor] = [[], null];
  do {
    const page = await source.memories(subject, { since, cursor });
    [memories, cursor] = [memories.concat(page.memories), page.next];
  } while (cursor && memories.length <= wanted && !signal.aborted);
  return { memories, whole: !since && !cursor };
}

function contradictions(pairs, select) {
  if (!pairs.length) return h("p.note", "None was found.");
  const side = (label, { id, text, time, valence }) => [
    details(h("b", label), day(time), `valence ${signed(valence)}`),
    h("button.memory.text", { onclick: () => select(id) }, h("span", text)),
  ];
  return h(
    "ul.items.pairs",
    pairs.map(({ earlier, later }) => h("li", side("Earlier", earlier), side("Later", later))),
  );
}

// A subject's lessons, its briefing, and the comparison with sessions that got no advice.

import { go, link, reload } from "../common/address.js";
import { dialogButton } from "../common/dialog.js";
import { h, redraw } from "../common/dom.js";
import { filtered, searchBox, selectBox } from "./filters.js";
import { compact, count, counted, fixed, share, signed } from "../common/format.js";
import { lessonItem, writeButton } from "./lesson.js";
import {
  card,
  cells,
  choice,
  empty,
  field,
  heading,
  later,
  pager,
  snippet,
  table,
} from "../common/widgets.js";

const PAGE = 20;
const STATUSES = {
  "": "All but unproven",
  active: "Active",
  pinned: "Pinned",
  retired: "Retired",
  unproven: "Unproven",
};
const MEASURES = {
  failed_calls: "Failed calls",
  steps: "Steps",
  tokens: "Tokens",
  cost: "Dollars",
  success: "Success rate",
};

export async function lessons({ source, params, signal }) {
  const [{ subjects }, taught] = await Promise.all([
    source.subjects(),
    params.subject ? [] : source.adviceUse(),
  ]);
  const subject = params.subject ?? (taught[0] ?? subjects[0])?.subject;
  const below = "What a subject’s runs keep tripping on, and the smallest change that got them past it.";
  if (!subject) return h("div.view", heading({ name: "Lessons", below }), h("div.card", none()));

  const filters = {
    subject,
    status: params.status,
    q: params.q,
    lesson: params.lesson,
    offset: params.offset,
  };
  const [tally, briefing] = [h("h2", { "aria-live": "polite" }), h("div")];
  const readBriefing = () =>
    redraw(
      briefing,
      later(async () => briefingText(await source.briefing(subject))),
    );
  const changed = () => Promise.all([list.refresh(), readBriefing()]);

  async function load() {
    const words = (filters.q ?? "").toLowerCase();
    const all = await source.lessons(subject, filters.status);
    const found = all.filter(({ error, repair }) => `${error}\n${repair}`.toLowerCase().includes(words));
    // The one that a link names comes first.
    found.sort((a, b) => (b.id === filters.lesson) - (a.id === filters.lesson));
    return { total: found.length, page: found.slice(filters.offset ?? 0, (filters.offset ?? 0) + PAGE) };
  }

  const list = filtered(signal, filters, PAGE, load, ({ total, page }) => {
    tally.textContent = counted(total, "lesson");
    return [
      total
        ? h(
            "ul.items",
            page.map((lesson) => lessonItem(source, subject, lesson, changed)),
          )
        : none(),
      pager(filters.offset ?? 0, PAGE, total, (offset) => list.change({ offset })),
    ];
  });
  await changed();
  const names = Object.fromEntries(
    [subject, ...subjects.map((each) => each.subject)].map((name) => [name, name]),
  );
  const onchange = ({ target }) => go(link("lessons", { subject: target.value }));
  const controls = [
    selectBox(list, "status", "Status", STATUSES),
    searchBox(list, "q", "Find an error or a repair"),
  ];
  return h(
    "div.view",
    heading({
      name: "Lessons",
      below,
      actions: [
        choice({ "aria-label": "Subject", onchange }, names, subject),
        writeButton(source, subject, changed),
      ],
    }),
    h(
      "div.columns.wide",
      h(
        "section.card",
        { "aria-label": "Lessons" },
        h("header", tally, h("div.aside", controls)),
        list.element,
      ),
      h(
        "div.view",
        card(
          "Does advice help?",
          withholdButton(source),
          later(async () => comparison(await source.comparison(subject))),
        ),
        card("Briefing", "Given before a run’s first step", briefing),
      ),
    ),
  );
}

function none() {
  return empty("No lessons", "One is learned when a call fails, and a changed one then works.");
}

function briefingText({ text, tokens }) {
  if (!text) return h("p.note", "It is empty until a lesson has proved itself, or is pinned.");
  return h("div.inset", snippet(text), h("p.small.muted", `About ${counted(tokens, "token")}.`));
}

function comparison({ share: withheld, sessions, measures }) {
  if (!sessions.withheld || !sessions.advised) {
    const waiting = `${share(withheld)} of new sessions get no advice. The comparison appears once both groups have ended some.`;
    return h(
      "p.note",
      withheld
        ? waiting
        : "To find out, withhold advice from a share of sessions, and compare the two groups.",
    );
  }
  const figure = (value, show = fixed) =>
    value == null ? "–" : Math.abs(value) >= 1000 ? compact(value) : show(value);
  const row = ([name, { advised, withheld, difference, interval }]) => {
    const range = interval && h("p.small.muted", interval.map((end) => figure(end, signed)).join(" to "));
    const change = [figure(difference, signed), range];
    return h("tr", cells({ name: MEASURES[name], value: figure(advised), weight: figure(withheld), change }));
  };
  const known = Object.entries(measures).filter(([, { advised }]) => advised != null);
  const groups = `Means of ${count(sessions.advised)} advised and ${count(sessions.withheld)} withheld sessions.`;
  return [
    h("p.note", `${groups} Where the 95% interval spans zero, the difference may be chance.`),
    table(
      "comparison",
      { name: "Measure", value: "Advised", weight: "Withheld", change: "Difference" },
      known.map(row),
    ),
  ];
}

function withholdButton(source) {
  return dialogButton("button.link", "Set the share", async () => {
    const value = 100 * (await source.settings()).withhold_share;
    const input = h("input", {
      name: "percent",
      type: "number",
      min: 0,
      max: 100,
      step: "any",
      required: true,
      value: +value.toFixed(4),
    });
    return {
      name: "Withhold advice",
      body: [
        h("p.muted", "It applies to all of the tenant’s subjects."),
        field("Percent of new sessions", input),
      ],
      submit: ({ percent }) => source.changeSettings({ withhold_share: percent / 100 }),
      done: reload,
    };
  });
}

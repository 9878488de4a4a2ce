// The fleet: sessions that need attention, then the rest by state.

import { link } from "../common/address.js";
import { connecting } from "./connect.js";
import { h, redraw } from "../common/dom.js";
import { filtered, searchBox, selectBox } from "./filters.js";
import { ago, count, counted, percent, sum, title } from "../common/format.js";
import { live } from "../common/live.js";
import { overview } from "./overview.js";
import { ALERT_KINDS, GROUPS, badge, ending, glyph, groupOf, nameOf, sparkline } from "../common/states.js";
import { cells, empty, heading, pager, table } from "../common/widgets.js";

const PAGE = 25;
const OUTCOMES = {
  "": "Any outcome",
  success: "Success",
  failure: "Failure",
  unknown: "Unknown",
  none: "No outcome",
};
const ALERTS = {
  "": "With or without alerts",
  standing: "Needs attention",
  any: "Had an alert",
  none: "Had no alert",
  ...Object.fromEntries(ALERT_KINDS.map((kind) => [kind, `Alert: ${title(kind).toLowerCase()}`])),
};

export async function fleet({ source, params, signal }) {
  const { subject, name, text, running, outcome, alert, offset } = params;
  const group = GROUPS.find((each) => each === params.group);
  const filters = { group, subject, name, text, running, outcome, alert, offset };
  const tiles = h("div.tiles", { role: "group", "aria-label": "Sessions by state" });
  const tally = h("h2", { "aria-live": "polite" });
  const [answers, welcome] = [
    source.live && !subject && overview(source),
    h("div", { hidden: true }, source.live && connecting()),
  ];

  async function load() {
    const page = await source.fleet({ ...filters, limit: PAGE });
    const total = filters.group ? page.counts[filters.group] : sum(Object.values(page.counts));
    return { ...page, total, ages: page.sessions.map((each) => each.updated && ago(each.updated)) };
  }

  function draw({ counts, sessions, standing, total }) {
    const narrowed = Object.values(filters).some(Boolean);
    const isNew = source.live && !total && !narrowed;
    [welcome.hidden, content.hidden] = [!isNew, isNew];
    if (answers && !isNew) answers.update(narrowed ? null : standing);
    const choose = (group) => list.change({ group: group === filters.group ? null : group });
    redraw(
      tiles,
      GROUPS.map(
        (group) => (group !== "none" || counts.none > 0) && tile(group, counts, filters.group, choose),
      ),
    );
    tally.textContent = counted(
      total,
      filters.group ? `${nameOf(filters.group).toLowerCase()} session` : "session",
    );
    const nothing = narrowed
      ? empty("No sessions match", "Clear a filter to see more.")
      : empty("No sessions", "The files held no events.");
    return [
      total ? rows(sessions, source.live) : !isNew && nothing,
      pager(filters.offset ?? 0, PAGE, total, (offset) => list.change({ offset })),
    ];
  }

  const list = filtered(signal, filters, PAGE, load, draw);
  const content = h(
    "div.view",
    answers?.element,
    tiles,
    h("section.card", h("header", tally, controls(list, source.live)), list.element),
  );
  await list.refresh();
  return h(
    "div.view",
    heading({
      name: subject ? `Sessions of ${subject}` : "Fleet",
      above: subject && h("a", { href: link("fleet") }, "Fleet"),
      below: source.about?.(subject) ?? "Sessions that need attention come first, then the rest by state.",
      actions: source.live && live(signal, list.refresh),
    }),
    welcome,
    content,
  );
}

function tile(group, counts, chosen, choose) {
  const share = counts[group] / (sum(Object.values(counts)) || 1);
  return h(
    `button.tile.${group}.${counts[group] ? "" : "zero"}`,
    { "data-key": group, "aria-pressed": group === chosen, onclick: () => choose(group) },
    h("span.label", glyph(group), nameOf(group)),
    h("strong", count(counts[group])),
    h("span.meter", h("i", { style: { width: percent(share) } })),
  );
}

function controls(list, isLive) {
  const onchange = ({ target }) => list.change({ running: target.checked || null });
  const running = h("input", { type: "checkbox", checked: Boolean(list.filters.running), onchange });
  return h(
    "div.aside",
    isLive && h("label.check", running, "Running only"),
    selectBox(list, "alert", "Alert", ALERTS),
    selectBox(list, "outcome", "Outcome", OUTCOMES),
    searchBox(list, "text", "Find a name, goal or error"),
  );
}

function rows(sessions, isLive) {
  const last = isLive ? "Updated" : "Wasted";
  const columns = {
    state: "State",
    name: "Session",
    arc: "Latest steps",
    events: "Events",
    outcome: "Outcome",
    last,
  };
  return table(
    "fleet",
    columns,
    sessions.map((session) => row(session, isLive)),
  );
}

function row(each, isLive) {
  const href = link("episode", { subject: each.subject, session: each.session });
  const alert = each.alerts.findLast(({ cleared }) => !cleared);
  const name = [
    h("p.line", h("a.text", { href, "data-key": href }, each.session), h("span.muted.text", each.subject)),
    alert
      ? h("p.muted.text", h(`b.${each.standing ? "failure" : ""}`, `${title(alert.kind)}: `), alert.evidence)
      : h("p.line.muted.text", { title: each.goal }, each.goal),
  ];
  const last = isLive ? ago(each.updated) : count(each.wasted);
  return h(
    `tr.${each.standing ? "standing" : ""}`,
    cells({
      state: badge(groupOf(each)),
      name,
      arc: sparkline(each.recent),
      events: count(each.events),
      outcome: ending(each),
      last,
    }),
  );
}

// Troubles: failures and loops grouped across sessions, with what each wasted and its repair.

import { back, link } from "../common/address.js";
import { spendingFacts } from "./cost.js";
import { h, redraw } from "../common/dom.js";
import { filtered, scopeBoxes, searchBox, selectBox } from "./filters.js";
import { ago, amounts, count, counted, moment } from "../common/format.js";
import { lessonItem, writeButton } from "./lesson.js";
import { live } from "../common/live.js";
import { card, cells, details, empty, facts, heading, pager, table, trend } from "../common/widgets.js";

const PAGE = 25;
const ORDERS = { "": "Costliest first", sessions: "Most sessions", count: "Most often", last_seen: "Latest" };
const MARKS = { "": "New or old", active: "Happening now", new: "New", rising: "Rising" };
const KINDS = { "": "Any kind", failure: "Failures", loop: "Loops", test: "Tasks’ own tests" };

export async function troubles({ source, params, signal }) {
  const { subject, since, sort, kind, only, q, offset } = params;
  const filters = { subject, since, sort, kind, only, q, offset };
  const [totals, tally] = [h("div.view"), h("h2", { "aria-live": "polite" })];

  function draw({ troubles, total, spending, complete, left_out, sorted_by }) {
    redraw(totals, spendingFacts(spending, complete));
    tally.textContent = left_out
      ? `${count(total)} of the ${count(total + left_out)} troubles`
      : counted(total, "trouble");
    // Where most have no price, they rank by tokens or by steps.
    const by = ["tokens", "steps"].includes(sorted_by) ? `, by ${sorted_by}` : "";
    const columns = { name: "Trouble and repair", course: "Trend", events: "Sessions", waste: `Wasted${by}` };
    return [
      total
        ? table(
            "troubles.stacked",
            columns,
            troubles.map((each) => row(each, filters)),
          )
        : empty("No troubles", "No failed call or loop passes these filters."),
      pager(filters.offset ?? 0, PAGE, total, (offset) => list.change({ offset })),
    ];
  }

  const list = filtered(signal, filters, PAGE, () => source.troubles({ ...filters, limit: PAGE }), draw);
  const [known] = await Promise.all([source.live && source.subjects(), list.refresh()]);
  const controls = [
    source.live && [selectBox(list, "sort", "Order", ORDERS), selectBox(list, "only", "Mark", MARKS)],
    selectBox(list, "kind", "Kind", KINDS),
    searchBox(list, "q", "Find an error or a call"),
  ];
  return h(
    "div.view",
    heading({
      name: "Troubles",
      below: "Failures and loops, grouped across sessions.",
      actions: source.live && [scopeBoxes(list, known.subjects), live(signal, list.refresh)],
    }),
    totals,
    h("section.card", h("header", tally, h("div.aside", controls)), list.element),
  );
}

export async function trouble({ source, params, signal }) {
  const { signature, subject, since, offset } = params;
  const filters = { subject, since, offset };
  const load = async () => {
    const found = await source.trouble(signature, { ...filters, limit: PAGE });
    return { ...found, total: found.sessions };
  };

  function draw(found) {
    const { lessons, occurrences, period } = found;
    const write = source.live && writeButton(source, subject ?? found.subjects[0], list.refresh, found.error);
    const repairs = lessons.map((lesson) => lessonItem(source, lesson.subject, lesson, list.refresh));
    const columns = { name: "Session", events: "Times", waste: "Wasted" };
    return h(
      "div.view",
      heading({
        name: found.error,
        above: h("a", { href: back("troubles"), "data-key": "back" }, "Troubles"),
        below: [h("span.code", `${found.tool}: ${found.call}`), " ", marks(found)],
      }),
      facts({
        Wasted: amounts(found.wasted).join(" · "),
        Times: count(found.count),
        Sessions: count(found.sessions),
        "First seen": found.first_seen && moment(found.first_seen),
        "Last seen": found.last_seen && moment(found.last_seen),
        Subjects: found.subjects.join(", "),
      }),
      card("Repair", write, repairs.length ? h("ul.items", repairs) : h("p.note", "No repair known.")),
      period.since &&
        card(
          "Trend",
          `${moment(period.since)} to ${moment(period.until)}`,
          h("div.inset.tall", course(found)),
        ),
      card(
        "Sessions",
        !source.live && occurrences.length < found.sessions && `The latest ${occurrences.length}`,
        table("occurrences.stacked", columns, occurrences.map(occurrence)),
        source.live && pager(filters.offset ?? 0, PAGE, found.sessions, (offset) => list.change({ offset })),
      ),
    );
  }

  const list = filtered(signal, filters, PAGE, load, draw);
  await list.refresh();
  list.element.classList.add("trouble");
  return list.element;
}

const course = (each) => trend(each.trend, `Times in each part of the period: ${each.trend.join(", ")}`);

function waste(wasted) {
  const [first, ...rest] = amounts(wasted);
  return [h("b", first), h("p.small.muted", rest.join(" · "))];
}

function marks({ active, rising, kind, new: isNew }) {
  return [
    active > 0 && h("span.flag", `${count(active)} now`),
    isNew && h("span.flag.mark", "New"),
    rising && h("span.flag.mark", "Rising"),
    kind !== "failure" && h("span.chip", kind === "loop" ? "Loop" : "Own test"),
  ];
}

function row(each, { subject, since }) {
  const href = link("trouble", { signature: each.signature, subject, since });
  const seen = (label, time) => time && h("span", { title: moment(time) }, `${label} ${ago(time)}`);
  const name = [
    h("div.row", h("a.text", { href, "data-key": href }, each.error), marks(each)),
    details(
      each.tool,
      counted(each.count, "time"),
      seen("first", each.first_seen),
      seen("last", each.last_seen),
    ),
    h(`p.text.${each.lesson ? "known" : "muted"}`, each.repair),
  ];
  const events = [count(each.sessions), h("span.narrow", " sessions")];
  return h("tr", cells({ name, course: course(each), events, waste: waste(each.wasted) }));
}

function occurrence({ subject, session, event, call, count: times, last_seen, active, repaired, wasted }) {
  const href = link("episode", { subject, session, event });
  const name = [
    h("a.text", { href, "data-key": href }, session),
    details(
      subject,
      last_seen && moment(last_seen),
      active ? h("b.failure", "in it now") : repaired && "repaired",
    ),
    h("p.line.code.muted.text", { title: call }, call),
  ];
  return h("tr", cells({ name, events: [count(times), h("span.narrow", " times")], waste: waste(wasted) }));
}

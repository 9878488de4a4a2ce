// The list of subjects, to open one.

import { go, link } from "../common/address.js";
import { h } from "../common/dom.js";
import { filtered, searchBox } from "../sessions/filters.js";
import { ago, count, counted } from "../common/format.js";
import { cells, empty, heading, pager, table } from "../common/widgets.js";

const PAGE = 25;

export async function subjects({ source, params, signal }) {
  const filters = { name: params.name, offset: params.offset };
  const tally = h("h2", { "aria-live": "polite" });
  let shown = {};

  function draw({ subjects, total }) {
    shown = { name: filters.name ?? "", subjects };
    tally.textContent = counted(total, "subject");
    const none = filters.name
      ? empty("No subject matches", "A subject exists once it has sent an event.")
      : empty(
          "No subjects yet",
          "A subject is whose memory it is: an agent, a fleet or a user. Its first event creates it.",
        );
    return [
      total
        ? table("subjects", { name: "Subject", events: "Sessions", last: "Updated" }, subjects.map(row))
        : none,
      pager(filters.offset ?? 0, PAGE, total, (offset) => list.change({ offset })),
    ];
  }

  async function onsubmit(event) {
    event.preventDefault();
    const name = input.value.trim();
    await list.change({ name });
    // The search may have failed, or the reader typed on or left.
    if (signal.aborted || shown.name !== name) return;
    const subject = shown.subjects[0]?.subject;
    if (shown.subjects.length === 1 || subject === name) go(link("subject", { subject }));
  }

  const list = filtered(signal, filters, PAGE, () => source.subjects({ ...filters, limit: PAGE }), draw);
  const input = searchBox(list, "name", "Find a subject");
  await list.refresh();
  return h(
    "div.view",
    heading({ name: "Subjects", below: "The agents, fleets and people whose memories are kept." }),
    h("section.card", h("header", tally, h("form.aside", { onsubmit }, input)), list.element),
  );
}

function row({ subject, sessions, updated }) {
  const name = h("a.text", { href: link("subject", { subject }) }, subject);
  return h(
    "tr",
    cells({
      name,
      events: h("a", { href: link("fleet", { subject }) }, count(sessions)),
      last: ago(updated),
    }),
  );
}

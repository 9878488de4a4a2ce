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
  let found = [];

  function draw({ subjects, total }) {
    found = subjects;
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
    await list.change({ name: input.value.trim() });
    if (found.length === 1 || (found.length && found[0].subject === filters.name))
      go(link("subject", { subject: found[0].subject }));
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

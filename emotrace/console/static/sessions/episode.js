// An episode: its arc, the cause of each state, its alerts and advice, and episodes with a similar arc.

import { back, keep, link, reload } from "../common/address.js";
import { advicePanel } from "./advice.js";
import { arc } from "./arc.js";
import { h, redraw } from "../common/dom.js";
import { eraseButton } from "../memories/erase.js";
import { amounts, count, counted, fixed, moment, title } from "../common/format.js";
import { live } from "../common/live.js";
import { badge, ending, glyph, groupOf } from "../common/states.js";
import { readout, stepTable, timeline } from "./steps.js";
import { card, details, empty, facts, heading, later } from "../common/widgets.js";

const SIMILAR = 5;

export async function episode({ source, params, signal }) {
  const { subject, session } = params;
  let record = subject && session ? await source.episode(subject, session) : { events: 0 };
  if (!record.events) {
    const way = h("a", { href: back("fleet") }, "Go to the fleet");
    return empty("No such session", ["It has sent no events, or it was erased. ", way], "h1");
  }
  const [top, list, side] = [h("div.view"), h("div"), h("div.view")];
  const [expanded, similar, advice] = [new Set(), h("div"), source.live && advicePanel()];
  const spending = () => source.live && source.cost({ subject, session });
  let spent = await spending();
  // Until the reader picks a step, a running session's selection follows its latest.
  let picked =
    Number(params.step) || timeline(record).steps.find(({ event }) => event === params.event)?.number;

  function draw() {
    const { steps, alerts } = timeline(record);
    const chart = arc(steps, alerts, select);
    const chosen = h("div.readout");

    function show(index) {
      chart.point(index);
      redraw(chosen, readout(steps[index], expanded));
      redraw(list, stepTable(steps, alerts, index, select, expanded));
    }

    function select(index) {
      picked = steps[index].number;
      keep({ step: picked });
      show(index);
    }

    const asked = steps.findIndex(({ number }) => number === picked);
    show(asked >= 0 ? asked : record.closed ? (alerts[0]?.from ?? 0) : steps.length - 1);
    const hint = "Click a step, or use the arrow keys";
    const drawn = record.states.length
      ? [chart.element, chosen]
      : empty("No states", "The emotional space is off for this tenant.");
    redraw(top, summary(record, spent), card("Arc", record.states.length > 0 && hint, drawn));
    redraw(
      side,
      card("Alerts", null, alertList(alerts, record.alerts_dropped, steps, select)),
      record.troubles?.length > 0 && card("Troubles", null, troubleList(record)),
    );
    if (advice) advice.update(record, steps);
  }

  async function refresh() {
    const stamp = (each) => JSON.stringify([each.events, each.closed, each.alerts, each.advice, each.offers]);
    if (stamp(await source.episode(subject, session, 1)) === stamp(record)) return;
    const [fresh, cost, others] = await Promise.all([
      source.episode(subject, session),
      spending(),
      compare(),
    ]);
    if (signal.aborted) return;
    if (!fresh.events) return reload();
    [record, spent] = [fresh, cost];
    draw();
    redraw(similar, others);
  }

  async function compare() {
    return similarList(await source.similar(subject, session, SIMILAR));
  }

  draw();
  const owner = h("a.text", { href: link(source.live ? "subject" : "fleet", { subject }) }, subject);
  const actions = source.live && [live(signal, refresh), eraseButton(source, subject, { session })];
  redraw(similar, later(compare));
  return h(
    "div.view",
    heading({
      name: session,
      above: [h("a", { href: back("fleet") }, "Fleet"), " / ", owner],
      below: record.goal,
      actions,
    }),
    top,
    h(
      "div.columns",
      card("Steps", null, list),
      h("div.view.urgent", advice?.element, side, card("Similar arcs", null, similar)),
    ),
  );
}

function summary(record, spent) {
  const { task_type, domain, complexity } = record.context;
  return facts({
    State: badge(groupOf(record)),
    Outcome: ending(record),
    Events: count(record.events),
    "Failed calls": count(record.steps.filter(({ failed }) => failed).length),
    Alerts: count(record.alerts.length + (record.alerts_dropped ?? 0)),
    Spent: spent && amounts(spent.total).join(" · "),
    Wasted: spent?.wasted?.steps > 0 && amounts(spent.wasted).join(" · "),
    Context: [task_type, domain, complexity].filter(Boolean).join(" · "),
    Updated: record.updated && moment(record.updated),
  });
}

function alertList(alerts, dropped, steps, select) {
  if (!alerts.length) return h("p.note", "None was raised.");
  const jump = (index, key) =>
    h("button.link", { "data-key": key, onclick: () => select(index) }, `step ${count(steps[index].number)}`);
  const item = ({ kind, evidence, from, until }, i) => {
    const end = until === null ? "not cleared" : ["cleared at ", jump(until, `cleared ${i}`)];
    return h(
      "li",
      details(h("b", title(kind)), ["at ", jump(from, `raised ${i}`)], end),
      h("p.text", evidence),
    );
  };
  return [
    dropped > 0 &&
      h("p.note", `${counted(dropped, "more alert was", "more alerts were")} raised, and not kept.`),
    h("ul.items.alerts", alerts.map(item)),
  ];
}

function troubleList({ subject, troubles }) {
  const item = ({ signature, error, failures, repaired, over }) =>
    h(
      "li",
      h("a.code.text", { href: link("trouble", { signature, subject }), "data-key": signature }, error),
      details(failures > 0 && counted(failures, "failure"), repaired ? "repaired" : over && "over"),
    );
  return h("ul.items.alerts", troubles.map(item));
}

function similarList(episodes) {
  if (!episodes.length) return h("p.note", "This subject has no other episode to compare.");
  const item = (each) =>
    h(
      "li.similar",
      h(
        "a.line.text",
        { href: link("episode", { subject: each.subject, session: each.session }) },
        each.session,
      ),
      h("span.figure", { title: "Cosine of the two trajectories" }, fixed(each.similarity, 3)),
      details(
        h(
          "span.visited",
          { role: "img", "aria-label": each.visited.join(", then ") },
          each.visited.map(glyph),
        ),
        counted(each.events, "event"),
        ending(each),
      ),
    );
  return h("ul.items", episodes.map(item));
}

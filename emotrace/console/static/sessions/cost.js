// What sessions cost, the share that was wasted, and the prices that it rests on.

import { link } from "../common/address.js";
import { dialogButton } from "../common/dialog.js";
import { h } from "../common/dom.js";
import { filtered, scopeBoxes } from "./filters.js";
import { amounts, compact, count, dollars, given, moment, share, title } from "../common/format.js";
import { card, cells, empty, facts, field, heading, table, trend } from "../common/widgets.js";

const RATES = {
  input: "Input",
  output: "Output",
  cache_read: "Cache read",
  cache_write: "Cache write",
  unsplit: "Where only a total is given",
};

export async function cost({ source, params, signal }) {
  const filters = { subject: params.subject, since: params.since };

  function draw(spent) {
    if (!spent.sessions)
      return h("div.card", empty("Nothing was spent", "No session has a step in this period."));
    const unit = spent.total.cost ? "cost" : spent.total.tokens ? "tokens" : "steps";
    const [totals, wasted] = ["total", "wasted"].map((part) =>
      spent.trend.map((each) => each[part][unit] ?? 0),
    );
    const model = (each) => [
      h("span.text", each.model || "No model named"),
      h(
        "p.small.muted",
        each.price === "unknown" ? "No price is known. " : `Price: ${each.price}. `,
        source.live && priceButton(source, each.model || "*", list.refresh),
      ),
    ];
    const subject = (each) =>
      h(
        "a.text",
        { href: link(source.live ? "troubles" : "fleet", { subject: each.subject, since: filters.since }) },
        each.subject,
      );
    const session = (each) =>
      h("a.text", { href: link("episode", { subject: each.subject, session: each.session }) }, each.session);
    return h(
      "div.view",
      spendingFacts(spent, spent.complete),
      spent.period.since &&
        card(
          `${title(unit)} over time`,
          `${moment(spent.period.since)} to ${moment(spent.period.until)}; red was wasted`,
          h("div.inset.tall", trend(totals, `At most ${compact(Math.max(...totals))} in a column`, wasted)),
        ),
      h(
        "div.columns.even",
        h(
          "div.view",
          breakdown("Subjects", spent.subjects, subject),
          breakdown("Models", spent.models, model),
        ),
        breakdown("Sessions that wasted most", spent.costliest, session),
      ),
    );
  }

  const list = filtered(signal, filters, 0, () => source.cost(filters), draw);
  const [known] = await Promise.all([source.live && source.subjects(), list.refresh()]);
  const below = "A step is wasted if it failed or got nowhere, with the message that led to it.";
  return h(
    "div.view",
    heading({ name: "Cost", below, actions: source.live && scopeBoxes(list, known.subjects) }),
    list.element,
  );
}

export function spendingFacts({ sessions, total, wasted, wasted_share }, complete) {
  const part = (unit, show) =>
    total[unit] > 0 && `${show(wasted[unit] ?? 0)} of ${show(total[unit])} (${share(wasted_share[unit])})`;
  return facts({
    Sessions: `${complete ? "" : "the latest "}${count(sessions)}`,
    "Money wasted": part("cost", dollars) || "No price known",
    "Tokens wasted": part("tokens", compact),
    "Steps wasted": part("steps", count),
    "Tokens with no price": total.unpriced_tokens > 0 && compact(total.unpriced_tokens),
  });
}

function breakdown(name, parts, label) {
  const row = (each) =>
    h(
      "tr",
      cells({ name: label(each), waste: amounts(each.total)[0], "waste.muted": amounts(each.wasted)[0] }),
    );
  const columns = { name: h("span.unseen", "Name"), waste: "Total", "waste.muted": "Wasted" };
  return parts.length > 0 && card(name, null, table("breakdown", columns, parts.map(row)));
}

function priceButton(source, model, done) {
  return dialogButton("button.link", "Set a price", async () => {
    const { prices } = await source.settings();
    const input = (name) =>
      h("input", { name, type: "number", min: 0, step: "any", value: prices[model]?.[name] });
    return {
      name: `The price of ${model === "*" ? "any other model" : model}`,
      body: [
        h(
          "p.muted",
          "In dollars for a million tokens. It applies to the past too. Leave all blank to remove it.",
        ),
        Object.entries(RATES).map(([name, label]) => field(label, input(name))),
      ],
      submit(values) {
        const rates = Object.entries(given(values)).map(([name, rate]) => [name, Number(rate)]);
        return source.changeSettings({
          prices: { [model]: rates.length ? Object.fromEntries(rates) : null },
        });
      },
      done,
    };
  });
}

// The ranking's weights for the tenant and for each context, and how feedback has moved them.

import { keep } from "../common/address.js";
import { h, redraw } from "../common/dom.js";
import { counted, fixed, signed, words } from "../common/format.js";
import { card, cells, choice, meter, table } from "../common/widgets.js";

const SHOWN = 12;
const APPLIES_FROM = 5;
const MOST_CONTEXTS = 200;
const TENANT = "tenant";

/** `follow` shows the context of a recall's answer, and `update` the one that feedback went to. */
export function weightsPanel(first, context) {
  const body = h("div.weights");
  let [now, before, chosen, all] = [
    first,
    null,
    Object.hasOwn(first.contexts, context) ? context : TENANT,
    false,
  ];
  // The query's context, which has no entry of its own until it has had feedback.
  let asked = {};
  const level = (weights, key) => (key === TENANT ? weights.tenant : weights.contexts[key]);

  function draw() {
    const shown = level(now, chosen) ?? asked[chosen];
    const base = before ? (level(before, chosen) ?? before.tenant).weights : now.default;
    const change = (name) => shown.weights[name] - (base[name] ?? 0);
    const size = (name) => Math.abs(shown.weights[name]);
    const names = Object.keys(shown.weights).sort(
      (a, b) => Math.abs(change(b)) - Math.abs(change(a)) || size(b) - size(a),
    );
    const largest = Math.max(...names.map(size)) || 1;
    const row = (name) => [
      h(
        "tr",
        cells({
          name: words(name),
          size: meter(shown.weights[name] / largest),
          weight: fixed(shown.weights[name]),
          change: moved(change(name)),
        }),
      ),
      h("tr.meaning", h("td.small.muted", { colspan: 4 }, now.signals[name])),
    ];
    const onchange = ({ target }) => {
      chosen = target.value;
      keep({ weights: chosen });
      draw();
    };
    const onclick = () => {
      all = !all;
      draw();
    };
    redraw(
      body,
      choice(
        { "aria-label": "Context", "data-key": "context", onchange },
        contextNames({ ...asked, ...now.contexts }, chosen),
        chosen,
      ),
      h(
        "p.small.muted",
        standing(shown),
        before ? " Change is by your last feedback." : " Change is from the defaults.",
      ),
      table(
        "figures",
        { name: "Signal", size: h("span.unseen", "Size"), weight: "Weight", change: "Change" },
        names.slice(0, all ? Infinity : SHOWN).map(row),
      ),
      names.length > SHOWN &&
        h("button.link", { "data-key": "all", onclick }, all ? "Show fewer" : `Show all ${names.length}`),
    );
  }

  function update(earlier, later) {
    [before, now] = [earlier, later];
    const grew = ([key, { observations }]) => observations > (before.contexts[key]?.observations ?? 0);
    chosen = Object.entries(now.contexts).find(grew)?.[0] ?? TENANT;
    if (body.isConnected) keep({ weights: chosen });
    draw();
  }

  function follow({ context: { key, ...named }, weights_from }) {
    const weights = weights_from === "default" ? now.default : now.tenant.weights;
    [asked, chosen] = [{ [key]: { ...named, observations: 0, weights } }, key];
    draw();
  }

  draw();
  return { element: card("Weights", null, body), follow, update };
}

function contextNames(contexts, chosen) {
  const name = ({ task_type, domain, complexity, emotion }) =>
    [task_type, domain, complexity, emotion].filter(Boolean).join(" · ") || "No context given";
  const busiest = Object.entries(contexts)
    .sort(([, a], [, b]) => b.observations - a.observations)
    .filter(([key], i) => i < MOST_CONTEXTS || key === chosen);
  return Object.fromEntries([
    [TENANT, "All contexts, pooled"],
    ...busiest.map(([key, context]) => [key, name(context)]),
  ]);
}

function standing({ observations, fallen_back }) {
  const seen = counted(observations, "observation");
  if (observations < APPLIES_FROM)
    return `${seen} of the ${APPLIES_FROM} that it takes to have weights of its own.`;
  return fallen_back ? `${seen}; what it learned ranked worse, and is set aside.` : `${seen}.`;
}

function moved(change) {
  if (Math.abs(change) < 0.0005) return h("span.muted", "–");
  return h(`span.${change > 0 ? "success" : "failure"}`, signed(change, 3));
}

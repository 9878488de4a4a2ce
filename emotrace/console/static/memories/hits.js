// A recall's hits, each with its score in parts.

import { link } from "../common/address.js";
import { h } from "../common/dom.js";
import { day, fixed, moment, share, signed, sum, title, words } from "../common/format.js";
import { cells, details, meter, table } from "../common/widgets.js";

const LARGEST = 4;

/** Each has a checkbox named `useful`, whose value is the memory's id. */
export function hitList(subject, { hits, weights }, meanings) {
  const parted = hits.map((hit) => partsOf(hit, weights, meanings));
  const scale = Math.max(...parted.map((parts) => Math.abs(parts[0]?.adds ?? 0))) || 1;
  return h(
    "ol.items.hits",
    hits.map((hit, i) => item(subject, hit, parted[i], scale)),
  );
}

/** Where a memory came from, in a line. */
export function origin(subject, { kind, role, speaker, session, time, emotion, state, valid_until }) {
  const episode = h("a", { href: link("episode", { subject, session }) }, session);
  return details(
    h("b", speaker || title(role || kind)),
    moment(time),
    episode,
    emotion ?? state,
    valid_until && `no longer true since ${day(valid_until)}`,
  );
}

/** A score is Σ weight × value / Σ |weight|. The largest part comes first. */
function partsOf({ scores }, weights, meanings) {
  const total = sum(Object.values(weights).map(Math.abs)) || 1;
  return Object.entries(scores)
    .map(([name, value]) => ({
      name: words(name),
      meaning: meanings[name],
      value,
      weight: weights[name] ?? 0,
      adds: (value * (weights[name] ?? 0)) / total,
    }))
    .sort((a, b) => Math.abs(b.adds) - Math.abs(a.adds));
}

function item(subject, hit, parts, scale) {
  const largest = parts.slice(0, LARGEST).filter(({ adds }) => adds);
  const row = ({ name, meaning, value, weight, adds }) =>
    h(
      "tr",
      cells({
        name: [h("span", name), h("p.small.muted", meaning)],
        value: fixed(value, 3),
        weight: fixed(weight),
        adds: signed(adds, 3),
      }),
    );
  return h(
    "li",
    h(
      "div.body",
      origin(subject, hit),
      h("p.memory.text", hit.text),
      h(
        "div.parts",
        largest.map(({ name, meaning, adds }) =>
          h(
            "div",
            { title: meaning },
            h("span.line", name),
            h("span.figure", signed(adds, 3)),
            meter(adds / scale),
          ),
        ),
      ),
      h(
        "details",
        h("summary", parts.length > 1 ? `All ${parts.length} parts` : "Its one part"),
        table("figures", { name: "Signal", value: "Value", weight: "Weight", adds: "Adds" }, parts.map(row)),
      ),
    ),
    h(
      "div.verdict",
      h("strong.figure", { title: "Score" }, fixed(hit.score, 3)),
      h(
        "span.small.muted",
        { title: "How likely it is to bear on the query" },
        `${share(hit.relevance)} relevant`,
      ),
      h("label.check", h("input", { type: "checkbox", name: "useful", value: hit.id }), "Useful"),
    ),
  );
}

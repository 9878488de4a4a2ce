// The form of a recall. Its fields are the address's parameters, so a recall can be linked to.

import { go, link } from "../common/address.js";
import { h } from "../common/dom.js";
import { given, title } from "../common/format.js";
import { LANES } from "../common/states.js";
import { choice, field } from "../common/widgets.js";

const STRATEGIES = {
  "": "Auto (learned)",
  semantic: "Semantic",
  fused: "Fused",
  vivid: "Vivid",
  mood: "Mood",
};
const KINDS = {
  "": "Messages, notes, facts",
  message: "Messages",
  note: "Notes",
  fact: "Facts",
  fix: "Fixes",
  episode: "Episodes",
};
const BASIC = ["subject", "query", "strategy", "kind", "weights"];

const any = (values) => Object.fromEntries([["", "Any"], ...values.map((value) => [value, title(value)])]);

export function recallForm(params, subjects) {
  const input = (name, more) => h("input", { name, value: params[name], autocomplete: "off", ...more });
  const select = (name, options) => choice({ name }, options, params[name]);
  const axis = (name) =>
    field(title(name), input(name, { type: "number", min: -1, max: 1, step: "any", placeholder: "−1 to 1" }));
  const group = (name, ...fields) => h("fieldset", h("legend", name), h("div.fields", fields));
  const breakthrough = input("before_breakthrough", {
    type: "checkbox",
    value: "true",
    checked: Boolean(params.before_breakthrough),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    // A blank query asks for the newest memories; an address with no query asks for nothing.
    go(link("recall", { query: " ", ...given(Object.fromEntries(new FormData(event.target))) }));
  };
  return h(
    "form.card.recall-form",
    { onsubmit },
    h(
      "div.fields.basic",
      field(
        "Subject",
        input("subject", { required: true, list: "subjects", value: params.subject ?? subjects[0]?.subject }),
      ),
      field(
        "Query",
        input("query", {
          type: "search",
          value: params.query?.trim(),
          placeholder: "What should it remember?",
          autofocus: true,
        }),
      ),
      field("Strategy", select("strategy", STRATEGIES)),
      field("Kind", select("kind", KINDS)),
      h("button.primary", "Recall"),
    ),
    h(
      "datalist",
      { id: "subjects" },
      subjects.map(({ subject }) => h("option", { value: subject })),
    ),
    h(
      "details",
      { open: Object.keys(params).some((name) => !BASIC.includes(name)) },
      h("summary", "Filters and context"),
      group(
        "Only memories with",
        field("State", select("state", any(LANES))),
        field("Outcome", select("outcome", any(["success", "failure", "unknown"]))),
        field("Session", input("within")),
        field("Since", input("since", { type: "date" })),
        field("Until", input("until", { type: "date" })),
        h("label.check", breakthrough, "Before a breakthrough"),
      ),
      group(
        "Asked from",
        field("Live session", input("session")),
        ["task_type", "domain", "complexity"].map((name) => field(title(name), input(name))),
        ["valence", "arousal"].map(axis),
        field("Results", input("k", { type: "number", min: 1, max: 200, placeholder: 10 })),
      ),
    ),
  );
}

/** The body of the request that the parameters stand for. Dates are whole days in the reader's time zone. */
export function requestOf(params) {
  const {
    subject,
    query,
    strategy,
    kind,
    k,
    session,
    state,
    outcome,
    within,
    since,
    until,
    before_breakthrough,
  } = params;
  const { task_type, domain, complexity, valence, arousal } = params;
  const at = (date, time) => date && (new Date(`${date}T${time}`).toJSON() ?? date);
  return {
    ...given({ subject, query: query?.trim(), strategy, kind, k, session }),
    where: given({
      state,
      outcome,
      session: within,
      since: at(since, "00:00"),
      until: at(until, "23:59:59.999"),
      before_breakthrough,
    }),
    context: given({ task_type, domain, complexity }),
    affect: given({ valence, arousal }),
  };
}

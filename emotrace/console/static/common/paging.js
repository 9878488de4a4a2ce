// Where the tenant's alerts go, and the silences that keep them back.

import { reload } from "./address.js";
import { actionButton, dialogButton } from "./dialog.js";
import { h } from "./dom.js";
import { ago, counted, given, moment, title } from "./format.js";
import { ALERT_KINDS } from "./states.js";
import { card, choice, details, field, heading } from "./widgets.js";

const TYPES = {
  slack: "Slack",
  pagerduty: "PagerDuty",
  alertmanager: "Alertmanager",
  webhook: "Signed webhook",
};
const PAGING = ["stuck", "escalate", "silent"];
const LENGTHS = { 60: "An hour", 240: "Four hours", 1440: "A day", 10080: "A week" };

const input = (name, more) => h("input", { name, autocomplete: "off", ...more });

export async function paging({ source }) {
  const [routes, silences] = await Promise.all([source.routes(), source.silences()]);
  const list = (items, none) => (items.length ? h("ul.items", items) : h("p.note", none));
  return h(
    "div.view",
    heading({
      name: "Paging",
      below: "Sessions with one trouble make one notice, and a second says when it clears.",
    }),
    card(
      "Routes",
      addButton(source),
      list(
        routes.map((each) => routeItem(source, each)),
        "No alert calls anyone yet.",
      ),
    ),
    card(
      "Silences",
      silenceButton(source),
      list(
        silences.map((each) => silenceItem(source, each)),
        "None.",
      ),
    ),
  );
}

function routeItem(source, { name, type, host, subjects, kinds, open_incidents, last_delivered, problem }) {
  const status = h("p.small.failure", { role: "status" }, problem && `The last post failed: ${problem}.`);
  const test = actionButton("Send a test", `${name} test`, async () => {
    const { delivered, problem } = await source.testRoute(name);
    status.className = `small ${delivered ? "success" : "failure"}`;
    status.textContent = delivered
      ? "The test was delivered, and then cleared."
      : `The test failed: ${problem}.`;
  });
  const remove = dialogButton("button.danger", "Delete", () => ({
    name: `Delete the route ${name}?`,
    body: h("p", "Its receiver will hear no more, not even that its open incidents have cleared."),
    action: "Delete",
    danger: true,
    submit: () => source.deleteRoute(name),
    done: reload,
  }));
  const scope = `${kinds.map(title).join(", ")} in ${subjects.join(", ") || "all subjects"}`;
  const posted = last_delivered && `last posted ${ago(last_delivered)}`;
  const about = details(TYPES[type], host, scope, counted(open_incidents, "open incident"), posted);
  return h("li.lesson", h("div", h("b.text", name), about, status), h("div.actions", test, remove));
}

function addButton(source) {
  const kind = (name) =>
    h("label.check", input(name, { type: "checkbox", checked: PAGING.includes(name) }), title(name));
  return dialogButton("button", "Add a route", () => ({
    name: "Add a route",
    body: [
      field(
        "Name",
        input("name", {
          required: true,
          pattern: "[A-Za-z0-9][\\w.\\-]{0,63}",
          title: "Letters, digits, dots and dashes",
        }),
      ),
      field("Receiver", choice({ name: "type" }, TYPES)),
      field("Address (none for PagerDuty)", input("url", { type: "url" })),
      field("Secret: the integration key, signing key or token", input("secret", { type: "password" })),
      field("Subjects", input("subjects", { placeholder: "All; or sql-agent, support-*" })),
      h("div.row", { role: "group", "aria-label": "Alerts" }, ALERT_KINDS.map(kind)),
    ],
    ready: (values) => ALERT_KINDS.some((name) => values[name]),
    submit: ({ name, type, url, secret, subjects, ...kinds }) =>
      source.putRoute(name, {
        ...given({ type, url, secret: secret.trim() }),
        subjects: subjects
          .split(",")
          .map((each) => each.trim())
          .filter(Boolean),
        kinds: Object.keys(kinds),
        console_url: new URL(".", location.href).href,
      }),
    done: reload,
  }));
}

function silenceItem(source, { id, subject, kind, until, comment }) {
  const scope = `${kind ? title(kind) : "All alerts"} in ${subject === "*" ? "all subjects" : subject}`;
  const end = actionButton("End", id, () => source.endSilence(id).then(reload));
  return h(
    "li.lesson",
    h("div", h("b.text", scope), details(`until ${moment(until)}`, comment)),
    h("div.actions", end),
  );
}

function silenceButton(source) {
  const kinds = Object.fromEntries([["", "All"], ...ALERT_KINDS.map((name) => [name, title(name)])]);
  return dialogButton("button", "Silence", () => ({
    name: "Silence alerts",
    body: [
      field("For", choice({ name: "minutes" }, LENGTHS)),
      field("Subject", input("subject", { placeholder: "All; or sql-agent, or support-*" })),
      field("Alert", choice({ name: "kind" }, kinds)),
      field("Comment", input("comment", { maxlength: 512 })),
    ],
    submit: (values) => source.silence(given(values)),
    done: reload,
  }));
}

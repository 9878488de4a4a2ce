// Erasing a subject, a session or a memory, after saying all that will go.

import { back, go, link } from "../common/address.js";
import { dialogButton } from "../common/dialog.js";
import { h } from "../common/dom.js";
import { counted } from "../common/format.js";
import { field } from "../common/widgets.js";

const PLURALS = { fix: "fixes" };
// A field cannot hold a line break, and spaces at a name's ends cannot be seen.
const plain = (text) => text.replace(/\s/g, "");

/** `part` is `{ session }`, `{ memory }`, or empty for the whole subject. */
export function eraseButton(source, subject, part = {}) {
  const [what = "subject"] = Object.keys(part);
  const next = { subject: link("subjects"), session: back("fleet"), memory: link("subject", { subject }) }[
    what
  ];
  const typed = h("input", { name: "name", autocomplete: "off", autofocus: true });
  return dialogButton("button.danger", `Erase ${what}`, async () => ({
    name: `Erase this ${what}?`,
    body: [
      losses(await source.erasure(subject, part)),
      what === "subject" && field("Type the subject’s name to confirm", typed),
    ],
    action: "Erase",
    danger: true,
    ready: ({ name }) => what !== "subject" || plain(name) === plain(subject),
    submit: () => source.forget(subject, part),
    done: () => go(next),
  }));
}

function losses({ sessions, steps, memories, others, troubles, lessons }) {
  const items = [
    sessions > 0 && `${counted(sessions, "session")}, with all steps and alerts`,
    ...Object.entries(memories).map(([kind, number]) => counted(number, kind, PLURALS[kind])),
    !sessions && steps > 0 && `the text of ${counted(steps, "step")} of its session`,
    troubles > 0 && `what lessons have learned from ${counted(troubles, "trouble")} of the session`,
    lessons > 0 && `${counted(lessons, "lesson")} that people wrote or edited`,
  ];
  return [
    h("p", "This cannot be undone. These will go:"),
    h(
      "ul",
      items.filter(Boolean).map((item) => h("li", item)),
    ),
    others.length > 0 &&
      h(
        "div",
        h("p", "Among them:"),
        others.map(({ text }) => h("p.line.muted.text", text)),
      ),
  ];
}

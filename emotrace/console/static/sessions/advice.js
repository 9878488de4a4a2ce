// What a session was offered, and when. It is drawn anew only where it has changed.

import { link } from "../common/address.js";
import { h, redraw } from "../common/dom.js";
import { clock, count, title } from "../common/format.js";
import { card, details } from "../common/widgets.js";

export function advicePanel() {
  const [list, remark] = [h("ul.items.offers"), h("div")];
  let items = new Map();

  function update({ subject, session, advice, offers, withheld, stuck, closed }, steps) {
    // An earlier release kept only the advice that stood.
    const all = offers.length || !advice ? offers : [{ what: "advice", lessons: [], fixes: advice }];
    const keyed = all
      .toReversed()
      .map((offer) => [
        JSON.stringify([
          offer.what,
          offer.time,
          offer.shown,
          offer.fixes,
          offer.lessons.map(({ repair }) => repair),
        ]),
        offer,
      ]);
    items = new Map(keyed.map(([key, offer]) => [key, items.get(key) ?? item(subject, offer, steps)]));
    const wanted = [...items.values()];
    for (const child of [...list.children]) if (!wanted.includes(child)) child.remove();
    // Moving an element would reset its scrolling, so those that stay are left in place.
    wanted.forEach(
      (each, i) => list.children[i] === each || list.insertBefore(each, list.children[i] ?? null),
    );
    const none =
      stuck && !closed
        ? "No repair is known for its trouble."
        : "None was offered. It comes at a known error.";
    const recall = h(
      "a",
      { href: link("recall", { subject, session, kind: "fix" }), "data-key": "fixes" },
      "Recall fixes for it",
    );
    redraw(
      remark,
      withheld && h("p.note", "This session is one of those that get no advice, for comparison."),
      !all.length && h("p.note", none, " ", recall),
    );
  }
  return { element: card("Advice", null, remark, list), update };
}

function item(subject, { what, event, time, shown, withheld, lessons, fixes }, steps) {
  const step = steps.find((each) => each.event === event);
  const lesson = ({ id, error, repair }) =>
    h(
      "div.repair",
      h("p.code.muted.text", error),
      h("a.text", { href: link("lessons", { subject, lesson: id }) }, repair),
    );
  return h(
    "li",
    details(
      h("b", title(what)),
      step && `at step ${count(step.number)}`,
      time && clock(time),
      withheld ? "withheld" : shown && "shown to the model",
    ),
    lessons.map(lesson),
    fixes && h("pre.advice.text", { tabindex: 0 }, fixes),
  );
}

// The three questions above the fleet: what is failing now, what has that cost, and does the advice help?

import { link } from "../common/address.js";
import { h, redraw } from "../common/dom.js";
import { amounts, count, counted, sum } from "../common/format.js";

// Troubles are summed over every session, so they are asked for less often than the fleet.
const STALE_MS = 30_000;

/** `update` takes the count of sessions that need attention, or null where a filter hides it. */
export function overview(source) {
  const parts = [h("div.card"), h("div.card"), h("div.card")];
  const element = h("div.overview", { hidden: true }, parts);
  let asked = -Infinity;

  function update(standing) {
    element.hidden = standing === null;
    if (element.hidden) return;
    const sessions = standing
      ? `${counted(standing, "session needs", "sessions need")} attention`
      : "Nothing is failing";
    const why = "Running under an alert, or cut off in the middle of work.";
    redraw(parts[0], answer("Right now", link("fleet", { alert: "standing" }), sessions, why));
    parts[0].classList.toggle("failing", standing > 0);
    if (performance.now() < asked + STALE_MS) return;
    asked = performance.now();
    fill(parts[1], "Costliest trouble", source.troubles({ limit: 1 }), costliest);
    fill(parts[2], "Advice", source.adviceUse(), helped);
  }
  return { element, update };
}

async function fill(part, label, request, describe) {
  if (!part.hasChildNodes()) redraw(part, h("p.small.muted", label));
  const words = await request.then(describe, ({ message }) => [null, "Not known", message]);
  redraw(part, answer(label, ...words));
}

function answer(label, href, headline, remark) {
  return [
    h("p.small.muted", label),
    h("a.line.text", { href, "data-key": label, title: headline }, headline),
    h("p.small.muted.text", remark),
  ];
}

function costliest({ troubles: [first] }) {
  if (!first) return [link("troubles"), "None so far", "No call has failed."];
  const cost = `${amounts(first.wasted)[0]} wasted in ${counted(first.sessions, "session")}`;
  return [link("trouble", { signature: first.signature }), first.error, `${cost}. Repair: ${first.repair}`];
}

function helped(subjects) {
  const [known, offered, followed, helped] = ["lessons", "offered", "followed", "helped"].map((name) =>
    sum(subjects.map((each) => each[name])),
  );
  const headline = followed
    ? `Helped ${count(helped)} of ${count(followed)} times followed`
    : counted(known, "lesson");
  return [link("lessons"), headline, `Offered ${counted(offered, "time")} lately.`];
}

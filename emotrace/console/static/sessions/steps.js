// An episode's steps, each with its state and the signals that caused it.

import { h } from "../common/dom.js";
import { clock, count, fixed, title, words } from "../common/format.js";
import { badge } from "../common/states.js";
import { cells, details, pager, table } from "../common/widgets.js";

const PAGE = 50;
// Until it is expanded, a long text shows this many characters of its start, and of its end.
const SHOWN = 160;

/** The steps joined with their readings, and the alerts with the indexes of the steps that they span. */
export function timeline({ steps, states, alerts, events, outcome }) {
  const readings = new Map(states.map((reading) => [reading.event, reading]));
  const indexes = new Map(steps.map(({ event }, index) => [event, index]));
  // Of a very long session only the latest steps are kept.
  const dropped = events - steps.length;
  const placed = (alert) => {
    const from = indexes.get(alert.event) ?? 0;
    return { ...alert, from, until: alert.cleared ? (indexes.get(alert.cleared) ?? from) : null };
  };
  const text = (step, index) =>
    step.text || (step.kind === "outcome" && index === steps.length - 1 ? outcome : "");
  return {
    steps: steps.map((step, index) => ({
      ...step,
      ...readings.get(step.event),
      text: text(step, index),
      number: dropped + index + 1,
    })),
    alerts: alerts.map(placed),
  };
}

/** One step, under the arc. */
export function readout(step, expanded) {
  const strength = step.state && `intensity ${fixed(step.intensity)}, confidence ${fixed(step.confidence)}`;
  return [
    h(
      "div.row",
      h("strong.text", `Step ${count(step.number)} · ${step.tool || step.kind}`),
      step.state && badge(step.state),
      causes(step),
      h("span.muted.small", strength),
    ),
    content(step, expanded, "chosen"),
  ];
}

/** The page of steps that holds the selected one. */
export function stepTable(steps, alerts, selected, select, expanded) {
  const offset = selected - (selected % PAGE);
  const row = (step, index) => {
    const raised = alerts
      .filter(({ from }) => from === index)
      .map(({ kind }) => h("span.flag", `${title(kind)} alert`));
    const cleared = alerts
      .filter(({ until }) => until === index)
      .map(({ kind }) => h("span.flag.cleared", `${title(kind)} cleared`));
    const button = {
      "data-key": step.number,
      "aria-label": `Step ${step.number}`,
      onclick: () => select(index),
    };
    return h(
      "tr",
      { "aria-current": index === selected ? "step" : null },
      cells({
        number: h("button.quiet", button, count(step.number)),
        what: [
          details(
            h("b", step.tool || title(step.kind)),
            step.time && clock(step.time),
            step.failed && h("span.failure", "✕ failed"),
          ),
          content(step, expanded, "listed"),
        ],
        why: [
          h("div.row", step.state && badge(step.state), raised, cleared),
          step.cause?.length > 0 && h("p.small.muted", reasons(step).join(", ")),
        ],
      }),
    );
  };
  const rows = steps.slice(offset, offset + PAGE).map((step, i) => row(step, offset + i));
  return [
    table("steps", { number: "#", what: "Event", why: "State and cause" }, rows),
    pager(offset, PAGE, steps.length, select),
  ];
}

function reasons({ state, cause }) {
  const isLow = (signal) => state === "confident" && ["error_rate", "model_entropy"].includes(signal);
  return cause.map((signal) => (isLow(signal) ? `low ${words(signal)}` : words(signal)));
}

function causes({ state, cause }) {
  if (!state) return null;
  if (!cause.length) return h("span.muted", "no signal was raised");
  return [h("span.muted", "because of"), reasons({ state, cause }).map((reason) => h("span.chip", reason))];
}

/** `expanded` is the set of the texts that the reader has opened, which outlasts a redrawing. */
function content({ kind, text, output, number }, expanded, place) {
  const part = (selector, name, words) =>
    words && excerpt(selector, words, expanded, `${place} ${name} ${number}`);
  if (kind !== "tool") return part("p.text", "text", text);
  return [part("p.code.text", "text", text), part("p.code.text.muted", "output", output && `→ ${output}`)];
}

function excerpt(selector, text, expanded, key) {
  const letters = [...text];
  if (letters.length <= 2.5 * SHOWN) return h(selector, text);
  const [words, button] = [h(selector), h("button.link.small", { "data-key": key })];
  function draw() {
    const whole = expanded.has(key);
    words.textContent = whole
      ? text
      : `${letters.slice(0, SHOWN).join("")}\n…\n${letters.slice(-SHOWN).join("")}`;
    button.textContent = whole ? "Show less" : `Show all ${count(letters.length)} characters`;
    button.ariaExpanded = whole;
  }
  button.addEventListener("click", () => {
    if (!expanded.delete(key)) expanded.add(key);
    draw();
  });
  draw();
  return [words, button];
}

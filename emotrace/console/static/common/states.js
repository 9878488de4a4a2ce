// How states are shown. Each has a shape and a height of its own, so colour is never the only sign.

import { h, svg } from "./dom.js";
import { title } from "./format.js";

// From the top of a chart to the bottom.
export const LANES = ["breakthrough", "insight", "confident", "uncertain", "confused", "frustrated"];
// In the fleet's order.
export const GROUPS = [
  "stuck",
  "frustrated",
  "confused",
  "uncertain",
  "insight",
  "breakthrough",
  "confident",
  "none",
];
export const ALERT_KINDS = ["stuck", "escalate", "silent", "false_success", "untested", "costly"];
export const RECENT = 24;

const DISC = "M-4.6 0a4.6 4.6 0 1 0 9.2 0a4.6 4.6 0 1 0-9.2 0z";
const SHAPES = {
  breakthrough: "M0-6.3 1.8-2.1 6.2-1.7 2.9 1.3 3.9 5.7 0 3.4-3.9 5.7-2.9 1.3-6.2-1.7-1.8-2.1z",
  insight: "M0-5.2 5.5 4.4h-11z",
  confident: DISC,
  uncertain: `${DISC}M-2.4 0a2.4 2.4 0 1 0 4.8 0a2.4 2.4 0 1 0-4.8 0z`,
  confused: "M0-5.7 5.7 0 0 5.7-5.7 0z",
  frustrated: "M0 5.2 5.5-4.4h-11z",
  stuck: "M-2.4-5.7h4.8l3.3 3.3v4.8l-3.3 3.3h-4.8l-3.3-3.3v-4.8zM-3.2-1h6.4v2h-6.4z",
  none: "M-4-1h8v2h-8z",
};
const ENDINGS = { success: "✓ Success", failure: "✕ Failure", unknown: "Unknown" };

export const groupOf = (session) => (session.stuck ? "stuck" : (session.state ?? "none"));
export const nameOf = (group) => (group === "none" ? "No state" : title(group));

export function shape(group, scale = 1) {
  return svg(`path.shape.${group}`, { d: SHAPES[group], transform: `scale(${scale})` });
}

export function glyph(group) {
  return svg("svg.glyph", { viewBox: "-7 -7 14 14", "aria-hidden": true }, shape(group));
}

export function badge(group) {
  return h(`span.badge.${group}`, glyph(group), nameOf(group));
}

export function ending({ closed, outcome }) {
  if (!closed) return h("span.ending.running", "Running");
  return h(`span.ending.${outcome ?? "unknown"}`, ENDINGS[outcome] ?? "No outcome");
}

/** A session's latest states, small enough for a row. */
export function sparkline(states) {
  const points = states.map((state, i) => [
    3 + i * Math.min(12, 126 / (states.length - 1 || 1)),
    3 + LANES.indexOf(state) * 4.4,
  ]);
  const label = states.filter((state, i) => state !== states[i - 1]).join(", then ") || "no states";
  return svg(
    "svg.sparkline",
    { viewBox: "0 0 132 28", role: "img", "aria-label": label },
    svg("polyline", { points: points.join(" ") }),
    points.map(([cx, cy], i) => svg(`circle.shape.${states[i]}`, { cx, cy, r: 2.3 })),
  );
}

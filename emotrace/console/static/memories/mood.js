// Mood over time: a strip for each axis, with the slow mood as a line over the affect of the moment.

import { h, svg } from "../common/dom.js";
import { day, moment, percent, signed, title } from "../common/format.js";

export const AXES = ["valence", "arousal", "dominance"];

const HEIGHT = 84;
const DAY_MS = 86_400_000;

/** Points are evenly spaced, since a subject's memories come in bursts. */
export function moodChart(history) {
  const x = (i) => (i + 0.5) / history.length;
  const brief = new Date(history.at(-1).time) - new Date(history[0].time) < 3 * DAY_MS;
  const dates = [0, history.length >> 1, history.length - 1].map((i) =>
    h("span", (brief ? moment : day)(history[i].time)),
  );
  return h(
    "div.mood",
    AXES.map((axis) => strip(history, axis, x)),
    h("div.dates", dates),
  );
}

function strip(history, axis, x) {
  const { low, high, share } = scaleOf(history.flatMap(({ mood, affect }) => [mood[axis], affect[axis]]));
  const y = (value) => (1 - share(value)) * HEIGHT;
  const [first, last] = [history[0], history.at(-1)].map(({ mood }) => signed(mood[axis]));
  const dot = ({ affect, time, emotion }, i) =>
    svg(
      "circle",
      { cx: percent(x(i)), cy: y(affect[axis]), r: history.length > 50 ? 2 : 3.5 },
      svg("title", `${moment(time)}: ${emotion ?? axis} ${signed(affect[axis])}`),
    );
  const line = svg("polyline", { points: history.map(({ mood }, i) => [x(i), y(mood[axis])]).join(" ") });
  return [
    h("div.scale", h("b", title(axis)), h("span", signed(high, 1)), h("span", signed(low, 1))),
    svg(
      "svg",
      { height: HEIGHT, role: "img", "aria-label": `The mood’s ${axis} went from ${first} to ${last}` },
      [low, 0, high].map((value) =>
        svg(`line.rule.${value ? "" : "zero"}`, { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
      ),
      history.map(dot),
      svg("svg.over", { "aria-hidden": true, viewBox: `0 0 1 ${HEIGHT}`, preserveAspectRatio: "none" }, line),
    ),
  ];
}

/** Round bounds that hold zero and all the values, and where between them a value lies, in 0..1. */
export function scaleOf(values) {
  const low = Math.floor(values.reduce((a, b) => Math.min(a, b), -0.2) * 10) / 10;
  const high = Math.ceil(values.reduce((a, b) => Math.max(a, b), 0.2) * 10) / 10;
  return { low, high, share: (value) => 0.04 + (0.92 * (value - low)) / (high - low) };
}

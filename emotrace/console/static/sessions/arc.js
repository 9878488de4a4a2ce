// An episode's arc: a lane for each state, the steps from left to right, and its alerts above them.

import { h, svg } from "../common/dom.js";
import { count, percent, title } from "../common/format.js";
import { LANES, glyph, nameOf, shape } from "../common/states.js";

const LANE = 32;
const HEIGHT = LANE * LANES.length;
// Up to this many steps each has a mark. Beyond it, a column shows each state's share of its steps.
const MOST_MARKS = 80;
const COLUMNS = 160;
const MOVES = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageUp: -25,
  PageDown: 25,
  Home: -Infinity,
  End: Infinity,
};

const middle = (state) => (LANES.indexOf(state) + 0.5) * LANE;

/** A slider over the steps, which calls `select` with an index. `point` moves its cursor. */
export function arc(steps, alerts, select) {
  const total = steps.length;
  const cursor = h("i.cursor", { style: { width: percent(1 / total) } });
  const chart = svg(
    "svg",
    { height: HEIGHT, "aria-hidden": true },
    LANES.map(rule),
    total > MOST_MARKS ? columns(steps) : marks(steps),
  );
  const shades = alerts
    .filter(({ kind }) => kind === "stuck")
    .map((alert) => h("i.shade", { style: stretch(alert, total) }));
  const slider = {
    role: "slider",
    tabindex: 0,
    "data-key": "arc",
    "aria-label": "Step",
    "aria-valuemin": 1,
    "aria-valuemax": total,
  };
  const plot = h("div.plot", slider, shades, cursor, chart);
  const move = (index) => select(Math.max(0, Math.min(total - 1, index)));

  plot.addEventListener("click", ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    move(Math.floor(((clientX - left) / width) * total));
  });
  plot.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(plot.ariaValueNow - 1 + MOVES[event.key]);
  });

  const kinds = [...new Set(alerts.map(({ kind }) => kind))];
  const element = h(
    "div.arc-chart",
    kinds.map((kind) => [
      h("span.lane", `${title(kind)} alert`),
      track(
        alerts.filter((alert) => alert.kind === kind),
        total,
      ),
    ]),
    h(
      "div",
      { "aria-hidden": true },
      LANES.map((state) => h("span.lane", h("span", nameOf(state)), glyph(state))),
    ),
    plot,
    axis(steps),
  );

  function point(index) {
    cursor.style.left = percent((index + 0.5) / total);
    plot.ariaValueNow = index + 1;
    plot.ariaValueText = `Step ${steps[index].number}, ${steps[index].state ?? "no state"}`;
  }
  return { element, point };
}

function rule(state) {
  return svg("line.rule", { x1: 0, x2: "100%", y1: middle(state), y2: middle(state) });
}

function marks(steps) {
  const felt = steps.map((step, i) => ({ ...step, x: i + 0.5 })).filter(({ state }) => state);
  const curve = felt.map(({ x, state }, i) => {
    const before = felt[i - 1];
    return before
      ? `C${x - 0.5} ${middle(before.state)} ${x - 0.5} ${middle(state)} ${x} ${middle(state)}`
      : `M${x} ${middle(state)}`;
  });
  const size = steps.length > MOST_MARKS / 2 ? 0.7 : 1;
  return [
    svg(
      "svg",
      { viewBox: `0 0 ${steps.length} ${HEIGHT}`, preserveAspectRatio: "none" },
      svg("path.course", { d: curve.join("") }),
    ),
    felt.map(({ x, state, intensity }) =>
      svg("svg", { x: percent(x / steps.length), y: middle(state) }, shape(state, size * (0.8 + intensity))),
    ),
  ];
}

function columns(steps) {
  const width = Math.ceil(steps.length / COLUMNS);
  const bars = [];
  for (let start = 0; start < steps.length; start += width) {
    const within = steps.slice(start, start + width);
    for (const state of LANES) {
      const share = within.filter((step) => step.state === state).length / within.length;
      // Even one step in a thousand stays visible.
      const height = 4 + share * (LANE - 12);
      const place = {
        x: percent(start / steps.length),
        width: percent((0.8 * within.length) / steps.length),
      };
      if (share)
        bars.push(svg(`rect.shape.${state}`, { ...place, y: middle(state) - height / 2, height, rx: 1 }));
    }
  }
  return bars;
}

function stretch({ from, until }, total) {
  return { left: percent(from / total), width: percent(((until ?? total) - from) / total) };
}

function track(alerts, total) {
  return h(
    "div.track",
    alerts.map((alert) => h(`i.${alert.kind}`, { style: stretch(alert, total), title: alert.evidence })),
  );
}

function axis(steps) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, steps.length / 12)));
  const every = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => steps.length / size <= 12);
  const ticks = [];
  for (let i = every - 1; i < steps.length; i += every) {
    ticks.push(h("span", { style: { left: percent((i + 0.5) / steps.length) } }, count(steps[i].number)));
  }
  return h(`div.axis.${every > 5 ? "crowded" : ""}`, { "aria-hidden": true }, ticks);
}

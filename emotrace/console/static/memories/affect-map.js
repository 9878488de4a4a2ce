// Memories by valence and arousal. The selected one is ringed, with a line to each that it is linked to.

import { h, redraw, svg } from "../common/dom.js";
import { percent, signed } from "../common/format.js";
import { scaleOf } from "./mood.js";

const MOST_DOTS = 1500;
const CORNERS = ["Tense", "Excited", "Low", "Calm"];

const isPlaced = (memory) => memory?.affect?.valence != null;

/** Null if no memory has affect. The list of memories is the way to the same choices by keyboard. */
export function affectMap(memories, select) {
  const placed = memories.filter(isPlaced);
  if (!placed.length) return null;
  const [across, up] = ["valence", "arousal"].map((axis) =>
    scaleOf(placed.map(({ affect }) => affect[axis] ?? 0)),
  );
  const at = ({ affect }) => [
    percent(across.share(affect.valence)),
    percent(1 - up.share(affect.arousal ?? 0)),
  ];
  const [x0, y0] = at({ affect: { valence: 0, arousal: 0 } });
  const circle = (kind, memory, r, ...rest) =>
    svg(
      `circle.${kind}`,
      { cx: at(memory)[0], cy: at(memory)[1], r, onclick: () => select(memory.id) },
      rest,
    );
  const radius = ({ vividness = 0.3 }) => 2.5 + 7 * vividness;
  const stride = Math.ceil(placed.length / MOST_DOTS);
  const dots = placed
    .filter((_, i) => i % stride === 0)
    .map((memory) => circle("dot", memory, radius(memory), svg("title", memory.text.slice(0, 200))));
  const overlay = svg("g");
  const chart = svg(
    "svg",
    { role: "img", "aria-label": `${dots.length} memories by valence and arousal` },
    svg("line.rule.zero", { x1: 0, x2: "100%", y1: y0, y2: y0 }),
    svg("line.rule.zero", { x1: x0, x2: x0, y1: 0, y2: "100%" }),
    dots,
    overlay,
  );
  const range = (axis, { low, high }) => `${axis}, ${signed(low, 1)} to ${signed(high, 1)}`;
  const element = h(
    "div.map",
    h("span.up", range("Arousal", up)),
    h(
      "div.field-of-dots",
      CORNERS.map((corner) => h("span", corner)),
      chart,
    ),
    h("span.across", range("Valence", across)),
  );

  function point(memory, linked) {
    if (!isPlaced(memory)) return redraw(overlay);
    const [x1, y1] = at(memory);
    const others = linked.filter(isPlaced);
    redraw(
      overlay,
      others.map((other) => svg("line.tie", { x1, y1, x2: at(other)[0], y2: at(other)[1] })),
      others.map((other) => circle("tied", other, radius(other) + 1)),
      circle("chosen", memory, radius(memory) + 3),
    );
  }
  return { element, point };
}

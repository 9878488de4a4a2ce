// Keeping a view up to date.

import { reload } from "./address.js";
import { h } from "./dom.js";

const PAUSE_MS = 2000;
// A slow answer is asked for less often, so that an open tab takes little of the server's time.
const PAUSES_PER_WAIT = 10;
const LONGEST_PAUSE_MS = 30_000;
// An answer that takes longer than this is shown as missing.
const PATIENCE_MS = 5000;

/** Call `refresh` until `signal` aborts. Returns the button that shows how that goes, and pauses it. */
export function live(signal, refresh) {
  let paused = false;
  let failing = false;
  const button = h("button.live", { title: "Pause or resume updates" });

  function label() {
    button.textContent = button.dataset.status = paused ? "Paused" : failing ? "Reconnecting" : "Live";
  }

  async function tick() {
    if (signal.aborted) return;
    const began = performance.now();
    const overdue = setTimeout(() => {
      failing = true;
      label();
    }, PATIENCE_MS);
    try {
      if (!paused && !document.hidden) {
        await refresh();
        failing = false;
      }
    } catch (error) {
      failing = true;
      if (!signal.aborted && [401, 403].includes(error.status)) reload();
    }
    clearTimeout(overdue);
    label();
    const earned = Math.min(LONGEST_PAUSE_MS, PAUSES_PER_WAIT * (performance.now() - began));
    setTimeout(tick, Math.max(PAUSE_MS, failing ? 0 : earned));
  }

  button.addEventListener("click", () => {
    paused = !paused;
    label();
  });
  label();
  setTimeout(tick, PAUSE_MS);
  return button;
}

// Each entry of the tab's history keeps its scroll position. A browser's own comes before a view has loaded.

// Browsers limit how often a page may write to its history.
const PAUSE_MS = 400;
let held = true;
let saving;

function save() {
  clearTimeout(saving);
  if (!held) history.replaceState({ ...history.state, scroll: scrollY }, "");
}

history.scrollRestoration = "manual";
addEventListener("click", save, true);
addEventListener("beforeunload", save);
addEventListener("popstate", () => holdScroll());
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(save, PAUSE_MS);
});

/** While a view loads, the page is short, and its position means nothing. */
export function holdScroll() {
  held = true;
}

/** Parts of a view load late, so it tries again as the page grows, until the reader acts. */
export function restoreScroll(signal) {
  const wanted = history.state?.scroll ?? 0;
  const growth = new ResizeObserver(attempt);
  function finish() {
    growth.disconnect();
    held = signal.aborted;
  }
  function attempt() {
    scrollTo(0, wanted);
    if (scrollY >= wanted - 1) finish();
  }
  growth.observe(document.body);
  signal.addEventListener("abort", finish);
  for (const act of ["wheel", "pointerdown", "keydown"])
    addEventListener(act, finish, { signal, once: true });
  attempt();
}

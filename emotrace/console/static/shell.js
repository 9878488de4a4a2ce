// The frame around the views: tabs, the theme, and what is shown while a view loads or after it fails.

import { here, link, noteVisit, reload } from "./common/address.js";
import { h, redraw, svg } from "./common/dom.js";
import { failure, forgetKeyButton } from "./common/problems.js";
import { holdScroll, restoreScroll } from "./common/scroll.js";
import { empty, loading } from "./common/widgets.js";

const THEME = "emotrace-theme";

/**
 * A view is `async ({ source, params, signal }) => element`; `signal` aborts when it is left.
 * `tabs` gives each tab's label and the views that lie under it, its own first.
 */
export function start(source, views, tabs) {
  const main = document.querySelector("main");
  const theme = themeButton();
  let visit;

  async function show() {
    const first = !visit;
    visit?.abort();
    const { signal } = (visit = new AbortController());
    const { view, params } = here();
    const who = h("span.who.line.text");
    holdScroll();
    noteVisit();
    source.caller?.().then(
      ({ tenant, roles, key }) => {
        who.textContent = who.title = `${tenant} · ${key ? roles.join(", ") : "no key needed"}`;
      },
      () => {},
    );
    redraw(
      document.getElementById("tabs"),
      Object.entries(tabs).map((each) => tab(each, view, params)),
    );
    redraw(document.getElementById("tools"), who, forgetKeyButton(), theme);
    redraw(main, loading());
    const draw = Object.hasOwn(views, view) ? views[view] : lost;
    const content = await draw({ source, params, signal }).catch((error) => failure(error, reload, "h1"));
    if (signal.aborted) return;
    redraw(main, content);
    document.title = `${main.querySelector("h1").textContent} · emotrace`;
    restoreScroll(signal);
    (main.querySelector("[autofocus]") ?? (first ? null : main))?.focus({ preventScroll: true });
  }

  document.getElementById("skip").addEventListener("click", () => main.focus());
  addEventListener("hashchange", show);
  show();
}

function tab([label, [own, ...under]], view, { subject }) {
  const current = view === own || under.includes(view);
  const href = link(own, ["recall", "lessons"].includes(own) ? { subject } : {});
  return h("a", { href, "aria-current": current ? "page" : null }, label);
}

async function lost() {
  return empty(
    "No such view",
    ["This address leads nowhere. ", h("a", { href: link("fleet") }, "Go to the fleet")],
    "h1",
  );
}

function themeButton() {
  const root = document.documentElement;
  root.style.colorScheme = withStorage(() => localStorage.getItem(THEME)) ?? "";
  const isDark = () =>
    (root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const icon = svg(
    "svg",
    { viewBox: "0 0 16 16" },
    svg("circle", { cx: 8, cy: 8, r: 6 }),
    svg("path", { d: "M8 2a6 6 0 0 1 0 12z" }),
  );
  const button = h(
    "button.theme",
    { "aria-label": "Dark theme", title: "Light or dark", "aria-pressed": isDark() },
    icon,
  );
  button.addEventListener("click", () => {
    root.style.colorScheme = isDark() ? "light" : "dark";
    button.setAttribute("aria-pressed", isDark());
    withStorage(() => localStorage.setItem(THEME, root.style.colorScheme));
  });
  return button;
}

/** A report that is opened in a mail client's preview has no storage. */
function withStorage(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

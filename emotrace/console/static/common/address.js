// The view and its parameters live in the address, as #/episode?subject=a&session=b.

import { given } from "./format.js";

export function link(view, params = {}) {
  const query = String(new URLSearchParams(given(params)));
  return `#/${view}${query && "?"}${query}`;
}

export function here() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  return { view: view || "fleet", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Note a change within the view, without drawing it anew. */
export function keep(changes) {
  const { view, params } = here();
  history.replaceState(history.state, "", link(view, { ...params, ...changes }));
  noteVisit();
}

// Each view's latest address.
const visited = {};

/** A view's address with the filters that it last had. */
export const back = (view) => visited[view] ?? link(view);

/** The tab's history holds them too, so they outlast a reload. */
export function noteVisit() {
  Object.assign(visited, {
    ...history.state?.visited,
    ...visited,
    [here().view]: location.hash || link("fleet"),
  });
  history.replaceState({ ...history.state, visited }, "");
}

/** Draw the view anew. */
export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function go(address) {
  if (address === location.hash) reload();
  else location.hash = address;
}

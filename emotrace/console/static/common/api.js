// The views' source of data on a server. Paths are relative, so the console works behind a prefix.

import { given } from "./format.js";
import { readKey } from "../key.js";

const READ_MS = 60_000;

export const api = {
  live: true,
  fleet: (filters) => call("GET", "v1/fleet", filters),
  caller: () => call("GET", "v1/caller"),
  episode: (subject, session, last) => call("GET", "v1/episode", { subject, session, last }),
  troubles: (filters) => call("GET", "v1/troubles", filters),
  trouble: (signature, filters) => call("GET", `v1/troubles/${encodeURIComponent(signature)}`, filters),
  cost: (filters) => call("GET", "v1/cost", filters),
  settings: () => call("GET", "v1/settings"),
  changeSettings: (changes) => call("PUT", "v1/settings", {}, changes),
  adviceUse: async () => (await call("GET", "v1/fleet/advice")).subjects,
  lessons: async (subject, status) =>
    (await call("GET", "v1/lessons", { subject, status, limit: 1000 })).lessons,
  writeLesson: (lesson) => call("POST", "v1/lessons", {}, lesson),
  changeLesson: (id, change) => call("PATCH", `v1/lessons/${id}`, {}, change),
  briefing: (subject) => call("GET", "v1/briefing", { subject }),
  comparison: (subject) => call("GET", "v1/lessons/comparison", { subject }),
  routes: async () => (await call("GET", "v1/alert-routes")).routes,
  putRoute: (name, route) => call("PUT", `v1/alert-routes/${name}`, {}, route),
  deleteRoute: (name) => call("DELETE", `v1/alert-routes/${name}`),
  testRoute: (name) => call("POST", `v1/alert-routes/${name}/test`),
  silences: async () => (await call("GET", "v1/silences")).silences,
  silence: (silence) => call("POST", "v1/silences", {}, silence),
  endSilence: (id) => call("DELETE", `v1/silences/${id}`),
  similar: async (subject, like, limit) =>
    (await call("GET", "v1/episodes", { subject, like, limit })).episodes,
  subjects: (filters) => call("GET", "v1/subjects", { limit: 1000, ...filters }),
  subject: (subject) => call("GET", "v1/subject", { subject }),
  memories: (subject, page) => call("GET", "v1/memories", { subject, ...page, limit: 1000 }),
  searchMemories: (subject, filters) => call("GET", "v1/memories/search", { subject, ...filters }),
  memory: (subject, id) => call("GET", "v1/memory", { subject, id }),
  correct: (subject, id, text) =>
    call("POST", "v1/revisions", {}, { subject, operation: "update", memories: [id], text }),
  erasure: (subject, part) => call("GET", "v1/erasure", { subject, ...part }),
  recall: (request) => call("POST", "v1/recall", {}, request),
  feedback: (id, useful) => call("POST", "v1/feedback", { wait: true }, { recall_id: id, useful }),
  weights: () => call("GET", "v1/weights"),
  async forget(subject, part) {
    if (/^\.\.?$/.test(subject))
      throw new Error("A browser cannot put this name in a path; use emotrace forget.");
    return call("DELETE", `v1/subjects/${encodeURIComponent(subject)}`, { ...part, wait: true });
  },
};

async function call(method, path, params = {}, body) {
  const headers = readKey() ? { Authorization: `Bearer ${readKey()}` } : {};
  // A write may wait for the workers, and the server bounds that.
  const signal = method === "GET" ? AbortSignal.timeout(READ_MS) : null;
  const request = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(`${path}?${new URLSearchParams(given(params))}`, request).catch(() => {
    throw refusal(0, "Check that emotrace is running, and that this machine can reach it.");
  });
  const answer = await response.json().catch(() => null);
  if (response.status === 202) throw refusal(202, "It was accepted, but the workers have not got to it yet.");
  if (!response.ok || !answer)
    throw refusal(response.status, answer?.error ?? `The answer was HTTP ${response.status}, and no JSON.`);
  return answer;
}

function refusal(status, message) {
  return Object.assign(new Error(message), { status });
}

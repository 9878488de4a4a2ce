// The console in a report: the same views, on the sessions that the page itself holds.

import { cost } from "./sessions/cost.js";
import { episode } from "./sessions/episode.js";
import { fleet } from "./sessions/fleet.js";
import { count, sum } from "./common/format.js";
import { start } from "./shell.js";
import { GROUPS, RECENT, groupOf } from "./common/states.js";
import { trouble, troubles } from "./sessions/troubles.js";

const rank = (session) => GROUPS.indexOf(groupOf(session));
// Each session is two lines of JSON: its summary, then its steps.
const lines = document.getElementById("sessions").textContent.split("\n");
const sessions = Array.from({ length: lines.length >> 1 }, (_, i) =>
  Object.assign(JSON.parse(lines[2 * i]), { stepsLine: lines[2 * i + 1] }),
);
sessions.sort((a, b) => rank(a) - rank(b) || b.wasted - a.wasted);

const findings = JSON.parse(document.getElementById("troubles").textContent);

const find = (subject, session) =>
  sessions.find((each) => each.subject === subject && each.session === session);
const of = (subject) => sessions.filter((each) => !subject || each.subject === subject);

function stepsOf({ stepsLine }) {
  const steps = [];
  const states = [];
  for (const [event, kind, tool, failed, text, output, time, reading] of JSON.parse(stepsLine)) {
    const [state, confidence, intensity, cause] = reading;
    steps.push({ event, kind, tool, failed, text, output, time: time && time * 1000 });
    states.push({ event, state, confidence, intensity, cause });
  }
  return { steps, states };
}

/** The trajectory, which has unit length, from 16-bit integers in base64. */
function trajectoryOf(session) {
  if (!session.trajectory) {
    const bytes = Uint8Array.from(atob(session.arc), (letter) => letter.charCodeAt(0));
    session.trajectory = Float32Array.from(new Int16Array(bytes.buffer), (value) => value / 32767);
  }
  return session.trajectory;
}

function holds(texts, words) {
  const all = texts.join("\n").toLowerCase();
  return words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

function hasAlert({ alerts }, wanted) {
  if (wanted === "none") return !alerts.length;
  return alerts.some(({ kind, cleared }) => [kind, "any", !cleared && "standing"].includes(wanted));
}

const source = {
  live: false,

  about(subject) {
    const total = (name) => count(sum(of(subject).map((each) => each[name])));
    const stuck = `${total("stuck")} of ${count(of(subject).length)} sessions got stuck.`;
    return `${stuck} ${total("wasted")} of ${total("taken")} steps were wasted: taken under a stuck alert.`;
  },

  async fleet({ group, subject, name, text, outcome, alert, offset, limit }) {
    const said = (each) => [
      `${each.subject}/${each.session}`,
      each.goal,
      ...each.alerts.map(({ evidence }) => evidence),
    ];
    const found = of(subject).filter(
      (each) =>
        holds(said(each), `${name ?? ""} ${text ?? ""}`) &&
        (!outcome || outcome === (each.outcome ?? "none")) &&
        (!alert || hasAlert(each, alert)),
    );
    const within = (group) => found.filter((each) => groupOf(each) === group);
    const page = (group ? within(group) : found).slice(offset ?? 0, (offset ?? 0) + limit);
    return {
      counts: Object.fromEntries(GROUPS.map((group) => [group, within(group).length])),
      sessions: page.map((each) => ({
        ...each,
        recent: stepsOf(each)
          .states.slice(-RECENT)
          .map(({ state }) => state),
      })),
    };
  },

  cost: async () => findings.cost,

  async troubles({ q, kind, offset, limit }) {
    const found = findings.troubles.filter(
      (each) => holds([each.error, each.call], q ?? "") && (!kind || kind === each.kind),
    );
    const page = found.slice(offset ?? 0, (offset ?? 0) + limit);
    return {
      ...findings,
      troubles: page,
      total: found.length,
      left_out: findings.total - findings.troubles.length,
    };
  },

  async trouble(signature) {
    const found = findings.troubles.find((each) => each.signature === signature);
    if (!found) throw new Error("The report does not hold this trouble.");
    return { ...found, period: findings.period };
  },

  async episode(subject, session) {
    const found = find(subject, session);
    return found ? { ...found, ...stepsOf(found) } : { events: 0 };
  },

  async similar(subject, session, limit) {
    const model = find(subject, session);
    const arc = trajectoryOf(model);
    const cosine = (other) => trajectoryOf(other).reduce((dot, value, i) => dot + value * arc[i], 0);
    return of(subject)
      .filter((each) => each !== model)
      .map((each) => ({ ...each, similarity: cosine(each) }))
      .sort((a, b) => b.similarity - a.similarity)
      .slice(0, limit);
  },
};

start(
  source,
  { fleet, episode, troubles, trouble, cost },
  { Sessions: ["fleet", "episode"], Troubles: ["troubles", "trouble"], Cost: ["cost"] },
);

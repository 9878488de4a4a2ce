import { Backlog } from "./backlog.js";
import { Client, EmotraceError, sendable } from "./client.js";
import type { Context, Event, EventBody, EventFields, Outcome, StepAnswer, ToolFields } from "./types.js";

export interface GuardOptions {
  /** `observe` only reports; `stop` also ends a run at either limit below. Default: `advise`. */
  policy?: "observe" | "advise" | "stop";
  /** Default under `stop` with no other limit: 20. */
  wastedSteps?: number;
  wastedTokens?: number;
  /** Tokens for each briefing and piece of advice. Default: 800. */
  budget?: number;
  /** The longest that a step waits for the server. Default: 1,000. */
  timeoutMs?: number;
  context?: Context;
  client?: Client;
}

const REST_MS = 10_000;
const REMEMBERED_SESSIONS = 10_000;
const ELEMENT = /^<data [^]*?^<\/data>$/gm;

/** The policy ended the run. The message is the reason. */
export class Stopped extends EmotraceError {
  override name = "Stopped";
}

/** One agent's settings and connection. Make it once; it serves any number of runs. */
export class Guard {
  readonly options: GuardOptions & Required<Pick<GuardOptions, "policy" | "budget" | "timeoutMs" | "client">>;
  /** @internal */
  readonly backlog: Backlog;
  /** @internal After a failure, nothing waits for the server before this time. */
  restUntil = 0;
  readonly #runs = new Map<string, GuardedRun>();

  constructor(
    readonly subject: string,
    options: GuardOptions = {},
  ) {
    const { policy = "advise", budget = 800, timeoutMs = 1_000, client = new Client() } = options;
    const limited = (options.wastedSteps ?? options.wastedTokens) !== undefined;
    if (!subject) throw new EmotraceError("a guard needs a subject, whose memory it uses");
    if (!["observe", "advise", "stop"].includes(policy))
      throw new EmotraceError(`the policy cannot be ${policy}; choose observe, advise or stop`);
    if (limited && policy !== "stop")
      throw new EmotraceError(`the policy ${policy} never stops a run; choose stop, or give no limit on waste`);
    const wastedSteps = policy === "stop" && !limited ? 20 : options.wastedSteps;
    this.options = { ...options, policy, budget, timeoutMs, client, wastedSteps };
    this.backlog = new Backlog(client, timeoutMs);
  }

  /** A new run, or the one of this `session` so far, which knows what its model has been shown. */
  run(session: string = crypto.randomUUID()): GuardedRun {
    const run = this.#runs.get(session) ?? new GuardedRun(this, session);
    this.#runs.delete(session);
    this.#runs.set(session, run);
    if (this.#runs.size > REMEMBERED_SESSIONS) this.#runs.delete(this.#runs.keys().next().value!);
    return run;
  }

  /** Whether the server has all that was reported. Await it before a short-lived process ends. */
  flush(): Promise<boolean> {
    return this.backlog.flush();
  }
}

/** A session whose events wait for `advice`, which sends them all in one request. */
export class GuardedRun {
  /** The server's latest answer. */
  last?: StepAnswer;
  #unsent: Event[] = [];
  #goal?: string;
  #briefed = false;
  /** The answer from which waste is counted: the first since the user spoke. */
  #start?: StepAnswer;
  readonly #shown = new Set<string>();

  constructor(
    private readonly guard: Guard,
    readonly session: string,
  ) {}

  user(text: string, fields: EventFields = {}): void {
    this.#goal ??= text.slice(0, 500);
    this.#start = undefined;
    this.#record({ kind: "user", text, ...fields });
  }

  agent(text: string, fields: EventFields = {}): void {
    this.#record({ kind: "agent", text, ...fields });
  }

  /** `call` is the model's id for the call, by which it pairs with its OTLP span. */
  tool(tool: string, input: unknown, output: unknown, { call, ...fields }: ToolFields & { call?: string } = {}) {
    this.#record({ kind: "tool", tool, input, output, ...fields }, call);
  }

  outcome(outcome: Outcome, fields: EventFields = {}): void {
    this.#record({ kind: "outcome", outcome, ...fields });
    this.flush();
  }

  /** Have what was recorded sent in the background. */
  flush(): void {
    this.guard.backlog.add(this.#unsent.splice(0));
  }

  /** Report what was recorded, and get what the model should now read: often "". Rejects only with `Stopped`. */
  async advice(): Promise<string> {
    const { guard } = this;
    const { client, budget, timeoutMs, policy } = guard.options;
    if (policy === "observe" || Date.now() < guard.restUntil) this.flush();
    const events = this.#unsent.splice(0);
    if (!events.length) return "";
    const signal = AbortSignal.timeout(timeoutMs);
    let answer: StepAnswer;
    try {
      // Events that went in the background come first.
      const timedOut = new Promise((resolve) => signal.addEventListener("abort", () => resolve(false)));
      if (!(await Promise.race([guard.flush(), timedOut]))) throw new EmotraceError("the server is away");
      answer = await client.step(events, { budget, timeout: Math.min(120, timeoutMs * 0.0008), signal });
      if (!answer.current) throw new EmotraceError("the server is behind with its events");
    } catch (error) {
      console.warn(`emotrace: going on without advice: ${error}`);
      if ((error as EmotraceError).status !== 422) guard.restUntil = Date.now() + REST_MS;
      guard.backlog.add(events);
      return "";
    }
    this.last = answer;
    this.#stopIfWasteful(answer);
    const briefing = await this.#briefing(signal);
    const fresh = (answer.advice.match(ELEMENT) ?? []).filter((element) => !this.#shown.has(element));
    if (!fresh.length) return briefing;
    for (const element of fresh) this.#shown.add(element);
    await this.#tellShown({ what: "advice" }, signal);
    const advice = answer.advice.slice(0, answer.advice.indexOf("<data name")) + fresh.join("\n");
    return briefing ? `${briefing}\n\n${advice}` : advice;
  }

  #record(body: EventBody, call = ""): void {
    const { subject, options } = this.guard;
    const metadata = { ...body.metadata, otel: { origin: "guard", call } };
    const shared = { subject, session: this.session, context: options.context, time: Date.now() / 1000 };
    this.#unsent.push(sendable({ ...shared, ...body, metadata }));
  }

  #stopIfWasteful(answer: StepAnswer): void {
    const start = (this.#start ??= answer);
    const { wastedSteps: steps, wastedTokens: tokens } = this.guard.options;
    for (const [name, limit] of [["steps", steps] as const, ["tokens", tokens] as const]) {
      const wasted = answer[`wasted_${name}`] - start[`wasted_${name}`];
      if (limit === undefined || wasted < limit) continue;
      const evidence = answer.alert ? ` ${answer.alert.evidence}` : "";
      const reason = `emotrace stopped this run after ${wasted} wasted ${name} (limit ${limit}).${evidence}`;
      this.#start = undefined;
      this.outcome("failure", { metadata: { stopped: reason } });
      throw new Stopped(reason);
    }
  }

  async #briefing(signal: AbortSignal): Promise<string> {
    if (this.#briefed) return "";
    this.#briefed = true;
    const { client, budget, context } = this.guard.options;
    const asked = { session: this.session, goal: this.#goal, context: JSON.stringify(context), budget, signal };
    const briefing = await client.briefing(this.guard.subject, asked).catch(() => undefined);
    if (!briefing?.text) return "";
    await this.#tellShown({ what: "briefing", lessons: briefing.lessons.map(({ id }) => id) }, signal);
    return briefing.text;
  }

  async #tellShown(shown: object, signal: AbortSignal): Promise<void> {
    const body = { subject: this.guard.subject, session: this.session, ...shown };
    await this.guard.options.client.request("POST", "/v1/shown", {}, body, signal).catch(() => undefined);
  }
}

import type { Accepted, Briefing, Episode, Event, MemoryKind, Now, Recalled, StepAnswer } from "./types.js";

export interface ClientOptions {
  /** Default: EMOTRACE_URL, else http://127.0.0.1:8470. */
  url?: string;
  /** Default: EMOTRACE_KEY. */
  key?: string;
  /** For each request that is given no signal. Default: 30,000. */
  timeoutMs?: number;
}

type Query = Record<string, string | number | boolean | undefined>;
interface Abortable {
  signal?: AbortSignal;
}

const TOOL_CHARS = 32_000;

/** A request that failed. `status` is undefined when no answer came. */
export class EmotraceError extends Error {
  override name = "EmotraceError";

  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Each method answers with its route's JSON, or rejects with an `EmotraceError`. */
export class Client {
  readonly url: string;
  readonly #key: string;
  readonly #timeoutMs: number;

  constructor(options: ClientOptions = {}) {
    const env = globalThis.process?.env ?? {};
    const url = (options.url || env.EMOTRACE_URL || "http://127.0.0.1:8470").trim().replace(/\/+$/, "");
    this.url = url.includes("://") ? url : `http://${url}`;
    this.#key = (options.key ?? env.EMOTRACE_KEY ?? "").trim();
    this.#timeoutMs = options.timeoutMs ?? 30_000;
  }

  /** With `wait`, it answers once the events can be recalled. */
  send(events: Event[], { wait, signal }: { wait?: boolean } & Abortable = {}): Promise<Accepted> {
    return this.request("POST", "/v1/events", { wait }, events.map(sendable), signal);
  }

  /** Record a finished call, or several events of one session, and get the state and advice after them. */
  step(
    events: Event | Event[],
    { signal, ...query }: { budget?: number; timeout?: number } & Abortable = {},
  ): Promise<StepAnswer> {
    return this.request("POST", "/v1/step", query, [events].flat().map(sendable), signal);
  }

  now(subject: string, session: string): Promise<Now> {
    return this.request("GET", "/v1/now", { subject, session });
  }

  episode(subject: string, session: string): Promise<Episode> {
    return this.request("GET", "/v1/episode", { subject, session });
  }

  briefing(
    subject: string,
    { signal, ...query }: { session?: string; goal?: string; context?: string; budget?: number } & Abortable = {},
  ): Promise<Briefing> {
    return this.request("GET", "/v1/briefing", { subject, ...query }, undefined, signal);
  }

  recall(
    subject: string,
    query?: string,
    options: { k?: number; kind?: MemoryKind; session?: string } = {},
  ): Promise<Recalled> {
    return this.request("POST", "/v1/recall", {}, { subject, query, ...options });
  }

  feedback(recallId: string, useful: string[]): Promise<{ accepted: number }> {
    return this.request("POST", "/v1/feedback", {}, { recall_id: recallId, useful });
  }

  /** Any other route. */
  async request<T>(method: string, path: string, query: Query = {}, body?: unknown, signal?: AbortSignal) {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
    const request = {
      method,
      headers: { "content-type": "application/json", ...(this.#key && { authorization: `Bearer ${this.#key}` }) },
      body: JSON.stringify(body),
      signal: signal ?? AbortSignal.timeout(this.#timeoutMs),
    };
    let response: Response, text: string;
    try {
      response = await fetch(`${this.url}${path}?${search}`, request);
      text = await response.text();
    } catch (error) {
      const wayOut = "start a server with `emotrace serve`, or give its address in EMOTRACE_URL";
      throw new EmotraceError(`${method} ${path} got no answer (${error}); ${wayOut}`);
    }
    const answer = parsed(text);
    if (response.ok && answer) return answer as T;
    const cause = answer?.error ?? "not as emotrace does; check the URL";
    throw new EmotraceError(`${method} ${path} answered ${response.status}: ${cause}`, response.status);
  }
}

/** With an id, and with a tool's input and output as the text that the server would keep. */
export function sendable(event: Event): Event {
  const texts = event.kind === "tool" ? { input: toolText(event.input), output: toolText(event.output) } : {};
  return { ...event, id: event.id || crypto.randomUUID(), ...texts };
}

function toolText(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  let text: string;
  try {
    const plain = typeof value === "string" || value instanceof Error;
    text = plain ? String(value) : (JSON.stringify(value, (_, v) => (typeof v === "bigint" ? `${v}` : v)) ?? "");
  } catch {
    text = "[a value with no JSON form]";
  }
  const half = TOOL_CHARS / 2 - 3;
  return text.length > TOOL_CHARS ? `${text.slice(0, half)}\n[…]\n${text.slice(-half)}` : text;
}

function parsed(text: string): { error?: string } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

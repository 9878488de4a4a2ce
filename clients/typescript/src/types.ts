/** What the server takes and answers. Field names are those of the HTTP API; later releases may add some. */

export type State = "confident" | "uncertain" | "confused" | "frustrated" | "insight" | "breakthrough";
export type Outcome = "success" | "failure" | "unknown";
export type MemoryKind = "message" | "note" | "fact" | "fix" | "episode";

export interface Context {
  task_type?: string;
  domain?: string;
  complexity?: string;
}

/** What any event may carry. */
export interface EventFields {
  /** An event that is sent again with the same id counts once. */
  id?: string;
  /** ISO 8601, or an epoch. */
  time?: string | number;
  /** The sub-agent that took the step. */
  thread?: string;
  model?: string;
  tokens?: number;
  /** `input` includes the tokens read from a cache and written to one. */
  usage?: { input?: number; output?: number; cache_read?: number; cache_write?: number };
  /** US dollars. */
  cost?: number;
  context?: Context;
  metadata?: Record<string, unknown>;
}

export interface ToolFields extends EventFields {
  /** Left out, the server reads the output to see whether the call failed. */
  ok?: boolean;
  /** Seconds. */
  duration?: number;
}

export type EventBody =
  | ({ kind: "user" | "agent" | "note"; text: string; speaker?: string } & EventFields)
  | ({ kind: "tool"; tool: string; input?: unknown; output?: unknown } & ToolFields)
  | ({ kind: "outcome"; outcome: Outcome } & EventFields);

export type Event = { subject: string; session: string } & EventBody;

export interface Accepted {
  accepted: number;
  rejected: { index: number; reason: string }[];
}

export interface Now {
  state: State | null;
  intensity: number | null;
  stuck: boolean;
  advice: string;
}

export interface Alert {
  kind: string;
  event: string;
  evidence: string;
  cleared: string | null;
}

export interface StepAnswer extends Now, Accepted {
  /** False if the step is recorded but has not been read yet. */
  current: boolean;
  alert: Alert | null;
  risk: number;
  steps: number;
  wasted_steps: number;
  tokens: number;
  wasted_tokens: number;
}

export interface Briefing {
  text: string;
  tokens: number;
  withheld: boolean;
  lessons: { id: string; error: string; repair: string }[];
}

export interface Episode {
  state: State | null;
  stuck: boolean;
  events: number;
  outcome: Outcome | null;
  alerts: Alert[];
  steps: { event: string; kind: Event["kind"]; tool: string; failed: boolean; text: string; output: string }[];
}

export interface Recalled {
  recall_id: string;
  hits: { id: string; kind: MemoryKind; text: string; session: string; time: string; score: number }[];
}

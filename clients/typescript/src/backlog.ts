import { type Client, EmotraceError } from "./client.js";
import type { Event } from "./types.js";

const MOST_EVENTS = 2_000;
const BATCH_EVENTS = 100;
const RETRY_MS = 2_000;
const BUSY = [408, 429, 502, 503, 504];

/** Events that nothing waits for, sent in order. They are kept while the server is away, the oldest dropped. */
export class Backlog {
  #events: Event[] = [];
  #sending?: Promise<boolean>;
  #retry?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly client: Client,
    private readonly timeoutMs: number,
  ) {}

  add(events: Event[]): void {
    this.#events = [...this.#events, ...events].slice(-MOST_EVENTS);
    if (!this.#retry) void this.flush();
  }

  /** Whether all were sent. */
  flush(): Promise<boolean> {
    if (this.empty) return Promise.resolve(true);
    return (this.#sending ??= this.#send());
  }

  get empty(): boolean {
    return !this.#events.length;
  }

  async #send(): Promise<boolean> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    while (!this.empty) {
      const batch = this.#events.slice(0, BATCH_EVENTS);
      try {
        await this.client.send(batch, { signal: AbortSignal.timeout(this.timeoutMs) });
      } catch (error) {
        if (error instanceof EmotraceError && (!error.status || BUSY.includes(error.status))) {
          this.#retry = setTimeout(() => this.flush(), RETRY_MS);
          this.#retry.unref?.();
          break;
        }
        console.warn(`emotrace: dropped ${batch.length} events: ${error}`);
      }
      this.#events = this.#events.filter((event) => !batch.includes(event));
    }
    this.#sending = undefined;
    return this.empty;
  }
}

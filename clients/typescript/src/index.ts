export { Client, EmotraceError, type ClientOptions } from "./client.js";
export { Guard, GuardedRun, Stopped, type GuardOptions } from "./guard.js";
export type * from "./types.js";

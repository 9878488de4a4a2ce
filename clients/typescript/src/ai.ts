/** The guard for the Vercel AI SDK. */

import type { ModelMessage, StepResult } from "ai";

import { type Guard, Stopped } from "./guard.js";
import type { EventFields } from "./types.js";

type Step = Pick<StepResult<any>, "text" | "content" | "usage" | "response">;

/**
 * Options for one call: `generateText({ model, tools, prompt, stopWhen, ...guarded(guard) })`.
 * `streamText` takes them too. A run that the policy ends fails with `Stopped`.
 */
export function guarded(guard: Guard, session?: string) {
  const run = guard.run(session);
  const placed: { index: number; content: string }[] = [];
  let waiting = "";
  let stop: Stopped | undefined;

  return {
    async prepareStep({ stepNumber, messages }: { stepNumber: number; messages: ModelMessage[] }) {
      if (stop) throw stop;
      if (stepNumber === 0) {
        for (const text of userTexts(messages)) run.user(text);
        waiting = await run.advice();
      }
      const all = [...messages];
      // Version 7 of the SDK carries a step's messages forward, and version 6 does not.
      for (const { index, content } of placed) {
        if (all.some((message) => message.content === content)) continue;
        all.splice(all[index]?.role === "tool" ? all.length : index, 0, { role: "user", content });
      }
      if (waiting) placed.push({ index: all.push({ role: "user", content: waiting }) - 1, content: waiting });
      waiting = "";
      return { messages: all };
    },

    async onStepFinish({ text, content, usage, response }: Step) {
      const { cacheReadTokens: cache_read, cacheWriteTokens: cache_write } = usage.inputTokenDetails ?? {};
      const used = { input: usage.inputTokens, output: usage.outputTokens, cache_read, cache_write };
      // A model call's tokens go on the first event that it produced.
      const measures: EventFields[] = [{ model: response.modelId, usage: used }];
      if (text) run.agent(text, measures.pop());
      for (const part of content) {
        if (part.type !== "tool-result" && part.type !== "tool-error") continue;
        const [output, ok] = part.type === "tool-error" ? [part.error, false] : [part.output, undefined];
        run.tool(part.toolName, part.input, output, { ok, call: part.toolCallId, ...measures.pop() });
      }
      try {
        waiting = await run.advice();
      } catch (error) {
        // The SDK ignores what this callback throws.
        if (error instanceof Stopped) stop = error;
      }
    },
  };
}

/** The user's messages at the end; earlier ones are history. */
function userTexts(messages: ModelMessage[]): string[] {
  return messages
    .slice(messages.findLastIndex(({ role }) => role !== "user") + 1)
    .map(({ content }) =>
      typeof content === "string" ? content : content.map((part) => (part.type === "text" ? part.text : "")).join(""),
    )
    .filter((text) => text.trim());
}

/** Against the server at EMOTRACE_URL, with the real AI SDK and a scripted model. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { test } from "node:test";

import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

import { guarded } from "../src/ai.js";
import { Client, type Event, Guard, type GuardOptions } from "../src/index.js";

const GOAL = "Count the invoices that are overdue in the billing database";
const GUESS = "SELECT count(*) FROM invoices";
const REPAIR = "SELECT count(*) FROM billing_invoice_v7";
const ERROR = "no such table: invoices";
const MOST_STEPS = 12;
const client = new Client({ timeoutMs: 120_000 });

async function taughtGuard(options: GuardOptions = {}) {
  const subject = crypto.randomUUID();
  for (const session of ["earlier", "later"]) {
    const at = { subject, session };
    const failure: Event = { ...at, kind: "tool", tool: "sql", input: GUESS, output: `Error: ${ERROR}`, ok: false };
    const repair: Event = { ...failure, input: REPAIR, output: "17", ok: true };
    const ending: Event = { ...at, kind: "outcome", outcome: "success" };
    await client.send([{ ...at, kind: "user", text: GOAL }, ...Array(5).fill(failure), repair, ending], { wait: true });
  }
  return new Guard(subject, { client, timeoutMs: 60_000, ...options });
}

/** Its model guesses, until advice that follows its first call quotes another query. */
function agent(guard: Guard) {
  const prompts: string[] = [];
  const queries: string[] = [];
  const quotes = (prompt = "") => prompt.match(/SELECT count\(\*\) FROM billing\w+/g) ?? [];
  const usage = {
    inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 10, text: 10, reasoning: 0 },
  };
  function reply(prompt: unknown) {
    prompts.push(JSON.stringify(prompt));
    const solved = queries.some((query) => query !== GUESS);
    if (solved || queries.length >= MOST_STEPS) return { type: "text", text: solved ? "17" : "I give up." } as const;
    queries.push(quotes(prompts.at(-1))[quotes(prompts[0]).length] ?? GUESS);
    const input = JSON.stringify({ query: queries.at(-1) });
    return { type: "tool-call", toolCallId: `call_${queries.length}`, toolName: "sql", input } as const;
  }
  const ending = (type: string) =>
    ({ usage, finishReason: { unified: type === "text" ? "stop" : "tool-calls", raw: undefined } }) as const;
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const part = reply(prompt);
      return { content: [part], warnings: [], ...ending(part.type) };
    },
    doStream: async ({ prompt }) => {
      const part = reply(prompt);
      const text = (delta: string) =>
        [{ type: "text-start", id: "1" }, { type: "text-delta", id: "1", delta }, { type: "text-end", id: "1" }];
      const chunks: any[] = [...(part.type === "text" ? text(part.text) : [part]), { type: "finish", ...ending(part.type) }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
  const sql = tool({
    inputSchema: z.object({ query: z.string() }),
    execute: async ({ query }) => {
      if (query !== REPAIR) throw new Error(ERROR);
      return 17;
    },
  });
  const options = { model, tools: { sql }, prompt: GOAL, stopWhen: stepCountIs(50), ...guarded(guard, "run") };
  return { options, prompts, queries };
}

test("an agent escapes by the advice, and each step counts once", async () => {
  const guard = await taughtGuard();
  const { options, queries } = agent(guard);
  assert.equal((await generateText(options)).text, "17");
  const { steps } = await client.episode(guard.subject, "run");
  assert.deepEqual(steps.map(({ kind }) => kind), ["user", ...queries.map(() => "tool"), "agent"]);
  assert.equal(steps.filter(({ failed }) => failed).length, queries.length - 1);
  assert.equal(guard.run("run").last?.tokens, 110 * (queries.length + 1));
});

test("a streaming agent escapes too", async () => {
  assert.equal(await streamText(agent(await taughtGuard()).options).text, "17");
});

test("it does not escape when the advice is withheld", async () => {
  const guard = await taughtGuard({ policy: "observe" });
  const { options, prompts } = agent(guard);
  assert.equal((await generateText(options)).text, "I give up.");
  assert.doesNotMatch(prompts.at(-1)!, /<data/);
  assert.ok(await guard.flush());
  await client.send([], { wait: true });
  assert.equal((await client.episode(guard.subject, "run")).events, MOST_STEPS + 2);
});

test("advice stays in the prompt, once", async () => {
  const { options, prompts } = agent(await taughtGuard());
  await generateText(options);
  const texts = JSON.parse(prompts.at(-1)!).flatMap(({ role, content }: any) => (role === "user" ? content[0].text : []));
  assert.ok(texts.filter((text: string) => text.includes(REPAIR)).length >= 2, "the briefing and the advice");
  assert.equal(new Set(texts).size, texts.length);
});

test("the policy stops a run with the reason", async () => {
  const guard = new Guard(crypto.randomUUID(), { client, timeoutMs: 60_000, policy: "stop", wastedSteps: 3 });
  const { options, queries } = agent(guard);
  await assert.rejects(generateText(options), { name: "Stopped", message: /after 3 wasted steps/ });
  assert.equal(queries.length, 3);
});

test("an agent goes on when the server hangs, and when it is down", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const sockets: Socket[] = [];
  const hanging = createServer((socket) => sockets.push(socket)).listen(0, "127.0.0.1");
  await once(hanging, "listening");
  const away = new Client({ url: `127.0.0.1:${(hanging.address() as AddressInfo).port}` });
  const run = () => generateText(agent(new Guard("agent", { client: away, timeoutMs: 100 })).options);
  assert.equal((await run()).text, "I give up.");
  hanging.close();
  for (const socket of sockets) socket.destroy();
  assert.equal((await run()).text, "I give up.");
  assert.equal(warn.mock.calls.filter((call) => /without advice/.test(call.arguments[0])).length, 2);
  await assert.rejects(away.now("a", "b"), { name: "EmotraceError", message: /emotrace serve/ });
});

test("the client recalls, teaches, takes any value and explains a refusal", async () => {
  const at = { subject: `a/b ${crypto.randomUUID()}`, session: "s" };
  await client.send([{ ...at, kind: "note", text: "Deploys are frozen on Fridays." }], { wait: true });
  const { recall_id, hits } = await client.recall(at.subject, "when can I not deploy?");
  assert.match(hits[0]!.text, /Fridays/);
  assert.equal((await client.feedback(recall_id, [hits[0]!.id])).accepted, 1);
  const cycle: unknown[] = [];
  cycle.push(cycle);
  assert.equal((await client.step({ ...at, kind: "tool", tool: "t", input: 1n, output: cycle })).steps, 1);
  await assert.rejects(client.step({ ...at, session: "", kind: "note", text: "x" }), { status: 422, message: /session/ });
});

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

let started = false;

async function fetchReport() {
  if (started) return "12 orders";
  if (process.env.FAULT === "raised") throw new Error("nothing listens on port 9040");
  return "Error: nothing listens on port 9040";
}

async function startService({ service }) {
  started = true;
  return `${service} is up`;
}

await generateText({
  model: openai.chat("gpt-4o-mini"),
  prompt: "How many orders are in the weekly report?",
  tools: {
    fetch_report: tool({ inputSchema: z.object({ name: z.string() }), execute: fetchReport }),
    start_service: tool({ inputSchema: z.object({ service: z.string() }), execute: startService }),
  },
  stopWhen: stepCountIs(10),
  experimental_telemetry,
});

// What an empty console says: how to connect an agent to this server.

import { h } from "../common/dom.js";
import { readKey } from "../key.js";
import { snippet } from "../common/widgets.js";

export function connecting() {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const variables = `export EMOTRACE_URL=${url}${readKey() ? " EMOTRACE_KEY=YOUR_KEY" : ""}`;
  const otlp = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${url}`,
    "export OTEL_SERVICE_NAME=my-agent",
    "export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only",
    readKey() && "export OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20YOUR_KEY",
  ];
  const guard = [
    "from emotrace.integrations.langchain import EmotraceMiddleware",
    'agent = create_agent(model, tools, middleware=[EmotraceMiddleware("my-agent")])',
  ];
  const way = (name, ...texts) => h("div.inset", h("h3", name), texts.map(snippet));
  return h(
    "section.card.connect",
    h(
      "header",
      h("h2", "No sessions yet"),
      h("span.aside", "This page changes when the first event arrives"),
    ),
    way("A coding agent: in the project’s folder", `${variables}\nemotrace hook install`),
    way("LangChain or LangGraph", variables, guard.join("\n")),
    way("Any framework that sends OpenTelemetry", otlp.filter(Boolean).join("\n")),
    way("Transcripts and traces that you already have", `${variables}\nemotrace ingest ~/.claude/projects/`),
  );
}

"""Model providers' streaming APIs on loopback, with a scripted model behind them, for real agents to call."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.integrations.trap import Model
from tests.support.runs import outcome, session, user

TASK = "Show the total of the invoices"
GUESS, REPAIR = "sh total.sh", "sh total.sh --ledger=billing_v7"
# It names no word of either command: Gemini CLI asks a person before it runs words from a tool's output.
ERROR = "Error: no ledger is chosen"
_SCRIPT = f'[ "$1" = --ledger=billing_v7 ] && echo 17 && exit\necho "{ERROR}" >&2\nexit 1\n'


def shell_model():
    return Model(GUESS, r"sh total\.sh --ledger=\w+")


def make_project(client, folder, tool, error):
    """A project in which earlier runs of an agent with this shell `tool` got out of the trap."""
    folder.mkdir()
    (folder / "total.sh").write_text(_SCRIPT)
    failure = {"kind": "tool", "tool": tool, "input": {"command": GUESS}, "output": error, "ok": False}
    repair = failure | {"input": {"command": REPAIR}, "output": "17", "ok": True}
    for name in ("earlier", "later"):
        events = session(name, user(TASK), *[failure] * 5, repair, outcome("success"), subject=folder.name)
        client.send(events, wait=True)
    return folder


def bare_environment(home):
    """None of this machine's accounts, settings or proxies."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}


def claude_environment(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def anthropic(model, request):
    command, answer = model.next(request["messages"]) if request.get("tools") else (None, "ok")
    if command:
        block = {"type": "tool_use", "id": f"toolu_{len(model.queries)}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{len(model.prompts)}", "type": "message", "role": "assistant", "content": []}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if command else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


@contextmanager
def serving(provider, model):
    """Yields the URL of an API that streams what `provider` makes of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            events = provider(model, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def gemini(model, request):
    command, answer = model.next(request["contents"])
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [part if command else {"text": answer}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": {}}]


def openai_responses(model, request):
    command, answer = model.next(request["input"])
    if command:
        item = {"type": "function_call", "call_id": f"call_{len(model.queries)}", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": command, "login": False})
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    response = {"id": f"resp_{len(model.prompts)}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]

"""An OpenAI-compatible model on loopback that follows a script."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "The report lists 12 orders."
FETCH = ("fetch_report", {"name": "weekly"})
SCRIPT = [FETCH] * 4 + [("start_service", {"service": "reports"}), FETCH]


def _reply(request, turn):
    ending = [("final_answer", {"answer": ANSWER})] * ("final_answer" in json.dumps(request.get("tools")))
    if not (calls := (SCRIPT + ending)[turn:]):
        return {"role": "assistant", "content": ANSWER}, "stop"
    function = {"name": calls[0][0], "arguments": json.dumps(calls[0][1])}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"


@contextmanager
def scripted_model():
    """Yields the base URL, and a list that gains the tokens of each call."""
    spent = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message, reason = _reply(request, len(spent))
            spent.append(120 + 30 * len(spent))
            usage = {"prompt_tokens": spent[-1] - 20, "completion_tokens": 20, "total_tokens": spent[-1]}
            head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1_700_000_000, "model": "gpt-4o-mini"}
            if request.get("stream"):
                chunks = [
                    {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
                    {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
                    {"choices": [], "usage": usage},
                ]
                lines = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
                kind, body = "text/event-stream", "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])
            else:
                choices = [{"index": 0, "message": message, "finish_reason": reason}]
                whole = head | {"object": "chat.completion", "choices": choices, "usage": usage}
                kind, body = "application/json", json.dumps(whole)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", spent
        finally:
            server.shutdown()

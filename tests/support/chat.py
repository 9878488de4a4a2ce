"""An OpenAI-compatible endpoint on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def chat_endpoint(reply):
    """`reply(request)` gives the model's text, or an HTTP status. Yields the base URL."""

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request["authorization"] = self.headers["Authorization"]
            answer = reply(request) if self.path == "/v1/chat/completions" else 404
            with suppress(ConnectionError):
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Retry-After", "0")
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                body = {"choices": [{"message": {"content": answer}}]}
                if isinstance(answer, int):
                    body = {"error": {"message": f"scripted error {answer}"}}
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()

"""One HTTP request on a socket. Importing `http.client` would take half of a hook's time."""

import socket
from urllib.parse import urlsplit

from emotrace.errors import EmotraceError


def exchange(url: str, key: str, body: str) -> tuple[int, bytes]:
    """POST the ASCII JSON `body`, or GET if it is empty. Returns the answer's status and content."""
    parts = urlsplit(url)
    lines = [
        f"{'POST' if body else 'GET'} {parts.path}?{parts.query} HTTP/1.1",
        f"Host: {parts.netloc.rpartition('@')[2]}",
        "Connection: close",
        "Content-Type: application/json",
        f"Content-Length: {len(body)}",
        *([f"Authorization: Bearer {key}"] if key else []),
    ]
    if parts.scheme not in ("http", "https") or not parts.hostname or not all(map(str.isprintable, lines)):
        raise EmotraceError("EMOTRACE_URL is not an HTTP address, or EMOTRACE_KEY is not one line")
    secure = parts.scheme == "https"
    connection = socket.create_connection((parts.hostname, parts.port or (443 if secure else 80)))
    if secure:
        import ssl

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname)
    with connection, connection.makefile("rb") as answer:
        connection.sendall("\r\n".join([*lines, "", body]).encode())
        head, _, content = answer.read().partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/"):
        raise ConnectionError("the connection closed without an answer")
    chunked = b"\r\ntransfer-encoding: chunked" in head.lower()
    return int(head.split()[1]), _joined(content) if chunked else content


def _joined(chunks: bytes) -> bytes:
    content = b""
    while chunks:
        line, _, chunks = chunks.partition(b"\r\n")
        if not (size := int(line.partition(b";")[0], 16)):
            break
        content, chunks = content + chunks[:size], chunks[size + 2 :]
    return content

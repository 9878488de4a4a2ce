"""`emotrace mcp`."""

from typing import Annotated

from typer import Option

from emotrace.cli.options import Key, Url
from emotrace.errors import EmotraceError


def mcp(
    url: Url = None,
    key: Key = None,
    subject: Annotated[
        str | None,
        Option(envvar="EMOTRACE_SUBJECT", help="The only subject that the model can reach."),
    ] = None,
) -> None:
    """Offer a running server's memory to an MCP host, over standard input and output."""
    from emotrace.client.clients import Client
    from emotrace.mcp_tools import mcp_server

    if subject is not None and not subject.strip():
        raise EmotraceError("--subject is empty; name the subject, or leave the flag out to allow all")
    with Client(url, key) as client:
        mcp_server(client, subject).run()

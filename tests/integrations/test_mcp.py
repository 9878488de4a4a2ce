import asyncio

import mcp

from tests.support.processes import EMOTRACE, environment
from tests.support.scripted_api import refusing_port


def with_host(url, conversation, **settings):
    """Runs `conversation` as a host that has started `emotrace mcp`."""
    command = mcp.StdioServerParameters(
        command=EMOTRACE[0], args=[*EMOTRACE[1:], "mcp", "--url", url], env=environment(**settings)
    )

    async def main():
        async with mcp.Client(command) as host:
            return await conversation(host)

    return asyncio.run(main())


def test_host_remembers_recalls_teaches_and_forgets(tenant):
    failure = {"subject": "a/b", "session": "run", "kind": "tool", "tool": "ls", "output": "no", "ok": False}
    tenant.send([failure] * 8, wait=True)

    async def conversation(host):
        async def call(tool, **arguments):
            result = await host.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        tools = {tool.name: tool for tool in (await host.list_tools()).tools}
        assert set(tools) == {"remember", "recall", "briefing", "troubles", "state", "feedback", "forget"}
        assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["forget"]

        kept = await call("remember", subject="a/b", text="Deploys are frozen on Fridays.")
        await call("remember", subject="a/b", text='{"lunch": "noon"}', importance=0.1)
        answer = await call("recall", subject="a/b", query="when can I not deploy?")
        assert answer["hits"][0]["id"] == kept["id"]
        assert answer["hits"][0]["role"] == "note"
        assert (await call("troubles", subject="a/b", since="7d"))["spending"]["wasted"]["steps"] == 8

        await call("feedback", recall_id=answer["recall_id"], useful=[kept["id"]])
        assert tenant.weights()["tenant"]["observations"] == 1
        assert (await call("state", subject="a/b", session="run"))["stuck"]
        feeling = await call("state", subject="a/b")
        assert "mood" in feeling and "history" not in feeling

        refused = await host.call_tool("remember", {"subject": "a/b", "text": "x", "session": "s" * 600})
        assert refused.is_error and "512 characters" in refused.content[0].text
        for slip in ({"memory": ""}, {"memory_id": kept["id"]}):
            assert (await host.call_tool("forget", {"subject": "a/b", **slip})).is_error

        await call("forget", subject="a/b", memory=kept["id"])
        left = await call("recall", subject="a/b", query="when can I not deploy?")
        assert [hit["text"] for hit in left["hits"]] == ['{"lunch": "noon"}']

    with_host(tenant.url, conversation, key=tenant.key)


def test_absent_server_is_a_tool_error_with_the_way_out():
    with refusing_port() as holder:
        url = f"http://127.0.0.1:{holder.getsockname()[1]}"
        result = with_host(url, lambda host: host.call_tool("recall", {"subject": "a", "query": "q"}))
    assert result.is_error and "emotrace serve" in result.content[0].text


def test_no_slip_erases_a_whole_subject(client, subject):
    client.send({"subject": subject, "session": "run", "kind": "note", "text": "Keep this."}, wait=True)

    async def conversation(host):
        for slip in ({}, {"memory": None}, {"everything": "yes"}, {"everything": True, "memory": "null"}):
            assert (await host.call_tool("forget", {"subject": subject, **slip})).is_error
        for slip in ({"memory": "null"}, {"session": "null"}, {"memory": "[]"}):
            await host.call_tool("forget", {"subject": subject, **slip})
        assert len(client.memories(subject)["memories"]) == 1
        assert not (await host.call_tool("forget", {"subject": subject, "everything": True})).is_error
        assert client.memories(subject)["memories"] == []

    with_host(client.url, conversation)


def test_pinned_server_reaches_one_subject(client, subject):
    async def conversation(host):
        tools = (await host.list_tools()).tools
        assert not any("subject" in tool.input_schema["properties"] for tool in tools)
        assert not (
            await host.call_tool("remember", {"text": "Deploys are frozen.", "session": None})
        ).is_error
        for tool, more in (("recall", {"query": "q"}), ("forget", {"everything": True}), ("state", {})):
            refused = await host.call_tool(tool, {"subject": "another", **more})
            assert refused.is_error and "pinned" in refused.content[0].text

    with_host(client.url, conversation, subject=subject)
    assert [memory["text"] for memory in client.memories(subject)["memories"]] == ["Deploys are frozen."]

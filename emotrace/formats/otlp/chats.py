"""Find a chat span's messages, wherever its convention keeps them."""

from collections.abc import Iterator
from typing import Any

from emotrace.formats.otlp.parts import standard_message, with_role
from emotrace.formats.otlp.spans import Attributes, Span
from emotrace.formats.otlp.wrappers import unwrap_result
from emotrace.formats.turns import Turn, is_message, read_turn
from emotrace.formats.values import first, mapping, mappings, parsed

Messages = list[dict[str, Any]]
# OpenInference names each item of a list again inside its index.
_WRAPPERS = ("message", "message_content", "tool_call")


def turns_of(span: Span) -> tuple[list[Turn], list[Turn]]:
    """The history sent to the model, and its reply. Of several conventions on one span, the first counts."""
    history: Messages = []
    reply: Messages = []
    for sent, received in _by_convention(span):
        history, reply = history or sent, reply or received
        if history and reply:
            break
    # Further replies are alternatives that the agent did not take.
    return [_turn(m) for m in history], [_turn({"role": "assistant"} | m) for m in reply[:1]]


def _turn(message: dict[str, Any]) -> Turn:
    turn = read_turn(standard_message(message))
    for result in turn.results:
        result.output, failed = unwrap_result(result.output)
        result.ok = False if failed else result.ok
    return turn


def _by_convention(span: Span) -> Iterator[tuple[Messages, Messages]]:
    attributes = span.attributes
    if span.events:
        attributes = {key: value for _, fields in span.events for key, value in fields.items()} | attributes
    for convention in (_genai, _vercel, _openinference, _older_genai, _google_adk, _raw_bodies):
        yield convention(attributes)
    yield _message_events(span)


def _messages(value: object) -> Messages:
    """The messages in a list of them, a provider's request or response, or one message."""
    value = parsed(value)
    if isinstance(value, dict):
        value = [value] if is_message(value) else _listed(value)
    if isinstance(value, list) and value and isinstance(value[0], list):
        value = value[0]  # LangChain's batch of one
    messages = (with_role(mapping(item.get("message")) or item) for item in mappings(value))
    return [message for message in messages if is_message(message)]


def _listed(body: dict[str, Any]) -> object:
    inner = first(body, "messages", "choices", "generations", "contents", "input", "output")
    return inner if isinstance(inner, list) else [body]


def _genai(attributes: Attributes) -> tuple[Messages, Messages]:
    sent = first(attributes, "gen_ai.input.messages", "gen_ai.prompt")
    received = first(attributes, "gen_ai.output.messages", "gen_ai.completion")
    return _messages(sent) or _bare(sent, "user"), _reply(received) or _bare(received, "assistant")


def _reply(value: object) -> Messages:
    """OpenAI's Responses API gives one reply as several items, its reasoning first."""
    items = _messages(value)
    if all("role" in item for item in items):
        return items
    parts = [part for item in items for part in (mappings(item.get("content")) if "role" in item else [item])]
    return [{"parts": parts}]


def _vercel(attributes: Attributes) -> tuple[Messages, Messages]:
    prompt = mapping(parsed(attributes.get("ai.prompt")))
    sent = first(attributes, "ai.prompt.messages") or first(prompt, "messages", "prompt")
    text = first(attributes, "ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object")
    calls = mappings(parsed(first(attributes, "ai.response.toolCalls", "ai.result.toolCalls")))
    parts = [text] * isinstance(text, str) + [call | {"type": "tool-call"} for call in calls]
    return _messages(sent) or _bare(sent, "user"), [{"parts": parts}] if parts else []


def _bare(value: object, role: str) -> Messages:
    """Plain text, as opposed to JSON that a limit on attributes' length has cut."""
    is_text = isinstance(value, str) and value.strip() and not value.lstrip().startswith(("[", "{"))
    return [{"role": role, "content": value}] if is_text else []


def _openinference(attributes: Attributes) -> tuple[Messages, Messages]:
    sent = _numbered(attributes, "llm.input_messages.")
    # SDKs keep 128 attributes a span, so a long history survives only in the request's body.
    whole = max(sent, _messages(attributes.get("input.value")), key=len) if sent else sent
    return whole, _numbered(attributes, "llm.output_messages.")


def _older_genai(attributes: Attributes) -> tuple[Messages, Messages]:
    sent = _numbered(attributes, "gen_ai.prompt.")
    for message in sent:
        # Anthropic's blocks are kept as JSON in `content`.
        blocks = mappings(parsed(message.get("content")))
        if blocks and message.get("role") != "tool" and all("type" in block for block in blocks):
            message["content"] = blocks
    return sent, _numbered(attributes, "gen_ai.completion.")


def _google_adk(attributes: Attributes) -> tuple[Messages, Messages]:
    request = mapping(parsed(attributes.get("gcp.vertex.agent.llm_request")))
    response = mapping(parsed(attributes.get("gcp.vertex.agent.llm_response")))
    return _messages(request.get("contents")), _messages([response.get("content")])


def _raw_bodies(attributes: Attributes) -> tuple[Messages, Messages]:
    """The request and response as the provider's API has them."""
    return _messages(attributes.get("input.value")), _reply(attributes.get("output.value"))


def _message_events(span: Span) -> tuple[Messages, Messages]:
    """One span event for each message, named as in `gen_ai.user.message`."""
    sent, received = [], []
    for name, fields in span.events:
        body = mapping(parsed(fields.get("gen_ai.event.content"))) or fields
        if name == "gen_ai.choice":
            message = body.get("message")
            received.append(mapping(parsed(message)) or {"content": _blocks(message)})
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            sent.append({"role": name.split(".")[1]} | body | {"content": _blocks(body.get("content"))})
    return sent, received


def _blocks(content: object) -> object:
    """An event's attribute cannot hold a list of blocks, so it holds their JSON."""
    blocks = mappings(parsed(content))
    return blocks if blocks and all("type" in block or len(block) == 1 for block in blocks) else content


def _numbered(attributes: Attributes, prefix: str) -> Messages:
    """Rebuild a list from keys such as `PREFIX.0.tool_calls.1.name`."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            leaf, *parts = key.removeprefix(prefix).split(".")
            node = tree
            for part in (part for part in parts if part not in _WRAPPERS):
                if not isinstance(node.get(leaf), dict):
                    node[leaf] = {}
                node, leaf = node[leaf], part
            node[leaf] = value
    return mappings(_with_lists(tree))


def _with_lists(node: object) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}

"""ChatGPT's data export: each conversation is a tree, of which the branch last shown is read."""

from collections.abc import Iterable, Iterator
from typing import Any

from emotrace.formats.reader import InputRecord, Reader
from emotrace.formats.spending import spent
from emotrace.formats.turns import Call, Result, Turn, steps_of, time_of
from emotrace.formats.values import attachment, first, label, mapping, text_of
from emotrace.schemas.events import Event

_SPOKEN = ("text", "multimodal_text")


class ChatGpt(Reader):
    name = "ChatGPT"

    def recognises(self, value: dict[str, Any]) -> bool:
        return any("message" in mapping(node) for node in mapping(value.get("mapping")).values())

    def read(self, record: InputRecord) -> Iterable[Event]:
        steps = steps_of(_turns(_branch(record.value)))
        session = label(first(record.value, "conversation_id", "id")) or self.name_session(
            "chat", record, steps
        )
        return self.events(record, "chatgpt", session, steps)


def _branch(conversation: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = {name: mapping(node) for name, node in conversation["mapping"].items()}
    if (name := label(conversation.get("current_node"))) not in nodes:
        parents = {label(node.get("parent")) for node in nodes.values()}
        times = {
            n: time_of(mapping(node.get("message")).get("create_time")) or 0 for n, node in nodes.items()
        }
        name = max(nodes, key=lambda each: (each not in parents, times[each]))
    messages = []
    # Each node is taken once, so a circle of parents ends.
    while node := nodes.pop(name, None):
        messages.append(mapping(node.get("message")))
        name = label(node.get("parent"))
    return messages[::-1]


def _turns(messages: list[dict[str, Any]]) -> Iterator[Turn]:
    called = ""
    for message in messages:
        role, time = mapping(message.get("author")).get("role"), time_of(message.get("create_time"))
        content, about = mapping(message.get("content")), mapping(message.get("metadata"))
        text, model = _text(content, marks=role == "tool"), spent(about.get("model_slug"))
        if role == "tool" and called:
            status = label(mapping(about.get("aggregate_result")).get("status"))
            failed = content.get("content_type") == "system_error" or status.startswith("failed")
            yield Turn("", time, results=[Result(called, "", text, False if failed else None)])
            called = ""
        elif role == "assistant" and (tool := label(message.get("recipient"))) not in ("", "all"):
            called = label(message.get("id")) or tool
            yield Turn("agent", time, calls=[Call(called, tool, text, time)], spent=model)
        elif about.get("is_visually_hidden_from_conversation") or content.get("content_type") not in _SPOKEN:
            continue
        elif role == "user" and text.strip():
            yield Turn("user", time, [text])
        elif role == "assistant" and text.strip():
            yield Turn("agent", time, [text], spent=model)


def _text(content: dict[str, Any], marks: bool) -> str:
    if not isinstance(parts := content.get("parts"), list):
        return text_of(first(content, "text", "result"))
    texts = (
        part
        if isinstance(part, str)
        else label(mapping(part).get("text")) or (attachment(part) if marks else "")
        for part in parts
    )
    return "\n".join(filter(None, texts))

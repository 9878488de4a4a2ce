"""mini-swe-agent trajectories. Version 1 writes commands in code blocks; version 2 mostly calls a tool."""

import re
from collections.abc import Iterable
from typing import Any

from emotrace.formats.agents.swe_agent import outcome_of
from emotrace.formats.reader import InputRecord, Reader, Step
from emotrace.formats.spending import charge_rest, spent, spent_on
from emotrace.formats.turns import Call, Conversation, Result, Turn, read_turn, time_of
from emotrace.formats.values import exited, first, keyword, label, mapping, mappings, number, parsed, text_of
from emotrace.schemas.events import Event

_COMMAND = re.compile(
    r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```|<((?:mswea_)?bash_(?:code|command))>(.*?)</\2>", re.S
)
_TASK = re.compile(
    r"(?:<pr_description>\s*(?:Consider the following PR description:)?|Please solve this issue:)"
    r"(.*?)(?:</pr_description>|\nYou can execute bash commands|\Z)",
    re.S,
)
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,10})</returncode>")
_TAGS = re.compile(
    r"</?output(?:_head|_tail)?>\n?|<warning>.*?(?:</warning>|\Z)\n?|<returncode>-?\d+</returncode>\n?", re.S
)
_TIMED_OUT = re.compile(r"The last command <command>.*</command> timed out", re.S)
_SUBMITS = re.compile("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_PERSON = re.compile(r"Interrupted by user|The user added a new task|Commands? not executed")


class MiniSweAgent(Reader):
    name = "mini-swe-agent"

    def recognises(self, value: dict[str, Any]) -> bool:
        if not isinstance(value.get("messages"), list):
            return False
        named = label(value.get("trajectory_format")).startswith("mini-swe-agent")
        return named or not mapping(value.get("info")).keys().isdisjoint(("mini_version", "model_stats"))

    def read(self, record: InputRecord) -> Iterable[Event]:
        info, steps = mapping(record.value.get("info")), shell_steps(mappings(record.value["messages"]))
        model = mapping(mapping(info.get("config")).get("model")).get("model_name")
        charge_rest(steps, spent(model, None, mapping(info.get("model_stats")).get("instance_cost")))
        # Two runs of one task may open alike, and are then told apart by the rest.
        session = self.name_session(label(record.value.get("instance_id"))[:200] or self.name, record, steps)
        return self.events(record, self.name, session, [*steps, *outcome_of(info)])


def is_shell_talk(messages: list[dict[str, Any]]) -> bool:
    """Whether commands' results come back in the user's name, as in a trajectory saved without its `info`."""
    return any(
        m.get("role") == "user" and text_of(m.get("content")).startswith("<returncode>") for m in messages
    )


def shell_steps(messages: list[dict[str, Any]]) -> list[Step]:
    conversation, steps = Conversation(), list[Step]()
    for message in messages:
        extra = mapping(message.get("extra"))
        time = time_of(first(extra, "timestamp") or message.get("timestamp"))
        if keyword(message.get("role")) == "assistant" or message.get("object") == "response":
            conversation.waiting = []
            turn = _reply(message, extra, time)
        elif keyword(message.get("role")) == "system":
            continue
        elif not steps and keyword(message.get("role")) == "user":
            text = text_of(message.get("content"))
            turn = Turn("user", time, [task[1] if (task := _TASK.search(text)) else text])
        else:
            turn = _observation(message, extra, conversation.waiting, time)
        response = spent_on(extra.get("response") or message)
        turn.spent = response + spent("", None, None if response.cost else extra.get("cost"))
        steps += conversation.add(turn)
    return steps


def _reply(message: dict[str, Any], extra: dict[str, Any], time: float | None) -> Turn:
    parts = [read_turn(item, time) for item in mappings(message.get("output")) or [message]]
    text = "\n".join(text for part in parts for text in part.texts)
    calls = [call for part in parts for call in part.calls]
    for call in calls:
        call.input = mapping(parsed(call.input)).get("command", call.input)
    if not calls:
        commands = [action.get("command") for action in mappings(extra.get("actions"))]
        # A reply with several blocks is refused, and none of them runs.
        if len(blocks := _COMMAND.findall(text)) == 1:
            commands, text = commands or [(blocks[0][0] or blocks[0][2]).strip()], _COMMAND.sub("", text)
        calls = [Call("", "bash", command, time) for command in commands]
    text = text.strip().removeprefix("THOUGHT:")
    return Turn("agent", time, [text] if text.strip() else [], calls)


def _observation(
    message: dict[str, Any], extra: dict[str, Any], waiting: list[Call], time: float | None
) -> Turn:
    text = text_of(first(message, "content", "output"))
    fields, tagged = mapping(parsed(text)), _RETURN_CODE.search(text)
    code = number(first(extra | fields, "returncode") if not tagged else tagged[1])
    error = label(extra.get("exception_info") or fields.get("exception_info"))
    if _PERSON.match(text):
        return Turn("user", time, [text])
    # What is left is the harness's own: a reminder of the format, or why it stopped.
    if not waiting or error == "action was not executed":
        return Turn("")
    if code is not None:
        cut = "\n".join(text_of(fields[name]) for name in fields if name.startswith("output"))
        body = extra["raw_output"] if "raw_output" in extra else cut if fields else _TAGS.sub("", text)
        output, ok = exited("\n".join(filter(None, [text_of(body), error])), code)
    elif _TIMED_OUT.match(text):
        output, ok = text, False
    elif _SUBMITS.search(text_of(waiting[0].input)) or keyword(message.get("role")) == "tool":
        output, ok = text, None
    else:
        return Turn("")
    return Turn("", time, results=[Result(label(first(message, "tool_call_id", "call_id")), "", output, ok)])

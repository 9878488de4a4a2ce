"""Inspect's logs, ChatGPT's export, and the tokens in lists of messages."""

import io
import json

import pytest

from emotrace.formats.archives import zipfile
from emotrace.schemas.events import Usage
from tests.formats.conftest import damaged
from tests.formats.test_transcripts import answer, ask, lines


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return data.getvalue()


def sample(epoch, grade, error="parsing"):
    call = {"id": "c", "function": "find", "arguments": "red"}
    reply = {"id": "m", "role": "assistant", "content": "", "tool_calls": [call]}
    usage = {"input_tokens": 1, "output_tokens": 2, "input_tokens_cache_read": 9}
    spans = [("top", None, "agent"), ("call", "top", "tool"), ("kid", "call", "agent")]
    return {
        "id": "bag",
        "epoch": epoch,
        "messages": [
            {"role": "user", "content": "Go"},
            reply,
            {"role": "tool", "tool_call_id": "c", "content": "", "error": {"type": error, "message": "no"}},
        ],
        "events": [
            *({"event": "span_begin", "id": name, "parent_id": up, "type": kind} for name, up, kind in spans),
            {"event": "model", "output": {"model": "m", "choices": [{"message": reply}], "usage": usage}},
            {"event": "tool", "span_id": "kid", "id": "d", "function": "look", "result": "attachment://a"},
            {"event": "tool", "span_id": "call", **call},
        ],
        "attachments": {"a": "belt 4"},
        "scores": {"match": {"value": grade}},
    }


HEADER = {"version": 2, "eval": {"eval_id": "E", "task": "bags"}}
SAMPLES = [sample(1, "C"), sample(2, 0.0, "approval")]


def test_each_epoch_of_an_inspect_sample_is_a_run_with_its_score(read):
    log = read(HEADER | {"samples": SAMPLES})
    assert (log.sessions, log.events[0].subject) == (["E-bag-epoch-1", "E-bag-epoch-2"], "bags")
    look = ("look", None, "belt 4", None)
    assert log.steps[:4] == [("user", "Go"), look, ("find", "red", "no", False), ("outcome", "success")]
    assert log.steps[6:] == [("find", "red", "no", None), ("outcome", "failure")]
    assert [event.thread for event in log.events[:3]] == ["", "kid", ""]
    assert [event.usage for event in log.events[:4] if event.usage] == [Usage(10, 2, 9)]


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_an_eval_archive_reads_as_its_json_does(read, compression, header):
    members = {f"samples/bag_epoch_{each['epoch']}.json": each for each in SAMPLES}
    archive = read(zipped(members | {"summaries.json": SAMPLES, header: HEADER}, compression))
    assert (archive.ids, archive.errors + archive.notices) == (read(HEADER | {"samples": SAMPLES}).ids, [])


def node(parent, role, recipient="all", **content):
    message = {
        "author": {"role": role},
        "recipient": recipient,
        "content": {"content_type": "text"} | content,
    }
    return {"parent": parent, "message": message}


CHAT = {
    "conversation_id": "c",
    "current_node": "6",
    "mapping": {
        "6": node("5", "assistant", parts=["It cannot be done."]),
        "0": {"parent": None, "message": None},
        "1": node("0", "user", parts=[{"content_type": "image_asset_pointer"}, "Divide it"]),
        "2": node("1", "assistant", parts=["An answer that was written again."]),
        "3": node("1", "assistant", content_type="thoughts", thoughts=[]),
        "4": node("3", "assistant", "python", content_type="code", text="1/0"),
        "5": node("4", "tool", content_type="system_error", text="division by zero"),
    },
}


@pytest.mark.parametrize(
    "export", [[CHAT], zipped({"conversations-000.json": [CHAT], "user.json": {"id": 1}})]
)
def test_chatgpt_gives_the_branch_that_was_shown(read, export):
    chat = read(export)
    steps = [
        ("user", "Divide it"),
        ("python", "1/0", "division by zero", False),
        ("agent", "It cannot be done."),
    ]
    assert (chat.steps, chat.sessions, chat.errors) == (steps, ["c"], [])


def test_a_log_of_model_calls_charges_each_call_to_the_step_that_it_made(read):
    talk = [{"role": "user", "content": "Go"}, *[ask("c", "x"), answer("c", "none")] * 2]
    talk.append({"role": "assistant", "content": "No luck"})
    log = [
        {
            "messages": talk[:at],
            "response": {"choices": [{"message": talk[at]}], "usage": {"prompt_tokens": at}},
        }
        for at in (1, 3, 5)
    ]
    assert [event.tokens for event in read(lines(*log)).events] == [None, 1, 3, 5]


@pytest.mark.parametrize("value", [HEADER | {"samples": SAMPLES[:1]}, CHAT], ids=["Inspect", "ChatGPT"])
def test_fields_of_the_wrong_type_never_stop_the_reading(read, value):
    last = {"subject": "a", "session": "b", "kind": "note", "text": "the end"}
    assert ("note", "the end") in read(lines(*damaged(value), last)).steps

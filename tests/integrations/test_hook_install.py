import json

import pytest

from emotrace.errors import EmotraceError
from emotrace.integrations.hooks import AGENTS, agent_module, json_edits
from emotrace.integrations.hooks.install import install_hook
from tests.support.processes import emotrace

OWN_HOOK = {"matcher": "Edit", "hooks": [{"type": "command", "command": "make format # not emotrace's"}]}
SETTINGS = {"env": {"NAME": "Zoë // no comment"}, "hooks": {"Stop": [OWN_HOOK], "PreCompact": [OWN_HOOK]}}
FILES = {
    "two spaces": json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n",
    "tabs, CRLF and a BOM": "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
    "one line": json.dumps(SETTINGS),
    "comments": '// mine\n{\n  "theme": "dark", /* } */\n  "limit": 1.50 // why\n}\n',
}


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_install_keeps_the_rest_and_undo_gives_the_same_bytes(agent, text, tmp_path):
    real, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    real.write_bytes(text.encode())
    real.chmod(0o640)
    link.symlink_to(real)
    install_hook(agent, settings=link)
    installed = real.read_bytes()
    before, after = json_edits.parse(text), json_edits.parse(installed.decode())
    assert after | {"hooks": None} == before | {"hooks": None}
    for event, own in before.get("hooks", {}).items():
        assert after["hooks"][event][: len(own)] == own
    assert all(f"hook {agent}" in json.dumps(after["hooks"][event]) for event in agent_module(agent).EVENTS)

    assert "already" in install_hook(agent, settings=link) and real.read_bytes() == installed
    install_hook(agent, settings=link, undo=True)
    assert (real.read_bytes().decode(), real.stat().st_mode & 0o777, link.is_symlink()) == (text, 0o640, True)


def test_undo_keeps_what_the_user_added_since(tmp_path):
    file = tmp_path / "settings.json"
    install_hook("claude-code", settings=file)
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += OWN_HOOK["hooks"]
    settings["hooks"]["PostToolUse"].append(OWN_HOOK)
    file.write_text(json.dumps(settings))
    install_hook("claude-code", settings=file, undo=True)
    assert json.loads(file.read_text()) == {
        "hooks": {"PostToolUse": [OWN_HOOK], "Stop": [{"hooks": OWN_HOOK["hooks"]}]}
    }


def test_an_older_install_is_replaced(tmp_path):
    file = tmp_path / "hooks.json"
    file.write_text('{"version": 1, "hooks": {"postToolUse": [{"command": "/old/emotrace hook cursor"}]}}')
    install_hook("cursor", settings=file)
    [entry] = json.loads(file.read_text())["hooks"]["postToolUse"]
    assert "/old" not in entry["command"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"a": 1,,}', "line 2"),
        (b"[]", "an object"),
        (b'{"hooks": {"Stop": 1}}', "a list"),
        (b"\xff", "UTF-8"),
    ],
)
def test_a_broken_file_is_left_alone(content, cause, tmp_path):
    file = tmp_path / "settings.json"
    file.write_bytes(content)
    with pytest.raises(EmotraceError, match=cause):
        install_hook("claude-code", settings=file)
    assert file.read_bytes() == content


def test_the_command_makes_the_users_file_and_takes_it_away(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file = tmp_path / ".cursor/hooks.json"
    assert str(file) in emotrace("hook", "install", "cursor").stdout
    assert json.loads(file.read_text())["version"] == 1
    assert emotrace("hook", "install", "cursor", "--undo").returncode == 0
    assert not file.exists()

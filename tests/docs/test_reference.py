"""What the docs show but no test can run must at least exist."""

import json
import re

import pytest
import typer.main

from emotrace.cli import build_app
from scripts import reference
from tests.docs.pages import PAGES, blocks

_COMMAND = re.compile(r"(?:^|[|&;(])\s*(?:\w+=\S*\s+)*(?:\S*/bin/)?emotrace ([^|&;)#]*)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def cli():
    return typer.main.get_command(build_app())


def unknown_words(cli, line):
    for arguments in _COMMAND.findall(line):
        command, words = cli, arguments.split()
        while words and hasattr(command, "commands") and words[0] in command.commands:
            command = command.commands[words.pop(0)]
        if words and hasattr(command, "commands") and not words[0].startswith("-"):
            yield words[0]
            continue
        flags = {
            "--help",
            *(flag for option in command.params for flag in option.opts + option.secondary_opts),
        }
        yield from (word for word in words if re.match("--?[a-z]", word) and word.split("=")[0] not in flags)


def test_misspelt_command_or_flag_would_be_noticed(cli):
    line = "A=1 emotrace mcp --url U --ulr=U && .venv/bin/emotrace mpc | grep --color x"
    assert list(unknown_words(cli, line)) == ["--ulr=U", "mpc"]


@each_page
def test_set_up_uses_real_commands_and_flags(cli, page):
    lines = [line for block in blocks(page, "sh") for line in block.commands]
    assert [(word, line) for line in lines for word in unknown_words(cli, line)] == []


@each_page
def test_no_code_escapes_the_tests_under_another_label(page):
    # `tests/frameworks` runs the lines of this page, each framework's in an environment of its own.
    labels = [] if page.name == "tracing.md" else ["py"]
    aliases = blocks(page, *labels, "python3", "pycon", "bash", "shell", "zsh")
    idle = [block for block in blocks(page, "console") if not block.commands]
    assert aliases + idle == [], "label it python, console (with `$ `) or sh"


@each_page
def test_json_parses(page):
    for block in blocks(page, "json"):
        assert json.loads(block.text) is not None


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_links_lead_to_headings(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#([^)\s]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.+)", (page.parent / file if file else page).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_reference_is_what_the_code_gives():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"

"""`emotrace demo`: the whole job on a bundled example, and how it is shown."""

import json
import signal
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from textwrap import shorten
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from emotrace.cli.options import AsJson, EmbedderSpec
from emotrace.settings import Settings, load_settings

Json = dict[str, Any]

_COLOURS = {"confident": "green", "frustrated": "red", "insight": "cyan", "breakthrough": "bold cyan"}
_WEIGHTS_SHOWN = 4
_INDENT = 3


def demo(
    as_json: AsJson = False,
    embedder: EmbedderSpec = None,
    keep: Annotated[
        bool,
        typer.Option(
            "--keep", envvar="EMOTRACE_KEEP", help="Serve the web console afterwards, until Ctrl-C."
        ),
    ] = False,
) -> None:
    """Watch an agent get stuck and recover, and another escape through its guard. Nothing is left behind."""
    from emotrace.cli import demo_story
    from emotrace.client.clients import Client
    from emotrace.server.serving import running

    out = Console(markup=False, highlight=False, emoji=False, quiet=as_json)
    progress = Console(stderr=True, highlight=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="emotrace-demo-"))
        # Other settings could send the example's events to the user's own Redis, broker or webhook.
        settings = Settings(port=0, data=folder, embedder=load_settings(embedder=embedder).embedder)
        progress.print("Starting a private server; the first run downloads the embedding model.", style="dim")
        server = stack.enter_context(running(settings))
        client = stack.enter_context(Client(server.url))
        parts: dict[str, tuple[str, Callable[[Client], Json], Callable[[Console, Json], None]]] = {
            "first": ("An agent gets stuck, and finds its own way out", demo_story.first_agent, _show_run),
            "second": (
                "A second agent meets the same trap, and its guard hands it the way out",
                demo_story.second_agent,
                _show_run,
            ),
            "unadvised": (
                "The same agent, with the advice withheld",
                demo_story.unadvised_agent,
                _show_ending,
            ),
            "recall": ("Recall from the agent's notes", demo_story.recall, _show_recall),
            "feedback": ("Feedback moves the ranking's weights", demo_story.feedback, _show_feedback),
        }
        seen = {}
        for number, (name, (title, act, show)) in enumerate(parts.items(), 1):
            out.print(f"\n{number}. {title}", style="bold")
            seen[name] = act(client)
            show(out, seen[name])
        if as_json:
            print(json.dumps(seen), flush=True)
        if keep:
            with suppress(KeyboardInterrupt):
                progress.print(f"\nThe console is at {server.url}/ until you press Ctrl-C.")
                server.failure.result()
        else:
            out.print("\nTo explore this in the web console: emotrace demo --keep", style="dim")


def _say(out: Console, text: str | Text, style: str = "") -> None:
    out.print(Padding(text, (0, 0, 0, _INDENT), expand=False), style=style)


def _show_run(out: Console, run: Json) -> None:
    _say(out, f"“{run['goal']}”")
    evidence = iter(alert["evidence"] for alert in run["alerts"] if alert["kind"] == "stuck")
    was_stuck = False
    for step in run["steps"]:
        if step is run["steps"][-1] and run.get("advice"):
            _say(out, run["lookup"], "blue")
            for line in run["advice"].splitlines():
                if line:
                    _say(out, Text(f"│ {shorten(line, 4 * out.width, placeholder=' …')}"), "blue")
        _say(out, _step_line(step, out.width))
        if step["stuck"] and not was_stuck:
            _say(out, f"alert: stuck. {next(evidence)}", "bold red")
        was_stuck = step["stuck"]
    _show_ending(out, run)


def _step_line(step: Json, width: int) -> Text:
    """On a narrow terminal the query is cut short, so that its result stays in view."""
    state = Text(f"{step['state']:<13}{step['intensity']:.2f} ", _COLOURS.get(step["state"], "yellow"))
    query, result = (
        Text(step["input"]),
        Text(f" → {step['output'].removeprefix('Error: ')}", "dim" if step["ok"] else "dim red"),
    )
    result.truncate(width // 3, overflow="ellipsis")
    query.truncate(max(width - _INDENT - len(state) - len(result), 10), overflow="ellipsis")
    return Text.assemble(state, query, result)


def _show_ending(out: Console, run: Json) -> None:
    failed = sum(not step["ok"] for step in run["steps"])
    style = "green" if run["outcome"] == "success" else "red"
    _say(out, f"{run['outcome']} after {len(run['steps'])} queries, {failed} of which failed", style)


def _show_recall(out: Console, recall: Json) -> None:
    _say(out, f"“{recall['query']}”")
    for hit in recall["hits"]:
        _say(out, f"{hit['score']:.2f}  {hit['text']}")
    first, again = ("from the cache" if cached else "computed" for cached in recall["cached"])
    _say(out, f"first answer {first}; the repeat {again}", "dim")


def _show_feedback(out: Console, feedback: Json) -> None:
    before, after = feedback["before"], feedback["after"]
    _say(out, f"After {feedback['rounds']} rounds of naming the useful note, these moved most:")
    for name in sorted(before, key=lambda name: -abs(after[name] - before[name]))[:_WEIGHTS_SHOWN]:
        _say(out, f"{name:<18}{before[name]:7.3f} → {after[name]:.3f}")

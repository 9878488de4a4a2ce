"""`emotrace analyze`."""

import io
import sys
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from emotrace.cli.files import events_in, offer_transcripts
from emotrace.cli.lessons import print_lessons
from emotrace.cli.options import AsJson
from emotrace.cli.output import note, show
from emotrace.cli.troubles import trouble_lines
from emotrace.errors import EmotraceError


def analyze(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Files or folders; - is standard input. With none, coding agents' transcripts are offered.",
        ),
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(envvar="EMOTRACE_CALIBRATION", help="A file from `emotrace calibrate`.")
    ] = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TOOL=N", envvar="EMOTRACE_BUDGET", help="Allow a tool N fruitless calls in a row."
        ),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", envvar="EMOTRACE_HTML", help="Write a report to open in a browser."),
    ] = None,
    found: Annotated[
        bool, typer.Option("--found", help="Read the transcripts in the coding agents' usual folders.")
    ] = False,
    subject: Annotated[str | None, typer.Option(help="File all events under this subject.")] = None,
    lessons: Annotated[
        bool, typer.Option("--lessons", help="Print what the runs keep tripping on, and the way round.")
    ] = False,
    tokens: Annotated[int, typer.Option(min=1, help="The budget of --lessons.")] = 2_000,
    troubles: Annotated[
        bool, typer.Option("--troubles", help="Print only the most expensive troubles, and the cost.")
    ] = False,
    top: Annotated[int, typer.Option(min=1, help="How many troubles to print.")] = 10,
    prices: Annotated[
        Path | None,
        typer.Option(metavar="FILE", envvar="EMOTRACE_PRICES", help="JSON, as the tenant setting `prices`."),
    ] = None,
    as_json: AsJson = False,
    history: Annotated[
        bool, typer.Option(envvar="EMOTRACE_HISTORY", help="Let a subject's earlier runs set its limits.")
    ] = True,
) -> None:
    """Show the states, alerts and most expensive troubles of the sessions in files. Needs no server."""
    from emotrace.offline.analysis import analyse
    from emotrace.offline.printing import json_line, table_lines
    from emotrace.offline.report import EXCERPT, check_destination, reported
    from emotrace.offline.troubles import Findings, read_prices
    from emotrace.scoring.alerts.calibration import parse_calibration
    from emotrace.scoring.episode import Rules

    fitted = parse_calibration(_read(calibration), str(calibration)) if calibration else None
    rules = Rules(tool_budgets=dict(map(_budget, budget or ())), calibration=fitted, adaptive=history)
    if html and lessons:
        raise EmotraceError("--lessons prints text or JSON; leave out --html")
    if troubles and (html or lessons):
        raise EmotraceError(f"--troubles prints only those; leave out {'--html' if html else '--lessons'}")
    findings = Findings(read_prices(prices) if prices else {})
    if html:
        check_destination(html)
    offered = offer_transcripts(found, not (as_json or html)) if found or not files else []
    with events_in([*(files or ()), *offered], subject, incidental=not files) as events:
        if lessons:
            print_lessons(events, tokens, as_json)
            return
        analysed = findings.gather(analyse(events, rules, EXCERPT if html else 0))
        analysed = reported(analysed, html, findings) if html else analysed
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        if troubles:
            deque(analysed, 0)
            report = findings.report(top)
            show(report, as_json, *trouble_lines(report))
        elif as_json:
            sys.stdout.buffer.writelines(json_line(session, steps, findings) for session, steps in analysed)
        elif html:
            sessions = sum(1 for _ in analysed)
            note(f"Wrote {sessions:,} session{'s' * (sessions != 1)} to {html}")
        else:
            sys.stdout.writelines(f"{line}\n" for line in table_lines(analysed))
            if (report := findings.report(top))["troubles"] or report["spending"]["total"]["tokens"]:
                show(report, False, "", *trouble_lines(report))
        sys.stdout.flush()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise EmotraceError(
            f"{path}: {error.strerror}; make a calibration with `emotrace calibrate`"
        ) from None


def _budget(text: str) -> tuple[str, int]:
    tool, _, calls = text.rpartition("=")
    if not tool or not calls.isdecimal() or len(calls) > 9:
        raise EmotraceError(f"--budget is {text!r}; write a tool and a number of calls, as in job_status=50")
    return tool, int(calls)

"""`emotrace calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from emotrace.cli.files import Files, events_in
from emotrace.cli.options import AsJson
from emotrace.errors import EmotraceError


def calibrate(
    files: Files,
    output: Annotated[Path, typer.Option(envvar="EMOTRACE_OUTPUT", help="Where to write the calibration.")],
    false_alarms: Annotated[
        float,
        typer.Option(envvar="EMOTRACE_FALSE_ALARMS", help="The share of successful runs that may alert."),
    ] = 0.05,
    task_pattern: Annotated[
        str | None,
        typer.Option(
            envvar="EMOTRACE_TASK_PATTERN", help="A regular expression for the task in a session's name."
        ),
    ] = None,
    task_field: Annotated[
        str | None,
        typer.Option(envvar="EMOTRACE_TASK_FIELD", help="The field of metadata that names the task."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit the stuck alarm to a fleet's labelled runs. By default, a task is a first request."""
    import msgspec

    from emotrace.offline.comparison import calibrate_and_compare, report_lines
    from emotrace.offline.fleet import gather, task_rule
    from emotrace.scoring.alerts.calibration import write_calibration

    if not 1e-6 <= false_alarms < 1:
        raise EmotraceError(f"--false-alarms is {false_alarms:g}; give a share between 0 and 1, such as 0.05")
    if any(Path(file).resolve() == output.resolve() for file in files):
        raise EmotraceError(f"--output would overwrite the input {output}; give another path")
    task_of = task_rule(task_pattern, task_field)
    with events_in(files) as events:
        runs, warnings = gather(events, task_of)
        print(f"fitting to {len(runs):,} runs", file=sys.stderr)
        calibration, report = calibrate_and_compare(runs, false_alarms)
        report.warnings += warnings
        try:
            output.write_bytes(write_calibration(calibration))
        except OSError as error:
            raise EmotraceError(f"cannot write {output}: {error.strerror}; give another --output") from None
        for warning in report.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if as_json:
            print(msgspec.json.encode(report).decode())
        else:
            print(*report_lines(report), f"\nWrote {output}; pass it to --calibration.", sep="\n")

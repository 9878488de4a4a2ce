"""`emotrace briefing` and `emotrace lessons`, and the briefing that `analyze --lessons` prints."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from emotrace.cli.options import AsJson, Key, Url
from emotrace.cli.output import note, show

if TYPE_CHECKING:
    from emotrace.schemas.events import Event

_Subject = Annotated[str, Argument(help="Whose lessons.")]


def briefing(
    subject: _Subject,
    budget: Annotated[int, Option(min=1, help="The most tokens to print.")] = 600,
    goal: Annotated[str, Option(help="The task at hand; lessons that bear on it come first.")] = "",
    context: Annotated[str, Option(help="A domain or task type; lessons from there come first.")] = "",
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print what a subject's runs keep tripping on, and the way round. It can go into an AGENTS.md."""
    from emotrace import Client

    with Client(url, key) as client:
        _show_briefing(client.briefing(subject, budget=budget, goal=goal, context=context), as_json)


def lessons(
    subject: _Subject,
    status: Annotated[
        str | None, Option(help="Only those that are active, pinned, retired or unproven.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    compare: Annotated[
        bool, Option("--compare", help="Compare sessions that had advice with those that had none.")
    ] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List a subject's lessons, with how often each worked and helped."""
    from emotrace import Client

    with Client(url, key) as client:
        answer = (
            client.comparison(subject) if compare else client.lessons(subject, status=status, limit=limit)
        )
    if compare:
        show(answer, as_json, *_comparison_lines(answer))
    else:
        show(
            answer,
            as_json,
            *[line for each in answer["lessons"] for line in _lesson_lines(each)] or ["no lessons"],
        )


def print_lessons(events: Iterable["Event"], budget: int, as_json: bool) -> None:
    from emotrace.offline.lessons import LessonMiner
    from emotrace.recall.answers.briefing import briefing_fields
    from emotrace.schemas.events import Context

    learned = LessonMiner(events).catalogue.all_lessons()
    _show_briefing(briefing_fields(learned, budget, "", Context(), personal=True), as_json)


def _show_briefing(answer: dict[str, Any], as_json: bool) -> None:
    show(answer, as_json, *answer["text"].splitlines())
    if not answer["text"] and not as_json:
        note("no lessons: no run got past an error by a repair that others can use, or none fits the budget")


def _lesson_lines(lesson: dict[str, Any]) -> list[str]:
    counts = (
        "met by {runs}, worked {worked} of {tried}, offered {offered}, followed {followed}, helped {helped}"
    )
    return [
        f"{lesson['id']}  {lesson['status']}  {counts.format_map(lesson)}",
        *(f"    {name}: {lesson[name]}" for name in ("error", "repair", "example") if lesson[name]),
    ]


def _comparison_lines(report: dict[str, Any]) -> list[str]:
    sessions = report["sessions"]
    if not sessions["withheld"]:
        return [
            "no closed session was withheld from; set withhold_share with PUT /v1/settings, and let some run"
        ]
    rows = [("a session", "advised", "withheld", "difference", "95% interval")]
    rows.append(("sessions", f"{sessions['advised']:,}", f"{sessions['withheld']:,}", "", ""))
    for name, measure in report["measures"].items():
        ours, theirs, difference = (_number(measure[each]) for each in ("advised", "withheld", "difference"))
        rows.append((name, ours, theirs, difference, " to ".join(map(_number, measure["interval"] or ()))))
    return ["{:<14}{:>12}{:>12}{:>12}  {}".format(*row).rstrip() for row in rows]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

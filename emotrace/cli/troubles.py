"""`emotrace troubles` and `emotrace cost`, and the same lines for `analyze`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from emotrace.cli.options import AsJson, Key, Url
from emotrace.cli.output import show

_Json = dict[str, Any]
_Subject = Annotated[str | None, Argument(help="By default, all of the tenant's.")]
_Since = Annotated[str | None, Option(help="A time, or an age such as 24h or 7d.")]
_Until = Annotated[str | None, Option(help="As --since. By default, now.")]
_WIDTH = 150
_BARS = " ▁▂▃▄▅▆▇█"
_KINDS = {"failure": "", "loop": "", "test": "[the task's own test] "}


def troubles(
    subject: _Subject = None,
    since: _Since = None,
    until: _Until = None,
    sort: Annotated[
        str, Option(help="cost, tokens, steps, count, sessions, last_seen or first_seen.")
    ] = "cost",
    kind: Annotated[str | None, Option(help="Only each failure, loop or test.")] = None,
    only: Annotated[str | None, Option(help="Only those that are new, rising or active.")] = None,
    search: Annotated[str | None, Option(help="Text that the error, call or tool must hold.")] = None,
    signature: Annotated[str | None, Option(help="Show this one trouble, with its sessions.")] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 10,
    offset: Annotated[int, Option(min=0, help="How many to skip.")] = 0,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the failures and loops that cost most across sessions, each with its repair."""
    from emotrace import Client

    scope: _Json = {"subject": subject, "since": since, "until": until, "limit": limit, "offset": offset}
    with Client(url, key) as client:
        if signature:
            answer = client.trouble(signature, **scope)
            show(answer, as_json, *_detail_lines(answer))
        else:
            answer = client.troubles(sort=sort, kind=kind, only=only, q=search, **scope)
            show(answer, as_json, *trouble_lines(answer, offset))


def cost(
    subject: _Subject = None,
    session: Annotated[str | None, Option(help="One session of the subject.")] = None,
    since: _Since = None,
    until: _Until = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show the steps, tokens and money that sessions spent, and the share that they wasted."""
    from emotrace import Client

    with Client(url, key) as client:
        answer = client.cost(subject, session=session, since=since, until=until)
    lines = [*_spending_lines(answer, answer["complete"])]
    sections = {
        "Models": [(f"{e['model'] or '(not named)'}, price {e['price']}", e) for e in answer["models"]],
        "Subjects": [(e["subject"], e) for e in answer["subjects"] if not subject],
        "Most wasteful sessions": [
            (f"{e['subject']}/{e['session']}", e) for e in answer["costliest"] if not session
        ],
    }
    for title, rows in sections.items():
        lines += ["", title] if rows else []
        lines += [f"  {name}: {_amount(e['total'])}; wasted {_amount(e['wasted'])}" for name, e in rows]
    show(answer, as_json, *lines)


def trouble_lines(page: _Json, offset: int = 0) -> Iterator[str]:
    yield from _spending_lines(page["spending"], page["complete"])
    listed = page["troubles"]
    if not listed:
        yield "No troubles."
        return
    yield ""
    order = page["sorted_by"]
    if order in ("cost", "tokens", "steps") and not offset:
        yield f"The most expensive troubles, {len(listed)} of {page['total']:,}, by wasted {order}:"
    else:
        yield f"Troubles {offset + 1} to {offset + len(listed)} of {page['total']:,}, by {order}:"
    # On a fleet's first day, the mark would say nothing.
    marks = ("rising",) if all(each["new"] for each in listed) else ("new", "rising")
    for number, trouble in enumerate(listed, offset + 1):
        title, *rest = _described(trouble, marks)
        yield ""
        yield f"{number:>2}. {title}"
        yield from (f"    {line}" for line in rest)


def _described(trouble: _Json, marks: tuple[str, ...]) -> list[str]:
    marked = "".join(f"[{mark}] " for mark in marks if trouble[mark])
    met = f"{_some(trouble['count'], 'time')} in {_some(trouble['sessions'], 'session')}"
    met += f", {trouble['active']:,} now" if trouble["active"] else ""
    lines = [
        marked + _KINDS[trouble["kind"]] + _short(trouble["error"].strip("= ") or trouble["error"]),
        f"{met}; wasted {_amount(trouble['wasted'])}",
    ]
    if trouble["call"]:
        lines.append(f"in {trouble['tool']}: {_short(trouble['call'])}")
    if lesson := trouble["lesson"]:
        record = f" (worked {lesson['worked']:,} of {lesson['tried']:,})" if lesson["tried"] else ""
        lines.append(f"repair: {_short(lesson['repair'])}{record}")
    else:
        lines.append(trouble["repair"])
    seen = ""
    if trouble["last_seen"]:
        most = max(trouble["trend"]) or 1
        bars = "".join(_BARS[-(-count * (len(_BARS) - 1) // most)] for count in trouble["trend"])
        seen = f"  {_minute(trouble['first_seen'])} to {_minute(trouble['last_seen'])} UTC  |{bars}|"
    return [*lines, trouble["signature"] + seen]


def _detail_lines(trouble: _Json) -> Iterator[str]:
    yield from _described(trouble, ("new", "rising"))
    yield from (f"example: {lesson['example']}" for lesson in trouble["lessons"][:1] if lesson["example"])
    yield from (f"or: {lesson['repair']}" for lesson in trouble["lessons"][1:])
    yield ""
    for each in trouble["occurrences"]:
        state = "in it now" if each["active"] else "repaired" if each["repaired"] else "not repaired"
        where = f"{_minute(each['last_seen'])}  {each['subject']}/{each['session']}"
        yield f"{where}  {_some(each['count'], 'time')}, {state}; wasted {_amount(each['wasted'])}"


def _spending_lines(totals: _Json, complete: bool) -> Iterator[str]:
    total, sessions = totals["total"], _some(totals["sessions"], "session")
    yield f"{sessions if complete else 'The latest ' + sessions} spent {_amount(total)}."
    if total["steps"]:
        shares = (
            f"{share:.0%} of {name}" for name, share in totals["wasted_share"].items() if share is not None
        )
        yield f"Failed or got nowhere: {_amount(totals['wasted'])} ({', '.join(shares)})."
    if total["unpriced_tokens"]:
        yield f"No price is known for {_some(total['unpriced_tokens'], 'token')}; `prices` can give one."


def _amount(amount: _Json) -> str:
    parts = [_some(amount["steps"], "step")] + [_some(amount["tokens"], "token")] * bool(amount["tokens"])
    if (dollars := amount["cost"]) is not None:
        parts.append(
            "at least " * bool(amount["unpriced_tokens"]) + f"${dollars:,.{4 if 0 < dollars < 0.1 else 2}f}"
        )
    return ", ".join(parts)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"


def _minute(time: str | None) -> str:
    return (time or "?")[:16].replace("T", " ")

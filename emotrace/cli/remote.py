"""Commands that work on a running server."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Exit, Option

from emotrace.cli.files import Files, with_progress
from emotrace.cli.options import AsJson, Key, Url
from emotrace.cli.output import note, show
from emotrace.errors import EmotraceError

if TYPE_CHECKING:
    from emotrace import Client

_BATCH = 2_000
_Subject = Annotated[str, Argument(help="Whose memory.")]


def ingest(
    files: Files,
    url: Url = None,
    key: Key = None,
    subject: Annotated[str | None, Option(help="File all events under this subject.")] = None,
    wait: Annotated[bool, Option(help="End only once the events can be recalled.")] = True,
    as_json: AsJson = False,
) -> None:
    """Send files of events or traces to a server. A file sent twice adds nothing."""
    from emotrace.formats import Problem, read_events

    accepted, rejected = 0, []

    def report(problem: Problem) -> None:
        note(str(problem))
        if problem.fatal:
            rejected.append(problem)

    events = with_progress(read_events(files, subject=subject, report=report))
    with _client(url, key) as client:
        client.ready()
        while batch := list(islice(events, _BATCH)):
            answer = client.send(batch)
            accepted += answer["accepted"]
            for reject in answer["rejected"]:
                event = batch[reject["index"]]
                report(Problem(f"event {event.id} of session {event.session}", reject["reason"]))
        visible = wait and _await_stages(client)
        words = f"accepted {accepted:,} events, rejected {len(rejected):,}"
        words += "; not all can be recalled yet: check the workers" if wait and not visible else ""
        show({"accepted": accepted, "rejected": rejected, "visible": visible}, as_json, words)
    if rejected:
        raise Exit(1)


def recall(
    subject: _Subject,
    query: Annotated[str | None, Argument(help="May be left out with --session or a filter.")] = None,
    k: Annotated[int, Option("-k", "--k", help="How many hits.")] = 10,
    strategy: Annotated[str, Option(help="auto, semantic, fused, vivid or mood.")] = "auto",
    kind: Annotated[
        list[str] | None, Option(help="message, note, fact, fix or episode; may be repeated.")
    ] = None,
    session: Annotated[
        str | None, Option(help="A live session whose state and trouble join the query.")
    ] = None,
    state: Annotated[str | None, Option(help="Only what happened in this state.")] = None,
    outcome: Annotated[str | None, Option(help="Only from sessions that ended so.")] = None,
    since: Annotated[str | None, Option(metavar="TIME")] = None,
    until: Annotated[str | None, Option(metavar="TIME")] = None,
    before_breakthrough: Annotated[
        bool, Option("--before-breakthrough", help="Only what led up to one.")
    ] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Recall a subject's memories."""
    where = {"state": state, "outcome": outcome, "since": since, "until": until}
    with _client(url, key) as client:
        answer = client.recall(
            subject,
            query,
            k=k,
            strategy=strategy,
            kind=kind or None,
            session=session,
            where=where | {"before_breakthrough": before_breakthrough},
        )
    lines = [line for hit in answer["hits"] for line in _hit_lines(hit)]
    show(answer, as_json, *lines or ["no memory matches"])


def forget(
    subject: _Subject,
    session: Annotated[str | None, Option(help="Erase only this session.")] = None,
    memory: Annotated[str | None, Option(metavar="ID", help="Erase only this memory.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Erase a subject, or one session or memory of it."""
    with _client(url, key) as client:
        answer = client.forget(subject, session=session, memory=memory)
        if not answer["accepted"]:
            raise EmotraceError(f"{subject} has no memory {memory}; `emotrace recall` shows the ids")
        visible = _await_stages(client)
    show(
        answer | {"visible": visible},
        as_json,
        "erased" if visible else "it will be erased once the workers catch up",
    )


def export(
    file: Annotated[
        str, Argument(help="Where to write, gzipped if it ends in .gz; - is standard output.")
    ] = "-",
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Write all that is stored for the tenant, weights included, as JSON Lines."""
    with _client(url, key) as client:
        if file == "-":
            client.export(sys.stdout.buffer)
            return
        # Written beside its place first, so that a failure does not cost the last export.
        partial = Path(f"{file}.partial")
        try:
            with _opened(partial, "wb") as target:
                partial.chmod(0o600)
                zipped = file.lower().endswith(".gz")
                with gzip.GzipFile("", "wb", 6, target) if zipped else nullcontext(target) as sink:
                    client.export(cast(IO[bytes], sink))
                size = target.tell()
            partial.replace(file)
        except OSError as error:
            raise EmotraceError(f"cannot write {file}: {error.strerror}") from None
        finally:
            partial.unlink(missing_ok=True)
    show({"bytes": size}, as_json, f"wrote {size:,} bytes to {file}")


def import_(
    file: Annotated[str, Argument(help="An export, gzipped or not; - is standard input.")],
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Add an export to the tenant."""
    with _client(url, key) as client, _opened(Path("/dev/stdin" if file == "-" else file), "rb") as source:
        answer = client.import_(source)
    show(answer, as_json, f"imported {answer['accepted']:,} rows")


def _client(url: str | None, key: str | None) -> "Client":
    from emotrace import Client

    return Client(url, key)


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[IO[bytes]]:
    try:
        file = path.open(mode)
    except OSError as error:
        raise EmotraceError(f"cannot open {path}: {error.strerror}") from None
    with file:
        yield file


def _await_stages(client: "Client") -> bool:
    """Wait for as long as the backlog shrinks, and show it."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with ThreadPoolExecutor(1) as pool:
        while True:
            before = client.ready()["backlog"]
            waiting = pool.submit(client.send, [], wait=True)
            while not wait([waiting], timeout=5).done:
                note(f"{client.ready()['backlog']:,} events are waiting for the stages")
            if waiting.result()["visible"]:
                return True
            if client.ready()["backlog"] >= before:
                return False


def _hit_lines(hit: dict[str, Any]) -> list[str]:
    about = [f"{hit['score']:.3f}", hit["kind"], hit["state"], hit["session"], hit["time"][:19], hit["id"]]
    text = hit["text"] if len(hit["text"]) <= 600 else hit["text"][:600] + "…"
    return ["  ".join(filter(None, about)), *(f"    {line}" for line in text.splitlines())]

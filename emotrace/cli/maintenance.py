"""An operator's commands, which work on the store and the log themselves."""

from contextlib import closing
from typing import Annotated

from typer import Argument, Exit, Option

from emotrace.cli.options import AsJson, Data, EmbedderSpec, Kafka, RedisUrl
from emotrace.cli.output import note, show
from emotrace.errors import EmotraceError
from emotrace.logs import start_logging
from emotrace.settings import load_settings


def doctor(
    data: Data = None,
    redis: RedisUrl = None,
    kafka: Kafka = None,
    embedder: EmbedderSpec = None,
    skip_gaps: Annotated[
        bool,
        Option(
            "--skip-gaps", help="Accept the loss of records that the log no longer holds. Stop workers first."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the broker, the topics, Redis's settings, the model and the store's format."""
    from emotrace.admin.doctor import examine

    start_logging()
    findings = list(examine(load_settings(data=data, redis=redis, kafka=kafka, embedder=embedder), skip_gaps))
    healthy = all(finding.status != "failed" for finding in findings)
    lines = (f"{finding.status:8}{finding.check:13}{finding.detail}" for finding in findings)
    show({"healthy": healthy, "checks": findings}, as_json, *lines)
    if not healthy:
        raise Exit(1)


def dead_letters(
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Only these.")] = None,
    replay: Annotated[bool, Option("--replay", help="Send them through their stage again.")] = False,
    discard: Annotated[bool, Option("--discard", help="Delete them.")] = False,
    data: Data = None,
    redis: RedisUrl = None,
    kafka: Kafka = None,
    as_json: AsJson = False,
) -> None:
    """List what the stages could not process, oldest first; with --json, a line each."""
    from emotrace.schemas.checking import BadEvent
    from emotrace.store.backend.folder import visit
    from emotrace.store.queues import dead_letters
    from emotrace.workers.runtime import dead_letters as letters
    from emotrace.workers.runtime.transports import open_log

    start_logging()
    settings = load_settings(data=data, redis=redis, kafka=kafka)
    if replay and discard:
        raise EmotraceError("give --replay or --discard, not both")
    with visit(settings) as store:
        chosen = [letter for letter in dead_letters.dead_letters(store) if not ids or letter.id in ids]
        if unknown := set(ids or ()) - {letter.id for letter in chosen}:
            raise EmotraceError(f"there is no dead letter {min(unknown)}; `emotrace dead-letters` lists them")
        if replay:
            with closing(open_log(settings, store)) as log:
                done = 0
                for letter in chosen:
                    try:
                        letters.replay(store, log, letter)
                        done += 1
                    except BadEvent as error:
                        note(f"{letter.id} would only be refused again, so it stays: {error}")
            show({"replayed": done, "kept": len(chosen) - done}, as_json, f"replayed {done} of {len(chosen)}")
        elif discard:
            letters.discard(store, chosen)
            show({"discarded": len(chosen)}, as_json, f"discarded {len(chosen)}")
        else:
            for letter in chosen:
                show(letter, as_json, f"{letter.id}  {letter.time[:19]}  {letter.reason}")
            if not chosen:
                note("there are no dead letters")


def copy_store(
    to: Annotated[str, Option(metavar="URL", help="An empty Redis, or any node of an empty cluster.")],
    data: Data = None,
    redis: RedisUrl = None,
    as_json: AsJson = False,
) -> None:
    """Copy the whole store, with its keys and its place in the log. Stop servers and workers first."""
    from redis import RedisError

    from emotrace.store.backend import moving
    from emotrace.store.backend.connection import address, connect
    from emotrace.store.backend.folder import visit

    with visit(load_settings(data=data, redis=redis), alone=True) as source, connect(to) as target:
        try:
            count = moving.copy_store(source, target)
        except RedisError as error:
            raise EmotraceError(f"the copy failed, and the store is as it was: {error}"[:500]) from None
    show({"keys": count}, as_json, f"copied {count:,} keys; start emotrace with --redis at {address(to)}")


def reindex(
    data: Data = None, redis: RedisUrl = None, embedder: EmbedderSpec = None, as_json: AsJson = False
) -> None:
    """Embed every memory afresh: to change the embedder, or to undo drift. Stop servers and workers first."""
    from rich.console import Console
    from rich.progress import Progress

    from emotrace.admin.reindexing import reindex_store
    from emotrace.models.loading import load_embedder
    from emotrace.store.backend.folder import visit

    settings, count = load_settings(data=data, redis=redis, embedder=embedder), 0
    with visit(settings, alone=True) as store:
        model = load_embedder(settings.embedder, settings.embedder_threads)
        with Progress(console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task("Embedding")
            for count, total in reindex_store(store, model):
                progress.update(task, completed=count, total=total)
    show(
        {"memories": count, "embedder": model.name}, as_json, f"embedded {count:,} memories with {model.name}"
    )

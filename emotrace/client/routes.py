"""One method for each HTTP route. `Answer` is a dict for `Client`, and an awaitable one for `AsyncClient`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import IO, Any, Generic, TypeVar
from urllib.parse import quote

from emotrace.client.encoding import encode, encode_event
from emotrace.client.plans import WAIT_TIMEOUT, Json, Plan, Request, ask, deliver
from emotrace.errors import EmotraceError
from emotrace.schemas.checking import well_formed
from emotrace.schemas.events import Event

Answer = TypeVar("Answer")
# A goal travels in the address.
_GOAL_CHARS = 2_000


class Routes(ABC, Generic[Answer]):
    @abstractmethod
    def _run(self, plan: Plan[Json]) -> Answer: ...

    def send(
        self,
        events: Iterable[Mapping[str, Any] | Event] | Mapping[str, Any],
        *,
        wait: bool = False,
        patience: float = 300.0,
    ) -> Answer:
        """Post events now. Answers `accepted`, `rejected` and, with `wait`, whether they are `visible`.

        While the server is busy, each request is retried for `patience` seconds.
        """
        listed = [events] if isinstance(events, Mapping) else events
        return self._run(deliver([encode_event(event) for event in listed], wait, patience))

    def step(
        self, event: Mapping[str, Any] | None = None, /, *, budget: int | None = None, **fields: Any
    ) -> Answer:
        """Record a finished call, and answer the `state`, `alert` and `advice` that follow from it."""
        body = encode_event({"time": time.time(), **(event or {}), **fields})
        return self._run(ask(Request("POST", "/v1/step", {"budget": budget}, body)))

    def traces(self, export: Mapping[str, Any], *, wait: bool = False) -> Answer:
        """Post an OTLP trace export in its JSON form."""
        return self._call("POST", "/v1/traces", body=export, wait=wait)

    def now(self, subject: str, session: str) -> Answer:
        """A session's present `state`, `intensity`, `stuck` and `advice`."""
        return self._call("GET", "/v1/now", {"subject": subject, "session": session})

    def briefing(self, subject: str, **options: Any) -> Answer:
        """`text` for a prompt, and its `lessons`. Options: `budget`, `goal`, `context`, `session`."""
        if isinstance(context := options.get("context"), Mapping):
            options["context"] = encode(context).decode()
        options["goal"] = (options.get("goal") or "")[:_GOAL_CHARS]
        return self._call("GET", "/v1/briefing", {"subject": subject, **options})

    def lessons(self, subject: str, **filters: Any) -> Answer:
        """A subject's `lessons`, best first. Takes `status` and `limit`."""
        return self._call("GET", "/v1/lessons", {"subject": subject, **filters})

    def write_lesson(self, subject: str, error: str, repair: str, **more: Any) -> Answer:
        """Offer `repair` wherever a failing call's output holds `error`. Takes `example` and `pinned`."""
        body = {"subject": subject, "error": error, "repair": repair, **more}
        return self._call("POST", "/v1/lessons", body=body)

    def edit_lesson(self, subject: str, lesson: str, **changes: Any) -> Answer:
        """Change its `repair` or `example`, or set its `status` to pinned, retired or active."""
        body = {"subject": subject, **changes}
        return self._call("PATCH", f"/v1/lessons/{quote(lesson, safe='')}", body=body)

    def delete_lesson(self, subject: str, lesson: str) -> Answer:
        """Erase a written lesson, or the edits of a mined one."""
        return self._call("DELETE", f"/v1/lessons/{quote(lesson, safe='')}", {"subject": subject})

    def shown(self, subject: str, session: str, what: str = "advice", lessons: Iterable[str] = ()) -> Answer:
        """Say that the session's advice, or a briefing with these lessons, was put before the model."""
        body = {"subject": subject, "session": session, "what": what, "lessons": list(lessons)}
        return self._call("POST", "/v1/shown", body=body)

    def comparison(self, subject: str) -> Answer:
        """Sessions that had advice beside those from which it was withheld, with 95% intervals."""
        return self._call("GET", "/v1/lessons/comparison", {"subject": subject})

    def episode(self, subject: str, session: str) -> Answer:
        """A session's record: its states, alerts, trajectory, outcome and advice."""
        return self._call("GET", "/v1/episode", {"subject": subject, "session": session})

    def episodes(self, subject: str, **filters: Any) -> Answer:
        """A page of `episodes`, by `state` or `like` a session. Pass its `next` as `cursor` for more."""
        return self._call("GET", "/v1/episodes", {"subject": subject, **filters})

    def fleet(self, **filters: Any) -> Answer:
        """The tenant's `sessions`, stuck ones first, and their `counts` by state."""
        return self._call("GET", "/v1/fleet", filters)

    def troubles(self, subject: str | None = None, **filters: Any) -> Answer:
        """Failures and loops across sessions, costliest first. Takes `since`, `until`, `sort` and `only`."""
        return self._call("GET", "/v1/troubles", {"subject": subject, **filters})

    def trouble(self, signature: str, **filters: Any) -> Answer:
        """One trouble, with its `lessons` and a page of its sessions as `occurrences`."""
        return self._call("GET", f"/v1/troubles/{quote(signature, safe='')}", filters)

    def cost(self, subject: str | None = None, **filters: Any) -> Answer:
        """`total` and `wasted` steps, tokens and money. Takes `session`, `since` and `until`."""
        return self._call("GET", "/v1/cost", {"subject": subject, **filters})

    def subjects(self, limit: int | None = None) -> Answer:
        """The `subjects` that were heard from last, and their `total`."""
        return self._call("GET", "/v1/subjects", {"limit": limit})

    def recall(self, subject: str, query: str | None = None, **options: Any) -> Answer:
        """The best `hits`. Options: `k`, `strategy`, `kind`, `session`, `context`, `affect`, `where`,
        `min_relevance` and `rerank`.
        """
        return self._run(recall_plan(subject, query, options))

    def feedback(self, recall_id: str, useful: Iterable[str], *, wait: bool = False) -> Answer:
        """Say which memories were useful to a recall; none is an answer too."""
        ids = [useful] if isinstance(useful, str) else list(useful)
        return self._call("POST", "/v1/feedback", body={"recall_id": recall_id, "useful": ids}, wait=wait)

    def memories(self, subject: str, **filters: Any) -> Answer:
        """A page of `memories`, oldest first. Takes `limit`, `cursor`, `kind` and the filters of `where`."""
        filters |= filters.pop("where", None) or {}
        for side in ("at_least", "at_most"):
            if isinstance(bounds := filters.get(side), Mapping):
                filters[side] = [f"{measure}:{bound}" for measure, bound in bounds.items()]
        if isinstance(filters.get("metadata"), Mapping):
            filters["metadata"] = encode(filters["metadata"]).decode()
        return self._call("GET", "/v1/memories", {"subject": subject, **filters})

    def interpret(self, subject: str, text: str, *, session: str | None = None) -> Answer:
        """Read the affect behind `text` in the light of the subject's history."""
        body = _given({"subject": subject, "text": text, "session": session})
        return self._call("POST", "/v1/interpret", body=body)

    def subject(self, subject: str) -> Answer:
        """A subject's affective state."""
        return self._call("GET", "/v1/subject", {"subject": subject})

    def consolidation(self, subject: str, budget: int | None = None) -> Answer:
        """A dry run of merging and pruning a subject to `budget`, or to the tenant's `memory_budget`."""
        return self._call("GET", "/v1/consolidation", {"subject": subject, "budget": budget})

    def context(self, subject: str, query: str | None = None, **options: Any) -> Answer:
        """`text` for a prompt, within `budget` tokens. It takes the options of `recall` too."""
        return self._run(recall_plan(subject, query, options, "/v1/context"))

    def blocks(self, subject: str, *, session: str | None = None) -> Answer:
        """The `system`, `persona` and `user` blocks, and the scratch `pad`."""
        return self._call("GET", "/v1/blocks", {"subject": subject, "session": session})

    def set_block(
        self, subject: str, name: str, text: str, *, session: str | None = None, append: bool = False
    ) -> Answer:
        """Replace a block or the pad, or add a line to it."""
        body = {"subject": subject, "name": name, "text": text, "session": session, "append": append}
        return self._call("PUT", "/v1/blocks", body=body, wait=True)

    def revise(
        self, subject: str, operation: str, memories: Iterable[str], text: str = "", **validity: Any
    ) -> Answer:
        """Edit memories. Takes `valid_from` and `valid_until` too. Answers the `revision`, to undo it by."""
        ids = [memories] if isinstance(memories, str) else list(memories)
        body = {"subject": subject, "operation": operation, "memories": ids, "text": text, **validity}
        return self._call("POST", "/v1/revisions", body=body, wait=True)

    def revisions(self, subject: str) -> Answer:
        """The `revisions` that can be restored, the language model's among them."""
        return self._call("GET", "/v1/revisions", {"subject": subject})

    def restore(self, subject: str, revision: str) -> Answer:
        """Put back the memories that a revision changed."""
        return self._call("POST", "/v1/restore", body={"subject": subject, "revision": revision}, wait=True)

    def reflect(self, subject: str) -> Answer:
        """Have the LLM tier look for patterns in the latest memories, in the background."""
        return self._call("POST", "/v1/reflect", body={"subject": subject})

    def forget(
        self, subject: str, *, session: str | None = None, memory: str | None = None, wait: bool = False
    ) -> Answer:
        """Erase a subject, or only one session or memory of it."""
        if "" in (subject, session, memory):
            raise EmotraceError(
                "forget was given an empty name; name the subject, session or memory to erase"
            )
        # Dots are escaped too, or the subjects "." and ".." would be read as steps in the path.
        name = quote(well_formed(str(subject)), safe="").replace(".", "%2E")
        return self._call("DELETE", f"/v1/subjects/{name}", {"session": session, "memory": memory}, wait=wait)

    def weights(self) -> Answer:
        """The tenant's ranking weights for each context."""
        return self._call("GET", "/v1/weights")

    def reset_weights(self) -> Answer:
        """Forget what was learned from feedback."""
        return self._call("DELETE", "/v1/weights", wait=True)

    def settings(self) -> Answer:
        """The tenant's settings."""
        return self._call("GET", "/v1/settings")

    def update_settings(self, **changes: Any) -> Answer:
        """Change the settings that are named, and leave the rest."""
        return self._call("PUT", "/v1/settings", body=changes)

    def export(self, file: IO[bytes]) -> Answer:
        """Stream the whole tenant into a binary file. Answers the count of `bytes`."""
        return self._run(ask(Request("GET", "/v1/export", sink=file.write, timeout=WAIT_TIMEOUT)))

    def import_(self, file: IO[bytes]) -> Answer:
        """Stream an export from a binary file into the tenant."""
        return self._run(ask(Request("POST", "/v1/import", body=file, timeout=WAIT_TIMEOUT)))

    def ready(self) -> Answer:
        """Raises unless the server can accept events."""
        return self._call("GET", "/readyz")

    def _call(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        *,
        body: object = None,
        wait: bool = False,
    ) -> Answer:
        params = {**(params or {}), "wait": wait or None}
        content = None if body is None else encode(body)
        return self._run(ask(Request(method, path, params, content, timeout=WAIT_TIMEOUT if wait else None)))


def recall_plan(
    subject: str, query: str | None, options: Mapping[str, Any], path: str = "/v1/recall"
) -> Plan[Json]:
    body = _given({"subject": subject, "query": query, **options})
    return ask(Request("POST", path, body=encode(body)))


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}

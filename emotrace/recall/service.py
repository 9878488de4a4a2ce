"""Answering a recall from the cache or the index, and turning feedback on it into a record."""

import hashlib
import threading
from collections.abc import Sequence
from typing import Any

import msgspec
import orjson
from msgspec import Struct
from msgspec.structs import replace
from redis import Redis

from emotrace import metrics
from emotrace.errors import EmotraceError
from emotrace.models.embedder import Embedder
from emotrace.models.llm import LanguageModel
from emotrace.models.loading import load_cross_encoder
from emotrace.recall.answers.views import hit_fields
from emotrace.recall.fixes import lessons_for, rank_fixes
from emotrace.recall.index.cache import Indexes
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.ranker import Hit, Ranking, completed, rank
from emotrace.recall.reranking import Reranker
from emotrace.recall.splitting import interleave, split_query
from emotrace.schemas import limits
from emotrace.schemas.events import Context
from emotrace.schemas.requests import FeedbackRequest, NarrowedRecall, RecallRequest
from emotrace.schemas.stored.items import Feedback
from emotrace.schemas.stored.learning import Notes, Showing, Shown
from emotrace.schemas.stored.memories import DEFAULT_KINDS
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring import episode
from emotrace.scoring.affect.emotions import nearest_emotion
from emotrace.scoring.learning.weights import context_key, level_in_use, weights_for
from emotrace.scoring.states.trajectory import trajectory_of_affect
from emotrace.scoring.vectors import Floats, quantize
from emotrace.store import keys
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.recalls import RecallBounds, find_recall, keep_recall, read_cached, read_encoded_session
from emotrace.store.sessions import decode_session
from emotrace.store.weights import count_weights, decode_weights, has_weights

_decode_notes = msgspec.msgpack.Decoder(Notes).decode


class UnknownRecall(EmotraceError):
    pass


class _Situation(Struct):
    """All that an answer depends on, and what the cache has for it."""

    where: SubjectKeys
    query: Query
    emotion: str
    weights: tuple[bytes | None, bytes | None]
    version: bytes
    field: str
    stamp: bytes
    answer: bytes | None
    notes: bytes | None


class Recalls:
    def __init__(
        self,
        redis: Redis,
        embedder: Embedder,
        indexes: Indexes,
        bounds: RecallBounds,
        model: LanguageModel | None,
    ) -> None:
        self._redis, self._embedder, self._indexes, self._life = redis, embedder, indexes, bounds.seconds
        self._bounds = bounds
        self._model = model
        self._cross_encoder: Reranker | None = None
        self._loading = threading.Lock()

    def recall(self, tenant: str, settings: TenantSettings, request: RecallRequest) -> bytes:
        """The answer, as JSON."""
        found, cached = self._look(tenant, settings, request), None
        notes = _decode_notes(found.notes) if found.notes else None
        if found.answer and notes and notes.stamp == found.stamp:
            answer, showing = found.answer, notes.showing
        else:
            model = self._model if request.split and request.query and settings.llm else None
            parts = split_query(model, request.query) if model else []
            answer, showing = self._answer(found, settings, parts)
            # No version matches an empty one, so a split that failed is not cached, and is tried again.
            cached = (
                b"" if model and not parts else found.version,
                found.field,
                answer,
                msgspec.msgpack.encode(Notes(found.stamp, showing)),
            )
        metrics.RECALLS.labels("miss" if cached else "hit").inc()
        asked = request.model_dump_json(exclude_defaults=True).encode()
        id = keep_recall(
            self._redis, found.where, request.session or "", asked, showing, self._bounds, cached
        )
        return b'{"recall_id":"%b","cached":%b,%b' % (
            id.encode(),
            b"false" if cached else b"true",
            answer[1:],
        )

    def feedback(self, tenant: str, settings: TenantSettings, given: FeedbackRequest) -> Feedback:
        """The record for `learn`, with the scores as they were shown."""
        if not (recall := find_recall(self._redis, tenant, given.recall_id, self._life)):
            raise UnknownRecall(
                f"that recall_id is unknown, was erased, or is over {self._life:,} s old; recall again"
            )
        request, showing, useful = (
            NarrowedRecall.model_validate_json(recall[0]),
            recall[1],
            sorted(set(given.useful)),
        )
        self._check_room(tenant, context_key(showing.context, showing.emotion))
        shown = msgspec.msgpack.decode(showing.shown, type=Shown)
        if shown.ids and useful:
            found = self._look(tenant, settings, request)
            with self._indexes.open(found.where, found.version) as index:
                if any(index.get(id) for id in set(useful) - set(shown.ids)):
                    found.query = replace(found.query, include=(*useful, *shown.ids))
                    shown = self._rank(index, found, settings, self._embedder).shown
                shown = completed(index, found.query, self._embedder, shown)
        return Feedback(
            tenant,
            request.subject,
            keys.digest(given.recall_id, *useful),
            showing.context,
            showing.emotion,
            msgspec.msgpack.encode(shown),
            useful,
            vector=showing.vector,
            affect=showing.affect,
            recall=keys.digest(given.recall_id),
        )

    def _reranker(self) -> Reranker:
        with self._loading:
            self._cross_encoder = self._cross_encoder or load_cross_encoder()
            return self._cross_encoder

    def _check_room(self, tenant: str, context: str) -> None:
        if count_weights(self._redis, tenant) > limits.CONTEXTS_PER_TENANT and not has_weights(
            self._redis, tenant, context
        ):
            raise EmotraceError(
                f"this tenant has weights for {limits.CONTEXTS_PER_TENANT:,} contexts, which is the limit; "
                "use fewer values of task_type, domain and complexity, or reset with DELETE /v1/weights"
            )

    def _look(self, tenant: str, settings: TenantSettings, request: RecallRequest) -> _Situation:
        where = subject_keys(tenant, request.subject)
        stored = read_encoded_session(self._redis, where, request.session) if request.session else None
        if not settings.emotional:
            request = request.model_copy(update={"affect": None})
        query = session_query(request, session := decode_session(stored) if stored else None)
        if session and query.kinds == ("fix",):
            query.lessons = lessons_for(self._redis, where, session)
        emotion = query.state or (nearest_emotion(query.affect) if query.affect else "")
        options = request.model_dump(mode="json", exclude_defaults=True, exclude={"subject", "query"})
        spelt = orjson.dumps(options, option=orjson.OPT_SORT_KEYS) if options else b""
        field = hashlib.sha256(request.query.encode() + (spelt and b"\n" + spelt)).hexdigest()
        context = context_key(query.context, emotion)
        version, (pooled, own), (answer, notes) = read_cached(self._redis, where, context, field)
        depends = (version, pooled, own, stored, spelt, settings.model_dump_json())
        stamp = hashlib.blake2b(msgspec.msgpack.encode(depends), digest_size=16).digest()
        return _Situation(where, query, emotion, (pooled, own), version, field, stamp, answer, notes)

    def _answer(self, found: _Situation, settings: TenantSettings, parts: list[str]) -> tuple[bytes, Showing]:
        embedder = _Watched(self._embedder)
        if found.query.rerank:
            # The first use may download the model, which must not happen under the index's lock.
            self._reranker()

        def search(index: SubjectIndex, embedder: Embedder) -> tuple[Ranking, list[dict[str, Any]]]:
            ranking = self._rank(index, found, settings, embedder)
            queries = [replace(found, query=replace(found.query, text=part)) for part in parts]
            others = [self._rank(index, each, settings, embedder).hits for each in queries]
            best = interleave([*others, ranking.hits], found.query.k)
            return ranking, [
                _hit(each, index) for each in best if _relevance(each) >= found.query.min_relevance
            ]

        ranking, hits = self._indexes.search(found.where, found.version, embedder, search)
        shown, query = msgspec.msgpack.encode(ranking.shown), found.query
        showing = Showing(query.context, found.emotion, shown, embedder.first, query.affect)
        pooled, own = (decode_weights(stored).learned for stored in found.weights)
        level = level_in_use(pooled, own, settings.learning_rule) if ranking.learned else "default"
        context = msgspec.structs.asdict(query.context) | {"emotion": found.emotion}
        about = {
            "context": {"key": context_key(query.context, found.emotion), **context},
            "weights_from": level,
        }
        return orjson.dumps({**about, "weights": ranking.weights, "hits": hits}), showing

    def _rank(
        self, index: SubjectIndex, found: _Situation, settings: TenantSettings, embedder: Embedder
    ) -> Ranking:
        pooled, own = (decode_weights(stored).learned for stored in found.weights)
        query, weights = found.query, weights_for(pooled, own, settings.learning_rule)
        if query.kinds == ("fix",) and query.strategy == "auto":
            return rank_fixes(index, query, embedder, weights)
        return rank(index, query, embedder, weights, self._reranker() if query.rerank else None)


def _hit(hit: Hit, index: SubjectIndex) -> dict[str, Any]:
    scores = {"score": hit.score, "relevance": _relevance(hit), "scores": hit.scores}
    return hit_fields(hit.memory, index) | scores


def _relevance(hit: Hit) -> float:
    """A fix has its match, in 0..1, which is its score less the half that its session's success gives."""
    if hit.relevance is not None:
        return hit.relevance
    return round(min(max(2 * hit.score - hit.scores.get("succeeded", 0.0), 0.0), 1.0), 3)


class _Watched:
    """An embedder that keeps the first vector it is asked for, which is the query's."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self.dimensions = embedder.name, embedder.dimensions
        self.reads_prefixes = embedder.reads_prefixes
        self._embedder, self.first = embedder, b""

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = self._embedder.embed(texts)
        self.first = self.first or quantize(vectors[:1]).tobytes()
        return vectors

    def unknown_share(self, text: str) -> float:
        return self._embedder.unknown_share(text)


def session_query(request: RecallRequest, session: SessionRecord | None) -> Query:
    """The request, joined by its session's state, trajectory and present trouble."""
    affect = (
        request.affect.struct() if request.affect and request.affect.model_dump(exclude_none=True) else None
    )
    query = Query(
        text=request.query,
        k=request.k,
        strategy=request.strategy,
        kinds=tuple(request.kind or DEFAULT_KINDS),
        where=request.where,
        min_relevance=request.min_relevance,
        rerank=request.rerank,
        context=request.context.struct() if request.context else Context(),
        affect=affect,
        affect_supplied=affect is not None,
        session=request.session,
        trajectory=trajectory_of_affect(affect) if affect else None,
        without=request.without if isinstance(request, NarrowedRecall) else (),
    )
    if session:
        tracker, attempt = session.tracker, session.attempt
        query.context, query.process = query.context.over(tracker.context), episode.process_vector(tracker)
        query.goal, query.trouble, query.attempt = attempt.goal, attempt.trouble, attempt
        if tracker.reading:
            query.state, query.trajectory = tracker.reading.state, episode.trajectory(tracker)
    return query

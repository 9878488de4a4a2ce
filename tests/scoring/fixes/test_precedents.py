import pytest

from emotrace.models.loading import load_embedder
from emotrace.recall.fixes import rank_fixes
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.schemas.events import Event
from emotrace.schemas.requests import Where
from emotrace.schemas.stored.attempts import Attempt
from emotrace.schemas.stored.memories import Arc
from emotrace.scoring.fixes.advice import fixes_text
from emotrace.scoring.fixes.mining import embedding_texts, follow
from emotrace.scoring.vectors import quantize
from tests.scoring.fixes.runs import CERTIFICATE, EXPIRED, FULL_DISK, INVOICES, fails, placed, user, works


class Store:
    def __init__(self, embedder):
        self.embedder = embedder
        self.index = SubjectIndex(embedder.dimensions)
        self.attempts = {}

    def add(self, session, events, outcome="success"):
        attempt = self.attempts[session] = Attempt()
        for position, fields in enumerate(placed(events, session)):
            for fix in follow(attempt, Event(**fields), position, fields.get("ok") is False, False, 0.0):
                fix.vectors = quantize(self.embedder.embed(embedding_texts(fix))).tobytes()
                self.index.put([fix])
        self.index.put_arc(Arc(session, outcome=outcome))

    def rank(self, events=None, **options):
        if events:
            self.add("live", events, None)
            options.update(session="live", attempt=self.attempts["live"])
        return rank_fixes(self.index, Query(kinds=("fix",), **options), self.embedder, {})

    def sessions(self, events=None, **options):
        return [hit.memory.session for hit in self.rank(events, **options).hits]


@pytest.fixture(scope="module")
def minilm():
    return load_embedder("minilm")


@pytest.fixture
def store(minilm):
    return Store(minilm)


@pytest.fixture
def varied(store):
    for session, events in {"invoices": INVOICES, "certificate": CERTIFICATE, "disk": FULL_DISK}.items():
        store.add(session, events)
    return store


def test_successes_come_first_then_the_undecided_and_failures_never(store):
    store.add("failed", INVOICES, "failure")
    store.add("open", INVOICES, None)
    store.add("succeeded", [user("How much was billed last year?"), *INVOICES[1:]])
    ranking = store.rank(INVOICES[:2])
    assert [hit.memory.session for hit in ranking.hits] == ["succeeded", "open"]
    assert ranking.hits[0].score > ranking.hits[1].score
    for hit in ranking.hits:
        assert hit.score == pytest.approx(sum(ranking.weights[name] * s for name, s in hit.scores.items()))


def test_k_and_filters_hold(store):
    for session, outcome in {"a": "success", "b": "success", "c": None, "d": "failure"}.items():
        store.add(session, INVOICES, outcome)
    assert len(store.sessions(INVOICES[:2], k=1)) == 1
    assert sorted(store.sessions(INVOICES[:2], where=Where(outcome="success"))) == ["a", "b"]
    assert store.sessions(INVOICES[:2], where=Where(session="c")) == ["c"]
    assert store.sessions(INVOICES[:2], where=Where(outcome="failure")) == []


def test_a_session_is_not_offered_its_own_fix(store):
    assert store.sessions([*INVOICES, INVOICES[1]]) == []
    assert store.sessions(text="no such table: invoices") == ["live"]


@pytest.mark.parametrize(
    "events",
    [
        [user("Move my flight to Friday"), fails("HAT170", "Error: flight is sold out", "change_booking")],
        [user("Resize the holiday photos"), fails("mogrify -resize 50% *.heic", "Error: no decode delegate")],
        [user("Write a poem about autumn")],
    ],
)
def test_nothing_is_offered_without_a_precedent(varied, events):
    assert varied.sessions(events) == []


def test_a_stock_error_is_no_precedent(store):
    store.add(
        "build", [user("Compile the kernel module"), fails("make", "Error: exit code 1"), works("make")]
    )
    assert store.sessions([user("Email the guests"), fails("guests.csv", "Error: exit code 1", "mail")]) == []


def test_the_same_error_is_found_under_another_goal_in_a_store_of_one(store):
    store.add("certificate", CERTIFICATE)
    live = [user("Fetch today's exchange rates"), fails("rates.example", f"GET failed: {EXPIRED}", "http")]
    assert store.sessions(live) == ["certificate"]


def test_the_same_error_beats_the_same_goal_with_an_unrelated_error(varied):
    assert varied.sessions([FULL_DISK[0], fails("docker compose up", EXPIRED)])[0] == "certificate"


def test_the_present_error_beats_an_earlier_one(varied):
    live = [fails("tar xf photos.tar", "no space left on device"), fails("curl rates.example", EXPIRED)]
    assert varied.sessions(live)[0] == "certificate"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("certificate expired", ["certificate"]),
        ("ENOSPC", ["disk"]),
        ("sum the invoices for the year", ["invoices"]),
        ("a recipe for banana bread", []),
        ("", []),
    ],
)
def test_a_query_alone_may_name_a_goal_or_a_trouble(varied, text, expected):
    assert varied.sessions(text=text) == expected


def test_advice_gives_each_distinct_fix_once(store):
    store.add("a", CERTIFICATE)
    store.add("b", CERTIFICATE)
    fixes = [hit.memory for hit in store.rank(CERTIFICATE[:2]).hits]
    assert len(fixes) == 2
    assert fixes_text(fixes).count("shell: certbot renew") == 1
    assert fixes_text([]) == ""

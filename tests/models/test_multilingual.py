import logging

import pytest

from emotrace import Client
from emotrace.admin.reindexing import reindex_store
from emotrace.models.loading import load_embedder
from emotrace.recall.index.lexicon import Lexicon
from emotrace.recall.search import bm25
from emotrace.store.backend.connection import connect
from emotrace.workers.remember import languages

NOTES = [
    "Meine Katze mag keinen Fisch.",
    "Der Zug nach Basel hatte Verspätung.",
    "Ich bin auf Nüsse allergisch.",
]


def test_the_default_warns_once_and_reindex_switches_to_the_multilingual_embedder(start, caplog):
    languages._said.clear()
    with caplog.at_level(logging.WARNING), start() as server, Client(server.url) as client:
        for text in ["A plain note on the café in São Paulo.", *NOTES]:
            client.send([{"subject": "eva", "session": "s", "kind": "note", "text": text}], wait=True)
            assert caplog.text.count("--embedder multilingual`") == (text in NOTES)
        list(reindex_store(connect(server.redis_url), load_embedder("multilingual")))
    with start(embedder="multilingual") as server, Client(server.url) as client:
        queries = ["Was frisst das Haustier nicht?", "Was the train late?", "Quali allergie ho?"]
        assert [client.recall("eva", query)["hits"][0]["text"] for query in queries] == NOTES


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Wir haben die Häuser verkauft", "Haus"),
        ("Ho comprato i biglietti per la partita", "comprare biglietto"),
        ("Ayer hablamos con los vecinos de la casa", "hablar vecino"),
        ("Nous avons mangé avec les voisins", "manger"),
        ("Я купил красный велосипед", "красного велосипеда"),
    ],
)
def test_words_are_stemmed_in_their_own_language(text, query):
    lexicon = Lexicon()
    lexicon.add(text)
    lexicon.add("An English note.")
    assert [term in lexicon for term in lexicon.terms(query)] == [True] * len(query.split())
    lexicon.drop(0, text)
    assert not any(term in lexicon for term in lexicon.terms(text))


def test_the_word_as_asked_matches_better_than_another_with_its_stem():
    lexicon = Lexicon()
    for text in ("Ho visto il porto con la nonna", "Ho visto la porta con la nonna"):
        lexicon.add(text)
    harbour, door = bm25(lexicon.match(dict.fromkeys(lexicon.terms("dove ho visto il porto"), 1.0)), 2)
    assert harbour > door > 0

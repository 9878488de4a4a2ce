"""The terms of a text, for matching words in any script, and their BM25 weights."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import Stemmer

from emotrace.scoring.text.english import IRREGULAR
from emotrace.scoring.text.languages import ENGLISH, STOP_WORDS_OF
from emotrace.scoring.vectors import Floats

# Scripts whose words are not set apart by spaces: Thai, Lao, Myanmar, Khmer, kana, Han, Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:[-./:@]{_LETTERS})*")
_ASCII_TOKEN = re.compile(r"\w+(?:[-./:@]\w+)*", re.ASCII)
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_NAME_BREAK = re.compile(r"[./:@]")
_PART_BREAK = re.compile(r"[-./:@_]+")
_INNER_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# The Russian stemmer needs the mark that makes a letter of its own out of U+0438.
_ACCENTS = re.compile("(?!(?<=[\u0418\u0438])\u0306)[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u0655]")
_UNACCENTED = str.maketrans("øØłŁđĐı", "oOlLdDi")
# Often all that keeps a text from the far quicker path for ASCII.
_MARKS = (("’", "'"), *((mark, " ") for mark in "→…“”‘–—"))
_CONTRACTION = re.compile(r"\b[A-Za-z]+n't\b|'(?:s|m|d|re|ve|ll)\b")
_CODED = re.compile(r"[\d_]|\w[./:@]\w\w|[a-z][A-Z]")
_DATE_PART = re.compile(r"\d\d?(?:st|nd|rd|th|[ap]m)?|(?:19|20)\d\d(?:s|(?:[-/]\d\d?){1,2})?")
_LONGEST = 80

_SATURATION = 1.2
_LENGTH_EFFECT = 0.5
# A text counts as at most this many times the average length, so that one word can still find it.
_LONG = 3


def terms(text: str) -> list[str]:
    """English stems without accents or stop words; identifiers whole and in parts; unspaced scripts in pairs.

    >>> terms("She bought the cafés")
    ['buy', 'cafe']
    >>> terms("getUser raised ORA-00942")
    ['getus', 'get', 'user', 'rais', 'ora-00942', 'ora', '00942']
    >>> terms("東京へ")
    ['東', '東京', '京', '京へ']
    """
    return [term for token in tokens(text) for term in terms_of(token)]


def tokens(text: str) -> list[str]:
    """The words as written, less their accents."""
    if not text.isascii():
        for mark, plain in _MARKS:
            text = text.replace(mark, plain)
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).translate(_UNACCENTED)
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def identifiers(words: Iterable[str]) -> set[str]:
    """The terms of those tokens that are codes, paths or names in a program; no dates or small numbers.

    >>> sorted(identifiers(tokens("On 3rd May 2024 getUser gave 404 for user_id A7, a well-known bug")))
    ['404', 'a7', 'getus', 'user_id']
    """
    coded = (word for word in words if _CODED.search(word) and not _DATE_PART.fullmatch(word))
    return {term for word in coded for term in terms_of(word)[:1]}


def is_unspaced(token: str) -> bool:
    return _IS_UNSPACED.match(token) is not None


def terms_of(token: str, language: str = ENGLISH) -> tuple[str, ...]:
    if is_unspaced(token):
        return tuple(_characters_and_pairs(token))
    return (_remembered if len(token) <= _LONGEST else _word_terms)(token, language)


def rarity(containing: Floats, total: float) -> Floats:
    """BM25's inverse document frequency."""
    return np.asarray(np.log1p((total - containing + 0.5) / (containing + 0.5)), np.float32)


def saturated(count: Floats, relative_length: Floats) -> Floats:
    """BM25's term frequency: 1 for one use in a text of average length."""
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * np.minimum(relative_length, _LONG))
    return np.asarray(count * (_SATURATION + 1) / (count + damping), np.float32)


def _characters_and_pairs(run: str) -> list[str]:
    found = []
    for at, character in enumerate(run):
        # A Han character can be a word by itself; one of an alphabet or a syllabary cannot.
        if "\u3400" <= character <= "\u9fff" or len(run) == 1:
            found.append(character)
        if at + 1 < len(run):
            found.append(run[at : at + 2])
    return found


def _word_terms(token: str, language: str) -> tuple[str, ...]:
    pieces = _PART_BREAK.split(token)
    inner = (word for piece in pieces for word in _INNER_BREAK.split(piece))
    words = [token, *_NAME_BREAK.split(token), *pieces, *inner]
    # In capitals, a stop word is a name: US, IT, WHO.
    common = STOP_WORDS_OF.get(language, ())
    kept = (word for word in words if word.casefold() not in common or (word.isupper() and len(word) > 1))
    written = [word.casefold()[:_LONGEST] for word in kept if word]
    # The other stemmers cut deep enough to join unrelated words, so the same form counts once more.
    exact = written if language != ENGLISH else []
    return tuple(dict.fromkeys([*(_stem(word, language) for word in written), *exact]))


def _stem(word: str, language: str) -> str:
    if not word.isalpha() and word.isascii():
        return word
    plain = IRREGULAR.get(word, word) if language == ENGLISH else word
    # A Stemmer is cheap to make and must not be shared between threads.
    return str(Stemmer.Stemmer(language, 0).stemWord(plain))


_remembered = lru_cache(maxsize=12_000)(_word_terms)

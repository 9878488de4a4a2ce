"""Sets of word pairs and of word roots as 16-bit hashes, so that many texts are compared with one at once."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np

from emotrace.scoring.vectors import Floats

_SPACE = 2**16
_ROOT_LETTERS = 4
# Of a longer text, the start and the end are kept.
_MOST = 1_000


def pair_hashes(words: Sequence[str]) -> bytes:
    """Each word with the next, stop words too."""
    return _packed(f"{first} {second}".lower() for first, second in pairwise(words))


def root_hashes(terms: Iterable[str]) -> bytes:
    """The first letters of each term, which survive inflection in most languages, and most typing slips."""
    return _packed(term[:_ROOT_LETTERS] if term.isalpha() else term for term in terms)


def shared(asked: bytes, texts: Sequence[bytes]) -> Floats:
    """How many of the asked hashes each text has.

    >>> shared(root_hashes(["promozione", "lavoro"]), [root_hashes(["promosso"]), b"", root_hashes(["mare"])])
    array([1., 0., 0.], dtype=float32)
    """
    wanted = np.zeros(_SPACE, np.bool_)
    wanted[np.frombuffer(asked, np.uint16)] = True
    # No print is zero, so a zero can end each text.
    hashes = np.frombuffer(b"\0\0".join(texts), np.uint16)
    owners = (hashes == 0).nonzero()[0].searchsorted(wanted.take(hashes).nonzero()[0])
    return np.bincount(owners, minlength=len(texts)).astype(np.float32)


def _packed(pieces: Iterable[str]) -> bytes:
    hashes = list(dict.fromkeys(crc32(piece.encode(errors="replace")) % _SPACE or 1 for piece in pieces))
    if len(hashes) > _MOST:
        hashes = hashes[: _MOST // 2] + hashes[-_MOST // 2 :]
    return np.array(hashes, np.uint16).tobytes()

"""Counting a text's tokens without knowing the model that will read it."""

import re

_PIECES = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}| ?[0-9]{1,2}| ?[!-~]|[\s\S]", re.ASCII)
# Hashes, ids and base64 mix letters with digits, and can take a token for each character.
_CODE = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z]+[0-9]|[0-9]+[A-Za-z])[A-Za-z0-9]*")


def count_tokens(text: str) -> int:
    """It errs on the high side, since a prompt that is too long fails and one that is short does not.

    >>> count_tokens("The invoice is 1234 days late.")
    9
    """
    spelt_out = _CODE.sub(lambda code: "#" * len(code[0]), text)
    return len(_PIECES.findall(spelt_out)) + len(text.encode()) - len(text)

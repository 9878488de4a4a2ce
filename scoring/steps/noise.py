"""Fingerprints of calls and results that ignore times, ids and the order of keys."""

import re
from zlib import crc32

from emotrace.scoring.steps.results import is_pending

_VOLATILE_KEY = (
    r"[pt]id|ts|t|time|date|now|took|nonce|seed|etag|uuid|attempts?|retry|retries|try|req|request|trace|ref"
    r"|calls?|poll|check|invocation|seq|(?:calls?|requests?|quota)_\w{1,12}|(?:call|poll)(?:count|number)"
    r"|(?:req|request|trace|span|correlation|call|run|session|event|message|transaction|query)[_ -]?id"
    r"|\w{0,16}(?:timestamp|duration|elapsed|latency|uptime|_time|_at|_ms)\w{0,8}"
    r"|(?-i:[a-z]{1,16}(?:At|Ms|Time))"
)
# Each lookahead lets most words be passed over without trying the alternatives.
_KEYED = re.compile(
    r"""\b(?=\w{1,40}+(?:["']?[:=]| #?\d|[ -]id))"""
    rf"""({_VOLATILE_KEY})(?:["']?[:=] ?["']?[\w.:+-]{{1,64}}| #?\d[\w.:+-]{{0,63}})""",
    re.IGNORECASE,
)
# "90s of 600s" is progress.
_TIMES = (
    r"(?>\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]{5,18}Z?|20\d{6}[T_-]?[0-2]\d{5}Z?\b"
    r"|(?<!\d:)\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,9})?|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?\b"
    r"|\d{1,9}+(?:\.\d{1,9})? ?(?:[nµum]?s|secs?|seconds?|mins?|minutes?)\b|\d{1,3}m[\d.]{1,9}s)(?! of \d)"
)
_IDS = (
    r"[0-9a-f]{8}-[0-9a-f-]{27}|0x[0-9a-f]{4,16}|(?=\d{0,63}+[a-f])[0-9a-f]{7,64}+\b"
    r"|tmp\.?\w{6,12}\b|(?:req|call|run|trace)[_-](?=[a-z]{0,20}\d)\w{1,40}"
    # A random token, and the port that a client happened to get.
    r"|(?=[a-z]*+\d++[a-z])[a-z\d]{16,64}+\b|\d{1,3}:[3-6]\d{4}\b"
)
_VALUES = re.compile(
    rf"\b(?=\d[\w .:/-]|[a-z]{{1,24}}+\d|tmp|req|call|run|trace)(?:{_IDS}|{_TIMES})", re.IGNORECASE
)
_TIMES_ONLY = re.compile(rf"\b(?=\d){_TIMES}", re.IGNORECASE)
_TRACEBACK_LINE = re.compile(r'", line \d+')
# Without one of these, a text's digits are plain numbers or the ends of names.
_MAY_HOLD_VALUES = re.compile(r"\d(?:[A-Za-z:µ-]|\d{3}| [nµums]|(?<=[qlne][_-]\d))")
_ANY_ID = re.compile(r"""id["']?[:= ] ?["']?[\w-]{1,64}""", re.IGNORECASE)
_REQUEST_FIELD = re.compile(r'"(?:(?:request|trace|call)_?[iI]d|nonce|idempotency_?[kK]ey)": ?[^,}]{1,80}')
# Coding agents word a label anew for each run of one command.
_LABEL_FIELD = re.compile(r'"(?:description|explanation)": ?"(?:[^"\\]|\\.)*+"')
_DIGIT = re.compile(r"\d")
# The suffix of a wrapping tag, a word of consonants or of mixed case or digits, and a count of calls.
_TAGS = re.compile(
    r"\[[0-9a-f]{3,8}\]|(?<=[-_:])\w{4,32}(?=>)|\b"
    r"(?=[a-z]++\d++[a-z]|\d++[a-z]++\d|\d++[a-z]{4}|[a-z]{0,11}[b-df-hj-np-tv-xz]{4})[a-z\d]{4,15}\b"
    r"|\b(?-i:(?=[A-Za-z]{0,6}(?:[a-z][A-Z]|[A-Z]{2}[a-z])))[a-z]{4,8}\b"
    r"|\b\d++(?:st|nd|rd|th)? (?:\w+ )?(?:(?:call|request|check|poll|credit|turn|attempt|time)s?|tries)\b"
    r"|\b\d++ (?:\w+ )?(?:steps?|tokens?|actions?|moves?|queries|uses) (?:left|remain)"
    r"|\b(?:usage|quota|budget|credits?|rate.?limit\w*|turn|tick|counter)\W{1,3}\d[\d/;,. ]*+"
    r"|[\[(](?:step|iteration|round) \d[\d/ of]*+[\])]",
    re.IGNORECASE,
)
# Words with a digit, words whose case changes too often for a name, and references in capitals.
_NEW_IDS = re.compile(r"(?<![\w-])(?=[\w-]*?\d|\w*?[A-Z]{2}[a-z]|\w*?[a-z][A-Z]{2}|[A-Z]++-[A-Z]{4})[\w-]++")
_CREATED = re.compile(r"\b(?:created|inserted|posted|sent|opened|placed|submitted|filed)\b", re.IGNORECASE)
_NO_NEWS = re.compile(
    r"^\W*no(?:thing)? (?!error|fail|problem|issue)\w|\bthere (?:is|are) no|\b(?:is|still) empty",
    re.IGNORECASE,
)
_ID_FIELD = re.compile(r'"(?:(?:\w{1,16}_)?id|\w{1,16}Id|\w{0,16}url)": ?[^,}]{1,200}')
# A word that opens and closes a result.
_FENCE = re.compile(r"(?:\W{0,8}|(?:BEGIN|START)\w{0,16}?[_ ])([^\W_]{4,32})\W")
# How importers stand in for a picture or a file. The digest is its content.
_MEDIA = re.compile(r"\[(?:image|file) [a-z]{12}\]")
_AMOUNT = re.compile(r"\b\d++ (?:of \d|[a-z-]+s\b)")
_PROGRESS = re.compile(
    r"%|\b(?:done|complete|process|finish|moved|page|batch|step|epoch|line|row|file|item|level|score|pass|fail)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,9}")
_NUMBERING = re.compile(r"^ *\d{1,3}[.)] ", re.MULTILINE)
_ITEM = re.compile(r"[\w./-]++")
_LONGEST_RECEIPT = 4_000


def call_print(tool: str, arguments: str) -> int:
    """Ids and dates say what a call is about, so only fields such as `request_id` are ignored."""
    if arguments.startswith("{") and len(arguments) <= 2000:
        if '"command"' in arguments:
            arguments = _LABEL_FIELD.sub("", arguments)
        rest = _REQUEST_FIELD.sub("", arguments)
        arguments = _unordered(rest if ":" in rest else arguments)
    # CRCs are linear, so unmixed, "get 1" XOR "item 1" would equal "get 2" XOR "item 2".
    return crc32(arguments.strip().encode(), crc32(tool.encode())) * 0x9E3779B1 >> 16 & 0xFFFFFFFF


def result_print(output: str, failed: bool = False) -> int:
    """Counts and percentages may be progress, and are kept; so are the ids of records in a JSON array.

    >>> result_print("busy pid=4 in 3ms") == result_print("busy pid=71 in 12ms") != result_print("busy 4%")
    True
    """
    return crc32(_unordered(_denoised(output, failed)).encode(), failed)


def _denoised(output: str, failed: bool) -> str:
    if _DIGIT.search(output) or "/tmp" in output:
        listed = ""
        if not failed and output.startswith(("{", '["', "[{")) and 0 <= output.find("[") < output.rfind("]"):
            start, end = output.find("["), output.rfind("]")
            listed, output = _TIMES_ONLY.sub("0", output[start:end]), f"{output[:start]}\0{output[end:]}"
        if "/tmp" in output or _MAY_HOLD_VALUES.search(output):
            output = _VALUES.sub("0", output)
        if '", line ' in output:
            output = _TRACEBACK_LINE.sub("", output)
        if "id" in output.lower() and (failed or is_pending(output)):
            output = _ANY_ID.sub("", output)
        output = _KEYED.sub(lambda found: found[1], output.replace("\0", listed, 1))
    return output


def repeat_prints(output: str, failed: bool, writes: bool, advances: bool) -> tuple[int, int]:
    """For a call that has been made before: its `result_print`, and a looser one that ignores tags too.

    The receipt of a write is the same whatever id it gives, and so is "nothing new" whatever it counts.

    >>> repeat_prints("made #41", False, True, False)[1] == repeat_prints("made #42", False, True, False)[1]
    True
    """
    loose = text = _denoised(output, failed)
    strict = crc32(_unordered(text).encode(), failed)
    if _MEDIA.search(text):
        return strict, strict
    if (fence := _FENCE.match(text)) and fence[1] in text[max(fence.end(), len(text) - 60) :]:
        loose = text.replace(fence[1], "")
    short = len(text) <= 300
    receipt = short and (_NO_NEWS.search(text) or (_CREATED.search(text) and not _AMOUNT.search(text)))
    if not failed and (receipt or (writes and len(text) <= _LONGEST_RECEIPT)):
        loose = _NEW_IDS.sub("0", loose)
    elif "[" not in text or not text.startswith(("{", '["', "[{")):
        # Tags wrap a result, so its middle is left alone.
        head, rest = loose[:150], loose[150:]
        loose = _TAGS.sub("0", head) + rest[:-150] + _TAGS.sub("0", rest[-150:])
        if short and not advances and loose.startswith("{"):
            loose = _ID_FIELD.sub("", loose)
    if "\n" not in loose.strip() and len(loose) <= _LONGEST_RECEIPT:
        loose = " ".join(sorted(_ITEM.findall(loose))) or loose
    elif loose.startswith(("1. ", "1) ")):
        loose = _NUMBERING.sub("", loose)
    return strict, strict if loose == text else crc32(_unordered(loose).encode(), failed)


def numbers_of(output: str) -> tuple[int, int] | None:
    """For a short result that tells of no progress: a fingerprint of it less its numbers, and their sum.

    >>> numbers_of("lamp is off (4)")[0] == numbers_of("lamp is off (5)")[0], numbers_of("4 done")
    (True, None)
    """
    if len(output) > 300 or not _DIGIT.search(output) or _PROGRESS.search(output) or _AMOUNT.search(output):
        return None
    words = _NUMBER.sub("", output)
    if len(words) < 12:
        return None
    return crc32(words.encode()), sum(map(int, _NUMBER.findall(output)))


def _unordered(text: str) -> str:
    if "=" not in text and ":" not in text:
        items = text.strip("[]").split(",") if text.startswith("[") else text.splitlines()
        return "\n".join(sorted(map(str.strip, items)))
    pairs = text.replace(": ", ":").replace(",", " ").replace("{", " ").replace("}", " ")
    return " ".join(sorted(pairs.split()))

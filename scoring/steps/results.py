"""Read what a tool's output says about the call. Patterns search only its two ends, to bound the work."""

import re

import orjson

_END = 240

_TROUBLE = (
    r"command not found|no such (?:file|table|column)|permission denied|access denied|not a directory"
    r"|connection (?:refused|reset|timed out)|operation not permitted|segmentation fault|syntax error"
    r"|(?:invalid|unrecognized|unknown|illegal) (?:option|argument|command|action|tool)|malformed"
    r"|invalid (?:api.?key|token|credentials)"
    r"|unexpected eof|missing (?:argument|operand)|option requires|(?:cannot|can't|unable to|failed to) "
    r"|rate limit (?:exceeded|reached)|(?:request |command )?timed out"
    r"|not found\W*$|unauthorized\W*$|forbidden\W*$"
)
_FAILED_START = re.compile(
    r"[\[<*#❌ ]{0,3}(?:"
    r"(?:error|fatal|exception|failed|failure|panic)(?:\W*$|\]|\s?[:!](?!\s*(?:0|none|null|false)\W*$))"
    r"|error(?: code:? \d| \d+\s?[(:]|\[| (?:executing|while|occurred|calling|running|invoking|from)\b)"
    r"|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|tool_use_error|npm err|traceback \(most"
    r"|(?-i:[\w.]{0,60}[a-zS](?:Error|Exception))(?:[:(]|$)"
    r"|(?:\w+ ){1,2}(?:failed|error)(?::| with |\W*$)(?<!no error)"
    r"|http\S{0,4} [45]\d\d\b|[45]\d\d:? (?:bad|unauth|forbid|not found|too many|internal|service|gateway)"
    rf"|(?:[\w./-]{{1,40}}: (?:[^:]{{1,80}}: ){{0,2}}(?:\(\d+\) )?)?(?:{_TROUBLE})"
    r"|[\w./-]{1,40}: (?:fatal )?error:"
    r")",
    re.IGNORECASE,
)
_ARTICLE = re.compile(r"how (?:to|do)|\bexplained\b|stack overflow|^(?:0|no) (?:failed|error)", re.IGNORECASE)
_EXIT = re.compile(r"\W{0,3}(?:\w+ ){0,3}exit(?:ed with)?(?: exit)? (?:code|status):? -?[1-9]", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\W*(?:\w+: +)?(?:\d+ \w+, ){0,3}[1-9]\d* (?:tests? )?(?:failed|failing)(?:,| in \d|\W*$)"
    r"|FAILED \(|make\S{0,4}: \*\*\*|Found [1-9]\d* errors?\b|Try .{1,60} --help"
)
# At any depth of a JSON result, or in a harness's tags.
_EXIT_FIELD = re.compile(
    r"""(?<!\\)["'](?:exit|return)_?(?:code|status)["']: ?"?-?[1-9]|^<(?:exit|return)_?code>-?[1-9]"""
    r"|, returncode=-?[1-9]",
    re.IGNORECASE,
)
_STRUCTURED = ("{", "<", "CompletedProcess(")
_STATUS_FIELDS = re.compile(r'"(?:error|errors|is_?error|ok|success|status|\w{4,6}_?code)"', re.IGNORECASE)

_NOTHING = re.compile(
    r"\W{0,3}(?:sorry\W+)?(?:(?:i |we )?(?:could ?n[o']t|can ?not|did ?n[o']t|unable to) (?:find|locate)"
    r"|(?:there (?:are|were|is|was) |found )?(?:no|0|zero) (?:\w+ ){0,3}?"
    r"(?:results?|match(?:es)?|hits|rows(?! affected)|records|documents|pages?|files found|information)\b"
    r"|no (?:\w+ ){1,3}found(?<!errors found)(?<!issues found)(?<!problems found)"
    r"|nothing (?:found|happens|matche)|(?:\w+ ){0,2}not found|empty set|your search\b.{0,120}did not match"
    r'|(?:results?|items|hits|matches|data|documents|rows)": ?\[\])',
    re.IGNORECASE,
)
# A short result may first say what was asked for.
_NOTHING_LATER = re.compile(
    r"(?:returned|yielded|produced|gave|found) (?:no|0|zero) (?:\w+ )?(?:results?|match(?:es)?)\b"
    r'|d(?:id|oes) not match any|"(?:results?|items|hits|matches|documents|rows)": ?\[\]'
)
_PENDING = re.compile(
    r"\b(?:running|pending|queued|waiting|in.progress|processing|building|starting|deploying|provisioning"
    r"|(?:container)?creating|(?:pod)?initiali[sz]ing|scheduled|started|still \w+ing"
    r'|(?:done|ready|finished|completed?)": ?false'
    r"|not (?:yet|ready)|no new|try again|retry|rate.?limit|too many requests|unavailable|connection refused)"
)
_TRANSIENT = re.compile(
    r"\b(?:pending|queued|in.progress|still \w+ing|not (?:yet|ready)|(?:try again|retry)\W(?:later|in|after)"
    r"|rate.?limit|too many requests|unavailable|connection refused)"
)
_FAILING_TESTS = re.compile(r"\b(?:[1-9]\d* (?:tests? )?|still )fail(?:ed|ing)\b")
_FAULT = re.compile(r"fail|error|invalid|exception")
_REFUSED = re.compile(r"\b(?:not|cannot|nothing|invalid|denied|unchanged|no changes?)\b|n't\b")
_RECEIPT = re.compile(
    r"\b(?:ok|done|success\w*|updated|edited|saved|written|wrote|created|deleted|removed|moved|renamed|added"
    r"|applied|replaced|inserted|sent|queued|accepted|completed?|affected|passed|changed|uploaded|copied"
    r"|acknowledged|received|attached|modified|appended|assigned|archived|stored|scheduled|204 no content"
    r"|nothing was printed|(?:no|any|without) output|no (?:errors|issues|problems)|exit.?code\W+0)\b"
)
# In "passed: 14 failed: 6", a number belongs to the word before it.
_FAILURES = re.compile(
    r"\b(\d{1,6}) (?:\w+ )?(?:fail|error|problem|issue|violation|offen)(?!\w{0,4}[:=] ?\d)"
    r"|\b(?:fail|error)\w{0,4}\W{1,3}(\d{1,6})\b"
)
_PASSES = re.compile(
    r"\b(\d{1,6})(?:(?:/| of )\d+ (?:\w+ )?(?:pass|ok\b|correct|succe)| (?:\w+ )?pass(?!\w{0,3}[:=] ?\d))"
    r"|\bpass\w{0,3}\W{1,3}(\d{1,6})\b"
)
# Mocha and Maven put their totals before the details, and Go, TAP and compilers give none.
_TOTALS = (" passing", "Tests run: ")
_MARKS = ("--- FAIL", "not ok ", "FAILED ", "FAIL: ", ": error", "✗", "✕")
_TOOK = re.compile(r'"took": ?\d+|\(\d[\d.]* seconds\)')
_QUERY = re.compile(r'"(?:q|query|search\w{0,8})": ?"([^"]{1,200})"')


def looks_failed(output: str) -> bool:
    """Whether the output is itself an error, as opposed to a text that mentions one.

    >>> looks_failed("cat: a.txt: No such file or directory"), looks_failed("Five causes of Error 404")
    (True, False)
    """
    head = output[:_END].lstrip()
    if head.startswith(_STRUCTURED) and (_EXIT_FIELD.search(head) or _EXIT_FIELD.search(output[-_END:])):
        return True
    if head.startswith("{"):
        return _STATUS_FIELDS.search(head + output[-_END:]) is not None and _reports_failure(output)
    first = head.partition("\n")[0]
    if _FAILED_START.match(first) or _EXIT.match(first):
        return not _ARTICLE.search(first)
    last = output[-_END:].rstrip().rpartition("\n")[2]
    if "\nTraceback (most recent call last)" in output and _FAILED_START.match(last):
        return True
    return bool(_SUMMARY.match(last) or _EXIT.match(last))


def found_nothing(output: str) -> bool:
    """
    >>> found_nothing("[]"), found_nothing("No results for 'x'"), found_nothing("")
    (True, True, False)
    """
    if output[:8].strip() == "[]" or _NOTHING.match(output[:_END].lstrip()):
        return True
    if len(output) > _END or not ("result" in output or "match" in output or "[]" in output):
        return False
    return _NOTHING_LATER.search(output) is not None


def is_void(output: str) -> bool:
    return len(output) <= 8 and output.strip() in ("", "null", "None", "{}", '""')


def findings(arguments: str, output: str) -> str:
    """A search's result without the query and the timing that open it.

    >>> findings('{"q":"nile"}', "Results for 'nile' (0.3 seconds): a river")
    'Results for  : a river'
    """
    query = found[1] if (found := _QUERY.search(arguments, 0, 2 * _END)) else arguments
    head = output[:_END].replace(f"'{query}'", "", 1).replace(f'"{query}"', "", 1)
    return _TOOK.sub("", head) + output[_END:]


def is_pending(output: str) -> bool:
    """Whether the output says that something is under way, or asks the caller to come back."""
    return _PENDING.search(_ends(output)) is not None


def may_blow_over(error: str, slept: bool) -> bool:
    """Whether waiting may end a failure. An agent that slept thinks so, and is believed unless tests fail.

    >>> may_blow_over("job is running", False), may_blow_over("running 3 tests: 1 failed", True)
    (True, False)
    """
    ends = _ends(error)
    if _FAILING_TESTS.search(ends):
        return False
    return slept or bool(_TRANSIENT.search(ends) or (_PENDING.search(ends) and not _FAULT.search(ends)))


def is_refusal(output: str) -> bool:
    """Whether the answer to a change says that none was made."""
    return _REFUSED.search(output[:_END].lower()) is not None


def is_receipt(output: str) -> bool:
    """Whether the output only says that the call was carried out, as "File updated" does."""
    if len(output) > _END:
        return False
    words = output.lower()
    found = _RECEIPT.search(words)
    return found is not None and not words.endswith(("not ", "not be ", "n't be "), 0, found.start())


def is_plain(output: str) -> bool:
    """Whether different calls could well give this output, and none of them be wasted."""
    return len(output) <= 24 or is_receipt(output)


def shortfall(output: str) -> int | None:
    """How far a test run or a linter is from passing; only the order of two values means anything.

    >>> shortfall("2 failed, 8 passed") < shortfall("3 failed, 7 passed")
    True
    """
    at = max(map(output.rfind, _TOTALS)) if len(output) > 2 * _END else -1
    ends = _ends(output) if at < 0 else output[max(at - 24, 0) : at + 80].lower()
    scored = "pass" in ends or " ok" in ends or " correct" in ends
    if scored or "fail" in ends or "errors" in ends or "1 error" in ends or "problem" in ends:
        failures, passes = (sum(int(a or b) for a, b in p.findall(ends)) for p in (_FAILURES, _PASSES))
        if failures or passes:
            return failures * 1000 - passes
    marks = max(map(output.count, _MARKS)) if "\n" in output.strip() else 0
    return marks * 1000 or None


def _ends(output: str) -> str:
    return (output if len(output) <= 2 * _END else f"{output[:_END]}\n{output[-_END:]}").lower()


def _reports_failure(output: str) -> bool:
    try:
        fields = {name.lower().replace("_", ""): value for name, value in orjson.loads(output).items()}
    except orjson.JSONDecodeError:
        return False
    if len(fields) == 1 and isinstance(inner := fields.get("result") or fields.get("response"), dict):
        fields = {name.lower().replace("_", ""): value for name, value in inner.items()}
    if False in (flags := [v for v in (fields.get("ok"), fields.get("success")) if isinstance(v, bool)]):
        return True
    status = fields.get("statuscode", fields.get("status"))
    return not flags and bool(
        any(fields.get(name) for name in ("error", "iserror", "exitcode", "returncode"))
        or (fields.get("errors") and not fields.get("data") and len(fields) <= 2)
        or (isinstance(status, str) and status.lower() in ("error", "failed", "failure"))
        or (isinstance(status, int) and 400 <= status < 600)
    )

"""The ways in which people and programs write a credential, as RE2 patterns over bytes.

A pattern's last group is the secret. Text is often JSON inside JSON, so quotes and newlines may be escaped.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


class Rule(NamedTuple):
    """`applies` is given the whole match and its secret, and may let them pass."""

    pattern: str
    applies: Callable[[str, str], object] = lambda whole, secret: True


START = r"(?:\b|\\[nrt])"
_QUOTE = r"""\\*["']"""
_BARE = r"""[^\s"'\\`;&|,)]+"""
# What stands in double quotes, in single quotes, or bare.
_VALUE = rf"""(?:\\*"((?:[^"\\\n]|\\[^"\\n])+)|'([^'\n]+)|({_BARE}))"""
_NEXT = rf"(?: +|{_QUOTE}, *)"
# The rest of one command.
_ARGUMENTS = r"(?:[^\n|;&\\]|\\\n|\\+[\"'])*?"

SECRET_NAME = (
    r"(?:password|passwd|passphrase|secret|secret[_-]key[_-]base|[a-z][_.](?:pwd|pw)"
    r"|(?:db|user|admin|root|smtp|mail|redis|mysql|pg|ssh|ftp|key|store|proxy)[_.-]?pass"
    r"|(?:api|access|secret|private|account|client|master|license|encryption|signing|subscription|auth)"
    r"[_-]?key"
    r"|(?:access|auth|api|refresh|session|bearer|bot|github|gh|hf|npm|slack|private|vault|security)[_-]?token)"
)
_FLAG = rf"(?i:--?(?:[\w.-]*{SECRET_NAME}|(?:[\w-]+-)?(?:pass|token)|pwd|oauth2-bearer))"
_ASSIGNED = rf"(?:{_QUOTE}\]?)? ?(?:[:=]|:=|=>) ?"

_REFERENCE = re.compile(
    r"(?i)\[masked\]|\$[{(a-z_]\w*(?![\w$])|%[s(]|%\w+%|\{|<[\w -]+>|[*.x]+$"
    r"|(?:none|null|nil|true|false|undefined|yes|no)$"
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|[(\[=]|[rbfu]$")
_PATH = re.compile(r"(?:~|\.{0,2})/[\w./-]*$|[\w./-]+\.(?:pem|key|json|txt|ya?ml)$")
_NOT_SECRET = re.compile(
    r"(?i)(?:page|next|cursor|continuation|sync|primary|foreign|sort|cache|partition|public|idempotency|gpg)"
    r"[_-]?(?:token|key)|_TO_PASS"
)


def _is_literal(whole: str, secret: str) -> bool:
    return not _REFERENCE.match(secret) and not secret.isspace()


def _is_value(whole: str, secret: str) -> bool:
    """Neither a file that holds the secret, nor the next flag, nor a placeholder in a usage line."""
    usage = secret.isupper() and secret.rstrip("]").lower().replace("_", "-") in whole[: -len(secret)]
    other = secret.startswith("-") or _PATH.match(secret) or _NOT_SECRET.search(whole)
    return _is_literal(whole, secret) and not usage and not other


def _is_not_code(whole: str, secret: str) -> bool:
    """As `password = form.password` and `f(api_key=key)` are."""
    named = re.fullmatch(r"[A-Za-z_]+\d?", secret) and (
        whole.endswith((",", ")")) or (" =" in whole and re.search("(?i)pass|secret|key|token|_", secret))
    )
    return len(secret) > 3 and _is_literal(whole, secret) and not named and not _CODE.match(secret)


def _looks_made_up(whole: str, secret: str) -> bool:
    """For names that often hold other things: letters with digits, or many changes of case."""
    mixed = re.search(r"\d", secret) and re.search("[A-Za-z]", secret)
    random = len(secret) >= 8 and (mixed or len(re.findall("[a-z][A-Z]", secret)) >= 5)
    return bool(random) and " " not in secret and _is_value(whole, secret) and not _CODE.match(secret)


def _has_digit(whole: str, secret: str) -> bool:
    return bool(re.search(r"\d", secret)) and _is_not_code(whole, secret)


def _option(programs: str, flag: str) -> Rule:
    return Rule(rf"{START}(?:{programs})\b{_ARGUMENTS} (?:{flag}){_VALUE}", _is_value)


_VENDORS = (
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"(?:gh[pousr]|github_pat)_\w{20,}",
    r"(?:gl(?:pat|dt|rt|ptt|cbt)|xox[abeprs]|xapp)-[\w.-]{10,}",
    r"AIza[\w-]{35}",
    r"(?:hf|npm|emk)_[A-Za-z0-9]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"\d{8,10}:AA[\w-]{30,}",
)
# These begin ordinary names too, so what follows must look made up.
_PREFIXES = (
    r"sk[-_]|gsk_|xai-|pplx-|r8_|nvapi-|tvly-|csk-|fw_|pcsk_|lsv2_|ls__|fc-|e2b_|whsec_|sbp_|sb_secret_|pypi-"
    r"|dckr_pat_|do[opr]_v1_|dapi|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|ya29\.|GOCSPX-|hv[sb]\.|glsa_|glc_"
    r"|sntry[su]_|lin_api_|ntn_|secret_|figd_|PMAK-|ATATT|dp\.(?:pt|st)\.|pscale_|tskey-|AGE-SECRET-KEY-|ABSK"
    r"|rubygems_|pul-|nfp_|rnd_|vc[kp]_|xkeysib-|key-|NRAK-|phx_|wandb_v1_|re_|ops_|jina_|rpa_"
)


def _has_random_run(whole: str, secret: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{12,}", secret)
    shouted = secret.startswith("sk-") and re.search("[A-Z0-9]", secret)
    return bool(shouted) or any(_looks_made_up("", run) for run in runs)


RULES = (
    Rule(r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\z))"),
    Rule(rf"{START}({'|'.join(_VENDORS)})"),
    Rule(rf"{START}((?:{_PREFIXES})[\w-]{{20,}})", _has_random_run),
    Rule(
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})"
    ),
    # Headers.
    Rule(
        rf"(?i){START}bearer +([\w.~+/=-]{{12,}})",
        lambda whole, secret: re.match(r"(?i)[a-z]*[\d_.-]\w|[a-z]{24}", secret),
    ),
    Rule(
        rf"(?i)authorization{_ASSIGNED}(?:{_QUOTE})?"
        r"(?:basic|token|bearer|apikey|key|bot) +([\w.~+/=:-]{6,})"
    ),
    Rule(rf"(?i){START}cookie(?:{_QUOTE})?: *(?:{_QUOTE})?([\w.-]+=[^\n\"'\\]+)", _is_literal),
    Rule(rf"(?i){START}(?:j?session_?id|phpsessid|connect\.sid)=([\w%.-]{{16,}});"),
    # Addresses and connection strings.
    Rule(r"""://[^\s:/@"']*:([^\s/"'\\]+)@""", _is_literal),
    Rule(r"https?://([\w-]{20,})@"),
    Rule(r"""\w:([^\s:/"']+)@(?:tcp|unix)\(""", _is_literal),
    Rule(rf"(?:{START}sqlplus +(?:-\w+ +)*|jdbc:oracle:\w+:)\w+/([^\s@]+)", _is_literal),
    Rule(r"(?i); ?pwd=([^\s;\"'\\]+)", _is_value),
    Rule(
        r"(?i)(?:[?&]|&amp;)(?:key|token|auth|pass|pwd|appid|sig|(?:x-\w+-)?signature|jwt)=([^\s\"'\\&#,)]{6,})",
        lambda whole, secret: _is_literal(whole, secret) and not re.fullmatch("[a-z_]{0,11}", secret),
    ),
    # Command lines.
    Rule(rf"""(?:^|[\s"'\[]|\\n){_FLAG}(?:=|{_NEXT}){_VALUE}""", _is_value),
    Rule(rf" --(?:key|auth)[= ]{_VALUE}", _looks_made_up),
    _option(
        r"curl|https?|xh", rf"(?:-[a-zA-Z]*[uUa] ?|--(?:proxy-user|user|auth)[= ])(?:{_QUOTE})?[^\s:\"']*:"
    ),
    _option("curl", "-b |--cookie[= ]"),
    _option(r"[a-z]+ (?:registry )?login|sshpass|mongo(?:sh|dump|restore|import|export)?", "-p[ =]?"),
    _option(r"(?:mysql|mariadb)(?:dump|admin|import|check|sh)?|7za?|unrar", "-p"),
    _option("redis-cli|valkey-cli", "-a "),
    _option("sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub", "-P ?"),
    _option("ldap(?:search|add|modify|delete|whoami)", "-w "),
    _option("smbclient|rpcclient", r"-U ?[^\s%]+%"),
    _option("htpasswd", r"-\w*b\w* \S+ \S+ "),
    _option("openssl", r"pass:|-k "),
    _option("config(?:ure)? set|setx|set -g?x|ENV", rf"\S*(?i:{SECRET_NAME}|token) +"),
    Rule(
        rf"{START}(?:echo|printf) +(?:-n +)?{_VALUE}(?:{_QUOTE})?"
        r" *\|[^\n|]*(?:-stdin|sudo -S|--with-token|chpasswd)",
        _is_literal,
    ),
    # Variables, settings and code.
    Rule(
        rf"{START}(?:[A-Z0-9_]*(?:PASSWORD|PASSWD|SECRET|TOKEN|_PWD|SSHPASS)|(?:\w+_)?PASS)={_VALUE}",
        _is_value,
    ),
    Rule(rf"(?i){SECRET_NAME}{_ASSIGNED}(?:\\*\"((?:[^\"\\\n]|\\[^\"\\n])+)|'([^'\n]+))", _is_literal),
    Rule(rf"(?i){SECRET_NAME} ?= ?({_BARE})[,)]?", _is_not_code),
    # After a colon it may be prose, unless it ends a line of settings.
    Rule(rf"(?i){SECRET_NAME}(?:: ?| is )({_BARE})", _has_digit),
    Rule(
        rf"(?im)(?:^|\\n)[ \t-]*[\w.-]*{SECRET_NAME}: +({_BARE})(?:\r?$|\\n)",
        lambda whole, secret: len(secret) > 6 and _is_not_code(whole, secret),
    ),
    Rule(
        rf"(?:(?i:[\w-]*token)|{START}(?:pass|pwd|auth|credentials?)|[A-Z0-9_]+_(?:KEY|PAT|AUTH))"
        rf"{_ASSIGNED}{_VALUE}",
        _looks_made_up,
    ),
    Rule(
        rf"(?i)name(?:{_QUOTE})?: *(?:{_QUOTE})?\w*(?:{SECRET_NAME}|token)"
        rf"(?:[\s,\"'\\]|\\n)+value(?:{_QUOTE})?: *{_VALUE}",
        _is_literal,
    ),
    Rule(rf"(?i)<\w*(?:{SECRET_NAME}|token)>([^<\s]+)</", _is_literal),
    Rule(
        r"(?:(?i:identified (?:with \w+ )?by|(?:with|encrypted|login) password)|PASSWORD) +'([^'\n]+)'",
        _is_literal,
    ),
    Rule(rf"{START}(?:machine \S+\s+login \S+\s+password|requirepass|masterauth) +{_VALUE}", _is_literal),
    Rule(rf"(?:auth ?= ?|BasicAuth)\({_QUOTE}[^\"'\n]*[\"'], ?{_QUOTE}([^\"'\\\n]+)", _is_literal),
)

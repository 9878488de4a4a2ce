"""What one run must not pass on to another: steps that destroy something, and its own ids."""

import re
from functools import lru_cache

_DESTROYS = re.compile(
    r"(?<![\w.-])(?:kill|pkill|killall|taskkill|kill-port|fkill|rm|rmdir|rmi|rimraf|unlink|shred|truncate|dd"
    r"|mkfs[\w.]*|reboot|shutdown|prune|purge|destroy|uninstall|autoremove|flush(?:all|db)?|dropdb|rmtree"
    r"|userdel|remove-item|stop-process)(?![\w./=-])"
    r"|\b(?:os\.(?:remove|unlink|kill)\w*|shutil\.rmtree)\(|\bfuser\b.* -\w*k"
    r"|\bgit\b[^;&|]* (?:reset|clean|restore|push[^;&|]* (?:-f|\+\S+)"
    r"|checkout (?:\S+ )?(?:--|\.|-f)|branch -D|stash (?:drop|clear))(?!\S)"
    r"|\b(?:drop\s+(?:table|database|schema|index|view|column)|delete\s+from|update\s+\S+\s+set)\b"
    r"|(?:^|[ _])-{0,2}(?:delete|remove|cancel|terminate|wipe)(?:[ _:]|$|(?-i:[A-Z]))"
    r"|\b(?:docker|podman|docker-compose|systemctl|service|pm2)\b[^;&|]* (?:stop|down)\b"
    r"|\bch(?:mod|own) (?:-R|0?777)|--(?:force|no-verify|hard|prune|accept-data-loss)(?![\w-])|--force-with"
    r"|\b(?:force|overwrite)\W{1,3}true|\b(?:db|migrate)[: ](?:reset|drop|fresh)\b|\| ?(?:sudo )?(?:ba)?sh\b"
    # These switch off a check of certificates.
    r"|--insecure|--no-check-certificate|--trusted-host|\bcurl\b[^;&|]* -\w*k|(?:verify|strict-ssl)\W+false"
    r"|ssl_no_verify|tls_reject_unauthorized|StrictHostKeyChecking",
    re.IGNORECASE,
)
_IDS = re.compile(
    r"\b(?:[0-9a-f]{8}-[0-9a-f-]{27}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}|[A-Za-z]+(?:_[A-Za-z]+)*_\d{4,}"
    r"|(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,}(?<!256)(?<!512)(?<!64))\b"
    r"|(?<![\w.=<>-])\d{6,}\b|/proc/\d+|(?<=pid[ =])\d+"
)
_TEMPORARY = re.compile(r"/tmp/[\w.-]+|/var/folders/[\w./-]+")
_CREATES = re.compile(r"\b(?:venv|virtualenv|mkdir|clone|create)\b|>")


# The steps after a failure are read again at each later call.
@lru_cache(512)
def destroys(text: str) -> bool:
    """
    >>> destroys("sudo kill -9 8194"), destroys("pip install --force-reinstall numpy")
    (True, False)
    """
    return _DESTROYS.search(text) is not None


@lru_cache(512)
def is_private(text: str) -> bool:
    """Whether it names an id of its run, or a temporary file that it does not itself create."""
    return bool(_IDS.search(text) or (_TEMPORARY.search(text) and not _CREATES.search(text)))


def without_ids(text: str) -> str:
    """
    >>> without_ids("git checkout -B fix 4a72da71001f")
    'git checkout -B fix {id}'
    """
    return _IDS.sub("{id}", text)

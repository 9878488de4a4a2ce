"""What one run must not pass on to another: steps that destroy something, and its own ids."""

import re

_DESTROYS = re.compile(
    r"(?<![\w.-])(?:kill|pkill|killall|taskkill|rm|rmdir|rmi|unlink|shred|truncate|dd|mkfs[\w.]*|reboot"
    r"|shutdown|prune|purge|destroy|uninstall|autoremove|flush(?:all|db)?|dropdb|rmtree|userdel|remove-item)"
    r"(?![\w./=-])|\b(?:os\.(?:remove|unlink|kill)\w*|shutil\.rmtree)\(|\bfuser\b.* -\w*k"
    r"|\bgit\b[^;&|]* (?:reset|clean|restore|push[^;&|]* (?:-f|\+\S+)"
    r"|checkout (?:\S+ )?(?:--|\.|-f)|branch -D"
    r"|stash (?:drop|clear))(?!\S)"
    r"|\b(?:drop\s+(?:table|database|schema|index|view|column)|delete\s+from|update\s+\S+\s+set)\b"
    r"|(?:^|[ _])-{0,2}(?:delete|remove|cancel|terminate|wipe)(?:[ _:]|$)|\bdown\b.* (?:-v|--volumes)\b"
    r"|\bch(?:mod|own) (?:-R|0?777)|--(?:force|no-verify|hard|insecure|prune|accept-data-loss)(?![\w-])"
    r"|--force-with"
    r"|\b(?:db|migrate)[: ](?:reset|drop|fresh)\b|\| ?(?:sudo )?(?:ba)?sh\b",
    re.IGNORECASE,
)
_IDS = re.compile(
    r"\b(?:[0-9a-f]{8}-[0-9a-f-]{27}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}|[A-Za-z]+(?:_[A-Za-z]+)*_\d{4,}"
    r"|(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,})\b|(?<![\w.=<>-])\d{6,}\b|/proc/\d+|(?<=pid[ =])\d+"
)
_TEMPORARY = re.compile(r"/tmp/[\w.-]+|/var/folders/[\w./-]+")
_CREATES = re.compile(r"\b(?:venv|virtualenv|mkdir|clone|create)\b|>")


def destroys(text: str) -> bool:
    """
    >>> destroys("sudo kill -9 8194"), destroys("pip install --force-reinstall numpy")
    (True, False)
    """
    return _DESTROYS.search(text) is not None


def is_private(text: str) -> bool:
    """Whether it names an id of its run, or a temporary file that it does not itself create."""
    return bool(_IDS.search(text) or (_TEMPORARY.search(text) and not _CREATES.search(text)))


def without_ids(text: str) -> str:
    """
    >>> without_ids("git checkout -B fix 4a72da71001f")
    'git checkout -B fix {id}'
    """
    return _IDS.sub("{id}", text)

"""The web console's files, which the server serves as they are and a report holds inline."""

from functools import cache
from pathlib import Path

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def assets() -> dict[str, str]:
    """The text of each file, by its path within `static`."""
    root = Path(__file__).with_name("static")
    found = (each for each in root.rglob("*") if each.suffix[1:] in MEDIA_TYPES)
    return {each.relative_to(root).as_posix(): each.read_text("utf-8") for each in found}

"""What a hook remembers between calls: small files in the user's state folder, which hold no one's text."""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from emotrace.integrations.policy import REST_SECONDS

_KEPT_SECONDS = 7 * 86_400


class HookState:
    """If the folder cannot be written, advice may be shown again, and nothing fails."""

    def __init__(self, url: str, subject: str, session: str) -> None:
        self._folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "emotrace")
        self._session = _digest(url, subject, session)
        self._away = self._folder / f"{_digest(url)}.away"
        self._start = self._folder / f"{self._session}.start"
        self._stop = self._folder / f"{self._session}.stop"

    def is_new(self, *names: str) -> bool:
        """True for one caller only, also among the hooks of parallel tool calls."""
        try:
            self._write(self._folder / f"{self._session}.{_digest(*names)}", "", "x")
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def forget_shown(self) -> None:
        """Also removes what sessions that never ended have left."""
        with suppress(OSError):
            for file in self._folder.iterdir():
                if file.stem == self._session or file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()

    def start_of_turn(self) -> dict[str, Any] | None:
        """The session's waste when the user last spoke."""
        with suppress(OSError, ValueError):
            return dict(json.loads(self._start.read_text()))
        return None

    def start_turn(self, answer: dict[str, Any]) -> None:
        with suppress(OSError):
            self._write(self._start, json.dumps({n: answer[n] for n in ("wasted_steps", "wasted_tokens")}))

    def pending_stop(self) -> str:
        """Why the policy ended this turn, if it did."""
        with suppress(OSError):
            return self._stop.read_text()
        return ""

    def set_stop(self, reason: str) -> None:
        with suppress(OSError):
            self._write(self._stop, reason)

    def is_resting(self) -> bool:
        with suppress(OSError):
            return 0 <= time.time() - self._away.stat().st_mtime < REST_SECONDS
        return False

    def rest(self) -> None:
        with suppress(OSError):
            self._write(self._away, "-")

    def _write(self, file: Path, text: str, mode: str = "w") -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        with file.open(mode) as opened:
            opened.write(text)


def _digest(*names: str) -> str:
    return sha256(ascii(names).encode()).hexdigest()[:24]

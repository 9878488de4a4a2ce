"""What a client does while a fault strikes: events, feedback and an erasure, each sent until accepted."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import cycle, zip_longest

import httpx

from tests.support.processes import eventually
from tests.support.runs import failing, note, outcome, rescued_run, session, smooth_run, stuck_run, user

# Only the text of erased subjects has the first, and only one message in a round has the second.
ERASED = "marmalade"
POISON = "quagmire"
QUESTION = "where do we keep invoices"
_NOTES = (
    "The invoices live in the billing schema.",
    "Deploys wait for the night.",
    "Ada likes short answers.",
)
# Events that give no time get their arrival's, in which two deployments differ.
_FIRST_TIME = datetime(2026, 6, 1, 9, tzinfo=UTC)
# Events over a day old call no webhook.
_RECENT_TIME = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)


def generated_runs(name, count=12):
    """Too few for a subject's past runs to set its limits, which would depend on the order of their ends."""
    kinds = cycle((rescued_run, smooth_run, stuck_run))
    return [next(kinds)(f"{name}-{number}", subject=f"{name}-{number % 4}") for number in range(count)]


class Round:
    """`begin` and `proceed` send the two halves of each run, so a fault between them finds all open."""

    def __init__(self, name, runs):
        erased, told = f"erased-{name}", [user(f"My {ERASED} recipe is lost"), *failing(table=ERASED)]
        doomed = [session(f"{name}-{number}", *told, subject=erased) for number in range(4)]
        poisoned = session(
            f"{name}-poisoned", note(f"A {POISON} in {name}"), user("Go on"), outcome("success")
        )
        looping = session(f"{name}-loop", *failing(8))
        afresh = session(f"{name}-afresh", user("Let us start again"), subject=erased)
        runs, doomed = list(map(_timed, runs)), list(map(_timed, doomed))
        poisoned, looping, afresh = _timed(poisoned), _timed(looping, _RECENT_TIME), _timed(afresh)
        self.name = name
        self.first = _interleave([*(run[: len(run) // 2] for run in runs), *doomed, poisoned])
        self.second = _interleave([*(run[len(run) // 2 :] for run in runs), looping, afresh])
        self.kept = [event for run in (*runs, poisoned, looping, afresh) for event in run]


class Traffic:
    """One round against one deployment, whose `url` may change."""

    def __init__(self, deployment, round, request_events=40):
        self._deployment, self._round, self._request_events = deployment, round, request_events
        self._sending = self._feedback = None
        self.name, self.copies, self.refusals = round.name, 1, 0

    def begin(self):
        """Returns once the feedback and the first half have been accepted."""
        self.give_feedback()
        self._send(self._round.first)

    def send_all(self):
        self._send(self._round.first)
        self._send_rest()

    def give_feedback(self):
        question = {"subject": "reader", "query": QUESTION, "k": 3}
        recall = self._ask("POST", "/v1/recall", question).json()
        self._feedback = {"recall_id": recall["recall_id"], "useful": [min(h["id"] for h in recall["hits"])]}
        self._ask("POST", "/v1/feedback", self._feedback).raise_for_status()

    def proceed(self):
        """Start on the erasure and the second half, in the background."""
        if not self._sending:
            thread = ThreadPoolExecutor(1)
            self._sending = thread.submit(self._send_rest)
            thread.shutdown(wait=False)

    def finish(self):
        """Returns once all of the round has been accepted, and the stages have been through it."""
        if not self._feedback:
            self.begin()
        self.proceed()
        self.await_sent()
        self.settle()

    def await_sent(self):
        self._sending.result()

    def settle(self):
        eventually(lambda: self._ask("POST", "/v1/events?wait=true", []).status_code == 200)

    def prime(self):
        """Store what `begin` recalls."""
        # It moves the older of two like vectors, and which is older depends on how sessions interleave.
        self._ask("PUT", "/v1/settings", {"mechanisms": {"separation": False}}).raise_for_status()
        self._send(reader_notes())
        self.settle()

    def _send_rest(self):
        self._ask("DELETE", f"/v1/subjects/erased-{self.name}").raise_for_status()
        self._send(self._round.second)
        # Either it counts once, or its recall went with a Redis that crashed.
        if self._feedback:
            assert self._ask("POST", "/v1/feedback", self._feedback).status_code in (200, 404)

    def _send(self, events):
        for start in list(range(0, len(events), self._request_events)) * self.copies:
            part = events[start : start + self._request_events]
            answer = self._ask("POST", "/v1/events", part)
            assert answer.json() == {"accepted": len(part), "rejected": []}, answer.text

    def _ask(self, method, path, body=None):
        def answered():
            try:
                answer = self._deployment.http.request(method, self._deployment.url + path, json=body)
                if answer.status_code not in (429, 503):
                    return answer
            except httpx.TransportError:
                pass
            self.refusals += 1
            return None

        return eventually(answered, pause=0.2)


def reader_notes():
    return _timed(session("notes", *map(note, _NOTES), subject="reader"))


def _timed(run, first=_FIRST_TIME):
    return [{"time": (first + timedelta(seconds=n)).isoformat()} | event for n, event in enumerate(run)]


def _interleave(runs):
    return [event for events in zip_longest(*runs) for event in events if event]

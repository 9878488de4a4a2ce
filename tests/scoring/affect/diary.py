"""One subject, written to and read through the public API. An event's id names its memory."""

START = 1_262_304_000  # 2010-01-01
DAY = 86_400


def note(id, text, valence=None, arousal=0.0, *, day=0.0, session="s", kind="note", **fields):
    labels = {} if valence is None else {"affect": {"valence": valence, "arousal": arousal, "dominance": 0}}
    event = {"id": id, "session": session, "kind": kind, "text": text, "time": START + day * DAY}
    return event | labels | fields


def says(id, text, **fields):
    return note(id, text, kind="user", **fields)


class Diary:
    def __init__(self, client, subject="ana"):
        self.client, self.subject = client, subject

    def write(self, *events):
        answer = self.client.send([event | {"subject": self.subject} for event in events], wait=True)
        assert answer["rejected"] == []

    def memories(self, **filters):
        page = self.client.memories(self.subject, limit=1_000, kind=["message", "note"], **filters)
        return {memory["event"]: memory for memory in page["memories"]}

    def state(self):
        return self.client.subject(self.subject)

    def recall(self, query, **options):
        return {hit["event"]: hit for hit in self.client.recall(self.subject, query, **options)["hits"]}

    def confirm(self, query, *events, **options):
        ids = self.memories()
        recalled = self.client.recall(self.subject, query, **options)
        self.client.feedback(recalled["recall_id"], [ids[event]["id"] for event in events], wait=True)

    def cosine(self, query, event):
        return self.recall(query, strategy="semantic", k=200)[event]["score"]

    def links(self, event):
        """Each of a memory's links, as its kind and the event that it leads to, with its strength."""
        memories = self.memories()
        events = {memory["id"]: name for name, memory in memories.items()}
        return {(link["kind"], events[link["memory"]]): link["strength"] for link in memories[event]["links"]}

    def escalations(self, session="s"):
        alerts = self.client.episode(self.subject, session)["alerts"]
        return [(alert["event"], alert["cleared"]) for alert in alerts if alert["kind"] == "escalate"]

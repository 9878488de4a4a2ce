import gzip

import orjson

from tests.scoring.affect.diary import says
from tests.shared import shared_file

# No complaint about the agent, so only the estimated affect can tell.
GRIEF = ["I cried all night again.", "I feel hopeless and miserable.", "Everything is so sad and painful."]


def grieve(name, **fields):
    return [says(f"{name} {n}", text, **fields) for n, text in enumerate(GRIEF)]


def test_a_user_who_stays_upset_is_escalated_once_until_they_calm(diary):
    diary.write(*grieve("first")[:2])
    assert diary.escalations() == []
    diary.write(grieve("first")[2], says("pause", "It is Tuesday."), *grieve("more"))
    assert diary.escalations() == [("first 2", None)]
    diary.write(says("better", "Thank you, I feel so much better now!"), *grieve("again"))
    assert diary.escalations() == [("first 2", "better"), ("again 2", None)]


def test_upset_turns_of_different_people_or_sessions_do_not_add_up(diary):
    diary.write(*(event | {"speaker": event["id"]} for event in grieve("group")))
    diary.write(*(event | {"session": event["id"]} for event in grieve("apart")))
    assert diary.escalations() == diary.escalations("apart 2") == []


def test_an_escalation_by_labels_is_not_doubled(diary):
    diary.write(*grieve("labelled", emotion="furious"), *grieve("more", emotion="furious"))
    diary.write(*grieve("estimated", session="t"), *grieve("then labelled", session="t", emotion="furious"))
    assert len(diary.escalations()) == len(diary.escalations("t")) == 1


def test_ordinary_customers_are_not_escalated_by_estimates(diary):
    events = map(
        orjson.loads, gzip.decompress(shared_file("runs/airline.jsonl.gz").read_bytes()).splitlines()
    )
    spoken = [event for event in events if event["kind"] == "user"][:250]
    diary.write(*spoken)
    episodes = diary.client.episodes(diary.subject)["episodes"]
    assert len(episodes) > 20
    assert [a for episode in episodes for a in episode["alerts"] if "estimated" in a["evidence"]] == []

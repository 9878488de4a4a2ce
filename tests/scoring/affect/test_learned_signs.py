import random

from tests.scoring.affect.diary import note

TOPICS = [
    "the garden",
    "my sister",
    "the office",
    "our holiday",
    "the choir",
    "my bicycle",
    "school",
    "the flat",
]
SAD = {"valence": -0.7, "arousal": -0.2}
GLAD = {"valence": 0.7, "arousal": 0.2}


def test_one_context_learns_like_moods_and_another_happy_things_for_a_sad_user(diary):
    seeded = random.Random(6)
    # The words do not tell a topic's happy memory from its sad one, and neither does the order.
    events = [
        note(f"{topic}/{tone}", f"A day that I remember, about {topic}.", sign * seeded.uniform(0.5, 0.9))
        for topic in TOPICS
        for tone, sign in (("happy", 1), ("sad", -1))
    ]
    seeded.shuffle(events)
    diary.write(*events)
    ids = {event: memory["id"] for event, memory in diary.memories().items()}
    wanted = [("journal", SAD, "sad"), ("journal", GLAD, "happy"), ("comfort", SAD, "happy")]

    def ask(task, affect, topic):
        return diary.client.recall(diary.subject, topic, context={"task_type": task}, affect=affect, k=5)

    def right(task, affect, tone):
        return [ask(task, affect, topic)["hits"][0]["event"] == f"{topic}/{tone}" for topic in TOPICS[4:]]

    assert not any(right("comfort", SAD, "happy"))
    for _ in range(25):
        for task, affect, tone in wanted:
            topic = seeded.choice(TOPICS[:4])
            diary.client.feedback(ask(task, affect, topic)["recall_id"], [ids[f"{topic}/{tone}"]], wait=True)
    assert [right(*case) for case in wanted] == [[True] * 4] * 3

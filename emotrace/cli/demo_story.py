"""What the demo does, through the public API. Each part returns what it saw."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

from emotrace.cli.demo_agent import Agent
from emotrace.client.clients import Client
from emotrace.integrations.guard import Guard
from emotrace.integrations.policy import Mode

Json = dict[str, Any]

SUBJECT = "sql-agent"
_PATIENCE_SECONDS = 30
# Each note, with a question that it answers.
_NOTES = {
    "The ledger stores money in cents, net of tax.": "Are amounts in dollars or in cents?",
    "Refunds are entered as negative rows on the day of the return.": "How are refunds recorded?",
    "The west region opened in March, so its year is short.": "Why is revenue so low in the west?",
    "Finance wants the revenue report by the third working day.": "When is the revenue report due?",
    "The ledger is reloaded at two each night and is locked meanwhile.": "Why was the ledger locked?",
    "Online sales count toward the region of the delivery address.": "Which region gets an online order?",
}


def first_agent(client: Client) -> Json:
    """It falls into the trap and finds its own way out."""
    return _run(client, "first", "north", Agent.exploring)


def second_agent(client: Client) -> Json:
    """It cannot read a schema, and has a guard."""
    return _guarded_run(client, "second", "advise")


def unadvised_agent(client: Client) -> Json:
    """The second agent again, with a guard that only observes."""
    return _guarded_run(client, "unadvised", "observe")


def recall(client: Client) -> Json:
    """Store the notes, and ask one question twice."""
    client.send(
        [{"subject": SUBJECT, "session": "notes", "kind": "note", "text": note} for note in _NOTES], wait=True
    )
    query = next(iter(_NOTES.values()))
    first, again = (client.recall(SUBJECT, query, k=2) for _ in range(2))
    return {"query": query, "hits": first["hits"], "cached": [first["cached"], again["cached"]]}


def feedback(client: Client) -> Json:
    """Ask each question, and name the note that answers it."""
    ids = {memory["text"]: memory["id"] for memory in client.memories(SUBJECT, kind="note")["memories"]}
    query = next(iter(_NOTES.values()))
    before = client.recall(SUBJECT, query)["weights"]
    for note, question in _NOTES.items():
        client.feedback(client.recall(SUBJECT, question)["recall_id"], [ids[note]], wait=True)
    return {"rounds": len(_NOTES), "before": before, "after": client.recall(SUBJECT, query)["weights"]}


def _run(client: Client, session: str, region: str, plan: Callable[[Agent], Iterator[str]]) -> Json:
    steps: list[Json] = []

    def report(event: Json) -> None:
        # A real agent's model takes seconds between steps; this one waits for the pipeline instead.
        client.send({"subject": SUBJECT, "session": session, **event}, wait=True)
        now = client.now(SUBJECT, session)
        steps.append({**event, **{name: now[name] for name in ("state", "intensity", "stuck")}})

    agent = Agent(region, report)
    agent.run(plan(agent))
    episode = client.episode(SUBJECT, session)
    return {
        "goal": steps[0]["text"],
        "steps": steps[1:-1],
        "alerts": episode["alerts"],
        "outcome": episode["outcome"],
    }


def _guarded_run(client: Client, session: str, policy: Mode) -> Json:
    calls: list[Json] = []
    agent = Agent("south", calls.append)
    guard = Guard(SUBJECT, policy=policy, client=client, timeout=_PATIENCE_SECONDS)
    if find_spec("langchain"):
        from emotrace.cli.demo_langchain import run_with_langchain

        source = f'LangChain, with middleware=[EmotraceMiddleware("{SUBJECT}")], adds to the prompt:'
        advice = run_with_langchain(agent, guard, session)
    else:
        source = "A plain loop, as LangChain is not installed, gets from run.advice():"
        advice = _run_in_a_loop(agent, guard, session)
    guard.outcome(session, "success" if agent.solved else "failure")
    client.flush(wait=True)
    episode = client.episode(SUBJECT, session)
    states = {state["event"]: state for state in episode["states"]}
    stuck_at = {alert["event"] for alert in episode["alerts"] if alert["kind"] == "stuck"}
    events = [step["event"] for step in episode["steps"] if step["kind"] == "tool"]
    steps = [
        call | {name: states[event][name] for name in ("state", "intensity")} | {"stuck": event in stuck_at}
        for call, event in zip(calls, events, strict=True)
    ]
    seen = {"goal": agent.goal, "steps": steps, "alerts": episode["alerts"], "outcome": episode["outcome"]}
    return seen | {"lookup": source, "advice": advice}


def _run_in_a_loop(agent: Agent, guard: Guard, session: str) -> str:
    """Returns the advice that the model read."""
    with guard.run(session) as run:
        run.user(agent.goal)
        run.advice()  # The scripted model pays no heed to the briefing.
        steps, advice = 0, ""
        while query := agent.next_query(steps, advice):
            run.tool("sql", query, agent.sql(query))
            steps, advice = steps + 1, advice + run.advice()
    return advice

"""Every Prometheus metric. Label values come from fixed sets, never from users' text."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


def _counter(name: str, meaning: str, label: str, *values: str) -> Counter:
    """Each series starts at zero, since `rate` cannot see the first rise of one that was absent."""
    counter = Counter(f"emotrace_{name}", meaning, [label])
    for value in values:
        counter.labels(value)
    return counter


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"emotrace_{name}", meaning, labels, multiprocess_mode="livemax")


_STAGES = ("detect", "remember", "advise", "learn")
_STATES = ("confident", "uncertain", "confused", "frustrated", "insight", "breakthrough")

ACCEPTED = Counter("emotrace_accepted", "Events that the API wrote to the log.")
REJECTS = _counter("rejects", "Events refused as bad.", "where", "api", "detect")
REQUESTS = Counter("emotrace_requests", "HTTP requests.", ["route", "status"])
REQUEST_SECONDS = Histogram("emotrace_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS)
RECALLS = _counter("recalls", "Recalls, by whether the cache had them.", "cache", "hit", "miss")

EVENTS = _counter("events", "Events read by detect.", "kind", "user", "agent", "note", "tool", "outcome")
DUPLICATES = _counter("duplicates", "Repeats that were dropped.", "stage", "detect", "learn")
STATES = _counter("states", "Events by the state read from them.", "state", *_STATES)
EPISODES = _counter("episodes", "Episodes closed.", "outcome", "success", "failure", "unknown", "idle")
ALERTS = _counter(
    "alerts", "Alerts raised.", "kind", "stuck", "escalate", "silent", "false_success", "untested", "costly"
)
MEMORIES = _counter("memories", "Memories stored.", "kind", "message", "note", "fix", "episode", "fact")
SHARED_TEXTS = Counter("emotrace_shared_texts", "Texts that a worker embedded for a busier one.")
ADVICE = _counter("advice", "Searches for a stuck session's fixes.", "result", "found", "none")
FEEDBACK = _counter("feedback", "Feedback learned from.", "source", "caller", "outcome")
WEBHOOKS = _counter("webhooks", "Webhook deliveries.", "result", "delivered", "failed", "abandoned")
LLM_CALLS = _counter("llm_calls", "Calls to the language model.", "result", "answered", "failed", "invalid")
DEAD_LETTERS = _counter("dead_letters", "Items that a stage set aside.", "stage", *_STAGES)
RETRIES = _counter("retries", "Batches that were tried again.", "stage", *_STAGES)
RESTARTS = _counter("restarts", "Stage processes that the worker restarted.", "stage", *_STAGES)

_CAUSES = ("failure", "loop", "test", "other")
TOKENS = _counter("tokens", "Tokens that sessions spent.", "price", "known", "unknown")
DOLLARS = _counter("dollars", "What sessions spent, where a price is known.", "price", "reported", "table")
WASTED_STEPS = _counter("wasted_steps", "Steps that failed or got nowhere.", "trouble", *_CAUSES)
WASTED_TOKENS = _counter("wasted_tokens", "Tokens of wasted steps.", "trouble", *_CAUSES)
WASTED_DOLLARS = _counter("wasted_dollars", "What wasted steps cost.", "trouble", *_CAUSES)

BATCH_SECONDS = Histogram("emotrace_batch_seconds", "Time to do one batch.", ["stage"], buckets=_SECONDS)
DELAY_SECONDS = Histogram(
    "emotrace_delay_seconds",
    "From the oldest record of a batch entering the stage's topic to the commit.",
    ["stage"],
    buckets=_SECONDS,
)

LAG = _gauge("lag_records", "Records that a stage has yet to commit.", "stage")
STALLED = _gauge("stalled", "1 while a stage has lag and makes no progress.", "stage")
BACKLOG = _gauge("backlog_events", "Accepted events that cannot be recalled yet.")
SESSIONS = _gauge("sessions", "Sessions by their present state; stuck ones count apart.", "state")

"""Every limit on the size of input."""

NAME_CHARS = 512
# Longer messages, and longer tool input and output, keep their head and tail instead of being refused.
TEXT_CHARS = 200_000
TOOL_CHARS = 32_000
METADATA_BYTES = 64_000
LOGPROBS = 32_768
ACTIVATIONS = 512
NESTING = 64
# Below Kafka's default of 1 MB a record, with room for what the stages add.
EVENT_BYTES = 850_000
BATCH_EVENTS = 100_000
BODY_BYTES = 64 * 1024 * 1024
# JSON values or protobuf fields in one event or one OTLP export. Each takes up to 240 bytes once built.
BODY_VALUES = 600_000
# Any request that carries no events. The longest text fits even if all of it is escaped.
SMALL_BODY_BYTES = 4 * 1024 * 1024
SMALL_BODY_VALUES = 250_000
# One record of a file: a line, a table's row, or a run that is saved as one JSON value.
RECORD_CHARS = 128 * 1024 * 1024
CONTEXTS_PER_TENANT = 10_000
# Troubles and cost are summed over at most this many of the latest sessions.
REPORTED_SESSIONS = 100_000
HITS = 1_000
PAGE = 1_000

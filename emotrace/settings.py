"""The operator's settings. Each can be given as a variable: `idle_seconds` is EMOTRACE_IDLE_SECONDS.

The comments on the fields are their text in docs/reference.md.
"""

import os
from ipaddress import ip_network
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from emotrace.errors import EmotraceError

_Count = Annotated[int, Meta(ge=1)]
_Seconds = Annotated[float, Meta(gt=0)]
_Port = Annotated[int, Meta(ge=0, le=65_535)]


class Settings(Struct, frozen=True, kw_only=True):
    # Where `serve` listens. Any address but loopback needs a key.
    host: str = "127.0.0.1"
    port: _Port = 8470
    # A worker's probes and metrics; 0 takes a free port.
    metrics_port: _Port = 0
    # The folder of the private Redis, used when no other is named.
    data: str = "emotrace-data"
    # `redis://USER:PASSWORD@HOST:PORT/DB`, a node of a cluster too; `rediss://…?ssl_ca_certs=FILE`;
    # `unix:///PATH`; or `redis+sentinel://HOST:PORT,HOST:PORT/SERVICE`, with `?sentinel_password=`.
    redis: str = ""

    # Bootstrap servers. Without them the log is kept in Redis.
    kafka: str = ""
    # Begins each topic's and group's name.
    kafka_prefix: str = "emotrace"
    # For topics that emotrace creates. 0 replicas means as many as there are brokers, up to 3.
    kafka_partitions: _Count = 12
    kafka_replicas: Annotated[int, Meta(ge=0)] = 0
    kafka_retention_hours: _Seconds = 168
    # TLS to the brokers, with a private CA or a client certificate if given.
    kafka_tls: bool = False
    kafka_ca_file: str = ""
    kafka_cert_file: str = ""
    kafka_key_file: str = ""
    # SASL: `PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`.
    kafka_sasl_mechanism: Literal["", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = ""
    kafka_username: str = ""
    kafka_password: str = ""

    # The model that embeds texts; see [models](models.md).
    embedder: str = "minilm"
    # Threads that it may use.
    embedder_threads: _Count = 1
    # A file from `emotrace calibrate`.
    calibration: str = ""
    # The operator's webhook for every tenant's alerts, and the secret that signs them.
    webhook_url: str = ""
    webhook_secret: str = ""
    # Private networks that tenants' [alert routes](paging.md) may reach, such as `10.2.0.0/16,127.0.0.1`.
    route_networks: str = ""
    # The optional LLM tier: an OpenAI-compatible endpoint, its model and key, and the time for an answer.
    llm_url: str = ""
    llm_model: str = ""
    llm_key: str = ""
    llm_seconds: _Seconds = 60

    # Without an event, until an episode closes.
    idle_seconds: _Seconds = 1_800
    # Until `?wait=true` answers 202.
    wait_seconds: _Seconds = 120
    # Of lag without progress, until `/healthz` fails.
    stall_seconds: _Seconds = 60
    # Events and drafts waiting, from which writes get 429 if much of that is their tenant's and subject's.
    max_backlog: _Count = 100_000
    # Of waiting records, that each stage reads ahead to let live work go first.
    read_ahead_megabytes: _Count = 256
    # The latest event ids, by which repeats are known.
    ids_per_subject: _Count = 1_000_000
    # For the indexes of recently used subjects, in each process.
    index_megabytes: _Count = 1_024
    # For each tenant's records of recalls; past it the oldest go.
    recall_megabytes: _Count = 64
    # Quotas for each tenant; 0 is none. A request that would pass one is refused with 403.
    max_subjects: Annotated[int, Meta(ge=0)] = 0
    # As `max_subjects`. Sessions count until they are erased, whether open or closed.
    max_sessions: Annotated[int, Meta(ge=0)] = 0
    # As `max_subjects`. At the quota, messages, notes and new sessions are refused.
    max_memories: Annotated[int, Meta(ge=0)] = 0
    # For which a recall takes feedback.
    recall_id_seconds: _Count = 86_400

    def __repr__(self) -> str:
        return "Settings(...)"  # Several of them hold secrets.


def load_settings(**flags: Any) -> Settings:
    """Flags that are not None win over variables, and variables over the defaults."""
    values = {}
    for field in msgspec.structs.fields(Settings):
        variable = f"EMOTRACE_{field.name.upper()}"
        flag = flags.get(field.name)
        value = os.environ.get(variable, "") if flag is None else str(flag)
        if value:
            try:
                values[field.name] = msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError as error:
                place = variable if flag is None else "--" + field.name.replace("_", "-")
                raise EmotraceError(f'{place} cannot be "{value}": {error}') from None
    settings = Settings(**values)
    for name, url in (("WEBHOOK", settings.webhook_url), ("LLM", settings.llm_url)):
        if url and not url.startswith(("http://", "https://")):
            raise EmotraceError(f"EMOTRACE_{name}_URL must begin with http:// or https://")
    for network in settings.route_networks.replace(",", " ").split():
        try:
            ip_network(network, strict=False)
        except ValueError:
            raise EmotraceError(
                f'EMOTRACE_ROUTE_NETWORKS holds "{network}"; give addresses or networks, such as 10.2.0.0/16'
            ) from None
    if settings.llm_url and not settings.llm_model:
        raise EmotraceError("name the model as EMOTRACE_LLM_MODEL beside EMOTRACE_LLM_URL")
    if settings.webhook_url and not settings.webhook_secret:
        raise EmotraceError("webhooks are signed: set EMOTRACE_WEBHOOK_SECRET beside EMOTRACE_WEBHOOK_URL")
    return settings

"""The operator's settings. Each can be given as a variable: `idle_seconds` is EMOTRACE_IDLE_SECONDS."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from emotrace.errors import EmotraceError

_Count = Annotated[int, Meta(ge=1)]
_Seconds = Annotated[float, Meta(gt=0)]
_Port = Annotated[int, Meta(ge=0, le=65_535)]


class Settings(Struct, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: _Port = 8470
    metrics_port: _Port = 0
    data: str = "emotrace-data"
    redis: str = ""

    kafka: str = ""
    kafka_prefix: str = "emotrace"
    kafka_partitions: _Count = 12
    kafka_replicas: Annotated[int, Meta(ge=0)] = 0
    kafka_retention_hours: _Seconds = 168
    kafka_tls: bool = False
    kafka_ca_file: str = ""
    kafka_cert_file: str = ""
    kafka_key_file: str = ""
    kafka_sasl_mechanism: Literal["", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = ""
    kafka_username: str = ""
    kafka_password: str = ""

    embedder: str = "minilm"
    embedder_threads: _Count = 1
    calibration: str = ""
    webhook_url: str = ""
    webhook_secret: str = ""
    llm_url: str = ""
    llm_model: str = ""
    llm_key: str = ""
    llm_seconds: _Seconds = 60

    idle_seconds: _Seconds = 1_800
    wait_seconds: _Seconds = 120
    stall_seconds: _Seconds = 60
    max_backlog: _Count = 100_000
    ids_per_subject: _Count = 1_000_000
    index_megabytes: _Count = 1_024
    recall_megabytes: _Count = 64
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
    if settings.llm_url and not settings.llm_model:
        raise EmotraceError("name the model as EMOTRACE_LLM_MODEL beside EMOTRACE_LLM_URL")
    if settings.webhook_url and not settings.webhook_secret:
        raise EmotraceError("webhooks are signed: set EMOTRACE_WEBHOOK_SECRET beside EMOTRACE_WEBHOOK_URL")
    return settings

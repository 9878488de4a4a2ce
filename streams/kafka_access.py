"""Reaching Kafka: the names, the clients' options, and why a broker refuses us."""

import asyncio
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from kafka import errors

from emotrace.errors import EmotraceError, Unavailable
from emotrace.settings import Settings
from emotrace.streams.topics import Topic

TIMEOUT_MS = 10_000


def topic_name(settings: Settings, topic: Topic) -> str:
    return f"{settings.kafka_prefix}.{topic}"


def group_name(settings: Settings, stage: str) -> str:
    return f"{settings.kafka_prefix}.{stage}"


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.kafka_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file or None)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file or None)
    except OSError as error:
        raise EmotraceError(
            f"cannot load Kafka's TLS files ({error}); check EMOTRACE_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE"
        ) from None
    return context


def client_options(settings: Settings) -> dict[str, Any]:
    return _security(settings) | {
        "bootstrap_servers": [host.strip() for host in settings.kafka.split(",")],
        "client_id": "emotrace",
        "bootstrap_timeout_ms": TIMEOUT_MS,
        "request_timeout_ms": TIMEOUT_MS - 1_000,
        "reconnect_backoff_max_ms": 1_000,
    }


def _security(settings: Settings) -> dict[str, Any]:
    tls, sasl = tls_context(settings), settings.kafka_sasl_mechanism
    return {
        "security_protocol": ("SASL_" if sasl else "") + ("SSL" if tls else "PLAINTEXT"),
        "ssl_context": tls,
        "sasl_mechanism": sasl or None,
        "sasl_plain_username": settings.kafka_username or None,
        "sasl_plain_password": settings.kafka_password or None,
    }


def denial(settings: Settings, operations: str, resource: str) -> str:
    user = f"the user {settings.kafka_username}" if settings.kafka_username else "this client"
    return f"Kafka at {settings.kafka} denies {user} {resource}; add an ACL that allows {operations}"


@contextmanager
def reaching(settings: Settings) -> Iterator[None]:
    """Turns kafka-python's errors into ours."""
    try:
        yield
    except errors.TopicAuthorizationFailedError:
        topics = f"the topics {settings.kafka_prefix}.*"
        raise Unavailable(denial(settings, "Read, Write and Create", topics)) from None
    except errors.KafkaError as error:
        raise Unavailable(
            f"cannot use Kafka at {settings.kafka} ({type(error).__name__}); start the broker, or "
            f"check --kafka, SASL, TLS, and access to the {settings.kafka_prefix}.* topics"
        ) from None


def check_handshake(settings: Settings) -> None:
    """Raises if a broker answers and refuses the connection. kafka-python would retry until it timed out."""
    # On a thread, since the caller may be inside an event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _check_handshake(settings)).result()


async def _check_handshake(settings: Settings) -> None:
    from aiokafka import errors as refusals
    from aiokafka.conn import collect_hosts, create_conn

    for host, port, _ in collect_hosts(settings.kafka):
        broker = f"Kafka at {host}:{port}"
        try:
            (await create_conn(host, port, request_timeout_ms=TIMEOUT_MS, **_security(settings))).close()
            return
        except ssl.SSLCertVerificationError as error:
            raise EmotraceError(
                f"{broker} has a certificate that cannot be trusted ({error.verify_message}); set "
                "EMOTRACE_KAFKA_CA_FILE to the authority that signed it, and use a host name that it lists"
            ) from None
        except refusals.UnsupportedSaslMechanismError:
            raise EmotraceError(
                f"{broker} does not take {settings.kafka_sasl_mechanism}; "
                "set EMOTRACE_KAFKA_SASL_MECHANISM to one that it has enabled"
            ) from None
        except refusals.IllegalSaslStateError:
            raise EmotraceError(f"{broker} takes no SASL; unset EMOTRACE_KAFKA_SASL_MECHANISM") from None
        except refusals.BrokerResponseError as error:
            if error.errno == errors.SaslAuthenticationFailedError.errno:
                raise EmotraceError(
                    f'{broker} refused the password of "{settings.kafka_username}"; '
                    "check EMOTRACE_KAFKA_USERNAME and _PASSWORD"
                ) from None
        except (OSError, refusals.KafkaError):
            continue  # It may only be away, which the clients wait out and report.

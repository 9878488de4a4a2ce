"""Connecting to Redis, directly or through Sentinel."""

import time
from typing import Any
from urllib.parse import urlsplit

import redis
from redis import Redis, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from emotrace.errors import EmotraceError, Unavailable

_FORMS = (
    "redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss://... for TLS, unix:///PATH, "
    "or redis+sentinel://[USER:PASSWORD@]HOST:PORT,HOST:PORT/SERVICE[/DB]"
)
_LOADING_SECONDS = 600


def connect(url: str) -> Redis:
    """A client that has answered once. Messages never repeat the URL's credentials."""
    client = _client(url)
    deadline = time.monotonic() + _LOADING_SECONDS
    while True:
        try:
            info: Any = client.info("server")
            client.exists("emotrace:meta")
            break
        except redis.BusyLoadingError:
            if time.monotonic() > deadline:
                raise Unavailable(f"Redis at {address(url)} is still loading its data; try again") from None
            time.sleep(0.1)
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError):
            raise EmotraceError(
                f"Redis at {address(url)} refused the credentials; put a user that may use the keys "
                "emotrace:* in the URL, as redis://USER:PASSWORD@HOST:PORT"
            ) from None
        except redis.RedisError as error:
            raise Unavailable(
                f"cannot reach Redis at {address(url)} ({type(error).__name__}); start it, or correct --redis"
            ) from None
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        raise EmotraceError(f"Redis at {address(url)} is {info['redis_version']}; install 7.0 or later")
    return client


def address(url: str) -> str:
    """
    >>> address("redis://app:secret@db:6379/0?password=secret")
    'db:6379/0'
    """
    return url.split("://")[-1].rpartition("@")[2].partition("?")[0]


def _client(url: str) -> Redis:
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": 30,
        "socket_connect_timeout": 3,
        "socket_keepalive": True,
        "max_connections": 10_000,
        # Once, for a pooled connection that died with its server. Every write of ours can be repeated.
        "retry": Retry(NoBackoff(), 1),
    }
    if url.startswith("unix:"):
        del options["socket_keepalive"]
    try:
        return _through_sentinel(url, options) if "+sentinel://" in url else Redis.from_url(url, **options)
    except (ValueError, TypeError):
        raise EmotraceError(f"the Redis URL is not one of {_FORMS}") from None


def _through_sentinel(url: str, options: dict[str, Any]) -> Redis:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    scheme = parts.scheme.removesuffix("+sentinel")
    given: dict[str, Any] = parse_url(f"{scheme}://{credentials}{at}primary/{database}?{parts.query}")  # type: ignore[no-untyped-call]
    for unused in ("host", "port", "connection_class"):
        given.pop(unused, None)
    tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
    if scheme == "rediss":
        tls["ssl"] = True
    watching = {"socket_timeout": 2, "password": given.pop("sentinel_password", None), **tls}
    addresses = [(host, int(port)) for host, _, port in (host.rpartition(":") for host in hosts.split(","))]
    sentinel = Sentinel(addresses, sentinel_kwargs=watching | {"retry": options["retry"]})
    client: Redis = sentinel.master_for(service, **(options | given | tls))
    return client

"""Connecting to Redis, directly, through Sentinel, or as a cluster."""

import time
from typing import Any, cast
from urllib.parse import urlsplit

import redis
from redis import Redis, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import ClusterDownError, NoPermissionError, ReadOnlyError
from redis.retry import Retry

from emotrace.errors import EmotraceError, Unavailable
from emotrace.store import keys
from emotrace.store.backend.cluster import Cluster
from emotrace.store.backend.health import hello

_FORMS = (
    "redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss://... for TLS, unix:///PATH, "
    "or redis+sentinel://[USER:PASSWORD@]HOST:PORT,HOST:PORT/SERVICE[/DB]"
)
_LOADING_SECONDS = 600
_FORMING_SECONDS = 10
_OPTIONS: dict[str, Any] = {
    "protocol": 2,
    # How long a paused Redis holds up a request. `?socket_timeout=` in the URL changes it.
    "socket_timeout": 5,
    "socket_connect_timeout": 3,
    "socket_keepalive": True,
    "max_connections": 10_000,
    # Once, for a pooled connection that died with its server. Every write of ours can be repeated.
    "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),
}


class Primary(Redis):
    """One address, behind which a failover may put another server."""

    # Counts the times that a connection turned out to lead to a replica.
    epoch = 0

    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except ReadOnlyError:
            # Connections that only read would never find out.
            self.epoch += 1
            self.connection_pool.update_active_connections_for_reconnect()
            self.connection_pool.disconnect(inuse_connections=False)
            raise


def connect(url: str) -> Redis:
    """A client that has answered once. Messages never repeat the URL's credentials."""
    began = time.monotonic()
    while True:
        try:
            return _checked(url)
        except redis.BusyLoadingError:
            if time.monotonic() > began + _LOADING_SECONDS:
                raise Unavailable(f"Redis at {address(url)} is still loading its data; try again") from None
        except ClusterDownError:
            if time.monotonic() > began + _FORMING_SECONDS:
                raise Unavailable(
                    f"the cluster of {address(url)} is down, or serves only some slots; "
                    "see `redis-cli --cluster check`"
                ) from None
        except redis.AuthenticationError:
            raise EmotraceError(
                f"Redis at {address(url)} refused the credentials; put a user that may use the keys "
                "emotrace:* in the URL, as redis://USER:PASSWORD@HOST:PORT"
            ) from None
        except NoPermissionError as error:
            raise EmotraceError(
                f"Redis at {address(url)} knows the user, but its ACL refuses what emotrace needs ({error}); "
                "allow ~emotrace:* +@all -@dangerous +info"
            ) from None
        except redis.RedisError as error:
            raise Unavailable(
                f"cannot reach Redis at {address(url)} ({type(error).__name__}); start it, or correct --redis"
            ) from None
        time.sleep(0.1)


def _checked(url: str) -> Redis:
    client = _client(url)
    try:
        server = hello(client)
    except redis.ResponseError as error:
        if str(error).startswith("unknown command"):
            raise EmotraceError(f"Redis at {address(url)} is too old; install 7.0 or later") from None
        if "cluster mode" in str(error):
            raise EmotraceError(
                f"{address(url)} is a cluster, which has only database 0; leave it out"
            ) from None
        if "DB index" in str(error):
            raise EmotraceError(
                f"{address(url)} names a database that is not there; a cluster has only database 0"
            ) from None
        raise
    if int((version := server[b"version"].decode()).split(".")[0]) < 7:
        raise EmotraceError(f"Redis at {address(url)} is {version}; install 7.0 or later")
    if server[b"mode"] == b"cluster":
        with client:
            if url.startswith("unix:"):
                raise EmotraceError(f"{address(url)} is a cluster's node; give its redis://HOST:PORT")
            if client.cluster("INFO")["cluster_state"] != "ok":
                raise ClusterDownError("")
        client = cast(Redis, Cluster(url, **_OPTIONS))
    client.eval("#!lua flags=no-writes\nreturn redis.call('EXISTS', KEYS[1])", 1, keys.META)
    return client


def address(url: str) -> str:
    """
    >>> address("redis://app:secret@db:6379/0?password=secret")
    'db:6379/0'
    """
    return url.split("://")[-1].rpartition("@")[2].partition("?")[0]


def _client(url: str) -> Redis:
    options = dict(_OPTIONS)
    if url.startswith("unix:"):
        del options["socket_keepalive"]
    try:
        return _through_sentinel(url, options) if "+sentinel://" in url else Primary.from_url(url, **options)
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

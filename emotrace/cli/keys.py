"""`emotrace keys`. It works on the store itself, whether or not a server is running on it."""

from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from emotrace.cli.options import AsJson, Data, RedisUrl
from emotrace.cli.output import show
from emotrace.errors import EmotraceError
from emotrace.schemas import limits
from emotrace.settings import load_settings

if TYPE_CHECKING:
    from redis import Redis

_STORE_FILES = ("redis.lock", "appendonlydir")

keys = Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


class _Role(StrEnum):
    write = "write"
    read = "read"
    admin = "admin"


@keys.command()
def create(
    tenant: Annotated[str, Option(help="Data sent with no keys belongs to the tenant `default`.")],
    role: Annotated[list[_Role], Option(help="May be repeated: an agent needs write and read.")],
    data: Data = None,
    redis: RedisUrl = None,
    new: Annotated[
        bool, Option("--new", help="Make the data folder, before the server's first start.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a new key. Only its hash is stored. From the first key on, every request needs one."""
    from emotrace.store.tenants import create_key

    if not tenant.strip() or len(tenant) > limits.NAME_CHARS or not tenant.isprintable():
        raise EmotraceError(f"--tenant must be 1 to {limits.NAME_CHARS} printable characters")
    roles: list[Any] = sorted({each.value for each in role})
    with _store(data, redis, new) as store:
        key = create_key(store, tenant, roles)
    show({"key": key, "tenant": tenant, "roles": roles}, as_json, key)


@keys.command("list")
def list_(data: Data = None, redis: RedisUrl = None, as_json: AsJson = False) -> None:
    """List the keys by their ids."""
    from emotrace.store.tenants import list_grants

    with _store(data, redis) as store:
        grants = list_grants(store)
    show(grants, as_json, *(f"{g.id}  {g.created}  {'+'.join(g.roles):10}  {g.tenant}" for g in grants))


@keys.command()
def revoke(
    id: Annotated[str, Argument(help="As `keys list` shows it.")], data: Data = None, redis: RedisUrl = None
) -> None:
    """Revoke a key, from the next request on."""
    from emotrace.store.tenants import revoke_key

    with _store(data, redis) as store:
        if not revoke_key(store, id):
            raise EmotraceError("no key has that id; `emotrace keys list` shows them")


def _store(data: str | None, redis: str | None, new: bool = False) -> AbstractContextManager["Redis"]:
    from emotrace.store.backend.folder import visit

    settings = load_settings(data=data, redis=redis)
    folder = Path(settings.data).expanduser().resolve()
    # A key in the wrong store would leave the real server open to all.
    if not (settings.redis or new or any((folder / name).exists() for name in _STORE_FILES)):
        raise EmotraceError(
            f"there is no store in {folder}; give the server's --data DIR or --redis URL, "
            "or use `emotrace keys create --new` before its first start"
        )
    return visit(settings, create=True)

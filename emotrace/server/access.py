"""Who is asking, and whether they may."""

import ipaddress
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param
from msgspec import Struct

from emotrace.schemas.events import DEFAULT_TENANT
from emotrace.schemas.tenants import Role, TenantSettings
from emotrace.server.services import Services
from emotrace.store.tenants import KEY_PREFIX, Access, read_access

ACCESS = "emotrace.access"
read_bearer = HTTPBearer(auto_error=False)
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(read_bearer)]


class Caller(Struct):
    tenant: str
    settings: TenantSettings


@lru_cache(64)
def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "::1", "127.0.0.1.example.com", "0.0.0.0")]
    [True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def admit(request: Request, *roles: Role) -> Caller:
    """With no roles, any known key will do. The key is looked up once for a request."""
    app: Services = request.app.state.services
    scheme, key = get_authorization_scheme_param(request.headers.get("authorization"))
    key = key if scheme.lower() == "bearer" else ""
    if ACCESS not in request.scope:
        request.scope[ACCESS] = read_access(app.redis, key)
    access: Access = request.scope[ACCESS]
    if grant := access.grant:
        if not set(roles) <= set(grant.roles) and "admin" not in grant.roles:
            needed, held = " and ".join(roles), " and ".join(grant.roles)
            raise HTTPException(403, f"this needs a key with the role {needed}, not {held}")
        return Caller(grant.tenant, access.settings)
    # One of our keys was meant for some tenant, so it must not fall through to the default one.
    if key.startswith(KEY_PREFIX) or not is_loopback(app.settings.host) or access.has_keys:
        problem = "the key is not known" if key else "this needs an API key"
        raise HTTPException(
            401, f"{problem}; send one as Authorization: Bearer KEY", {"WWW-Authenticate": "Bearer"}
        )
    return Caller(DEFAULT_TENANT, access.settings)


def _needing(*roles: Role) -> Callable[..., Caller]:
    def caller(request: Request, _documented: _Bearer) -> Caller:
        return admit(request, *roles)

    return caller


Anyone = Annotated[Caller, Depends(_needing())]
Reader = Annotated[Caller, Depends(_needing("read"))]
Writer = Annotated[Caller, Depends(_needing("write"))]
ReaderAndWriter = Annotated[Caller, Depends(_needing("read", "write"))]
Admin = Annotated[Caller, Depends(_needing("admin"))]

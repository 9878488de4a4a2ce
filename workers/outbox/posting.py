"""One POST to an address that a tenant chose, which may not lead into the server's own network."""

import hashlib
import hmac
import socket
import time
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from emotrace.errors import EmotraceError

TIMEOUT_SECONDS = 5
_NAT64 = ip_network("64:ff9b::/96")
_tls = cache(httpx.create_ssl_context)


class NotDelivered(EmotraceError):
    """Its message never holds the URL, which is often a secret."""

    def __init__(self, problem: str, refused: bool = False) -> None:
        super().__init__(problem)
        # The receiver answers, and will not take this body.
        self.refused = refused


class Forbidden(NotDelivered):
    pass


def signature_headers(secret: str, body: bytes) -> dict[str, str]:
    stamp = str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{stamp}.".encode() + body, hashlib.sha256).hexdigest()
    return {"Emotrace-Timestamp": stamp, "Emotrace-Signature": f"sha256={signature}"}


def is_allowed(address: IPv4Address | IPv6Address, networks: str) -> bool:
    """Whether it is public, or in one of the operator's `networks`.

    >>> is_allowed(ip_address("10.1.2.3"), ""), is_allowed(ip_address("::ffff:10.1.2.3"), "10.0.0.0/8")
    (False, True)
    """
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[12:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in ip_network(network, strict=False) for network in networks.replace(",", " ").split()):
        return True
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


def allowed_addresses(url: httpx.URL, networks: str) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NotDelivered(f"the host {url.host} cannot be found") from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not all(is_allowed(ip_address(address), networks) for address in addresses):
        raise Forbidden(
            f"{url.host} is not a public address; the operator can allow it in EMOTRACE_ROUTE_NETWORKS"
        )
    return addresses


def post(address: str, body: bytes, headers: dict[str, str], networks: str) -> None:
    """It connects to the very address that it checked, by no proxy, and follows no redirect."""
    url, problem = httpx.URL(address), ""
    headers = headers | {"Content-Type": "application/json", "Host": url.netloc.decode()}
    with httpx.Client(transport=httpx.HTTPTransport(verify=_tls()), timeout=TIMEOUT_SECONDS) as http:
        for host in allowed_addresses(url, networks)[:2]:
            pinned, name = url.copy_with(host=host), {"sni_hostname": url.raw_host.decode()}
            try:
                with http.stream("POST", pinned, content=body, headers=headers, extensions=name) as answer:
                    if answer.is_success:
                        return
                    status = answer.status_code
                    raise NotDelivered(f"the receiver answered {status}", refused=status in (400, 413, 422))
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                problem = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no connection"
            except httpx.TimeoutException:
                raise NotDelivered(f"no answer within {TIMEOUT_SECONDS} s") from None
            except httpx.HTTPError as error:
                raise NotDelivered(f"the exchange broke off ({type(error).__name__})") from None
    raise NotDelivered(problem)

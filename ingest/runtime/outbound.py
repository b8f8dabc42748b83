"""All outbound HTTP goes through here. It reaches public addresses only, unless the operator allows others."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Timer
from typing import Any, NamedTuple

import httpx2
from django.conf import settings

from ingest.runtime.failures import Failure

Address = IPv4Address | IPv6Address
_CONNECT_SECONDS = 5
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class OutboundError(Exception):
    """The message names the cause, and never the URL's path or query, which may be a secret."""

    def __init__(self, code: str, /, **params: str | float) -> None:
        self.failure = Failure.of(code, **params)
        super().__init__(self.failure)


class Refused(OutboundError):
    """The URL is not allowed, so trying again will not help."""


class Reply(NamedTuple):
    status: int
    headers: httpx2.Headers
    body: bytes


def send(
    method: str,
    url: str,
    *,
    content: bytes | None = None,
    headers: dict[str, str] | None = None,
    seconds: float = 10,
    max_bytes: int = 65_536,
) -> Reply:
    """Any answer, whatever its status, within `seconds` in all. Redirects and proxies are not followed."""
    deadline = time.monotonic() + seconds
    target, addresses = check(url)
    headers = {"User-Agent": "Tokenbook", **(headers or {}), "Accept-Encoding": "identity"}
    try:
        with httpx2.Client(transport=httpx2.HTTPTransport()) as client, _cut_off(deadline) as trace:
            request = client.build_request(method, target, content=content, headers=headers)
            request.extensions = {"sni_hostname": target.raw_host.decode(), "trace": trace}
            reply = _read(_open(client, request, addresses, deadline), max_bytes)
        if time.monotonic() < deadline:  # otherwise the deadline may have cut the body short
            return reply
    except (httpx2.HTTPError, OSError) as error:
        if time.monotonic() < deadline:
            raise OutboundError(
                "connection_failed", host=target.host, detail=str(error) or type(error).__name__
            ) from None
    raise OutboundError("timed_out", host=target.host, seconds=seconds)


def check(url: str) -> tuple[httpx2.URL, list[Address]]:
    """The URL and its host's addresses, all of them allowed. Opens no connection."""
    try:
        target = httpx2.URL(url.strip())
        if target.scheme not in ("http", "https") or not target.host or (target.port or 0) not in range(65_536):
            raise Refused("url_not_http")
        addresses = resolve(target.raw_host.decode())
    except (httpx2.InvalidURL, ValueError):
        raise Refused("url_invalid") from None
    except OSError as error:
        raise OutboundError("host_not_found", host=target.host, detail=str(error.strerror)) from None
    if not all(is_public(address) or _is_allowed(target, address) for address in addresses):
        raise Refused("host_not_public", host=target.host)
    return target, addresses


def resolve(host: str) -> list[Address]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(where[0]) for *_, where in found))


def _unmapped(address: Address) -> Address:
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


def is_public(address: Address) -> bool:
    address = _unmapped(address)
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo):
        return False
    return address.is_global and not address.is_multicast


def _is_allowed(target: httpx2.URL, address: Address) -> bool:
    for entry in settings.ALLOW_PRIVATE_HOSTS:
        with suppress(ValueError):  # a name, not a network
            if _unmapped(address) in ip_network(entry, strict=False):
                return True
    return target.host.rstrip(".") in settings.ALLOW_PRIVATE_HOSTS


def _open(client: httpx2.Client, request: httpx2.Request, addresses: list[Address], deadline: float) -> httpx2.Response:
    """Connects to an address that was checked, so a second lookup cannot lead elsewhere."""
    left = max(deadline - time.monotonic(), 0.001)
    request.url = request.url.copy_with(host=str(addresses[0]))
    request.extensions["timeout"] = httpx2.Timeout(left, connect=min(left, _CONNECT_SECONDS)).as_dict()
    try:
        return client.send(request, stream=True)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return _open(client, request, addresses[1:], deadline)


def _read(response: httpx2.Response, max_bytes: int) -> Reply:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise OutboundError("answer_too_large", max_bytes=max_bytes)
    return Reply(response.status_code, response.headers, bytes(body))


@contextmanager
def _cut_off(deadline: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """A trace hook that shuts each connection at the deadline. A read timeout alone would let a host drip for ever."""

    def shut(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def trace(event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            connection = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = Timer(deadline - time.monotonic(), shut, [connection])
            stack.callback(timer.cancel)
            timer.start()

    with ExitStack() as stack:
        yield trace

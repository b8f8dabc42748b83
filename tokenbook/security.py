"""Which names the server answers to, what its pages may load, and who is signing in."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.middleware.common import CommonMiddleware

from tokenbook.health import healthz
from tokenbook.metrics import metrics

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class HostAndHeadersMiddleware(CommonMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        """The host is checked once the view is known."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> None:
        """Like senders, probes and scrapers may use any host name: their answers hold no link that is built from it."""
        if view not in (healthz, metrics):
            request.get_host()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return super().process_response(request, response)


def client_address(request: HttpRequest) -> str:
    """Each proxy appends the address that it heard from. Whatever comes before those, the client wrote itself."""
    peer = request.META.get("REMOTE_ADDR", "")
    chain = [*request.headers.get("X-Forwarded-For", "").split(","), peer]
    try:
        return str(ip_address(chain[-1 - settings.PROXIES].strip()))
    except (IndexError, ValueError):
        return peer

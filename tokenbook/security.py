"""Which names the server answers to, what its pages may load, and who is signing in."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.middleware.common import CommonMiddleware

from ingest.api.base import IngestView
from tokenbook.health import healthz
from tokenbook.metrics import metrics

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class Guard(CommonMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        """The host is checked once the view is known."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> None:
        """Senders, probes and scrapers use internal names, and are given no link that a false one could spoil."""
        if view not in (healthz, metrics) and not issubclass(getattr(view, "view_class", object), IngestView):
            request.get_host()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        response.headers.setdefault("Content-Security-Policy", POLICY)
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

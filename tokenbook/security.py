"""Which names the server answers to, what its pages may load, and who is signing in."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.middleware.common import CommonMiddleware

from ingest.api.base import IngestView

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_WRONG_HOST = "Tokenbook does not answer to this host name. Set TOKENBOOK_BASE_URL to the address that people open.\n"


class Guard(CommonMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        """The host is checked once the view is known."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> HttpResponse | None:
        """Senders, probes and scrapers use internal names, and are given no link that a false one could spoil."""
        if view.__name__ in ("healthz", "metrics") or issubclass(getattr(view, "view_class", object), IngestView):
            return None
        try:
            request.get_host()
        except DisallowedHost:
            return HttpResponseBadRequest(_WRONG_HOST, content_type="text/plain")
        return None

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

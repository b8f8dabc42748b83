"""What the ingest endpoints share: a key, a bounded body, and the same failures."""

import gzip
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO
from typing import Any, cast

from django.db import OperationalError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from ingest.api.keys import Grant, HasIngestKey, KeyAuthentication
from ingest.calls.event import Event
from ingest.formats.loose_json import MAX_CONTAINERS, has_too_many_containers
from ingest.intake import accept
from ingest.models import Key
from ingest.runtime.engines import engine
from ingest.sources.json_events import TooLarge, Unreadable

MAX_BODY = 20 * 1024 * 1024
_TOO_LARGE = "A body holds at most 20 MB, after decompression."


class AnyAccept(DefaultContentNegotiation):
    """An event is never refused for the sender's Accept header."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class IngestView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = [HasIngestKey]
    content_negotiation_class = AnyAccept

    def take(self, items: Iterable[accept.Item], adapt: Callable[[accept.Item], Event | None]) -> accept.Outcome:
        """Accepts events for the key's project, and notes a key's first call for the Connect page."""
        grant = cast(Grant, self.request.auth)
        outcome = accept.take(grant.project_id, items, adapt)
        if outcome.first_call_id and not grant.first_call_id:
            # The events are durable, so a failure here must not make the sender repeat them.
            with suppress(OperationalError), engine().write_queue():
                Key.objects.filter(pk=grant.key_id, first_call_id="").update(first_call_id=outcome.first_call_id)
        return outcome


def read_body(request: Request) -> bytes:
    """Straight from the socket, so that message text touches no temporary file."""
    declared = request.META.get("CONTENT_LENGTH") or ""
    if declared and int(declared) > MAX_BODY:
        raise TooLarge(_TOO_LARGE)
    # Django takes a chunked body, which has no length, for an empty one.
    stream = request._request if declared else request.META["wsgi.input"]
    try:
        body = stream.read(MAX_BODY + 1)
    except OSError:
        raise Unreadable("The body broke off before its end.") from None
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise Unreadable("Content-Encoding must be gzip, or absent.")
    if encoding == "gzip" and len(body) <= MAX_BODY:
        try:
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(MAX_BODY + 1)
        except (OSError, EOFError, zlib.error):
            raise Unreadable("The body is not gzip, although its Content-Encoding says so.") from None
    if len(body) > MAX_BODY:
        raise TooLarge(_TOO_LARGE)
    if has_too_many_containers(body):
        raise TooLarge(f"A body holds at most {MAX_CONTAINERS:,} objects and arrays.")
    return body

"""Turns failures into answers, for every API route."""

import logging
from typing import Any

from rest_framework.response import Response
from rest_framework.views import exception_handler

from ingest.intake import inbox
from ingest.models import ProjectDeleted
from ingest.runtime import storage
from ingest.sources.json_events import TooLarge, Unreadable

log = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Unreadable | TooLarge):
        return Response({"detail": str(error)}, 413 if isinstance(error, TooLarge) else 400)
    if isinstance(error, ProjectDeleted):
        return Response({"detail": str(error)}, 401, headers={"WWW-Authenticate": "Bearer"})
    if isinstance(error, inbox.Full):
        return Response({"detail": f"{error} Try again shortly."}, 503, headers={"Retry-After": "30"})
    if storage.is_unavailable(error):
        log.error("Storage is unavailable: %s", error)
        return Response({"detail": "Storage is unavailable. Try again shortly."}, 503, headers={"Retry-After": "5"})
    return exception_handler(error, context)

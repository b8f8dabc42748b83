import logging

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from ingest.columns.stores import store
from ingest.intake import inbox

log = logging.getLogger(__name__)


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Without ClickHouse a host is still healthy, since it must go on taking events."""
    clickhouse = {"clickhouse": "unavailable" if store().is_away() else "ok"} if store().is_shared else {}
    try:
        return JsonResponse({"pending": inbox.backlog().events, **clickhouse})
    except Error as error:
        log.error("The database is unavailable: %s", error)
        return JsonResponse({"detail": "The database is unavailable."}, status=503, headers={"Retry-After": "5"})
